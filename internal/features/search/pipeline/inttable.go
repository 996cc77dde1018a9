package pipeline

import (
	"math/bits"
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// An intTable maps 64-bit keys to numbers above zero. It is probed for every row, and is about three times as fast as a map.
type intTable struct {
	slots []intSlot
	count int
}

type intSlot struct {
	key    uint64
	number int32
}

// tableSeed keeps users from choosing keys that collide.
var tableSeed = rand.Uint64()

// slot returns that of a key, whose number is 0 if the key is not in the table. There must be slots.
func (t *intTable) slot(key uint64) *intSlot {
	high, low := bits.Mul64(key^tableSeed, 0x9e3779b97f4a7c15)
	for i := high ^ low ^ low>>32; ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; s.key == key || s.number == 0 {
			return s
		}
	}
}

// get returns 0 for a key that is not in the table.
func (t *intTable) get(key uint64) int32 {
	if t.count == 0 {
		return 0
	}
	return t.slot(key).number
}

// put adds a key that is not in the table.
func (t *intTable) put(m *meter, key uint64, number int32) {
	if t.count++; 2*t.count > len(t.slots) {
		old, size := t.slots, max(64, 4*len(t.slots))
		if !m.reserve(size * mem.SizeOf[intSlot]()) {
			t.count--
			return
		}
		t.slots = make([]intSlot, size)
		for _, s := range old {
			if s.number != 0 {
				*t.slot(s.key) = s
			}
		}
	}
	*t.slot(key) = intSlot{key, number}
}
