package glob_test

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		exact, folded bool
	}{
		{"", "", true, true},
		{"*", "", false, false},
		{"a**", "a", true, true},
		{"h?llo", "Hallo", false, true},
		{"*a*b", "xaxbxb", true, true},
		{"[^a-c]", "B", true, false},
		{"[c-a]", "b", true, true},
		{"[ab", "b", true, true},
		{`\*`, "x", false, false},
		{`a\`, `a\`, true, true},
		{strings.Repeat("a*", 50) + "b", strings.Repeat("a", 5000), false, false},
		{strings.Repeat("*?", 1000), strings.Repeat("a", 1000), true, true},
		{strings.Repeat("*?", 1001), strings.Repeat("a", 1001), false, false},
	} {
		pattern, text := []byte(c.pattern), []byte(c.text)
		if exact, folded := glob.Match(pattern, text), glob.MatchFold(pattern, text); exact != c.exact || folded != c.folded {
			t.Errorf("%.20q on %.20q: got %v and, folded, %v", c.pattern, c.text, exact, folded)
		}
	}
}

func TestAgainstRedis(t *testing.T) {
	conn, err := net.Dial("tcp", testpeer.Redis.Start(t).Addr)
	if err != nil {
		t.Fatal(err)
	}
	redis := client.New(conn)
	defer func() { _ = redis.Close() }()
	word := func(letters string, longest int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(letters)), 1, longest, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(word(`aab]-^\[`, 4), 50, 50).Draw(t, "keys")
		slices.Sort(keys)
		keys = slices.Compact(keys)
		patterns := rapid.SliceOfN(word(`ab**?[[]]-^\`, 7), 50, 50).Draw(t, "patterns")
		commands := [][]string{{"FLUSHALL"}, append([]string{"SADD", "s"}, keys...)}
		for _, pattern := range patterns {
			commands = append(commands, []string{"SSCAN", "s", "0", "MATCH", pattern, "COUNT", "1000"})
		}
		replies, err := redis.Pipeline(commands...)
		if err != nil {
			t.Fatal(err)
		}
		for i, pattern := range patterns {
			matched := replies[2+i].At(1).Strings()
			for _, key := range keys {
				if want := slices.Contains(matched, key); glob.Match([]byte(pattern), []byte(key)) != want {
					t.Fatalf("%q on %q: Redis says %v", pattern, key, want)
				}
			}
		}
	})
}

func FuzzMatch(f *testing.F) {
	f.Add([]byte(`*[^a-\]?`), []byte("text"))
	f.Fuzz(func(t *testing.T, pattern, text []byte) {
		glob.MatchFold(pattern, text)
		var escaped []byte
		for _, c := range pattern {
			escaped = append(escaped, '\\', c)
		}
		if glob.Match(escaped, text) != bytes.Equal(pattern, text) || !glob.Match(escaped, pattern) {
			t.Errorf("%q is not taken literally", escaped)
		}
	})
}
