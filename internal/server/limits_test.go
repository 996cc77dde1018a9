package server

import (
	"net"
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

func TestLastRepliesWaitOnlyForThoseWhoRead(t *testing.T) {
	const values, valuesAtOnce = 32, 8 // The sockets hold fewer.
	s := start(t)
	visit(t, s).do("SET", "big", megabyte)
	quit := func() visitor {
		v := visit(t, s)
		check(t, v.socket.(*net.TCPConn).SetReadBuffer(256<<10))
		v.do("PING")
		for range values {
			v.Send("GET", "big")
		}
		v.askWithoutReading(1, "QUIT")
		eventually(t, "QUIT", func() bool { return s.Engine.SessionCount() == 1 })
		return v
	}
	pass := func(d time.Duration) (open int) {
		s.sweep(time.Now())
		s.mu.Lock()
		defer s.mu.Unlock()
		for c := range s.conns {
			if c.limits.lingersSince.Load() != 0 {
				c.limits.lingersSince.Add(-int64(d))
			}
		}
		return len(s.conns)
	}

	reader := quit()
	for range values / valuesAtOnce {
		pass(lingerTime / 2)
		for range valuesAtOnce {
			reader.expectText(megabyte)
		}
	}
	reader.expectText("OK")
	reader.expectClosed()

	deaf := quit()
	eventually(t, "the deaf client to go", func() bool { return pass(lingerTime) == 1 })
	if n := deaf.expectClosed(); n >= values<<20 {
		t.Errorf("it was sent all %d bytes", n)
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
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's own memory is far more than that")
	}
	debug.FreeOSMemory()
	return start(t, "--max-resident-memory", strconv.FormatInt((sysmem.Resident()+bytes)*100/80, 10))
}

func TestOneReplyCannotExhaustMemory(t *testing.T) {
	s := startWithRoom(t, 100<<20)
	v := visit(t, s)
	v.do("SET", "big", megabyte)
	v.fails("OOM", append([]string{"MGET"}, slices.Repeat([]string{"big"}, 10_000)...)...)

	const reads = 1000
	v.do("MULTI")
	for range reads {
		v.do("GET", "big")
	}
	v.do("SET", "finished", "1")
	replies := v.do("EXEC")
	if replies.At(0).Text != megabyte || !strings.HasPrefix(replies.At(reads-1).Text, "OOM ") || replies.At(reads).Text != "OK" {
		t.Errorf("the transaction ended with %q and %q", replies.At(reads-1).Text, replies.At(reads).Text)
	}

	v.fails("too large", "EVAL", "local keys = {} for i = 1, 7000 do keys[i] = 'big' end return #redis.call('mget', unpack(keys))", "0")
	v.fails("OOM", "EVAL", "return #string.rep('x', 1e9)", "0")
	v.fails("OOM the script was stopped", "EVAL", "local t = {} for i = 1, 1e9 do t[i] = string.rep('x', 1e4) .. i end", "0")
	v.do("EVAL", "return 1", "0")
}

func TestARequestThatDoesNotFitGetsOOM(t *testing.T) {
	s := startWithRoom(t, 30<<20)
	v := visit(t, s)
	v.do("MULTI")
	v.do("SET", "k", "v")
	for _, v := range []visitor{visit(t, s), v} {
		v.Send(append([]string{"RPUSH", "k"}, slices.Repeat([]string{megabyte}, 100)...)...)
		v.Send("ECHO", "next")
		check(t, v.Flush())
		if reply, err := v.Receive(); !strings.HasPrefix(reply.Text, "OOM ") {
			t.Fatal(reply, err)
		}
		_, err := v.Receive()
		check(t, err)
	}
	v.fails("EXECABORT", "EXEC")
	if v.do("EXISTS", "k").Int != 0 || s.Engine.Counters.EvictedClients.Load() != 0 {
		t.Error("a key was made, or a client closed")
	}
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

func TestTimeoutSparesASlowUpload(t *testing.T) {
	s := start(t, "--timeout", "1000")
	v, now := visit(t, s), time.Now()
	send := func(text string) {
		_, err := v.socket.Write([]byte(text))
		check(t, err)
	}
	send("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1048576\r\n")
	waiting := func() (bytes int64) {
		for _, session := range s.Engine.Sessions() {
			bytes += session.BytesIn.Load()
		}
		return bytes
	}
	eventually(t, "the start of the request", func() bool { return waiting() > 0 })
	before := waiting()
	send(megabyte[:100])
	eventually(t, "the trickle to be read", func() bool {
		if waiting() > before {
			return true
		}
		now = now.Add(time.Hour)
		s.sweep(now)
		return false
	})
	send(megabyte[100:] + "\r\n")
	if reply, err := v.Receive(); err != nil || reply.Text != "OK" {
		t.Fatal(reply, err)
	}
}
