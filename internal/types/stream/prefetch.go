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
		mem.PrefetchPointer(&g.consumers)
	}
	return false
}

// PrefetchConsumers is PrefetchGroups, and in three more stages loads the first few consumers of a group.
func (s *Stream) PrefetchConsumers(group []byte, stage int) (again bool) {
	const few, groupStages = 4, 2
	if stage < groupStages {
		s.PrefetchGroups(stage)
		return len(s.groups) > 0
	}
	g := s.Group(group)
	if g == nil || len(g.consumers) == 0 {
		return false
	}
	if stage == groupStages {
		mem.PrefetchPointer(&g.consumers[0])
		return true
	}
	for _, c := range g.consumers[:min(len(g.consumers), few)] {
		if c != nil && stage == groupStages+1 {
			mem.PrefetchPointer(c)
			mem.PrefetchPointer(&c.pending.len)
		} else if c != nil {
			mem.PrefetchBytes(mem.StringBytes(c.Name[:min(len(c.Name), mem.LineBytes)]))
		}
	}
	return stage == groupStages+1
}
