package config

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var update = flag.Bool("update", false, "regenerate docs/configuration.md")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, args ...string) *Store {
	t.Helper()
	st, err := Parse(args)
	check(t, err)
	return st
}

// inDir moves the test to a new directory with these files: name, text, name...
func inDir(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for file := range slices.Chunk(files, 2) {
		check(t, os.WriteFile(file[0], []byte(file[1]), 0o640))
	}
}

func expect(t *testing.T, st *Store, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got, _ := st.Load().Get(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}
}

func TestManualIsCurrent(t *testing.T) {
	const path, mark = "../../docs/configuration.md", "-update -->\n"
	old, err := os.ReadFile(path)
	check(t, err)
	head, _, _ := strings.Cut(string(old), mark)
	if want := head + mark + Reference(); *update {
		check(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(old) != want {
		t.Error("docs/configuration.md is out of date: run go test ./internal/config -update")
	}
}

func TestFlags(t *testing.T) {
	st := parse(t, "--port", "7000", "--save", "--requirepass", "--dashes", "--bind", "a", "-b",
		"--maxmemory 1KB", "--timeout=5", "--slaveof", "host", "1", "--hz", "20")
	s := st.Load()
	if s.Port != 7000 || s.Save != nil || s.RequirePass != "--dashes" || !slices.Equal(s.Bind, []string{"a", "-b"}) ||
		s.MaxMemory != 1024 || s.Timeout != 5*time.Second || s.ReplicaOf.Address() != "host:1" || !s.AppendOnly {
		t.Errorf("got %+v", s)
	}
	if !s.Explicit("port") || s.Explicit("databases") || !slices.Equal(s.Ignored(), []string{"hz"}) {
		t.Errorf("wrong about what was given: ignored %v", s.Ignored())
	}
	if !strings.Contains(Usage(), "--port ") {
		t.Error("the usage lacks --port")
	}
}

func TestFiles(t *testing.T) {
	inDir(t, "main.conf", "\uFEFF# it's a comment\r\n\r\n  PORT\t1\r\nsave 1 2\r\ninclude *.inc\r\nAppendFsync ALWAYS\r\nrequirepass \"a \\\"b\\x41\"\r\nuser u on\r\ndatabases 3",
		"a.inc", "save 3 4\nport 2\nclient-output-buffer-limit normal 1k 2kb 3\n")
	st := parse(t, "main.conf", "--databases", "4")
	expect(t, st, "port", "2", "save", "1 2 3 4", "appendfsync", "always", "requirepass", `a "bA`, "databases", "4")
	s := st.Load()
	if limits := s.ClientOutputBufferLimit; limits.Normal != (OutputLimit{1000, 2048, 3 * time.Second}) || limits.PubSub.HardBytes != 32<<20 {
		t.Errorf("limits are %v", limits)
	}
	if want := []Directive{{[]string{"u", "on"}, "main.conf", 8}}; !reflect.DeepEqual(s.Users, want) {
		t.Errorf("users are %v", s.Users)
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"\nmaxmemroy 1":                         `a.conf:2: unknown setting "maxmemroy"; the nearest is "maxmemory"`,
		"requirepass=hunter2":                   `unknown setting "requirepass" (a name ends`,
		"requirepass \"hunter2":                 "a.conf:1: unbalanced quotes",
		"requirepass hunter2 two":               "needs quotes",
		"bind 127.0.0.1 # local":                "a comment needs a line of its own",
		"port 70000":                            "a.conf:1: port: argument must be between 0 and 65535",
		"maxmemory 1.5gb":                       "memory value",
		"maxmemory 99999999999gb":               "memory value",
		"port":                                  "a value is missing",
		"include a.conf":                        "includes itself",
		"include absent.conf":                   "no such file",
		"tls-key-file-pass hunter2":             "not supported",
		"tls-auth-clients-user CN":              "not supported",
		"dbfilename ../x":                       "can't be a path",
		"appendonly maybe":                      `argument must be 'yes' or 'no' (got "maybe")`,
		"port 1 2":                              `wrong number of arguments at "2"`,
		"maxmemory '1gb --requirepass hunter2'": `(got "1gb --requirepass"...)`,
		"requirepasshunter2":                    `unknown setting "requirepass"`,
		"search-timeuot 5":                      `the nearest is "search-timeout"`,
		"maxmemory.policy noeviction":           `the nearest is "maxmemory-policy"`,
		"rename-command keys":                   "the new name is missing",
		"p\x00o\x00":                            "UTF-16",
		"# a\rrequirepass hunter2":              "CR alone",
	} {
		inDir(t, "a.conf", text)
		_, err := Parse([]string{"a.conf"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSetIsAllOrNothing(t *testing.T) {
	st := parse(t)
	before := st.Load()
	applied := before.Port
	st.OnChange(func(_, next *Settings) error { applied = next.Port; return nil })
	st.OnChange(func(_, next *Settings) error {
		if next.Port == 13 {
			return errors.New("unlucky")
		}
		return nil
	})
	for _, pairs := range [][]string{
		{"port", "1", "timeout", "x"}, {"port", "13"}, {"port", "1", "PORT", "2"}, {"port", "1", "dir", "/"}, {"databases", "1"},
	} {
		if err := st.SetByClient(true, pairs...); err == nil || st.Load() != before || applied != before.Port {
			t.Errorf("%v: error %v, port %d", pairs, err, applied)
		}
	}
	check(t, st.SetByClient(false, "port", "1", "save", "5 5"))
	if applied != 1 || st.Load().Port != 1 || before.Port != 6379 || len(before.Save) != 3 {
		t.Errorf("applied %d, and the old snapshot is %+v", applied, before)
	}
}

// Every setting of the peers is known here and takes their default. Redis's
// have the same default, and refuse nonsense in the same words.
func TestAgainstPeers(t *testing.T) {
	setByTest := []string{"port", "dir", "save", "appendonly"}
	for _, peer := range []testpeer.Kind{testpeer.Redis, testpeer.Valkey} {
		conn, err := client.Dial(t.Context(), "tcp", peer.Start(t).Addr, nil)
		check(t, err)
		defer func() { _ = conn.Close() }()
		all, err := conn.Do("CONFIG", "GET", "*")
		check(t, err)
		for pair := range slices.Chunk(all.Strings(), 2) {
			st, name := parse(t), pair[0]
			if peer == testpeer.Redis && !slices.Contains(setByTest, name) {
				expect(t, st, pair...)
			}
			if err := st.Set(pair...); err != nil {
				t.Errorf("%v: %v", peer, err)
				continue
			}
			def := table().lookup(name)
			if peer != testpeer.Redis || def.typ.Kind() == reflect.String || def.takesWords() {
				continue
			}
			_, want := conn.Do("CONFIG", "SET", name, "?")
			if got := st.SetByClient(true, name, "?"); got == nil || want == nil || "ERR "+got.Error() != want.Error() {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add("port 1\nsave 1 2\nrequirepass 'a b'\nnotify-keyspace-events KEA\nclient-output-buffer-limit normal 1 1 1")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it would read files outside the test")
		}
		path := filepath.Join(t.TempDir(), "a.conf")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		st, err := Parse([]string{path})
		if err != nil {
			return
		}
		check(t, st.Rewrite(nil))
		expectSame(t, parse(t, path), st)
	})
}
