// Package str is the string type, which bitmaps and HyperLogLogs are too.
//
// A string has one of four shapes:
//
//	text     packed: its bytes
//	integer  packed: the number that it spells, in 1 to 8 little-endian bytes
//	ascii    packed: short text, in seven bits to the byte; see ascii.go
//	large    an Object, for what is set to mem.LendableBytes or more, or outgrows an entry; see large.go
//
// Text that was edited into a number stays text. Packed text grows through the
// allocator's size classes, which are geometric, so appending is amortised in every shape.
package str

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	textForm value.Form = iota
	integerForm
	asciiForm
)

// A String is the value of a key that is a string, or missing and so empty.
// Set, SetInt and Overwrite take a key of any type.
type String struct{ cell *value.Cell }

// Of wraps a cell.
func Of(cell *value.Cell) String { return String{cell} }

func (s String) large() *large { return s.cell.Object().(*large) }

// Bytes returns the text, for which it may use digits. It is valid until the key changes.
func (s String) Bytes(digits *value.Digits) []byte {
	switch s.cell.Form() {
	case textForm:
		return s.cell.Packed()
	case integerForm:
		return number.AppendInt(digits[:0], unpackInt(s.cell.Packed()))
	case asciiForm:
		return unpackASCII(digits, s.cell.Packed())
	}
	return s.large().bytes()
}

// Span returns the part of Bytes that lies in [from, to). Unlike Bytes, it does not depend on the length of the rest.
func (s String) Span(from, to int, digits *value.Digits) []byte {
	if s.isLarge() {
		l := s.large()
		return l.span(min(from, l.length), min(to, l.length))
	}
	text := s.Bytes(digits)
	return text[min(from, len(text)):min(to, len(text))]
}

func (s String) isLarge() bool { return s.cell.Form() == value.ObjectForm }

// CanPin reports whether Pin takes the string.
func (s String) CanPin() bool { return s.isLarge() && !s.large().isCold() }

// Pin returns the text of a large string, which stays as it is whatever happens to the key. It counts as a read.
func (s String) Pin() mem.Pin { return s.large().pin(s.cell.Heap()) }

// Element returns the string as it is kept, with text that is valid until the key changes.
func (s String) Element() value.Element {
	switch s.cell.Form() {
	case integerForm:
		return value.IntElement(unpackInt(s.cell.Packed()))
	case asciiForm:
		return value.Element{Text: s.Bytes(new(value.Digits))}
	}
	return value.Element{Text: s.Bytes(nil)}
}

// Len is the length in bytes.
func (s String) Len() int {
	if s.isLarge() {
		return s.large().length
	}
	return len(s.Bytes(new(value.Digits)))
}

// Int returns the integer that the string spells in canonical form. A missing key is zero.
func (s String) Int() (int64, bool) {
	if s.cell.Form() == integerForm {
		return unpackInt(s.cell.Packed()), true
	}
	if !s.cell.Exists() || s.cell.Form() != textForm {
		return 0, !s.cell.Exists()
	}
	return number.ParseInt(s.Bytes(nil))
}

// Set replaces the value and the expiry, which is zero for none.
func (s String) Set(text []byte, expireAt int64) {
	if n, ok := number.ParseInt(text); ok {
		s.SetInt(n, expireAt)
	} else if isShortASCII(text) {
		packASCII(s.cell.PutExpiring(value.String, asciiForm, len(text)-asciiSavedBytes, expireAt), text)
	} else if dst := s.Overwrite(len(text), expireAt); len(text) < bulk.ColdBytes {
		copy(dst, text)
	} else {
		bulk.Store(dst, text)
	}
}

// SetFrom is Set for a large text, which is not copied if it came in the parcel. That may be nil.
func (s String) SetFrom(parcel *mem.Parcel, text []byte, expireAt int64) {
	l := keepLarge(s.cell.Heap(), parcel, text)
	if l == nil {
		s.Set(text, expireAt)
		return
	}
	s.cell.PutObject(value.String, l)
	s.cell.SetExpireAt(expireAt)
}

// SetInt is Set for the text of an integer.
func (s String) SetInt(n, expireAt int64) {
	size := bits.Len64(uint64(n^n>>63))/8 + 1
	packed := s.cell.PutExpiring(value.String, integerForm, size, expireAt)
	for i := range packed {
		packed[i] = byte(n)
		n >>= 8
	}
}

func unpackInt(packed []byte) int64 {
	last := len(packed) - 1
	n := int64(int8(packed[last]))
	for i := last - 1; i >= 0; i-- {
		n = n<<8 | int64(packed[i])
	}
	return n
}

// Overwrite is Set for n bytes that the caller fills.
func (s String) Overwrite(n int, expireAt int64) []byte {
	if n < mem.LendableBytes {
		return s.cell.PutExpiring(value.String, textForm, n, expireAt)
	}
	l, ok := s.cell.Object().(*large)
	if !ok || !l.reuse(n) {
		l = newLarge(s.cell.Heap(), n)
		s.cell.PutObject(value.String, l)
	}
	s.cell.SetExpireAt(expireAt)
	return l.bytes()
}

// Edit returns the whole text, for the caller to change the bytes in [from, to).
// It first creates a missing key, and pads a string shorter than to with zeros.
func (s String) Edit(from, to int) []byte {
	text, l, _ := s.editable(to)
	if l != nil {
		l.willChange(from, to)
		l.forgetCounts(from, to)
	}
	return text
}

// Growth returns the size of the allocation that editing the string and padding it to n bytes would make, and of
// the one that it would replace. Both are zero if it would make none, or a small one.
func (s String) Growth(n int) (fresh, old int) {
	switch {
	case s.isLarge():
		return s.large().growth(n)
	case n > value.MaxPackedBytes:
		return n, 0
	}
	return 0, 0
}

// editable makes the string text of at least n bytes. It also returns the Object, if there is one.
func (s String) editable(n int) (text []byte, l *large, grew bool) {
	switch {
	case s.cell.Form() == value.ObjectForm:
		if l = s.large(); l.hasPieces() {
			l.warm(s.cell.Heap())
		}
		if l.isPinned() && n <= l.capacity {
			l.move(s.cell.Heap(), l.capacity)
		}
		if grew = n > l.length; grew {
			l.extend(s.cell.Heap(), n)
		}
		return l.bytes(), l, grew
	case s.cell.Form() != textForm || !s.cell.Exists():
		digits := s.Bytes(new(value.Digits))
		copy(s.cell.Put(value.String, textForm, len(digits)), digits)
	}
	text = s.cell.Packed()
	old := len(text)
	switch {
	case n > value.MaxPackedBytes:
		l = newPadded(s.cell.Heap(), text, n)
		s.cell.PutObject(value.String, l)
		text = l.bytes()
	case n > old:
		text = s.cell.Splice(old, 0, n-old)
		clear(text[old:])
	}
	return text, l, n > old
}

// SetBit sets or clears a bit, padding the string as Edit does. It returns the
// bit's old value, and whether the string is now any different.
func (s String) SetBit(i int, set bool) (was, changed bool) {
	at, mask := i>>3, byte(0x80>>(i&7))
	text, l, grew := s.editable(at + 1)
	if was = text[at]&mask != 0; was == set {
		return was, grew
	}
	if l != nil {
		l.willChange(at, at+1)
		l.bitFlipped(at, set)
	}
	text[at] ^= mask
	return was, true
}

// CountBits returns the number of set bits in [from, to), which lies within the string.
func (s String) CountBits(from, to int) int {
	if s.cell.Form() == value.ObjectForm {
		return s.large().countBits(s.cell.Heap(), from, to)
	}
	return bitvec.CountRange(s.Bytes(new(value.Digits)), from, to)
}

// IndexBit returns the first bit in [from, to), which lies within the string, that is set or clear as wanted, or -1.
// It goes a piece at a time, so that a cold string is expanded no further than that bit.
func (s String) IndexBit(from, to int, set bool) int {
	const pieceBits = 8 * pieceBytes
	for digits := new(value.Digits); from < to; {
		start, end := from&^7, min(to, from-from%pieceBits+pieceBits)
		if at := bitvec.Index(s.Span(start/8, (end+7)/8, digits), from-start, end-start, set); at >= 0 {
			return start + at
		}
		from = end
	}
	return -1
}

// PrefetchByte starts loading a byte of a value, if that is a string which has it.
func PrefetchByte(cell *value.Cell, at int, hint *value.Hint) {
	var text []byte
	switch {
	case cell.Type() != value.String:
	case cell.Form() == textForm:
		text = cell.Packed()
	case cell.Form() == value.ObjectForm:
		if l := Of(cell).large(); !l.isCold() {
			text = l.text.Bytes(l.length)
		}
	}
	if uint(at) < uint(len(text)) {
		hint.Want(text[at : at+1])
	}
}

// Range turns the offsets of the first and last of n bytes or bits, which count from the
// end if negative, into [from, to). As in Redis, an end before the beginning means the
// beginning, unless the start too is negative and lies after it.
func Range(start, end int64, n int) (from, to int) {
	if end < start && start < 0 {
		return 0, 0
	}
	return ClampRange(start, end, n)
}

// ClampRange is Range without its exception.
func ClampRange(start, end int64, n int) (from, to int) {
	index := func(i int64) int {
		if i < 0 {
			i += int64(n)
		}
		return int(min(max(i, 0), int64(n)))
	}
	from = index(start)
	return from, max(from, min(index(end)+1, n))
}
