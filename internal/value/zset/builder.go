package zset

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/value"
	"github.com/redstartdb/redstart/internal/value/dict"
)

// A Builder collects elements in any order, and then sorts them and builds a set
// at once, several times faster than Update can. Input that is already sorted,
// either way, is not sorted again. It copies members, so the set that they come
// from may be the one that it replaces.
//
// Fill it with Append or with Add, not both.
type Builder struct {
	elements []element
	text     []byte // the members, one after another

	// slots is an open-addressed index of the elements, for Add and Union. A slot
	// holds an element's number plus one under len(slots)-1, and hash bits above.
	slots []uint64

	order, spare []sortItem
	records      []dict.Record
	batch        batch
}

type element struct {
	hash  uint64
	score float64
	end   int // of its member in text
}

// Scratch memory above this size goes to the collector instead of the next Builder.
const maxPooledBytes = 64 << 20

var builders = sync.Pool{New: func() any { return new(Builder) }}

// NewBuilder returns an empty Builder. Release it when done.
func NewBuilder() *Builder { return builders.Get().(*Builder) }

// Release ends the use of b.
func (b *Builder) Release() {
	const bytesPerElement = 96
	if cap(b.text)+cap(b.elements)*bytesPerElement <= maxPooledBytes {
		b.elements, b.text, b.slots = b.elements[:0], b.text[:0], b.slots[:0]
		builders.Put(b)
	}
}

// Len is the number of elements.
func (b *Builder) Len() int { return len(b.elements) }

func (b *Builder) member(i int) []byte {
	if i == 0 {
		return b.text[:b.elements[0].end]
	}
	return b.text[b.elements[i-1].end:b.elements[i].end]
}

// Append adds a member that is known to differ from all the others.
func (b *Builder) Append(member []byte, score float64) { b.append(dict.Hash(member), member, score) }

func (b *Builder) append(hash uint64, member []byte, score float64) {
	b.text = append(b.text, member...)
	b.elements = append(b.elements, element{hash, score, len(b.text)})
}

func (b *Builder) appendAll(member []byte, score float64) bool {
	b.Append(member, score)
	return true
}

// Add adds a member, unless it is there already, and reports whether it did.
func (b *Builder) Add(member []byte, score float64) bool {
	b.reserveSlots(b.Len() + 1)
	return b.findOrAppend(dict.Hash(member), member, score) == nil
}

// reserveSlots makes the index large enough for n elements.
func (b *Builder) reserveSlots(n int) {
	if 2*n <= len(b.slots) {
		return
	}
	size := max(1<<bits.Len(uint(2*n-1)), 16)
	b.slots = resized(b.slots, size)
	clear(b.slots)
	mask := uint64(size - 1)
	for i, e := range b.elements {
		at := b.homeSlot(e.hash)
		for b.slots[at] != 0 {
			at = (at + 1) & mask
		}
		b.slots[at] = e.hash&^mask | uint64(i+1)
	}
}

// homeSlot takes the top bits, as tables do, so the members of a table arrive in the order of their slots.
func (b *Builder) homeSlot(hash uint64) uint64 {
	at, _ := bits.Mul64(hash, uint64(len(b.slots)))
	return at
}

// findOrAppend returns the element that has this member, or else adds one and returns nil.
func (b *Builder) findOrAppend(hash uint64, member []byte, score float64) *element {
	mask := uint64(len(b.slots) - 1)
	at := b.homeSlot(hash)
	for ; b.slots[at] != 0; at = (at + 1) & mask {
		if number := b.slots[at] ^ hash&^mask; number <= mask && string(b.member(int(number-1))) == string(member) {
			return &b.elements[number-1]
		}
	}
	b.append(hash, member, score)
	b.slots[at] = hash&^mask | uint64(b.Len())
	return nil
}

// Sorted yields the elements in order.
func (b *Builder) Sorted(yield func(member []byte, score float64) bool) {
	for _, item := range b.sort() {
		if !yield(b.member(item.index()), b.elements[item.index()].score) {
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
	for i, e := range b.elements {
		if len(b.member(i)) > maxPackedMemberBytes {
			return 0, false
		}
		size += 1 + packedBytes(b.member(i), e.score)
	}
	return size + min(b.Len(), 1), true
}

func (b *Builder) buildLarge(heap *mem.Heap) *large {
	const lead = 8
	l := newLarge(heap, b.Len())
	b.records = resized(b.records, b.Len())
	for i, e := range b.elements {
		if i+lead < b.Len() {
			l.dict.Prefetch(b.elements[i+lead].hash)
		}
		b.records[i] = l.addRecord(heap, e.hash, b.member(i), e.score)
	}
	order := b.sort()
	l.tree.load(heap, len(order), func(leaf *node) {
		for i, item := range order[:leaf.len()] {
			leaf.set(i, item.key, b.records[item.index()])
		}
		order = order[leaf.len():]
	})
	return l
}

// resized returns n values of unspecified content, in the memory of s if they fit.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
