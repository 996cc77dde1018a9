package index

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// members are the segments as of the latest commit. store.editing guards them.
type members struct {
	ordered  []*member // the oldest first
	byNumber []*member // nil where vacant
	tables   [keyspace.Shards]keyTable
	// published is the last batch if that was a public cut. Otherwise the members may hold half of a transaction.
	published *batch
	// unreachable is what the next snapshot will lack.
	unreachable garbage
}

// A member is a segment, and which of its documents are live.
type member struct {
	*segment.Segment
	number int
	// live is nil while all are.
	live    []uint64
	liveLen int
	length  float64 // of the live ones
	merging bool
	// part is how snapshots see it, or nil if it has changed since the last.
	part     *part
	expiries *expiries
}

func (m *member) isLive(low uint16) bool { return m.live == nil || m.live[low/64]>>(low%64)&1 != 0 }

func (m *member) kill(low uint16) {
	if m.live == nil {
		m.live = make([]uint64, (m.Docs+63)/64)
		setFirst(m.live, m.Docs)
	}
	m.live[low/64] &^= 1 << (low % 64)
	m.liveLen, m.length, m.part = m.liveLen-1, m.length-m.Numbers[segment.LengthColumn].At(low, 0), nil
}

func setFirst(words []uint64, n int) {
	for i := range n / 64 {
		words[i] = ^uint64(0)
	}
	if n%64 != 0 {
		words[n/64] = 1<<(n%64) - 1
	}
}

// ascending has every number of a document, in order.
var ascending = func() (lows [segment.MaxDocs]uint16) {
	for i := range lows {
		lows[i] = uint16(i)
	}
	return lows
}()

func (m *member) liveDocs() []uint16 {
	if m.live == nil {
		return ascending[:m.Docs]
	}
	docs := make([]uint16, 0, m.liveLen)
	for _, low := range ascending[:m.Docs] {
		if m.isLive(low) {
			docs = append(docs, low)
		}
	}
	return docs
}

// liveSet returns a set that does not change with the member.
func (m *member) liveSet() roaring.View {
	if m.liveLen <= roaring.MaxArrayLen {
		return roaring.View{Len: m.liveLen, Lows: m.liveDocs()}
	}
	set := roaring.View{Len: m.liveLen, Bits: new(roaring.Words)}
	if m.live == nil {
		setFirst(set.Bits[:], m.Docs)
	} else {
		copy(set.Bits[:], m.live)
	}
	return set
}

func (all *members) idAt(at location) uint32 { return all.byNumber[at>>16].Key(at.low()).ID }

// admit numbers a segment, whose documents are all live.
func (all *members) admit(s *segment.Segment) *member {
	m := &member{Segment: s, number: slices.Index(all.byNumber, nil), liveLen: s.Docs, expiries: new(expiries)}
	if m.number < 0 {
		m.number, all.byNumber = len(all.byNumber), append(all.byNumber, nil)
	}
	all.byNumber[m.number] = m
	if lengths := &s.Numbers[segment.LengthColumn]; lengths.MaxCode > 0 {
		for _, low := range ascending[:s.Docs] {
			m.length += lengths.At(low, 0)
		}
	}
	return m
}

// dismiss is for a member that the tables no longer point to.
func (all *members) dismiss(m *member) {
	all.byNumber[m.number] = nil
	all.unreachable.segments = append(all.unreachable.segments, m.Segment)
}

func (all *members) free(memory *segment.Memory) {
	for _, m := range all.ordered {
		m.Free()
	}
	for i := range all.tables {
		all.tables[i].free(memory)
	}
}

func (s *store) commit(b *batch, pause func()) {
	for i, key := range b.deletions {
		t := &s.tables[key.Shard]
		if slot := t.find(&s.members, key.ID); slot != nil {
			s.kill(t.locationIn(*slot))
			t.erase(&s.members, s.memory, slot)
		}
		if i%pauseDocs == pauseDocs-1 {
			pause()
		}
	}
	for i := range b.chunks {
		if built := b.chunks[i].segment; built != nil {
			s.add(built, pause)
			b.chunks[i].segment = nil
		}
	}
	s.ordered = slices.DeleteFunc(s.ordered, func(m *member) bool {
		if m.liveLen > 0 || m.merging {
			return false
		}
		s.dismiss(m)
		return true
	})
	s.mergeSmall(pause)
	s.unreachable.saved, b.saved = append(s.unreachable.saved, b.saved...), nil
	s.published = nil
	if b.cut != 0 && !b.private {
		s.published = b
	}
	s.publish(b)
	if _, _, found := s.chooseMerge(0, s.fitted(busyMerges)); found {
		s.catalog.wakeMerger()
	}
}

func (s *store) add(built *segment.Segment, pause func()) {
	m := s.admit(built)
	s.ordered = append(s.ordered, m)
	for _, low := range ascending[:m.Docs] {
		s.lookAhead(m, int(low), pause)
		key := m.Key(low)
		t := &s.tables[key.Shard]
		if slot := t.find(&s.members, key.ID); slot != nil {
			old := t.locationIn(*slot)
			s.kill(old)
			t.move(&s.members, s.memory, key.ID, old, locate(m, low))
		} else {
			t.add(&s.members, s.memory, key.ID, locate(m, low))
		}
	}
}

// lookAhead comes before each document of a member is looked up in turn.
func (s *store) lookAhead(m *member, low int, pause func()) {
	const distance = 8
	key := m.Key(uint16(min(low+distance, m.Docs-1)))
	s.tables[key.Shard].prefetch(key.ID)
	if low%pauseDocs == pauseDocs-1 {
		pause()
	}
}

func (s *store) kill(at location) {
	m := s.byNumber[at>>16]
	m.kill(at.low())
	if s.hasVectors {
		s.unreachable.serials = append(s.unreachable.serials, uint64(m.Numbers[serialColumn].At(at.low(), 0)))
	}
}
