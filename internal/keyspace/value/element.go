package value

import "github.com/redstartdb/redstart/internal/base/number"

// An Element is a string in a collection, which may keep it as the integer that it spells.
type Element struct {
	Text  []byte // borrowed, and only meaningful unless IsInt
	Int   int64
	IsInt bool
}

// Digits is room for the text of an integer.
type Digits [number.MaxIntLen + 1]byte

// IntElement is the Element that spells n.
func IntElement(n int64) Element { return Element{Int: n, IsInt: true} }

// Bytes returns the element's text, for which it may use digits.
func (e Element) Bytes(digits *Digits) []byte {
	if e.IsInt {
		return number.AppendInt(digits[:0], e.Int)
	}
	return e.Text
}

// Len is the length of the element's text.
func (e Element) Len() int {
	if e.IsInt {
		return number.IntLen(e.Int)
	}
	return len(e.Text)
}

// Append appends the element's text.
func (e Element) Append(dst []byte) []byte {
	if e.IsInt {
		return number.AppendInt(dst, e.Int)
	}
	return append(dst, e.Text...)
}
