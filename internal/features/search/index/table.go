package index

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// A location is a member's number, and that of a document in it.
type location uint32

func locate(m *member, low uint16) location { return location(m.number)<<16 | location(low) }

func (l location) low() uint16 { return uint16(l) }

// A keyTable finds the live documents of a shard's keys. It is probed linearly, and has
// a slot of four bytes for each, where a table.Table would take nine.
type keyTable struct {
	// A slot is empty, erased, or has firstLocation plus a location in the bits
	// of the mask, and in the others some bits of the key's ID.
	slots     []uint32
	ref       mem.Ref
	mask      uint32
	len, used int // used counts erased slots too
}

const (
	emptySlot = iota
	erasedSlot
	firstLocation

	minSlots = 8
)

func (t *keyTable) home(id uint32) int { return int(uint64(id) * uint64(len(t.slots)) >> 32) }

func (t *keyTable) slotFor(id uint32, at location) uint32 {
	return bits.Reverse32(id>>1)&^t.mask | (uint32(at) + firstLocation)
}

func (t *keyTable) locationIn(slot uint32) location { return location(slot&t.mask - firstLocation) }

func (t *keyTable) after(i int) int {
	if i+1 == len(t.slots) {
		return 0
	}
	return i + 1
}

func (t *keyTable) prefetch(id uint32) { (t.ref + mem.Ref(4*t.home(id))).Prefetch() }

// find returns the slot of a key, or nil.
func (t *keyTable) find(all *members, id uint32) *uint32 {
	check := t.slotFor(id, 0) &^ t.mask
	for i := t.home(id); t.len > 0 && t.slots[i] != emptySlot; i = t.after(i) {
		if slot := t.slots[i]; slot&^t.mask == check && slot != erasedSlot && all.idAt(t.locationIn(slot)) == id {
			return &t.slots[i]
		}
	}
	return nil
}

// add adds a key that is not there.
func (t *keyTable) add(all *members, memory *segment.Memory, id uint32, at location) {
	if t.used >= len(t.slots)/8*7 || uint32(at)+firstLocation > t.mask {
		t.resize(all, memory)
	}
	t.insert(id, at)
}

func (t *keyTable) insert(id uint32, at location) {
	i := t.home(id)
	for t.slots[i] >= firstLocation {
		i = t.after(i)
	}
	if t.len++; t.slots[i] == emptySlot {
		t.used++
	}
	t.slots[i] = t.slotFor(id, at)
}

// move gives another location to a key that is there.
func (t *keyTable) move(all *members, memory *segment.Memory, id uint32, from, to location) {
	if uint32(to)+firstLocation > t.mask {
		t.resize(all, memory)
	}
	i := t.home(id)
	for old := t.slotFor(id, from); t.slots[i] != old; {
		i = t.after(i)
	}
	t.slots[i] = t.slotFor(id, to)
}

func (t *keyTable) erase(all *members, memory *segment.Memory, slot *uint32) {
	*slot = erasedSlot
	if t.len--; t.len == 0 {
		t.free(memory)
	} else if t.len < len(t.slots)/4-minSlots {
		t.resize(all, memory)
	}
}

// resize leaves the table five eighths full, with room for the locations of twice as many members.
func (t *keyTable) resize(all *members, memory *segment.Memory) {
	const minMembers = 32
	old, n := *t, (t.len*8/5+minSlots)&^7
	t.ref = memory.Alloc(4 * n)
	t.slots, t.len, t.used = mem.Slice[uint32](t.ref, n), 0, 0
	clear(t.slots)
	t.mask = uint32(1<<min(16+bits.Len(uint(2*max(len(all.byNumber), minMembers))), 32) - 1)
	var ids [128]uint32
	for from := 0; from < len(old.slots); from += len(ids) {
		// The IDs are cache misses, which overlap in a loop of their own.
		slots := old.slots[from:min(from+len(ids), len(old.slots))]
		for i, slot := range slots {
			if slot >= firstLocation {
				ids[i] = all.idAt(old.locationIn(slot))
			}
		}
		for i, slot := range slots {
			if slot >= firstLocation {
				t.insert(ids[i], old.locationIn(slot))
			}
		}
	}
	old.free(memory)
}

func (t *keyTable) free(memory *segment.Memory) {
	if t.slots != nil {
		memory.Free(t.ref)
	}
	*t = keyTable{}
}
