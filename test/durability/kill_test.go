package durability

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var kills = flag.Int("kills", testpeer.Effort(6, 15), "how many times TestKill kills the server")

// A writer counts up in a string and a list at once, in a transaction or in a script.
type writer struct {
	counter, list      string
	acknowledged, sent int64
}

func (w *writer) run(conn *client.Conn, depth int) {
	const script = "redis.call('RPUSH', KEYS[2], ARGV[1]) return redis.call('INCR', KEYS[1])"
	for {
		replies := 0
		for range depth {
			w.sent++
			if n := strconv.FormatInt(w.sent, 10); w.sent%3 == 0 {
				conn.Send("EVAL", script, "2", w.counter, w.list, n)
				replies++
			} else {
				conn.Send("MULTI")
				conn.Send("INCR", w.counter)
				conn.Send("RPUSH", w.list, n)
				conn.Send("EXEC")
				replies += 4
			}
			conn.Send("LTRIM", w.list, "-50", "-1")
			conn.Send("INCR", "shared")
			replies += 2
		}
		if conn.Flush() != nil {
			return
		}
		for range replies {
			if _, err := conn.Receive(); err != nil {
				return
			}
		}
		w.acknowledged = w.sent
	}
}

func TestKill(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	writers := make([]writer, 8)
	for i := range writers {
		writers[i] = writer{counter: "count:" + strconv.Itoa(i), list: "list:" + strconv.Itoa(i)}
	}
	var total, shared int64
	for round := range *kills + 1 {
		s := start(t, redstart, dir, "--appendfsync", []string{"everysec", "always", "no"}[round%3], "--auto-aof-rewrite-min-size", "100kb")
		if got := s.do("INCRBY shared 0").Int; got < shared {
			t.Fatalf("round %d: the shared counter is %d, and %d was acknowledged", round, got, shared)
		} else {
			shared = got
		}
		var running sync.WaitGroup
		before := make([]int64, len(writers))
		for i := range writers {
			w := &writers[i]
			count := s.do("INCRBY " + w.counter + " 0").Int
			last, _ := strconv.ParseInt(s.do("LINDEX "+w.list+" -1").Text, 10, 64)
			if count < w.acknowledged || count > w.sent || last != count {
				t.Fatalf("round %d: writer %d has %d and %d, with %d acknowledged and %d sent", round, i, count, last, w.acknowledged, w.sent)
			}
			w.acknowledged, w.sent, before[i] = count, count, count
			conn := s.dial()
			running.Go(func() { w.run(conn, 1+i*i) })
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		_, _ = s.conn.Do([]string{"BGREWRITEAOF", "BGSAVE", "PING"}[random.IntN(3)]) // One may be running already.
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		s.Kill()
		running.Wait()
		for i := range writers {
			shared += writers[i].acknowledged - before[i]
			total += writers[i].acknowledged - before[i]
		}
	}
	if t.Logf("%d transactions were acknowledged", total); total == 0 {
		t.Error("nothing was written")
	}
}
