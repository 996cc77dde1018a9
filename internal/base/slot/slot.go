// Package slot says which of a cluster's hash slots a key belongs to.
package slot

import (
	"bytes"
	"strconv"
)

// Count is the number of slots.
const Count = 16384

// crcTables are for CRC-16/XMODEM: polynomial 0x1021, highest bit first, starting from zero.
// crcTables[k][b] is the checksum of byte b followed by k zeros, so the lookups for eight bytes do not wait for each other.
var crcTables = func() (t [8][256]uint16) {
	for b := range t[0] {
		crc := uint16(b) << 8
		for k := range t {
			for range 8 {
				crc = crc<<1 ^ crc>>15*0x1021
			}
			t[k][b] = crc
		}
	}
	return t
}()

// Of returns the slot of a key. If the key has a hash tag, only that counts.
func Of(key []byte) int {
	if from, to := findTag(key); to > from {
		key = key[from:to]
	}
	t, odd, crc := &crcTables, len(key)%8, uint16(0)
	for i, b := range key[:odd] {
		crc ^= t[(odd-1-i)&7][b]
	}
	for p := key[odd:]; len(p) >= 8; p = p[8:] {
		crc = t[7][p[0]^byte(crc>>8)] ^ t[6][p[1]^byte(crc)] ^ (t[5][p[2]] ^ t[4][p[3]] ^ t[3][p[4]] ^ t[2][p[5]] ^ t[1][p[6]] ^ t[0][p[7]])
	}
	return int(crc % Count)
}

// findTag locates what is between the first { and the next }. There is no tag unless to > from.
func findTag(key []byte) (from, to int) {
	if from = bytes.IndexByte(key, '{') + 1; from == 0 {
		return 0, 0
	}
	return from, from + bytes.IndexByte(key[from:], '}')
}

// OfPattern returns the slot of every key that a pattern can stand for, or reports false if they may differ.
func OfPattern(pattern []byte) (slot int, fixed bool) {
	decisive := pattern
	if from, to := findTag(pattern); to > from {
		decisive = pattern[:to]
	}
	return Of(pattern), !bytes.ContainsAny(decisive, `*?[\`)
}

// A Range is the slots from First to Last, both included.
type Range struct{ First, Last int }

// Has reports whether a slot is in the range.
func (r Range) Has(slot int) bool { return r.First <= slot && slot <= r.Last }

// Len is the number of slots.
func (r Range) Len() int { return r.Last - r.First + 1 }

// Valid reports whether the range has slots, and only such as exist.
func (r Range) Valid() bool { return 0 <= r.First && r.First <= r.Last && r.Last < Count }

func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(r.First)
	}
	return strconv.Itoa(r.First) + "-" + strconv.Itoa(r.Last)
}
