package array

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
)

// Redis keeps a decimal as a double if that prints as the same text and has no use for its two
// lowest bits. It shows in the last digits of a sum, and in the RDB form.
const spareDoubleBits = 3

// Nearest returns the double nearest to the element, if that is a number and quick to convert.
func (e Element) Nearest() (f float64, ok bool) {
	if n, ok := e.Int(); ok {
		return float64(n), true
	}
	const exactMantissa, exactScale = 1 << 53, 22
	mantissa, scale := e.decimal()
	return float64(mantissa) / math.Pow10(scale), scale > 0 && scale <= exactScale && max(mantissa, -mantissa) <= exactMantissa
}

// double returns the double that Redis keeps for the element, if it keeps one.
func (e Element) double() (f float64, ok bool) {
	if !e.isDecimal() {
		return 0, false
	}
	if f, ok = e.Nearest(); !ok {
		f, _ = number.ParseFloat(e.Text(new(Digits)))
	}
	return f, math.Float64bits(f)&spareDoubleBits == 0 && e.isTextOf(f)
}

// isTextOf reports whether a decimal's nearest double prints as it does.
func (e Element) isTextOf(nearest float64) bool {
	if mantissa, scale := e.decimal(); number.PrintsExactly(nearest, scale) {
		return scale == 1 || mantissa%10 != 0
	}
	var digits, printed Digits
	return string(appendDouble(printed[:0], nearest)) == string(e.Text(&digits))
}

// appendDouble appends the text of an element that Redis keeps as a double. A whole number ends in ".0".
func appendDouble(dst []byte, f float64) []byte {
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	start := len(dst)
	dst = number.AppendFloat(dst, f)
	for _, c := range dst[start:] {
		if c == '.' || c > '9' {
			return dst
		}
	}
	return append(dst, ".0"...)
}

// Number returns the element's value as Redis computes with it, if it is a number.
func (e Element) Number() (x number.LongDouble, ok bool) {
	if e.shape >= intKind && e.shape < scaledKind { // Integers and short decimals are often mixed, so no branch tells them apart.
		x, ok = number.LongDoubleOfDecimal(unzigzag(readUint(e.payload)), int(e.shape-intKind)>>kindShift)
	} else if e.isDecimal() {
		x, ok = number.LongDoubleOfDecimal(e.decimal())
	}
	if !ok {
		var digits Digits
		x, ok = number.ParseLongDouble(e.Text(&digits))
	}
	if ok && x.MayRoundToZeroBits(spareDoubleBits) {
		if f, isDouble := e.double(); isDouble {
			x = number.LongDoubleOf(f)
		}
	}
	return x, ok
}

// Truncated returns the element's value without its fraction, if it is a number within the range of an int64.
func (e Element) Truncated() (int64, bool) {
	if n, ok := e.Int(); ok {
		return n, true
	}
	if f, ok := e.Nearest(); ok { // Its digits are too few for rounding to reach a whole number.
		return int64(f), true
	}
	x, ok := e.Number()
	if !ok {
		return 0, false
	}
	return x.Truncate()
}
