package array

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Seen as a ring, an array runs from index zero to its last element and round again,
// and the newest position is the one before the cursor.

// A Span is the indexes from Start to End, downwards if End is the lower.
type Span struct{ Start, End uint64 }

// Len is the number of indexes.
func (s Span) Len() uint64 { return max(s.Start, s.End) - min(s.Start, s.End) + 1 }

// Reversed is the same indexes in the other order.
func (s Span) Reversed() Span { return Span{s.End, s.Start} }

// Latest appends the n positions, at most Len, that end with the newest: one or two spans, newest first.
func (a Array) Latest(spans []Span, n uint64) []Span {
	length, cursor := a.Len(), a.Cursor()
	if cursor == 0 {
		cursor = length
	}
	return appendRingSpans(spans, length, cursor, n)
}

func appendRingSpans(spans []Span, length, cursor, n uint64) []Span {
	if n <= cursor {
		return append(spans, Span{cursor - 1, cursor - n})
	}
	return append(spans, Span{cursor - 1, 0}, Span{length - 1, length - (n - cursor)})
}

// FitsRing reports whether a ring of some size can go on from the cursor as the array is: the array
// is no longer than the ring, and if it is shorter, has not been round yet.
func (a Array) FitsRing(size uint64) bool {
	length, cursor := a.Len(), a.Cursor()
	return length == size || length < size && (cursor == 0 || cursor >= length)
}

// newest returns the elements that a ring of some size keeps: the newest, back to the first gap. They are oldest first.
func (a Array) newest(size uint64) (spans []Span) {
	length := a.Len()
	cursor := length
	if a.Cursor() > 0 {
		cursor = (a.Cursor()-1)%length + 1
	}
	for _, span := range appendRingSpans(nil, length, cursor, min(size, length)) {
		unbroken := a.unbrokenDown(span)
		if unbroken > 0 {
			spans = slices.Insert(spans, 0, Span{span.Start - unbroken + 1, span.Start})
		}
		if unbroken < span.Len() {
			break
		}
	}
	return spans
}

// UnwindBytes estimates the memory that Unwind works in.
func (a Array) UnwindBytes(size uint64) (bytes int) {
	for _, span := range a.newest(size) {
		a.leaves(span.Start, span.End, func(l leaf) bool {
			bytes += int(l.size) + mem.SizeOf[node]()
			from, to := l.between(span.Start, span.End)
			l.replaceLongs(from, to, func(ref mem.Ref) mem.Ref {
				bytes += ref.Size()
				return ref
			})
			return true
		})
	}
	return bytes
}

// Unwind keeps the newest elements, back to the first gap and at most size of them. It moves
// them to the lowest indexes, oldest first, with the cursor after them. It may leave the array empty.
func (a Array) Unwind(size uint64) {
	heap := a.cell.Heap()
	t := newTree(heap, 0)
	var digits Digits
	var room coded
	for _, span := range a.newest(size) {
		a.Walk(span.Start, span.End, func(_ uint64, e Element) bool {
			text := e.Text(&digits)
			t.set(heap, t.cursor, encode(heap, text, &room), len(text))
			t.cursor++
			return true
		})
	}
	a.cell.PutObject(Type, t)
	t.packIfSmall(a.cell)
}

// unbrokenDown counts the elements at the start of a falling span that have no gap before them.
func (a Array) unbrokenDown(span Span) (n uint64) {
	a.Walk(span.Start, span.End, func(index uint64, _ Element) bool {
		if index != span.Start-n {
			return false
		}
		n++
		return true
	})
	return n
}
