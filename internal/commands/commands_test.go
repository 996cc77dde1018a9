package commands_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func newEngine(t testing.TB) *engine.Engine {
	e := enginetest.Bare(t, time.Now)
	if err := commands.Install(e, commands.Mode{}); err != nil {
		t.Fatal(err)
	}
	return e
}

// requests encodes a command n times, with each # replaced by a number from next.
func requests(template string, n int, next func(i int) int) (wire []byte) {
	for i := range n {
		wire = resp.AppendCommand(wire, strings.Fields(strings.ReplaceAll(template, "#", strconv.Itoa(next(i))))...)
	}
	return wire
}

func inOrder(i int) int { return i }

func feed(t testing.TB, s *engine.Session, wire []byte) {
	for len(wire) > 0 {
		used, _ := s.Feed(wire)
		if wire = wire[used:]; s.Reply.Buf[0] == '-' {
			t.Fatalf("%.100s", s.Reply.Buf)
		}
		s.Reply.Reset()
	}
}

func TestLongCommandHoldsUpOnlyItsOwnShards(t *testing.T) {
	e := newEngine(t)
	feed(t, e.NewSession(), requests("ZADD day 1 m#", 10, inOrder))
	running, release := make(chan struct{}), make(chan struct{})
	e.Observe(&engine.Observer{Starting: func(c *engine.Call) {
		if c.Command.Name == "zunionstore" {
			close(running)
			<-release
		}
	}})
	var union sync.WaitGroup
	defer union.Wait()
	defer close(release)
	union.Go(func() { e.NewSession().Feed(requests("ZUNIONSTORE week 1 day", 1, inOrder)) })
	<-running
	shardOf := func(key string) keyspace.ShardID { return keyspace.ShardOf(table.Hash([]byte(key))) }
	s := e.NewSession()
	for i := range 2000 {
		if key := strconv.Itoa(i); shardOf(key) != shardOf("day") && shardOf(key) != shardOf("week") {
			if s.Feed(resp.AppendCommand(nil, "INCR", key)); string(s.Reply.Buf) != ":1\r\n" {
				t.Fatalf("INCR %s: %q", key, s.Reply.Buf)
			}
			s.Reply.Reset()
		}
	}
}

func TestEverydayCommandsOnExistingKeysDoNotAllocate(t *testing.T) {
	if mem.Checked {
		t.Skip("the race detector makes sync.Pool drop items")
	}
	e := newEngine(t)
	e.Stop() // The timers of background tasks would count too.
	s := e.NewSession()
	for _, template := range []string{
		"SET key:# value", "SET key:# value EX 100", "GET key:#", "INCR hits:#",
		"HSET user:# name Ann", "HSET big field:# value", "ZINCRBY small:# 1.5 member", "ZINCRBY board 3 player:#",
	} {
		wire := requests(template, 2000, inOrder)
		feed(t, s, wire)
		if n := testing.AllocsPerRun(10, func() { feed(t, s, wire) }); n != 0 {
			t.Errorf("2000 of %q made %v allocations", template, n)
		}
	}
}

// BenchmarkWithoutSockets shows how the engine scales: compare its figures under -cpu 1,2.
func BenchmarkWithoutSockets(b *testing.B) {
	const keys, pipeline, batches = 2_000_000, 32, 1 << 15
	set := "SET key:# " + strings.Repeat("v", 32)
	e := newEngine(b)
	feed(b, e.NewSession(), requests(set, keys, inOrder))
	rng := rand.New(rand.NewPCG(1, 1))
	for _, template := range []string{"GET key:#", set} {
		var wires [batches][]byte
		for i := range wires {
			wires[i] = requests(template, pipeline, func(int) int { return rng.IntN(keys) })
		}
		b.Run(template[:3], func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				s := e.NewSession()
				for pb.Next() {
					feed(b, s, wires[rand.IntN(batches)]) // In order, one client would catch up with the other and want its locks.
				}
			})
			b.ReportMetric(float64(b.N)*pipeline/b.Elapsed().Seconds(), "commands/s")
		})
	}
}
