package array

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A packed array is one leaf without long elements, or no bytes at all when empty:
//
//	count:1 | key bytes:1 | shape:1 | lowest index:uvarint | cursor:uvarint | leaf
const packedForm value.Form = 0

const (
	fixedHeaderBytes = 3
	maxHeaderBytes   = fixedHeaderBytes + 2*binary.MaxVarintLen64
)

type packed struct {
	leaf
	cursor      uint64
	headerBytes int
}

func (p *packed) load(cell *value.Cell) {
	b := cell.Packed()
	if len(b) == 0 {
		return
	}
	first, firstBytes := binary.Uvarint(b[fixedHeaderBytes:])
	cursor, cursorBytes := binary.Uvarint(b[fixedHeaderBytes+firstBytes:])
	p.cursor, p.headerBytes = cursor, fixedHeaderBytes+firstBytes+cursorBytes
	p.data = b[p.headerBytes:]
	p.layout = layout{first: first, size: uint16(len(p.data)), count: b[0], keyBytes: b[1], shape: shape(b[2])}
}

func appendHeader(dst []byte, l *layout, cursor uint64) []byte {
	dst = append(dst, l.count, l.keyBytes, byte(l.shape))
	return binary.AppendUvarint(binary.AppendUvarint(dst, l.first), cursor)
}

// storeHeader makes p stale.
func (p *packed) storeHeader(cell *value.Cell, l *layout, cursor uint64) {
	var room [maxHeaderBytes]byte
	header := appendHeader(room[:0], l, cursor)
	copy(cell.Splice(0, p.headerBytes, len(header)), header)
}

// splice makes p stale.
func (p *packed) splice(cell *value.Cell, s *splice) {
	switch {
	case s.added.count == 0 && s.to-s.from == p.len():
		cell.Put(Type, packedForm, 0)
	case s.plan(&p.leaf):
		end, growth := p.headerBytes+int(p.size), int(s.result.size)-int(p.size)
		s.apply(&p.layout, cell.Splice(end, 0, max(growth, 0))[p.headerBytes:])
		if growth < 0 {
			cell.Splice(end+growth, -growth, 0)
		}
		p.storeHeader(cell, &s.result, p.cursor)
	default:
		pack(cell, s.runs(&p.leaf), p.cursor)
	}
}

var packings = sync.Pool{New: func() any { return new([]byte) }}

// pack makes the elements of some runs, which may lie in the key's value, its new one.
func pack(cell *value.Cell, runs []run, cursor uint64) {
	room, l := packings.Get().(*[]byte), leaf{layout: layoutOf(runs)}
	b := appendHeader((*room)[:0], &l.layout, cursor)
	start, end := len(b), len(b)+int(l.size)
	b = slices.Grow(b, int(l.size))[:end]
	l.data = b[start:]
	l.fill(runs)
	copy(cell.Put(Type, packedForm, end), b)
	*room = b
	packings.Put(room)
}

// unpack turns the array into a tree.
func (p *packed) unpack(cell *value.Cell) *tree {
	t := newTree(cell.Heap(), p.cursor)
	if p.count > 0 {
		t.addLeaf(cell.Heap(), position{}, &p.leaf)
	}
	cell.PutObject(Type, t)
	return t
}

// packIfSmall packs the key's tree if that has shrunk well below the limits.
func (t *tree) packIfSmall(cell *value.Cell) {
	if t.leaves != 1 {
		return
	}
	if l := t.at(position{}).leaf(); !l.hasLong && isSmall(l.len(), int(l.size)) {
		pack(cell, []run{l.whole()}, t.cursor)
	}
}
