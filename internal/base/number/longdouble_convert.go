package number

import (
	"math"
	"math/big"
	"strconv"
)

// LongDoubleOfInt returns n, which is always exact.
func LongDoubleOfInt(n int64) LongDouble {
	x := round128(0, uint64(max(n, -n)), 0)
	x.negative = n < 0
	return x
}

// LongDoubleOfDecimal returns mantissa / 10^decimals as ParseLongDouble would, unless there are too many decimals.
func LongDoubleOfDecimal(mantissa int64, decimals int) (x LongDouble, ok bool) {
	if decimals >= len(powersOfTen) {
		return x, false
	}
	x = scaleDown(0, uint64(max(mantissa, -mantissa)), decimals)
	x.negative = mantissa < 0
	return x, true
}

// LongDoubleOf returns the finite f, which is always exact.
func LongDoubleOf(f float64) LongDouble {
	const fractionBits, bias = 52, 1023
	word := math.Float64bits(math.Abs(f))
	exp := max(int(word>>fractionBits), 1)
	x := round128(0, word-uint64(exp-1)<<fractionBits, exp-bias-fractionBits)
	x.negative = math.Signbit(f)
	return x
}

// MayRoundToZeroBits reports whether x may differ from its nearest float64, and that have none of the low bits of a mask.
func (x LongDouble) MayRoundToZeroBits(mask uint64) bool {
	const extraBits, half = 11, 1 << 10
	mask = mask<<extraBits | (2*half - 1)
	below := -x.mant & mask
	return min(x.mant&mask, below)-1 < half
}

// Sum is Add with IEEE's rules for infinities and for the sign of zero. It reports false if the result is not a number.
func (x LongDouble) Sum(y LongDouble) (sum LongDouble, isNumber bool) {
	if x.IsInf() && y.IsInf() {
		return x, x.negative == y.negative
	}
	sum, _ = x.Add(y)
	if sum.mant == 0 {
		sum.negative = x.negative && y.negative
	}
	return sum, true
}

// Truncate rounds x towards zero, and reports false if x is beyond the range of an int64.
func (x LongDouble) Truncate() (int64, bool) {
	if x.Less(LongDoubleOfInt(math.MinInt64)) || LongDoubleOfInt(math.MaxInt64).Less(x) {
		return 0, false
	}
	n := int64(x.mant >> uint(-x.exp))
	if x.negative {
		n = -n
	}
	return n, true
}

// AppendSignificant appends x as C's %.17Lg does.
func AppendSignificant(dst []byte, x LongDouble) []byte {
	const digits, firstWithExponent = 17, 1e17
	if x.negative {
		dst = append(dst, '-')
	}
	if x.IsInf() {
		return append(dst, "inf"...)
	}
	whole := x.mant >> uint(-x.exp)
	if whole < firstWithExponent && whole<<uint(-x.exp) == x.mant {
		return strconv.AppendUint(dst, whole, 10)
	}
	if whole > 0 && whole < firstWithExponent/10 {
		x.negative = false
		return x.appendFixed(dst, digits-UintLen(whole))
	}
	f := new(big.Float).SetUint64(x.mant)
	return f.SetMantExp(f, x.exp).Append(dst, 'g', digits)
}
