package index

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A Scorer is a way to rank documents. Each gives Redis's numbers.
type Scorer uint8

// The scorers.
const (
	BM25Std Scorer = iota
	// BM25StdNorm is BM25Std divided by the highest score.
	BM25StdNorm
	BM25StdTanh
	BM25
	TFIDF
	TFIDFDocNorm
	DisMax
	DocScore
)

func (s Scorer) isStandard() bool { return s <= BM25StdTanh }

// Scoring is a Scorer and its options.
type Scoring struct {
	Scorer     Scorer
	TanhFactor float64
}

// Redis has these in single precision.
const (
	saturation     = float64(float32(1.2))
	saturationPlus = float64(float32(1.2) + 1)
	lengthShare    = 0.75
)

// A scoring works out the scores of some documents of a part, one condition at a time for all of them.
type scoring struct {
	Scoring
	ranking
	view          *View
	averageLength float64
	// norms has what BM25Std adds to the frequency of a term in each document, for its length.
	norms []float64
	// lastFreq is that of the last term that was scored, in its last document.
	lastFreq float64
}

// beginScoring must be followed by release.
func (v *View) beginScoring(how Scoring, part int, set roaring.View, docs []uint16, room *level) scoring {
	s := scoring{Scoring: how, ranking: room.rank(part, set, docs), view: v, averageLength: v.averageLength()}
	if how.Scorer.isStandard() {
		room.norms = v.parts[part].Numbers[segment.LengthColumn].Values(room.norms, docs, 0)
		s.norms = room.norms
		for i, length := range s.norms {
			s.norms[i] = saturation * (1 - lengthShare + float64(float32(length)*lengthShare)/s.averageLength)
		}
	}
	if len(v.freqs) <= len(docs) {
		v.freqs, v.touched = make([]uint64, 2*len(docs)+1), make([]uint16, 2*len(docs)+1)
	}
	return s
}

// scores returns those of some matches, in the level. BM25StdNorm is left as BM25Std.
func (m *Matcher) scores(how Scoring, part int, set roaring.View, docs []uint16, room *level) []float64 {
	s := m.view.beginScoring(how, part, set, docs, room)
	defer s.release()
	room.scores = zeroed(room.scores, len(docs))
	if how.Scorer != DocScore {
		s.add(m.root, room.scores, sum, true)
	}
	s.finish(m.root, room.scores)
	return room.scores
}

// A combination says how a group takes the scores of its children.
type combination uint8

const (
	sum combination = iota
	highest
	earliest
)

func (how combination) put(into *float64, score float64) {
	switch {
	case how == sum:
		*into += score
	case how == highest && score > *into || *into == 0:
		*into = score
	}
}

func (s *scoring) combinationIn(group *condition) combination {
	switch {
	case group.firstOnly:
		return earliest
	case group.op == tree.Or && s.Scorer == DisMax:
		return highest
	}
	return sum
}

// add gives the score of a condition to the documents that match it. If sure, all do.
func (s *scoring) add(c *condition, into []float64, how combination, sure bool) {
	v := s.view
	if c.weight == 0 || c.op == tree.Not || c.op == tree.Nothing || !v.Check() {
		return
	} else if c.term != nil {
		s.addTerm(c, into, how)
		return
	} else if len(c.children) == 0 && c.op != tree.All && s.Scorer.isStandard() {
		return
	}
	room := v.push()
	defer v.pop()
	room.scores = zeroed(room.scores, len(into))
	own, weight := room.scores, c.weight
	for _, child := range c.children {
		s.add(child, own, s.combinationIn(c), c.op == tree.And)
	}
	if len(c.children) == 0 {
		for i := range own {
			own[i] = s.formula(weight, 1, 1, i)
		}
		weight = 1
	}
	if sure || c.op == tree.Or || c.op == tree.Optional {
		for i, score := range own {
			how.put(&into[i], weight*score)
		}
		return
	}
	for _, low := range room.list(v.narrow(c, s.part, s.set, room)) {
		i := s.ranks[low] - 1
		how.put(&into[i], weight*own[i])
	}
}

// matched is added to a document's frequency by postings that match.
const matched = 1 << 62

func (s *scoring) addTerm(c *condition, into []float64, how combination) {
	v, t := s.view, c.term
	touched := s.countTerm(t)
	if len(touched) == 0 {
		return
	}
	idf, freqs, standard := s.idf(t), v.freqs, s.Scorer.isStandard()
	factor, freq := c.weight*idf, 1.0
	for _, rank := range touched {
		count := freqs[rank]
		if freqs[rank] = 0; count < matched {
			continue
		}
		if !v.Definition.NoFreqs && t.tag == nil {
			freq = float64(int64(count - matched))
		}
		if standard {
			how.put(&into[rank-1], standardScore(factor, freq, s.norms[rank-1]))
		} else {
			how.put(&into[rank-1], s.formula(c.weight, idf, freq, int(rank-1)))
		}
	}
	s.lastFreq = freq
}

// countTerm fills in the view's freqs, and returns the ranks that it has touched.
func (s *scoring) countTerm(t *term) []uint16 {
	v, n := s.view, 0
	freqs, touched, ranks := v.freqs, v.touched, s.ranks
	if t.tag != nil {
		room := v.push()
		defer v.pop()
		for _, low := range room.list(v.narrow(&condition{op: tree.Term, term: t}, s.part, s.set, room)) {
			freqs[ranks[low]], touched[n], n = matched, ranks[low], n+1
		}
		return touched[:n]
	}
	// Rank zero takes what is in no wanted document, which spares a branch.
	freqs[0] = 1
	for i, lists := 0, t.listsIn(s.part); i < len(lists); i++ {
		weight, flag := uint64(lists[i].weight), uint64(0)
		if lists[i].matches {
			flag = matched
		}
		const rare = 16 // documents in the list for each that is wanted
		few := rare*len(s.docs) < lists[i].Len
		v.eachBlock(&lists[i].List, s.docs, func(b *segment.Block) {
			if !few {
				n = countBlock(b.Docs, b.Counts(), ranks, freqs, touched, n, weight, flag)
				return
			}
			for k := nextRanked(b.Docs, ranks, 0); k < len(b.Docs); k = nextRanked(b.Docs, ranks, k+1) {
				n = countBlock(b.Docs[k:k+1], []uint32{b.Count(k)}, ranks, freqs, touched, n, weight, flag)
			}
		})
	}
	freqs[0] = 0
	return touched[:n]
}

func countBlock(docs []uint16, counts []uint32, ranks *[1 << roaring.LowBits]uint16, freqs []uint64, touched []uint16, n int, weight, flag uint64) int {
	for i, doc := range docs {
		rank := ranks[doc]
		old := freqs[rank]
		freqs[rank], touched[n] = (old+weight*uint64(counts[i]))|flag, rank
		if old == 0 {
			n++
		}
	}
	return n
}

func (s *scoring) idf(t *term) float64 {
	all, with := s.view.frequency(t)
	if s.Scorer.isStandard() {
		return math.Log(1 + (all-with+0.5)/(with+0.5))
	}
	return math.Logb(1 + (all+1)/max(with, 1))
}

func standardScore(factor, freq, norm float64) float64 {
	return factor * freq * saturationPlus / (freq + norm)
}

// formula returns the score of a term in a document, by its place in the ranking.
func (s *scoring) formula(weight, idf, freq float64, i int) float64 {
	switch s.Scorer {
	case BM25:
		return weight * idf * freq / (freq + float64(saturation*(0.5+0.5*s.averageLength)))
	case TFIDF, TFIDFDocNorm:
		return weight * freq * idf
	case DisMax:
		return weight * freq
	}
	return standardScore(weight*idf, freq, s.norms[i])
}

func (s *scoring) documentScore(i int) float64 {
	return float64(float32(s.view.parts[s.part].Numbers[scoreColumn].At(s.docs[i], s.view.Definition.Score)))
}

// divisor is what TFIDF divides the score of a document by.
func (s *scoring) divisor(i int) float64 {
	column := segment.MaxFreqColumn
	if s.Scorer == TFIDFDocNorm {
		column = segment.LengthColumn
	}
	return s.view.parts[s.part].Numbers[column].At(s.docs[i], 0)
}

// finish turns the scores of a query's words into those of the documents.
func (s *scoring) finish(root *condition, scores []float64) {
	v := s.view
	isPlain := v.parts[s.part].Numbers[scoreColumn].MaxCode == 0 && v.Definition.Score == 1
	if s.Scorer == DisMax || s.Scorer <= BM25StdNorm && isPlain {
		return
	}
	var spreads []int
	if s.Scorer == BM25 || s.Scorer == TFIDF || s.Scorer == TFIDFDocNorm {
		spreads = v.spreads(root, &s.ranking)
	}
	for i, words := range scores {
		score := s.documentScore(i) * words
		switch s.Scorer {
		case DocScore:
			score = s.documentScore(i)
		case BM25StdTanh:
			score = math.Tanh(1 / s.TanhFactor * score)
		case BM25:
			score /= float64(spreads[i])
		case TFIDF, TFIDFDocNorm:
			if divisor := s.divisor(i); divisor > 0 {
				score = score / divisor / float64(spreads[i])
			} else {
				score = 0
			}
		}
		scores[i] = score
	}
}
