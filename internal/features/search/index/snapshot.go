package index

import (
	"math"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// A snapshot is the documents of an index at one cut. Only its readers change.
type snapshot struct {
	parts []*part
	docs  int
	// length is the sum of those of the documents.
	length float64
	// earliest is a time before which no document is hidden.
	earliest float64

	version, cut, position uint64
	readers                int // store.mu guards it

	countTerms sync.Once
	terms      int
}

const never = math.MaxFloat64

// A part is a segment as some snapshots see it.
type part struct {
	*segment.Segment
	live     roaring.View
	expiries *expiries

	// What takes long to find out about the live documents is kept.
	mu       sync.Mutex
	termDocs map[termKey]int
	inSlots  *slotDocs
}

// snapshots are guarded by store.mu.
type snapshots struct {
	current *snapshot
	version uint64
	// others are read, and are not the current one.
	others  []*snapshot
	retired []garbage // the oldest first
}

// garbage is what snapshots lack from some version on.
type garbage struct {
	version  uint64
	segments []*segment.Segment
	saved    []*generation
	serials  []uint64
}

func (g *garbage) free(heap *mem.Heap) {
	for _, s := range g.segments {
		s.Free()
	}
	for _, saved := range g.saved {
		saved.free(heap)
	}
}

// publish follows every change to the members. It makes a snapshot of them, unless they may hold half of
// a transaction that does not want it. The batch is the one that has just been committed, if any.
func (s *store) publish(b *batch) {
	var fresh *snapshot
	private := b != nil && b.private
	if private {
		fresh = s.snapshotAt(b)
	} else if s.published != nil {
		fresh = s.snapshotAt(s.published)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.unreachable; len(g.segments)+len(g.saved)+len(g.serials) > 0 {
		g.version = s.version + 1
		s.retired, s.unreachable = append(s.retired, g), garbage{}
	}
	if fresh == nil {
		return
	}
	s.version++
	if fresh.version = s.version; private {
		b.snapshot, fresh.readers, s.others = fresh, 1, append(s.others, fresh)
		return
	}
	if s.current.readers > 0 {
		s.others = append(s.others, s.current)
	}
	s.current = fresh
}

func (all *members) snapshotAt(b *batch) *snapshot {
	n := &snapshot{parts: make([]*part, 0, len(all.ordered)), earliest: never, cut: b.cut, position: b.position}
	for _, m := range all.ordered {
		if m.liveLen == 0 {
			continue
		}
		if m.part == nil {
			m.part = &part{Segment: m.Segment, live: m.liveSet(), expiries: m.expiries}
		}
		n.parts, n.docs, n.length = append(n.parts, m.part), n.docs+m.liveLen, n.length+m.length
		if deadlines := &m.Numbers[deadlineColumn]; deadlines.MaxCode > 0 {
			n.earliest = min(n.earliest, deadlines.Least)
		}
		if m.Numbers[mendedColumn].MaxCode > 0 {
			n.earliest = math.Inf(-1)
		}
	}
	return n
}

// openSnapshot returns a snapshot that has a committed cut. It must be closed.
func (s *store) openSnapshot(b *batch) *snapshot {
	if b.private {
		return b.snapshot
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.readers++
	return s.current
}

func (s *store) closeSnapshot(n *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n.readers--; n.readers == 0 && n != s.current {
		s.others = slices.DeleteFunc(s.others, func(other *snapshot) bool { return other == n })
	}
}

// collect frees what no snapshot has any more.
func (s *store) collect() {
	for _, g := range s.takeGarbage() {
		if len(g.saved) == 0 {
			g.free(nil)
		} else {
			heap := s.memory.Pool.NewHeap()
			g.free(heap)
			heap.Flush()
		}
		for i := 0; i < len(s.fields) && len(g.serials) > 0; i++ {
			if vectors := s.fields[i].vectors; vectors != nil {
				for _, serial := range g.serials {
					vectors.Remove(serial)
				}
			}
		}
	}
}

// retiredBytes is the size of the segments that wait to be freed.
func (s *store) retiredBytes() (bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.retired {
		for _, old := range g.segments {
			bytes += old.Bytes
		}
	}
	return bytes
}

func (s *store) takeGarbage() (taken []garbage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest, n := s.current.version, 0
	for _, other := range s.others {
		oldest = min(oldest, other.version)
	}
	for n < len(s.retired) && s.retired[n].version <= oldest {
		n++
	}
	if n > 0 {
		taken, s.retired = s.retired[:n], slices.Clone(s.retired[n:])
	}
	return taken
}
