package durability

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// redstart is the server's program.
var redstart string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "redstart")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if redstart, err = testpeer.Build(dir, "redstart"); err != nil {
		panic(err)
	}
	return m.Run()
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A server is a process with a connection to it.
type server struct {
	*testpeer.Process
	t    *testing.T
	conn *client.Conn
	// likeValkey leaves out of its contents what Valkey does not have.
	likeValkey bool
}

func start(t *testing.T, program, dir string, flags ...string) *server {
	t.Helper()
	if program == redstart {
		flags = testpeer.RedstartFlags(flags...)
	}
	s := &server{Process: testpeer.StartProgram(t, program, append([]string{"--dir", dir, "--enable-debug-command", "yes"}, flags...)...), t: t}
	s.conn = s.dial()
	return s
}

func (s *server) dial() *client.Conn {
	conn, err := client.Dial(s.t.Context(), "tcp", s.Addr, nil)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *server) do(command string) client.Value {
	s.t.Helper()
	reply, err := s.conn.Do(strings.Fields(command)...)
	must(s.t, err)
	return reply
}

// await polls INFO until it shows a line.
func (s *server) await(line string) {
	s.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !strings.Contains(s.do("INFO").Text, "\n"+line+"\r"); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			s.t.Fatalf("INFO never showed %s", line)
		}
	}
}
