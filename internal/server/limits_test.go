package server

import (
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
)

var megabyte = strings.Repeat("x", 1<<20)

// askWithoutReading sends a command many times. The server may hang up meanwhile.
func (v visitor) askWithoutReading(times int, args ...string) {
	for range times {
		v.Send(args...)
	}
	_ = v.Flush()
}

func TestMaxClients(t *testing.T) {
	s := start(t, "--maxclients", "1")
	first := visit(t, s)
	first.do("PING")
	if reply, err := visit(t, s).Receive(); err != nil || reply.Text != "ERR max number of clients reached" {
		t.Fatal(reply, err)
	}
	first.fails("not able to handle", "CONFIG", "SET", "maxclients", "4294967295")
	first.do("CONFIG", "SET", "maxclients", "2")
	visit(t, s).do("PING")
}

func TestTimeoutSparesThoseWhoWait(t *testing.T) {
	s := start(t, "--timeout", "1000")
	idle, subscriber, blocked := visit(t, s), visit(t, s), visit(t, s)
	idle.do("PING")
	subscriber.do("SUBSCRIBE", "news")
	blocked.askWithoutReading(1, "BLPOP", "jobs", "0")
	eventually(t, "BLPOP", func() bool { return s.Engine.Counters.BlockedClients.Load() == 1 })
	now := time.Now()
	eventually(t, "the timeout", func() bool {
		now = now.Add(time.Hour)
		s.sweep(now)
		return s.Engine.SessionCount() < 3
	})
	idle.expectClosed()
	subscriber.do("PING")
	visit(t, s).do("RPUSH", "jobs", "one")
	if reply, err := blocked.Receive(); err != nil || reply.At(1).Text != "one" {
		t.Fatal(reply, err)
	}
}

func TestOutputLimitsGoByClass(t *testing.T) {
	for _, limit := range []string{"pubsub 1mb 0 0", "pubsub 0 1mb 0"} {
		s := start(t, "--client-output-buffer-limit", limit)
		subscriber, normal, publisher := visit(t, s), visit(t, s), visit(t, s)
		publisher.do("SET", "big", megabyte)
		normal.askWithoutReading(30, "GET", "big")
		subscriber.do("SUBSCRIBE", "news")
		eventually(t, "the subscriber to go", func() bool { return publisher.do("PUBLISH", "news", megabyte[:1<<16]).Int == 0 })
		for range 30 {
			_, err := normal.Receive()
			check(t, err)
		}
		if n := s.Engine.Counters.OutputOverruns.Load(); n != 1 {
			t.Errorf("%s: %d clients were over the limit", limit, n)
		}
	}
}

func TestLargestClientsAreClosed(t *testing.T) {
	s := start(t, "--maxmemory-clients", "8mb")
	modest, deaf, talker, exempt := visit(t, s), visit(t, s), visit(t, s), visit(t, s)
	modest.do("SET", "big", megabyte)
	exempt.do("CLIENT", "NO-EVICT", "on")
	exempt.askWithoutReading(30, "GET", "big")
	deaf.askWithoutReading(100, "GET", "big")
	talker.askWithoutReading(1, "SET", "huge", strings.Repeat(megabyte, 20))
	eventually(t, "two evictions", func() bool { return s.Engine.Counters.EvictedClients.Load() == 2 })
	deaf.expectClosed()
	talker.expectClosed()
	modest.do("GET", "big")
	for range 30 {
		_, err := exempt.Receive()
		check(t, err)
	}
}

func TestNamesCountAsClientMemory(t *testing.T) {
	s := start(t, "--maxmemory-clients", "4mb")
	for add, remove := range map[string]string{"WATCH": "UNWATCH", "SUBSCRIBE": "UNSUBSCRIBE"} {
		v := visit(t, s)
		for range 10 {
			v.do(add, megabyte)
			v.do(remove)
			s.sweep(time.Now())
		}
		for i := range 5 {
			v.askWithoutReading(1, add, megabyte+strconv.Itoa(i))
		}
		v.expectClosed()
	}
}

// startWithRoom starts a server that has only that much more memory than the test has taken.
func startWithRoom(t *testing.T, bytes int64) *Server {
	debug.FreeOSMemory()
	return start(t, "--max-resident-memory", strconv.FormatInt((sysmem.Resident()+bytes)*100/80, 10))
}

func TestOneReplyCannotExhaustMemory(t *testing.T) {
	s := startWithRoom(t, 100<<20)
	v := visit(t, s)
	v.do("SET", "big", megabyte)
	mget := append([]string{"MGET"}, slices.Repeat([]string{"big"}, 100_000)...)

	greedy := visit(t, s)
	greedy.do("MULTI")
	greedy.askWithoutReading(100_000, "GET", "big")
	greedy.askWithoutReading(1, "INCR", "finished")
	greedy.askWithoutReading(1, "EXEC")
	greedy.expectClosed()
	if v.do("GET", "finished").Text != "1" {
		t.Error("the transaction was cut short")
	}

	greedy = visit(t, s)
	greedy.askWithoutReading(1, mget...)
	greedy.expectClosed()
	if n := s.Engine.Counters.EvictedClients.Load(); n != 2 {
		t.Errorf("%d clients were closed", n)
	}

	v.fails("too large", "EVAL", "local keys = {} for i = 1, 7000 do keys[i] = 'big' end return #redis.call('mget', unpack(keys))", "0")
	v.fails("not enough memory", "EVAL", "return #string.rep('x', 1e9)", "0")
	v.fails("OOM the script was stopped", "EVAL", "local t = {} for i = 1, 1e9 do t[i] = string.rep('x', 1e4) .. i end", "0")
	v.do("EVAL", "return 1", "0")
}

func TestWritesAreRefusedNearTheLimit(t *testing.T) {
	v := visit(t, startWithRoom(t, 40<<20))
	var err error
	for i := 0; err == nil && i < 2000; i++ {
		_, err = v.Do("SET", strconv.Itoa(i), megabyte)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "OOM ") {
		t.Fatalf("got %v", err)
	}
	v.do("GET", "0")
	v.do("FLUSHALL")
	eventually(t, "writes to work again", func() bool { _, err := v.Do("SET", "k", "v"); return err == nil })
}
