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
	text = strings.Trim(text, Spaces)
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

// parseDigits handles the usual case: few enough plain digits to be exact.
func parseDigits(text string) (float64, bool) {
	if len(text) == 0 || len(text) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(text) {
		if !isDigit(text[i]) {
			return 0, false
		}
		n = n*10 + int64(text[i]-'0')
	}
	return float64(n), true
}
