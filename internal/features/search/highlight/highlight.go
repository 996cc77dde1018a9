// Package highlight marks the words of a query in a text, and cuts summaries around them, with the results that Redis gives.
package highlight

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

const (
	// wordBytes is what a word is taken to have, where a length is given in words.
	wordBytes = 6
	// maxGap is how far apart, in words, two matches of one passage may be.
	maxGap = 8
	// Beyond manyMatches there is room for the most that the text could have, which leaves less garbage than growing in steps.
	manyMatches = 4096
)

// Tags go around each match.
type Tags struct{ Open, Close string }

// A Summary keeps the best Passages of a text, each with about Words words around its matches, and Separator after each.
type Summary struct {
	Passages, Words int
	Separator       string
}

// A Term is what a word of a text counts as. Each adds its Worth to a passage once.
type Term struct {
	Text  string
	Worth float64
}

// A Marker finds the words of one query in texts.
type Marker struct {
	tokens  analysis.Tokenizer
	matches []match
}

type match struct {
	start, end, position int
	Term
}

// BytesForEachByte bounds the memory that a Marker works in, by the length of a text.
const BytesForEachByte = 64

// Find looks through a text, and returns the number of matches. The other methods need the same text.
func (m *Marker) Find(text []byte, stop *analysis.StopWords, termOf func(word []byte) (Term, bool)) int {
	m.matches = m.matches[:0]
	m.tokens.Reset(text, stop)
	for position := 0; m.tokens.Next(); position++ {
		if term, found := termOf(m.tokens.Term); found {
			end := m.tokens.Start // A match ends at a separator even if that is escaped.
			for end < m.tokens.End && !analysis.IsSeparator(text[end]) {
				end++
			}
			if n := len(m.matches); n == cap(m.matches) && n >= manyMatches {
				m.matches = slices.Grow(m.matches, (len(text)-m.tokens.Start)/2+1)
			}
			m.matches = append(m.matches, match{m.tokens.Start, end, position, term})
		}
	}
	return len(m.matches)
}

// AppendMarked appends the whole text with its matches in tags.
func (m *Marker) AppendMarked(dst, text []byte, tags Tags) []byte {
	return appendMarked(dst, text, 0, m.matches, tags)
}

func appendMarked(dst, text []byte, from int, matches []match, tags Tags) []byte {
	for _, found := range matches {
		dst = append(append(dst, text[from:found.start]...), tags.Open...)
		dst, from = append(append(dst, text[found.start:found.end]...), tags.Close...), found.end
	}
	return append(dst, text[from:]...)
}

// A passage is a run of matches that lie close together.
type passage struct {
	matches []match
	worth   float32
}

func (p passage) first() match { return p.matches[0] }
func (p passage) last() match  { return p.matches[len(p.matches)-1] }

// bestPassages returns at most n, in the order of the text.
func (m *Marker) bestPassages(n int) (passages []passage) {
	start, seen, worth := 0, map[string]bool{}, float32(0)
	for i, found := range m.matches {
		if !seen[found.Text] {
			seen[found.Text], worth = true, worth+float32(found.Worth)
		}
		if i+1 == len(m.matches) || m.matches[i+1].position-found.position > maxGap {
			passages, start, worth = append(passages, passage{m.matches[start : i+1], worth}), i+1, 0
			clear(seen)
		}
	}
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.worth, a.worth) })
	passages = passages[:min(n, len(passages))]
	slices.SortFunc(passages, func(a, b passage) int { return a.first().start - b.first().start })
	return passages
}

// AppendSummary appends the best passages of a text that has matches.
func (m *Marker) AppendSummary(dst, text []byte, s Summary, tags Tags) []byte {
	passages := m.bestPassages(s.Passages)
	for i, p := range passages {
		low, high := 0, len(text)-1
		if i > 0 {
			low = passages[i-1].last().end
		}
		if i+1 < len(passages) {
			high = passages[i+1].first().start
		}
		from, to := p.widen(text, low, high, s.Words)
		start := len(dst)
		dst = appendMarked(dst, text[:to], from, p.matches, tags)
		dst = append(dst[:start+len(squeeze(dst[start:]))], s.Separator...)
	}
	return dst
}

// widen returns the span of a passage with whole words around it, from within the bytes low to high.
func (p passage) widen(text []byte, low, high, words int) (from, to int) {
	start, end := p.first().start, p.last().end
	if words -= p.last().position - p.first().position + 1 - len(p.matches); words <= 0 {
		return start, end
	}
	margin := words / 2 * wordBytes
	low, high = max(low, start-margin), min(high, end+margin)
	for _, separators := range [...]bool{false, true} {
		for low < start && analysis.IsSeparator(text[low]) == separators {
			low++
		}
		for high > end && analysis.IsSeparator(text[high]) == separators {
			high--
		}
	}
	return low, max(high+1, end)
}

// AppendBeginning appends the summary of a text that has no matches.
func AppendBeginning(dst, text []byte, s Summary) []byte {
	start := len(dst)
	dst = append(dst, text[:min(len(text), wordBytes*(min(s.Words, len(text))*min(s.Passages, len(text))+1))]...)
	head := squeeze(dst[start:])
	for len(head) > 1 && !analysis.IsSeparator(head[len(head)-1]) {
		head = head[:len(head)-1]
	}
	return dst[:start+len(bytes.TrimRight(head, " "))]
}

// squeeze turns each run of white space into one space, in place.
func squeeze(text []byte) []byte {
	kept := text[:0]
	for _, c := range text {
		if '\t' <= c && c <= '\r' {
			c = ' '
		}
		if c != ' ' || len(kept) == 0 || kept[len(kept)-1] != ' ' {
			kept = append(kept, c)
		}
	}
	return kept
}
