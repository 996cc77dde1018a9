package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A Hit is a match, and its score if that was asked for.
type Hit struct {
	Doc   Doc
	Score float64
}

// Count returns the number of matches.
func (m *Matcher) Count() int {
	total, room := m.countedDocs, m.view.push()
	defer m.view.pop()
	for part := m.countedParts; part < len(m.view.parts) && m.view.err == nil; part++ {
		total += m.matchesIn(part, room).Len
	}
	return total
}

// Page returns at most count of the matches after skipping some, in the order of the documents, and how many there are in all.
func (m *Matcher) Page(skip, count int) (hits []Hit, total int) {
	m.each(func(part int, docs roaring.View, _ *level) bool {
		if before, n := skip-total, min(count-len(hits), docs.Len); n > 0 && before < docs.Len && m.view.Reserve(n*mem.SizeOf[Hit]()) {
			hits = slices.Grow(hits, n)
			docs.Each(uint16(docs.At(max(before, 0))), func(low int64) bool {
				hits = append(hits, Hit{Doc: docOf(part, uint16(low))})
				return len(hits) < count
			})
		}
		total += docs.Len
		return true
	})
	return hits, total
}

// pageEnd returns how many items must be kept for a page, and reserves for them.
func (v *View) pageEnd(skip, count, itemBytes int) int {
	end := min(min(skip, v.docs)+min(count, v.docs), v.docs)
	v.Reserve(2 * min(end, 1<<16) * itemBytes)
	return end
}

// Ties reports whether scores cannot tell the matches apart, so that Page has the order of Top.
func (m *Matcher) Ties(how Scoring) bool {
	// Without any text, every score is zero or not a number.
	return how.Scorer.isStandard() && (m.view.length == 0 || m.root.op == tree.Keys && m.root.weight == 0)
}

// Top is Page in the order of the scores, the highest first.
func (m *Matcher) Top(how Scoring, skip, count int) (hits []Hit, total int) {
	v := m.view
	if count == 0 || m.Ties(how) {
		hits, total = m.Page(skip, count)
		m.Score(how, hits)
		return hits, total
	}
	top := topk.Top[Hit]{Limit: v.pageEnd(skip, count, mem.SizeOf[Hit]()), Compare: func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) }}
	least := math.Inf(-1)
	m.each(func(part int, set roaring.View, room *level) bool {
		if total < top.Limit && !v.Reserve(2*min(set.Len, top.Limit)*mem.SizeOf[Hit]()) {
			return false
		}
		docs := room.list(set)
		for i, score := range m.scores(how, part, set, docs, room) {
			if !(score <= least) {
				top.Add(Hit{docOf(part, docs[i]), score})
				if cutoff := top.Cutoff(); cutoff != nil {
					least = cutoff.Score
				}
			}
		}
		total += set.Len
		return true
	})
	hits = top.Result()
	if how.Scorer == BM25StdNorm && len(hits) > 0 {
		m.best = new(hits[0].Score)
		m.normalize(how, hits)
	}
	return hits[min(skip, len(hits)):], total
}

// Score fills in the scores of some matches.
func (m *Matcher) Score(how Scoring, hits []Hit) {
	v, order := m.view, make([]*Hit, len(hits))
	for i := range hits {
		order[i] = &hits[i]
	}
	slices.SortFunc(order, func(a, b *Hit) int { return cmp.Compare(a.Doc, b.Doc) })
	room := v.push()
	defer v.pop()
	for len(order) > 0 && v.Check() {
		part, n := order[0].Doc.part(), 0
		for room.collector.reset(); n < len(order) && order[n].Doc.part() == part; n++ {
			room.collector.add([]uint16{order[n].Doc.low()})
		}
		set := room.collector.result()
		docs := room.list(set)
		scores := m.scores(how, part, set, docs, room)
		for _, hit := range order[:n] {
			i, _ := slices.BinarySearch(docs, hit.Doc.low())
			hit.Score = scores[i]
		}
		order = order[n:]
	}
	m.normalize(how, hits)
}

func (m *Matcher) normalize(how Scoring, hits []Hit) {
	for i := 0; i < len(hits) && how.Scorer == BM25StdNorm; i++ {
		hits[i].Score = normalized(hits[i].Score, m.bestScore())
	}
}

func (m *Matcher) bestScore() float64 {
	if m.best == nil {
		m.best = new(float64)
		if hits, _ := m.Top(Scoring{}, 0, 1); len(hits) > 0 {
			*m.best = hits[0].Score
		}
	}
	return *m.best
}

// Matched returns the words, stems, sounds and tags of the query that a match has.
func (m *Matcher) Matched(doc Doc) (terms []string) {
	v, only := m.view, roaring.View{Len: 1, Lows: []uint16{doc.low()}}
	room := v.push()
	defer v.pop()
	m.root.eachTerm(func(t *term) {
		room.collector.reset()
		v.collect(t, doc.part(), only.Lows, &room.collector)
		if room.collector.result().Has(doc.low()) {
			terms = append(terms, t.text)
		}
	})
	return terms
}

// A Set is documents of a View.
type Set struct {
	view  *View
	parts []roaring.View
	len   int
}

// Set returns all the matches.
func (m *Matcher) Set() *Set {
	s := &Set{view: m.view, parts: make([]roaring.View, len(m.view.parts))}
	m.each(func(part int, docs roaring.View, _ *level) bool {
		s.parts[part], s.len = m.view.keep(docs), s.len+docs.Len
		return m.view.Reserve(mem.SizeOf[roaring.Words]())
	})
	return s
}

// Len is the number of documents.
func (s *Set) Len() int { return s.len }

// Has reports whether a document is in the set.
func (s *Set) Has(doc Doc) bool { return s.parts[doc.part()].Has(doc.low()) }
