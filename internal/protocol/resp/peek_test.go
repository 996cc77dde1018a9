package resp

import (
	"strings"
	"testing"
)

func TestAwaited(t *testing.T) {
	long := strings.Repeat("x", 5000)
	set := string(AppendCommand(nil, "SET", "k", long))
	for in, want := range map[string]int{
		set[:100]:                               len(set),
		set[:len(set)-1]:                        len(set),
		set:                                     0,
		set + set[:100]:                         0,
		set[:22]:                                0,
		"SET k " + long:                         0,
		"*1\r\n$9000\r\nx":                      0,
		"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$-5\r\n": 0,
		string(AppendCommand(nil, "SET", long, long))[:6000]: 0,
	} {
		if name, size := Awaited([]byte(in)); size != want || size > 0 && string(name) != "SET" {
			t.Errorf("%.40q, of %d bytes: got %q and %d, want %d", in, len(in), name, size, want)
		}
	}
}

func FuzzAwaited(f *testing.F) {
	f.Add([]byte("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500\r\nabc"))
	f.Fuzz(func(t *testing.T, in []byte) {
		_, size := Awaited(in)
		parser := Parser{MaxBulkBytes: 1 << 40}
		if _, parsed, _ := parser.Parse(in, nil); size > 0 && (size <= len(in) || parsed > 0) {
			t.Fatalf("a request of %d bytes is awaited, and %d were parsed", size, parsed)
		}
	})
}
