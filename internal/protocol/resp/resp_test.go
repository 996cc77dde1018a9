package resp

import (
	"fmt"
	"reflect"
	"runtime"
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

func FuzzBatchMatchesParse(f *testing.F) {
	for in := range requests {
		f.Add(in)
	}
	for _, n := range []int{0, 9, 10, 99, 100, 999, 1000} {
		f.Add(string(AppendCommand(AppendCommand([]byte("\r\n"), "SET", "k", strings.Repeat("v", n)), make([]string, n)...)))
	}
	f.Add("*01\r\n$1\r\na\r\n")
	f.Add("*1\r\n$01\r\na\r\n")
	f.Fuzz(func(t *testing.T, in string) {
		p, b := Parser{MaxBulkBytes: 1000}, Batch{}
		for _, most := range [][3]int{{1000, 1000, 1000}, {3, 1000, 1000}, {1000, 1, 1000}, {1000, 1000, 2}, {1000, 0, 1}} {
			input, at := []byte(in), min(len(in), most[0]%2)
			args, got, want := make([][]byte, most[0]), make([]Request, most[1]), make([]Request, most[1])
			n, argCount := scanShort(input, at, got, args, most[2])
			twinN, twinCount := scanShortPortable(input, at, want, make([][]byte, most[0]), most[2])
			if argCount != twinCount || !reflect.DeepEqual(got[:n], want[:twinN]) {
				t.Fatalf("scanShort made %v, and its twin %v", got[:n], want[:twinN])
			}
			runtime.KeepAlive(input)
			runtime.KeepAlive(args)
		}
		var got strings.Builder
		var r Request
		b.Parse(&p, []byte(in), len(in), len(in))
		for _, r = range b.Requests {
			if fmt.Fprintf(&got, "%q", r.Args); r.Strict && string(AppendCommand(nil, r.Args...)) != in[r.Start:r.End] {
				t.Fatalf("%q counts as strict", in[r.Start:r.End])
			}
		}
		if b.Err != nil {
			got.WriteString(b.Err.Error())
		}
		if want := parseAll(in, len(in)); strings.ReplaceAll(got.String(), "[]", "") != strings.ReplaceAll(want, "[]", "") || b.Size < r.End {
			t.Fatalf("got %s in %d bytes, want %s", got.String(), b.Size, want)
		}
	})
}

func TestIntegersOfEveryLength(t *testing.T) {
	for power := int64(1); power < 1e18; power *= 10 {
		for _, n := range []int64{power - 1, power, 7*power + 1, -power} {
			for room := range 32 {
				w := Writer{Buf: make([]byte, 0, room)}
				w.Int64(n)
				w.BulkInt(n)
				if want := fmt.Sprintf(":%d\r\n$%d\r\n%[1]d\r\n", n, len(fmt.Sprint(n))); string(w.Buf) != want {
					t.Fatalf("got %q, want %q", w.Buf, want)
				}
			}
		}
	}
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
