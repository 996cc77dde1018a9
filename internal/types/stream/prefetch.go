package stream

import "github.com/redstartdb/redstart/internal/base/mem"

// prefetchedChunkBytes covers a whole chunk of small entries.
const prefetchedChunkBytes = 10 * mem.LineBytes

// PrefetchTail starts loading what an addition touches.
func (s *Stream) PrefetchTail() {
	s.tail.ref.PrefetchRange(headerBytes + mem.LineBytes/2)
	s.lastWritten.Prefetch()
}

// PrefetchChunk starts loading the chunk in which a search for id starts.
func (s *Stream) PrefetchChunk(id ID) {
	if s.length > 0 {
		s.chunkFrom(id).ref.PrefetchRange(prefetchedChunkBytes)
	}
}

// PrefetchGroups starts loading the list of groups, and at the next stage the first few groups.
func (s *Stream) PrefetchGroups(stage int) (again bool) {
	const few = 4
	if len(s.groups) == 0 {
		return false
	}
	if stage == 0 {
		mem.PrefetchPointer(&s.groups[0])
		return true
	}
	for _, g := range s.groups[:min(len(s.groups), few)] {
		mem.PrefetchPointer(g)
		mem.PrefetchPointer(&g.stamp)
	}
	return false
}
