package stream

import "github.com/redstartdb/redstart/internal/mem"

// Delete removes an entry, and reports whether it was there. Groups keep it pending.
func (s *Stream) Delete(heap *mem.Heap, id ID) bool {
	it := s.chunks.floor(id)
	if it == nil {
		return false
	}
	c := chunkOf(it)
	p := c.seek(id)
	if p.at == c.end() {
		return false
	}
	if after, _ := p.next(); after.before != id {
		return false
	}
	if s.cut(heap, c, p); c.header().live == 0 {
		s.dropChunk(heap, c)
	} else {
		s.fit(heap, it)
	}
	if s.MaxDeletedID.Less(id) {
		s.MaxDeletedID = id
	}
	return true
}

func (s *Stream) cut(heap *mem.Heap, c chunk, p place) {
	s.willChange(heap, c.key)
	h := c.header()
	s.chunkBytes -= h.used()
	c.cut(p)
	s.chunkBytes += h.used()
	s.length--
	if c == s.tail && p.at >= c.end() {
		s.top = p.before
	}
}

func (s *Stream) dropChunk(heap *mem.Heap, c chunk) {
	s.willChange(heap, c.key)
	s.length -= int(c.header().live)
	s.chunkBytes -= c.header().used()
	s.chunks.remove(heap, c.key)
	heap.Free(c.ref)
	if c == s.tail {
		s.findTail()
	}
}

// References says what removing an entry has to do with the groups.
type References uint8

const (
	// KeepReferences leaves the entry pending wherever it is.
	KeepReferences References = iota
	// DeleteReferences acknowledges the entry in every group.
	DeleteReferences
	// OnlyAcknowledged spares an entry that some group has yet to read or to acknowledge.
	OnlyAcknowledged
)

// Unreference readies the groups for the removal of an entry, and reports whether it may go.
func (s *Stream) Unreference(heap *mem.Heap, id ID, how References) bool {
	if how == KeepReferences {
		return true
	}
	for _, g := range s.groups {
		if how == DeleteReferences {
			g.Acknowledge(heap, id)
		} else if g.LastID.Less(id) || g.pending.get(id) != nil {
			return false
		}
	}
	return true
}

// A Trim says which of the oldest entries to remove: those before MinID, while there are more than MaxLen.
// To trim by length alone, set ByLength.
type Trim struct {
	ByLength   bool
	MaxLen     int
	MinID      ID
	Whole      bool // remove whole chunks only
	Limit      int  // stop at a chunk that could take the number removed beyond this; zero for no limit
	References References
}

// Trim removes entries and returns how many.
func (s *Stream) Trim(heap *mem.Heap, t *Trim) int {
	before := s.length
	if before <= t.MaxLen {
		return 0
	}
	for it := s.chunks.first(); it != nil && s.length > t.MaxLen; {
		c := chunkOf(it)
		live := int(c.header().live)
		if t.Limit > 0 && before-s.length+live > t.Limit {
			break
		}
		whole := s.length-live >= t.MaxLen && (t.ByLength || c.header().newest.Less(t.MinID))
		if whole && t.References == KeepReferences {
			s.dropChunk(heap, c)
		} else if whole || !t.Whole {
			s.trimChunk(heap, it, t)
		}
		following, more := c.key.Next()
		if !whole || !more {
			break
		}
		it = s.chunks.ceiling(following)
	}
	return before - s.length
}

func (s *Stream) trimChunk(heap *mem.Heap, it *item[mem.Ref], t *Trim) {
	c := chunkOf(it)
	for p := c.start(); p.at < c.end() && s.length > t.MaxLen; {
		after, _ := p.next()
		if !t.ByLength && !after.before.Less(t.MinID) {
			break
		}
		first := p.at == c.start().at
		if !s.Unreference(heap, after.before, t.References) {
			p = after
		} else if s.cut(heap, c, p); first {
			p = after
		}
	}
	// Waiting until the gap is as large as the rest keeps a steady trim from copying.
	if h := c.header(); h.live == 0 {
		s.dropChunk(heap, c)
	} else if c != s.tail && c.ref.Size() > 2*h.used() {
		s.repack(heap, it, 0)
	}
}
