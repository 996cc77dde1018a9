package list

import "github.com/redstartdb/redstart/internal/base/mem"

// A chunk is a ring of items in an allocation of its own:
//
//	owners:4 | buffer        or, if it is cold,        owners:4 | the items as one run, in a sized cold.Block
//
// A list shares a buffer with a snapshot of it, until the list wants to write it. The list's shard guards both.
type chunk struct {
	ring
	ref      mem.Ref
	capacity int
	// shared is set if there may be other owners. The count means nothing, and is not touched, unless it is.
	shared bool
	cold   bool
}

const ownersBytes = 4

// allocChunk returns an empty chunk of at least some capacity. A multiple of four bytes is aligned.
func allocChunk(heap *mem.Heap, capacity int) chunk {
	size := mem.RoundUp((ownersBytes + capacity + 3) &^ 3)
	return chunk{ref: heap.Alloc(size), capacity: size - ownersBytes}
}

func (c *chunk) size() int      { return ownersBytes + c.capacity }
func (c *chunk) buffer() []byte { return (c.ref + ownersBytes).Bytes(c.capacity) }
func (c *chunk) owners() *int32 { return mem.As[int32](c.ref) }

// part returns the items. Those of a cold chunk are a copy.
func (c *chunk) part() part {
	if c.cold {
		return part{c.ring, c.block().Expand()}
	}
	return part{c.ring, c.buffer()}
}

// share adds an owner to the buffer, for a copy of c that is about to be made.
func (c *chunk) share() {
	if !c.shared {
		*c.owners(), c.shared = 1, true
	}
	*c.owners()++
}

// isSoleOwner reports whether the buffer may be written or moved.
func (c *chunk) isSoleOwner() bool {
	if c.shared && *c.owners() == 1 {
		c.shared = false
	}
	return !c.shared
}

// own comes before the buffer is written. It moves one that a snapshot or a reply still reads.
func (c *chunk) own(heap *mem.Heap) {
	if c.shared || c.capacity > mem.PinnableBytes {
		c.unshare(heap)
	}
}

func (c *chunk) unshare(heap *mem.Heap) {
	if c.isSoleOwner() && !c.ref.Pinned() {
		return
	}
	old := *c
	*c = old.clone(heap)
	old.release(heap)
}

func (c *chunk) clone(heap *mem.Heap) chunk {
	clone := chunk{ring: c.ring, ref: heap.Alloc(c.size()), capacity: c.capacity, cold: c.cold}
	if copy(clone.buffer(), c.buffer()); c.cold {
		c.block().Retain()
	}
	return clone
}

// release frees the buffer unless it has other owners.
func (c *chunk) release(heap *mem.Heap) {
	if !c.isSoleOwner() {
		*c.owners()--
		return
	}
	if c.cold {
		c.block().Release()
	}
	heap.Free(c.ref)
}
