package list

import (
	"slices"
	"sync"
)

// A change in the middle of a list copies the part concerned to a scratch, and back.
type scratch struct{ run []byte }

var scratches = sync.Pool{New: func() any { return &scratch{make([]byte, 0, 2*maxPartBytes)} }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() {
	if s.run = s.run[:0]; cap(s.run) <= 2*maxPartBytes {
		scratches.Put(s)
	}
}

// Set replaces the item at an index, which must exist.
func (l List) Set(index int, text []byte) {
	it := itemOf(text)
	i, within := l.locate(Left, index)
	if d := l.deque(); d != nil {
		d.warmChunk(l.cell.Heap(), i).own(l.cell.Heap())
	}
	p := l.part(i)
	rest := p
	rest.drop(Left, within)
	run, next := rest.runs(Left)
	if len(run) == 0 {
		run = next
	}
	if old := firstSize(run); old == it.size {
		it.encode(run[:old])
	} else {
		l.edit(i, p.bytes()-rest.bytes(), old, &it, p.count)
	}
}

// Insert adds an item so that it has an index, at most Len.
func (l List) Insert(index int, text []byte) {
	switch index {
	case 0:
		l.Push(Left, text)
	case l.Len():
		l.Push(Right, text)
	default:
		it := itemOf(text)
		i, within := l.locate(Left, index)
		p := l.part(i)
		l.edit(i, p.measure(Left, within), 0, &it, p.count+1)
	}
}

// edit puts an item in place of some bytes of part i, which then has count items.
func (l List) edit(i, at, remove int, it *item, count int) {
	heap, d, p := l.cell.Heap(), l.deque(), l.part(i)
	if d != nil && p.count == 1 && max(it.size, p.bytes()) > maxPartBytes {
		d.putAlone(heap, i, it, remove == 0)
		return
	}
	s := newScratch()
	defer s.release()
	s.run = slices.Grow(p.appendTo(s.run), it.size)
	tail := s.run[at+remove:]
	s.run = s.run[:at+it.size+len(tail)]
	copy(s.run[at+it.size:], tail)
	it.encode(s.run[at : at+it.size])

	switch fits := len(s.run) <= maxPartBytes; {
	case d == nil && fits:
		l.pack(s.run, count)
	case d == nil:
		l.unpack(s.run)
	case fits:
		d.replace(heap, &d.chunks[i], d.chunkOf(heap, part{ringOf(count, len(s.run)), s.run}))
	default:
		d.replace(heap, &d.chunks[i], chunk{})
		d.insert(heap, i, s.run)
		d.tidy(heap, i, i+2+len(s.run)/(maxPartBytes/2)*2)
	}
}

// Remove removes the items equal to text, up to limit of them starting at an end, and returns how many.
func (l List) Remove(from End, text []byte, limit int) (removed int) {
	if l.Len() == 0 {
		return 0
	}
	it, s := itemOf(text), newScratch()
	defer s.release()
	heap, d := l.cell.Heap(), l.deque()
	first, _ := l.locate(from, 0)
	i := first
	for ; removed < limit && uint(i) < uint(l.parts()); i += from.step() {
		p := l.part(i)
		kept := s.without(&p, from, &it, limit-removed)
		removed += p.count - kept.count
		switch {
		case kept.count == p.count:
		case d == nil:
			l.pack(kept.buf, kept.count)
		default:
			d.rewrite(heap, i, kept)
		}
	}
	if d != nil && removed > 0 {
		d.tidy(heap, min(first, i), max(first, i)+1)
		l.packIfShort(d)
	}
	return removed
}

// without returns p less the first limit matches from an end: p itself, or one run in the scratch.
func (s *scratch) without(p *part, from End, it *item, limit int) part {
	near, far := p.runs(from)
	_, seen, found := it.search(near, from)
	if !found {
		_, seen, found = it.search(far, from)
		seen += len(near)
	}
	if !found {
		return *p
	}
	// In a copy, the items that stay close up towards the end where the search began.
	s.run = p.appendTo(s.run[:0])
	run, removed := s.run, 0
	for found {
		removed, seen = removed+1, seen+it.size
		gap, kept := removed*it.size, len(run)-seen
		if found = false; removed < limit {
			_, kept, found = it.search(shortened(run, from, seen), from)
		}
		if from == Left {
			copy(run[seen-gap:], run[seen:seen+kept])
		} else {
			copy(run[len(run)-seen-kept+gap:], run[len(run)-seen-kept:len(run)-seen])
		}
		seen += kept
	}
	run = shortened(run, from.opposite(), removed*it.size)
	return part{ringOf(p.count-removed, len(run)), run}
}
