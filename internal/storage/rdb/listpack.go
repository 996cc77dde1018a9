package rdb

import (
	"encoding/binary"
	"math"
)

// AppendListpack appends a string of the Listpack packing, whose count items are those in head and then those in tail.
func AppendListpack(dst []byte, count int, head, tail []byte) []byte {
	size := listpackHeader + len(head) + len(tail) + 1
	dst = binary.LittleEndian.AppendUint32(AppendLength(dst, size), uint32(size))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(min(count, uncounted)))
	return append(append(append(dst, head...), tail...), packEnd)
}

// AppendListpackInt appends an item of a listpack.
func AppendListpackInt(dst []byte, n int64) []byte {
	switch {
	case n >= 0 && n < 1<<7:
		return append(dst, byte(n), 1)
	case n >= -1<<12 && n < 1<<12:
		return append(dst, 0xc0|byte(n>>8)&0x1f, byte(n), 2)
	case n >= math.MinInt16 && n <= math.MaxInt16:
		return append(dst, 0xf1, byte(n), byte(n>>8), 3)
	case n >= math.MinInt32 && n <= math.MaxInt32:
		return append(binary.LittleEndian.AppendUint32(append(dst, 0xf3), uint32(n)), 5)
	}
	return append(binary.LittleEndian.AppendUint64(append(dst, 0xf4), uint64(n)), 9)
}

// AppendListpackText appends an item of a listpack.
func AppendListpackText(dst, text []byte) []byte {
	start := len(dst)
	switch n := len(text); {
	case n < 1<<6:
		return append(append(append(dst, 0x80|byte(n)), text...), byte(1+n))
	case n < 1<<12:
		dst = append(dst, 0xe0|byte(n>>8), byte(n))
	default:
		dst = binary.LittleEndian.AppendUint32(append(dst, 0xf0), uint32(n))
	}
	dst = append(dst, text...)
	size := len(dst) - start
	shift := 7 * (backWidth(size) - 1)
	dst = append(dst, byte(size>>shift))
	for shift -= 7; shift >= 0; shift -= 7 {
		dst = append(dst, byte(size>>shift)|0x80)
	}
	return dst
}
