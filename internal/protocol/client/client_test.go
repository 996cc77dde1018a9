package client

import (
	"bufio"
	"errors"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func parse(wire string) (Value, error) { return ReadValue(bufio.NewReader(strings.NewReader(wire))) }

var one = Value{Kind: Integer, Text: "1", Int: 1}

var replies = map[string]Value{
	"+OK\r\n":                  {Kind: Status, Text: "OK"},
	"-ERR no\r\n":              {Kind: Error, Text: "ERR no"},
	"!3\r\na\nb\r\n":           {Kind: Error, Text: "a\nb"},
	":-7\r\n":                  {Kind: Integer, Text: "-7", Int: -7},
	"$0\r\n\r\n":               {Kind: Bulk},
	"$2\r\n\r\n\r\n":           {Kind: Bulk, Text: "\r\n"},
	"$-1\r\n":                  {Kind: Null},
	"*-1\r\n":                  {Kind: Null},
	"_\r\n":                    {Kind: Null},
	"#t\r\n":                   {Kind: Bool, Text: "t", Int: 1},
	"#f\r\n":                   {Kind: Bool, Text: "f"},
	",-inf\r\n":                {Kind: Double, Text: "-inf"},
	"(-12\r\n":                 {Kind: BigNumber, Text: "-12"},
	"=6\r\ntxt:hi\r\n":         {Kind: Verbatim, Text: "hi"},
	"*0\r\n":                   {Kind: Array},
	"%1\r\n:1\r\n~1\r\n:1\r\n": {Kind: Map, Elems: []Value{one, {Kind: Set, Elems: []Value{one}}}},
	">1\r\n:1\r\n":             {Kind: Push, Elems: []Value{one}},
	"|1\r\n+a\r\n+b\r\n:1\r\n": one,
}

func TestReadValue(t *testing.T) {
	for wire, want := range replies {
		if got, err := parse(wire); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", wire, got, err)
		}
		for cut := 1; cut < len(wire); cut++ {
			if _, err := parse(wire[:cut]); err != io.ErrUnexpectedEOF {
				t.Errorf("%q: got %v", wire[:cut], err)
			}
		}
	}
}

func TestBadReplies(t *testing.T) {
	for _, wire := range []string{
		"HTTP/1.1 400", "+OK\n", ":x\r\n", ",x\r\n", "(\r\n", "#x\r\n", "_x\r\n", "$-2\r\n", "$1\r\nab\r\n",
		"=2\r\nab\r\n", "%9223372036854775807\r\n", "+" + strings.Repeat("x", 2*MaxLineBytes),
		strings.Repeat("*1\r\n", MaxDepth+1), strings.Repeat("|0\r\n", MaxDepth+1),
	} {
		if _, err := parse(wire); !errors.Is(err, ErrProtocol) {
			t.Errorf("%.40q: got %v", wire, err)
		}
	}
}

func TestDeclaredLengthsAllocateNothing(t *testing.T) {
	for _, wire := range []string{"$4000000000000000000\r\nab", "*4000000000000000000\r\n:1\r\n"} {
		if _, err := parse(wire); err != io.ErrUnexpectedEOF {
			t.Errorf("%q: got %v", wire, err)
		}
	}
}

// FuzzReadValue checks that the outcome does not depend on how the input is split into reads.
func FuzzReadValue(f *testing.F) {
	for wire := range replies {
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire string) {
		whole, wholeErr := parse(wire)
		split, splitErr := ReadValue(bufio.NewReaderSize(iotest.OneByteReader(strings.NewReader(wire)), 16))
		if (wholeErr == nil) != (splitErr == nil) || !reflect.DeepEqual(whole, split) {
			t.Fatalf("whole: %+v, %v; split: %+v, %v", whole, wholeErr, split, splitErr)
		}
	})
}

func TestAgainstRedis(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	server := testpeer.Redis.Start(t, "--unixsocket", socket)
	big := strings.Repeat("\x00\r\n", 1<<20)
	for network, address := range map[string]string{"tcp": server.Addr, "unix": socket} {
		conn, err := Dial(t.Context(), network, address, nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := conn.Pipeline([]string{"HELLO", "3"}, []string{"SET", "k", big}, []string{"MGET", "k", "none"})
		if err != nil || got[0].Get("proto").Int != 3 || got[2].At(0).Text != big || got[2].At(1).Kind != Null {
			t.Fatalf("%s: wrong replies, error %v", network, err)
		}
		if _, err := conn.Do("INCR", "k"); err != ReplyError("ERR value is not an integer or out of range") {
			t.Errorf("%s: got %v", network, err)
		}
		if err := conn.Close(); err != nil {
			t.Error(err)
		}
	}
}
