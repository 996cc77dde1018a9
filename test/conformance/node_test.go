package conformance

import (
	"hash/crc32"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/test/workload"
)

// A subject is a type under test.
type subject struct {
	*workload.Type
	description *types.Description
}

func subjectOf(t testing.TB, d *types.Description) subject {
	material, err := workload.TypeNamed(d.Name)
	check(t, err)
	return subject{material, d}
}

func subjects(t testing.TB) (all []subject) {
	for _, d := range types.All() {
		all = append(all, subjectOf(t, d))
	}
	return all
}

func eachType(t *testing.T, test func(*testing.T, subject)) {
	for _, d := range types.All() {
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			test(t, subjectOf(t, d))
		})
	}
}

// eachSample runs a test on a server that holds only the sample, in the key "k".
// Whatever the test does, all memory must return once the keys are deleted.
func eachSample(t *testing.T, test func(n *node, s subject, original workload.Contents)) {
	eachType(t, func(t *testing.T, s subject) {
		for _, sample := range s.Samples {
			t.Run(sample.Name, func(t *testing.T) {
				const oneIn = 3 // Which tests a sample gets in a quick run depends on their names.
				if crc32.ChecksumIEEE([]byte(t.Name()))%oneIn != 0 {
					testpeer.SkipUnlessThorough(t)
				}
				n := start(t, t.TempDir())
				n.mustRun(sample.Build("k"))
				test(n, s, n.read("k"))
				n.deleteAll()
				n.expectNoMemory()
			})
		}
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A conn is a client of some server.
type conn struct {
	t      testing.TB
	addr   string
	client *workload.Client
}

func dial(t testing.TB, addr string) *conn {
	client, err := workload.Dial(addr)
	check(t, err)
	t.Cleanup(client.Close)
	return &conn{t, addr, client}
}

// run allows errors among the replies.
func (c *conn) run(commands []workload.Command) []workload.Reply {
	c.t.Helper()
	replies, err := c.client.Do(commands...)
	check(c.t, err)
	return replies
}

func (c *conn) mustRun(commands []workload.Command) []workload.Reply {
	c.t.Helper()
	replies := c.run(commands)
	for i, reply := range replies {
		if reply.IsError() {
			c.t.Fatalf("%.200s: %s", commands[i], reply.Text)
		}
	}
	return replies
}

func (c *conn) try(args ...string) workload.Reply {
	c.t.Helper()
	return c.run([]workload.Command{workload.Cmd(args...)})[0]
}

func (c *conn) do(args ...string) workload.Reply {
	c.t.Helper()
	return c.mustRun([]workload.Command{workload.Cmd(args...)})[0]
}

func (c *conn) number(args ...string) int {
	c.t.Helper()
	n, err := strconv.Atoi(c.do(args...).Text)
	check(c.t, err)
	return n
}

func (c *conn) readAll() workload.Contents {
	c.t.Helper()
	contents, err := workload.ReadAll(c.addr)
	check(c.t, err)
	return contents
}

func (c *conn) read(key string) workload.Contents { return c.readAll().Of(0, key) }

func expectSame(t testing.TB, when string, want, got workload.Contents) {
	t.Helper()
	if diff := want.Diff(got); diff != "" {
		t.Fatalf("%s: %s", when, diff)
	}
}

// A node is a server in this process, whose clock the test can put forward.
type node struct {
	*conn
	server *server.Server
	ahead  atomic.Int64 // a time.Duration
	empty  int64        // the memory that it uses without keys
}

func start(t testing.TB, dir string, flags ...string) *node {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	// Compression in the background would change the memory between two measurements. With -compress, commands do all of it.
	defaults := []string{"--port", port, "--dir", dir, "--save", "", "--appendonly", "no", "--value-compression", "no"}
	settings, err := config.Parse(append(defaults, testpeer.RedstartFlags(flags...)...))
	check(t, err)
	n := new(node)
	n.server, err = server.Start(server.Options{
		Config: settings, Log: slog.New(slog.DiscardHandler), Listener: listener,
		Clock: func() time.Time { return time.Now().Add(time.Duration(n.ahead.Load())) },
	})
	check(t, err)
	t.Cleanup(func() { check(t, n.server.Close()) })
	n.conn = dial(t, listener.Addr().String())
	n.exclusive(func(c *engine.Call) { c.Engine.Keyspace.Database(0) })
	n.empty = n.usedMemory()
	return n
}

func (n *node) exclusive(work func(*engine.Call)) { n.server.Engine.System(engine.WholeKeyspace, work) }

// usedMemory leaves out the tables of keys, which keep some room for the next, the dictionaries and the patterns of names.
func (n *node) usedMemory() (bytes int64) {
	space := n.server.Engine.Keyspace
	space.Reclaimer.Wait()
	n.exclusive(func(c *engine.Call) {
		c.VisitAll(func(id keyspace.ShardID) {
			space.Shard(id).Heap.Settle()
			bytes -= int64(space.Database(0)[id].TableSize())
		})
		bytes += space.Pool.Used() - space.Library.Stats().DictionaryBytes - space.Patterns.Bytes()
	})
	return bytes
}

// deleteAll goes key by key, as a flush frees in another way.
func (n *node) deleteAll() {
	for _, key := range n.do("KEYS", "*").Items {
		n.do("DEL", key.Text)
	}
}

func (n *node) expectNoMemory() {
	n.t.Helper()
	if left := n.usedMemory() - n.empty; left != 0 {
		n.t.Fatalf("%d bytes are in use without a key", left)
	}
	if left := n.server.Engine.Keyspace.Library.Stats(); left.Blocks != 0 || left.StoredBytes != 0 {
		n.t.Fatalf("without a key, there are compressed values: %+v", left)
	}
}
