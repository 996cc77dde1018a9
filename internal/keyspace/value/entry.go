package value

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// An entry is laid out as:
//
//	narrow  meta | key length:1 | value length:1 | access:3 |                key | [kind] | [expiry:6] | value
//	wide    meta | value length:2                | access:3 | key length:4 | key | [kind] | [expiry:8] | value
//
// The key may be coded, and its length is then negative (name.go).
// An entry is wide only if something does not fit the narrow layout. Numbers are
// little-endian; the expiry is in Unix milliseconds. An Object's value is its
// 4-byte index in the Store.
//
// The meta byte has a tag for each of the commonest kinds. Any other kind has the
// extended tag and a byte of its own, which is no part of the value that its type sees.
type header struct {
	meta    meta
	lengths [2]byte
	access  [3]byte
}

type meta uint8

const (
	tagMask   meta = 0b111
	formShift      = 3
	formMask  meta = 0b11 << formShift
	hasExpiry meta = 1 << 5
	isWide    meta = 1 << 6
	markBit   meta = 1 << 7

	extendedTag meta = 0

	narrowHeaderBytes = 6
	wideHeaderBytes   = 10
	narrowExpiryBytes = 6
	wideExpiryBytes   = 8
	objectIndexBytes  = 4
)

// A kind is a Type, with flags.
type kind uint8

const (
	// fieldsExpire says that some field of the value has an expiry.
	fieldsExpire kind = MaxTypes
	// compressed says that a packed value is a cold.Block, or that an Object may have some. See cold.go.
	compressed kind = 2 * MaxTypes
)

var (
	kindOfTag = [tagMask + 1]kind{1: kind(String), kind(List), kind(Set), kind(ZSet), kind(Hash), kind(Stream), kind(Hash) | fieldsExpire}
	tagOfKind = [256]meta{String: 1, List: 2, Set: 3, ZSet: 4, Hash: 5, Stream: 6, kind(Hash) | fieldsExpire: 7}
)

func (m meta) form() Form { return Form(m & formMask >> formShift) }

func (m meta) extended() bool { return m&tagMask == extendedTag }

// valueOffset is where the value starts in an entry.
func (m meta) valueOffset(keyLen int) int {
	offset := m.headerBytes() + keyLen + m.expiryBytes()
	if m.extended() {
		offset++
	}
	return offset
}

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
	prefetchRest(entry, h.probableSize())
	return true
}

// IsLong reports whether the entry that a Probe led to has more than a line. It needs no lock.
func IsLong(entry mem.Ref) bool {
	return entry.Peekable() && mem.As[header](entry).probableSize() > mem.LineBytes
}

// IsObject reports whether the entry that a Probe led to has an Object. It needs no lock.
func IsObject(entry mem.Ref) bool {
	return entry.Peekable() && mem.As[header](entry).meta.form() == ObjectForm
}

// PrefetchStart starts loading the entry that a Probe led to, as far as the processor needs to take over. It needs no lock.
func PrefetchStart(entry mem.Ref) {
	const leadBytes = 24 * mem.LineBytes
	if entry != 0 && entry.Peekable() {
		prefetchRest(entry, min(mem.As[header](entry).probableSize(), leadBytes))
	}
}

// probableSize is the entry's size, but for a long name.
func (h *header) probableSize() int {
	if h.meta&isWide != 0 {
		return wideHeaderBytes + wideExpiryBytes + h.valueLen()
	}
	return h.meta.valueOffset(nameSize(int8(h.lengths[0])).bytes()) + h.valueLen()
}

func prefetchRest(entry mem.Ref, size int) {
	if size > mem.LineBytes {
		(entry + mem.LineBytes).PrefetchRange(size - mem.LineBytes)
	}
}
