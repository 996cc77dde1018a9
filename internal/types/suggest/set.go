// Package suggest stores the texts that FT.SUGGET completes a prefix to, each with a score and perhaps a payload.
//
// A Set keeps them packed in leaves, sorted without regard to letter case. So the completions of a prefix are one range,
// and the sorted order serves as a trie for fuzzy matching without the memory of one. Each leaf has a
// summary, by which a search for the best few passes over nearly all of a long range.
package suggest

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Type is that of a key with a Set.
var Type = value.NewType()

// The limits of a text, which are Redis's.
const (
	MaxBytes      = 512
	MaxCharacters = 255
)

// leafBytes is the size beyond which a leaf is split.
const leafBytes = 640

// An entry starts at the score, 4 bytes, and the length of the text, 2 bytes. The text follows, and if the length has
// payloadFlag then a reference to the payload and its length, 4 bytes.
type entry []byte

const (
	headerBytes  = 6
	payloadFlag  = 1 << 15
	trailerBytes = mem.RefBytes + 4
)

func (e entry) score() float32 { return math.Float32frombits(binary.LittleEndian.Uint32(e)) }

func (e entry) text() []byte { return e[headerBytes:][:binary.LittleEndian.Uint16(e[4:])&^payloadFlag] }

func (e entry) hasPayload() bool { return binary.LittleEndian.Uint16(e[4:])&payloadFlag != 0 }

func (e entry) size() int {
	if e.hasPayload() {
		return headerBytes + len(e.text()) + trailerBytes
	}
	return headerBytes + len(e.text())
}

func (e entry) payloadRef() *mem.PackedRef { return (*mem.PackedRef)(e[headerBytes+len(e.text()):]) }

func (e entry) payload() []byte {
	if !e.hasPayload() {
		return nil
	}
	return e.payloadRef().Get().Bytes(int(binary.LittleEndian.Uint32(e[e.size()-4:])))
}

func appendEntry(dst, text []byte, score float32, payload mem.Ref, payloadBytes int) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(score))
	if payloadBytes == 0 {
		return append(binary.LittleEndian.AppendUint16(dst, uint16(len(text))), text...)
	}
	var ref mem.PackedRef
	ref.Set(payload)
	dst = append(binary.LittleEndian.AppendUint16(dst, uint16(len(text))|payloadFlag), text...)
	return binary.LittleEndian.AppendUint32(append(dst, ref[:]...), uint32(payloadBytes))
}

// A leaf is never empty.
type leaf struct {
	ref mem.Ref
	// No score is above best, and no text has fewer characters than shortest.
	best     float32
	size     uint16
	shortest uint8
	// mark differs from the Set's while a frozen has yet to read the leaf.
	mark bool
}

func (l *leaf) bytes() []byte { return l.ref.Bytes(int(l.size)) }

func (l *leaf) entries(yield func(entry) bool) {
	for e := entry(l.bytes()); len(e) > 0 && yield(e); {
		e = e[e.size():]
	}
}

func (l *leaf) summarize() {
	l.best, l.shortest = float32(math.Inf(-1)), MaxCharacters
	for e := range l.entries {
		l.cover(e)
	}
}

func (l *leaf) cover(e entry) {
	l.best, l.shortest = max(l.best, e.score()), min(l.shortest, uint8(utf8.RuneCount(e.text())))
}

// A Set is a value.Object.
type Set struct {
	leaves []leaf
	count  int
	// mapped is the bytes of leaves and payloads, and charged those on the Go heap.
	mapped, charged int
	frozen          *frozen
	mark            bool
}

// New returns an empty Set.
func New(heap *mem.Heap) *Set {
	s := new(Set)
	s.charge(heap)
	return s
}

// Of returns the Set of a key of this Type, or nil if it is missing.
func Of(cell *value.Cell) *Set {
	s, _ := cell.Object().(*Set)
	return s
}

func (s *Set) charge(heap *mem.Heap) {
	size := mem.SizeOf[Set]() + cap(s.leaves)*mem.SizeOf[leaf]()
	heap.Charge(size - s.charged)
	s.charged = size
}

func (s *Set) keep(heap *mem.Heap, b []byte) mem.Ref {
	ref := heap.Alloc(len(b))
	copy(ref.Bytes(len(b)), b)
	s.mapped += ref.Size()
	return ref
}

func (s *Set) drop(heap *mem.Heap, ref mem.Ref) {
	s.mapped -= ref.Size()
	heap.Free(ref)
}

// A place is that of an entry, or the end of a leaf.
type place struct{ leaf, offset int }

func (p place) before(q place) bool {
	return p.leaf < q.leaf || p.leaf == q.leaf && p.offset < q.offset
}

func (s *Set) at(p place) entry { return s.leaves[p.leaf].bytes()[p.offset:] }

// normal turns the end of a leaf into the start of the next.
func (s *Set) normal(p place) place {
	if p.leaf < len(s.leaves) && p.offset == int(s.leaves[p.leaf].size) {
		return place{leaf: p.leaf + 1}
	}
	return p
}

// seek returns the place after the last text in a range that is early, or the start of the range. Texts that are early come first.
func (s *Set) seek(from, to place, early func(text []byte) bool) place {
	p, last := from, to.leaf
	if to.offset == 0 {
		last--
	}
	if skipped := sort.Search(last-from.leaf, func(i int) bool {
		return !early(s.at(place{leaf: from.leaf + 1 + i}).text())
	}); skipped > 0 {
		p = place{leaf: from.leaf + skipped}
	}
	if !p.before(to) {
		return p
	}
	content := s.leaves[p.leaf].bytes()
	if p.leaf == to.leaf {
		content = content[:to.offset]
	}
	for e := entry(content[p.offset:]); len(e) > 0 && early(e.text()); e = content[p.offset:] {
		p.offset += e.size()
	}
	return p
}

func (s *Set) end() place { return place{leaf: len(s.leaves)} }

// find returns the place of a text, or that at which it belongs.
func (s *Set) find(text []byte) (p place, found bool) {
	p = s.seek(place{}, s.end(), func(other []byte) bool { return compareTexts(other, text) < 0 })
	if next := s.normal(p); next.before(s.end()) && bytes.Equal(s.at(next).text(), text) {
		return next, true
	}
	return p, false
}

// Takes reports whether Add would not ignore a text and a score, as Redis ignores them.
func Takes(text []byte, score float32) bool { return score != 0 && storable(text) }

func storable(text []byte) bool {
	return len(text) > 0 && len(text) <= MaxBytes && utf8.RuneCount(text) <= MaxCharacters
}

// Add gives a text a score, or with increase adds to that. Without a payload it keeps the one that it has.
func (s *Set) Add(heap *mem.Heap, text []byte, score float32, increase bool, payload []byte) {
	if Takes(text, score) {
		s.put(heap, text, score, increase, payload)
	}
}

func (s *Set) put(heap *mem.Heap, text []byte, score float32, increase bool, payload []byte) {
	p, found := s.find(text)
	var (
		payloadRef, replaced mem.Ref
		oldSize              int
	)
	if len(payload) > 0 {
		payloadRef = s.keep(heap, payload)
	}
	if found {
		old := s.at(p)
		if oldSize = old.size(); increase {
			score += old.score()
		}
		if old.hasPayload() && len(payload) == 0 {
			payloadRef, payload = old.payloadRef().Get(), old.payload()
		} else if old.hasPayload() {
			replaced = old.payloadRef().Get()
		}
	} else {
		s.count++
	}
	if score != score { // the sum of both infinities
		score = 0
	}
	var buffer [headerBytes + MaxBytes + trailerBytes]byte
	s.splice(heap, p, oldSize, appendEntry(buffer[:0], text, score, payloadRef, len(payload)))
	if replaced != 0 {
		s.drop(heap, replaced)
	}
}

// Delete removes a text, and reports whether it was there.
func (s *Set) Delete(heap *mem.Heap, text []byte) bool {
	p, found := s.find(text)
	if !found {
		return false
	}
	var payload mem.Ref
	if s.at(p).hasPayload() {
		payload = s.at(p).payloadRef().Get()
	}
	s.count--
	if s.splice(heap, p, s.at(p).size(), nil); payload != 0 {
		s.drop(heap, payload)
	}
	return true
}

// splice replaces some bytes of a leaf with an entry, or with nothing.
func (s *Set) splice(heap *mem.Heap, p place, remove int, add entry) {
	if len(s.leaves) == 0 {
		s.rebuild(heap, p, remove, add)
		return
	}
	l := &s.leaves[p.leaf]
	size := int(l.size) - remove + len(add)
	if size > leafBytes || size == 0 || size < leafBytes/4 && p.leaf+1 < len(s.leaves) {
		s.rebuild(heap, p, remove, add)
		return
	}
	s.frozen.read(l)
	if room := l.ref.Size(); size > room {
		l.ref = heap.Realloc(l.ref, int(l.size), size)
		s.mapped += l.ref.Size() - room
	}
	content := l.ref.Bytes(max(size, int(l.size)))
	copy(content[p.offset+len(add):], content[p.offset+remove:l.size])
	if l.size = uint16(size); copy(content[p.offset:], add) > 0 {
		l.cover(add)
	}
}

// rebuild is splice into new leaves. It splits one that grows too large, and joins one that is nearly empty with the next.
func (s *Set) rebuild(heap *mem.Heap, p place, remove int, add []byte) {
	var buffer [2 * leafBytes]byte
	content, last := buffer[:0], min(p.leaf+1, len(s.leaves))
	if len(s.leaves) == 0 {
		content = append(content, add...)
	} else {
		old := s.leaves[p.leaf].bytes()
		content = append(append(append(content, old[:p.offset]...), add...), old[p.offset+remove:]...)
	}
	if last < len(s.leaves) && len(content)+int(s.leaves[last].size) <= leafBytes/2 {
		content = append(content, s.leaves[last].bytes()...)
		last++
	}
	for i := p.leaf; i < last; i++ {
		s.frozen.read(&s.leaves[i])
		s.drop(heap, s.leaves[i].ref)
	}
	var room [4]leaf
	made := room[:0]
	for len(content) > 0 {
		size := len(content)
		if size > leafBytes {
			for size = entry(content).size(); size+entry(content[size:]).size() <= len(content)/2; {
				size += entry(content[size:]).size()
			}
		}
		l := leaf{ref: s.keep(heap, content[:size]), size: uint16(size), mark: s.mark}
		l.summarize()
		made, content = append(made, l), content[size:]
	}
	s.leaves = slices.Replace(s.leaves, p.leaf, last, made...)
	if s.frozen != nil && p.leaf < s.frozen.next {
		s.frozen.next = max(p.leaf, s.frozen.next+len(made)-(last-p.leaf))
	}
	if len(s.leaves) < cap(s.leaves)/4 {
		s.leaves = slices.Clone(s.leaves)
	}
	s.charge(heap)
}

// An Entry borrows from its Set.
type Entry struct {
	Text, Payload []byte
	Score         float32
}

func (e entry) opened() Entry { return Entry{e.text(), e.payload(), e.score()} }

// All yields the entries in order.
func (s *Set) All(yield func(Entry) bool) {
	for i := range s.leaves {
		for e := range s.leaves[i].entries {
			if !yield(e.opened()) {
				return
			}
		}
	}
}
