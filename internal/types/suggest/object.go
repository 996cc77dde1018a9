package suggest

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Len is the number of texts. The Set may be nil.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return s.count
}

// Size implements value.Object.
func (s *Set) Size() int { return s.mapped + s.charged }

// Encoding implements value.Object.
func (s *Set) Encoding() string { return "raw" }

// move replaces the references of a leaf.
func (l *leaf) move(to func(mem.Ref) mem.Ref) {
	l.ref = to(l.ref)
	for e := range l.entries {
		if e.hasPayload() {
			e.payloadRef().Set(to(e.payloadRef().Get()))
		}
	}
}

// Clone implements value.Object.
func (s *Set) Clone(heap *mem.Heap) value.Object {
	clone := &Set{leaves: slices.Clone(s.leaves), count: s.count, mapped: s.mapped}
	for i := range clone.leaves {
		clone.leaves[i].mark = clone.mark
		clone.leaves[i].move(heap.Clone)
	}
	clone.charge(heap)
	return clone
}

// Compact implements value.Object.
func (s *Set) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const leavesAtOnce = 64
	for next = cursor; next < uint64(len(s.leaves)); next++ {
		if next == cursor+leavesAtOnce {
			return next
		}
		s.leaves[next].move(heap.Relocate)
	}
	return 0
}

// Free implements value.Object.
func (s *Set) Free(heap *mem.Heap) {
	for i := range s.leaves {
		for e := range s.leaves[i].entries {
			if e.hasPayload() {
				heap.Free(e.payloadRef().Get())
			}
		}
		heap.Free(s.leaves[i].ref)
	}
	heap.Charge(-s.charged)
	*s = Set{}
}

// frozen reads a Set as it was at one moment. It reads a leaf out of turn if that is about to change.
type frozen struct {
	set   *Set
	visit func(Entry)
	next  int // no leaf before this is unread
}

func (s *Set) freeze(visit func(Entry)) *frozen {
	s.frozen, s.mark = &frozen{set: s, visit: visit}, !s.mark
	return s.frozen
}

// read does nothing if f is nil.
func (f *frozen) read(l *leaf) {
	if f == nil || l.mark == f.set.mark {
		return
	}
	l.mark = f.set.mark
	for e := range l.entries {
		f.visit(e.opened())
	}
}

func (f *frozen) Step(*mem.Heap) (more bool) {
	if f.next >= len(f.set.leaves) {
		return false
	}
	f.read(&f.set.leaves[f.next])
	f.next++
	return true
}

func (f *frozen) Thaw(*mem.Heap) {
	for ; f.next < len(f.set.leaves); f.next++ {
		f.set.leaves[f.next].mark = f.set.mark
	}
	f.set.frozen = nil
}
