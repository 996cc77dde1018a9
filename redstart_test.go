package redstart_test

import (
	"bytes"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

var starts = flag.Int("starts", 100, "servers that the test for leaks starts and closes")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, options redstart.Options) (*redstart.Server, *client.Conn) {
	t.Helper()
	s, err := redstart.Start(options)
	check(t, err)
	conn, err := client.Dial(t.Context(), "tcp", s.Addr(), nil)
	check(t, err)
	return s, conn
}

func TestCloseFollowsTheSaveRules(t *testing.T) {
	for rules, want := range map[string]string{"3600 1": "v", "": ""} {
		options := redstart.Options{Dir: t.TempDir(), Args: []string{"--appendonly", "no", "--save", rules}}
		for _, command := range [][]string{{"SET", "k", "v"}, {"GET", "k"}} {
			s, conn := start(t, options)
			reply, err := conn.Do(command...)
			check(t, err)
			if command[0] == "GET" && reply.Text != want {
				t.Errorf("with the rules %q, the key came back as %q", rules, reply.Text)
			}
			check(t, s.Close())
			check(t, s.Close())
			check(t, conn.Close())
		}
	}
}

func TestShutdownEndsOnlyTheServer(t *testing.T) {
	s, conn := start(t, redstart.Options{})
	if _, err := conn.Do("SHUTDOWN"); err == nil {
		t.Error("SHUTDOWN had a reply")
	}
	<-s.Done()
	check(t, s.Close())
	check(t, conn.Close())
}

func TestBadOptionsAreErrors(t *testing.T) {
	for _, options := range []redstart.Options{
		{Addr: "no port"}, {Args: []string{"--maxmemry", "1gb"}}, {Args: []string{"--tls-port", "1"}},
		{Args: []string{"--http-addr", "no port"}}, {Args: []string{"--logfile", filepath.Join(t.TempDir(), "missing", "log")}},
	} {
		if _, err := redstart.Start(options); err == nil {
			t.Errorf("%+v started", options)
		}
	}
}

func TestIgnoredSettingsAreNamedOnce(t *testing.T) {
	var log bytes.Buffer
	s, err := redstart.Start(redstart.Options{Args: []string{"--hz", "20", "--dynamic-hz", "no"}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	check(t, err)
	check(t, s.Close())
	if strings.Count(log.String(), "dynamic-hz hz") != 1 {
		t.Error(log.String())
	}
}

// holdings are what a process can leak.
type holdings struct{ goroutines, descriptors, mappings, heapMB int }

func measureHoldings(t *testing.T) holdings {
	runtime.GC() // Pools take two collections to empty.
	runtime.GC()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	descriptors, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	mappings, err := os.ReadFile("/proc/self/maps")
	check(t, err)
	return holdings{runtime.NumGoroutine(), len(descriptors), bytes.Count(mappings, []byte("\n")), int(heap.HeapAlloc >> 20)}
}

func TestCloseFreesEverything(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	cycle := func(i int) {
		var options redstart.Options
		if i%50 == 0 {
			options = redstart.Options{Dir: t.TempDir(), Args: []string{"--http-addr", "127.0.0.1:0", "--unixsocket", "s"}}
		}
		s, conn := start(t, options)
		conn.Send("SET", "k", strings.Repeat("v", 1<<18))
		conn.Send("EVAL", "return redis.call('SADD', 's', 1, 2)", "0")
		for _, command := range []string{"FT.CREATE i SCHEMA t TEXT", "HSET a t x", "HSET b t x", "FT.AGGREGATE i * WITHCURSOR COUNT 1"} {
			conn.Send(strings.Fields(command)...)
		}
		_, err := conn.Do("BLPOP", "nothing", "0")
		check(t, err)
		check(t, s.Close())
		check(t, conn.Close())
	}
	cycle(0)     // The first maps the arena that all servers share.
	pace.Yield() // They share its pipe too, which any of them may be the first to need.
	before := measureHoldings(t)
	for i := range *starts {
		cycle(i)
	}
	// Go's own heap may have grown meanwhile, but not once for each server.
	const slack = 20
	var after holdings
	for giveUp := time.Now().Add(30 * time.Second); time.Now().Before(giveUp); {
		if after = measureHoldings(t); after.goroutines <= before.goroutines && after.descriptors <= before.descriptors &&
			after.mappings < before.mappings+slack && after.heapMB < before.heapMB+slack/4 {
			t.Logf("before %+v, after %+v", before, after)
			return
		}
	}
	t.Errorf("before %+v, after %+v", before, after)
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		s, err := redstart.Start(redstart.Options{})
		b.StopTimer()
		check(b, err)
		check(b, s.Close())
		b.StartTimer()
	}
}
