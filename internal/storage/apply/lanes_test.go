package apply_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/apply"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

func useCores(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// countLaneWrites counts the changes that other sessions make than the Applier's own.
func countLaneWrites(e *engine.Engine, own *engine.Session) *atomic.Int64 {
	var n atomic.Int64
	e.Observe(&engine.Observer{Changing: func(k *engine.Key) {
		if k.Call.Session != own {
			n.Add(1)
		}
	}})
	return &n
}

const mixedKeys = 300

// mixedStream has writes whose outcome depends on their order. Each # is a random key, and @ the command's number.
func mixedStream(random *rand.Rand, commands int) (stream []byte) {
	common := []string{"APPEND text# @", "RPUSH list# @", "HSET hash# f# @", "DEL text#", "LPOP list#", "ZINCRBY zset# @ m#", "PEXPIREAT text# @"}
	rare := []string{
		"COPY text# text#x REPLACE", "LMOVE list# list# LEFT RIGHT", "MSET text# @ text# @", "DEL list# hash# text#", "PUBLISH news @", "PING",
		"MULTI; APPEND text# t; RPUSH list# t; LMOVE list# list# RIGHT LEFT; EXEC", "SELECT 0", "SELECT 1",
		"MULTI; SELECT 1; APPEND text# u; SELECT 0; APPEND text# v; EXEC", "MULTI; EXEC",
	}
	for i := range commands {
		pattern := common[random.IntN(len(common))]
		switch n := random.IntN(20_000); {
		case n == 0:
			pattern = []string{"SWAPDB 0 1", "SORT list# ALPHA BY text* STORE list#", "MULTI; APPEND text# w; FLUSHDB; EXEC"}[random.IntN(3)]
		case n < 4:
			lookalike := string(requests(strings.Repeat("DEL text1;", 1+random.IntN(400)) + "PING"))
			stream = resp.AppendCommand(stream, "APPEND", "text0", "\r\n"+lookalike)
		case n < 150:
			pattern = rare[random.IntN(len(rare))]
		}
		for strings.Contains(pattern, "#") {
			pattern = strings.Replace(pattern, "#", strconv.Itoa(random.IntN(mixedKeys)), 1)
		}
		stream = append(stream, requests(strings.ReplaceAll(pattern, "@", strconv.Itoa(5000+i)))...)
	}
	return stream
}

func mixedContents(e *engine.Engine) string {
	var reads []string
	for i := range 2 * mixedKeys {
		read := "GET text#; GET text#x; PEXPIRETIME text#; LRANGE list# 0 -1; HGETALL hash#; ZRANGE zset# 0 -1 WITHSCORES"
		reads = append(reads, fmt.Sprint("SELECT ", i/mixedKeys), strings.ReplaceAll(read, "#", strconv.Itoa(i%mixedKeys)))
	}
	return do(e, strings.Join(reads, ";"))
}

// choppy reads as a socket does.
type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(p []byte) (int, error) {
	return c.Reader.Read(p[:min(len(p), 1+c.random.IntN(apply.BatchBytes))])
}

func TestLanesGiveTheDataAndJournalOfOneCore(t *testing.T) {
	for seed := range uint64(4) {
		useCores(t, 2+int(seed))
		random := rand.New(rand.NewPCG(seed, 0))
		stream := mixedStream(random, 50_000)
		serial, parallel, restarted := newEngine(t), newEngine(t), newEngine(t)
		must(t, newApplier(t, serial, apply.Options{MayDiffer: always}).Apply(t.Context(), stream))

		var r runs
		var recorded []byte
		j := journal.New(nil, 0)
		j.SetTap(func(batch journal.Batch, _ *journal.Log) { recorded = append(recorded, batch.Data...) })
		parallel.System(engine.WholeKeyspace, func(*engine.Call) { parallel.SetJournal(j) })
		session := parallel.NewSession()
		inLanes := countLaneWrites(parallel, session)
		err := newApplier(t, parallel, apply.Options{Session: session, Runs: &r}).Stream(t.Context(),
			choppy{bytes.NewReader(stream), random}, func() error { return j.Wait(session.Position()) })
		if err != io.EOF || !bytes.Equal(r.applied, stream) || inLanes.Load() < 5000 {
			t.Fatalf("seed %d: %v after %d of %d bytes, with %d writes in lanes", seed, err, len(r.applied), len(stream), inLanes.Load())
		}
		enginetest.Replay(t, restarted, recorded)
		if want := mixedContents(serial); mixedContents(parallel) != want || mixedContents(restarted) != want {
			t.Errorf("seed %d: the data differs; in memory: %v", seed, mixedContents(parallel) != want)
		}
	}
}

func TestGatheredPiecesKeepTheirOrderAndReportFailures(t *testing.T) {
	useCores(t, 2)
	random := rand.New(rand.NewPCG(9, 0))
	serial, gathered := newEngine(t), newEngine(t)
	one, many := newApplier(t, serial, apply.Options{MayDiffer: always}), newApplier(t, gathered, apply.Options{})
	for i := range 60 {
		piece := mixedStream(random, random.IntN(1500))
		if i == 40 {
			piece = resp.AppendCommand(piece, "SET", "huge", strings.Repeat("x", 10*apply.BatchBytes))
		}
		must(t, one.Apply(t.Context(), piece))
		must(t, many.Add(t.Context(), piece))
		clear(piece)
	}
	must(t, many.Flush(t.Context()))
	if mixedContents(gathered) != mixedContents(serial) {
		t.Error("the data differs")
	}
	must(t, many.Add(t.Context(), requests("SET a x; INCR a;"+strings.Repeat("PING;", apply.BatchBytes/10)+"PING")))
	if err := many.Flush(t.Context()); !errors.Is(err, engine.ErrNotInteger) {
		t.Errorf("got %v", err)
	}
}

func TestReadersSeeOnlyPrefixesWhileLanesRun(t *testing.T) {
	useCores(t, 4)
	const keys, rounds = 64, 1500
	var round, names []string
	for i := 0; i < keys; i += 2 {
		round = append(round, fmt.Sprintf("MULTI; INCR k%d; INCR k%d; EXEC", i, i+1))
		names = append(names, fmt.Sprintf("k%d k%d", i, i+1))
	}
	e := newEngine(t)
	session := e.NewSession()
	inLanes := countLaneWrites(e, session)
	var done atomic.Bool
	var reading sync.WaitGroup
	reading.Go(func() {
		for !done.Load() {
			var counts []int
			for _, word := range strings.Fields(do(e, "MGET "+strings.Join(names, " ")))[1:] {
				n, _ := strconv.Atoi(word)
				counts = append(counts, -n)
			}
			if ahead := slices.Index(counts, counts[keys-1]); !slices.IsSorted(counts) || counts[keys-1]-counts[0] > 1 || ahead%2 != 0 {
				t.Errorf("a reader saw %v", counts)
				return
			}
		}
	})
	err := newApplier(t, e, apply.Options{Session: session}).Apply(t.Context(), bytes.Repeat(requests(strings.Join(round, ";")), rounds))
	done.Store(true)
	reading.Wait()
	must(t, err)
	expect(t, e, "GET k63", strconv.Itoa(rounds))
	if inLanes.Load() < keys*rounds/2 {
		t.Errorf("only %d writes ran in lanes", inLanes.Load())
	}
}

// BenchmarkApply is for comparing -cpu 1,2.
func BenchmarkApply(b *testing.B) {
	const commands, keys = 1 << 20, 1 << 20
	for _, work := range []struct{ name, pattern string }{
		{"set", "SET key:# 0123456789abcdef"},
		{"mixed", "SET key:# 0123456789abcdef; HSET user:# name value; SADD set:# member; ZADD board 1 #; PEXPIREAT key:# 99999999"},
		{"transactions", "MULTI; INCR count:#; HSET user:# name value; EXEC"},
	} {
		b.Run(work.name, func(b *testing.B) {
			random, each := rand.New(rand.NewPCG(1, 1)), strings.Count(work.pattern, ";")+1
			var stream []byte
			for range commands / each {
				pattern := strings.Replace(work.pattern, "board", fmt.Sprint("board:", random.IntN(1000)), 1)
				stream = append(stream, requests(strings.ReplaceAll(pattern, "#", strconv.Itoa(random.IntN(keys))))...)
			}
			e := newEngine(b)
			a := newApplier(b, e, apply.Options{})
			must(b, a.Apply(b.Context(), stream))
			b.ResetTimer()
			for range b.N {
				must(b, a.Apply(b.Context(), stream))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*commands), "ns/command")
		})
	}
}
