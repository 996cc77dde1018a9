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
	if len(text) > maxDigits {
		text = shorten(text)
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

// maxDigits are more than can decide how a float64 rounds.
const maxDigits = 1000

// shorten returns a numeral of the same value and a bounded length, or nothing if text is none.
// strconv would copy all of a long one into its error.
func shorten(text string) string {
	rest := trimSign(text)
	short := []byte(text[:len(text)-len(rest)])
	digits, marker, shift := "0123456789", byte('e'), 1
	if strings.EqualFold(rest[:2], "0x") {
		short, rest = append(short, "0x"...), rest[2:]
		digits, marker, shift = "0123456789abcdefABCDEF", 'p', 4
	}
	cutDigits := func() string {
		before := rest
		rest = strings.TrimLeft(rest, digits)
		return before[:len(before)-len(rest)]
	}
	whole, fraction := cutDigits(), ""
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		fraction = cutDigits()
	}
	exponent, ok := parseExponent(rest, marker)
	if !ok || whole == "" && fraction == "" {
		return ""
	}
	whole = strings.TrimLeft(whole, "0")
	exponent += shift * len(whole)
	if whole == "" {
		significant := strings.TrimLeft(fraction, "0")
		exponent, fraction = exponent-shift*(len(fraction)-len(significant)), significant
	}
	short = append(short, "0."...)
	for _, part := range [...]string{whole, fraction} {
		kept := min(len(part), max(maxDigits-len(short), 0))
		short = append(short, part[:kept]...)
		if strings.TrimLeft(part[kept:], "0") != "" {
			short = append(short, '1') // It only matters that something follows.
		}
	}
	return string(strconv.AppendInt(append(short, marker), int64(exponent), 10))
}

func trimSign(text string) string {
	if text != "" && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

// parseExponent reads what follows the digits of a numeral, which may be nothing.
func parseExponent(text string, marker byte) (exponent int, ok bool) {
	if text == "" {
		return 0, true
	}
	digits := trimSign(text[1:])
	if text[0]|0x20 != marker || digits == "" {
		return 0, false
	}
	for i := range len(digits) {
		if !isDigit(digits[i]) {
			return 0, false
		}
		exponent = min(exponent*10+int(digits[i]-'0'), 1<<40)
	}
	if text[1] == '-' {
		exponent = -exponent
	}
	return exponent, true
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
