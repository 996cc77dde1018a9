package value

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// An entry has its key's name either as it is, or as a code of the database's pattern.Table. That is chosen
// when the key is created, and shows nowhere else: a hash is always that of the name.

// A nameSize is the length of a plain name, or minus that of a code.
type nameSize int

const maxNarrowName = math.MaxInt8

func (s nameSize) coded() bool { return s < 0 }
func (s nameSize) bytes() int  { return int(max(s, -s)) }

type nameRoom [pattern.MaxBytes + pattern.SpareBytes]byte

// nameIn returns where an entry has its name.
func nameIn(entry mem.Ref) (mem.Ref, nameSize) {
	h := mem.As[header](entry)
	if h.meta&isWide == 0 {
		return entry + narrowHeaderBytes, nameSize(int8(h.lengths[0]))
	}
	// Only the last few numbers are negative, which leaves room for names of over 2 GB.
	size := binary.LittleEndian.Uint32((entry + narrowHeaderBytes).Bytes(4))
	return entry + wideHeaderBytes, nameSize(size+pattern.MaxCodeBytes) - pattern.MaxCodeBytes
}

// isNamed reports whether one of the Store's entries has a name.
func (s *Store) isNamed(entry mem.Ref, name []byte) bool {
	at, size := nameIn(entry)
	if size.coded() {
		return s.Common.patterns.Equal(at.Bytes(int(-size)), name)
	}
	return table.SameKey(at.Bytes(int(size)), name)
}

// hashOf returns the hash of an entry's name. The Common may be nil unless that is coded.
func (common *Common) hashOf(entry mem.Ref) uint64 {
	at, size := nameIn(entry)
	if !size.coded() {
		return table.Hash(at.Bytes(int(size)))
	}
	var small [64]byte // It is quicker to clear.
	code := at.Bytes(int(-size))
	if n := common.patterns.Spell(small[:], code); n+pattern.SpareBytes <= len(small) {
		return table.Hash(small[:n])
	}
	var room nameRoom
	return table.Hash(room[:common.patterns.Spell(room[:], code)])
}

func plainHashOf(entry mem.Ref) uint64 { return (*Common)(nil).hashOf(entry) }

// storedName returns the name of an existing key as its entry has it.
func (c *Cell) storedName() []byte {
	return (c.entry + mem.Ref(c.meta.headerBytes())).Bytes(c.nameSize.bytes())
}

// chooseName sets how a key that is about to be created will have its name, and returns that. It may use room.
func (c *Cell) chooseName(room *pattern.Room) []byte {
	if common := c.store.Common; common != nil {
		if code := common.patterns.Learn(room, c.key, c.hash); code != nil {
			c.nameSize = -nameSize(len(code))
			return code
		}
	}
	c.nameSize = nameSize(len(c.key))
	return c.key
}

// likelyNameBytes is what the name takes in the entry, or would if the key were created.
func (c *Cell) likelyNameBytes() int {
	if c.Exists() {
		return c.nameSize.bytes()
	}
	if common := c.store.Common; common != nil {
		if code := common.patterns.Code(new(pattern.Room), c.key); code != nil {
			return len(code)
		}
	}
	return len(c.key)
}

// peekName takes the name from the entry. A code is spelled out only if someone asks.
func (c *Cell) peekName() {
	if c.key, c.hash = nil, 0; !c.nameSize.coded() {
		c.key = c.storedName()
	}
}

// Name is the key. That of a peeked Cell is valid until the key changes or the Cell moves on.
func (c *Cell) Name() []byte {
	if c.key == nil {
		c.spellName()
	}
	return c.key
}

//go:noinline
func (c *Cell) spellName() {
	if !c.nameSize.coded() {
		return
	}
	if c.spelled == nil {
		c.spelled = new(nameRoom)
	}
	c.key = c.spelled[:c.store.Common.patterns.Spell(c.spelled[:], c.storedName())]
}

// MayStart is false for most keys whose names start otherwise, and then saves spelling those out.
func (c *Cell) MayStart(start pattern.Start) bool {
	return !c.nameSize.coded() || c.store.Common.patterns.MayHave(c.storedName(), start)
}

// Forget lets go of all that the Cell refers to, but for its room for names.
func (c *Cell) Forget() { *c = Cell{spelled: c.spelled} }

// AppendName appends Name, which saves a new peeked Cell an allocation. It may overwrite the spare capacity of dst.
func (c *Cell) AppendName(dst []byte) []byte {
	if c.key == nil && c.nameSize.coded() {
		start := len(dst)
		dst = slices.Grow(dst, len(nameRoom{}))
		return dst[:start+c.store.Common.patterns.Spell(dst[start:cap(dst)], c.storedName())]
	}
	return append(dst, c.key...)
}

// Hash is the key's hash. A peeked Cell has none.
func (c *Cell) Hash() uint64 { return c.hash }

// NameHash works out the hash of an existing key, which may be peeked.
func (c *Cell) NameHash() uint64 { return c.store.Common.hashOf(c.entry) }
