package pattern

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
)

// A text that ends in a long id, which is a UUID or a run of digits, has a code that needs no Table:
//
//	length of the prefix:5 bits, upper case:1 bit, form:2 bits | prefix | the digits, in four bits each
type idForm uint8

const (
	evenDigits idForm = iota
	oddDigits
	uuid

	formMask       = 0b11
	upperCaseBit   = 0b100
	prefixShift    = 3
	maxPrefixBytes = 0xFF >> prefixShift

	uuidBytes, uuidDigits = 36, 32
	// Spelling a text out takes time, which a few bytes of a longer text are not worth.
	minDigits, minPrefixedDigits, maxDigits = 9, 16, 64

	// MaxIDCodeBytes bounds the codes of ids.
	MaxIDCodeBytes = 1 + maxPrefixBytes + maxDigits/2
)

// An IDRoom takes the text of any id, or its code.
type IDRoom [maxPrefixBytes + maxDigits + wordBytes]byte

var isHex = func() (is [256]bool) {
	for _, c := range "0123456789abcdefABCDEF" {
		is[c] = true
	}
	return is
}()

// MayBeID is false for most texts that CodeID has no code for, and is inlined.
func MayBeID(text []byte) bool {
	at := len(text) - minDigits
	return at >= 0 && isHex[text[at]] && isHex[text[at+1]] && isHex[text[at+2]]
}

// CodeID returns the code of a text, in room, or nil if it does not end in an id.
func CodeID(room *IDRoom, text []byte) []byte {
	if !MayBeID(text) {
		return nil
	}
	if code := codeIDInCase(room, text, 0); code != nil {
		return code
	}
	return codeIDInCase(room, text, upperCaseBit)
}

func gapOf(head uint8) uint8 { return letterGap[lowerHex+head&upperCaseBit/upperCaseBit] }

func codeIDInCase(room *IDRoom, text []byte, head uint8) []byte {
	form, gap := uuid, gapOf(head)
	var plain [uuidDigits]byte
	prefix, digits := len(text)-uuidBytes, plain[:]
	if prefix < 0 || !withoutDashes(&plain, text[prefix:]) || hexAtEnd(digits, gap) < uuidDigits {
		n := hexAtEnd(text, gap)
		prefix, digits, form = len(text)-n, text[len(text)-n:], idForm(n%2)
		if n < minDigits || prefix > 0 && n < minPrefixedDigits {
			return nil
		}
	}
	if prefix > maxPrefixBytes {
		return nil
	}
	room[0] = uint8(prefix)<<prefixShift | head | uint8(form)
	code := room[1+copy(room[1:], text[:prefix]):]
	for at := 0; at < len(digits); at += wordBytes {
		from, shift := wordFor(at, len(digits), wordBytes)
		binary.LittleEndian.PutUint32(code[at/2:], squeeze(valuesOf(binary.LittleEndian.Uint64(digits[from:])>>(shift&63))))
	}
	return room[:1+prefix+(len(digits)+1)/2]
}

// withoutDashes reports whether a text has dashes where a UUID does, and copies the rest.
func withoutDashes(dst *[uuidDigits]byte, text []byte) bool {
	t := (*[uuidBytes]byte)(text)
	if t[8] != '-' || t[13] != '-' || t[18] != '-' || t[23] != '-' {
		return false
	}
	order := binary.LittleEndian
	order.PutUint64(dst[0:], order.Uint64(t[0:]))
	order.PutUint64(dst[8:], uint64(order.Uint32(t[9:]))|uint64(order.Uint32(t[14:]))<<32)
	order.PutUint64(dst[16:], uint64(order.Uint32(t[19:]))|uint64(order.Uint32(t[24:]))<<32)
	order.PutUint64(dst[24:], order.Uint64(t[28:]))
	return true
}

// hexAtEnd counts the digits at the end of a text of at least a word, up to maxDigits.
func hexAtEnd(text []byte, gap uint8) (n int) {
	for limit := min(len(text), maxDigits); n < limit; {
		from := max(len(text)-n-wordBytes, 0)
		word := binary.LittleEndian.Uint64(text[from:])
		if wrong := word ^ spellHex(valuesOf(word), gap); wrong != 0 {
			return len(text) - from - (bits.Len64(wrong)+7)/8
		}
		n = len(text) - from
	}
	return n
}

func spellHex(values uint64, gap uint8) uint64 { return '0'*eachByte + raised(values, gap) }

func hexWord(code []byte, gap uint8) uint64 {
	return spellHex(spread(binary.LittleEndian.Uint32(code)), gap)
}

// SpellID returns the text of a code, in room. It overwrites up to a word after that.
func SpellID(room *IDRoom, code []byte) []byte {
	head, order := code[0], binary.LittleEndian
	prefix, gap := int(head>>prefixShift), gapOf(head)
	if prefix > 0 {
		copy(room[:], code[1:1+prefix])
	}
	text, digits := room[prefix:], code[1+prefix:]
	if idForm(head&formMask) == uuid {
		spellUUID((*[uuidBytes]byte)(text), (*[uuidDigits / 2]byte)(digits), gap)
		return room[:prefix+uuidBytes]
	}
	last := len(digits) - codeWordBytes // It may overlap the one before.
	for at := 0; at < last; at += codeWordBytes {
		order.PutUint64(text[2*at:], hexWord(digits[at:], gap))
	}
	order.PutUint64(text[2*last:], hexWord(digits[last:], gap))
	return room[:prefix+2*len(digits)-int(head&formMask)]
}

func spellUUIDByWords(t *[uuidBytes]byte, d *[uuidDigits / 2]byte, gap uint8) {
	order := binary.LittleEndian
	second, third := hexWord(d[4:], gap), hexWord(d[8:], gap)
	order.PutUint64(t[0:], hexWord(d[0:], gap))
	order.PutUint64(t[8:], '-'|second&0xFFFF_FFFF<<8|'-'<<40|second>>32<<48)
	order.PutUint64(t[16:], second>>48|'-'<<16|third&0xFFFF_FFFF<<24|'-'<<56)
	order.PutUint32(t[24:], uint32(third>>32))
	order.PutUint64(t[28:], hexWord(d[12:], gap))
}

// CompareID is bytes.Compare for the text of a code.
func CompareID(code, other []byte) int {
	if head := code[0]; head>>prefixShift == 0 && len(other) >= wordBytes {
		if ours, theirs := bits.ReverseBytes64(hexWord(code[1:], gapOf(head))), binary.BigEndian.Uint64(other); ours != theirs {
			return cmp.Compare(ours, theirs)
		}
	}
	return bytes.Compare(SpellID(new(IDRoom), code), other)
}
