package rdb

import (
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// AppendRestore appends a command that makes the key, in place of any other. It may be repeated.
// That is a RESTORE, or for a short string a SET, which takes a server a third of the time.
func (k Raw) AppendRestore(dst []byte) []byte {
	v := &k.Value
	return restoration{&k.Meta, k.Key, k.encoded, v.Type, v.Encoding, v.Version}.appendTo(dst)
}

// A Restorer is Raw.AppendRestore for keys in memory. Its zero value is ready.
type Restorer struct{ encoded []byte }

// Append appends the command for an existing key.
func (r *Restorer) Append(dst []byte, cell *value.Cell) []byte {
	var enc Encoding
	r.encoded, enc = CodecOf(cell.Type()).Append(r.encoded[:0], cell)
	meta := Meta{ExpireAt: cell.ExpireAt(), IdleSeconds: -1, Frequency: -1}
	return restoration{&meta, cell.Name(), r.encoded, cell.Type(), enc, enc.Version()}.appendTo(dst)
}

type restoration struct {
	*Meta
	key, encoded []byte
	typ          value.Type
	encoding     Encoding
	version      Version
}

func (k restoration) appendTo(dst []byte) []byte {
	const framingBytes = 256
	dst = slices.Grow(dst, len(k.key)+len(k.encoded)+framingBytes)
	hasAccess := k.IdleSeconds >= 0 || k.Frequency >= 0
	if k.typ == value.String && !hasAccess && k.encoded[0] < len32 {
		return k.appendSet(dst)
	}
	args := 6
	if hasAccess {
		args += 2
	}
	dst = resp.AppendBulk(resp.AppendHeader(dst, '*', args), "RESTORE")
	dst = resp.AppendBulkInt(resp.AppendBulk(dst, k.key), k.ExpireAt)
	dst = resp.AppendHeader(dst, '$', payloadSize(len(k.encoded)))
	start := len(dst)
	dst = append(append(dst, byte(k.encoding)), k.encoded...)
	dst = append(AppendDumpFooter(dst, start, k.version), '\r', '\n')
	dst = resp.AppendBulk(resp.AppendBulk(dst, "REPLACE"), "ABSTTL")
	if k.IdleSeconds >= 0 {
		return resp.AppendBulkInt(resp.AppendBulk(dst, "IDLETIME"), k.IdleSeconds)
	} else if k.Frequency >= 0 {
		return resp.AppendBulkInt(resp.AppendBulk(dst, "FREQ"), int64(k.Frequency))
	}
	return dst
}

// appendSet is for a string that is stored as it is, after a length of one byte or two.
func (k restoration) appendSet(dst []byte) []byte {
	text := k.encoded[1:]
	if k.encoded[0] >= len14 {
		text = text[1:]
	}
	if k.ExpireAt == 0 {
		return resp.AppendBulk(resp.AppendBulk(append(dst, "*3\r\n$3\r\nSET\r\n"...), k.key), text)
	}
	dst = resp.AppendBulk(resp.AppendBulk(append(dst, "*5\r\n$3\r\nSET\r\n"...), k.key), text)
	return resp.AppendBulkInt(resp.AppendBulk(dst, "PXAT"), k.ExpireAt)
}
