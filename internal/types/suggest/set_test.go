package suggest

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

type stored struct {
	score   float32
	payload string
}

func randomText(r *rand.Rand, most int) string {
	text := make([]rune, 1+r.IntN(most))
	for i := range text {
		text[i] = []rune("abcABéÉ")[r.IntN(7)]
	}
	return string(text)
}

// distances returns the edits from a word to each prefix of a text, in lower case.
func distances(word, text string) []int {
	letters := []rune(strings.ToLower(text))
	row := make([]int, len(letters)+1)
	for j := range row {
		row[j] = j
	}
	for i, a := range []rune(strings.ToLower(word)) {
		next := []int{i + 1}
		for j, b := range letters {
			next = append(next, min(row[j], row[j+1], next[j])+1)
			if a == b {
				next[j+1] = min(next[j+1], row[j])
			}
		}
		row = next
	}
	return row
}

func contentOf(all func(func(Entry) bool)) map[string]stored {
	content := map[string]stored{}
	for e := range all {
		content[string(e.Text)] = stored{e.Score, string(e.Payload)}
	}
	return content
}

func checkSearches(t *testing.T, r *rand.Rand, s *Set, model map[string]stored) {
	word, edits, most := randomText(r, 4), r.IntN(3), 1+r.IntN(8)
	var near, found []string
	var scores, got []float32
	for text, e := range model {
		d := distances(word, text)
		if d[len(d)-1] <= edits {
			near = append(near, text)
		}
		if least := slices.Min(d); least <= edits {
			if len(d)-1 == len([]rune(word)) && passesAsExact([]byte(text), fold([]byte(word))) {
				e.score = exactScore
			}
			score := float32(float64(e.score) * math.Exp(float64(-2*least)))
			scores = append(scores, float32(float64(score)/math.Sqrt(1+math.Abs(float64(len(d)-1-len(word))))))
		}
	}
	s.Near([]byte(word), edits, func(text []byte) { found = append(found, string(text)) })
	if slices.Sort(near); !slices.Equal(near, slices.Sorted(slices.Values(found))) {
		t.Fatalf("within %d of %q: %q, want %q", edits, word, found, near)
	}
	for _, e := range s.Complete([]byte(word), edits, most) {
		got = append(got, e.Score)
	}
	slices.SortFunc(scores, func(a, b float32) int { return cmp.Compare(b, a) })
	if scores = scores[:min(most, len(scores))]; !slices.Equal(got, scores) {
		t.Fatalf("completions of %q within %d: %v, want %v", word, edits, got, scores)
	}
}

func TestASetIsLikeAMap(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		_, heap := memtest.New(t)
		s, model := New(heap), map[string]stored{}
		var reading *frozen
		var read, atFreeze map[string]stored
		for step := range 3000 {
			text := randomText(r, []int{4, 6, 200}[r.IntN(2+int(seed%2))])
			if old, has := model[text]; r.IntN(3000) < step && len(model) > 0 {
				text = string(s.at(place{leaf: r.IntN(len(s.leaves))}).text())
				if delete(model, text); !s.Delete(heap, []byte(text)) || s.Delete(heap, []byte(text)) {
					t.Fatalf("%q was not deleted once", text)
				}
			} else {
				score, increase, payload := float32(r.IntN(50))-5.5, r.IntN(2) == 0, strings.Repeat("p", r.IntN(3)*r.IntN(50))
				if s.Add(heap, []byte(text), score, increase, []byte(payload)); has && increase {
					score += old.score
				}
				model[text] = stored{score, cmp.Or(payload, old.payload)}
			}
			if step%30 == 0 {
				checkSearches(t, r, s, model)
			}
			if reading == nil {
				read, atFreeze = map[string]stored{}, maps.Clone(model)
				reading = s.freeze(func(e Entry) { read[string(e.Text)] = stored{e.Score, string(e.Payload)} })
			} else if r.IntN(3) == 0 && !reading.Step(heap) {
				if reading.Thaw(heap); !maps.Equal(read, atFreeze) || !maps.Equal(contentOf(s.All), model) || s.Len() != len(model) {
					t.Fatalf("seed %d, step %d: the set or its frozen state differs from the model", seed, step)
				}
				reading = nil
			}
		}
		s.Free(heap)
	}
}
