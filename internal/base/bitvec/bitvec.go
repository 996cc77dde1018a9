// Package bitvec treats byte slices as vectors of bits, numbered as in Redis: bit 0 is
// the most significant bit of byte 0, and bits past the end read as zero.
//
// The inner loops have an AVX2 version, which takes whole stripes, and a portable
// one, which takes the rest.
package bitvec

import (
	"encoding/binary"
	"math/bits"
)

// Bit reports whether bit i is set.
func Bit(b []byte, i int) bool {
	return i>>3 < len(b) && b[i>>3]&(0x80>>(i&7)) != 0
}

// Count returns the number of set bits.
func Count(b []byte) int {
	count, done := countStripes(b)
	return count + countPortable(b[done:])
}

// CountRange returns the number of set bits in [from, to), which lies within b.
func CountRange(b []byte, from, to int) int {
	if from >= to {
		return 0
	}
	b = b[from>>3 : (to+7)>>3]
	before, after := b[0]>>(8-from&7), b[len(b)-1]&(1<<(-to&7)-1)
	return Count(b) - bits.OnesCount8(before) - bits.OnesCount8(after)
}

func countPortable(b []byte) (count int) {
	for ; len(b) >= 16; b = b[16:] {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(b)) + bits.OnesCount64(binary.LittleEndian.Uint64(b[8:]))
	}
	for _, c := range b {
		count += bits.OnesCount8(c)
	}
	return count
}

// Index returns the first bit in [from, to) that is set, or clear, or -1. The range lies within b.
func Index(b []byte, from, to int, set bool) int {
	if from >= to {
		return -1
	}
	var filler byte
	if !set {
		filler = 0xff
	}
	b = b[:(to+7)>>3]
	i := from >> 3
	found := (b[i] ^ filler) & (0xff >> (from & 7))
	if found == 0 {
		i++
		i += skipStripes(b[i:], filler)
		if i += skipPortable(b[i:], filler); i == len(b) {
			return -1
		}
		found = b[i] ^ filler
	}
	if at := i<<3 + bits.LeadingZeros8(found); at < to {
		return at
	}
	return -1
}

// skipPortable returns how many leading bytes equal filler.
func skipPortable(b []byte, filler byte) (n int) {
	word := uint64(filler) * 0x0101010101010101
	for n+8 <= len(b) && binary.LittleEndian.Uint64(b[n:]) == word {
		n += 8
	}
	for n < len(b) && b[n] == filler {
		n++
	}
	return n
}

// Field returns the unsigned number in the width bits, 1 to 64, that start at bit from.
func Field(b []byte, from, width int) uint64 {
	var window [9]byte
	copy(window[:], b[min(from>>3, len(b)):])
	shift := from & 7
	return (binary.BigEndian.Uint64(window[:])<<shift | uint64(window[8])>>(8-shift)) >> (64 - width)
}

// SetField stores the low width bits of v at bit from. The field lies within b.
func SetField(b []byte, from, width int, v uint64) {
	for end := from + width; end > from; {
		shift := -end & 7
		n := min(8-shift, end-from)
		mask := byte(1<<n-1) << shift
		at := (end - 1) >> 3
		b[at] = b[at]&^mask | byte(v)<<shift&mask
		v, end = v>>n, end-n
	}
}
