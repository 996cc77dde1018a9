// Package rdb reads and writes Redis's snapshot format: whole files, and the
// payloads of DUMP and FUNCTION DUMP. It reads what Redis 2.8 to 8.10 and Valkey
// up to 9.1 write, and holds only what types share:
// the container, strings, lengths and packings. Each type brings a [Codec] for the rest.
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
// [Batch] carries values to another goroutine undecoded. To write, use [AppendDump],
// or [AppendHeader] and [AppendCell].
package rdb

import (
	"errors"
	"fmt"
)

// Errors from reading wrap one of these, io.ErrUnexpectedEOF, or the input's own error.
var (
	ErrCorrupt     = errors.New("corrupt RDB data")
	ErrUnsupported = errors.New("unsupported RDB data")
	// ErrFooter reports a DUMP payload whose version or checksum is wrong.
	ErrFooter = errors.New("wrong payload version or checksum")
)

// Auxiliary fields of Redstart's own, which those who move data must know.
const (
	// IndexField holds the FT.CREATE command of each search index, in RESP, in files of the first release.
	IndexField = "redstart-search"
	// SlotsField holds what a group of a cluster knew of the slots at the snapshot's cut, in JSON.
	SlotsField = "redstart-state:cluster"
	// BehindField marks the snapshot of a member that could not reach its leader, and so may lack acknowledged writes.
	BehindField = "redstart-behind"
)

// A Version is a revision of the format.
type Version int

const (
	// BaseVersion is the oldest version written. Redis 7.2 and every Valkey load it.
	BaseVersion Version = 11
	// MaxVersion is the newest version written, that of Redis 8.8.
	MaxVersion Version = 14

	// ValkeyVersion is that of Valkey 9, which gives codes above 21 its own meanings.
	ValkeyVersion Version = 80

	newestReadVersion Version = 15 // Redis 8.10, which adds only encodings that are refused by name.
	checksumVersion   Version = 5  // Older files end without a checksum.
)

// ValkeyRelease is the one whose files can be read. Valkey sends hash fields that expire only to replicas that name one.
const ValkeyRelease = "9.1.0"

func (v Version) readable() bool { return v <= newestReadVersion || v == ValkeyVersion }

const (
	opTemplate    = 242 // the names that hashes of Redis 8.10 share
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

// Expiry converts a stored time, where -1 means none, so that 0 means none.
func Expiry(ms int64) int64 {
	if ms == -1 {
		return 0
	}
	return max(ms, 1)
}

const templatedHash = "a hash stored with a template"

// describeUnknown names an encoding that no registered type reads.
func describeUnknown(enc Encoding, version Version) string {
	switch {
	case version == newestReadVersion && enc >= 29 && enc <= 32:
		return templatedHash
	case version == newestReadVersion && enc == 33:
		return "a GCRA rate limiter"
	}
	return fmt.Sprintf("unknown type %d", enc)
}
