package index

import (
	"fmt"
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// An Explanation says how a score came about, in Redis's words.
type Explanation struct {
	Text     string
	Children []Explanation
}

func explained(children []Explanation, format string, args ...any) Explanation {
	return Explanation{strings.ReplaceAll(fmt.Sprintf(format, args...), "NaN", "-nan"), children}
}

// Explain explains the score of a match.
func (m *Matcher) Explain(how Scoring, doc Doc) Explanation {
	v, docs := m.view, []uint16{doc.low()}
	s := v.beginScoring(how, doc.part(), roaring.View{Len: 1, Lows: docs}, docs, v.push())
	defer v.pop()
	defer s.release()
	own := s.documentScore(0)
	if how.Scorer == DocScore {
		return explained(nil, "Document's score is %.2f", own)
	}
	words, parts := s.scoreOf(m.root), []Explanation{s.explain(m.root)}
	switch how.Scorer {
	case DisMax:
		return parts[0]
	case BM25:
		return explained(parts, "Final BM25 : words BM25 %.2f * document score %.2f / slop %d", words, own, v.spreads(m.root, &s.ranking)[0])
	case TFIDF, TFIDFDocNorm:
		return s.explainTFIDF(m.root, parts, words)
	}
	final := []Explanation{explained(parts, "Final BM25 : words BM25 %.2f * document score %.2f", words, own)}
	switch how.Scorer {
	case BM25StdTanh:
		return explained(final, "Final Normalized BM25 : tanh(stretch factor 1/%d * Final BM25 %.2f)", int(how.TanhFactor), words*own)
	case BM25StdNorm:
		best := m.bestScore()
		return explained(final[0].Children, "Final BM25STD.NORM: %.2f = Original Score: %.2f / Max Score: %.2f", normalized(words*own, best), words*own, best)
	}
	return final[0]
}

func (s *scoring) explainTFIDF(root *condition, parts []Explanation, words float64) Explanation {
	switch own, divisor := s.documentScore(0), int(s.divisor(0)); {
	case own == 0:
		return explained(nil, "Document score is 0")
	case divisor == 0 && s.Scorer == TFIDF:
		return explained(nil, "Document max frequency is 0")
	case divisor == 0:
		return explained(nil, "Document length is 0")
	default:
		return explained(parts, "Final TFIDF : words TFIDF %.2f * document score %.2f / norm %d / slop %d",
			words, own, divisor, s.view.spreads(root, &s.ranking)[0])
	}
}

func (s *scoring) scoreOf(c *condition) float64 {
	var score [1]float64
	s.add(c, score[:], sum, true)
	return score[0]
}

func (s *scoring) matches(c *condition) bool {
	defer s.view.pop()
	return s.view.narrow(c, s.part, s.set, s.view.push()).Len > 0
}

func (s *scoring) explain(c *condition) Explanation {
	switch {
	case c.op == tree.Optional && s.matches(c.children[0]):
		return s.explain(c.children[0])
	case c.op == tree.Optional:
		return s.explainOther(c, 0, 1)
	case c.op == tree.Not:
		return s.explainOther(c, c.weight, 0)
	case c.term != nil:
		return s.explainTerm(c)
	case len(c.children) == 0:
		return s.explainOther(c, c.weight, 1)
	}
	var parts []Explanation
	var total float64
	for _, child := range c.children {
		if (!c.firstOnly || len(parts) == 0) && s.matches(child) {
			parts = append(parts, s.explain(child))
			s.combinationIn(c).put(&total, s.scoreOf(child))
		}
	}
	switch s.Scorer {
	case TFIDF, TFIDFDocNorm:
		return explained(parts, "(Weight %.2f * total children TFIDF %.2f)", c.weight, total)
	case DisMax:
		return explained(parts, "%.2f = Weight %.2f * children DISMAX %.2f", c.weight*total, c.weight, total)
	}
	return explained(parts, "(Weight %.2f * children BM25 %.2f)", c.weight, total)
}

func (s *scoring) explainTerm(c *condition) Explanation {
	s.addTerm(c, make([]float64, 1), sum)
	idf, freq := s.idf(c.term), s.lastFreq
	switch score := s.formula(c.weight, idf, freq, 0); s.Scorer {
	case TFIDF, TFIDFDocNorm:
		return explained(nil, "(TFIDF %.2f = Weight %.2f * TF %.0f * IDF %.2f)", score, c.weight, freq, idf)
	case BM25:
		return explained(nil, "(%.2f = Weight %.2f * IDF %.2f * F %.0f / (F %.0f + k1 1.2 * (1 - b 0.5 + b 0.5 * Average Len %.2f)))",
			score, c.weight, idf, freq, freq, s.averageLength)
	case DisMax:
		return s.explainOther(c, c.weight, freq)
	}
	return s.explainStandard(c.term.text, c.weight, idf, freq)
}

func (s *scoring) explainStandard(name string, weight, idf, freq float64) Explanation {
	length := s.view.parts[s.part].Numbers[segment.LengthColumn].At(s.docs[0], 0)
	e := explained(nil, ": (%.2f = Weight %.2f * IDF %.2f * (F %.2f * (k1 1.2 + 1)) / (F %.2f + k1 1.2 * (1 - b 0.75 + b 0.75 * Doc Len %.0f / Average Doc Len %.2f)))",
		s.formula(weight, idf, freq, 0), weight, idf, freq, freq, length, s.averageLength)
	e.Text = name + e.Text
	return e
}

// explainOther is for a condition that is no term.
func (s *scoring) explainOther(c *condition, weight, freq float64) Explanation {
	switch score := s.formula(weight, 1, freq, 0); {
	case s.Scorer == TFIDF || s.Scorer == TFIDFDocNorm:
		return explained(nil, "(TFIDF %.2f = Weight %.2f * Frequency %.0f)", score, weight, freq)
	case s.Scorer == DisMax:
		return explained(nil, "DISMAX %.2f = Weight %.2f * Frequency %.0f", score, weight, freq)
	case s.Scorer == BM25 && freq == 0:
		return explained(nil, "Frequency 0 -> value 0")
	case s.Scorer == BM25:
		return explained(nil, "(%.2f = Weight %.2f * F 1 / (F 1 + k1 1.2 * (1 - b 0.5 + b 0.5 * Average Len %.2f)))", score, weight, s.averageLength)
	case c.op == tree.All && weight != 0:
		return s.explainStandard("*", weight, 1, 1)
	}
	return explained(nil, "Irrelevant token -> score is 0")
}

func normalized(score, best float64) float64 {
	if best == 0 || math.IsNaN(best) {
		return score
	}
	return score / best
}
