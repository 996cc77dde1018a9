package search

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/roaring"
)

// A column has a code for each document of a block, in as few bytes as the
// largest needs. Zero means none. Its length is a multiple of 64.
type column struct {
	codes
	ref mem.Ref
	len int
	// ceiling is one less than a power of two, and no code is above it.
	ceiling uint64
}

type codes interface {
	at(low uint16) uint64
	put(low uint16, code uint64)
	// keepLows and keepBits are roaring.Sieve.Filter's tests for a code from first to last.
	keepLows(dst, src []uint16, first, last uint64) int
	keepBits(dst, src *roaring.Words, first, last uint64)
	// tally adds one to counts[code] for each document.
	tally(counts []uint32, lows []uint16)
}

func widthOf(ceiling uint64) int { return 1 << bits.Len(uint(bits.Len64(ceiling|1)-1)/8) }

func newColumn(heap *mem.Heap, n int, ceiling uint64) column {
	c := column{ref: heap.AllocZeroed(n * widthOf(ceiling)), len: n, ceiling: ceiling}
	switch widthOf(ceiling) {
	case 1:
		c.codes = array[uint8](mem.Slice[uint8](c.ref, n))
	case 2:
		c.codes = array[uint16](mem.Slice[uint16](c.ref, n))
	case 4:
		c.codes = array[uint32](mem.Slice[uint32](c.ref, n))
	default:
		c.codes = array[uint64](mem.Slice[uint64](c.ref, n))
	}
	return c
}

func (c *column) set(heap *mem.Heap, low uint16, code uint64) {
	if code > c.ceiling {
		ceiling := uint64(math.MaxUint64) >> bits.LeadingZeros64(code)
		if widthOf(ceiling) > widthOf(c.ceiling) {
			c.recode(heap, ceiling, func(code uint64) uint64 { return code })
		}
		c.ceiling = ceiling
	}
	c.put(low, code)
}

// recode replaces every code but zero. The column widens further as the new ones need.
func (c *column) recode(heap *mem.Heap, ceiling uint64, translate func(uint64) uint64) {
	fresh := newColumn(heap, c.len, ceiling)
	for i := range c.len {
		if code := c.at(uint16(i)); code != 0 {
			fresh.set(heap, uint16(i), translate(code))
		}
	}
	c.free(heap)
	*c = fresh
}

// grow lengthens a column, which may be the zero one.
func (c *column) grow(heap *mem.Heap, n int) {
	fresh := newColumn(heap, n, c.ceiling)
	copy(fresh.bytes(), c.bytes())
	c.free(heap)
	*c = fresh
}

func (c *column) bytes() []byte { return c.ref.Bytes(c.len * widthOf(c.ceiling)) }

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

// between returns those of some documents whose code is from first to last, which are at most the ceiling.
func (c *column) between(s *roaring.Sieve, v roaring.View, first, last uint64) roaring.View {
	return s.Filter(v, func(dst, src []uint16) int { return c.keepLows(dst, src, first, last) }, func(dst, src *roaring.Words) {
		if clear(dst[c.len/64:]); c.ceiling <= math.MaxInt8 {
			keepSmallBits(dst, src, c.bytes(), first, last)
		} else {
			c.keepBits(dst, src, first, last)
		}
	})
}

type array[T uint8 | uint16 | uint32 | uint64] []T

func (a array[T]) at(low uint16) uint64        { return uint64(a[low]) }
func (a array[T]) put(low uint16, code uint64) { a[low] = T(code) }

// within is 1 if a code is from first to first+span, without a branch.
func within(code, first, span uint64) uint64 {
	_, outside := bits.Sub64(span, code-first, 0)
	return 1 - outside
}

func (a array[T]) keepLows(dst, src []uint16, first, last uint64) int {
	var n uint64
	for _, low := range src {
		dst[n] = low
		n += within(uint64(a[low]), first, last-first)
	}
	return int(n)
}

func (a array[T]) keepBits(dst, src *roaring.Words, first, last uint64) {
	for i, word := range src[:len(a)/64] {
		var kept uint64
		for codes := a[i*64:][:64]; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word) & 63
			kept |= within(uint64(codes[bit]), first, last-first) << bit
		}
		dst[i] = kept
	}
}

// keepSmallBits is keepBits for codes of seven bits, which it tests eight at a time.
func keepSmallBits(dst, src *roaring.Words, codes []byte, first, last uint64) {
	const (
		ones   = 0x0101_0101_0101_0101
		gather = 0x0002_0408_1020_4081 // moves the top bit of each byte into the top byte
	)
	// Adding these carries into a byte's top bit if it reaches first, and if it passes last.
	reach, pass := (128-first)*ones, (127-last)*ones
	for i, word := range src[:len(codes)/64] {
		line := (*[64]byte)(codes[i*64:])
		test := func(at int) uint64 {
			x := binary.LittleEndian.Uint64(line[at:])
			return (x + reach) &^ (x + pass) & (128 * ones) * gather >> 56 << at
		}
		dst[i] = word & (test(0) | test(8) | test(16) | test(24) | test(32) | test(40) | test(48) | test(56))
	}
}

func (a array[T]) tally(counts []uint32, lows []uint16) {
	for _, low := range lows {
		counts[a[low]]++
	}
}
