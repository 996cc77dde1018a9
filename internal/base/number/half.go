package number

import "math"

// The layout of IEEE 754's 16-bit float.
const (
	halfFractionBits = 10
	halfMinExponent  = -14
	halfInfinity     = 0x7c00
	halfSign         = 0x8000

	// A half in the low bits of a float32's exponent and the high ones of its fraction is too small by halfBias.
	halfBias = 0x1p112
)

// FromHalf widens a 16-bit float. What is no number becomes infinite.
func FromHalf(h uint16) float64 {
	if h&halfInfinity == halfInfinity {
		return math.Inf(int(int16(h)))
	}
	return float64(math.Float32frombits(uint32(h&halfSign)<<16|uint32(h&^halfSign)<<13)) * halfBias
}

// ToHalf returns the nearest 16-bit float, and whether that is finite.
func ToHalf(f float64) (h uint16, finite bool) {
	if math.Signbit(f) {
		h, f = halfSign, -f
	}
	if !(f < 1<<16) {
		return h | halfInfinity, false
	}
	exponent := max(math.Ilogb(f), halfMinExponent)
	// A fraction that rounds up to two carries into the exponent.
	size := uint16(exponent-halfMinExponent)<<halfFractionBits + uint16(math.RoundToEven(math.Ldexp(f, halfFractionBits-exponent)))
	return h | size, size < halfInfinity
}

// FromBFloat widens a bfloat16, which is the top half of a float32.
func FromBFloat(b uint16) float64 { return float64(math.Float32frombits(uint32(b) << 16)) }

// ToBFloat returns the nearest bfloat16, or of two the even one.
func ToBFloat(f float32) uint16 {
	bits := math.Float32bits(f)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
