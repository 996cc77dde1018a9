package segment

import (
	"bytes"
	"slices"

	"github.com/redstartdb/redstart/internal/base/radix"
	"github.com/redstartdb/redstart/internal/base/table"
)

// texts is a list of byte strings in two allocations.
type texts struct {
	bytes []byte
	ends  []uint32
}

func (t *texts) reset() { t.bytes, t.ends = t.bytes[:0], t.ends[:0] }

// end makes a text of what has been appended to the bytes since the last.
func (t *texts) end() { t.ends = append(t.ends, uint32(len(t.bytes))) }

func (t *texts) add(text []byte) {
	t.bytes = append(t.bytes, text...)
	t.end()
}

func (t *texts) at(i int) []byte {
	if i == 0 {
		return t.bytes[:t.ends[0]]
	}
	return t.bytes[t.ends[i-1]:t.ends[i]]
}

// An interner numbers texts in the order in which they first come.
type interner struct {
	texts
	slots []internSlot
}

// An internSlot has all of a text of up to eight bytes, so most are found with one cache miss.
type internSlot struct {
	head   uint64
	size   uint32
	number uint32 // one more than it; zero if the slot is empty
}

const minInternSlots = 16

func (t *interner) reset() {
	t.texts.reset()
	t.slots = zeroed(t.slots, minInternSlots)
}

// zeroed returns n zeros, in the memory of old if that has room.
func zeroed[T any](old []T, n int) []T {
	old = slices.Grow(old[:0], n)[:n]
	clear(old)
	return old
}

// withRoom makes room for n more items by doubling. Go's own steps leave four times a long slice as garbage.
func withRoom[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, len(s)+max(len(s), n)), s...)
}

func (t *interner) numberOf(text []byte) int {
	slot := t.slotOf(text)
	if slot.number != 0 {
		return int(slot.number - 1)
	}
	t.add(text)
	*slot = internSlot{headOf(text), uint32(len(text)), uint32(len(t.ends))}
	if 2*len(t.ends) > len(t.slots) {
		t.slots = zeroed(t.slots, min(4*len(t.slots), max(2*len(t.slots), 1<<16)))
		for i := range t.ends {
			*t.slotOf(t.at(i)) = internSlot{headOf(t.at(i)), uint32(len(t.at(i))), uint32(i + 1)}
		}
	}
	return len(t.ends) - 1
}

func (t *interner) slotOf(text []byte) *internSlot {
	head, mask := headOf(text), uint64(len(t.slots)-1)
	for i := table.Hash(text); ; i++ {
		slot := &t.slots[i&mask]
		if slot.number == 0 || slot.head == head && int(slot.size) == len(text) &&
			(len(text) <= 8 || bytes.Equal(t.at(int(slot.number-1)), text)) {
			return slot
		}
	}
}

// A sorter puts the entries of a dictionary in order.
type sorter struct {
	items, spare []radix.Item
	pause        func()
}

// sort returns the numbers of the entries as Values. Payloads may be nil if no two keys are equal.
func (s *sorter) sort(keys, payloads *texts) []radix.Item {
	s.items = s.items[:0]
	for i := range keys.ends {
		s.items = append(s.items, radix.Item{Value: uint64(i)})
	}
	s.sortFrom(s.items, 0, keys, payloads)
	return s.items
}

// sortFrom sorts items whose keys are alike up to an offset.
func (s *sorter) sortFrom(items []radix.Item, offset int, keys, payloads *texts) {
	const fewItems, maxOffset = 16, 64
	if len(items) <= fewItems || offset > maxOffset {
		slices.SortFunc(items, func(a, b radix.Item) int {
			order := bytes.Compare(keys.at(int(a.Value)), keys.at(int(b.Value)))
			if order == 0 && payloads != nil {
				return bytes.Compare(payloads.at(int(a.Value)), payloads.at(int(b.Value)))
			}
			return order
		})
		return
	}
	for i := range items {
		key := keys.at(int(items[i].Value))
		items[i].Key = headOf(key[min(offset, len(key)):])
	}
	s.spare = radix.Sort(items, s.spare, s.pause)
	for runs := 1; len(items) > 1; runs++ {
		if runs%(16*pauseEntries) == 0 {
			s.pause()
		}
		n := 1
		for n < len(items) && items[n].Key == items[0].Key {
			n++
		}
		if n > 1 {
			s.sortFrom(items[:n], offset+8, keys, payloads)
		}
		items = items[n:]
	}
}
