package array

import (
	"encoding/binary"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// A shape says how to read an element's payload, and how long that is:
//
//	0nnnnnnn   n bytes of text
//	1000nnnn   an integer
//	1kkknnnn   a decimal with k = 1 to 5 digits after the point, as the integer without the point
//	1110nnnn   a decimal with more: their number:1 | the integer
//	1111nnnn   a long text in an allocation of its own: reference:5 | length
//
// Integers are zigzag-coded. Every payload but a text ends in a little-endian
// number, so it may be padded with zeros to the length of its neighbours.
type shape uint8

const (
	maxInlineText = 127

	intKind    shape = 0x80
	scaledKind shape = 0xE0
	longKind   shape = 0xF0
	kindShift        = 4
	lengthMask shape = 0x0F

	maxScaleInShape = 5
	maxScale        = 24
	maxMantissa     = 1e18
)

func (s shape) bytes() int {
	if s < intKind {
		return int(s)
	}
	return int(s & lengthMask)
}

// kind is equal for shapes that differ only in padding.
func (s shape) kind() shape {
	if s < intKind {
		return s
	}
	return s &^ lengthMask
}

// holds reports whether a payload of another shape can be stored under this one.
func (s shape) holds(other shape) bool { return s.kind() == other.kind() && s >= other }

// payloadBytes adds up the lengths that shapes give, eight at a time.
func payloadBytes(shapes []byte) (total int) {
	const ones, evenBytes = 0x01010101_01010101, 0x00FF00FF_00FF00FF
	var sums uint64
	for ; len(shapes) >= 8; shapes = shapes[8:] {
		word := binary.LittleEndian.Uint64(shapes)
		word &^= (word >> 7 & ones) * uint64(^lengthMask)
		sums += word&evenBytes + word>>8&evenBytes
	}
	for _, s := range shapes {
		total += shape(s).bytes()
	}
	return total + int(sums*0x00010001_00010001>>48)
}

// readUint reads a little-endian number of at most eight bytes.
func readUint(b []byte) (n uint64) {
	if cap(b) >= 8 {
		return binary.LittleEndian.Uint64(b[:8]) & lowBytes(len(b))
	}
	for i, c := range b {
		n |= uint64(c) << (8 * i)
	}
	return n
}

// writeUint fills b with the low bytes of n.
func writeUint(b []byte, n uint64) {
	for i := range b {
		b[i] = byte(n)
		n >>= 8
	}
}

func lowBytes(n int) uint64  { return 1<<(8*uint(n)) - 1 }
func uintBytes(n uint64) int { return (bits.Len64(n) + 7) / 8 }

// An Element is a stored string. It is valid until its array changes.
type Element struct {
	payload []byte
	shape   shape
}

// Digits is room for the text of an element that is stored as a number.
type Digits [maxScale + number.MaxIntLen + 4]byte

// coded is room for any payload but a text.
type coded [mem.RefBytes + 8]byte

// encode returns text as an Element, which may refer to text or to room. A long one is allocated.
func encode(heap *mem.Heap, text []byte, room *coded) Element {
	if len(text) > maxInlineText {
		ref := heap.Alloc(len(text))
		bulk.Copy(ref.Bytes(len(text)), text)
		writeUint(room[:mem.RefBytes], uint64(ref))
		return room.finish(longKind, mem.RefBytes, uint64(len(text)))
	}
	if len(text) > 0 && text[0] <= '9' {
		if n, ok := number.ParseInt(text); ok {
			return room.finish(intKind, 0, zigzag(n))
		}
		switch mantissa, scale := parseDecimal(text); {
		case scale > maxScaleInShape:
			room[0] = byte(scale)
			return room.finish(scaledKind, 1, zigzag(mantissa))
		case scale > 0:
			return room.finish(intKind|shape(scale)<<kindShift, 0, zigzag(mantissa))
		}
	}
	return Element{text, shape(len(text))}
}

// finish ends a payload of which some bytes are written with a number.
func (c *coded) finish(kind shape, written int, n uint64) Element {
	binary.LittleEndian.PutUint64(c[written:], n)
	size := written + uintBytes(n)
	return Element{c[:size], kind | shape(size)}
}

func zigzag(n int64) uint64   { return uint64(n<<1 ^ n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// parseDecimal accepts only what Digits.format would print. The scale is zero for anything else.
func parseDecimal(text []byte) (mantissa int64, scale int) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	point := 0
	for i, c := range text {
		switch {
		case c-'0' <= 9 && mantissa < maxMantissa/10:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.' && point == 0 && i > 0:
			point = i
		default:
			return 0, 0
		}
	}
	scale = len(text) - 1 - point
	if point == 0 || point > 1 && text[0] == '0' || scale > maxScale || negative && mantissa == 0 {
		return 0, 0
	}
	if negative {
		mantissa = -mantissa
	}
	return mantissa, scale
}

// format writes a decimal at the end of d.
func (d *Digits) format(mantissa int64, scale int) []byte {
	at, rest := len(d), uint64(max(mantissa, -mantissa))
	for written := 0; written <= scale || rest > 0; written++ {
		if written == scale {
			at--
			d[at] = '.'
		}
		at--
		d[at], rest = '0'+byte(rest%10), rest/10
	}
	if mantissa < 0 {
		at--
		d[at] = '-'
	}
	return d[at:]
}

// ShortText is Text for an element that needs no decoding.
func (e Element) ShortText() (text []byte, ok bool) { return e.payload, e.shape < intKind }

// Text returns the element's text, for which it may use digits.
func (e Element) Text(digits *Digits) []byte {
	if e.shape < intKind {
		return e.payload
	}
	return e.decode(digits)
}

func (e Element) decode(digits *Digits) []byte {
	if n, ok := e.Int(); ok {
		return number.AppendInt(digits[:0], n)
	}
	if e.isLong() {
		return e.longRef().Bytes(e.longLen())
	}
	return digits.format(e.decimal())
}

// Int returns the integer that the element spells, if it does so in the one canonical way.
func (e Element) Int() (int64, bool) {
	if e.shape&^lengthMask != intKind {
		return 0, false
	}
	return unzigzag(readUint(e.payload)), true
}

// decimal returns a scale of zero unless the element is stored as a decimal.
func (e Element) decimal() (mantissa int64, scale int) {
	switch kind := e.shape.kind(); {
	case !e.isDecimal():
		return 0, 0
	case kind == scaledKind:
		return unzigzag(readUint(e.payload[1:])), int(e.payload[0])
	default:
		return unzigzag(readUint(e.payload)), int(kind&^intKind) >> kindShift
	}
}

func (e Element) isDecimal() bool  { return e.shape > intKind|lengthMask && e.shape < longKind }
func (e Element) isLong() bool     { return e.shape >= longKind }
func (e Element) longRef() mem.Ref { return (*mem.PackedRef)(e.payload).Get() }
func (e Element) longLen() int     { return int(readUint(e.payload[mem.RefBytes:])) }
