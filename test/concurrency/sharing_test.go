package concurrency

import (
	"sync"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/test/workload"
)

// A readerPair runs a read twice at once. Nothing orders the two handlers, so the race detector sees whatever either writes.
type readerPair struct {
	engine   *engine.Engine
	link     *link
	sessions [2]*engine.Session
	arrived  chan struct{}
	proceed  chan struct{}
}

func newReaderPair(e *engine.Engine) *readerPair {
	p := &readerPair{engine: e, link: newLink(), arrived: make(chan struct{}, 2)}
	for i := range p.sessions {
		p.sessions[i] = e.Connect(p.link, p.link)
	}
	e.Observe(&engine.Observer{Starting: func(c *engine.Call) {
		if c.Session.Link == p.link && c.Flags.Has(engine.Shareable) {
			p.arrived <- struct{}{}
			<-p.proceed
		}
	}})
	return p
}

// read reports whether both got the key's shard while a third reader had it.
func (p *readerPair) read(db int, key string, request []byte) (shared bool) {
	shard := p.engine.Keyspace.Shard(shardOf(key))
	shard.Sleep(new(keyspace.Waiter), keyspace.Shared, nil)
	p.proceed, shared = make(chan struct{}), true
	var readers sync.WaitGroup
	for _, s := range p.sessions {
		s.DB = db
		readers.Go(func() { feed(s, request) })
	}
	for arrivals := 0; shared && arrivals < len(p.sessions); arrivals++ {
		select {
		case <-p.arrived:
		case <-p.link.stalled:
			shared = false
		}
	}
	shard.Unlock(keyspace.Shared)
	close(p.proceed)
	readers.Wait()
	for _, c := range []chan struct{}{p.arrived, p.link.stalled} {
		for len(c) > 0 {
			<-c
		}
	}
	return shared
}

func TestShareableCommandsWriteNothing(t *testing.T) {
	start := time.Now()
	e := newEngine(t, func() time.Time { return start })
	pair, writer := newReaderPair(e), e.NewSession()
	feed(writer, encode(nil, "CONFIG SET notify-keyspace-events KEAm"))
	for _, s := range pair.sessions {
		feed(s, encode(nil, "CLIENT TRACKING on"))
	}
	generator, _ := workload.New(1, workload.Families()...)
	timesShared := map[*engine.Command]int{}
	for n := range 4 * len(workload.Families()) {
		for _, command := range generator.Episode(n).Commands() {
			request := resp.AppendCommand(nil, command.Args...)
			if cmd, key := soleKeyOfShareable(e, command.Args); cmd != nil && pair.read(writer.DB, key, request) {
				timesShared[cmd]++
			}
			feed(writer, request)
		}
	}
	for _, cmd := range e.Table.All() {
		if cmd.Flags.Has(engine.Shareable) && timesShared[cmd] == 0 {
			t.Errorf("%s never shared its shard", cmd.FullName)
		}
	}
}

func soleKeyOfShareable(e *engine.Engine, words []string) (_ *engine.Command, key string) {
	var args [][]byte
	for _, word := range words {
		args = append(args, []byte(word))
	}
	cmd, err := e.Table.Resolve(args)
	if err != nil || !cmd.Flags.Has(engine.Shareable) {
		return nil, ""
	}
	keys, ok := cmd.KeyIndexes(args, nil)
	if !ok || len(keys) != 1 {
		return nil, ""
	}
	return cmd, words[keys[0]]
}

func TestReadThatLeavesATraceTakesItsShardAlone(t *testing.T) {
	for _, test := range []struct {
		setUp, read string
		later       time.Duration
		shared      bool
		check, want string
	}{
		{"SET k v", "GET k", 0, true, "OBJECT IDLETIME k", ":0\r\n"},
		{"SET k v", "GET k", time.Minute, false, "OBJECT IDLETIME k", ":0\r\n"},
		{"SET k v PX 500", "GET k", time.Millisecond, true, "DBSIZE", ":1\r\n"},
		{"SET k v PX 5", "GET k", 10 * time.Millisecond, false, "DBSIZE", ":0\r\n"},
		{"HSETEX k PX 5 FIELDS 1 f v", "HGET k f", 10 * time.Millisecond, false, "DBSIZE", ":0\r\n"},
	} {
		now := time.Unix(1000, 0)
		e := newEngine(t, func() time.Time { return now })
		e.Stop() // Its background tasks would read the clock.
		pair, s := newReaderPair(e), e.NewSession()
		feed(s, encode(nil, test.setUp))
		now = now.Add(test.later)
		if shared := pair.read(0, "k", encode(nil, test.read)); shared != test.shared {
			t.Errorf("%s, and %v later %s: shared is %v", test.setUp, test.later, test.read, shared)
		}
		if got := string(feed(s, encode(nil, test.check))); got != test.want {
			t.Errorf("%s, and %v later %s: %s gives %q", test.setUp, test.later, test.read, test.check, got)
		}
	}
}
