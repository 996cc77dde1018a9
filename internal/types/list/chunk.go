package list

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A chunk is a ring of items in an allocation of its own:
//
//	owners:4 | buffer
//
// Copies of a list, and snapshots of it, share a buffer until one of them wants
// to write it. They may be in different shards, so the owners are counted atomically.
type chunk struct {
	ring
	ref      mem.Ref
	capacity int
	// shared is set if there may be other owners. The count means nothing, and is not touched, unless it is.
	shared bool
}

const ownersBytes = 4

// allocChunk returns an empty chunk of at least some capacity. A multiple of four bytes is aligned.
func allocChunk(heap *mem.Heap, capacity int) chunk {
	size := mem.RoundUp((ownersBytes + capacity + 3) &^ 3)
	return chunk{ref: heap.Alloc(size), capacity: size - ownersBytes}
}

func (c *chunk) size() int             { return ownersBytes + c.capacity }
func (c *chunk) buffer() []byte        { return (c.ref + ownersBytes).Bytes(c.capacity) }
func (c *chunk) part() part            { return part{c.ring, c.buffer()} }
func (c *chunk) owners() *atomic.Int32 { return mem.As[atomic.Int32](c.ref) }

// share adds an owner to the buffer, for a copy of c that is about to be made.
func (c *chunk) share() {
	if c.shared {
		c.owners().Add(1)
	} else {
		c.owners().Store(2)
		c.shared = true
	}
}

// isSoleOwner reports whether the buffer may be written or moved.
func (c *chunk) isSoleOwner() bool {
	if c.shared && c.owners().Load() == 1 {
		c.shared = false
	}
	return !c.shared
}

// own comes before the buffer is written, and may move it.
func (c *chunk) own(heap *mem.Heap) {
	if c.shared {
		c.unshare(heap)
	}
}

func (c *chunk) unshare(heap *mem.Heap) {
	if c.isSoleOwner() {
		return
	}
	old := *c
	c.ref, c.shared = heap.Alloc(c.size()), false
	copy(c.buffer(), old.buffer())
	old.release(heap)
}

// release frees the buffer unless it has other owners.
func (c *chunk) release(heap *mem.Heap) {
	if !c.shared || c.owners().Add(-1) == 0 {
		heap.Free(c.ref)
	}
}
