package zset

import (
	"math/bits"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A Builder collects elements in any order, and then sorts them and builds a set
// at once, several times faster than Update can. Input that is already sorted,
// either way, is not sorted again. It copies members, so the set that they come
// from may be the one that it replaces.
type Builder struct {
	// Room, if set, is asked as the Builder grows. Once it has refused, elements are missing.
	Room *sysmem.Allowance

	// These have a value for each element.
	hashes []uint64
	scores []float64
	ends   []int // where each member ends in text, after a first zero

	text     []byte
	expected int

	// slots is an open-addressed index of the elements, for Distinct and Union. A slot
	// holds an element's number plus one under len(slots)-1, and hash bits above.
	slots []uint32

	order, spare []sortItem
	sorting      sync.WaitGroup
	records      []dict.Record
	batch        batch
}

// Scratch memory above this size goes to the collector instead of the next Builder.
const maxPooledBytes = 64 << 20

var builders = sync.Pool{New: func() any { return &Builder{ends: []int{0}} }}

// NewBuilder returns an empty Builder. Release it when done.
func NewBuilder() *Builder { return builders.Get().(*Builder) }

// Release ends the use of b.
func (b *Builder) Release() {
	const bytesPerElement = 64
	if cap(b.text)+cap(b.scores)*bytesPerElement <= maxPooledBytes {
		b.hashes, b.scores, b.ends, b.text, b.slots = b.hashes[:0], b.scores[:0], b.ends[:1], b.text[:0], b.slots[:0]
		b.expected, b.Room = 0, nil
		builders.Put(b)
	}
}

// Len is the number of elements.
func (b *Builder) Len() int { return len(b.scores) }

func (b *Builder) member(i int) []byte { return b.text[b.ends[i]:b.ends[i+1]] }

// Append adds a member, which must differ from all the others. Where that is not known, ask Distinct.
func (b *Builder) Append(member []byte, score float64) { b.append(dict.Hash(member), member, score) }

// append reports false if there is no room.
func (b *Builder) append(hash uint64, member []byte, score float64) bool {
	if len(b.hashes) == cap(b.hashes) && !b.grow() {
		return false
	}
	if len(member)+wordBytes > cap(b.text)-len(b.text) && !sysmem.GrowTo(b.Room, &b.text, 2*len(b.text)+len(member)+wordBytes) {
		return false
	}
	b.hashes = append(b.hashes, hash)
	b.scores = append(b.scores, score)
	b.ends = append(b.ends, len(b.text)+len(member))
	if at, n := len(b.text), len(member); n >= wordBytes && n <= 2*wordBytes { // Two moves cost less than a call.
		b.text = b.text[:at+n]
		*(*[wordBytes]byte)(b.text[at:]) = [wordBytes]byte(member)
		*(*[wordBytes]byte)(b.text[at+n-wordBytes:]) = [wordBytes]byte(member[n-wordBytes:])
	} else {
		b.text = append(b.text, member...)
	}
	return true
}

// wordBytes is how far sorting reads past the end of the text.
const wordBytes = 8

// SortBytes is about the memory that Sorted and Store work in.
func (b *Builder) SortBytes() int { return b.Len() * 3 * wordBytes }

// StoredBytes is about the size of the set that Store makes.
func (b *Builder) StoredBytes() int {
	const elementBytes = 40
	return len(b.text) + len(b.text)/16 + b.Len()*elementBytes
}

// Expect says how many elements there will be. It need not be true: memory stays in proportion to those that have come.
func (b *Builder) Expect(n int) { b.expected = n }

// grow makes room for more elements. Left to append, large slices would grow by only a quarter.
func (b *Builder) grow() bool {
	const maxFactor, typicalMemberBytes = 16, 128
	n, room := b.Len(), 2*b.Len()+8
	if b.expected > n {
		for room = b.expected; room > maxFactor*(n+1); {
			room = (room + maxFactor - 1) / maxFactor
		}
	}
	likely := (len(b.text)+len(b.text)/4)/max(n, 1)*room + room
	likely = min(likely, 2*len(b.text)+room*typicalMemberBytes) // The first few may be the only long ones.
	return sysmem.GrowTo(b.Room, &b.text, likely) && sysmem.GrowTo(b.Room, &b.ends, room+1) &&
		sysmem.GrowTo(b.Room, &b.scores, room) && sysmem.GrowTo(b.Room, &b.hashes, room)
}

// AppendSpan is Append for a span of a set.
func (b *Builder) AppendSpan(s Set, span Span) {
	b.Expect(b.Len() + span.Len())
	s.Skim(span, false, b.appendAll)
}

func (b *Builder) appendAll(member []byte, score float64) bool {
	return b.append(dict.Hash(member), member, score)
}

// Distinct reports whether the members that were appended all differ.
func (b *Builder) Distinct() bool {
	const lead = 16
	b.slots = resized(b.slots, slotsFor(b.Len()))
	clear(b.slots)
	mask := uint32(len(b.slots) - 1)
	for i, hash := range b.hashes {
		if i+lead < len(b.hashes) {
			mem.PrefetchPointer(&b.slots[b.homeSlot(b.hashes[i+lead])])
		}
		at, tag := b.homeSlot(hash), uint32(hash)&^mask
		for ; b.slots[at] != 0; at = (at + 1) & mask {
			if number := b.slots[at] ^ tag; number <= mask && string(b.member(int(number-1))) == string(b.member(i)) {
				return false
			}
		}
		b.slots[at] = tag | uint32(i+1)
	}
	return true
}

func slotsFor(n int) int { return 1 << bits.Len(uint(2*max(n, 8)-1)) }

// reserveSlots makes the index large enough for n elements, and reports false if there is no room.
func (b *Builder) reserveSlots(n int) bool {
	if 2*n <= len(b.slots) {
		return !b.Room.Refused()
	}
	if slotsFor(n) > cap(b.slots) && !b.Room.Take(slotsFor(n)*mem.SizeOf[uint32]()) {
		return false
	}
	b.slots = resized(b.slots, slotsFor(n))
	clear(b.slots)
	mask := uint32(len(b.slots) - 1)
	for i, hash := range b.hashes {
		at := b.homeSlot(hash)
		for b.slots[at] != 0 {
			at = (at + 1) & mask
		}
		b.slots[at] = uint32(hash)&^mask | uint32(i+1)
	}
	return true
}

// homeSlot takes the top bits, as tables do, so the members of a table arrive in the order of their slots.
func (b *Builder) homeSlot(hash uint64) uint32 {
	return uint32(hash >> 32 * uint64(len(b.slots)) >> 32)
}

// findOrAppend returns the score of the element that has this member, or else adds one and returns nil.
func (b *Builder) findOrAppend(hash uint64, member []byte, score float64) *float64 {
	mask := uint32(len(b.slots) - 1)
	at, tag := b.homeSlot(hash), uint32(hash)&^mask
	for ; b.slots[at] != 0; at = (at + 1) & mask {
		if number := b.slots[at] ^ tag; number <= mask && table.SameKey(b.member(int(number-1)), member) {
			return &b.scores[number-1]
		}
	}
	if b.append(hash, member, score) {
		b.slots[at] = tag | uint32(b.Len())
	}
	return nil
}

// Sorted yields the elements in order.
func (b *Builder) Sorted(yield func(member []byte, score float64) bool) {
	b.beginSort()
	b.sorting.Wait()
	for _, item := range b.order {
		if !yield(b.member(item.index()), b.scores[item.index()]) {
			return
		}
	}
}

// Store makes the elements the value of a key, whatever it held, and keeps its expiry.
func (b *Builder) Store(cell *value.Cell) {
	size, ok := b.packedBytes()
	if !ok {
		cell.PutObject(value.ZSet, b.buildLarge(cell.Heap()))
		return
	}
	p := packed(cell.Put(value.ZSet, packedForm, size))
	rank, at := 0, 1+b.Len()
	for member, score := range b.Sorted {
		at = p.put(rank, at, member, score)
		rank++
		p[0] = byte(rank)
	}
}

// packedBytes returns the size of the elements as a packed set, if they can be one.
func (b *Builder) packedBytes() (size int, ok bool) {
	if b.Len() > maxPackedLen {
		return 0, false
	}
	for i, score := range b.scores {
		if len(b.member(i)) > maxPackedMemberBytes {
			return 0, false
		}
		size += 1 + packedBytes(b.member(i), score)
	}
	return size + min(b.Len(), 1), true
}

func (b *Builder) buildLarge(heap *mem.Heap) *large {
	l := newLarge(heap)
	b.records = resized(b.records, b.Len())
	b.beginSort()
	l.records.load(heap, b)
	l.index.Load(heap, b.hashes, b.records)
	b.sorting.Wait()
	order := b.order
	l.tree.load(heap, len(order), func(leaf *node) {
		for i, item := range order[:leaf.len()] {
			leaf.set(i, keyOf(b.scores[item.index()]), b.records[item.index()])
		}
		order = order[leaf.len():]
	})
	return l
}

// resized returns n values of unspecified content, in the memory of s if they fit.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n)
	}
	return s[:n]
}
