package zset

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
)

// A stored score is little-endian, and its low two bits give its size:
//
//	0  1 byte   an integer from 0 to 62; 63 means that a float64 follows
//	1  3 bytes  an integer of 22 bits
//	2  5 bytes  an integer of 38 bits
//	3  7 bytes  an integer of 54 bits, which covers timestamps and geohashes
const (
	floatMarker = 63 << 2
	floatBytes  = 9
)

// scoreBytes is the size of a score when stored.
func scoreBytes(score float64) int {
	n := int64(score)
	switch {
	case math.Float64bits(float64(n)) != math.Float64bits(score):
		return floatBytes
	case uint64(n) < 63:
		return 1
	case uint64(n+1<<21) < 1<<22:
		return 3
	case uint64(n+1<<37) < 1<<38:
		return 5
	case uint64(n+1<<53) < 1<<54:
		return 7
	}
	return floatBytes
}

// storedScoreBytes is the size of the stored score that starts with this byte.
func storedScoreBytes(first byte) int {
	if first == floatMarker {
		return floatBytes
	}
	return int(first&3)*2 + 1
}

// putScore stores a score in b, whose length is its scoreBytes.
func putScore(b []byte, score float64) {
	if len(b) == floatBytes {
		b[0] = floatMarker
		binary.LittleEndian.PutUint64(b[1:], math.Float64bits(score))
		return
	}
	n := int64(score)<<2 | int64(len(b)/2)
	b[0] = byte(n)
	for i := 1; i < len(b); i += 2 {
		binary.LittleEndian.PutUint16(b[i:], uint16(n>>(8*i&63)))
	}
}

// readScore returns the score at the start of b.
func readScore(b []byte) float64 {
	first := b[0]
	low := int64(first >> 2)
	switch {
	case first&3 == 1:
		return float64(int64(int16(binary.LittleEndian.Uint16(b[1:])))<<6 | low)
	case first == floatMarker:
		return math.Float64frombits(binary.LittleEndian.Uint64(b[1:]))
	case first&3 == 0:
		return float64(low)
	case first&3 == 2:
		return float64(int64(int32(binary.LittleEndian.Uint32(b[1:])))<<6 | low)
	}
	return float64(int64(int32(binary.LittleEndian.Uint32(b[3:])))<<22 | int64(binary.LittleEndian.Uint16(b[1:]))<<6 | low)
}

// withoutNegativeZero turns -0 into 0.
func withoutNegativeZero(score float64) float64 { return score + 0 }

// keyOf maps scores to integers in the same order. No score maps to noKey, or just below it.
func keyOf(score float64) uint64 { return number.OrderedBits(score) }

// scoreOfKey undoes keyOf.
func scoreOfKey(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}
