package list

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Reader reads consecutive items of a list, which must not change meanwhile.
type Reader struct {
	list      List
	from      End
	left      int // items
	part      int
	run, next []byte
}

// Read starts reading n items, going inwards from the one that is skip away from an end. They must exist.
func (l List) Read(from End, skip, n int) Reader {
	r := Reader{list: l, from: from, left: n}
	if n > 0 {
		r.part, skip = l.locate(from, skip)
		r.enterPart(skip)
	}
	return r
}

func (r *Reader) enterPart(skip int) {
	p := r.list.part(r.part)
	p.drop(r.from, skip)
	if r.left > 1 {
		// Each item says where the next is, so the processor cannot run ahead by itself.
		p.prefetch(r.from, min(min(r.left, p.count)*p.bytes()/p.count, maxPartBytes))
	}
	r.run, r.next = p.runs(r.from)
}

// Len is the number of items left.
func (r *Reader) Len() int { return r.left }

// Next reads an item. One must be left.
func (r *Reader) Next() value.Element {
	for len(r.run) == 0 {
		if r.run, r.next = r.next, nil; len(r.run) == 0 {
			r.part += r.from.step()
			r.enterPart(0)
		}
	}
	var encoded []byte
	encoded, r.run = take(r.run, r.from)
	r.left--
	return decode(encoded)
}

// ShortTexts reads into room the items that can be had without decoding or
// moving to another run, and returns them. There may be none until after Next.
func (r *Reader) ShortTexts(room [][]byte) [][]byte {
	room = room[:min(len(room), r.left)]
	run, at, n := r.run, 0, 0
	for ; r.from == Left && n < len(room) && at < len(run) && run[at] < mediumTag; n++ {
		end := at + 1 + int(run[at])
		room[n], at = run[at+1:end], end+1
	}
	r.run, r.left = run[at:], r.left-n
	return room[:n]
}

// At returns the item that is n away from an end, which must exist.
func (l List) At(from End, n int) value.Element {
	r := l.Read(from, n, 1)
	return r.Next()
}

// Find yields how far from an end each item equal to text is, among the first limit items.
func (l List) Find(from End, text []byte, limit int, yield func(int) bool) {
	if l.Len() == 0 {
		return
	}
	it, n := itemOf(text), 0
	for i, _ := l.locate(from, 0); uint(i) < uint(l.parts()) && n < limit; i += from.step() {
		p := l.part(i)
		near, far := p.runs(from)
		for _, run := range [...][]byte{near, far} {
			for {
				count, bytes, found := it.search(run, from)
				if n += count; !found {
					break
				} else if n >= limit || !yield(n) {
					return
				}
				run, n = shortened(run, from, bytes+it.size), n+1
			}
		}
	}
}

// PrefetchEnd starts loading the memory on both sides of an end, where a push or a pop works.
func (l List) PrefetchEnd(end End, hint *value.Hint) {
	const reach = mem.LineBytes / 2
	i, _ := l.locate(end, 0)
	p := l.part(i)
	at := p.low.end
	if end == Left {
		if at = p.high.start; at == 0 {
			at = p.low.start
		}
	}
	hint.Want(p.buf[max(at-reach, 0):min(at+reach, len(p.buf))])
}

// PrefetchItems starts loading up to n bytes of the items at an end.
func (l List) PrefetchItems(end End, n int) {
	i, _ := l.locate(end, 0)
	p := l.part(i)
	p.prefetch(end, n)
}

func (p *part) prefetch(end End, n int) {
	near, far := p.runs(end)
	for _, run := range [...][]byte{near, far} {
		bytes := min(n, len(run))
		if n -= bytes; bytes == 0 {
			continue
		}
		if end == Right {
			run = run[len(run)-bytes:]
		}
		mem.PrefetchBytes(run[:bytes])
	}
}
