// Package str is the string type.
//
// A short string is packed as its bytes, or, if it is a canonical integer, as
// that number in the fewest bytes (little-endian, two's complement). A long one is an Object.
package str

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/number"
	"github.com/redstartdb/redstart/internal/value"
)

const (
	textForm value.Form = iota
	intForm
)

// A String is a view of a key that holds a string or is missing.
type String struct{ cell *value.Cell }

// Of returns the view of a key.
func Of(cell *value.Cell) String { return String{cell} }

// Digits is room for the text of a string that is stored as a number.
type Digits [number.MaxIntLen + 1]byte

// Bytes returns the string, which is valid until the key or digits changes.
func (s String) Bytes(digits *Digits) []byte {
	switch s.cell.Form() {
	case textForm:
		return s.cell.Packed()
	case intForm:
		return number.AppendInt(digits[:0], unpackInt(s.cell.Packed()))
	}
	l := s.cell.Object().(*long)
	return l.data.Bytes(l.len)
}

// Int returns the string as an integer, if it is one.
func (s String) Int() (int64, bool) {
	if s.cell.Form() == intForm {
		return unpackInt(s.cell.Packed()), true
	}
	return number.ParseInt(s.Bytes(nil))
}

// Set replaces whatever the key holds, and its expiry.
func (s String) Set(text []byte, expireAt int64) {
	if n, ok := number.ParseInt(text); ok {
		s.SetInt(n, expireAt)
	} else if len(text) <= value.MaxPackedBytes {
		copy(s.cell.PutExpiring(value.String, textForm, len(text), expireAt), text)
	} else {
		s.cell.PutObject(value.String, newLong(s.cell.Heap(), text))
		s.cell.SetExpireAt(expireAt)
	}
}

// SetInt is Set for an integer.
func (s String) SetInt(n, expireAt int64) {
	packed := s.cell.PutExpiring(value.String, intForm, bits.Len64(uint64(n^n>>63))/8+1, expireAt)
	for i := range packed {
		packed[i], n = byte(n), n>>8
	}
}

func unpackInt(packed []byte) int64 {
	n := int64(int8(packed[len(packed)-1]))
	for i := len(packed) - 2; i >= 0; i-- {
		n = n<<8 | int64(packed[i])
	}
	return n
}

// A long is a string in an allocation of its own.
type long struct {
	data mem.Ref
	len  int
}

func newLong(heap *mem.Heap, text []byte) *long {
	l := &long{heap.Alloc(len(text)), len(text)}
	copy(l.data.Bytes(l.len), text)
	return l
}

func (l *long) Flat()                             {}
func (l *long) Len() int                          { return l.len }
func (l *long) Size() int                         { return l.data.Size() }
func (l *long) Encoding() string                  { return "raw" }
func (l *long) Clone(heap *mem.Heap) value.Object { return newLong(heap, l.data.Bytes(l.len)) }
func (l *long) Free(heap *mem.Heap)               { heap.Free(l.data) }

func (l *long) Compact(heap *mem.Heap, _ uint64) uint64 {
	l.data = heap.Relocate(l.data)
	return 0
}
