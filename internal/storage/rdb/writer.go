package rdb

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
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
	return appendNumber(append(dst, opIdle), uint64(seconds))
}

// AppendFrequency records the LFU counter of the next key.
func AppendFrequency(dst []byte, counter uint8) []byte { return append(dst, opFrequency, counter) }

// AppendKey opens a key of a file; expireAt is 0 for none. The value follows: see Encoding.
func AppendKey(dst []byte, enc Encoding, key []byte, expireAt int64) []byte {
	if expireAt != 0 {
		dst = appendTime(append(dst, opExpireMs), expireAt)
	}
	return AppendString(append(dst, byte(enc)), key)
}

// AppendLength appends the number of elements that follow. Followed by that many
// plain bytes it also makes a string, so a huge one can be written in pieces.
func AppendLength(dst []byte, n int) []byte { return appendNumber(dst, uint64(n)) }

func appendNumber(dst []byte, n uint64) []byte {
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

func appendTime(dst []byte, ms int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(ms))
}

// AppendString appends a string, uncompressed.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	if len(s) < 1<<6 { // This saves a call.
		return append(append(dst, byte(len(s))), s...)
	}
	return append(AppendLength(dst, len(s)), s...)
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

// AppendIntSet appends a whole EncIntSet: ascending little-endian integers of 2, 4 or 8 bytes each.
func AppendIntSet(dst []byte, width int, ints []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(AppendLength(dst, intsetHeader+len(ints)), uint32(width))
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(ints)/width)), ints...)
}

// AppendScored appends a member of a sorted set.
func AppendScored(dst, member []byte, score float64) []byte {
	return binary.LittleEndian.AppendUint64(AppendString(dst, member), math.Float64bits(score))
}

// AppendField appends a field of an EncHash.
func AppendField(dst, field, value []byte) []byte {
	return AppendString(AppendString(dst, field), value)
}

// AppendHashTTLHeader opens an EncHashTTL of so many fields.
func AppendHashTTLHeader(dst []byte, fields int) []byte {
	// With a base of 1, expiries are stored as they are, and need no pass to find the earliest.
	return AppendLength(appendTime(dst, 1), fields)
}

// AppendFieldTTL appends a field of an EncHashTTL; expireAt is 0 for none.
func AppendFieldTTL(dst, field, value []byte, expireAt int64) []byte {
	return AppendField(appendNumber(dst, uint64(expireAt)), field, value)
}
