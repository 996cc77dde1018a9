package behaviour

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
)

// A scene is a transcript of clients, each named by a word, that starts on an empty server:
//
//	a> GET k      a sends a command, or several separated by semicolons
//	a< (nil)      the next value that a receives
//	blocked 2     waits until that many clients are blocked
//
// In a command, $a is the id of client a.
type scene struct {
	t       *testing.T
	addr    string
	clients map[string]*client.Conn
	ids     map[string]string
}

func newScene(t *testing.T, addr string) *scene {
	return &scene{t, addr, map[string]*client.Conn{}, map[string]string{}}
}

func (s *scene) client(name string) *client.Conn {
	if s.clients[name] == nil {
		conn, err := client.Dial(s.t.Context(), "tcp", s.addr, nil)
		if err != nil {
			s.t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		s.t.Cleanup(func() { _ = conn.Close() })
		s.clients[name] = conn
		s.ids[name] = s.do(name, "CLIENT ID")
	}
	return s.clients[name]
}

func (s *scene) send(name, commands string) {
	conn := s.client(name)
	for command := range strings.SplitSeq(commands, ";") {
		conn.Send(strings.Fields(os.Expand(command, func(name string) string { return s.ids[name] }))...)
	}
	if err := conn.Flush(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) receive(name string) string {
	v, err := s.client(name).Receive()
	if err != nil {
		s.t.Fatalf("%s: %v", name, err)
	}
	return show(v)
}

func (s *scene) do(name, command string) string {
	s.send(name, command)
	return s.receive(name)
}

// await asks until a command's reply contains the text. The connection's deadline bounds it.
func (s *scene) await(command, text string) {
	for !strings.Contains(s.do("observer", command), text) {
		time.Sleep(time.Millisecond)
	}
}

func show(v client.Value) string {
	switch {
	case v.Kind == client.Null:
		return "(nil)"
	case v.Kind == client.Integer:
		return fmt.Sprint(v.Int)
	case !v.IsAggregate():
		return strings.ReplaceAll(string(v.Text), "\n", `\n`)
	}
	var parts []string
	for _, e := range v.Elems {
		parts = append(parts, show(e))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func (s *scene) play(transcript string) {
	for i, line := range strings.Split(transcript, "\n") {
		word, rest, _ := strings.Cut(line, " ")
		switch name := strings.TrimRight(word, "<>"); word {
		case "blocked":
			s.await("INFO clients", "blocked_clients:"+rest+"\r")
		case name + ">":
			s.send(name, rest)
		case name + "<":
			want, isPrefix := strings.CutSuffix(rest, "...")
			if got := s.receive(name); got != want && (!isPrefix || !strings.HasPrefix(got, want)) {
				s.t.Fatalf("line %d: %s got %s, want %s", i+1, name, got, rest)
			}
		}
	}
}

// TestScenes plays each transcript against Redis too, which keeps the transcripts true.
func TestScenes(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		transcript, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Run("redstart", func(t *testing.T) { newScene(t, redstarttest.Run(t).Addr()).play(string(transcript)) })
			t.Run("redis", func(t *testing.T) { newScene(t, testpeer.Redis.Start(t).Addr).play(string(transcript)) })
		})
	}
}
