package value

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// An entry is laid out as:
//
//	narrow  meta | key length:1 | value length:1 | access:3 |                key | [expiry:6] | value
//	wide    meta | value length:2                | access:3 | key length:4 | key | [expiry:8] | value
//
// It is wide only if something does not fit the narrow layout. Numbers are
// little-endian; the expiry is in Unix milliseconds. An Object's value is its
// 4-byte index in the Store.
type header struct {
	meta    meta
	lengths [2]byte
	access  [3]byte
}

type meta uint8

const (
	typeMask  meta = 0b111
	formShift      = 3
	kindMask  meta = 0b11111 // type and form
	hasExpiry meta = 1 << 5
	isWide    meta = 1 << 6
	markBit   meta = 1 << 7

	// expiringHash stands in for the type of a hash in which some field has an expiry.
	expiringHash = typeMask

	narrowHeaderBytes = 6
	wideHeaderBytes   = 10
	narrowExpiryBytes = 6
	wideExpiryBytes   = 8
	objectIndexBytes  = 4
)

func kindOf(t Type, f Form) meta { return meta(t) | meta(f)<<formShift }

func (m meta) form() Form { return Form(m & kindMask >> formShift) }

func (m meta) headerBytes() int {
	if m&isWide != 0 {
		return wideHeaderBytes
	}
	return narrowHeaderBytes
}

func (m meta) expiryBytes() int {
	switch {
	case m&hasExpiry == 0:
		return 0
	case m&isWide != 0:
		return wideExpiryBytes
	}
	return narrowExpiryBytes
}

func keyOf(entry mem.Ref) []byte {
	h := mem.As[header](entry)
	if h.meta&isWide == 0 {
		return (entry + narrowHeaderBytes).Bytes(int(h.lengths[0]))
	}
	return (entry + wideHeaderBytes).Bytes(int(binary.LittleEndian.Uint32((entry + narrowHeaderBytes).Bytes(4))))
}

func hashOf(entry mem.Ref) uint64 { return table.Hash(keyOf(entry)) }

func (h *header) valueLen() int {
	if h.meta&isWide == 0 {
		return int(h.lengths[1])
	}
	return int(binary.LittleEndian.Uint16(h.lengths[:]))
}

// PrefetchPacked starts loading the rest of the entry that a Probe led to, if
// its value is packed and short, and reports whether it is. It needs no lock.
func PrefetchPacked(entry mem.Ref) bool {
	const shortBytes = 8 * mem.LineBytes
	if !entry.Peekable() {
		return true
	}
	h := mem.As[header](entry)
	if h.meta.form() == ObjectForm || h.valueLen() > shortBytes {
		return false
	}
	size := wideHeaderBytes + wideExpiryBytes + h.valueLen()
	if h.meta&isWide == 0 {
		size = narrowHeaderBytes + int(h.lengths[0]) + h.meta.expiryBytes() + h.valueLen()
	}
	if size > mem.LineBytes {
		(entry + mem.LineBytes).PrefetchRange(size - mem.LineBytes)
	}
	return true
}
