package set

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A result is the outcome of an Op, in three parts that share no member. It borrows nothing from the operands.
//
// Members wait in plain lists, to be stored all at once. Adding them to a table as they come would be
// several times slower: they come in the order of their hashes, and so crowd one end of a growing table.
type result struct {
	heap  *mem.Heap
	room  *sysmem.Allowance // once it has refused, the result is incomplete
	large *object           // or nil
	ints  []int64
	// The texts lie one after another. None is an id.
	texts  []byte
	ends   []int
	hashes []uint64

	seen           []uint32 // if repeats are expected, a table of the texts' numbers, counted from one
	operand, spare []int64
	records        []dict.Record
}

var results = sync.Pool{New: func() any { return new(result) }}

func newResult(heap *mem.Heap, room *sysmem.Allowance) *result {
	r := results.Get().(*result)
	r.heap, r.room = heap, room
	return r
}

func (r *result) release() {
	if r.large != nil {
		r.large.Free(r.heap)
	}
	r.heap, r.room, r.large, r.seen = nil, nil, nil, r.seen[:0]
	r.clearLists()
	const maxKept = 1 << 20
	if max(cap(r.ints), cap(r.ends), cap(r.seen), cap(r.texts)/16) <= maxKept {
		results.Put(r)
	}
}

func (r *result) clearLists() { r.ints = r.ints[:0]; r.clearTexts() }
func (r *result) clearTexts() { r.texts, r.ends, r.hashes = r.texts[:0], r.ends[:0], r.hashes[:0] }

func (r *result) object() *object {
	if r.large == nil {
		r.large = newObject(r.heap)
	}
	return r.large
}

func (r *result) len() int {
	n := len(r.ints) + len(r.ends)
	if r.large != nil {
		n += r.large.Len()
	}
	return n
}

func (r *result) text(i int) []byte {
	if i == 0 {
		return r.texts[:r.ends[0]]
	}
	return r.texts[r.ends[i-1]:r.ends[i]]
}

// expectRepeats makes add pass over texts that it has had, of which there may be so many in all. It still repeats ids.
func (r *result) expectRepeats(members int) bool {
	slots := 1 << bits.Len(uint(members+members/2))
	if slots <= len(r.seen) {
		return true
	}
	if r.seen = r.seen[:0]; !sysmem.GrowTo(r.room, &r.seen, slots) {
		return false
	}
	r.seen = r.seen[:slots]
	clear(r.seen)
	for i, hash := range r.hashes {
		r.firstSight(hash, r.text(i), i)
	}
	return true
}

// add reports false if there is no room.
func (r *result) add(e value.Element) bool {
	if e.IsInt && isID(e.Int) {
		return r.addID(e.Int)
	}
	var digits value.Digits
	text := e.Bytes(&digits)
	if id, ok := parseID(text); ok {
		return r.addID(id)
	}
	if !sysmem.Grow(r.room, &r.texts, len(text)) || !sysmem.Grow(r.room, &r.ends, 1) || !sysmem.Grow(r.room, &r.hashes, 1) {
		return false
	}
	if hash := dict.Hash(text); len(r.seen) == 0 || r.firstSight(hash, text, len(r.ends)) {
		r.texts = append(r.texts, text...)
		r.ends, r.hashes = append(r.ends, len(r.texts)), append(r.hashes, hash)
	}
	return true
}

func (r *result) addID(id int64) bool {
	if !sysmem.Grow(r.room, &r.ints, 1) {
		return false
	}
	r.ints = append(r.ints, id)
	return true
}

// addBlock reports false if there is no room.
func (r *result) addBlock(v roaring.View) bool {
	const maxBlockBytes, indexBytes = 1 << roaring.LowBits / 8, 64
	if !r.room.Take(min(2*v.Len, maxBlockBytes) + indexBytes) {
		return false
	}
	r.object().ids.put(r.heap, v)
	return true
}

// listedBytes estimates what the lists take once they are in the object.
func (r *result) listedBytes() int {
	const textOverheadBytes, strayBytes = 24, 24
	perInt := strayBytes
	if n := len(r.ints); n > 0 && r.ints[n-1] > r.ints[0] && r.ints[n-1]-r.ints[0] < int64(n)<<8 {
		perInt = 4 // They are dense enough for the bitmap, if they are sorted.
	}
	return len(r.texts) + len(r.texts)/16 + len(r.ends)*textOverheadBytes + len(r.ints)*perInt
}

// firstSight notes the n-th text, unless it repeats another. It goes by the hash's low bits, which come in no order.
func (r *result) firstSight(hash uint64, text []byte, n int) bool {
	for slot := hash; ; slot++ {
		seen := &r.seen[slot&uint64(len(r.seen)-1)]
		if *seen == 0 {
			*seen = uint32(n + 1)
			return true
		}
		if i := int(*seen - 1); r.hashes[i] == hash && string(r.text(i)) == string(text) {
			return false
		}
	}
}

// arrange sorts the integers. A result that is short enough to be packed is left in the lists, as integers if all are.
func (r *result) arrange() {
	if r.len() <= maxPackedInts {
		if r.seen = r.seen[:0]; r.large != nil {
			r.large.all(true, r.add)
			r.large.Free(r.heap)
			r.large = nil
		}
		r.parseTexts()
	}
	slices.Sort(r.ints)
}

func (r *result) parseTexts() {
	ints := r.ints
	for i := range r.ends {
		n, ok := number.ParseInt(r.text(i))
		if !ok {
			return
		}
		ints = append(ints, n)
	}
	r.ints = ints
	r.clearTexts()
}

func (r *result) each(visit func(value.Element)) {
	if r.large != nil {
		r.large.all(true, func(e value.Element) bool { visit(e); return true })
	}
	for _, n := range r.ints {
		visit(value.IntElement(n))
	}
	for i := range r.ends {
		visit(value.Element{Text: r.text(i)})
	}
}

// settle moves the lists into the object, whose table must be empty unless there are no texts.
func (r *result) settle() *object {
	o := r.object()
	r.records = slices.Grow(r.records[:0], len(r.ends))
	for i := range r.ends {
		r.records = append(r.records, o.table.NewRecord(r.heap, r.text(i), 0))
	}
	o.table.Load(r.heap, r.hashes, r.records)
	for _, n := range r.ints {
		o.addElement(r.heap, value.IntElement(n))
	}
	r.clearLists()
	return o
}

// store takes a result that is not empty.
func (r *result) store(dst *value.Cell) {
	switch n := r.len(); {
	case n <= maxPackedInts && n == len(r.ints):
		Of(dst).putInts(r.ints)
	case n <= maxPackedTexts && r.textsAreShort():
		p := packedTexts(dst.Put(value.Set, textsForm, r.packedTextBytes()))[:1]
		p[0] = byte(n)
		var digits value.Digits
		r.each(func(e value.Element) { p = p.with(e.Bytes(&digits)) })
	default:
		dst.PutObject(value.Set, r.settle())
		r.large = nil
	}
}

func (r *result) textsAreShort() bool {
	for i := range r.ends {
		if len(r.text(i)) > maxPackedTextBytes {
			return false
		}
	}
	return true
}

func (r *result) packedTextBytes() int {
	bytes := 1 + r.len() + len(r.texts)
	for _, n := range r.ints {
		bytes += number.IntLen(n)
	}
	return bytes
}
