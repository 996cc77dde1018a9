package segment

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// A Dictionary is a list of keys in order, each with a payload. Equal keys are in the order of their payloads.
//
// Keys are in runs of 16. Each but the first of a run leaves out what it shares with the one before:
//
//	shared bytes | other bytes | the others | payload bytes
type Dictionary struct {
	Len      int
	runs     []run
	keys     []byte
	payloads []byte
}

type run struct {
	head           uint64 // the start of its first key
	keys, payloads uint32
}

const (
	runLen = 16
	// padding follows the payloads, so that any of their bits can be read with a load of eight bytes.
	padding = 8
)

// Equal reports whether two dictionaries have the same entries.
func (d *Dictionary) Equal(other *Dictionary) bool {
	return bytes.Equal(d.keys, other.keys) && bytes.Equal(d.payloads, other.payloads)
}

// headOf returns a number that sorts as the first eight bytes of a key do.
func headOf(key []byte) (head uint64) {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	for i, c := range key {
		head |= uint64(c) << (56 - 8*i)
	}
	return head
}

func uvarint(data []byte, at int) (n, next int) {
	if c := data[at]; c < 0x80 {
		return int(c), at + 1
	}
	return longUvarint(data, at)
}

//go:noinline
func longUvarint(data []byte, at int) (n, next int) {
	value, size := binary.Uvarint(data[at:])
	return int(value), at + size
}

func sharedBytes(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// A dictionaryWriter takes entries in order.
type dictionaryWriter struct {
	Dictionary
	last         []byte
	payloadStart int
	// repeats is how often the last key has come again.
	repeats, mostRepeats int
}

func (w *dictionaryWriter) reset() {
	*w = dictionaryWriter{Dictionary: Dictionary{runs: w.runs[:0], keys: w.keys[:0], payloads: w.payloads[:0]}, last: w.last[:0]}
}

// add adds a key, whose payload is what has been appended to the payloads since the last.
func (w *dictionaryWriter) add(key []byte) {
	shared := sharedBytes(key, w.last)
	if w.repeats++; w.Len == 0 || shared < len(key) {
		w.repeats = 0
	}
	w.mostRepeats = max(w.mostRepeats, w.repeats)
	w.last = append(w.last[:shared], key[shared:]...)
	if w.Len%runLen == 0 {
		w.runs, shared = append(w.runs, run{headOf(key), uint32(len(w.keys)), uint32(w.payloadStart)}), 0
	}
	w.keys = binary.AppendUvarint(binary.AppendUvarint(w.keys, uint64(shared)), uint64(len(key)-shared))
	w.keys = binary.AppendUvarint(append(w.keys, key[shared:]...), uint64(len(w.payloads)-w.payloadStart))
	w.Len, w.payloadStart = w.Len+1, len(w.payloads)
}

func (w *dictionaryWriter) addWith(key, payload []byte) {
	w.payloads = append(w.payloads, payload...)
	w.add(key)
}

func (w *dictionaryWriter) finish(s *Segment) Dictionary {
	if len(w.payloads) > 0 {
		w.payloads = append(w.payloads, make([]byte, padding)...)
	}
	return Dictionary{w.Len, keep(s, w.runs), keep(s, w.keys), keep(s, w.payloads)}
}

// A Cursor is a place in a Dictionary. One may serve for many, which saves allocating its Key.
type Cursor struct {
	// Key is valid until the Cursor moves. Payload lies in the segment.
	Key, Payload []byte
	// Ordinal is how many entries come before this one.
	Ordinal int

	dictionary    *Dictionary
	at, payloadAt int
}

// Start puts the Cursor before the first entry.
func (c *Cursor) Start(d *Dictionary) { c.dictionary, c.Ordinal, c.at, c.payloadAt = d, -1, 0, 0 }

func (c *Cursor) startRun(d *Dictionary, i int) {
	c.dictionary, c.Ordinal, c.at, c.payloadAt = d, i*runLen-1, int(d.runs[i].keys), int(d.runs[i].payloads)
}

// Next moves to the next entry, and reports whether there is one.
func (c *Cursor) Next() bool {
	if c.Ordinal++; c.Ordinal >= c.dictionary.Len {
		return false
	}
	shared, others := c.step()
	c.Key = append(c.Key[:shared], others...)
	return true
}

// step reads an entry, and leaves it to the caller to make its Key.
func (c *Cursor) step() (shared int, others []byte) {
	d, at := c.dictionary, c.at+2
	shared, length := int(d.keys[at-2]), int(d.keys[at-1])
	if shared|length >= 0x80 {
		shared, at = uvarint(d.keys, c.at)
		length, at = uvarint(d.keys, at)
	}
	others, at = d.keys[at:at+length], at+length
	size := int(d.keys[at])
	if c.at = at + 1; size >= 0x80 {
		size, c.at = uvarint(d.keys, at)
	}
	c.Payload = d.payloads[c.payloadAt : c.payloadAt+size]
	c.payloadAt += size
	return shared, others
}

// Seek moves to the first entry whose key is not before one, and reports whether there is such.
func (c *Cursor) Seek(d *Dictionary, key []byte) bool {
	if d.Len == 0 {
		return false
	}
	head, from := headOf(key), 0
	for to := len(d.runs); to-from > 1; {
		middle := (from + to) / 2
		if r := &d.runs[middle]; r.head < head || r.head == head && bytes.Compare(d.firstKeyOf(r), key) < 0 {
			from = middle
		} else {
			to = middle
		}
	}
	// The entries that are passed over are not spelled out. The last of them begins with so many bytes of the key.
	matched := 0
	c.startRun(d, from)
	for c.Ordinal++; c.Ordinal < d.Len; c.Ordinal++ {
		shared, others := c.step()
		if shared > matched {
			continue
		}
		rest := key[shared:]
		n := sharedBytes(others, rest)
		if n == len(rest) || n < len(others) && others[n] > rest[n] {
			c.Key = append(append(c.Key[:0], key[:shared]...), others...)
			return true
		}
		matched = shared + n
	}
	return false
}

// IsFarFromEndOf reports whether the keys with a prefix go on beyond the Cursor's run, so that Seek passes them sooner than Next.
func (c *Cursor) IsFarFromEndOf(prefix []byte) bool {
	d, next := c.dictionary, c.Ordinal/runLen+1
	return next < len(d.runs) && bytes.HasPrefix(d.firstKeyOf(&d.runs[next]), prefix)
}

func (d *Dictionary) firstKeyOf(r *run) []byte {
	size, at := uvarint(d.keys, int(r.keys)+1)
	return d.keys[at : at+size]
}

// Find is Seek, and reports whether the key is there.
func (c *Cursor) Find(d *Dictionary, key []byte) bool {
	return c.Seek(d, key) && bytes.Equal(c.Key, key)
}

// MoveTo moves to an entry by its ordinal. That is quickest in ascending order.
func (c *Cursor) MoveTo(d *Dictionary, ordinal int) {
	if c.dictionary != d || ordinal < c.Ordinal || ordinal/runLen != c.Ordinal/runLen {
		c.startRun(d, ordinal/runLen)
	}
	for c.Ordinal < ordinal {
		c.Next()
	}
}

// Forget lets go of the Dictionary.
func (c *Cursor) Forget() { *c = Cursor{Key: c.Key} }

// A union goes through several dictionaries at once.
type union struct {
	cursors []Cursor
	heads   []uint64
	open    []int // the cursors that have not ended
	// here lists, in order, the cursors that are at the least entry.
	here      []int
	byPayload bool // entries differ if their payloads do
}

func newUnion(dictionaries []*Dictionary, byPayload bool) *union {
	u := &union{cursors: make([]Cursor, len(dictionaries)), heads: make([]uint64, len(dictionaries)), byPayload: byPayload}
	for i, d := range dictionaries {
		u.cursors[i].Start(d)
		u.open, u.here = append(u.open, i), append(u.here, i)
	}
	return u
}

// next returns a cursor at the next entry, or nil.
func (u *union) next() (least *Cursor) {
	for _, i := range u.here {
		if u.cursors[i].Next() {
			u.heads[i] = headOf(u.cursors[i].Key)
		}
	}
	var head uint64
	open := u.open[:0]
	u.here = u.here[:0]
	for _, i := range u.open {
		c := &u.cursors[i]
		if c.Ordinal >= c.dictionary.Len {
			continue
		}
		open = append(open, i)
		order := -1
		if least != nil {
			if order = cmp.Compare(u.heads[i], head); order == 0 {
				order = u.compare(c, least)
			}
		}
		if order < 0 {
			least, head, u.here = c, u.heads[i], u.here[:0]
		}
		if order <= 0 {
			u.here = append(u.here, i)
		}
	}
	u.open = open
	return least
}

func (u *union) compare(a, b *Cursor) int {
	order := bytes.Compare(a.Key, b.Key)
	if order == 0 && u.byPayload {
		return bytes.Compare(a.Payload, b.Payload)
	}
	return order
}

// EachKey visits the entries of some dictionaries in order, with the number of the dictionary. Once visit has taken
// an entry, others with its key are left out. It ends when goOn, which it asks now and then, says no.
func EachKey(dictionaries []*Dictionary, goOn func() bool, visit func(dictionary int, c *Cursor) (taken bool)) {
	const checkEntries = 256
	var last []byte
	anyTaken := false
	for u, n := newUnion(dictionaries, false), 1; u.next() != nil && (n%checkEntries != 0 || goOn()); n++ {
		for _, i := range u.here {
			if c := &u.cursors[i]; anyTaken && bytes.Equal(c.Key, last) {
				break
			} else if visit(i, c) {
				last, anyTaken = append(last[:0], c.Key...), true
				break
			}
		}
	}
}

// CountKeys returns how many different keys some dictionaries have. It calls pause now and then.
func CountKeys(dictionaries []*Dictionary, pause func()) (n int) {
	for u := newUnion(dictionaries, false); u.next() != nil; n++ {
		if n%pauseEntries == 0 {
			pause()
		}
	}
	return n
}
