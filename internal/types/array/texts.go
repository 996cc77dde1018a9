package array

import (
	"slices"
	"sync"
)

// A batch is room for the texts of one leaf.
type batch struct {
	texts  [maxLeafCount][]byte
	digits [maxLeafCount]Digits
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// WalkTexts is Walk for replies. It shows visit the texts of consecutive elements together, in the span's
// order, and the index of the first. They are valid until visit returns.
func (a Array) WalkTexts(span Span, visit func(index uint64, texts [][]byte) (more bool)) {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	a.leaves(span.Start, span.End, func(l leaf) bool {
		from, to := l.between(min(span.Start, span.End), max(span.Start, span.End))
		texts, i, step := b.fill(&l, from, to), from, 1
		if span.Start > span.End {
			slices.Reverse(texts)
			i, step = to-1, -1
		}
		together := 1
		if l.keyBytes == 0 {
			together = len(texts)
		}
		for ; len(texts) > 0; texts, i = texts[together:], i+step {
			if !visit(l.indexAt(i), texts[:together]) {
				return false
			}
		}
		return true
	})
}

func (b *batch) fill(l *leaf, from, to int) [][]byte {
	texts, rest := b.texts[:to-from], l.data[l.offset(from):]
	if l.shape < intKind {
		for i, width := 0, int(l.shape); i < len(texts); i++ {
			texts[i] = rest[i*width:][:width]
		}
		return texts
	}
	for i := range texts {
		s := l.shapeAt(from + i)
		texts[i], rest = Element{rest[:s.bytes()], s}.Text(&b.digits[i]), rest[s.bytes():]
	}
	return texts
}
