package rdb

import "github.com/redstartdb/redstart/internal/keyspace/value"

// AppendCell appends an existing key as a record of a file, and returns the oldest version that can hold it.
func (d Dialect) AppendCell(dst []byte, cell *value.Cell) ([]byte, Version) {
	dst, encodingAt := appendKey(dst, cell.Name(), cell.ExpireAt())
	dst, enc := d.codecOf(cell.Type()).Append(dst, cell)
	dst[encodingAt] = byte(enc)
	return dst, enc.Version()
}

// AppendDump appends the DUMP payload of an existing key.
func AppendDump(dst []byte, cell *value.Cell) []byte {
	return appendDump(dst, cell, CodecOf(cell.Type()).Append)
}

// AppendUnlinkedDump is AppendDump for a value that travels without the keys that it is linked to.
func AppendUnlinkedDump(dst []byte, cell *value.Cell) []byte {
	if appendValue := CodecOf(cell.Type()).AppendUnlinked; appendValue != nil {
		return appendDump(dst, cell, appendValue)
	}
	return AppendDump(dst, cell)
}

func appendDump(dst []byte, cell *value.Cell, appendValue func([]byte, *value.Cell) ([]byte, Encoding)) []byte {
	start := len(dst)
	dst, enc := appendValue(append(dst, 0), cell)
	dst[start] = byte(enc)
	return AppendDumpFooter(dst, start, enc.Version())
}

// DumpBytes estimates the length of a DUMP payload. Numbers may take less in memory than there.
func DumpBytes(cell *value.Cell) int {
	const elementBytes = 12
	if o := cell.Object(); o != nil && cell.Type() != value.String {
		return cell.ExpandedSize() + o.Len()*elementBytes
	}
	return cell.ExpandedSize() + 2*footerSize
}

// Pieces is AppendCell a little at a time, on the terms of Codec.Freeze.
type Pieces struct {
	value.Frozen
	Buf []byte
}

// CanFreeze reports whether BeginPieces takes the value of an existing key.
func CanFreeze(cell *value.Cell) bool {
	return cell.Form() == value.ObjectForm && CodecOf(cell.Type()).Freeze != nil
}

// BeginPieces starts the record of a key, after what is in dst.
func (d Dialect) BeginPieces(dst []byte, cell *value.Cell) (*Pieces, Version) {
	dst, encodingAt := appendKey(dst, cell.Name(), cell.ExpireAt())
	p := &Pieces{Buf: dst}
	frozen, enc := d.codecOf(cell.Type()).Freeze(cell, &p.Buf)
	p.Frozen, p.Buf[encodingAt] = frozen, byte(enc)
	return p, enc.Version()
}
