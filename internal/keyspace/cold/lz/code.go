package lz

import (
	"cmp"
	"slices"
)

const (
	// maxCodeBits is the length of the longest code, so a table has an entry for each string of that many bits.
	maxCodeBits  = 11
	tableEntries = 1 << maxCodeBits
	slotBits     = 12
)

type symbol struct {
	meaning             meaning
	code                uint16
	codeBits, extraBits uint8
}

// A code is the symbols of one alphabet, for the encoder. The fixed ones come first.
type code struct {
	symbols []symbol
	// slots has the numbers of trained symbols by the hash of their meaning. Training adds none that would collide.
	slots [1 << slotBits]uint16
}

// A table is a code for the decoder. Only widths are needed to find the next symbol, so they lie apart, in few cache lines.
type table struct {
	widths   [tableEntries]uint8 // of the code and its extra bits
	meanings [tableEntries]meaning
}

func slotOf(m meaning) uint32 {
	const oddMultiplier = 0x9E3779B1
	return uint32(m) * oddMultiplier >> (32 - slotBits)
}

// trained returns the number of the trained symbol with a meaning, or zero.
func (c *code) trained(m meaning) int {
	if number := int(c.slots[slotOf(m)]); c.symbols[number].meaning == m {
		return number
	}
	return 0
}

// find returns the number of an item's symbol, and the extra bits that go with that.
func (c *code) find(it item) (number int, extra uint32) {
	if number = c.trained(it.exact); number != 0 {
		return number, 0
	}
	return it.fixed, it.extra
}

// width is the bits that an item takes.
func (c *code) width(it item) int {
	number, _ := c.find(it)
	return int(c.symbols[number].codeBits + c.symbols[number].extraBits)
}

// add gives a meaning a symbol, unless its slot is taken.
func (c *code) add(m meaning) {
	if slot := &c.slots[slotOf(m)]; *slot == 0 {
		*slot = uint16(len(c.symbols))
		c.symbols = append(c.symbols, symbol{meaning: m})
	}
}

// assign gives every symbol a code, the shorter the more often it occurs, and fills the table.
func (c *code) assign(counts []int, t *table) {
	c.chooseLengths(counts)
	at := 0
	for codeBits := uint8(1); codeBits <= maxCodeBits; codeBits++ {
		for i := range c.symbols {
			s := &c.symbols[i]
			if s.codeBits != codeBits {
				continue
			}
			s.code = uint16(at >> (maxCodeBits - codeBits))
			for range tableEntries >> codeBits {
				t.widths[at], t.meanings[at] = codeBits+s.extraBits, s.meaning
				at++
			}
		}
	}
	for ; at < tableEntries; at++ { // No payload has these.
		t.widths[at], t.meanings[at] = t.widths[0], t.meanings[0]
	}
}

// chooseLengths starts from the longest codes. While the table has room, it takes
// a bit off the code that saves most for the entries that it then needs more.
func (c *code) chooseLengths(counts []int) {
	order := make([]int, len(counts))
	for i := range order {
		order[i], c.symbols[i].codeBits = i, maxCodeBits
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	// next has, for each length, the first symbol in that order that has not been considered for a shorter one.
	var next [maxCodeBits + 1]int
	for free := tableEntries - len(order); ; {
		best, bestSaving := 0, -1
		for codeBits := maxCodeBits; codeBits > 1; codeBits-- {
			i := next[codeBits]
			if i == len(order) || int(c.symbols[order[i]].codeBits) != codeBits || tableEntries>>codeBits > free {
				continue
			}
			if saving := counts[order[i]] << codeBits; saving > bestSaving {
				best, bestSaving = codeBits, saving
			}
		}
		if best == 0 {
			return
		}
		c.symbols[order[next[best]]].codeBits--
		next[best]++
		free -= tableEntries >> best
	}
}
