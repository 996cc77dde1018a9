package index

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestWildcardsMatchAsExpressionsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []struct{ wildcard, expression, sample string }{
		{"a", "a", "a"}, {"b", "b", "b"}, {"é", "é", "é"}, {"?", ".", "é"}, {"?", ".", "a"},
		{"*", ".*", ""}, {"*", ".*", "aéb"}, {`\*`, `\*`, "*"}, {`\\`, `\\`, `\`},
	}
	for range 1000 {
		var text, expression, key string
		n := r.IntN(1 << r.IntN(9))
		for range n {
			piece := pieces[r.IntN(len(pieces))]
			if text, expression = text+piece.wildcard, expression+piece.expression; r.IntN(n) == 0 {
				piece = pieces[r.IntN(len(pieces))]
			}
			key += piece.sample
		}
		w, model := newWildcard([]byte(text)), regexp.MustCompile("^"+expression+"$")
		for _, key := range []string{key, key + "b"} {
			if got, _ := w.test([]byte(key)); got != model.MatchString(key) {
				t.Fatalf("%q on %q: got %v", text, key, got)
			}
		}
	}
}
