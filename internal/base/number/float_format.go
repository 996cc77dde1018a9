package number

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// AppendFloat appends f as Redis prints a score: "3", "0.00001", "1.5e-7", "1e+19", "-inf".
// The text reads back as the same float64.
func AppendFloat(dst []byte, f float64) []byte {
	if n, ok := AsInt(f); ok {
		return AppendInt(dst, n)
	}
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f == 0:
		return append(dst, '0')
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	}
	if n, ok := asThousandths(f); ok {
		return appendThousandths(dst, n)
	}
	significand, scale := grisu2(f)
	var buf [20]byte
	return appendScaled(dst, strconv.AppendUint(buf[:0], significand, 10), scale)
}

// AsInt returns f as an integer, if AppendFloat prints it as one that is not zero.
func AsInt(f float64) (n int64, ok bool) {
	n = int64(f)
	return n, float64(n) == f && n != 0 && math.Abs(f) <= 1<<62
}

// PrintsExactly reports whether AppendFloat is sure to print the float nearest to a decimal with its digits, less trailing zeros.
func PrintsExactly(nearest float64, decimals int) bool {
	return decimals <= 3 && math.Abs(nearest) < WordLimit
}

// asThousandths recognises a positive number with at most three decimals, such as a price. Grisu2 would find
// the same digits: they lie at least 1/250 of a step inside f's rounding interval, which is more than its error.
func asThousandths(f float64) (n uint64, ok bool) {
	scaled := int64(min(f, WordLimit)*1000 + 0.5)
	return uint64(scaled), f < WordLimit && float64(scaled)/1000 == f
}

// appendThousandths is for a number that is not whole.
func appendThousandths(dst []byte, n uint64) []byte {
	whole, size := Word(n / 1000)
	fraction := eightDigits(n%1000) >> 40
	decimals := (bits.Len64(fraction) + 7) / 8
	start := len(dst)
	dst = append(dst, "12345678.123"...)
	binary.LittleEndian.PutUint64(dst[start:], whole)
	binary.LittleEndian.PutUint32(dst[start+size:], uint32(fraction)<<8|0x30303000|'.')
	return dst[:start+size+1+decimals]
}

// appendScaled lays out digits × 10^scale, in plain notation where Redis finds that short enough.
func appendScaled(dst, digits []byte, scale int) []byte {
	point := len(digits) + scale // digits before the decimal point
	magnitude := max(point-1, 1-point)
	switch {
	case scale >= 0 && scale < 8:
		return append(append(dst, digits...), "0000000"[:scale]...)
	case scale < 0 && (scale > -7 || magnitude < 4):
		if point <= 0 {
			return append(append(dst, "0.000000"[:2-point]...), digits...)
		}
		dst = append(append(dst, digits[:point]...), '.')
		return append(dst, digits[point:]...)
	}
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	if point > 0 {
		dst = append(dst, "e+"...)
	} else {
		dst = append(dst, "e-"...)
	}
	return strconv.AppendInt(dst, int64(magnitude), 10)
}
