package glob

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomText(r *rand.Rand, letters string, n int) []byte {
	text := make([]byte, n)
	for i := range text {
		text[i] = letters[r.IntN(len(letters))]
	}
	return text
}

// Short texts never run out of credit, so match is the model.
func TestSearchAgreesWithRetrying(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 30_000 {
		pattern, text, fold := randomText(r, "aaB**?[[]]-^\\\xf0", r.IntN(8)), randomText(r, "aaAb]-\xf1", 1+r.IntN(8)), i%2 == 0
		pattern = append([]byte("*"), pattern...)
		if want := match(pattern, text, fold); search(pattern[skipStars(pattern, 0):], text, 1, fold) != want {
			t.Fatalf("%q on %q, folded %v: want %v", pattern, text, fold, want)
		}
	}
}

// Retrying at each byte would take these many seconds.
func TestLongRunsThatNearlyFitEverywhere(t *testing.T) {
	const elements = 5000
	for _, element := range []string{"a", `\a`, "?", "[^b]"} {
		run := "*" + strings.Repeat(element, elements) + "b"
		for _, before := range []int{elements - 1, elements, elements + 1<<14, 100_000} {
			text := append(bytes.Repeat([]byte("a"), before), "bc"...)
			for end, want := range map[string]bool{"": false, "*": true, "c": true, "*c": true, "*b*": false} {
				if want = want && before >= elements; Match([]byte(run+end), text) != want {
					t.Errorf("%q ending in %q, after %d bytes: want %v", element, end, before, want)
				}
			}
		}
	}
}

func TestShortenKeepsTheMeaning(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		class := append([]byte("[^")[:1+r.IntN(2)], bytes.Repeat(randomText(r, "adkz-\\\xf0", 6), 500)...)
		pattern := []byte(`\*` + strings.Repeat("*", 2000) + string(class) + "]?"[:r.IntN(3)])
		short := Shorten(pattern)
		if len(short) > 600 {
			t.Fatalf("%d bytes are left", len(short))
		}
		for c := range 256 {
			if text := []byte{'*', byte(c), 'x'}[:2+c%2]; Match(short, text) != Match(pattern, text) {
				t.Fatalf("%q differs on %q", short, text)
			}
		}
	}
}
