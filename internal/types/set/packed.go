package set

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// The packed forms. Both have no bytes at all when empty.
//
//	intsForm   width:1 | the integers in ascending order, of 2, 4 or 8 bytes each, little-endian
//	textsForm  count:1 | (length:1 | member)...
//
// The limits are Redis's defaults, so small sets list their members in the same order as there.
const (
	intsForm  value.Form = 0
	textsForm value.Form = 1

	maxPackedInts      = 512
	maxPackedTexts     = 128
	maxPackedTextBytes = 64
)

type packedInts []byte

func widthOf(n int64) int {
	switch n {
	case int64(int16(n)):
		return 2
	case int64(int32(n)):
		return 4
	}
	return 8
}

func (p packedInts) width() int { return int(p[0]) }

func (p packedInts) len() int {
	if len(p) == 0 {
		return 0
	}
	return (len(p) - 1) / p.width()
}

func (p packedInts) at(i int) int64 {
	switch p.width() {
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(p[1+2*i:])))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(p[1+4*i:])))
	}
	return int64(binary.LittleEndian.Uint64(p[1+8*i:]))
}

func (p packedInts) put(i int, n int64) {
	switch p.width() {
	case 2:
		binary.LittleEndian.PutUint16(p[1+2*i:], uint16(n))
	case 4:
		binary.LittleEndian.PutUint32(p[1+4*i:], uint32(n))
	default:
		binary.LittleEndian.PutUint64(p[1+8*i:], uint64(n))
	}
}

// search returns where n is or belongs.
func (p packedInts) search(n int64) (i int, found bool) {
	for end := p.len(); i < end; {
		middle := (i + end) / 2
		switch at := p.at(middle); {
		case at == n:
			return middle, true
		case at < n:
			i = middle + 1
		default:
			end = middle
		}
	}
	return i, false
}

func (p packedInts) all(yield func(value.Element) bool) {
	for i := range p.len() {
		if !yield(value.IntElement(p.at(i))) {
			return
		}
	}
}

func (p packedInts) appendTo(dst []int64) []int64 {
	for i := range p.len() {
		dst = append(dst, p.at(i))
	}
	return dst
}

// PackedInts returns the integers of a set in intsForm, with the bytes that each takes, or else nil.
func (s Set) PackedInts() (width int, ints []byte) {
	if p := s.ints(); s.cell.Form() == intsForm && len(p) > 0 {
		return p.width(), p[1:]
	}
	return 0, nil
}

// putInts replaces the set with some integers, in ascending order.
func (s Set) putInts(ints []int64) {
	width := max(widthOf(ints[0]), widthOf(ints[len(ints)-1]))
	p := packedInts(s.cell.Put(value.Set, intsForm, 1+len(ints)*width))
	p[0] = byte(width)
	for i, n := range ints {
		p.put(i, n)
	}
}

func (s Set) addInt(n int64) bool {
	p := s.ints()
	i, found := p.search(n)
	switch {
	case found:
		return false
	case len(p) == 0:
		p = s.cell.Put(value.Set, intsForm, 1+widthOf(n))
		p[0] = byte(widthOf(n))
	case p.len() == maxPackedInts:
		return s.unpack().addElement(s.cell.Heap(), value.IntElement(n))
	default:
		s.widen(widthOf(n))
		width := s.ints().width()
		p = s.cell.Splice(1+i*width, 0, width)
	}
	p.put(i, n)
	return true
}

func (s Set) widen(width int) {
	if width <= s.ints().width() {
		return
	}
	old := append(packedInts(nil), s.ints()...)
	p := packedInts(s.cell.Put(value.Set, intsForm, 1+old.len()*width))
	p[0] = byte(width)
	for i := range old.len() {
		p.put(i, old.at(i))
	}
}

func (s Set) removeInt(n int64) bool {
	p := s.ints()
	i, found := p.search(n)
	if found {
		s.cut(1+i*p.width(), p.width())
	}
	return found
}

// cut removes the n bytes of one member, and the first byte too if nothing else is left.
func (s Set) cut(at, n int) []byte {
	if len(s.cell.Packed()) == 1+n {
		at, n = 0, 1+n
	}
	return s.cell.Splice(at, n, 0)
}

type packedTexts []byte

func (p packedTexts) len() int {
	if len(p) == 0 {
		return 0
	}
	return int(p[0])
}

// find returns the offset of a member's length, or zero.
func (p packedTexts) find(member []byte) int {
	last := len(member) - 1 // Ids tend to differ at the end.
	for at := 1; at < len(p); at += 1 + int(p[at]) {
		if int(p[at]) == len(member) && (last < 0 || p[at+1+last] == member[last] && string(p[at+1:][:last]) == string(member[:last])) {
			return at
		}
	}
	return 0
}

func (p packedTexts) at(i int) []byte {
	at := 1
	for range i {
		at += 1 + int(p[at])
	}
	return p[at+1:][:p[at]]
}

func (p packedTexts) all(yield func(value.Element) bool) {
	for at := 1; at < len(p) && yield(value.Element{Text: p[at+1:][:p[at]]}); {
		at += 1 + int(p[at])
	}
}

// with appends a member, and leaves the count to the caller.
func (p packedTexts) with(member []byte) packedTexts {
	return append(append(p, byte(len(member))), member...)
}

func (s Set) appendText(member []byte) {
	if s.cell.Form() == intsForm || s.Len() == 0 {
		s.spellOut()
	}
	end := len(s.texts())
	p := s.cell.Splice(end, 0, 1+len(member))
	p[0]++
	p[end] = byte(len(member))
	copy(p[end+1:], member)
}

// spellOut changes packed integers, of which there may be none, to packed texts.
func (s Set) spellOut() {
	texts := append(make(packedTexts, 0, 64), byte(s.Len()))
	var digits value.Digits
	for member := range s.ints().all {
		texts = texts.with(member.Bytes(&digits))
	}
	copy(s.cell.Put(value.Set, textsForm, len(texts)), texts)
}

func (s Set) removeText(member []byte) bool {
	at := s.texts().find(member)
	if at == 0 {
		return false
	}
	if p := s.cut(at, 1+len(member)); len(p) > 0 {
		p[0]--
	}
	return true
}
