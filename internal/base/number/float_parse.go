package number

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// ParseFloat reads a score or a floating-point argument. It takes what C's strtod
// takes (decimal, hexadecimal, "inf") but not white space, NaN, or a number too
// large or too small for a float64.
func ParseFloat(text []byte) (float64, bool) {
	if f, ok := parsePlainDecimal(text); ok {
		return f, true
	}
	f, inRange, ok := parseCFloat(text)
	if !ok || !inRange {
		return 0, false
	}
	return f, true
}

// ParseBound reads one end of a score range, without its "(". Redis is more lenient
// here than in ParseFloat: the text ends at a NUL and may be empty (zero) or start
// with white space, and numbers out of range become infinity or zero.
func ParseBound(text []byte) (float64, bool) {
	if f, ok := parsePlainDecimal(text); ok {
		return f, true
	}
	switch string(text) { // Most ranges have an open end.
	case "+inf":
		return math.Inf(1), true
	case "-inf":
		return math.Inf(-1), true
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	if len(text) == 0 {
		return 0, true
	}
	f, _, ok := parseCFloat(bytes.TrimLeft(text, " \t\n\v\f\r"))
	return f, ok
}

// powersOfTen holds every power of ten that fits a uint64.
var powersOfTen = [20]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// parsePlainDecimal reads [-]digits[.digits] if one correctly rounded operation gives its value.
func parsePlainDecimal(text []byte) (f float64, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 18 {
		return 0, false
	}
	var digits int64
	decimals := 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c == '.' && decimals == 0 && i < len(text)-1:
			decimals = len(text) - 1 - i
		default:
			return 0, false
		}
	}
	f = float64(digits)
	if decimals > 0 {
		if digits > 1<<53 {
			return 0, false
		}
		f /= float64(powersOfTen[decimals])
	}
	if negative {
		f = -f
	}
	return f, true
}

func parseCFloat(text []byte) (f float64, inRange, ok bool) {
	lit, ok := scanLiteral(text)
	if !ok {
		return 0, false, false
	}
	if lit.hex && !lit.hasExponent {
		text = append(text[:len(text):len(text)], "p0"...) // Optional in C, required in Go.
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return f, false, errors.Is(err, strconv.ErrRange)
	}
	return f, f != 0 || lit.isZero(), true
}

// A literal is a floating-point number in C's syntax, taken apart.
type literal struct {
	whole, fraction         []byte // digits before and after the point
	exponent                int    // of ten, or of two if hex; clamped
	negative, hex, infinite bool
	hasExponent             bool
}

func (l *literal) isZero() bool {
	return len(bytes.TrimLeft(l.whole, "0")) == 0 && len(bytes.TrimLeft(l.fraction, "0")) == 0
}

func scanLiteral(text []byte) (lit literal, ok bool) {
	lit.negative, text = cutSign(text)
	if len(text) > 0 && text[0]|0x20 == 'i' {
		lit.infinite = true
		return lit, len(text) == 3 && bytes.EqualFold(text, []byte("inf")) ||
			len(text) == 8 && bytes.EqualFold(text, []byte("infinity"))
	}
	marker := byte('e')
	if len(text) > 1 && text[0] == '0' && text[1]|0x20 == 'x' {
		lit.hex, marker, text = true, 'p', text[2:]
	}
	lit.whole, text = cutDigits(text, lit.hex)
	if len(text) > 0 && text[0] == '.' {
		lit.fraction, text = cutDigits(text[1:], lit.hex)
	}
	if len(lit.whole)+len(lit.fraction) == 0 {
		return lit, false
	}
	if len(text) == 0 {
		return lit, true
	}
	lit.hasExponent = true
	lit.exponent, ok = scanExponent(text[1:])
	return lit, ok && text[0]|0x20 == marker
}

func scanExponent(text []byte) (exponent int, ok bool) {
	negative, text := cutSign(text)
	digits, rest := cutDigits(text, false)
	for _, c := range digits {
		exponent = min(exponent*10+int(c-'0'), math.MaxInt32)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, len(digits) > 0 && len(rest) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte, hex bool) (digits, rest []byte) {
	n := 0
	for n < len(text) && (text[n]-'0' <= 9 || hex && text[n]|0x20-'a' <= 5) {
		n++
	}
	return text[:n], text[n:]
}

// OrderedBits maps numbers to integers in the same order. Both zeros map to one.
func OrderedBits(f float64) uint64 {
	bits := math.Float64bits(f + 0)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}
