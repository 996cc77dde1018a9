package number

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestIntRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64().Draw(t, "n")
		text := AppendInt([]byte("x"), n)[1:]
		back, ok := ParseInt(text)
		if string(text) != strconv.FormatInt(n, 10) || IntLen(n) != len(text) || !ok || back != n {
			t.Fatalf("%d printed as %q and read back as %d, %v", n, text, back, ok)
		}
	})
}

func FuzzParseInt(f *testing.F) {
	for _, seed := range []string{"", "0", "-0", "007", "+1", " 1", "9223372036854775808", "-9223372036854775808"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != canonical || ok && got != want {
			t.Fatalf("ParseInt(%q) = %d, %v", text, got, ok)
		}
	})
}
