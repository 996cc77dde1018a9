// Package rdb reads and writes Redis's snapshot format: whole files, and the
// payloads of DUMP and FUNCTION DUMP. It reads what Redis 2.8 to 8.8 and Valkey
// up to 9.1 write, and knows nothing of how values are held in memory.
//
//	file    = "REDIS" 4 digits | "VALKEY" 3 digits, record..., 0xff, CRC-64
//	record  = opcode operands | [expiry] [idle | frequency] encoding key value
//	payload = encoding value, 2-byte version, CRC-64
//	length  = 00xxxxxx | 01xxxxxx byte | 0x80 4 bytes | 0x81 8 bytes   (big-endian)
//	string  = length bytes | 0xc0-0xc2 integer of 1, 2 or 4 bytes | 0xc3 length length LZF
//
// Other fixed-width numbers are little-endian, except in stream IDs. Times are
// Unix milliseconds, and an expiry of 0 means none.
//
// To read, use a [Reader] or a [Dump], which hand out a [Value] per key; a
// [Batch] carries values to another goroutine undecoded. To write, use the
// Append functions, starting from [AppendHeader] or [AppendDumpHeader].
package rdb

import "errors"

// Errors from reading wrap one of these, io.ErrUnexpectedEOF, or the input's own error.
var (
	ErrCorrupt     = errors.New("corrupt RDB data")
	ErrUnsupported = errors.New("unsupported RDB data")
	// ErrFooter reports a DUMP payload whose version or checksum is wrong.
	ErrFooter = errors.New("wrong payload version or checksum")
)

// A Version is a revision of the format.
type Version int

const (
	// BaseVersion is the oldest version written. Redis 7.2 and every Valkey load it.
	BaseVersion Version = 11
	// MaxVersion is the newest of Redis's versions, that of 8.8.
	MaxVersion Version = 14

	checksumVersion Version = 5  // Older files end without a checksum.
	valkeyVersion   Version = 80 // Valkey 9, which gives codes above 21 its own meanings.
)

func (v Version) readable() bool { return v <= MaxVersion || v == valkeyVersion }

// A Type is a kind of value, whatever its encoding.
type Type uint8

// The types.
const (
	String Type = iota + 1
	List
	Set
	SortedSet
	Hash
	Stream
)

// An Encoding is the byte that tells how a value is laid out.
type Encoding uint8

// The encodings that are written, with the calls that follow [AppendKey] or [AppendDumpHeader].
// Collections are written as plain sequences at every size: those are read without unpacking,
// can be cut between any two elements, and Redis packs the small ones as it loads them.
// The exception is a small set of integers, which is stored as an intset already.
const (
	EncString    Encoding = 0  // AppendString or AppendInt
	EncList      Encoding = 1  // AppendLength, then AppendString or AppendInt per element
	EncSet       Encoding = 2  // as EncList
	EncHash      Encoding = 4  // AppendLength, then AppendField per field
	EncSortedSet Encoding = 5  // AppendLength, then AppendScored per member, in any order
	EncIntSet    Encoding = 11 // AppendIntSet
	EncHashTTL   Encoding = 24 // AppendHashTTLHeader, then AppendFieldTTL per field

	// StreamState.Encoding chooses among these.
	encStream      Encoding = 21
	encStreamIDMP  Encoding = 26
	encStreamNacks Encoding = 27
)

// Encodings that are only read and need telling apart.
const (
	encModuleOld Encoding = 6
	encModule    Encoding = 7
	encStreamV2  Encoding = 19
	encValkeyTTL Encoding = 22
	encArray     Encoding = 28
)

// Version returns the oldest version, not below BaseVersion, that has the encoding.
func (e Encoding) Version() Version {
	switch e {
	case EncHashTTL:
		return 12
	case encStreamIDMP:
		return 13
	case encStreamNacks:
		return 14
	}
	return BaseVersion
}

const (
	opVendor      = 243 // Redis: module metadata of a key. Valkey: a slot import under way.
	opSlotInfo    = 244
	opFunction    = 245
	opFunctionOld = 246
	opModuleAux   = 247
	opIdle        = 248
	opFrequency   = 249
	opAux         = 250
	opResize      = 251
	opExpireMs    = 252
	opExpireSec   = 253
	opSelect      = 254
	opEnd         = 255
)

// First bytes of lengths and strings.
const (
	len14    = 0x40
	len32    = 0x80
	len64    = 0x81
	strInt8  = 0xc0
	strInt16 = 0xc1
	strInt32 = 0xc2
	strLZF   = 0xc3
)

// A shape is the framing of a value.
type shape uint8

const (
	single      shape = iota // one string
	counted                  // a count, then the elements
	packed                   // one string that packs all elements
	nodes                    // a count, then packed strings
	taggedNodes              // the same, each after a tag that says whether it is packed
	streamNodes              // a count, pairs of ID and listpack, then the stream's state
)

// An extra is what an element carries beside its strings.
type extra uint8

const (
	noExtra      extra = iota
	textScore          // a length byte and decimal text, after the member
	binaryScore        // 8 bytes, after the member
	packedScore        // an item after the member
	packedExpiry       // an item after the value
	leadingTTL         // a length before the field: 0, or the expiry less the base, plus 1
	trailingTTL        // 8 bytes after the value: the expiry, or -1
)

// A layout describes an encoding. The zero layout stands for one that cannot be read.
type layout struct {
	typ     Type
	shape   shape
	packing packing
	extra   extra
	hasBase bool // The value opens with 8 bytes: the base of its fields' expiries.
}

var layouts = [256]layout{
	0:  {typ: String, shape: single},
	1:  {typ: List, shape: counted},
	2:  {typ: Set, shape: counted},
	3:  {typ: SortedSet, shape: counted, extra: textScore},
	4:  {typ: Hash, shape: counted},
	5:  {typ: SortedSet, shape: counted, extra: binaryScore},
	9:  {typ: Hash, shape: packed, packing: zipmap},
	10: {typ: List, shape: packed, packing: ziplist},
	11: {typ: Set, shape: packed, packing: intset},
	12: {typ: SortedSet, shape: packed, packing: ziplist, extra: packedScore},
	13: {typ: Hash, shape: packed, packing: ziplist},
	14: {typ: List, shape: nodes, packing: ziplist},
	15: {typ: Stream, shape: streamNodes},
	16: {typ: Hash, shape: packed, packing: listpack},
	17: {typ: SortedSet, shape: packed, packing: listpack, extra: packedScore},
	18: {typ: List, shape: taggedNodes, packing: listpack},
	19: {typ: Stream, shape: streamNodes},
	20: {typ: Set, shape: packed, packing: listpack},
	21: {typ: Stream, shape: streamNodes},
	22: {typ: Hash, shape: counted, extra: leadingTTL},
	23: {typ: Hash, shape: packed, packing: listpack, extra: packedExpiry},
	24: {typ: Hash, shape: counted, extra: leadingTTL, hasBase: true},
	25: {typ: Hash, shape: packed, packing: listpack, extra: packedExpiry, hasBase: true},
	26: {typ: Stream, shape: streamNodes},
	27: {typ: Stream, shape: streamNodes},
}

var valkeyTTLLayout, unknownLayout = layout{typ: Hash, shape: counted, extra: trailingTTL}, layout{}

func layoutOf(enc Encoding, version Version) *layout {
	switch {
	case version != valkeyVersion || enc < encValkeyTTL:
		return &layouts[enc]
	case enc == encValkeyTTL:
		return &valkeyTTLLayout
	}
	return &unknownLayout
}

// expiry converts a stored time, where -1 means none, so that 0 means none.
func expiry(ms int64) int64 {
	if ms == -1 {
		return 0
	}
	return max(ms, 1)
}
