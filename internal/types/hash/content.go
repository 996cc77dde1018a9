package hash

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// A Content is what a field holds, in both shapes: [expiryTag | time:6] | value.
// The value starts with a tag:
//
//	0-121      a short text    length | text
//	122        a long id       tag | length:1 | its pattern.CodeID; only in a large hash
//	123        a wide integer  tag | 8 bytes
//	124        compressed      see cold.go; nothing outside the package meets it
//	126        a medium text   tag | length:2 | text
//	127        a long text     tag | length:8 | text
//	1wwwvvvv   an integer      tag | w bytes
//
// The tag holds an integer's lowest four bits. One that is negative or has over 60 bits is
// wide, unless its text is shorter. Numbers are little-endian. A Content is valid until the hash changes.
type Content []byte

const (
	idTag     = 122
	wideTag   = 123
	coldTag   = 124
	expiryTag = 125
	mediumTag = 126
	longTag   = 127
	intTag    = 0x80

	expiryBytes   = 1 + 6
	idFraming     = 1 + 1
	mediumFraming = 1 + 2
	longFraming   = 1 + 8
	wideBytes     = 1 + 8

	intLimit = 1 << (4 + 7*8)
)

// sizeByTag is the size of a Content that starts with a tag, or zero if the tag does not tell.
var sizeByTag = func() (sizes [256]uint8) {
	for tag := range sizes {
		if tag < idTag {
			sizes[tag] = uint8(1 + tag)
		} else if tag >= intTag {
			sizes[tag] = uint8(1 + tag>>4&7)
		}
	}
	sizes[wideTag] = wideBytes
	return sizes
}()

// contentSize is the size of the Content that b starts with. It reads only the framing.
func contentSize(b []byte) int {
	if size := sizeByTag[b[0]]; size != 0 {
		return int(size)
	}
	return framedSize(b)
}

func framedSize(b []byte) int {
	switch b[0] {
	case expiryTag:
		return expiryBytes + contentSize(b[expiryBytes:])
	case idTag:
		return idFraming + int(b[1])
	case mediumTag, coldTag:
		return mediumFraming + int(binary.LittleEndian.Uint16(b[1:]))
	}
	return longFraming + int(binary.LittleEndian.Uint64(b[1:]))
}

// ExpireAt is when the field expires, in Unix milliseconds, or zero for never.
func (c Content) ExpireAt() int64 {
	if c[0] != expiryTag {
		return 0
	}
	return int64(binary.LittleEndian.Uint32(c[1:])) | int64(binary.LittleEndian.Uint16(c[5:]))<<32
}

func (c Content) putExpireAt(at int64) {
	c[0] = expiryTag
	binary.LittleEndian.PutUint32(c[1:], uint32(at))
	binary.LittleEndian.PutUint16(c[5:], uint16(at>>32))
}

// DueBefore reports whether the field has an expiry, and that is before now.
func (c Content) DueBefore(now int64) bool { return c[0] == expiryTag && c.ExpireAt() < now }

// Value returns the field's value.
func (c Content) Value() value.Element {
	text, n, isInt := c.Parts()
	return value.Element{Text: text, Int: n, IsInt: isInt}
}

// Parts is Value for hot paths: the compiler keeps these in registers, but not an Element.
func (c Content) Parts() (text []byte, n int64, isInt bool) {
	if c[0] == expiryTag {
		c = c[expiryBytes:]
	}
	switch tag := c[0]; {
	case tag < idTag:
		return c[1:], 0, false
	case tag >= intTag:
	case tag == wideTag:
		return nil, int64(binary.LittleEndian.Uint64(c[1:])), true
	case tag == idTag:
		return copyID(c), 0, false
	case tag == mediumTag:
		return c[mediumFraming:], 0, false
	case tag == longTag:
		return c[longFraming:], 0, false
	}
	for i := len(c) - 1; i > 0; i-- {
		n = n<<8 | int64(c[i])
	}
	return nil, n<<4 | int64(c[0]&15), true
}

// IsID reports whether the value is stored as a code, for which Parts allocates.
func (c Content) IsID() bool { return c[0] == idTag || c[0] == expiryTag && c[expiryBytes] == idTag }

// SpellID returns a value that IsID, in room.
func (c Content) SpellID(room *pattern.IDRoom) []byte {
	if c[0] == expiryTag {
		c = c[expiryBytes:]
	}
	return pattern.SpellID(room, c[idFraming:])
}

//go:noinline
func copyID(c Content) []byte { return bytes.Clone(c.SpellID(new(pattern.IDRoom))) }

// Int returns the value if it spells an integer.
func (c Content) Int() (int64, bool) {
	text, n, isInt := c.Parts()
	if isInt {
		return n, true
	}
	return number.ParseInt(text)
}

// A draft is a Content that is about to be written.
type draft struct {
	text     []byte
	n        int64
	isInt    bool
	isID     bool // set by measureForLarge
	expireAt int64
	size     int // set by measure
}

// measure picks the form of the value, and works out the size.
func (d *draft) measure() {
	if !d.isInt {
		d.n, d.isInt = number.ParseInt(d.text)
	}
	switch {
	case !d.isInt:
		d.size = framingOf(len(d.text)) + len(d.text)
	case uint64(d.n) >= intLimit:
		d.size = min(1+number.IntLen(d.n), wideBytes)
	default:
		d.size = 1 + (bits.Len64(uint64(d.n)>>4)+7)/8
	}
	if d.expireAt != 0 {
		d.size += expiryBytes
	}
}

// measureForLarge follows measure, and has a UUID or digest stored as a code. Reading that makes a copy, which shorter ids are not worth.
func (d *draft) measureForLarge() {
	const minBytes = 32
	if len(d.text) < minBytes {
		return
	}
	if code := pattern.CodeID(new(pattern.IDRoom), d.text); code != nil {
		d.isID, d.size = true, d.size-framingOf(len(d.text))-len(d.text)+idFraming+len(code)
	}
}

func framingOf(textBytes int) int {
	switch {
	case textBytes < idTag:
		return 1
	case textBytes <= math.MaxUint16:
		return mediumFraming
	}
	return longFraming
}

// write fills dst, which has the draft's size.
func (d *draft) write(dst Content) {
	if d.expireAt != 0 {
		dst.putExpireAt(d.expireAt)
		dst = dst[expiryBytes:]
	}
	switch n := d.n; {
	case d.isID:
		dst[0], dst[1] = idTag, byte(copy(dst[idFraming:], pattern.CodeID(new(pattern.IDRoom), d.text)))
	case !d.isInt:
		writeText(dst, d.text)
	case len(dst) == wideBytes:
		dst[0] = wideTag
		binary.LittleEndian.PutUint64(dst[1:], uint64(n))
	case uint64(n) >= intLimit:
		var digits value.Digits
		writeText(dst, number.AppendInt(digits[:0], n))
	default:
		dst[0] = intTag | byte(len(dst)-1)<<4 | byte(n)&15
		for i := 1; i < len(dst); i++ {
			dst[i] = byte(n >> (8*uint(i) - 4))
		}
	}
}

func writeText(dst, text []byte) {
	framing := framingOf(len(text))
	if len(text) < bulk.ColdBytes {
		copy(dst[framing:], text)
	} else {
		bulk.Store(dst[framing:], text)
	}
	switch framing {
	case mediumFraming:
		dst[0] = mediumTag
		binary.LittleEndian.PutUint16(dst[1:], uint16(len(text)))
	case longFraming:
		dst[0] = longTag
		binary.LittleEndian.PutUint64(dst[1:], uint64(len(text)))
	default:
		dst[0] = byte(len(text))
	}
}
