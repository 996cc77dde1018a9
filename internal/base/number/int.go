package number

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// MaxIntLen is the length of the longest int64 in decimal.
const MaxIntLen = 20

// ParseInt accepts only the text that AppendInt would print: no plus sign,
// leading zero, space or "-0". So a number can stand in for its text.
func ParseInt(text []byte) (int64, bool) {
	if n := len(text); n >= 4 && n <= 8 && text[0] > '0' {
		first, last := binary.LittleEndian.Uint32(text), binary.LittleEndian.Uint32(text[n-4:])
		return fromEightDigits(uint64(last^zeros4)<<32 | uint64(first^zeros4)<<(uint(64-8*n)&63))
	}
	if len(text) == 1 && text[0]-'0' <= 9 {
		return int64(text[0] - '0'), true
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) >= MaxIntLen {
		return 0, false
	}
	if text[0] == '0' {
		return 0, false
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

const zeros4, zeros8 = 0x30303030, 0x30303030_30303030

// fromEightDigits undoes eightDigits, and reports whether each byte is a digit.
func fromEightDigits(digits uint64) (int64, bool) {
	twos := (digits*10 + digits>>8) & 0x00FF_00FF_00FF_00FF
	fours := (twos*100 + twos>>16) & 0x0000FFFF_0000FFFF
	if (digits|(digits+0x06060606_06060606))&0xF0F0F0F0_F0F0F0F0 != 0 {
		return 0, false
	}
	return int64(uint32(fours*1e4 + fours>>32)), true
}

// AppendInt appends n in decimal.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}

// AppendUint appends n in decimal, eight digits at a time.
// It may overwrite up to seven bytes of the capacity beyond them.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= WordLimit {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), eightDigits(n%1e8)|zeros8)
	}
	text, size := Word(n)
	return binary.LittleEndian.AppendUint64(dst, text)[:len(dst)+size]
}

// WordLimit is the first number whose digits do not fit in a word.
const WordLimit = 1e8

// Word returns the text of a number below WordLimit, with the first digit in the lowest byte, and its length.
func Word(n uint64) (text uint64, size int) {
	if n < uint64(len(smallWords)) {
		return uint64(smallWords[n]), int(1 + (9-n)>>63 + (99-n)>>63)
	}
	size = int(4 + (9_999-n)>>63 + (99_999-n)>>63 + (999_999-n)>>63 + (9_999_999-n)>>63)
	return (eightDigits(n) | zeros8) >> (uint(64-8*size) & 63), size
}

var smallWords = func() (words [1000]uint32) {
	for n := range words {
		var text [4]byte
		strconv.AppendInt(text[:0], int64(n), 10)
		words[n] = binary.LittleEndian.Uint32(text[:])
	}
	return words
}()

// eightDigits returns the digits of a number below 1e8, one per byte, the first in the lowest.
// It halves the number three times, dividing all the parts with one multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	high := fours * 10486 >> 20 & 0x0000007F_0000007F // each divided by 100
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000F_000F_000F_000F // each divided by 10
	return high | (twos-10*high)<<8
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
	if n|1 >= powersOfTen[guess] {
		guess++
	}
	return guess
}
