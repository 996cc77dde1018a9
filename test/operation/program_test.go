package operation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t testing.TB, server *testpeer.Process) *client.Conn {
	t.Helper()
	return clienttest.Dial(t, server.Addr)
}

func do(t testing.TB, conn *client.Conn, args ...string) client.Value {
	t.Helper()
	reply, err := conn.Do(args...)
	check(t, err)
	return reply
}

// number returns the figure after "name:" in INFO or in a file of /proc.
func number(t testing.TB, text, name string) int {
	t.Helper()
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	n, err := strconv.Atoi(append(strings.Fields(rest), "")[0])
	check(t, err)
	return n
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(text)
}

// underUlimit returns a program that runs another under a limit, such as "-n 200".
func underUlimit(t testing.TB, program, limit string) string {
	t.Helper()
	launcher := filepath.Join(t.TempDir(), "limited")
	check(t, os.WriteFile(launcher, fmt.Appendf(nil, "#!/bin/sh\nulimit %s && exec '%s' \"$@\"\n", limit, program), 0o700))
	return launcher
}

func TestProgram(t *testing.T) {
	program := testpeer.BuildRedstart(t)
	for flag, want := range map[string]string{"--help": "--maxmemory-policy", "--version": version.Number} {
		if out, err := exec.Command(program, flag).Output(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%s printed %q: %v", flag, out, err)
		}
	}

	server := testpeer.StartProgram(t, program, "--logfile", "log", "--pidfile", "pid")
	conn := dial(t, server)
	const forgery = "text\nlevel=ERROR \x1b[2J"
	say := func(level, text string) { do(t, conn, "EVAL", "redis.log(redis.LOG_"+level+", ARGV[1])", "0", text) }
	say("NOTICE", forgery)
	say("VERBOSE", "unwanted")
	if log := read(t, server.Dir, "log"); !strings.Contains(log, strconv.Quote(forgery)) || strings.Contains(log, "unwanted") {
		t.Errorf("the log is:\n%s", log)
	}

	check(t, os.Rename(filepath.Join(server.Dir, "log"), filepath.Join(server.Dir, "log.1")))
	do(t, conn, "CONFIG", "SET", "log-format", "json", "loglevel", "verbose")
	say("VERBOSE", forgery)
	found := false
	for line := range strings.Lines(read(t, server.Dir, "log")) {
		var fields struct{ Level, Message string }
		found = found || json.Unmarshal([]byte(line), &fields) == nil && fields.Level == "VERBOSE" && fields.Message == forgery
	}
	if !found {
		t.Errorf("after rotation the log is:\n%s", read(t, server.Dir, "log"))
	}

	want := strconv.Itoa(number(t, do(t, conn, "INFO").Text, "process_id")) + "\n"
	if got := read(t, server.Dir, "pid"); got != want {
		t.Errorf("the pidfile holds %q, want %q", got, want)
	}
	server.Terminate()
	if _, err := os.Stat(filepath.Join(server.Dir, "pid")); err == nil || server.Wait() != 0 || server.Output() != "" {
		t.Errorf("after SIGTERM: pidfile %v, status %d, output %q", err, server.Wait(), server.Output())
	}
}
