// Package kernel holds the arithmetic of vector search. Each function uses the widest instructions that the
// processor has, and gives the same bits as its portable twin, so that all machines agree on every distance.
package kernel

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// BlockBytes divides the length of every row of codes. Rows are padded with zeros.
const BlockBytes = mem.LineBytes

// lanes is how many partial sums the kernels on floats keep.
const lanes = 16

// A set is the kernels for one kind of processor. None takes an empty slice.
type set struct {
	name           string
	dots, hammings func(arena *byte, codes []byte, rows []mem.Ref, out []int32)
	// These take a multiple of lanes.
	dot, squaredDistance func(a, b []float32) float32
	restore              func(dst []float32, codes []byte, scale float32, low []uint16, high []int8)
	// This takes a multiple of 64.
	between func(keys []uint32, low, span uint32, out []uint64)
}

var portable = set{"portable", dotsPortable, hammingsPortable, dotPortable, squaredDistancePortable, restorePortable, betweenPortable}

// best is the last of the sets that this processor can run.
var best = func() set {
	sets := supported()
	return sets[len(sets)-1]
}()

// Dots sets out[i] to the dot product of codes and as many bytes at rows[i], all of them signed.
// It prefetches each row while it works on an earlier one.
func Dots(codes []byte, rows []mem.Ref, out []int32) {
	if len(rows) > 0 {
		best.dots(mem.As[byte](0), codes, rows, out[:len(rows)])
	}
}

// Hammings is Dots for the number of bits that differ.
func Hammings(codes []byte, rows []mem.Ref, out []int32) {
	if len(rows) > 0 {
		best.hammings(mem.As[byte](0), codes, rows, out[:len(rows)])
	}
}

// Dot is the dot product of two vectors of one length.
func Dot(a, b []float32) (sum float32) {
	whole := len(a) &^ (lanes - 1)
	if whole > 0 {
		sum = best.dot(a[:whole], b[:whole])
	}
	for i := whole; i < len(a); i++ {
		sum += float32(a[i] * b[i]) // The conversion forbids fusing, which would round differently.
	}
	return sum
}

// SquaredDistance is the square of the Euclidean distance between two vectors of one length.
func SquaredDistance(a, b []float32) (sum float32) {
	whole := len(a) &^ (lanes - 1)
	if whole > 0 {
		sum = best.squaredDistance(a[:whole], b[:whole])
	}
	for i := whole; i < len(a); i++ {
		sum += float32((a[i] - b[i]) * (a[i] - b[i]))
	}
	return sum
}

// Restore sets dst[i] to the float that is high[i]<<16 + low[i] places after the signed codes[i] times scale.
func Restore(dst []float32, codes []byte, scale float32, low []uint16, high []int8) {
	whole := len(dst) &^ (lanes - 1)
	if whole > 0 {
		best.restore(dst[:whole], codes[:whole], scale, low[:whole], high[:whole])
	}
	restorePortable(dst[whole:], codes[whole:], scale, low[whole:], high[whole:])
}

// Between sets bit i of out if keys[i] is at most span above low, going round after the largest, and else clears it.
func Between(keys []uint32, low, span uint32, out []uint64) {
	whole := len(keys) / 64
	if whole > 0 {
		best.between(keys[:64*whole], low, span, out[:whole])
	}
	betweenPortable(keys[64*whole:], low, span, out[whole:])
}

func dotsPortable(_ *byte, codes []byte, rows []mem.Ref, out []int32) {
	for i, row := range rows {
		var sum int32
		for j, code := range row.Bytes(len(codes)) {
			sum += int32(int8(code)) * int32(int8(codes[j]))
		}
		out[i] = sum
	}
}

func hammingsPortable(_ *byte, codes []byte, rows []mem.Ref, out []int32) {
	words := mem.Cast[uint64](codes)
	for i, row := range rows {
		count := 0
		for j, word := range mem.Slice[uint64](row, len(words)) {
			count += bits.OnesCount64(word ^ words[j])
		}
		out[i] = int32(count)
	}
}

func dotPortable(a, b []float32) float32 {
	var sums [lanes]float32
	for i := range a {
		sums[i%lanes] += float32(a[i] * b[i])
	}
	return fold(&sums)
}

func squaredDistancePortable(a, b []float32) float32 {
	var sums [lanes]float32
	for i := range a {
		sums[i%lanes] += float32((a[i] - b[i]) * (a[i] - b[i]))
	}
	return fold(&sums)
}

// fold adds the upper half to the lower until one sum is left.
func fold(sums *[lanes]float32) float32 {
	for half := lanes / 2; half > 0; half /= 2 {
		for i := range half {
			sums[i] += sums[i+half]
		}
	}
	return sums[0]
}

func betweenPortable(keys []uint32, low, span uint32, out []uint64) {
	for i := 0; i < len(keys); i += 64 {
		var word uint64
		for j, key := range keys[i:min(i+64, len(keys))] {
			word |= (uint64(key-low) - uint64(span) - 1) >> 63 << (j & 63)
		}
		out[i/64] = word
	}
}

func restorePortable(dst []float32, codes []byte, scale float32, low []uint16, high []int8) {
	for i := range dst {
		near := math.Float32bits(float32(int8(codes[i])) * scale)
		dst[i] = math.Float32frombits(near + uint32(high[i])<<16 + uint32(low[i]))
	}
}
