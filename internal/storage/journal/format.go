package journal

// A log is a directory of segments, each named for the index of its first entry:
// 00000000000000000001.log. Numbers are little-endian, checksums CRC-32C.
//
// A segment opens with 48 bytes:
//
//	 0  8  "REDSTART"
//	 8  4  format version
//	12  4  salt
//	16 24  index, term and end offset of the entry before the segment
//	40  4  id of the log, or zero
//	44  4  checksum of the above
//
// Frames follow, then zeros where space is allocated ahead. A frame is:
//
//	 0  4  checksum of bytes 4 to 47, starting from the salt
//	 4  4  checksum of the data
//	 8  8  length of the data
//	16  8  index
//	24  8  term
//	32  8  offset in the replication stream
//	40  4  index minus that of the last entry known to be synced
//	44  1  kind
//	45  3  database selected where the data starts
//	48     data
//
// The salt is random, so that no value a client stores can pass for a frame when
// recovery searches beyond a bad one. A frame of kind 0 is a seal: it is no entry,
// bears the next entry's index, and exists to record what has been synced.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// FormatVersion is the version of the files that this package writes.
const FormatVersion = 1

// EntryOverhead is what an entry takes on disk besides its data.
const EntryOverhead = frameHeaderSize

const (
	magic             = "REDSTART"
	segmentHeaderSize = 48
	frameHeaderSize   = 48
	segmentSuffix     = ".log"
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errBadFrame = errors.New("bad checksum or length")
)

// A Kind says what an entry's data is.
type Kind uint8

const (
	seal Kind = iota
	// Effects are RESP commands. Only they count towards stream offsets.
	Effects
	// Control entries belong to the layer that appends them, and replay skips them.
	Control
)

// An Entry is the unit that a Log stores.
type Entry struct {
	Index  uint64
	Term   uint64
	Offset uint64 // stream bytes before this entry
	Kind   Kind
	DB     int // selected where Data starts
	Data   []byte
}

// A Point is the place just after an entry. The zero Point starts a new log.
type Point struct {
	Index  uint64
	Term   uint64
	Offset uint64 // stream bytes so far
}

// End returns the point after e.
func (e *Entry) End() Point {
	if e.Kind != Effects {
		return Point{e.Index, e.Term, e.Offset}
	}
	return Point{e.Index, e.Term, e.Offset + uint64(len(e.Data))}
}

func segmentName(firstIndex uint64) string { return fmt.Sprintf("%020d%s", firstIndex, segmentSuffix) }

func parseSegmentName(name string) (firstIndex uint64, ok bool) {
	firstIndex, err := strconv.ParseUint(strings.TrimSuffix(name, segmentSuffix), 10, 64)
	return firstIndex, err == nil && name == segmentName(firstIndex)
}

// IsSegment reports whether a file of that name is part of a log.
func IsSegment(name string) bool {
	_, ok := parseSegmentName(name)
	return ok
}

type segmentHeader struct {
	salt, logID uint32
	start       Point
}

func (h segmentHeader) append(b []byte) []byte {
	at := len(b)
	b = append(b, magic...)
	b = le.AppendUint32(b, FormatVersion)
	b = le.AppendUint32(b, h.salt)
	b = le.AppendUint64(b, h.start.Index)
	b = le.AppendUint64(b, h.start.Term)
	b = le.AppendUint64(b, h.start.Offset)
	b = le.AppendUint32(b, h.logID)
	return le.AppendUint32(b, crc32.Checksum(b[at:], castagnoli))
}

func parseSegmentHeader(b []byte) (h segmentHeader, err error) {
	if string(b[:8]) != magic || le.Uint32(b[44:]) != crc32.Checksum(b[:44], castagnoli) {
		return h, errBadFrame
	}
	if version := le.Uint32(b[8:]); version != FormatVersion {
		return h, fmt.Errorf("format version %d, and this release reads only version %d", version, FormatVersion)
	}
	return segmentHeader{le.Uint32(b[12:]), le.Uint32(b[40:]), Point{le.Uint64(b[16:]), le.Uint64(b[24:]), le.Uint64(b[32:])}}, nil
}

// A frame is an entry with what its header adds.
type frame struct {
	Entry
	length   uint64
	checksum uint32
	synced   uint64 // index
}

func appendFrameHeader(b []byte, salt uint32, e *Entry, synced uint64) []byte {
	at := len(b)
	b = le.AppendUint32(b, 0)
	b = le.AppendUint32(b, crc32.Checksum(e.Data, castagnoli))
	b = le.AppendUint64(b, uint64(len(e.Data)))
	b = le.AppendUint64(b, e.Index)
	b = le.AppendUint64(b, e.Term)
	b = le.AppendUint64(b, e.Offset)
	b = le.AppendUint32(b, uint32(e.Index-synced))
	b = le.AppendUint32(b, uint32(e.Kind)|uint32(e.DB)<<8)
	le.PutUint32(b[at:], crc32.Update(salt, castagnoli, b[at+4:]))
	return b
}

func parseFrameHeader(b []byte, salt uint32) (f frame, ok bool) {
	f.Index = le.Uint64(b[16:])
	if f.Index == 0 || le.Uint32(b) != crc32.Update(salt, castagnoli, b[4:frameHeaderSize]) {
		return f, false
	}
	f.checksum, f.length = le.Uint32(b[4:]), le.Uint64(b[8:])
	f.Term, f.Offset = le.Uint64(b[24:]), le.Uint64(b[32:])
	f.synced = f.Index - uint64(le.Uint32(b[40:]))
	f.Kind, f.DB = Kind(b[44]), int(le.Uint32(b[44:])>>8)
	return f, true
}
