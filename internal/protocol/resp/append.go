package resp

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/number"
)

// AppendHeader appends a marker, a length and a line break.
func AppendHeader(dst []byte, kind byte, n int) []byte {
	switch {
	case uint(n) < 10:
		return append(dst, kind, '0'+byte(n), '\r', '\n')
	case uint(n) < 100:
		return append(dst, kind, '0'+byte(uint(n)/10), '0'+byte(uint(n)%10), '\r', '\n')
	}
	return append(number.AppendInt(append(dst, kind), int64(n)), '\r', '\n')
}

// BulkFraming is the most that a binary string takes beyond its text.
const BulkFraming = 1 + number.MaxIntLen + 4

// AppendBulk appends a binary string.
func AppendBulk[T string | []byte](dst []byte, text T) []byte {
	n := uint(len(text))
	if cap(dst)-len(dst) < len(text)+BulkFraming {
		dst = doubled(dst, len(text)+BulkFraming)
	}
	switch {
	case n < 10:
		dst = append(dst, '$', '0'+byte(n), '\r', '\n')
	case n < 100:
		dst = append(dst, '$', '0'+byte(n/10), '0'+byte(n%10), '\r', '\n')
	default:
		dst = AppendHeader(dst, '$', len(text))
	}
	start := len(dst)
	end := start + len(text)
	dst = dst[:end+2]
	dst[end], dst[end+1] = '\r', '\n'
	bulk.Copy(dst[start:], text)
	return dst
}

// AppendBulkInt appends an integer as a binary string.
func AppendBulkInt(dst []byte, n int64) []byte {
	const room = len("$8\r\n12345678\r\n")
	start := len(dst)
	if uint64(n) >= number.WordLimit || cap(dst)-start < room {
		return append(number.AppendInt(AppendHeader(dst, '$', number.IntLen(n)), n), '\r', '\n')
	}
	text, size := number.Word(uint64(n))
	out := (*[room]byte)(dst[start : start+room : start+room])
	binary.LittleEndian.PutUint32(out[:], '$'|uint32('0'+size)<<8|crlf<<16)
	binary.LittleEndian.PutUint64(out[4:], text)
	out[4+size], out[5+size] = '\r', '\n'
	return dst[:start+size+6]
}
