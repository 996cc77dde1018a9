package searchcmd_test

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
)

// A node is a server with a clock that stands still, and a connection to it.
type node struct {
	*conn
	server  *redstart.Server
	options redstart.Options
	millis  atomic.Int64
}

type conn struct {
	*client.Conn
	t *testing.T
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a node, which stores nothing if dir is empty.
func start(t *testing.T, dir string, args ...string) *node {
	n := new(node)
	n.millis.Store(1_800_000_000_000)
	n.options = redstart.Options{Dir: dir, Args: args, Clock: func() time.Time { return time.UnixMilli(n.millis.Load()) }}
	n.run(t)
	t.Cleanup(func() { must(t, n.server.Close()) })
	return n
}

func (n *node) run(t *testing.T) {
	var err error
	n.server, err = redstart.Start(n.options)
	must(t, err)
	n.conn = dial(t, n.server.Addr())
}

func (n *node) restart() {
	must(n.t, n.server.Close())
	n.run(n.t)
}

func dial(t *testing.T, addr string) *conn {
	return &conn{clienttest.Dial(t, addr), t}
}

// send runs commands in one pipeline. Their replies may be errors.
func (c *conn) send(commands ...[]string) (replies []client.Value) {
	c.t.Helper()
	for _, command := range commands {
		c.Send(command...)
	}
	must(c.t, c.Flush())
	for range commands {
		reply, err := c.Receive()
		must(c.t, err)
		replies = append(replies, reply)
	}
	return replies
}

// split cuts a line at spaces, except between backquotes.
func split(line string) (args []string) {
	for i, part := range strings.Split(line, "`") {
		if i%2 == 1 {
			args = append(args, part)
		} else {
			args = append(args, strings.Fields(part)...)
		}
	}
	return args
}

func (c *conn) do(line string) client.Value {
	c.t.Helper()
	reply := c.send(split(line))[0]
	must(c.t, reply.Err())
	return reply
}

func show(v client.Value) string {
	if v.Kind == client.Null {
		return "nil"
	} else if !v.IsAggregate() {
		return v.Text
	}
	var parts []string
	for _, e := range v.Elems {
		parts = append(parts, show(e))
	}
	if v.Kind == client.Map {
		return "{" + strings.Join(parts, " ") + "}"
	}
	return "[" + strings.Join(parts, " ") + "]"
}

// replay runs lines of the form "command => reply".
func (c *conn) replay(transcript string) {
	c.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(strings.ReplaceAll(transcript, "'", "`"))) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if got := show(c.send(split(command))[0]); got != want {
			c.t.Errorf("%s\n got %s\nwant %s", command, got, want)
		}
	}
}

func (c *conn) usedMemory() int {
	_, rest, _ := strings.Cut(c.do("INFO memory").Text, "used_memory:")
	n, err := strconv.Atoi(strings.Fields(rest)[0])
	must(c.t, err)
	return n
}

// eventually waits for background work.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
