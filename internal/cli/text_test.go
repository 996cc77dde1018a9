package cli

import (
	"bufio"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestHints(t *testing.T) {
	docs := parseDocs(do(t, testpeer.Redis.Start(t), "COMMAND", "DOCS"))
	for line, want := range map[string]string{
		"get":                    " key",
		"3 GET ":                 "key",
		"get k ":                 "",
		"get k too many ":        "",
		`get "open `:             "",
		"mset a 1 b ":            "value [key value ...]",
		"del ":                   "key [key ...]",
		"getex k ex ":            "seconds",
		"zadd z ch nx ":          "[GT|LT] [INCR] score member [score member ...]",
		"zadd z 1 ":              "member [score member ...]",
		"scan 0 count 5 ":        "[MATCH pattern] [TYPE type]",
		"xread block 0 streams ": "key [key ...] id [id ...]",
		"linsert k ":             "<BEFORE|AFTER> pivot element",
		"object ":                "ENCODING|FREQ|HELP|IDLETIME|REFCOUNT",
		"config get ":            "parameter [parameter ...]",
	} {
		if got := docs.hint(line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	for line, want := range map[string]string{
		"hincr": "by ,byfloat ", "CONFIG RE": "SETSTAT ,WRITE ", "set k v ke": "epttl ", "set ke": "", "help @hy": "perloglog ",
	} {
		if got, _ := docs.complete(line); strings.Join(got, ",") != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\"\\\r\n\r\x1b[2J\u009b\x9b\u202eé")
	f.Add("é\"\f")
	f.Fuzz(func(t *testing.T, text string) {
		if words, _ := splitWords(quote(text)); !slices.Equal(words, []string{text}) {
			t.Errorf("quoted text reads back as %q", words)
		}
		shown := format{showsUTF8: true}.quote(text)
		if words, _ := splitWords(shown); !slices.Equal(words, []string{text}) || shown != escapeControls(shown) {
			t.Errorf("%q reads back as %q, or has controls", shown, words)
		}
		safe := strings.NewReplacer("\r\n", "", "\n", "", "\t", "").Replace(escapeControls(text))
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, unicode.IsControl) {
			t.Errorf("controls remain in %q", safe)
		}
		var decoded string
		err := json.Unmarshal([]byte(format{style: styleJSON}.reply(client.Value{Kind: client.Bulk, Text: text})), &decoded)
		if err != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("JSON reads back as %q, %v", decoded, err)
		}
	})
}

// FuzzDocs checks that no reply to COMMAND DOCS puts a control character in a hint or a completion.
func FuzzDocs(f *testing.F) {
	f.Add("*2\r\n+a\r\n*2\r\n+arguments\r\n*1\r\n*2\r\n+token\r\n+\x1b\r\n", "a ")
	f.Fuzz(func(t *testing.T, wire, line string) {
		reply, _ := client.ReadValue(bufio.NewReader(strings.NewReader(wire)))
		docs := parseDocs(reply)
		endings, _ := docs.complete(line)
		if text := docs.hint(line) + strings.Join(endings, ""); strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("controls remain in %q", text)
		}
	})
}

func TestPercentilesFollowSortedSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.Int64Range(1000, int64(time.Minute)), 1, 200).Draw(t, "samples")
		var h histogram
		for _, sample := range samples {
			h.add(time.Duration(sample))
		}
		slices.Sort(samples)
		for _, percent := range []float64{50, 99, 100} {
			want := float64(samples[int(math.Ceil(percent/100*float64(len(samples))))-1])
			if got := float64(h.percentile(percent)); got < want-1 || got > want*bucketGrowth+1 {
				t.Fatalf("p%v is %v, want %v", percent, got, want)
			}
		}
		if !strings.Contains(h.chart(), strings.Repeat("#", 40)) {
			t.Fatalf("no bar is full:\n%s", h.chart())
		}
	})
}
