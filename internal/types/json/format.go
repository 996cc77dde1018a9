package json

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/keyspace/value/vocabulary"
)

// The packed form. Numbers are little-endian.
//
//	value    tag | [length] | payload          the tag says how long the payload, or its length, is
//	array    count | value ...
//	object   count | name value ...            in the order of insertion
//	uniform  tag | payload ...                 an array of numbers that share one tag
//	name     0-63 | text                       of that length, with nothing to escape
//	         64 | length:varint | text
//	         65-239                            one of the first words of the vocabulary
//	         240-255 | byte                    any word
//
// The payload of a container is called a run. What does not fit in a run is kept in a node
// (node.go), and the value holds its address. Only a Builder's output has oversize values in place.
type tag uint8

const (
	tagNone tag = iota
	tagNull
	tagFalse
	tagTrue
	tagUint    // above the largest int64
	tagFloat64 // the bits
	tagFloat32 // those of a number that loses nothing by it

	// Numbers that were rounded to a Precision. They only occur in uniform arrays.
	tagSingle
	tagHalf
	tagBrain

	tagLongString
	tagWideArray
	tagWideObject

	tagInt     tag = 16 // plus the bytes less one
	tagDecimal tag = 24 // likewise. The payload is 16 times the digits, plus the decimal places less one.

	// These have a length of 1, 2 or 4 bytes, as their low bits say.
	tagPlain   tag = 32 // a string with nothing to escape
	tagEscaped tag = 36
	tagArray   tag = 40
	tagObject  tag = 44
	tagUniform tag = 48

	tagShort tag = 64  // plus the length of a plain string
	tagSmall tag = 128 // plus an integer below 128
)

const (
	mediumBit   tag = 1
	oversizeBit tag = 2 // The value, or one inside it, needs a node.

	maxRunBytes = 4 << 10
	maxRunItems = 128 // unless it is uniform
	manyItems   = math.MaxUint8

	maxShortBytes = 63
	addressBytes  = 8

	longName      = maxShortBytes + 1
	firstWordName = longName + 1
	anyWordName   = 256 - vocabulary.MaxWords>>8

	hasLength = math.MaxUint8
)

// MaxDepth is the most containers that lie inside each other.
const MaxDepth = 127

var memberNames vocabulary.Vocabulary

var payloadBytes, kinds = func() (sizes [256]uint8, kinds [256]Kind) {
	define := func(t tag, k Kind, size int) { sizes[t], kinds[t] = uint8(size), k }
	define(tagNull, Null, 0)
	define(tagFalse, Bool, 0)
	define(tagTrue, Bool, 0)
	for t, size := range map[tag]int{tagUint: 8, tagFloat64: 8, tagFloat32: 4, tagSingle: 4, tagHalf: 2, tagBrain: 2} {
		define(t, Float, size)
	}
	define(tagLongString, String, addressBytes)
	define(tagWideArray, Array, addressBytes)
	define(tagWideObject, Object, addressBytes)
	for i := range tag(8) {
		define(tagInt+i, Integer, int(i)+1)
		define(tagDecimal+i, Float, int(i)+1)
	}
	for t, k := range map[tag]Kind{tagPlain: String, tagEscaped: String, tagArray: Array, tagObject: Object, tagUniform: Array} {
		for i := range tag(3) {
			define(t+i, k, hasLength)
		}
	}
	for i := range tag(maxShortBytes + 1) {
		define(tagShort+i, String, int(i))
	}
	for i := range tag(128) {
		define(tagSmall+i, Integer, 0)
	}
	return sizes, kinds
}()

// family leaves out the size of the length.
func (t tag) family() tag { return t &^ (mediumBit | oversizeBit) }

func (t tag) width() int     { return int(payloadBytes[t]) }
func (t tag) isNode() bool   { return t-tagLongString <= tagWideObject-tagLongString }
func (t tag) isNarrow() bool { return t-tagSingle <= tagBrain-tagSingle }

// bounds returns where the payload of the value that starts at b[at] starts and ends.
func bounds(b []byte, at int) (start, end int) {
	switch t := tag(b[at]); {
	case t >= tagSmall:
		return at + 1, at + 1
	case t.width() != hasLength:
		return at + 1, at + 1 + t.width()
	case t&oversizeBit != 0:
		return at + 5, at + 5 + int(binary.LittleEndian.Uint32(b[at+1:]))
	case t&mediumBit != 0:
		return at + 3, at + 3 + int(b[at+1]) + int(b[at+2])<<8
	}
	return at + 2, at + 2 + int(b[at+1])
}

// skipItems returns the offset that is n items after another in a run that is not uniform.
// It is the inner loop of most commands, so it takes the common cases without a call.
func skipItems(b []byte, at, n int, named bool) int {
	for ; n > 0; n-- {
		if named {
			switch first := int(b[at]); {
			case first < longName:
				at += 1 + first
			case first >= anyWordName:
				at += 2
			case first >= firstWordName:
				at++
			default:
				_, at = nameAt(b, at)
			}
		}
		switch t := tag(b[at]); {
		case t >= tagSmall:
			at++
		case t == tagObject || t == tagArray:
			at += 2 + int(b[at+1])
		case t.width() != hasLength:
			at += 1 + t.width()
		default:
			_, at = bounds(b, at)
		}
	}
	return at
}

// valueAt returns the value that starts at b[at], and where it ends.
func valueAt(b []byte, at int) (v Value, end int) {
	start, end := bounds(b, at)
	return Value{b[start:end], tag(b[at])}, end
}

// nameAt returns the name that starts at b[at], and where it ends.
func nameAt(b []byte, at int) (name []byte, end int) {
	switch first := int(b[at]); {
	case first >= anyWordName:
		return memberNames.Word((first-anyWordName)<<8 | int(b[at+1])), at + 2
	case first >= firstWordName:
		return memberNames.Word(first - firstWordName), at + 1
	case first < longName:
		return b[at+1 : at+1+first], at + 1 + first
	}
	n, size := binary.Uvarint(b[at+1:])
	at += 1 + size
	return b[at : at+int(n)], at + int(n)
}

// appendName takes the name's table.Hash, and whether it has nothing to escape.
func appendName(dst, name []byte, hash uint64, plain bool) []byte {
	if !plain || len(name) > maxShortBytes {
		return append(binary.AppendUvarint(append(dst, longName), uint64(len(name))), name...)
	}
	if vocabulary.Admits(name) {
		switch number, ok := memberNames.Number(name, hash); {
		case ok && number < anyWordName-firstWordName:
			return append(dst, byte(firstWordName+number))
		case ok:
			return append(dst, byte(anyWordName+number>>8), byte(number))
		}
	}
	return append(append(dst, byte(len(name))), name...)
}

// maxHeaderBytes is the most that a value takes beside its payload.
const maxHeaderBytes = 5

// appendHeader starts a value that has a length. The tag's oversizeBit is kept.
func appendHeader(dst []byte, t tag, length int) []byte {
	switch {
	case t&oversizeBit != 0 || length > maxRunBytes:
		return binary.LittleEndian.AppendUint32(append(dst, byte(t.family()|oversizeBit)), uint32(length))
	case length > math.MaxUint8:
		return append(dst, byte(t.family()|mediumBit), byte(length), byte(length>>8))
	}
	return append(dst, byte(t.family()), byte(length))
}

// appendValue appends a copy of v, which shares its nodes.
func appendValue(dst []byte, v Value) []byte {
	switch {
	case v.tag.width() == hasLength:
		return append(appendHeader(dst, v.tag, len(v.b)), v.b...)
	case v.tag.isNarrow():
		return appendFloat(dst, v.Float())
	}
	return append(append(dst, byte(v.tag)), v.b...)
}

// isPlain reports whether JSON spells a text as it is.
func isPlain(text []byte) bool { return plainPrefix(text, 0) == len(text) }

// textValue returns a string that shares the text.
func textValue(text []byte, plain bool) Value {
	t := tagEscaped
	switch {
	case plain && len(text) <= maxShortBytes:
		return Value{text, tagShort + tag(len(text))}
	case plain:
		t = tagPlain
	}
	if len(text) > maxRunBytes {
		t |= oversizeBit
	}
	return Value{text, t}
}

func (v Value) isOversize() bool { return v.tag.width() == hasLength && v.tag&oversizeBit != 0 }
