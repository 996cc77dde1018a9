package hash

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/value"
)

// A Content is what a field holds, in both shapes: [expiryTag | time:6] | value.
// The value starts with a tag:
//
//	0-124      a short text    length | text
//	126        a medium text   tag | length:2 | text
//	127        a long text     tag | length:8 | text
//	1wwwvvvv   an integer      tag | w bytes
//
// The tag holds an integer's lowest four bits. Negative and huge integers are
// kept as text. Numbers are little-endian. A Content is valid until the hash changes.
type Content []byte

const (
	expiryTag = 125
	mediumTag = 126
	longTag   = 127
	intTag    = 0x80

	expiryBytes   = 1 + 6
	mediumFraming = 1 + 2
	longFraming   = 1 + 8

	intLimit = 1 << (4 + 7*8)
)

// sizeByTag is the size of a Content that starts with a tag, or zero if the tag does not tell.
var sizeByTag = func() (sizes [256]uint8) {
	for tag := range sizes {
		if tag < expiryTag {
			sizes[tag] = uint8(1 + tag)
		} else if tag >= intTag {
			sizes[tag] = uint8(1 + tag>>4&7)
		}
	}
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
	case mediumTag:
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
	if c[0] == expiryTag {
		c = c[expiryBytes:]
	}
	switch tag := c[0]; {
	case tag < expiryTag:
		return value.Element{Text: c[1:]}
	case tag == mediumTag:
		return value.Element{Text: c[mediumFraming:]}
	case tag == longTag:
		return value.Element{Text: c[longFraming:]}
	}
	var high int64
	for i := len(c) - 1; i > 0; i-- {
		high = high<<8 | int64(c[i])
	}
	return value.IntElement(high<<4 | int64(c[0]&15))
}

// A draft is a Content that is ready to be written.
type draft struct {
	value    value.Element
	expireAt int64
	size     int
}

func draftOf(v value.Element, expireAt int64) draft {
	size := 0
	if n, ok := v.Integer(); ok && uint64(n) < intLimit {
		v, size = value.IntElement(n), 1+(bits.Len64(uint64(n)>>4)+7)/8
	} else {
		size = framingOf(v.Len()) + v.Len()
	}
	if expireAt != 0 {
		size += expiryBytes
	}
	return draft{v, expireAt, size}
}

func framingOf(textBytes int) int {
	switch {
	case textBytes < expiryTag:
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
	switch n := d.value.Int; {
	case !d.value.IsInt:
		writeText(dst, d.value.Text)
	case uint64(n) >= intLimit:
		var digits value.Digits
		writeText(dst, d.value.Bytes(&digits))
	default:
		dst[0] = intTag | byte(len(dst)-1)<<4 | byte(n)&15
		for i := 1; i < len(dst); i++ {
			dst[i] = byte(n >> (8*uint(i) - 4))
		}
	}
}

func writeText(dst, text []byte) {
	framing := framingOf(len(text))
	switch copy(dst[framing:], text); framing {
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
