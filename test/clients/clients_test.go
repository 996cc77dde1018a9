package clients

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/testpeer"
)

var onRedis = flag.Bool("redis", false, "test Redis instead of Redstart")

// patience bounds every wait. Nothing should come near it.
const patience = 2 * time.Minute

func TestClients(t *testing.T) {
	var program string
	if *onRedis {
		program = testpeer.Redis.Program(t, "server")
	} else {
		program = testpeer.BuildRedstart(t)
	}
	for name, test := range map[string]func(*testing.T, *testpeer.Process){
		"go-redis/RESP2":        func(t *testing.T, server *testpeer.Process) { testGoRedis(t, server, 2) },
		"go-redis/RESP3":        func(t *testing.T, server *testpeer.Process) { testGoRedis(t, server, 3) },
		"go-redis/search/RESP2": func(t *testing.T, server *testpeer.Process) { testGoRedisSearch(t, server, 2) },
		"go-redis/search/RESP3": func(t *testing.T, server *testpeer.Process) { testGoRedisSearch(t, server, 3) },
		"node-redis/search":     testNodeRedisSearch,
		"redis-om/search":       testRedisOM,
		"redis-py/search":       testRedisPySearch,
		"rueidis":               testRueidis,
		"BullMQ":                testBullMQ,
		"Sidekiq":               testSidekiq,
		"Celery":                testCelery,
	} {
		t.Run(name, func(t *testing.T) {
			if *onRedis && strings.Contains(name, "/search") {
				t.Skip("Redis has search only as a module")
			}
			t.Parallel()
			test(t, testpeer.StartProgram(t, program))
		})
	}
}

func testBullMQ(t *testing.T, server *testpeer.Process) { runBullMQ(t, server, "check.js") }

func runBullMQ(t testing.TB, server *testpeer.Process, args ...string) {
	require(t, "bullmq", "node", "--eval", "require.resolve('bullmq')")
	run(t, server, "bullmq", "node", args...)
}

func testSidekiq(t *testing.T, server *testpeer.Process) {
	require(t, "sidekiq", "sidekiq", "--version")
	run(t, server, "sidekiq", "ruby", "check.rb")
}

// python is Debian's interpreter, which Debian's packages are for.
const python = "/usr/bin/python3"

func testCelery(t *testing.T, server *testpeer.Process) {
	require(t, "celery", python, "-c", "import celery, redis")
	run(t, server, "celery", python, "-B", "check.py")
}

// require ends the test unless a command succeeds in a directory of testdata.
func require(t testing.TB, dir, name string, args ...string) {
	t.Helper()
	probe := exec.Command(name, args...)
	probe.Dir = "testdata/" + dir
	if err := probe.Run(); err != nil {
		testpeer.Missing(t, fmt.Sprintf("%s is not installed (%v); run .ci/install-clients", dir, err))
	}
}

// run runs a program of testdata, which checks its own results, against the server.
func run(t testing.TB, server *testpeer.Process, dir, name string, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = "testdata/"+dir, time.Second
	cmd.Env = append(os.Environ(), "REDIS_URL=redis://"+server.Addr+"/0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", dir, err, output)
	}
}

// A result is a value or an error, as client libraries return them.
type result struct {
	value any
	err   error
}

func got(value any, err error) result { return result{value, err} }

func (r result) is(t *testing.T, want any) {
	t.Helper()
	if r.err != nil || !reflect.DeepEqual(r.value, want) {
		t.Fatalf("got %#v, %v; want %#v", r.value, r.err, want)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for something that the server pushes in its own time.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
