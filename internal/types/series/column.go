package series

import (
	"encoding/binary"
	"math/bits"
)

// A column codes a chunk's times, or its values, as a line and each number's distance above it:
//
//	number i = base + i*step + (residue i << shift)    (modulo 2^64)
//
// Residues are packed at one width, so a regular clock takes no bits, and any number is read without those
// before it. A stream of bits such as Gorilla's must be read from its start, with several branches for each sample.
//
// A sparse column opens with a bit for each number, which is set where the residue changes, and packs only those residues.
type column struct {
	base, step   uint64
	at           uint16 // where the residues start in the chunk
	width, shift uint8
	sparse       bool
}

const (
	// A residue is read with one load at any offset within a byte, unless it takes a whole word.
	maxUnalignedWidth = 57
	changeBytes       = chunkSamples / 8
)

// planColumn returns the smallest coding that it finds, and the bytes that it takes.
func planColumn(numbers []uint64) (best column, size int) {
	if step, ok := constantStep(numbers); ok {
		return column{base: numbers[0], step: step}, 0
	}
	best, size = planLine(numbers, 0)
	n := len(numbers)
	mean, typical := uint64(int64(numbers[n-1]-numbers[0])/int64(n-1)), numbers[n/2]-numbers[n/2-1]
	for _, step := range [...]uint64{typical, mean} {
		if step != best.step && mayBeat(numbers, step, size) {
			if c, bytes := planLine(numbers, step); bytes < size {
				best, size = c, bytes
			}
		}
	}
	return best, size
}

func constantStep(numbers []uint64) (step uint64, ok bool) {
	if len(numbers) < 2 {
		return 0, true
	}
	step, line := numbers[1]-numbers[0], numbers[0]
	for _, x := range numbers {
		if x != line {
			return 0, false
		}
		line += step
	}
	return step, true
}

// mayBeat guesses from the first few numbers whether a line could take under so many bytes.
func mayBeat(numbers []uint64, step uint64, size int) bool {
	const few = 16
	if len(numbers) < 2*few {
		return true
	}
	for i, x := range numbers[1:few] {
		if x-numbers[i] == step { // It may be sparse.
			return true
		}
	}
	c, _ := planLine(numbers[:few], step) // More numbers make it no narrower.
	return len(numbers)*int(c.width)/8 < size
}

func planLine(numbers []uint64, step uint64) (_ column, size int) {
	var low, high, previous int64
	var used uint64
	line, changes := numbers[0], 1
	for _, x := range numbers {
		d := int64(x - line)
		low, high, used, line = min(low, d), max(high, d), used|uint64(d), line+step
		if d != previous {
			changes++
		}
		previous = d
	}
	c := column{base: numbers[0] + uint64(low), step: step, shift: uint8(bits.TrailingZeros64(used) % 64)}
	if c.width = uint8(bits.Len64(uint64(high-low) >> c.shift)); c.width > maxUnalignedWidth {
		c.width = 64
	}
	dense, sparse := (len(numbers)*int(c.width)+7)/8, changeBytes+(changes*int(c.width)+7)/8
	if c.sparse = sparse < dense*3/4; c.sparse {
		return c, sparse
	}
	return c, dense
}

// prefixBytes is what the column has before its residues.
func (c *column) prefixBytes() int {
	if c.sparse {
		return changeBytes
	}
	return 0
}

// write fills the column's place in a chunk, which is zero from there to eight bytes beyond.
func (c *column) write(chunk []byte, numbers []uint64) {
	if c.width == 0 {
		return
	}
	out, at, sparse := chunk[c.at:], int(c.at)-c.prefixBytes(), c.sparse
	line, step, width, shift := c.base, c.step, uint(c.width), c.shift%64
	var word, previous uint64
	var filled uint
	for i, x := range numbers {
		residue := (x - line) >> shift
		line += step
		if sparse {
			if i > 0 && residue == previous {
				continue
			}
			chunk[at+i/8] |= 1 << (i % 8)
			previous = residue
		}
		word |= residue << (filled % 64)
		if filled += width; filled >= 64 {
			binary.LittleEndian.PutUint64(out, word)
			filled -= 64
			out, word = out[8:], residue>>(width-filled)
		}
	}
	binary.LittleEndian.PutUint64(out, word)
}

func (c *column) mask() uint64 { return 1<<c.width - 1 }

func loadBits(packed []byte, bit uint) uint64 {
	return binary.LittleEndian.Uint64(packed[bit/8:]) >> (bit % 8)
}

// place returns which of the packed residues is that of number i.
func (c *column) place(chunk []byte, i int) int {
	if !c.sparse {
		return i
	}
	changes, count := chunk[c.at-changeBytes:], 0
	for ; i >= 64; i, changes = i-64, changes[8:] {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(changes))
	}
	return count + bits.OnesCount64(binary.LittleEndian.Uint64(changes)<<(63-i)) - 1
}

func (c *column) get(chunk []byte, i int) uint64 {
	residue := loadBits(chunk[c.at:], uint(c.place(chunk, i))*uint(c.width)) & c.mask()
	return c.base + uint64(i)*c.step + residue<<(c.shift%64)
}

// read fills dst with the numbers from i on.
func (c *column) read(dst []uint64, chunk []byte, i int) {
	packed, width, mask, shift := chunk[c.at:], uint(c.width), c.mask(), c.shift%64
	line, step, bit := c.base+uint64(i)*c.step, c.step, uint(c.place(chunk, i))*width
	if !c.sparse {
		for n := range dst {
			dst[n] = line + loadBits(packed, bit)&mask<<shift
			line, bit = line+step, bit+width
		}
		return
	}
	changes := chunk[c.at-changeBytes:]
	for n := range dst {
		if at := uint(i + n); n > 0 {
			bit += width * uint(changes[at/8]>>(at%8)&1)
		}
		dst[n] = line + loadBits(packed, bit)&mask<<shift
		line += step
	}
}

// addUp adds to a sum what a table has for each of the numbers from i to before j of a narrow column, which is neither sloped nor sparse.
func (c *column) addUp(sum float64, chunk []byte, i, j int, table *[tableSize]float64) float64 {
	packed, width, mask := chunk[c.at:], uint(c.width)%16, c.mask()
	base, unit := c.base, uint64(1)<<(c.shift%64)
	bit, end := uint(i)*width, uint(j-i)
	for ; end >= 4; end, bit = end-4, bit+4*width {
		word := loadBits(packed, bit)
		sum += table[(base+word&mask*unit)%tableSize]
		word >>= width
		sum += table[(base+word&mask*unit)%tableSize]
		word >>= width
		sum += table[(base+word&mask*unit)%tableSize]
		word >>= width
		sum += table[(base+word&mask*unit)%tableSize]
	}
	for ; end > 0; end, bit = end-1, bit+width {
		sum += table[(base+loadBits(packed, bit)&mask*unit)%tableSize]
	}
	return sum
}
