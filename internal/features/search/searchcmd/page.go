package searchcmd

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// page returns the results that LIMIT asks for, and the number of all. Unless they are sorted, scored asks for their scores even without WITHSCORES.
func (s *searching) page(v *index.View, m *index.Matcher, scored bool) (hits []index.Hit, total int) {
	switch byMetric := s.metric(s.sortBy); {
	case s.count == 0:
		return nil, m.Count()
	case !s.sorted && !s.withScores && !scored && m.Ties(s.scoring):
		return m.Page(s.skip, s.count)
	case !s.sorted && s.scorer != hammingScorer:
		return m.Top(s.scoring, s.skip, s.count)
	case !s.sorted:
		hits, total = m.Page(0, v.Len())
		s.score(v, m, hits)
		slices.SortStableFunc(hits, func(a, b index.Hit) int { return cmp.Compare(b.Score, a.Score) })
		return s.cut(hits), total
	case byMetric != nil:
		hits, total = m.Page(0, v.Len())
		byMetric.sort(hits, s.descending)
		hits = s.cut(hits)
	default:
		hits, total = m.Sorted(s.index.FieldNamed(s.sortBy), s.descending, s.skip, s.count)
	}
	if s.withScores {
		s.score(v, m, hits)
	}
	return hits, total
}

func (s *searching) cut(hits []index.Hit) []index.Hit {
	return hits[min(s.skip, len(hits)):min(s.skip+s.count, len(hits))]
}

// metric returns the one with a name, or nil.
func (r *request) metric(name string) *metric {
	for i := range r.metrics {
		if r.metrics[i].name == name {
			return &r.metrics[i]
		}
	}
	return nil
}

// sort takes hits in the order of documents, and overwrites their scores. Those without the metric come last.
func (m *metric) sort(hits []index.Hit, descending bool) {
	for i := range hits {
		hits[i].Score = m.find(hits[i].Doc)
	}
	direction := 1
	if descending {
		direction = -1
		slices.Reverse(hits)
	}
	slices.SortStableFunc(hits, func(a, b index.Hit) int {
		switch hasA, hasB := !math.IsNaN(a.Score), !math.IsNaN(b.Score); {
		case hasA == hasB:
			return direction * cmp.Compare(a.Score, b.Score)
		case hasA:
			return -1
		}
		return 1
	})
}

// score fills in the scores of hits. HAMMING compares each document's payload with that of the query.
func (r *request) score(v *index.View, m *index.Matcher, hits []index.Hit) {
	if r.scorer != hammingScorer {
		m.Score(r.scoring, hits)
		return
	}
	l, payload := r.newLoader(), r.payloadSource()
	for i := 0; i < len(hits) && v.Check(); i++ {
		v.Key(hits[i].Doc, func(key []byte, cell *value.Cell) {
			own := l.load(&payload, key, cell)
			if hits[i].Score = 0; own.Kind != expression.Text || len(own.Text) != len(r.payload) || own.Text == "" {
				return
			}
			distance := 0
			for j, b := range r.payload {
				distance += bits.OnesCount8(b ^ own.Text[j])
			}
			hits[i].Score = 1 / float64(1+distance)
		})
	}
}

func (r *request) payloadSource() source { return source{identifier: r.index.PayloadField} }

// sortKey returns what a result is sorted by, which is Missing without SORTBY.
func (s *searching) sortKey(v *index.View, doc index.Doc) (key expression.Value) {
	if m := s.metric(s.sortBy); m != nil && s.sorted {
		return m.of(doc)
	}
	if s.sorted {
		switch stored := v.SortValue(doc, s.index.FieldNamed(s.sortBy)); stored.Kind {
		case index.Number:
			return expression.NumberValue(stored.Number)
		case index.Text:
			return expression.TextValue(stored.Text)
		}
	}
	return key
}

// find returns NaN for a document without the metric.
func (m *metric) find(doc index.Doc) float64 {
	if i, found := slices.BinarySearchFunc(m.values, doc, func(h index.Hit, doc index.Doc) int { return cmp.Compare(h.Doc, doc) }); found {
		return m.values[i].Score
	}
	return math.NaN()
}

func (m *metric) of(doc index.Doc) (v expression.Value) {
	if f := m.find(doc); !math.IsNaN(f) {
		return expression.NumberValue(f)
	}
	return v
}
