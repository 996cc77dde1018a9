package search

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

// A column has a code for each document of a block, in 1, 2, 4 or 8 bytes, as
// the largest needs. Zero means none. Its length is a multiple of 64.
type column struct {
	roaring.Packed
	ref mem.Ref
	len int
	// ceiling is one less than a power of two, and no code is above it.
	ceiling uint64
}

func logBitsFor(ceiling uint64) uint8 {
	return uint8(bits.Len(uint(bits.Len64(ceiling|math.MaxUint8) - 1)))
}

func newColumn(heap *mem.Heap, n int, ceiling uint64) column {
	logBits := logBitsFor(ceiling)
	words := n / 64 << logBits
	ref := heap.AllocZeroed(8 * words)
	return column{roaring.Packed{Words: mem.Slice[uint64](ref, words), LogBits: logBits}, ref, n, ceiling}
}

func (c *column) set(heap *mem.Heap, low uint16, code uint64) {
	if code > c.ceiling {
		ceiling := uint64(math.MaxUint64) >> bits.LeadingZeros64(code)
		if logBitsFor(ceiling) > c.LogBits {
			c.recode(heap, ceiling, func(code uint64) uint64 { return code })
		}
		c.ceiling = ceiling
	}
	c.Put(low, code)
}

// recode replaces every code but zero. The column widens further as the new ones need.
func (c *column) recode(heap *mem.Heap, ceiling uint64, translate func(uint64) uint64) {
	fresh := newColumn(heap, c.len, ceiling)
	for i := range c.len {
		if code := c.At(uint16(i)); code != 0 {
			fresh.set(heap, uint16(i), translate(code))
		}
	}
	c.free(heap)
	*c = fresh
}

// grow lengthens a column, which may be the zero one.
func (c *column) grow(heap *mem.Heap, n int) {
	fresh := newColumn(heap, n, c.ceiling)
	copy(fresh.Words, c.Words)
	c.free(heap)
	*c = fresh
}

func (c *column) prefetch(low uint16) { (c.ref + mem.Ref(low)<<(c.LogBits&7)/8).Prefetch() }

// tally adds one to counts[code] for each document.
func (c *column) tally(counts []uint32, lows []uint16) {
	switch c.LogBits {
	case 3:
		tallyCodes(counts, mem.Slice[uint8](c.ref, c.len), lows)
	case 4:
		tallyCodes(counts, mem.Slice[uint16](c.ref, c.len), lows)
	default:
		tallyCodes(counts, mem.Slice[uint32](c.ref, c.len), lows)
	}
}

func tallyCodes[T uint8 | uint16 | uint32](counts []uint32, codes []T, lows []uint16) {
	for _, low := range lows {
		counts[codes[low]]++
	}
}

func (c *column) size() int {
	if c.len == 0 {
		return 0
	}
	return c.ref.Size()
}

func (c *column) free(heap *mem.Heap) {
	if c.len > 0 {
		heap.Free(c.ref)
	}
	*c = column{}
}
