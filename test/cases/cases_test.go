package cases

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/redstarttest"
)

type recordedCase struct {
	Name  string
	RESP  int
	Steps []step
}

// A step is the arguments, and the reply with each byte as one character.
type step [2]json.RawMessage

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

func decode[T any](t *testing.T, text []byte) (value T) {
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestRecordedCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.json")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		for _, c := range decode[[]recordedCase](t, readFile(t, file)) {
			t.Run(c.Name, func(t *testing.T) { replay(t, c) })
		}
	}
}

type charWriter []rune

func (w *charWriter) Write(p []byte) (int, error) {
	for _, b := range p {
		*w = append(*w, rune(b))
	}
	return len(p), nil
}

func replay(t *testing.T, c recordedCase) {
	server := redstarttest.Run(t)
	replayAt(t, server.Addr(), c, func() { server.Advance(10 * time.Microsecond) })
}

func replayAt(t *testing.T, addr string, c recordedCase, afterStep func()) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	var reply charWriter
	reader := bufio.NewReader(io.TeeReader(conn, &reply))
	call := func(args ...string) string {
		reply = nil
		if _, err := conn.Write(resp.AppendCommand(nil, args...)); err != nil {
			t.Fatal(err)
		}
		if _, err := client.ReadValue(reader); err != nil {
			t.Fatal(err)
		}
		afterStep()
		return string(reply)
	}
	if c.RESP == 3 {
		call("HELLO", "3")
	}
	for _, step := range c.Steps {
		args := decode[[]string](t, step[0])
		if got, want := call(args...), decode[string](t, step[1]); got != want {
			t.Fatalf("%q\n got %q\nwant %q", args, got, want)
		}
	}
}
