package number

import (
	"math"
	"math/bits"
	"slices"
)

// MaxIntLen is the length of the longest int64 in decimal.
const MaxIntLen = 20

// ParseInt accepts only the text that AppendInt would print: no plus sign,
// leading zero, space or "-0". So a number can stand in for its text.
func ParseInt(text []byte) (int64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) >= MaxIntLen {
		return 0, false
	}
	if text[0] == '0' {
		return 0, len(text) == 1 && !negative
	}
	var n uint64 // Nineteen digits cannot overflow it.
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n <= math.MaxInt64
}

// AppendInt appends n in decimal.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}

// AppendUint appends n in decimal. Unlike strconv it writes the digits in place.
func AppendUint(dst []byte, n uint64) []byte {
	end := len(dst) + UintLen(n)
	dst = slices.Grow(dst, MaxIntLen)[:end]
	for ; n >= 100; n /= 100 {
		pair := n % 100 * 2
		end -= 2
		dst[end], dst[end+1] = digitPairs[pair], digitPairs[pair+1]
	}
	dst[end-1] = digitPairs[n*2+1]
	if n >= 10 {
		dst[end-2] = digitPairs[n*2]
	}
	return dst
}

// IntLen is the number of bytes that AppendInt appends.
func IntLen(n int64) int {
	if n < 0 {
		return 1 + UintLen(-uint64(n))
	}
	return UintLen(uint64(n))
}

// UintLen is the number of bytes that AppendUint appends.
func UintLen(n uint64) int {
	guess := bits.Len64(n) * 1233 >> 12 // 1233/4096 is just under log10(2).
	if n|1 >= decimalSteps[guess] {
		guess++
	}
	return guess
}

var decimalSteps = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

const digitPairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839" +
	"40414243444546474849505152535455565758596061626364656667686970717273747576777879" +
	"8081828384858687888990919293949596979899"
