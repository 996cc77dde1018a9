package stream

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// An entry is laid out as follows, with head, step and pairs in uvarints:
//
//	entry = head step body
//	head  = body length << 3 | ownNames | kind of step
//	step  = how the ID follows from that of the entry before, in 0 to 2 numbers
//	body  = value...                    with the names of its chunk
//	      | pairs (name value)...       with ownNames
//
// A name is text, and a value is text or the integer that the text spells:
//
//	0xxxxxxx             0 to 127
//	10xxxxxx text        up to 63 bytes
//	110xxxxx xxxxxxxx    up to 8191
//	11100nnn bytes       any integer, in n+1 bytes, zigzagged and little-endian
//	11111111 uvarint text
const (
	stepNext   = iota // the sequence number grows by one
	stepSeq           // the sequence number grows by a number
	stepMs            // the time grows by a number, and the sequence number is zero
	stepMsSeq         // the time grows by a number, and the sequence number is another
	stepMask   = 3
	ownNames   = 4
	headShift  = 3
	shortText  = 0x80
	mediumInt  = 0xC0
	longInt    = 0xE0
	longText   = 0xFF
	maxItemTag = 1 + binary.MaxVarintLen32
	maxPrefix  = binary.MaxVarintLen32 + 2*binary.MaxVarintLen64 // head and step
)

// An Entry reads one entry's fields in order. It is valid until the stream changes.
type Entry struct {
	ID     ID
	Pairs  int
	names  mem.Ref // zero if they lie among the values
	values mem.Ref
}

// Name returns the next field's name. Call Value before calling it again.
func (e *Entry) Name() (name []byte) {
	if e.names == 0 {
		name, e.values = textAt(e.values)
	} else {
		name, e.names = textAt(e.names)
	}
	return name
}

// Value returns the value of the field just named: text, or if that is nil, the integer n.
func (e *Entry) Value() (text []byte, n int64) {
	at := e.values
	switch tag := byteAt(at); {
	case tag < shortText:
		e.values = at + 1
		return nil, int64(tag)
	case tag < mediumInt || tag == longText:
		text, e.values = textAt(at)
		return text, 0
	case tag < longInt:
		e.values = at + 2
		return nil, int64(tag-mediumInt)<<8 | int64(byteAt(at+1))
	default:
		var zigzag uint64
		size := mem.Ref(tag-longInt) + 1
		for i := size; i > 0; i-- {
			zigzag = zigzag<<8 | uint64(byteAt(at+i))
		}
		e.values = at + 1 + size
		return nil, int64(zigzag>>1) ^ -int64(zigzag&1)
	}
}

// Fields is room in which to spell out entries.
type Fields struct {
	texts  [][]byte
	digits []byte
}

// Of returns an entry's names and values in turn. They are valid until the next call, or a change to the stream.
func (f *Fields) Of(e Entry) [][]byte {
	f.texts, f.digits = slices.Grow(f.texts[:0], 2*e.Pairs), f.digits[:0]
	for range e.Pairs {
		name := e.Name()
		text, n := e.Value()
		if start := len(f.digits); text == nil {
			f.digits = number.AppendInt(f.digits, n)
			text = f.digits[start:]
		}
		f.texts = append(f.texts, name, text)
	}
	return f.texts
}

func byteAt(at mem.Ref) byte { return *mem.As[byte](at) }

func uvarintAt(at mem.Ref) (n uint64, next mem.Ref) {
	for shift := uint(0); ; shift += 7 {
		b := byteAt(at)
		at++
		if n |= uint64(b&0x7F) << (shift & 63); b < 0x80 {
			return n, at
		}
	}
}

func textAt(at mem.Ref) (text []byte, next mem.Ref) {
	n := uint64(byteAt(at) - shortText)
	if at++; n == longText-shortText {
		n, at = uvarintAt(at)
	}
	return at.Bytes(int(n)), at + mem.Ref(n)
}

func appendText(dst, text []byte) []byte {
	if len(text) < mediumInt-shortText {
		return append(append(dst, shortText|byte(len(text))), text...)
	}
	dst = slices.Grow(binary.AppendUvarint(append(dst, longText), uint64(len(text))), len(text))
	bulk.Store(dst[len(dst):cap(dst)], text)
	return dst[:len(dst)+len(text)]
}

func appendInt(dst []byte, n int64) []byte {
	switch {
	case uint64(n) < shortText:
		return append(dst, byte(n))
	case uint64(n) < (longInt-mediumInt)<<8:
		return append(dst, mediumInt|byte(n>>8), byte(n))
	}
	zigzag := uint64(n<<1 ^ n>>63)
	dst = append(dst, longInt|byte((bits.Len64(zigzag)-1)/8))
	for ; zigzag != 0; zigzag >>= 8 {
		dst = append(dst, byte(zigzag))
	}
	return dst
}

// appendStep appends the step between two IDs, and returns its kind.
func appendStep(dst []byte, from, to ID) (_ []byte, kind uint64) {
	switch {
	case to.Ms != from.Ms && to.Seq == 0:
		return binary.AppendUvarint(dst, to.Ms-from.Ms), stepMs
	case to.Ms != from.Ms:
		return binary.AppendUvarint(binary.AppendUvarint(dst, to.Ms-from.Ms), to.Seq), stepMsSeq
	case to.Seq != from.Seq+1:
		return binary.AppendUvarint(dst, to.Seq-from.Seq), stepSeq
	}
	return dst, stepNext
}

// A boundary lies before or after an entry of a chunk.
type boundary struct {
	at     mem.Ref // where the next entry starts
	before ID      // what that entry's step starts from
}

// next decodes the entry at p. It returns the boundary after it, which holds its ID, and its head.
func (p boundary) next() (after boundary, head uint64) {
	head, at := uvarintAt(p.at)
	id, n := p.before, uint64(1)
	if head&stepMask != stepNext {
		n, at = uvarintAt(at)
	}
	if head&stepMask < stepMs {
		id.Seq += n
	} else if id = (ID{Ms: id.Ms + n}); head&stepMask == stepMsSeq {
		id.Seq, at = uvarintAt(at)
	}
	return boundary{at + mem.Ref(head>>headShift), id}, head
}

// body is where the body starts of the entry that ends at p.
func (p boundary) body(head uint64) mem.Ref { return p.at - mem.Ref(head>>headShift) }
