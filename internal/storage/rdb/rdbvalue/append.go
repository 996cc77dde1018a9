// Package rdbvalue converts between stored values and their form in RDB files and DUMP payloads.
package rdbvalue

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/list"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/stream"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// AppendKey appends an existing key as a record of a file, and returns the oldest version that can hold it.
func AppendKey(dst []byte, cell *value.Cell) ([]byte, rdb.Version) {
	enc, state := encodingOf(cell)
	return appendValue(rdb.AppendKey(dst, enc, cell.Name(), cell.ExpireAt()), cell, enc, state), enc.Version()
}

// AppendDump appends the DUMP payload of an existing key.
func AppendDump(dst []byte, cell *value.Cell) []byte {
	enc, state := encodingOf(cell)
	return rdb.AppendDumpFooter(appendValue(rdb.AppendDumpHeader(dst, enc), cell, enc, state), len(dst), enc.Version())
}

// encodingOf also returns the state of a stream, on which its encoding depends.
func encodingOf(cell *value.Cell) (rdb.Encoding, *rdb.StreamState) {
	switch cell.Type() {
	case value.String:
		return rdb.EncString, nil
	case value.List:
		return rdb.EncList, nil
	case value.Set:
		if _, ints := set.Of(cell).PackedInts(); ints != nil {
			return rdb.EncIntSet, nil
		}
		return rdb.EncSet, nil
	case value.ZSet:
		return rdb.EncSortedSet, nil
	case value.Hash:
		if cell.FieldsExpire() {
			return rdb.EncHashTTL, nil
		}
		return rdb.EncHash, nil
	}
	state := stateOf(stream.Of(cell))
	return state.Encoding(), state
}

func appendValue(dst []byte, cell *value.Cell, enc rdb.Encoding, state *rdb.StreamState) []byte {
	switch enc {
	case rdb.EncString:
		dst = appendElement(dst, str.Of(cell).Element())
	case rdb.EncList:
		dst = appendList(dst, list.Of(cell))
	case rdb.EncSet:
		dst = rdb.AppendLength(dst, set.Of(cell).Len())
		for member := range set.Of(cell).All {
			dst = appendElement(dst, member)
		}
	case rdb.EncIntSet:
		width, ints := set.Of(cell).PackedInts()
		dst = rdb.AppendIntSet(dst, width, ints)
	case rdb.EncSortedSet:
		dst = rdb.AppendLength(dst, zset.Of(cell).Len())
		for member, score := range zset.Of(cell).All {
			dst = rdb.AppendScored(dst, member, score)
		}
	case rdb.EncHash, rdb.EncHashTTL:
		dst = appendCount(dst, enc, hash.Of(cell).Len())
		for name, content := range hash.Of(cell).All {
			dst = appendField(dst, enc, name, content)
		}
	default:
		dst = rdb.AppendStream(dst, entriesOf(stream.Of(cell)), state)
	}
	return dst
}

func appendList(dst []byte, l list.List) []byte {
	dst = rdb.AppendLength(dst, l.Len())
	var room [32][]byte
	for r := l.Read(list.Left, 0, l.Len()); r.Len() > 0; {
		texts := r.ShortTexts(room[:])
		for _, text := range texts {
			dst = rdb.AppendString(dst, text)
		}
		if len(texts) == 0 {
			dst = appendElement(dst, r.Next())
		}
	}
	return dst
}

// appendCount opens a value of n elements.
func appendCount(dst []byte, enc rdb.Encoding, n int) []byte {
	if enc == rdb.EncHashTTL {
		return rdb.AppendHashTTLHeader(dst, n)
	}
	return rdb.AppendLength(dst, n)
}

func appendField(dst []byte, enc rdb.Encoding, name []byte, content hash.Content) []byte {
	var digits value.Digits
	if enc == rdb.EncHashTTL {
		return rdb.AppendFieldTTL(dst, name, content.Value().Bytes(&digits), content.ExpireAt())
	}
	return rdb.AppendField(dst, name, content.Value().Bytes(&digits))
}

func appendElement(dst []byte, e value.Element) []byte {
	if e.IsInt {
		return rdb.AppendInt(dst, e.Int)
	}
	return rdb.AppendString(dst, e.Text)
}
