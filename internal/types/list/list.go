// Package list is the list type.
//
// Items are encoded back to back in circular buffers. A short list is one such
// buffer, packed in its entry; a long one is a deque of them.
package list

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// An End is one end of a list.
type End uint8

// The ends. Left is the head, where index zero is.
const (
	Left End = iota
	Right
)

func (e End) opposite() End { return e ^ 1 }

// step leads inwards from the end.
func (e End) step() int { return 1 - 2*int(e) }

// A List is the list under a key, which must hold one or be missing. Elements
// that it returns are valid until it changes, and must not be passed to a change.
type List struct{ cell *value.Cell }

// Of returns the list under a key.
func Of(cell *value.Cell) List { return List{cell} }

func (l List) deque() *deque {
	d, _ := l.cell.Object().(*deque)
	return d
}

// Len is the number of items.
func (l List) Len() int {
	if d := l.deque(); d != nil {
		return d.len
	}
	var p part
	p.loadPacked(l.cell.Packed())
	return p.count
}

// Push adds an item at an end.
func (l List) Push(end End, text []byte) {
	it := itemOf(text)
	d := l.deque()
	if d == nil {
		if l.pushPacked(end, &it) {
			return
		}
		d = l.unpack(nil)
	}
	d.push(l.cell.Heap(), end, &it)
}

// unpack turns a packed list into a deque of its items, or of those in run unless that is nil.
func (l List) unpack(run []byte) *deque {
	heap := l.cell.Heap()
	d := newDeque(heap)
	if run != nil {
		d.insert(heap, 0, run)
	} else if p := l.part(0); p.count > 0 {
		d.splice(heap, 0, 0, 1)
		d.chunks[0] = d.chunkOf(heap, p)
	}
	l.cell.PutObject(value.List, d)
	return d
}

// packIfShort packs a deque that has shrunk well below the limit.
func (l List) packIfShort(d *deque) {
	const fewChunks = 4
	if len(d.chunks) > fewChunks {
		return
	}
	bytes := 0
	for i := range d.chunks {
		bytes += d.chunks[i].bytes()
	}
	if bytes > maxPartBytes/2 {
		return
	}
	s := newScratch()
	for i := range d.chunks {
		p := d.chunks[i].part()
		s.run = p.appendTo(s.run)
	}
	l.pack(s.run, d.len)
	s.release()
}

// Trim removes items at both ends, at most Len in all.
func (l List) Trim(left, right int) {
	if left+right == 0 {
		return
	}
	d := l.deque()
	if d == nil {
		l.trimPacked(left, right)
		return
	}
	d.drop(l.cell.Heap(), Left, left)
	d.drop(l.cell.Heap(), Right, right)
	l.packIfShort(d)
}

// Drop removes n items at an end, at most Len.
func (l List) Drop(end End, n int) {
	if end == Left {
		l.Trim(n, 0)
	} else {
		l.Trim(0, n)
	}
}

func (l List) parts() int {
	if d := l.deque(); d != nil {
		return len(d.chunks)
	}
	return 1
}

func (l List) part(i int) (p part) {
	if d := l.deque(); d != nil {
		if d.chunks[i].cold {
			return d.read(i)
		}
		return part{d.chunks[i].ring, d.chunks[i].buffer()}
	}
	p.loadPacked(l.cell.Packed())
	return p
}

// locate is deque.locate for either form.
func (l List) locate(from End, n int) (i, within int) {
	if d := l.deque(); d != nil {
		return d.locate(from, n)
	}
	return 0, n
}
