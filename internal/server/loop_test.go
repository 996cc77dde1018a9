package server

import (
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

func (v visitor) receive() client.Value {
	v.t.Helper()
	reply, err := v.Receive()
	check(v.t, err)
	return reply
}

// Unix sockets deliver before the write returns, so the order of arrival is certain.
func TestRequestsRunInTheOrderOfTheirArrival(t *testing.T) {
	s := start(t, "--unixsocket", "s")
	connect := func() visitor {
		v := visitAt(t, "unix", s.Engine.Config.Load().Path("s"), nil)
		v.do("PING")
		return v
	}
	const rounds = 200
	overtaken := 0
	for round := range rounds {
		visitors := []visitor{connect(), connect(), connect(), connect()}
		for _, v := range visitors {
			v.askWithoutReading(1, "INCR", strconv.Itoa(round))
		}
		inOrder := true
		for i, v := range visitors {
			inOrder = v.receive().Int == int64(i+1) && inOrder
			check(t, v.Close())
		}
		if !inOrder {
			overtaken++
		}
	}
	// A step that the system interrupts looks slow, and is then overtaken by design.
	if overtaken > rounds/5 {
		t.Errorf("%d of %d rounds ran out of order", overtaken, rounds)
	}
}

func TestSlowCommandsHoldUpNobodyElse(t *testing.T) {
	s := start(t)
	entered, proceed := make(chan struct{}), make(chan struct{})
	s.Engine.Observe(&engine.Observer{Starting: func(c *engine.Call) {
		if c.Is(1, "slow") {
			entered <- struct{}{}
			<-proceed
		}
	}})
	other := visit(t, s)
	var slow []visitor
	for range 2 * maxBatch {
		v := visit(t, s)
		v.askWithoutReading(1, "ECHO", "slow")
		slow = append(slow, v)
	}
	for range slow {
		<-entered
	}
	if got := other.do("INCR", "n"); got.Int != 1 {
		t.Error(got)
	}
	close(proceed)
	for _, v := range slow {
		if got := v.receive(); got.Text != "slow" || v.do("PING").Text != "PONG" {
			t.Error(got)
		}
	}
}

func TestRepliesOfAnySizeReachBusyClients(t *testing.T) {
	s := start(t, "--appendonly", "yes")
	var clients sync.WaitGroup
	for id := range 8 {
		v := visit(t, s)
		clients.Go(func() {
			key := strconv.Itoa(id)
			for _, size := range []int{1, 2047, 2048, 70_000, 5, 3 << 20, 100, 300_000, 300_000, 0} {
				text := strings.Repeat(key, size)
				v.Send("SET", key, text)
				v.askWithoutReading(3, "GET", key)
				for _, want := range []string{"OK", text, text, text} {
					if got, err := v.Receive(); err != nil || got.Text != want {
						t.Errorf("a value of %d bytes came back as %d: %v", size, len(got.Text), err)
						return
					}
				}
			}
		})
	}
	clients.Wait()
}

func TestAClientThatHasSentItsLastGetsItsReplies(t *testing.T) {
	s := start(t)
	v := visit(t, s)
	v.do("SET", "big", megabyte)
	v.askWithoutReading(20, "GET", "big")
	check(t, v.socket.(*net.TCPConn).CloseWrite())
	n, err := io.Copy(io.Discard, v.socket)
	if check(t, err); n < 20*int64(len(megabyte)) {
		t.Errorf("got %d bytes", n)
	}
	eventually(t, "the connection is forgotten", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.conns) == 0
	})
}

func TestACrowdGetsEveryMessageOfAStream(t *testing.T) {
	s := start(t)
	var crowd []visitor
	for range 40 {
		v := visit(t, s)
		v.do("SUBSCRIBE", "news")
		crowd = append(crowd, v)
	}
	const messages = 200
	publisher := visit(t, s)
	for i := range messages {
		publisher.do("PUBLISH", "news", strconv.Itoa(i))
	}
	for _, v := range crowd {
		for i := range messages {
			if got := v.receive().At(2).Text; got != strconv.Itoa(i) {
				t.Fatalf("message %d is %q", i, got)
			}
		}
	}
}

func TestWorkersFollowTheLoad(t *testing.T) {
	for _, test := range []struct {
		name            string
		before, backlog int
		idle            time.Duration
		want            int
	}{
		{"a backlog and no rest", 1, 100, 0, 2},
		{"one client that never rests", 1, 0, 0, 1},
		{"bursts with rests between", 1, 100, loadPeriod / 4, 1},
		{"all cores in use", 8, 100, 0, 8},
		{"work for all", 4, 100, loadPeriod / 2, 4},
		{"work for half", 4, 100, 2 * loadPeriod, 2},
		{"no work", 4, 0, 4 * loadPeriod, 1},
	} {
		l := load{wanted: test.before, cores: 8, polls: 100, backlog: test.backlog, idle: test.idle}
		if l.adjust(loadPeriod); l.wanted != test.want {
			t.Errorf("%s: %d workers are wanted, not %d", test.name, l.wanted, test.want)
		}
	}
}
