package number

import (
	"bytes"
	"math/big"
	"math/bits"
	"strconv"
)

// A LongDouble is an x86 extended-precision number, with a 64-bit significand. Redis
// computes INCRBYFLOAT and its relatives in this type, and its rounding shows in the
// results: 0.1+0.2 is 0.3. The zero value is zero.
//
// Subnormal numbers keep their full precision here. No output can tell, as they print as 0.
type LongDouble struct {
	mant     uint64 // top bit set, or 0 for zero
	exp      int    // the value is mant × 2^exp; above maxExp it is infinite
	negative bool
}

const (
	maxExp = 16384 - 64
	// Numbers below 2^(minExp+63), half the least subnormal, round to zero.
	minExp = -16446 - 63
	// maxLongDoubleText is the longest text that Redis reads as a long double.
	maxLongDoubleText = 5119
	printedDecimals   = 17
)

// MaxLongDouble returns the largest finite number.
func MaxLongDouble() LongDouble { return LongDouble{mant: 1<<64 - 1, exp: maxExp} }

// IsInf reports whether x is infinite.
func (x LongDouble) IsInf() bool { return x.exp > maxExp }

// Neg returns -x.
func (x LongDouble) Neg() LongDouble {
	x.negative = !x.negative
	return x
}

// Less reports whether x < y.
func (x LongDouble) Less(y LongDouble) bool {
	switch {
	case x.negative != y.negative:
		return x.negative && x.mant|y.mant != 0
	case x.negative:
		return y.nearerZero(x)
	}
	return x.nearerZero(y)
}

func (x LongDouble) nearerZero(y LongDouble) bool {
	if x.mant == 0 || y.mant == 0 || x.exp == y.exp {
		return x.mant < y.mant
	}
	return x.exp < y.exp
}

// Add returns x+y, rounded to nearest even, and whether that is a finite number.
func (x LongDouble) Add(y LongDouble) (sum LongDouble, finite bool) {
	if x.nearerZero(y) {
		x, y = y, x
	}
	gap := uint(x.exp - y.exp)
	if y.mant == 0 || x.IsInf() || gap > 65 {
		return x, !x.IsInf()
	}
	// Both are laid out in 128 bits with one spare on top, for the carry.
	hi, lo := x.mant>>1, x.mant<<63
	yHi, yLo, inexact := shiftRight128(y.mant>>1, y.mant<<63, gap)
	if inexact {
		yLo |= 1
	}
	var carry uint64
	if x.negative == y.negative {
		lo, carry = bits.Add64(lo, yLo, 0)
		hi += yHi + carry
	} else {
		lo, carry = bits.Sub64(lo, yLo, 0)
		hi -= yHi + carry
	}
	sum = round128(hi, lo, x.exp-63)
	sum.negative = x.negative
	return sum, !sum.IsInf()
}

// shiftRight128 shifts by n < 128, and reports whether a set bit fell off.
func shiftRight128(hi, lo uint64, n uint) (newHi, newLo uint64, inexact bool) {
	if n >= 64 {
		return 0, hi >> (n - 64), lo|hi<<(128-n) != 0
	}
	n &= 63
	return hi >> n, lo>>n | hi<<1<<(63-n), lo<<1<<(63-n) != 0
}

// normalize128 shifts a nonzero number left until its top bit is set.
func normalize128(hi, lo uint64, exp int) (newHi, newLo uint64, newExp int) {
	if hi == 0 {
		hi, lo, exp = lo, 0, exp-64
	}
	n := uint(bits.LeadingZeros64(hi)) & 63
	return hi<<n | lo>>1>>(63-n), lo << n, exp - int(n)
}

// round128 rounds (hi, lo) × 2^exp to nearest even.
func round128(hi, lo uint64, exp int) LongDouble {
	if hi|lo == 0 {
		return LongDouble{}
	}
	hi, lo, exp = normalize128(hi, lo, exp)
	// A branch on the direction could not be predicted.
	_, up := bits.Add64(lo, 1<<63-1, hi&1)
	if hi += up; hi == 0 {
		hi, exp = 1<<63, exp+1
	}
	return LongDouble{mant: hi, exp: exp + 64}
}

// ParseLongDouble reads text by the rules of ParseFloat, with the range of a long double.
func ParseLongDouble(text []byte) (LongDouble, bool) {
	lit, ok := scanLiteral(text)
	if !ok || len(text) > maxLongDoubleText {
		return LongDouble{}, false
	}
	if lit.infinite {
		return LongDouble{mant: 1 << 63, exp: maxExp + 1, negative: lit.negative}, true
	}
	x, ok := lit.shortLongDouble()
	if !ok {
		x, ok = lit.anyLongDouble()
	}
	x.negative = lit.negative
	return x, ok
}

// shortLongDouble converts, without allocating, a decimal of up to 38 digits and 19 decimals.
func (l *literal) shortLongDouble() (LongDouble, bool) {
	decimals := len(l.fraction) - l.exponent
	if l.hex || len(l.whole)+len(l.fraction) > 38 || decimals < 0 || decimals >= len(powersOfTen) {
		return LongDouble{}, false
	}
	var hi, lo uint64
	for _, digits := range [...][]byte{l.whole, l.fraction} {
		for _, c := range digits {
			over, tenfold := bits.Mul64(lo, 10)
			var carry uint64
			lo, carry = bits.Add64(tenfold, uint64(c-'0'), 0)
			hi = hi*10 + over + carry
		}
	}
	return scaleDown(hi, lo, decimals), true
}

// An inverse divides by a power of ten that has been shifted until its top bit is set.
type inverse struct {
	divisor, reciprocal uint64
	shift               int
}

var tenths = func() (all [len(powersOfTen)]inverse) {
	for i, power := range powersOfTen {
		shift := bits.LeadingZeros64(power)
		reciprocal, _ := bits.Div64(^(power << shift), 1<<64-1, power<<shift)
		all[i] = inverse{power << shift, reciprocal, shift}
	}
	return all
}()

// divide is bits.Div64 by multiplying (Möller and Granlund, "Improved division by invariant integers").
func (v *inverse) divide(hi, lo uint64) (quotient, rest uint64) {
	quotient, fraction := bits.Mul64(v.reciprocal, hi)
	fraction, carry := bits.Add64(fraction, lo, 0)
	quotient += hi + carry + 1
	rest = lo - quotient*v.divisor
	_, over := bits.Sub64(fraction, rest, 0)
	if quotient, rest = quotient-over, rest+v.divisor&-over; rest >= v.divisor {
		return quotient + 1, rest - v.divisor
	}
	return quotient, rest
}

// scaleDown rounds (hi, lo) / 10^decimals, for at most 19 decimals.
func scaleDown(hi, lo uint64, decimals int) LongDouble {
	if hi|lo == 0 {
		return LongDouble{}
	}
	// Dividend and divisor are scaled so that the quotient has 64 bits.
	hi, lo, exp := normalize128(hi, lo, 0)
	power := &tenths[decimals]
	divisor, shift := power.divisor, power.shift
	_, less := bits.Sub64(hi, divisor, 0)
	halved := 1 - less
	quotient, rest := power.divide(hi>>(halved&1), hi<<63&-halved|lo>>(halved&1))
	// The divisor is even, so a bit that halving dropped matters only in a tie.
	_, up := bits.Sub64(divisor-rest, rest, (quotient|lo&halved)&1)
	if exp += shift + int(halved); quotient+up == 0 {
		return LongDouble{mant: 1 << 63, exp: exp + 1}
	}
	return LongDouble{mant: quotient + up, exp: exp}
}

// anyLongDouble converts any finite literal, and reports whether it is in range.
func (l *literal) anyLongDouble() (x LongDouble, ok bool) {
	if l.isZero() {
		return x, true
	}
	digits := string(l.whole) + string(l.fraction)
	if l.hex {
		n, _ := new(big.Int).SetString(digits, 16)
		x = roundQuotient(n, big.NewInt(1))
		x.exp += l.exponent - 4*len(l.fraction)
	} else {
		scale := l.exponent - len(l.fraction)
		if max(scale, -scale) > 2*maxLongDoubleText { // No digits can bring it back in range.
			return x, false
		}
		n, _ := new(big.Int).SetString(digits, 10)
		x = roundDecimal(n, scale)
	}
	return x, minExp <= x.exp && x.exp <= maxExp
}

// roundDecimal rounds n × 10^scale, for a positive n, which it overwrites.
func roundDecimal(n *big.Int, scale int) LongDouble {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale < 0 {
		return roundQuotient(n, power)
	}
	return roundQuotient(n.Mul(n, power), big.NewInt(1))
}

func roundQuotient(dividend, divisor *big.Int) LongDouble {
	q := new(big.Float).SetPrec(64).Quo(new(big.Float).SetInt(dividend), new(big.Float).SetInt(divisor))
	exp := q.MantExp(q)
	mant, _ := q.SetMantExp(q, 64).Uint64()
	return LongDouble{mant: mant, exp: exp - 64}
}

// AppendLongDouble appends the finite x as INCRBYFLOAT prints it: rounded to 17
// decimals, without an exponent, trailing zeros or a negative zero.
func AppendLongDouble(dst []byte, x LongDouble) []byte {
	if x.exp > 0 {
		n := new(big.Int).SetUint64(x.mant)
		if x.negative {
			n.Neg(n)
		}
		return append(dst, n.Lsh(n, uint(x.exp)).String()...)
	}
	return x.appendFixed(dst, printedDecimals)
}

// appendFixed appends |x| < 2^64 with its sign, rounded to some places, without trailing zeros.
func (x LongDouble) appendFixed(dst []byte, places int) []byte {
	whole, decimals := x.fixedPoint(places)
	if x.negative && whole|decimals != 0 {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, whole, 10)
	if decimals == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, powersOfTen[places]+decimals, 10)
	dst[point] = '.' // over the 1 that kept the leading zeros
	return bytes.TrimRight(dst, "0")
}

// fixedPoint splits |x| < 2^64 into its whole part and some places of decimals, rounded to nearest even.
func (x LongDouble) fixedPoint(places int) (whole, decimals uint64) {
	fractionBits := uint(-x.exp)
	if fractionBits == 0 || fractionBits > 127 {
		return x.mant >> fractionBits, 0
	}
	whole = x.mant >> fractionBits
	hi, lo := bits.Mul64(x.mant-whole<<fractionBits, powersOfTen[places])
	_, halves, inexact := shiftRight128(hi, lo, fractionBits-1)
	decimals = halves >> 1
	if halves&1 == 1 && (inexact || decimals&1 == 1) {
		decimals++
	}
	if decimals == powersOfTen[places] {
		return whole + 1, 0
	}
	return whole, decimals
}
