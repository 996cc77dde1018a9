package concurrency

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// newEngine returns an engine with every command, for tests that must see who waits for whom.
func newEngine(t testing.TB, clock func() time.Time, more ...*engine.Command) *engine.Engine {
	e := enginetest.Bare(t, clock)
	if err := commands.Install(e, commands.Mode{More: more}); err != nil {
		t.Fatal(err)
	}
	return e
}

func shardOf(key string) keyspace.ShardID { return keyspace.ShardOf(table.Hash([]byte(key))) }

// keysApart returns names that are all in different shards.
func keysApart(n int) (keys []string) {
	var used keyspace.ShardSet
	for i := 0; len(keys) < n; i++ {
		if key := "key" + strconv.Itoa(i); !used.Has(shardOf(key)) {
			used.Add(shardOf(key))
			keys = append(keys, key)
		}
	}
	return keys
}

// A link is a connection that reports what the engine tells it.
type link struct{ woken, stalled chan struct{} }

func newLink() *link { return &link{make(chan struct{}, 1), make(chan struct{}, 1)} }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *link) Wake()                        { signal(l.woken) }
func (l *link) Stall()                       { signal(l.stalled) }
func (*link) LocalAddr() net.Addr            { return new(net.TCPAddr) }
func (*link) RemoteAddr() net.Addr           { return new(net.TCPAddr) }
func (*link) TryWrite(p []byte) (int, error) { return len(p), nil }
func (*link) WriteAll(net.Buffers) error     { return nil }
func (*link) MayHold(int64, int64) bool      { return true }
func (*link) MayAllocate(int) bool           { return true }
func (*link) Abort()                         {}

// feed runs requests until one blocks, and returns the replies, which are valid until the next call.
func feed(s *engine.Session, requests []byte) []byte {
	s.Reply.Reset()
	for again := true; again; {
		var used int
		used, again = s.Feed(requests)
		requests = requests[used:]
	}
	return s.Reply.Buf
}

func encode(dst []byte, command string) []byte {
	return resp.AppendCommand(dst, strings.Fields(command)...)
}
