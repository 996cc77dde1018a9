package array

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A leaf holds neighbouring elements in the order of their indexes, in three columns:
//
//	keys      the low bytes of each index, as many as differ within the leaf; none if the indexes are consecutive
//	shapes    a byte for each element; none if they all have one shape
//	payloads
//
// So dense elements of one size take no more than their payloads, and are found by arithmetic.
type leaf struct {
	layout
	data []byte
}

// A layout describes a leaf. It is stored apart, so that a lookup need read no more of the leaf than the element.
type layout struct {
	first    uint64 // the lowest index
	size     uint16
	count    uint8
	keyBytes uint8
	shape    shape // that of every element, or mixed
	hasLong  bool  // if not set, no element has an allocation of its own
}

const (
	leafShift    = 7
	maxLeafCount = 1 << leafShift

	// An element goes only in a leaf that would have at most this many bytes if all were like it. The first
	// limit bounds what an insertion moves; the second, a step of a snapshot or a compaction.
	maxInlineBytes = 8 << 10
	maxLongBytes   = 256 << 10

	mixed shape = 0xFF
)

// admits reports whether a leaf may have count elements, after a text of some length is stored in it.
func admits(count, textLen int) bool {
	if textLen > maxInlineText {
		return count == 1 || count <= min(maxLeafCount, maxLongBytes/textLen)
	}
	return count <= maxLeafCount && count*textLen <= maxInlineBytes
}

// leafOf returns a leaf of one element.
func leafOf(index uint64, e Element) leaf {
	return leaf{layout{first: index, size: uint16(len(e.payload)), count: 1, shape: e.shape, hasLong: e.isLong()}, e.payload}
}

func keyBytesFor(first, last uint64, count int) uint8 {
	if last-first == uint64(count-1) {
		return 0
	}
	return uint8(uintBytes(first ^ last))
}

func (l *layout) len() int      { return int(l.count) }
func (l *layout) shapesAt() int { return l.len() * int(l.keyBytes) }

func (l *layout) shapeBytes() int {
	if l.shape == mixed {
		return 1
	}
	return 0
}

func (l *leaf) indexAt(i int) uint64 {
	width := int(l.keyBytes)
	if width == 0 {
		return l.first + uint64(i)
	}
	return l.first&^lowBytes(width) | readUint(l.data[i*width:][:width])
}

func (l *leaf) last() uint64 { return l.indexAt(l.len() - 1) }

// search returns how many elements lie before an index, and whether the next is at it.
func (l *leaf) search(index uint64) (i int, found bool) {
	if index < l.first {
		return 0, false
	}
	if l.keyBytes == 0 {
		return int(min(index-l.first, uint64(l.count))), index-l.first < uint64(l.count)
	}
	width := int(l.keyBytes)
	if (index^l.first)&^lowBytes(width) != 0 {
		return l.len(), false
	}
	key, low := index&lowBytes(width), l.first&lowBytes(width)
	if span := readUint(l.data[(l.len()-1)*width:][:width]) - low; key-low <= span && span < 1<<(64-leafShift) {
		// Evenly spaced indexes are found by proportion.
		if guess := int((key - low) * uint64(l.len()-1) / span); readUint(l.data[guess*width:][:width]) == key {
			return guess, true
		}
	}
	for n := l.len(); n > 1; n -= n / 2 {
		i += n / 2 & atMost(readUint(l.data[(i+n/2)*width:][:width]), key)
	}
	if l.indexAt(i) == index {
		return i, true
	}
	return i + 1, false
}

// atMost is all ones if a <= b, and else zero. It lets a binary search do without a branch that cannot be predicted.
func atMost(a, b uint64) int {
	_, borrow := bits.Sub64(b, a, 0)
	return int(borrow) - 1
}

// between returns the elements from index low to high.
func (l *leaf) between(low, high uint64) (from, to int) {
	from, found := l.search(low)
	to = from
	if high != low {
		to, found = l.search(high)
	}
	if found {
		to++
	}
	return from, to
}

func (l *leaf) shapeAt(i int) shape {
	if l.shape != mixed {
		return l.shape
	}
	return shape(l.data[l.shapesAt()+i])
}

// offset is where the payload of element i starts. For the count, it is the end.
func (l *leaf) offset(i int) int {
	at := l.shapesAt()
	switch {
	case l.shape != mixed:
		return at + i*l.shape.bytes()
	case i > l.len()/2:
		return int(l.size) - payloadBytes(l.data[at+i:at+l.len()])
	}
	return at + l.len() + payloadBytes(l.data[at:at+i])
}

func (l *leaf) elementAt(i int) Element {
	s := l.shapeAt(i)
	return Element{l.data[l.offset(i):][:s.bytes()], s}
}

// A Visitor is shown elements with their indexes, until it returns false. It must not change the array.
type Visitor func(index uint64, e Element) (more bool)

func (l *leaf) ascend(from, to int, visit Visitor) (more bool) {
	rest := l.data[l.offset(from):]
	for i := from; i < to; i++ {
		s := l.shapeAt(i)
		if !visit(l.indexAt(i), Element{rest[:s.bytes()], s}) {
			return false
		}
		rest = rest[s.bytes():]
	}
	return true
}

func (l *leaf) descend(from, to int, visit Visitor) (more bool) {
	at := l.offset(to)
	for i := to - 1; i >= from; i-- {
		s := l.shapeAt(i)
		at -= s.bytes()
		if !visit(l.indexAt(i), Element{l.data[at:][:s.bytes()], s}) {
			return false
		}
	}
	return true
}

// walk visits the elements from index start to end, downwards if end is the lower.
func (l *leaf) walk(start, end uint64, visit Visitor) (more bool) {
	from, to := l.between(min(start, end), max(start, end))
	if start > end {
		return l.descend(from, to, visit)
	}
	return l.ascend(from, to, visit)
}

// replaceLongs gives each long element the allocation that replace returns for its own.
func (l *leaf) replaceLongs(from, to int, replace func(mem.Ref) mem.Ref) {
	if !l.hasLong {
		return
	}
	for i, at := from, l.offset(from); i < to; i++ {
		s := l.shapeAt(i)
		if s >= longKind {
			ref := (*mem.PackedRef)(l.data[at:])
			ref.Set(replace(ref.Get()))
		}
		at += s.bytes()
	}
}

// noIndex is above every index.
const noIndex = math.MaxUint64
