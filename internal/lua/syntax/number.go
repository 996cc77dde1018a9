package syntax

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Spaces are the characters that C counts as white space.
const Spaces = " \t\n\v\f\r"

// ParseNumber reads a numeral, or a string used as a number, by the rules of C's strtod.
func ParseNumber(text string) (float64, bool) {
	if n, ok := parseDigits(text); ok {
		return n, true
	}
	text, _, _ = strings.Cut(text, "\x00")
	text = strings.Trim(text, Spaces)
	if text == "" || !isDigit(text[0]) && strings.IndexByte("+-.iInN", text[0]) < 0 {
		return 0, false // This spares the allocation of strconv's error.
	}
	if strings.Contains(text, "_") {
		return 0, false
	}
	unsigned, sign := strings.TrimPrefix(text, "+"), 1.0
	if strings.HasPrefix(text, "-") {
		unsigned, sign = text[1:], -1
	}
	if strings.EqualFold(unsigned, "nan") {
		return math.Copysign(math.NaN(), sign), true
	}
	if len(unsigned) > 2 && unsigned[1]|0x20 == 'x' && !strings.ContainsAny(unsigned, "pP") {
		text += "p0" // Go insists on the exponent that C leaves optional.
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseDigits handles the usual case: few enough digits, with perhaps a sign and a point, that one division is exact.
func parseDigits(text string) (float64, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) == 0 || len(digits) > 15 {
		return 0, false
	}
	var n int64
	decimals := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case c == '.' && decimals == 0 && i < len(digits)-1:
			decimals = len(digits) - 1 - i
		default:
			return 0, false
		}
	}
	x := float64(n)
	if decimals > 0 {
		x /= math.Pow10(decimals)
	}
	if negative {
		x = -x
	}
	return x, true
}
