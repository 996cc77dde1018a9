package concurrency

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// These show how the engine scales: compare commands/s under -cpu 1,2.

const pipeline = 32

// numbered encodes each command with a random number below n for its #.
func numbered(dst []byte, n int, commands ...string) []byte {
	for _, command := range commands {
		dst = encode(dst, strings.ReplaceAll(command, "#", strconv.Itoa(rand.IntN(n))))
	}
	return dst
}

func fill(e *engine.Engine, n int, command string) {
	s := e.NewSession()
	for i := range n {
		feed(s, encode(nil, strings.ReplaceAll(command, "#", strconv.Itoa(i))))
	}
}

// benchmarkPipelines has each core send pipelines that it draws from many.
func benchmarkPipelines(b *testing.B, e *engine.Engine, count int, appendRequest func([]byte) []byte) {
	pipelines := make([][]byte, count)
	for i := range pipelines {
		for range pipeline {
			pipelines[i] = appendRequest(pipelines[i])
		}
	}
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for s := e.NewSession(); pb.Next(); {
			if replies := feed(s, pipelines[rand.IntN(count)]); replies[0] == '-' {
				b.Errorf("%.100s", replies)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)*pipeline/b.Elapsed().Seconds(), "commands/s")
}

func BenchmarkMixedKeys(b *testing.B) {
	const keys = 500_000
	e := newEngine(b, time.Now)
	set := "SET key:# " + strings.Repeat("v", 32)
	fill(e, keys, set)
	mix := []string{"GET key:#", "GET key:#", "GET key:#", set}
	b.Run("GET,SET", func(b *testing.B) {
		benchmarkPipelines(b, e, 4096, func(dst []byte) []byte { return numbered(dst, keys, mix[rand.IntN(len(mix))]) })
	})
}

func BenchmarkHotKey(b *testing.B) {
	const players = 10_000
	e := newEngine(b, time.Now)
	fill(e, 1, "SET flag on")
	fill(e, 10, "HSET settings name# value#")
	fill(e, players, "ZADD board # player#")
	for _, read := range []string{"GET flag", "HGETALL settings", "ZRANGE board 0 9 REV WITHSCORES", "ZRANK board player#"} {
		b.Run(strings.Fields(read)[0], func(b *testing.B) {
			benchmarkPipelines(b, e, 256, func(dst []byte) []byte { return numbered(dst, players, read) })
		})
	}
}

func BenchmarkRateLimiter(b *testing.B) {
	const users = 100_000
	const limiter = `local calls = redis.call('INCR', KEYS[1])
		if calls == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
		return calls <= tonumber(ARGV[1]) and 1 or 0`
	e := newEngine(b, time.Now)
	sha := strings.Fields(string(feed(e.NewSession(), resp.AppendCommand(nil, "SCRIPT", "LOAD", limiter))))[1]
	b.Run("EVALSHA", func(b *testing.B) {
		benchmarkPipelines(b, e, 2048, func(dst []byte) []byte { return numbered(dst, users, "EVALSHA "+sha+" 1 calls:# 100 60000") })
	})
}

// BenchmarkQueues gives each core queues of three priorities, and workers that wait on all three.
func BenchmarkQueues(b *testing.B) {
	const workers, priorities = 8, 3
	e, names := newEngine(b, time.Now), keysApart(255)
	var cores atomic.Int32
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		queues := names[int(cores.Add(1))*priorities%len(names):][:priorities]
		pop := encode(nil, fmt.Sprintf("BRPOP %s 0", strings.Join(queues, " ")))
		var pushes []byte
		var waiting [workers]*engine.Session
		for i := range waiting {
			pushes = encode(pushes, "LPUSH "+queues[i%priorities]+" job")
			l := newLink()
			waiting[i] = e.Connect(l, l)
		}
		for producer := e.NewSession(); pb.Next(); {
			for _, s := range waiting {
				feed(s, pop)
			}
			feed(producer, pushes)
			if waiting[workers-1].Blocked() {
				b.Error("a worker has got no job")
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)*2*workers/b.Elapsed().Seconds(), "commands/s")
}
