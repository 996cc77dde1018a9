package config

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func dialPeer(t *testing.T, server *testpeer.Process) *client.Conn {
	t.Helper()
	conn, err := client.Dial(t.Context(), "tcp", server.Addr, nil)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// The ways in which compose files, Kubernetes, charts and scripts pass settings. Bars part the arguments.
var commandLines = []struct{ args, name, want string }{
	{"--save|", "save", ""},
	{"--save", "save", ""},
	{"--save|--timeout|1", "save", ""},
	{`--save ""`, "save", ""},
	{"--save ''", "save", ""},
	{`--save|""`, "save", ""},
	{"--save|''", "save", ""},
	{"--save| ", "save", ""},
	{"--save|900 1 300 10", "save", "900 1 300 10"},
	{"--save 900 1|--save|300|10", "save", "900 1 300 10"},
	{"--save 900|1", "save", "900 1"},
	{"--maxmemory 2mb|--timeout 1", "maxmemory", "2097152"},
	{"--maxmemory |2MB", "maxmemory", "2097152"},
	{"--maxmemory\t2mb\n", "maxmemory", "2097152"},
	{"--timeout 1\nmaxmemory 2mb", "maxmemory", "2097152"},
	{"--|maxmemory|2mb", "maxmemory", "2097152"},
	{"--masterauth|--dashes|--timeout|1", "masterauth", "--dashes"},
	{"--masterauth |--dashes", "masterauth", "--dashes"},
	{"--masterauth a=b", "masterauth", "a=b"},
	{`--masterauth|it's "a" #1`, "masterauth", `it's "a" #1`},
	{"--masterauth|", "masterauth", ""},
	{"--notify-keyspace-events|", "notify-keyspace-events", ""},
	{"--replicaof|no one", "replicaof", ""},
	{"--client-output-buffer-limit|pubsub 1 1 1", "client-output-buffer-limit", "normal 0 0 0 slave 268435456 67108864 60 pubsub 1 1 1"},
	{"--dbfilename||--save|", "save", ""},
}

func TestCommandLines(t *testing.T) {
	for _, c := range commandLines {
		expect(t, parse(t, strings.Split(c.args, "|")...), c.name, c.want)
	}
}

func TestCommandLinesOnRedis(t *testing.T) {
	for _, c := range commandLines {
		redis := testpeer.StartProgram(t, testpeer.Redis.Program(t, "server"), strings.Split(c.args, "|")...)
		got, err := dialPeer(t, redis).Do("CONFIG", "GET", c.name)
		if err != nil || got.At(1).Text != c.want {
			t.Errorf("%q: Redis has %q, %v", c.args, got.At(1).Text, err)
		}
		redis.Kill()
	}
}

func TestOrderOfSources(t *testing.T) {
	inDir(t, "a.conf", "port 1\ntimeout 1\ndatabases 1\n")
	for _, args := range []string{"a.conf --port 3 -", "a.conf - --port 3", "a.conf port 3 -", "*.conf --port=3 -"} {
		st, err := ParseWithInput(strings.Fields(args), strings.NewReader("port 2\r\ntimeout 2"))
		check(t, err)
		expect(t, st, "port", "3", "timeout", "2", "databases", "1")
	}
	expect(t, parse(t, "", "--port", "3"), "port", "3")
	_, err := ParseWithInput([]string{"-"}, strings.NewReader("\nprot 1"))
	if err == nil || !strings.HasPrefix(err.Error(), `standard input:2: unknown setting "prot"`) {
		t.Errorf("got %v", err)
	}
}

func TestRelativeDirStartsAtThePreviousOne(t *testing.T) {
	inDir(t, "stock.conf", "dir ./\n")
	stock, err := filepath.Abs("stock.conf")
	check(t, err)
	expect(t, parse(t, "--dir", "/data", "--include", stock), "dir", "/data")
}

func TestDirFlagMeansTheSameAfterARewrite(t *testing.T) {
	inDir(t, "a.conf", "")
	st := parse(t, "a.conf", "--dir", "data")
	check(t, st.Rewrite(nil))
	expect(t, parse(t, "a.conf", "--dir", "data"), "dir", st.Load().Dir)
}

func TestIncludeSkipsHiddenFilesAndDirectories(t *testing.T) {
	inDir(t, "a", "port 1", "b", "timeout 2", ".a.swp", "\x00")
	check(t, os.Mkdir("..data", 0o700))
	check(t, os.Mkdir("old", 0o700))
	expect(t, parse(t, "--include", "*", "--include", "none/*.conf"), "port", "1", "timeout", "2")
	expect(t, parse(t, "--include", "[!a]"), "port", "6379", "timeout", "2")
}

func TestModuleSettings(t *testing.T) {
	st := parse(t, "--search-threads 10", "--search-_numeric-compress no", "--search.reader-threads 4", "--json.max-path-limit 9",
		"--loadmodule ./rejson.so", "--loadmodule ./mine.so A 1", "--mine.size 1", "--shutdown-on-sigterm failover safe")
	want := []string{"search-threads", "search-_numeric-compress", "search.reader-threads", "json.max-path-limit", "loadmodule", "mine.size"}
	if got := st.Load().Ignored(); !slices.Equal(got, want) {
		t.Errorf("ignored: %q", got)
	}
}

func TestTransfer(t *testing.T) {
	inDir(t, "a.conf", "dir data\nsave 1 2\nsave 3 4\nrequirepass \"\\xff\"\nuser u on\nrename-command keys ''\nloadmodule x.so")
	st := parse(t, "a.conf")
	var pipe bytes.Buffer
	check(t, st.Load().Encode(&pipe))
	got, err := Decode(&pipe)
	check(t, err)
	if !reflect.DeepEqual(got.Load(), st.Load()) {
		t.Errorf("got %+v", got.Load())
	}
}

func FuzzFlags(f *testing.F) {
	for _, c := range commandLines {
		f.Add(c.args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		lines, _, err := groupFlags(strings.Split(args, "|"))
		if err == nil && slices.ContainsFunc(lines, func(words []string) bool { return len(words) == 0 }) {
			t.Errorf("a line has no name: %q", lines)
		}
	})
}
