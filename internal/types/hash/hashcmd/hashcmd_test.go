package hashcmd_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/features/upkeep"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/types/hash/hashcmd"
)

// start returns an engine whose clock shows the milliseconds in now, at first 1000.
func start(t testing.TB) (_ *enginetest.Engine, now *atomic.Int64) {
	e, now := enginetest.New(t, hashcmd.Commands()), new(atomic.Int64)
	now.Store(1000)
	e.Clock = func() time.Time { return time.UnixMilli(now.Load()) }
	return e, now
}

func expectEffects(t *testing.T, e *enginetest.Engine, commands string) {
	t.Helper()
	if got, want := e.Effects(), enginetest.Words(enginetest.Requests(commands)); !strings.EqualFold(got, want) {
		t.Errorf("the journal got %q, want %q", got, want)
	}
}

func TestEffectsNeedNoClock(t *testing.T) {
	for command, effect := range map[string]string{
		"HEXPIRE h 5 NX FIELDS 3 a b z":       "HPEXPIREAT h 6000 FIELDS 1 b",
		"HPEXPIRE h 0 FIELDS 2 a z":           "HDEL h a",
		"HPERSIST h FIELDS 2 a b":             "HPERSIST h FIELDS 1 a",
		"HGETEX h PX 5 FIELDS 2 b z":          "HPEXPIREAT h 1005 FIELDS 1 b",
		"HGETEX h PERSIST FIELDS 1 a":         "HPERSIST h FIELDS 1 a",
		"HGETDEL h FIELDS 2 z b":              "HDEL h b",
		"HSETEX h FNX EX 1 FIELDS 1 z 1":      "HSETEX h PXAT 2000 FIELDS 1 z 1",
		"HSETEX h PXAT 7 FIELDS 2 a 1 z 1":    "HDEL h a z",
		"HSETEX h FXX KEEPTTL FIELDS 1 a new": "HSETEX h FXX KEEPTTL FIELDS 1 a new",
		"HINCRBYFLOAT h a 0.5":                "HSETEX h KEEPTTL FIELDS 1 a 1.5",
	} {
		e, _ := start(t)
		c := e.Client()
		c.Do("HSET h a 1 b 2; HEXPIRE h 1 FIELDS 1 a")
		e.Effects()
		c.Do(command)
		expectEffects(t, e, effect)
	}
}

func TestDueFieldsGoWhenNamed(t *testing.T) {
	e, now := start(t)
	c := e.Client()
	c.Do("HSETEX h PX 10 FIELDS 3 a 1 b 2 c 3")
	e.Effects()
	now.Add(10)
	c.Expect("HGET h a", "1")
	now.Add(1)
	c.Expect("HGETALL h; HEXISTS h a; HLEN h", "*0 :0 :2")
	expectEffects(t, e, "HDEL h a")
	c.Expect("HEXPIRE h 100 FIELDS 1 b; HINCRBY h c 5; HTTL h FIELDS 1 c", "*1 :-2 :5 *1 :-1")
	expectEffects(t, e, "HDEL h b; MULTI; HDEL h c; HINCRBY h c 5; EXEC")
}

func TestHeldExpiryHidesAndReplayKeeps(t *testing.T) {
	e, now := start(t)
	c := e.Client()
	c.Do("HSET h a 1 b 2; HPEXPIRE h 1 FIELDS 1 a")
	e.Effects()
	now.Add(2)
	defer e.HoldExpiry()()
	c.Expect("HEXISTS h a; HKEYS h; HRANDFIELD h -2; HLEN h", ":0 *1 b *2 b b :2")
	if effects := e.Effects(); effects != "" {
		t.Errorf("reading changed the hash: %s", effects)
	}
	e.Replay(enginetest.Requests("HINCRBY h a 1; HPEXPIREAT h 5 FIELDS 1 b; HPERSIST h FIELDS 2 a b"))
	c.Expect("HGETALL h", "*4 a 2 b 2")
}

func TestActiveExpiryEmptiesHashesOfAnySize(t *testing.T) {
	e, now := start(t)
	c := e.Client()
	const fields = 5000
	for i := range fields {
		c.Do(fmt.Sprintf("HSETEX large PX %d FIELDS 1 %d v; HSETEX small%d PX 9 FIELDS 1 %[2]d v", 1+i%9, i, i/10))
	}
	c.Do("HSETEX large PX 100 FIELDS 1 survivor v")
	var expired atomic.Int64
	done := make(chan struct{})
	e.Observe(&engine.Observer{Changed: func(_ *engine.Key, event engine.Event) {
		if event.Name == "hexpired" && e.Counters.ExpiredFields.Load() == 2*fields && expired.Add(1) == 1 {
			close(done)
		}
	}})
	now.Add(10)
	upkeep.Start(e.Engine)
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatalf("only %d fields expired", e.Counters.ExpiredFields.Load())
	}
	e.Stop()
	c.Expect("HLEN large; HLEN small7", ":1 :0")
}

func TestTheExpirerLearnsOfEveryFieldExpiry(t *testing.T) {
	for _, commands := range []string{
		"HPEXPIRE h 5 FIELDS 1 late",
		"HPEXPIRE h 5 FIELDS 1 never",
		"HGETEX h PX 5 FIELDS 1 late",
		"HSETEX h PX 5 FIELDS 1 new v",
		"HSETEX h PX 5 FIELDS 1 " + strings.Repeat("long", 50) + " v",
		"SELECT 1; HSETEX other PX 5 FIELDS 1 a v; COPY other h DB 0 REPLACE",
		"HSETEX other PX 5 FIELDS 1 a v; RENAME other h",
	} {
		e := enginetest.New(t, append(hashcmd.Commands(), keycmd.Commands(keycmd.FlushAll)...))
		c := e.Client()
		c.Do("HSET h never v; HSETEX h EX 100 FIELDS 1 late v")
		mayBeDue := func() (due bool) {
			e.System(engine.WholeKeyspace, func(call *engine.Call) {
				due = call.Part(0, keyspace.ShardOf(table.Hash([]byte("h")))).MayBeDue(call.Now + 10)
			})
			return due
		}
		before := mayBeDue()
		if c.Do(commands); before || !mayBeDue() {
			t.Errorf("%s: may be due %v before, and %v after", commands, before, mayBeDue())
		}
	}
}

func TestAbsurdReplyIsRefused(t *testing.T) {
	e, _ := start(t)
	c := e.Client()
	c.Do("HSET h a " + strings.Repeat("x", 1000))
	c.Expect("HRANDFIELD h -9223372036854775807", "-"+string(engine.ErrReplyTooLarge))
	c.Expect("HRANDFIELD h -100000000 WITHVALUES", "-"+string(engine.ErrReplyTooLarge))
}

func TestHotCommandsDoNotAllocate(t *testing.T) {
	for _, fields := range []int{5, 1000} {
		e, _ := start(t)
		e.System(engine.WholeKeyspace, func(*engine.Call) { e.SetJournal(nil) })
		c := e.Client()
		for i := range fields {
			c.Do(fmt.Sprintf("HSET h f%d 1", i))
		}
		requests := enginetest.Requests("HSET h f1 short new 1; HSET h f1 much-longer; HDEL h new; HINCRBY h f2 999; HGET h f2; HGETALL h;" +
			"HEXPIRE h 9 FIELDS 1 f3; HPERSIST h FIELDS 1 f3")
		if n := testing.AllocsPerRun(100, func() { c.Send(requests) }); n > 0 {
			t.Errorf("with %d fields: %v allocations", fields, n)
		}
	}
}

// benchmark times pipelines of the commands that run returns, after n that load returns.
func benchmark(b *testing.B, n int, load, run func(i int) string) {
	const pipeline = 32
	e, _ := start(b)
	e.System(engine.WholeKeyspace, func(*engine.Call) { e.SetJournal(nil) })
	c := e.Client()
	for i := range n {
		c.Send(enginetest.Requests(load(i)))
	}
	batches := make([][]byte, 1<<14)
	for i := range len(batches) * pipeline {
		batches[i/pipeline] = append(batches[i/pipeline], enginetest.Requests(run(i))...)
	}
	for i := 0; b.Loop(); i++ {
		c.Send(batches[i%len(batches)])
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*pipeline), "ns/command")
}

func BenchmarkGetAll(b *testing.B) {
	const users = 500000
	benchmark(b, users,
		func(i int) string {
			return fmt.Sprintf("HSET user:%d id %[1]d name somebodyelse age %d city anywhere", i, i%90)
		},
		func(int) string { return fmt.Sprint("HGETALL user:", rand.IntN(users)) })
}

func BenchmarkIncrementAndGet(b *testing.B) {
	const total = 1 << 20
	for _, fields := range []int{8, total} {
		field := func(i int) string { return fmt.Sprintf("cart:%d sku:%d", i/fields, i%fields) }
		b.Run(fmt.Sprint(fields), func(b *testing.B) {
			benchmark(b, total, func(i int) string { return "HSET " + field(i) + " 1" }, func(i int) string {
				return fmt.Sprintf([]string{"HINCRBY %s 1", "HGET %s"}[i%2], field(rand.IntN(total)))
			})
		})
	}
}

func TestReplayTakesTheRepeatedOptionsThatValkeyPassesOn(t *testing.T) {
	e, _ := start(t)
	e.Replay(enginetest.Requests("HSETEX h EX 1000 PXAT 5000000000000 FIELDS 1 a 1; HSETEX h KEEPTTL KEEPTTL FIELDS 1 a 2"))
	e.Client().Expect("HPEXPIRETIME h FIELDS 1 a; HGET h a", "*1 :5000000000000 2")
}
