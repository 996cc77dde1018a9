package dict

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// A record starts with a tag:
//
//	below codedTag     the length of the member that follows
//	up to longTag      codedTag plus the length of the member's code, if that ends in a long id (pattern.CodeID)
//	longTag            length:4 | member
//
// A hash is always that of the member itself.
const (
	longTag     = 0xFF
	codedTag    = longTag - 1 - pattern.MaxIDCodeBytes
	longFraming = 1 + 4
)

// MaxSavedBytes is the most by which a member is longer than its record.
const MaxSavedBytes = 30

// A Room is for MemberIn.
type Room = pattern.IDRoom

func tagOf(r Record) int { return int(*mem.As[uint8](r)) }

// stored returns the member or code of a record that is not short, and whether it is a code.
func stored(r Record) (b []byte, coded bool) {
	if tagOf(r) == longTag {
		return (r + longFraming).Bytes(longLen(r)), false
	}
	return (r + 1).Bytes(tagOf(r) - codedTag), true
}

// IsShort reports whether a record has its member as it is, after one byte. Most do, and loops over many may test for that in line.
func IsShort(r Record) bool { return tagOf(r) < codedTag }

// Short is Member for a record that IsShort.
func Short(r Record) []byte { return (r + 1).Bytes(tagOf(r)) }

func longLen(r Record) int { return int(binary.LittleEndian.Uint32((r + 1).Bytes(4))) }

// Member returns a record's member, which is valid at least as long as the record. It allocates for one that is coded.
func Member(r Record) []byte { return (*Speller)(nil).Member(r) }

// MemberIn is Member, and uses room instead of allocating.
func MemberIn(room *Room, r Record) []byte {
	if IsShort(r) {
		return Short(r)
	}
	b, coded := stored(r)
	if coded {
		return pattern.SpellID(room, b)
	}
	return b
}

// A Speller holds members that have been spelled out, in few allocations. The zero value is ready, and never overwrites one.
type Speller struct {
	// Brief lets each member overwrite the one before, so that reading any number makes no garbage.
	Brief bool

	chunk []byte
	used  int
}

// Member is the function of that name, for one who reads many.
func (s *Speller) Member(r Record) []byte {
	if IsShort(r) {
		return Short(r)
	}
	b, coded := stored(r)
	switch {
	case !coded:
		return b
	case s == nil:
		return bytes.Clone(pattern.SpellID(new(Room), b))
	case s.Brief:
		s.used = 0
	}
	return s.take(len(pattern.SpellID((*Room)(s.room(len(Room{}))), b)))
}

// Join returns two parts as one. The second may be the last Member.
func (s *Speller) Join(prefix, rest []byte) []byte {
	if len(prefix) == 0 {
		return rest
	}
	joined := append(append(s.room(len(prefix) + len(rest))[:0], prefix...), rest...)
	if s.Brief {
		return slices.Clip(joined)
	}
	return s.take(len(joined))
}

func (s *Speller) room(n int) []byte {
	const firstBytes, laterBytes = 512, 4 << 10
	if len(s.chunk)-s.used < n {
		size := laterBytes
		if s.chunk == nil && s.Brief {
			size = n
		} else if s.chunk == nil {
			size = firstBytes
		}
		s.chunk, s.used = make([]byte, max(n, size)), 0
	}
	return s.chunk[s.used:]
}

func (s *Speller) take(n int) []byte {
	s.used += n
	return s.chunk[s.used-n : s.used : s.used]
}

// Is reports whether a record has a member.
func Is(r Record, member []byte) bool {
	if IsShort(r) {
		return string(Short(r)) == string(member)
	}
	return string(MemberIn(new(Room), r)) == string(member)
}

// SameMember reports whether two records have the same member. Neither may belong to a Dict that is Verbatim.
func SameMember(a, b Record) bool {
	if tagOf(a) == longTag {
		return Is(b, Member(a))
	}
	n := int(LikelyTail(a) - a)
	return tagOf(a) == tagOf(b) && string(a.Bytes(n)) == string(b.Bytes(n))
}

// Compare is bytes.Compare for a record's member.
func Compare(r Record, member []byte) int {
	if IsShort(r) {
		return bytes.Compare(Short(r), member)
	}
	b, coded := stored(r)
	if coded {
		return pattern.CompareID(b, member)
	}
	return bytes.Compare(b, member)
}

// HashOf is the hash of a record's member.
func HashOf(r Record) uint64 {
	if IsShort(r) {
		return Hash(Short(r))
	}
	return Hash(MemberIn(new(Room), r))
}

// Tail returns where a record's tail starts. It is not aligned.
func Tail(r Record) mem.Ref {
	if tagOf(r) == longTag {
		return r + mem.Ref(longFraming+longLen(r))
	}
	return LikelyTail(r)
}

// LikelyTail is Tail for a guess at a record. It reads one byte, leads at most 256 further, and is wrong for long members.
func LikelyTail(r Record) mem.Ref {
	tag := mem.Ref(*mem.As[uint8](r))
	if tag >= codedTag {
		tag -= codedTag
	}
	return r + 1 + tag
}

// StaysShort reports whether a member's record is sure to be short, and so to start with a byte for its length.
func StaysShort(member []byte) bool { return len(member) < codedTag && !pattern.MayBeID(member) }

// PutShort is PutMember for such a member.
func PutShort(r Record, member []byte) mem.Ref {
	*mem.As[uint8](r) = uint8(len(member))
	return r + 1 + mem.Ref(copy((r+1).Bytes(len(member)), member))
}

// HeadBytes is the size of a record without its tail.
func HeadBytes(member []byte) int {
	if code := pattern.CodeID(new(Room), member); code != nil {
		return 1 + len(code)
	}
	return verbatimBytes(member)
}

func verbatimBytes(member []byte) int {
	if len(member) < codedTag {
		return 1 + len(member)
	}
	return longFraming + len(member)
}

// PutMember starts a record at r, and returns its Tail.
func PutMember(r Record, member []byte) mem.Ref {
	if code := pattern.CodeID(new(Room), member); code != nil {
		return putCode(r, code)
	}
	return putVerbatim(r, member)
}

func putCode(r Record, code []byte) mem.Ref {
	*mem.As[uint8](r) = uint8(codedTag + len(code))
	return r + 1 + mem.Ref(copy((r+1).Bytes(len(code)), code))
}

func putVerbatim(r Record, member []byte) mem.Ref {
	if len(member) < codedTag {
		return PutShort(r, member)
	}
	b := r.Bytes(longFraming + len(member))
	b[0] = longTag
	binary.LittleEndian.PutUint32(b[1:], uint32(len(member)))
	copy(b[longFraming:], member)
	return r + mem.Ref(len(b))
}
