package index

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// A mergePolicy says which neighbours are worth merging. Only neighbours are, so that documents keep their order.
type mergePolicy struct {
	// growth is how many times larger than the largest of them the result must be. It bounds how often a document is copied.
	growth float64
	// deadShare is the share of dead documents for which a member is rewritten on its own.
	deadShare float64
	maxBytes  int
}

const maxSegmentBytes = 256 << 20

var (
	// Whoever commits merges what takes microseconds, as each query after a write makes a segment.
	smallMerges = mergePolicy{growth: 4, deadShare: 1, maxBytes: 96 << 10}
	busyMerges  = mergePolicy{growth: 6, deadShare: 0.5, maxBytes: maxSegmentBytes}
	quietMerges = mergePolicy{growth: 1.2, deadShare: 0.1, maxBytes: maxSegmentBytes}
)

// fitted adapts a policy to maxmemory. Keys are evicted, or writes refused, to make room for dead
// documents and for the copy that a merge makes, so both must stay a small share of it.
func (s *store) fitted(policy mergePolicy) mergePolicy {
	const share = 32
	if limit := s.engine.Config.Load().MaxMemory; limit > 0 {
		policy.maxBytes = int(min(max(limit/share, int64(smallMerges.maxBytes)), int64(policy.maxBytes)))
	}
	if s.isNearlyFull() {
		policy.deadShare = quietMerges.deadShare
	}
	return policy
}

func (s *store) isNearlyFull() bool {
	limit := s.engine.Config.Load().MaxMemory
	return limit > 0 && s.memory.Pool.Used() > limit-limit/8
}

// chooseMerge returns the first run of members, from some one on, that is worth merging.
func (all *members) chooseMerge(first int, policy mergePolicy) (from, to int, found bool) {
	for from = first; from < len(all.ordered); from++ {
		docs, bytes, largest := 0, 0, 0
		for i := from; i < len(all.ordered) && docs < segment.MaxDocs; i++ {
			m := all.ordered[i]
			if bytes += m.Bytes; m.merging || bytes > policy.maxBytes {
				break
			}
			docs, largest = docs+m.liveLen, max(largest, m.liveLen)
			if i > from && policy.growth*float64(largest) <= float64(min(docs, segment.MaxDocs)) {
				to = i + 1
			}
		}
		if to > 0 {
			return from, to, true
		}
		if m := all.ordered[from]; !m.merging && float64(m.Docs-m.liveLen) > policy.deadShare*float64(m.Docs) {
			return from, from + 1, true
		}
	}
	return 0, 0, false
}

// A merge replaces neighbouring members by one, or by two if they have too many documents.
type merge struct {
	sources []*member
	outputs []mergeOutput
	bytes   int
}

type mergeOutput struct {
	parts   []segment.Part
	sources []*member // of each part
	docs    int
	segment *segment.Segment
}

func (all *members) beginMerge(from, to int) *merge {
	g := &merge{sources: slices.Clone(all.ordered[from:to])}
	for _, m := range g.sources {
		m.merging, g.bytes = true, g.bytes+m.Bytes
		for docs := m.liveDocs(); len(docs) > 0; {
			if n := len(g.outputs); n == 0 || g.outputs[n-1].docs == segment.MaxDocs {
				g.outputs = append(g.outputs, mergeOutput{})
			}
			out := &g.outputs[len(g.outputs)-1]
			n := min(len(docs), segment.MaxDocs-out.docs)
			out.parts, out.sources = append(out.parts, segment.Part{Segment: m.Segment, Docs: docs[:n]}), append(out.sources, m)
			out.docs, docs = out.docs+n, docs[n:]
		}
	}
	return g
}

// runMerge needs no lock.
func (s *store) runMerge(g *merge, pause func()) {
	for i := range g.outputs {
		g.outputs[i].segment = segment.NewBuilder(&s.format, s.memory, pause).Merge(g.outputs[i].parts)
	}
}

// endMerge carries over the deaths of documents since the merge began.
func (s *store) endMerge(g *merge, pause func()) {
	var fresh []*member
	for _, out := range g.outputs {
		m, low := s.admit(out.segment), uint16(0)
		for i, source := range out.sources {
			for _, old := range out.parts[i].Docs {
				s.lookAhead(m, int(low), pause)
				if key := m.Key(low); source.isLive(old) {
					s.tables[key.Shard].move(&s.members, s.memory, key.ID, locate(source, old), locate(m, low))
				} else {
					m.kill(low)
				}
				low++
			}
		}
		fresh = append(fresh, m)
	}
	for _, m := range g.sources {
		s.dismiss(m)
	}
	from := slices.Index(s.ordered, g.sources[0])
	s.ordered = slices.Replace(s.ordered, from, from+len(g.sources), fresh...)
}

func (s *store) mergeSmall(pause func()) {
	const recent = 24
	for {
		from, to, found := s.chooseMerge(max(len(s.ordered)-recent, 0), smallMerges)
		if !found {
			return
		}
		g := s.beginMerge(from, to)
		s.runMerge(g, pause)
		s.endMerge(g, pause)
	}
}

// mergeOne makes a merge beside commits. It reports false if none is worth making, or there is no memory for it.
func (s *store) mergeOne(policy mergePolicy, pause func()) bool {
	const copies = 4 // The result grows on the Go heap first.
	s.editing.Lock()
	defer s.editing.Unlock()
	policy = s.fitted(policy)
	from, to, found := s.chooseMerge(0, policy)
	// Sources are freed only once no snapshot has them, and until then each merge adds a copy.
	if !found || s.isNearlyFull() && s.retiredBytes() > policy.maxBytes {
		return false
	}
	g := s.beginMerge(from, to)
	var room sysmem.Reservation
	defer room.Release()
	if bytes := copies * g.bytes; bytes >= sysmem.SmallBytes && !room.Grow(s.engine.Memory, sysmem.Brief, int64(bytes)) {
		for _, m := range g.sources {
			m.merging = false
		}
		return false
	}
	s.editing.Unlock()
	s.runMerge(g, pause)
	s.editing.Lock()
	s.endMerge(g, pause)
	s.publish(nil)
	return true
}
