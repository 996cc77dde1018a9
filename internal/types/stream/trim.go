package stream

import "github.com/redstartdb/redstart/internal/base/mem"

// Delete removes an entry, and reports whether it was there. Groups keep it pending.
func (s *Stream) Delete(heap *mem.Heap, id ID) bool {
	it := s.chunks.floor(id)
	if it == nil {
		return false
	}
	c := s.editable(heap, it)
	p := c.seek(id)
	if p.at == c.end() {
		return false
	}
	if after, _ := p.next(); after.before != id {
		return false
	}
	if s.cut(heap, c, p); c.header().live == 0 {
		s.dropChunk(heap, c)
	} else if c != s.tail || s.tailBytes > 2*c.header().used() { // The next addition would want its room back.
		s.fit(heap, it)
	}
	if s.MaxDeletedID.Less(id) {
		s.MaxDeletedID = id
	}
	return true
}

// editable returns a chunk whose entries may be moved: it is not compressed, and no reply is sent from it.
func (s *Stream) editable(heap *mem.Heap, it *item[mem.Ref]) chunk {
	if chunkOf(it).isCold() {
		s.open(heap, it)
	}
	if chunkOf(it).header().live > 1 && chunkOf(it).header().end > mem.PinnableBytes && it.value.Pinned() {
		s.repack(heap, it, 0)
	}
	return chunkOf(it)
}

func (s *Stream) cut(heap *mem.Heap, c chunk, p boundary) {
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
	s.freeChunk(heap, c)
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

// A Trim says which of the oldest entries to remove: with ByLength those beyond MaxLen, or else those before MinID.
type Trim struct {
	ByLength bool
	MaxLen   int
	MinID    ID
	// Approximate removes whole chunks only, provided that References is KeepReferences.
	Approximate bool
	// Limit stops at a chunk that could take the number removed beyond it. Zero is no limit.
	Limit      int
	References References
}

// Trim removes entries. It returns how many, and an ID that parts them from the later ones.
func (s *Stream) Trim(heap *mem.Heap, t *Trim) (removed int, last ID) {
	before, unexamined := s.length, t.References == KeepReferences
	if before <= t.MaxLen {
		return 0, last
	}
	for it := s.chunks.first(); it != nil && s.length > t.MaxLen; {
		c := chunkOf(it)
		live, newest := int(c.header().live), c.header().newest
		if t.Limit > 0 && before-s.length+live > t.Limit {
			break
		}
		whole := s.length-live >= t.MaxLen && (t.ByLength || newest.Less(t.MinID))
		if whole && unexamined {
			last = newest
			s.dropChunk(heap, c)
		} else if !t.Approximate || !unexamined {
			s.trimChunk(heap, it, t, &last)
		}
		following, more := c.key.Next()
		if !whole || !more {
			break
		}
		it = s.chunks.ceiling(following)
	}
	return before - s.length, last
}

func (s *Stream) hasAcknowledged(heap *mem.Heap, stored chunk) bool {
	c, copied := s.read(stored)
	defer s.drop(copied)
	return !c.ascend(c.start(), MaxID, func(e Entry) bool { return !s.Unreference(heap, e.ID, OnlyAcknowledged) })
}

func (s *Stream) trimChunk(heap *mem.Heap, it *item[mem.Ref], t *Trim, last *ID) {
	if t.References == OnlyAcknowledged && chunkOf(it).isCold() && !s.hasAcknowledged(heap, chunkOf(it)) {
		return // It stays compressed.
	}
	c := s.editable(heap, it)
	for p := c.start(); p.at < c.end() && s.length > t.MaxLen; {
		after, _ := p.next()
		if !t.ByLength && !after.before.Less(t.MinID) {
			break
		}
		if !s.Unreference(heap, after.before, t.References) {
			p = after
			continue
		}
		*last = after.before
		// Cutting the first entry leaves the next where it is. Any other cut brings the next to p.
		if s.cut(heap, c, p); c.start().at == after.at {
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
