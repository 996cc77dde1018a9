package resp

import (
	"fmt"
	"strings"
	"testing"
)

// parseAll feeds in to a parser step bytes at a time.
func parseAll(in string, step int) string {
	p := Parser{MaxBulkBytes: 1000}
	var out strings.Builder
	for start, end := 0, 0; end < len(in); {
		end = min(end+step, len(in))
		for {
			args, size, err := p.Parse([]byte(in[start:end]), nil)
			if err != nil {
				return out.String() + err.Error()
			}
			if size == 0 {
				break
			}
			if p.Strict && len(args) > 0 && string(AppendCommand(nil, args...)) != in[start:start+size] {
				panic("a sloppy request counts as strict")
			}
			fmt.Fprintf(&out, "%q", args)
			start += size
		}
	}
	return out.String()
}

var requests = map[string]string{
	"*2\r\n$3\r\nGET\r\n$10\r\n0123456789\r\n*1\r\n$0\r\n\r\n": `["GET" "0123456789"][""]`,
	"*0\r\n*-1\r\n\r\n":                                  `[][][]`,
	"SET k \"a\\x41\\n\" 'it\\'s'\r\nPING\n":             `["SET" "k" "aA\n" "it's"]["PING"]`,
	"SET \"k\"x\r\n":                                     "ERR Protocol error: unbalanced quotes in request",
	"*1\r\n$4\r\nPINGxx*1\rx$1\r\na\r\n*1\r\n$1\rxb\r\n": `["PING"]["a"]["b"]`,
	"*x\r\n":                     "ERR Protocol error: invalid multibulk length",
	"*3000000000\r\n":            "ERR Protocol error: invalid multibulk length",
	"*1\r\n+OK\r\n":              "ERR Protocol error: expected '$', got '+'",
	"*1\r\n$-1\r\n":              "ERR Protocol error: invalid bulk length",
	"*1\r\n$1001\r\n":            "ERR Protocol error: invalid bulk length",
	"*2000000000\r\n$1\r\na\r\n": "",
}

func TestParse(t *testing.T) {
	for in, want := range requests {
		for step := 1; step <= len(in); step++ {
			if got := parseAll(in, step); got != want {
				t.Fatalf("%q in steps of %d: got %s, want %s", in, step, got, want)
			}
		}
	}
}

func FuzzParseIgnoresHowInputIsSplit(f *testing.F) {
	for in := range requests {
		f.Add(in, uint8(1))
	}
	f.Fuzz(func(t *testing.T, in string, step uint8) {
		if whole, split := parseAll(in, len(in)), parseAll(in, int(step)+1); whole != split && len(in) < maxLineBytes {
			t.Fatalf("whole: %s\nsplit: %s", whole, split)
		}
	})
}

func TestWriter(t *testing.T) {
	write := func(w Writer) *Writer {
		m := w.Mark()
		w.String("k")
		w.Float(1.5)
		w.BulkInt(-12)
		w.Null()
		w.MapAt(m, 2)
		w.Error("ERR a\r\nb")
		return &w
	}
	if got, want := string(write(Writer{}).Buf), "*4\r\n$1\r\nk\r\n$3\r\n1.5\r\n$3\r\n-12\r\n$-1\r\n-ERR a  b\r\n"; got != want {
		t.Errorf("RESP2: got %q, want %q", got, want)
	}
	if got, want := string(write(Writer{RESP3: true}).Buf), "%2\r\n$1\r\nk\r\n,1.5\r\n$3\r\n-12\r\n_\r\n-ERR a  b\r\n"; got != want {
		t.Errorf("RESP3: got %q, want %q", got, want)
	}
	w, got := write(Writer{RESP3: true, Capture: true}), ""
	for _, token := range w.Tokens {
		got += string(token.Kind) + string(w.Text(token))
	}
	if want := "%$k,$-12_-ERR a  b"; got != want {
		t.Errorf("captured: got %q, want %q", got, want)
	}
}
