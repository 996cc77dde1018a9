package vector

import (
	"errors"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
)

// ErrNotFinite refuses a vector.
var ErrNotFinite = errors.New("the vector holds NaN or infinity, or is too long to measure")

// A head goes with a row of codes. Two vectors are about bias + bias - weight * scale * scale * dot(codes, codes) apart,
// unless that is by inner product.
type head struct {
	scale, bias float32
	// error is at least the distance from the vector to its scaled codes, and norm the length of either.
	error, norm float32
}

const (
	maxCode = 127
	// Codes are for vectors whose largest component lies between these, so that products stay within a float32.
	minPeak, maxPeak = 1e-15, 1e15
	// roundingShare of a vector's length is added to its error, for the rounding in the arithmetic on heads.
	roundingShare = 1e-3
)

// A Vector is ready to be inserted or searched for. Its memory is reused when it is set again.
type Vector struct {
	// Length is what a vector for Cosine was divided by, and Peak the largest magnitude in it after that.
	Length, Peak float32

	head
	codes  []byte
	floats []float32 // exact for Float32
	wide   []float64 // exact for the other types
	blob   []byte    // of those, borrowed
	room   []byte    // backs codes, unless they are borrowed from an Index
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (v *Vector) clearCodes(c Config) {
	v.room = resized(v.room, c.rowBytes())
	clear(v.room)
	v.codes, v.head, v.Length, v.Peak = v.room, head{}, 1, 0
}

// SetFloats takes c.Dim components, for Float32, Quantized or Binary.
func (v *Vector) SetFloats(c Config, floats []float32) error {
	v.clearCodes(c)
	v.floats = append(v.floats[:0], floats...)
	if !Finite(floats) || c.Metric == Cosine && !v.normalize() {
		return ErrNotFinite
	}
	if c.Element != Binary {
		v.quantize(c)
		return nil
	}
	for i, f := range v.floats {
		if f > 0 {
			v.codes[i/8] |= 1 << (i % 8)
		}
	}
	return nil
}

// SetBytes takes c.Bytes() bytes of little-endian components, and borrows them. It is not for Quantized or Binary.
func (v *Vector) SetBytes(c Config, blob []byte) error {
	if c.Element == Float32 {
		return v.SetFloats(c, mem.Cast[float32](blob))
	}
	v.clearCodes(c)
	v.blob, v.floats = blob, resized(v.floats, c.Dim)
	length := v.widen(c, blob)
	for i, f := range v.wide {
		if f-f != 0 || length-length != 0 {
			return ErrNotFinite
		}
		v.floats[i] = float32(f)
	}
	if c.Element == Int8 {
		copy(v.codes, blob)
		v.describe(c, float32(1/length))
	} else {
		v.quantize(c)
	}
	return nil
}

// SetStored takes what Index.AppendStored gave for Float32, Quantized or Binary, and the Peak that went with it.
func (v *Vector) SetStored(c Config, stored []byte, peak float32) error {
	v.clearCodes(c)
	switch c.Element {
	case Binary:
		copy(v.codes, stored)
	case Quantized:
		if !(peak >= 0 && peak <= maxPeak) {
			return ErrNotFinite
		}
		copy(v.codes, stored)
		v.Peak, v.head = peak, head{scale: peak / maxCode, bias: 0.5}
	default:
		v.floats = append(v.floats[:0], mem.Cast[float32](stored)...)
		if !Finite(v.floats) {
			return ErrNotFinite
		}
		v.quantize(c)
	}
	return nil
}

// Check fails if SetBytes would.
func (c Config) Check(blob []byte) error {
	if c.Element == Float32 {
		if floats := mem.Cast[float32](blob); kernel.Dot(floats, floats) <= math.MaxFloat32 {
			return nil
		}
	}
	return new(Vector).SetBytes(c, blob)
}

// Finite reports whether no component is NaN or infinite.
func Finite(floats []float32) bool {
	squares := kernel.Dot(floats, floats)
	return squares-squares == 0 || !slices.ContainsFunc(floats, func(f float32) bool { return f-f != 0 })
}

// normalize sums in fours, so that the length and every component have the bits that Redis shows.
func (v *Vector) normalize() (ok bool) {
	var sum float32
	rest := v.floats
	for ; len(rest) >= 4; rest = rest[4:] {
		sum += float32(rest[0]*rest[0]) + float32(rest[1]*rest[1]) + float32(rest[2]*rest[2]) + float32(rest[3]*rest[3])
	}
	for _, f := range rest {
		sum += float32(f * f)
	}
	squares := float64(sum)
	if sum < minPeak*minPeak || sum > math.MaxFloat32 {
		squares = 0
		for _, f := range v.floats {
			squares += float64(float64(f) * float64(f))
		}
	}
	if length := float32(math.Sqrt(squares)); length > 0 {
		v.Length = length
		for i := range v.floats {
			v.floats[i] /= length
		}
	}
	return v.Length <= math.MaxFloat32
}

// widen sets wide, and returns what it was divided by.
func (v *Vector) widen(c Config, blob []byte) (length float64) {
	v.wide = resized(v.wide, c.Dim)
	c.Element.widen(v.wide, blob)
	if c.Metric != Cosine {
		return 1
	}
	if length = math.Sqrt(dotWide(v.wide, v.wide)); length == 0 {
		return 1
	}
	for i := range v.wide {
		v.wide[i] /= length
	}
	return length
}

// quantize is Redis's Q8: each component is rounded to a 127th of the largest.
func (v *Vector) quantize(c Config) {
	var largest uint32
	for _, f := range v.floats {
		largest = max(largest, math.Float32bits(f)<<1)
	}
	peak := math.Float32frombits(largest >> 1)
	if peak < minPeak || peak > maxPeak {
		v.describe(c, 0)
		return
	}
	v.Peak = peak
	factor, codes := maxCode/peak, v.codes[:len(v.floats)]
	for i, f := range v.floats {
		// Stretched a little, a tie rounds away from zero, and no other float32 changes sides.
		const stretch, shifter = 1 + 0x1p-30, 0x1.8p52
		codes[i] = byte(math.Float64bits(float64(float32(f*factor))*stretch + shifter))
	}
	v.describe(c, peak/maxCode)
}

// describe sets the head for codes that are ready.
func (v *Vector) describe(c Config, scale float32) {
	v.head = head{scale: scale, bias: 0.5}
	if c.Element == Quantized {
		return
	}
	var codeSquares int
	var errorSquares float32
	for i, f := range v.floats {
		code := int8(v.codes[i])
		miss := f - float32(float32(code)*scale)
		codeSquares += int(code) * int(code)
		errorSquares += float32(miss * miss)
	}
	squares := float32(codeSquares) * scale * scale
	norm, miss := float32(math.Sqrt(float64(squares))), float32(math.Sqrt(float64(errorSquares)))
	v.error, v.norm = miss+float32((norm+miss)*roundingShare), norm+miss
	if c.Metric != Cosine || scale != 0 {
		v.bias = squares * c.weight() / 2
	}
}
