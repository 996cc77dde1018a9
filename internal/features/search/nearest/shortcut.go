package nearest

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector"
)

// shortcuts lead from most tags to their vectors in one step, for a narrow filter has many to look up. Serials
// are close together, so their low bits pick a slot. Where two want the same, the later has it.
type shortcuts struct {
	ref   mem.Ref
	slots []shortcut
}

type shortcut struct {
	// rest is one more than the other bits of the tag, or zero in a free slot.
	rest uint32
	id   vector.ID
}

// minShortcuts is the fewest vectors for which they pay.
const minShortcuts = 128

func (s *shortcuts) slot(tag uint64) (_ *shortcut, rest uint32) {
	if len(s.slots) == 0 {
		return nil, 0
	}
	return &s.slots[tag&uint64(len(s.slots)-1)], uint32(tag>>bits.TrailingZeros(uint(len(s.slots)))) + 1
}

func (s *shortcuts) find(tag uint64) (_ vector.ID, found bool) {
	if slot, rest := s.slot(tag); slot != nil && slot.rest == rest {
		return slot.id, true
	}
	return 0, false
}

func (s *shortcuts) add(tag uint64, id vector.ID) {
	if slot, rest := s.slot(tag); slot != nil {
		*slot = shortcut{rest, id}
	}
}

func (s *shortcuts) remove(tag uint64) {
	if slot, rest := s.slot(tag); slot != nil && slot.rest == rest {
		*slot = shortcut{}
	}
}

// fit makes them again if the index has become much larger or smaller.
func (s *shortcuts) fit(heap *mem.Heap, index *vector.Index) {
	n := index.Len()
	if n < max(len(s.slots), minShortcuts) && n >= len(s.slots)/8 {
		return
	}
	if s.ref != 0 {
		heap.Free(s.ref)
	}
	if *s = (shortcuts{}); n < minShortcuts {
		return
	}
	count := 1 << bits.Len(uint(n))
	s.ref = heap.AllocZeroed(count * mem.SizeOf[shortcut]())
	s.slots = mem.Slice[shortcut](s.ref, count)
	for id := range vector.ID(n) {
		s.add(index.Tag(id), id)
	}
}

func (s *shortcuts) size() int { return len(s.slots) * mem.SizeOf[shortcut]() }
