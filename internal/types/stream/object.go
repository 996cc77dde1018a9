package stream

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// mapSlotBytes estimates what a Go map spends on a string key and a word.
const mapSlotBytes = 48

// Size counts the bytes that chunks use rather than their allocations, so that
// it falls with every entry removed. Those are larger by the allocator's
// rounding, the room in the last chunk and the gap in the first.
func (s *Stream) Size() int {
	size := mem.SizeOf[Stream]() + s.chunkBytes + s.chunks.bytes
	for _, g := range s.groups {
		size += g.size()
	}
	if s.cold != nil {
		size += mem.SizeOf[coldChunks]() - s.cold.SavedBytes()
	}
	if s.idempotence != nil {
		size += s.idempotence.bytes
	}
	return size
}

// Encoding is always "stream".
func (s *Stream) Encoding() string { return "stream" }

// Clone returns a deep copy.
func (s *Stream) Clone(heap *mem.Heap) value.Object {
	clone := *s
	heap.Charge(mem.SizeOf[Stream]())
	clone.chunks, clone.groups, clone.idempotence, clone.frozen = s.chunks.clone(heap), nil, nil, nil
	clone.chunks.ascend(ID{}, func(it *item[mem.Ref]) bool {
		if it.value = heap.Clone(it.value); chunkOf(it).isCold() {
			chunkOf(it).block().Retain()
		}
		return true
	})
	if s.cold != nil {
		heap.Charge(mem.SizeOf[coldChunks]())
		clone.cold = &coldChunks{Parts: s.cold.Parts, pool: s.cold.pool}
	}
	clone.findTail()
	for _, g := range s.groups {
		clone.AddGroup(heap, g.Name, g.LastID, g.EntriesRead).cloneFrom(heap, g)
	}
	if s.idempotence != nil {
		*clone.EditIdempotence(heap) = s.Idempotence()
		for _, p := range s.Producers() {
			for _, r := range p.Receipts {
				clone.Remember(heap, []byte(p.Name), r)
			}
		}
	}
	return &clone
}

// Compact implements value.Object.
func (s *Stream) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	c := compaction{heap: heap, from: int(cursor), to: int(cursor) + leavesPerCompaction}
	c.relocate(&s.chunks.root, s.chunks.height, func(leaf mem.Ref) {
		items := itemsOf[mem.Ref](leaf)
		for i := range items {
			items[i].value = heap.Relocate(items[i].value)
		}
	})
	if s.length > 0 {
		s.setTail(chunkOf(s.chunks.floor(MaxID)))
	}
	for _, g := range s.groups {
		g.compact(&c)
	}
	if c.passed <= c.to {
		return 0
	}
	return uint64(c.to)
}

// Free implements value.Object.
func (s *Stream) Free(heap *mem.Heap) {
	s.chunks.ascend(ID{}, func(it *item[mem.Ref]) bool {
		s.freeChunk(heap, chunkOf(it))
		return true
	})
	if s.cold != nil {
		s.forgetOpened()
		heap.Charge(-mem.SizeOf[coldChunks]())
	}
	s.chunks.free(heap)
	for _, g := range s.groups {
		g.free(heap)
	}
	if s.idempotence != nil {
		heap.Charge(-s.idempotence.bytes)
	}
	heap.Charge(-mem.SizeOf[Stream]())
	*s = Stream{}
}
