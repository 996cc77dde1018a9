package suggest

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/topk"
)

// foldedAt returns the first character of a text in lower case, and its bytes. A byte that is not UTF-8 is a character of its own.
func foldedAt(text []byte) (rune, int) {
	c := text[0]
	if c < utf8.RuneSelf {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		return rune(c), 1
	}
	r, size := utf8.DecodeRune(text)
	if size == 1 {
		return unicode.MaxRune + rune(c), 1
	}
	return unicode.ToLower(unicode.ToUpper(r)), size
}

func fold(text []byte) (folded []rune) {
	for len(text) > 0 {
		r, size := foldedAt(text)
		folded, text = append(folded, r), text[size:]
	}
	return folded
}

// compareTexts is the order of a Set.
func compareTexts(a, b []byte) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] && a[i] < utf8.RuneSelf {
		i++
	}
	j := i
	for i < len(a) && j < len(b) {
		x, xSize := foldedAt(a[i:])
		y, ySize := foldedAt(b[j:])
		if x != y {
			return int(x - y)
		}
		i, j = i+xSize, j+ySize
	}
	if i < len(a) || j < len(b) {
		return (len(a) - i) - (len(b) - j)
	}
	return bytes.Compare(a, b)
}

// comparePrefix returns 0 if a text starts with a folded prefix, and else where it sorts.
func comparePrefix(text []byte, prefix []rune) int {
	for _, wanted := range prefix {
		if len(text) == 0 {
			return -1
		}
		r, size := foldedAt(text)
		if r != wanted {
			return int(r - wanted)
		}
		text = text[size:]
	}
	return 0
}

// characterAt returns a folded character of a text, or -1 past its end.
func characterAt(text []byte, index int) rune {
	for ; len(text) > 0; index-- {
		r, size := foldedAt(text)
		if index == 0 {
			return r
		}
		text = text[size:]
	}
	return -1
}

// A span is the entries from one place up to another.
type span struct{ from, to place }

func (s *Set) narrowed(within span, compare func(text []byte) int) span {
	from := s.normal(s.seek(within.from, within.to, func(text []byte) bool { return compare(text) < 0 }))
	if !from.before(within.to) || compare(s.at(from).text()) > 0 {
		return span{from, from}
	}
	return span{from, s.normal(s.seek(from, within.to, func(text []byte) bool { return compare(text) <= 0 }))}
}

// A walk finds the texts within some edits of a word, or those that start with such a text.
type walk struct {
	set      *Set
	word     []rune
	edits    int
	asPrefix bool
	found    func(matches span, edits int)
}

func (w *walk) run() {
	all := span{to: w.set.end()}
	if w.edits == 0 && w.asPrefix {
		w.found(w.set.narrowed(all, func(text []byte) int { return comparePrefix(text, w.word) }), 0)
		return
	}
	// There is a row of Levenshtein's table for each depth, and no text within reach is deeper.
	width := len(w.word) + 1
	rows := make([]int, width*(width+w.edits+1))
	for i := range width {
		rows[i] = i
	}
	w.descend(all, 0, rows, w.edits+1)
}

// descend visits the texts that share their first depth characters. reached is the fewest edits from the word to a shorter prefix.
func (w *walk) descend(texts span, depth int, rows []int, reached int) {
	row, next := rows[:len(w.word)+1], rows[len(w.word)+1:]
	here, least := row[len(w.word)], slices.Min(row)
	if w.asPrefix {
		reached = min(reached, here)
		here = reached
	}
	if least >= reached {
		if reached <= w.edits {
			w.found(texts, reached)
		}
		return
	}
	for texts.from.before(texts.to) {
		r := characterAt(w.set.at(texts.from).text(), depth)
		if r >= 0 && least == w.edits {
			r = w.nextWithoutEdit(row, r)
		}
		branch := w.set.narrowed(texts, func(text []byte) int { return cmp.Compare(characterAt(text, depth), r) })
		if texts.from = branch.to; r < 0 && here <= w.edits {
			w.found(branch, here)
		} else if r >= 0 && branch.from != branch.to {
			next[0] = depth + 1
			for i, wanted := range w.word {
				if next[i+1] = min(row[i], row[i+1], next[i]) + 1; wanted == r {
					next[i+1] = min(next[i+1], row[i])
				}
			}
			w.descend(branch, depth+1, next, reached)
		}
	}
}

// nextWithoutEdit returns the first character from r on that can follow when all edits are spent.
func (w *walk) nextWithoutEdit(row []int, r rune) rune {
	next := rune(math.MaxInt32)
	for i, wanted := range w.word {
		if row[i] == w.edits && wanted >= r {
			next = min(next, wanted)
		}
	}
	return next
}

// each visits the entries of a span, but for the leaves that skip rules out.
func (s *Set) each(texts span, skip func(*leaf) bool, visit func(entry)) {
	for p := texts.from; p.before(texts.to); p = (place{leaf: p.leaf + 1}) {
		l := &s.leaves[p.leaf]
		if skip != nil && skip(l) {
			continue
		}
		for ; p.offset < int(l.size) && p.before(texts.to); p.offset += s.at(p).size() {
			visit(s.at(p))
		}
	}
}

// Near visits the texts within some edits of a word, whatever their letter case.
func (s *Set) Near(word []byte, edits int, visit func(text []byte)) {
	if len(word) > MaxBytes+utf8.UTFMax*edits {
		return
	}
	w := walk{set: s, word: fold(word), edits: edits}
	w.found = func(matches span, _ int) { s.each(matches, nil, func(e entry) { visit(e.text()) }) }
	w.run()
}

// exactScore stands in for the score of a text that is the prefix itself.
const exactScore = math.MaxInt32

// Complete returns the best completions of a prefix, in order and with Redis's scores: each edit and each
// character beyond the prefix lowers that of the entry. Those that tie are in the order of the Set.
func (s *Set) Complete(prefix []byte, edits, most int) []Entry {
	w := walk{set: s, word: fold(prefix), edits: edits, asPrefix: true}
	top := topk.Top[Entry]{Limit: most, Compare: func(a, b Entry) int { return cmp.Compare(b.Score, a.Score) }}
	w.found = func(matches span, edits int) {
		penalty := math.Exp(float64(-2 * edits))
		weigh := func(score float32, surplus int) float32 {
			return float32(float64(float32(float64(score)*penalty)) / math.Sqrt(float64(1+max(surplus, -surplus))))
		}
		s.each(matches, func(l *leaf) bool {
			cutoff := top.Cutoff()
			return cutoff != nil && int(l.shortest) > len(w.word) &&
				weigh(max(l.best, 0), max(0, int(l.shortest)-len(prefix))) <= cutoff.Score
		}, func(e entry) {
			score, length := e.score(), utf8.RuneCount(e.text())
			if length == len(w.word) && passesAsExact(e.text(), w.word) {
				score = exactScore
			}
			score = weigh(score, length-len(prefix))
			if cutoff := top.Cutoff(); cutoff == nil || score > cutoff.Score {
				top.Add(Entry{e.text(), e.payload(), score})
			}
		})
	}
	w.run()
	return top.Result()
}

// passesAsExact is Redis's test of a text as long as the folded word. It looks at the first half only, and does not fold the text.
func passesAsExact(text []byte, word []rune) bool {
	for _, wanted := range word[:(len(word)+1)/2] {
		r, size := utf8.DecodeRune(text)
		if r != wanted {
			return false
		}
		text = text[size:]
	}
	return true
}
