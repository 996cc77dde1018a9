package list

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A packed list is a ring and its buffer, or no bytes at all when empty:
//
//	count:2 | low.start:2 | low.end:2 | high.start:2 | high.end:2 | buffer
//
// So a capped feed or a queue goes round in its entry, and no item moves.
const packedForm value.Form = 0

const (
	headerBytes = 10

	// maxPartBytes bounds a packed list, and a chunk of more than one item.
	maxPartBytes = 8<<10 - ownersBytes
)

func (p *part) loadPacked(packed []byte) {
	if len(packed) < headerBytes {
		*p = part{}
		return
	}
	field := func(i int) int { return int(binary.LittleEndian.Uint16(packed[2*i:])) }
	p.count = field(0)
	p.low.start, p.low.end = field(1), field(2)
	p.high.start, p.high.end = field(3), field(4)
	p.buf = packed[headerBytes:]
}

func (r *ring) storePacked(packed []byte) {
	binary.LittleEndian.PutUint16(packed, uint16(r.count))
	binary.LittleEndian.PutUint64(packed[2:],
		uint64(r.low.start)|uint64(r.low.end)<<16|uint64(r.high.start)<<32|uint64(r.high.end)<<48)
}

// pack makes the list a packed one of the count items in run, which lies outside it.
func (l List) pack(run []byte, count int) {
	if count == 0 {
		l.cell.Put(value.List, packedForm, 0)
		return
	}
	packed := l.cell.Put(value.List, packedForm, l.cell.Room(value.List, headerBytes+len(run)))
	copy(packed[headerBytes:], run)
	r := ringOf(count, len(run))
	r.storePacked(packed)
}

// pushPacked reports false, and does nothing, if the list would be too long to pack.
func (l List) pushPacked(end End, it *item) bool {
	var p part
	p.loadPacked(l.cell.Packed())
	at, ok := p.reserve(end, it.size, len(p.buf))
	if !ok {
		if len(p.buf)+it.size > maxPartBytes {
			return false
		}
		l.growPacked(&p, it.size)
		at, _ = p.reserve(end, it.size, len(p.buf))
	}
	it.encode(p.buf[at:][:it.size])
	p.storePacked(l.cell.Packed())
	return true
}

// growPacked widens the free space after the low run to at least n bytes. It takes
// all that the allocation has, so growth is geometric like the size classes.
func (l List) growPacked(p *part, n int) {
	if p.count == 0 {
		p.buf = l.cell.Put(value.List, packedForm, l.cell.Room(value.List, headerBytes+n))[headerBytes:]
		return
	}
	free := len(p.buf) - p.low.end
	if p.high.len() > 0 {
		free = p.high.start - p.low.end
	}
	size := headerBytes + len(p.buf)
	more := l.cell.Room(value.List, size+n-free) - size
	p.buf = l.cell.Splice(headerBytes+p.low.end, 0, more)[headerBytes:]
	if p.high.len() > 0 {
		p.high = span{p.high.start + more, p.high.end + more}
	}
}

func (l List) trimPacked(left, right int) {
	var p part
	p.loadPacked(l.cell.Packed())
	p.drop(Left, left)
	p.drop(Right, right)
	if p.count > 0 && 2*p.bytes() >= len(p.buf) {
		p.storePacked(l.cell.Packed())
		return
	}
	s := newScratch()
	s.run = p.appendTo(s.run)
	l.pack(s.run, p.count)
	s.release()
}
