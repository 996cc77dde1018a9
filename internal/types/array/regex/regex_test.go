package regex

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func newBudget() *Budget { return &Budget{Reserve: func(int) error { return nil }} }

func match(t *testing.T, pattern, text string) bool {
	t.Helper()
	r, err := Compile([]byte(pattern), false, newBudget())
	if err != nil {
		t.Fatalf("%q: %v", pattern, err)
	}
	found, err := r.Match([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", pattern, err)
	}
	return found
}

func TestDialect(t *testing.T) {
	for _, c := range [][3]string{ // a pattern, a text that it matches, and one that it does not
		{`^.$`, "\xE9", "é"}, {`a.b`, "a\nb", "ab"}, {`(?n)a.b`, "a b", "a\nb"}, {`^b`, "b", "a\nb"},
		{`\<.a`, " ba", "b a"}, {`.\>`, "a ", "  "}, {`\Ba`, "ba", "a"}, {`[\d]`, `\`, "1"}, {`[]-]`, "]", "a"},
		{`a)`, "a)", "a"}, {`*a`, "a", "*"}, {`^a{1}{2}$`, "aa", "a"}, {`^a{,2}$`, "", "aaa"}, {`\x{61}\x62`, "ab", "x"},
		{`\Qa{\E+`, "a{", "a"}, {`a(?i)b`, "aB", "AB"}, {`(?i:a)b`, "Ab", "AB"}, {`(?i)[^[:lower:]]`, "1", "A"}, {`(?#x)a`, "a", "x"},
	} {
		if !match(t, c[0], c[1]) || match(t, c[0], c[2]) {
			t.Errorf("%q should match %q, and not %q", c[0], c[1], c[2])
		}
	}
}

func TestErrors(t *testing.T) {
	for pattern, want := range map[string]Error{
		`(`: errParenthesis, `[]`: errBracket, `a{1`: errBrace, `a{2,1}`: errBound, `a{}`: errBound, `a{256}`: errBoundTooHigh,
		`a**`: errRepetition, `[a-c-e]`: errRange, `[[:no:]]`: errClassName, `[[.a.]]`: errCollation, `\`: errBackslash,
		`\1`: errNoSuchGroup, `(a)\1`: errBackReferences, `(?=a)`: errPattern,
	} {
		if _, err := Compile([]byte(pattern), false, newBudget()); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", pattern, err, want)
		}
	}
}

func TestAgainstGo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	draw := func(choices string, n int) (text string) {
		for words := strings.Fields(choices); n > 0; n-- {
			text += words[r.IntN(len(words))]
		}
		return text
	}
	for range 3000 {
		pattern := draw(`a b . a* b+ -? [ab]{2} [^a]{1,3} (a|b-) (ab)* (a*b?)+ \w \W | ^ $`, 1+r.IntN(5))
		text := draw("a b -", r.IntN(8))
		if got := match(t, pattern, text); got != regexp.MustCompile(pattern).MatchString(text) {
			t.Fatalf("%q on %q: got %v", pattern, text, got)
		}
	}
}

func TestStatesAreForgottenRatherThanPiledUp(t *testing.T) {
	reserved := 0
	re, err := Compile([]byte(`a[ab]{20}c`), false, &Budget{Reserve: func(n int) error { reserved += n; return nil }})
	if err != nil {
		t.Fatal(err)
	}
	text, r := make([]byte, 100_000), rand.New(rand.NewPCG(1, 0))
	for i := range text {
		text[i] = "ab"[r.IntN(2)]
	}
	text[len(text)-22], text[len(text)-1] = 'a', 'c'
	if found, err := re.Match(text); !found || err != nil || reserved > 3*maxStateBytes {
		t.Errorf("found %v, error %v, with %d bytes", found, err, reserved)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?i)^(a|\x{62}+)[^[:digit:]x-z]{1,2}\>\Q(\E$`, "ab-(")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		r, err := Compile([]byte(pattern[:min(len(pattern), 2048)]), len(text)%2 == 0, newBudget())
		if err != nil {
			return
		}
		first, firstErr := r.Match([]byte(text))
		if again, err := r.Match([]byte(text)); err == nil && firstErr == nil && again != first {
			t.Errorf("got %v, and then %v", first, again)
		}
	})
}
