package rdb

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// AppendHeader opens a file. The version must be at least that of every encoding in it. A writer
// that learns this only at the end overwrites the header then; AppendTrailer allows for that.
func AppendHeader(dst []byte, version Version) []byte {
	return fmt.Appendf(dst, "REDIS%04d", int(version))
}

// AppendTrailer closes a file whose final header has the given version.
func AppendTrailer(dst []byte, version Version, body Digest) []byte {
	dst = append(dst, opEnd)
	body.Add(dst[len(dst)-1:])
	header := updateCRC(0, AppendHeader(nil, version))
	return binary.LittleEndian.AppendUint64(dst, extendCRC(header, body.size)^body.sum)
}

// AppendAux appends a property of the file. Readers ignore names that they do not know.
func AppendAux(dst []byte, name, value string) []byte {
	return AppendString(AppendString(append(dst, opAux), name), value)
}

// AppendFunction appends the source of a function library.
func AppendFunction[S ~string | ~[]byte](dst []byte, code S) []byte {
	return AppendString(append(dst, opFunction), code)
}

// AppendSelect sets the database of the keys that follow. A file may return to a database.
func AppendSelect(dst []byte, db int) []byte { return AppendLength(append(dst, opSelect), db) }

// AppendResize hints at how many keys the selected database has, and how many of them expire.
func AppendResize(dst []byte, keys, expiring int) []byte {
	return AppendLength(AppendLength(append(dst, opResize), keys), expiring)
}

// AppendIdle records how long the next key has gone unused.
func AppendIdle(dst []byte, seconds int64) []byte {
	return AppendNumber(append(dst, opIdle), uint64(seconds))
}

// AppendFrequency records the LFU counter of the next key.
func AppendFrequency(dst []byte, counter uint8) []byte { return append(dst, opFrequency, counter) }

// appendKey opens a key of a file, with room for its encoding. The value follows.
func appendKey(dst, key []byte, expireAt int64) (_ []byte, encodingAt int) {
	if expireAt != 0 {
		dst = AppendInt64(append(dst, opExpireMs), expireAt)
	}
	return AppendString(append(dst, 0), key), len(dst)
}

// AppendLength appends the number of elements that follow. Followed by that many
// plain bytes it also makes a string, so a huge one can be written in pieces.
func AppendLength(dst []byte, n int) []byte { return AppendNumber(dst, uint64(n)) }

// AppendNumber is AppendLength for any number.
func AppendNumber(dst []byte, n uint64) []byte {
	switch {
	case n < 1<<6:
		return append(dst, byte(n))
	case n < 1<<14:
		return append(dst, len14|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, len32), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(dst, len64), n)
}

// AppendInt64 appends a number, such as a time, as 8 plain bytes.
func AppendInt64(dst []byte, n int64) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }

// AppendFloat64 appends a number as 8 plain bytes.
func AppendFloat64(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// AppendString appends a string, uncompressed.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	if len(s) < 1<<6 { // This saves a call.
		return append(append(dst, byte(len(s))), s...)
	}
	return append(AppendLength(dst, len(s)), s...)
}

// AppendStrings appends several. It copies a short one with a single fixed-size move, and so may read the spare capacity after it.
func AppendStrings(dst []byte, texts [][]byte) []byte {
	const short = 32
	for _, text := range texts {
		if at, n := len(dst), len(text); n <= short && cap(text) >= short && cap(dst)-at > short {
			out, content := (*[1 + short]byte)(dst[at:at+1+short]), [short]byte(text[:short])
			out[0], *(*[short]byte)(out[1:]) = byte(n), content
			dst = dst[:at+1+n]
		} else {
			dst = AppendString(dst, text)
		}
	}
	return dst
}

// AppendInt appends the string that spells n in decimal.
func AppendInt(dst []byte, n int64) []byte {
	switch n {
	case int64(int8(n)):
		return append(dst, strInt8, byte(n))
	case int64(int16(n)):
		return append(dst, strInt16, byte(n), byte(n>>8))
	case int64(int32(n)):
		return binary.LittleEndian.AppendUint32(append(dst, strInt32), uint32(n))
	}
	return number.AppendInt(append(dst, byte(number.IntLen(n))), n)
}

// AppendElement appends a string that may be kept as an integer.
func AppendElement(dst []byte, e value.Element) []byte {
	if e.IsInt {
		return AppendInt(dst, e.Int)
	}
	return AppendString(dst, e.Text)
}

// AppendIntset appends a string of the Intset packing, given ascending little-endian integers of 2, 4 or 8 bytes each.
func AppendIntset(dst []byte, width int, ints []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(AppendLength(dst, intsetHeader+len(ints)), uint32(width))
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(ints)/width)), ints...)
}

// ReserveLength appends room for a length of up to 32 bits that is not known yet, and returns the offset for FillLength.
func ReserveLength(dst []byte) (_ []byte, at int) { return append(dst, len32, 0, 0, 0, 0), len(dst) }

// FillLength completes ReserveLength.
func FillLength(dst []byte, at, n int) { binary.BigEndian.PutUint32(dst[at+1:], uint32(n)) }
