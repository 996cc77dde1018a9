package stringcmd_test

import (
	"bufio"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/internal/types/str/bitmapcmd"
	"github.com/redstartdb/redstart/internal/types/str/hllcmd"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
)

// These tests cover the three families whose values are strings, where random commands seldom reach.

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// start returns an engine whose clock stands at one second, and a session of it.
func start(t testing.TB) (*engine.Engine, *engine.Session) {
	settings, err := config.Parse(nil)
	must(t, err)
	e, err := engine.New(settings, slog.New(slog.DiscardHandler), func() time.Time { return time.Unix(1, 0) })
	must(t, err)
	must(t, e.SetCommands(slices.Concat(stringcmd.Commands(), bitmapcmd.Commands(), hllcmd.Commands())))
	s := e.NewSession()
	t.Cleanup(func() {
		s.Close()
		e.Close()
	})
	return e, s
}

func requests(lines ...string) (dst []byte) {
	for _, line := range lines {
		dst = resp.AppendCommand(dst, strings.Fields(line)...)
	}
	return dst
}

// feed runs requests and returns their replies, which are valid until the next.
func feed(s *engine.Session, requests []byte) []byte {
	for s.Reply.Reset(); len(requests) > 0; {
		used, _ := s.Feed(requests)
		requests = requests[used:]
	}
	return s.Reply.Buf
}

const edgeCases = `
	SETBIT a 9999999 1; SETBIT a 32768 1; BITCOUNT a; SETBIT a 32768 0; SETBIT a 70000 1; BITCOUNT a
	SETRANGE a 4090 straddles; BITCOUNT a; BITCOUNT a 4095 -2; BITCOUNT a 32770 9999998 BIT
	BITFIELD a SET i64 65500 -1 INCRBY u63 10000100 77; BITCOUNT a; APPEND a tail; BITCOUNT a; BITPOS a 1 9000
	SETRANGE b 65000 packed; SET n 12345; BITOP NOT c a; BITCOUNT c; BITPOS c 0; BITOP AND c a b; BITCOUNT c
	BITOP OR b a b; BITCOUNT b; DIGEST b; BITOP XOR n n a n n; DIGEST n; BITOP NOT a a; BITCOUNT a; DIGEST a
	BITOP DIFF1 d d a; BITOP ONE d a b c d; DIGEST d; BITOP ANDOR d n b a; DIGEST d; BITOP DIFF d missing a; STRLEN d
	SETBIT huge 4294967295 1; GETBIT huge 4294967295; APPEND huge x; SETBIT huge 4294967296 1; BITOP AND huge missing
	BITFIELD q OVERFLOW FAIL SET u8 8 -1; GET q; BITFIELD q GET u8 #2305843009213693952
	BITFIELD q OVERFLOW SAT SET i8 0 -9223372036854775808 GET i8 0 INCRBY u63 0 -9223372036854775808 INCRBY i64 0 -1
	SET i 9223372036854775807; INCREX i; INCREX i SATURATE; INCREX i SATURATE UBOUND -9223372036854775808
	SET i -9223372036854775808; INCREX i BYINT -1 SATURATE UBOUND 0; INCREX i BYINT -1 SATURATE LBOUND 9223372036854775807
	SET f 1e4932; INCREX f BYFLOAT 1e4932; INCREX f BYFLOAT 1e4932 SATURATE UBOUND inf; INCREX f BYFLOAT 1e4932 SATURATE
	SET f inf; INCREX f BYFLOAT 1; INCREX g BYFLOAT 1 LBOUND inf UBOUND inf; INCREX g BYFLOAT 1 LBOUND inf UBOUND inf SATURATE
	SETRANGE x 11600 x; LCS x x LEN; GETRANGE x 0 -20000; GETRANGE x -20000 -30000
	SET s a; SET s a IFEQ a XX; SET s a IFEQ a NX; SET s a XX IFEQ a; PFCOUNT missing
	PFADD h a b c; APPEND h hello; PFCOUNT h; PFCOUNT h missing; PFMERGE m h; PFADD i; PFCOUNT a`

func TestEdgeCasesMatchRedis(t *testing.T) {
	_, s := start(t)
	redis, err := client.Dial(t.Context(), "tcp", testpeer.Redis.Start(t).Addr, nil)
	must(t, err)
	defer func() { _ = redis.Close() }()
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(edgeCases), "\n", ";"), ";") {
		redis.Send(strings.Fields(line)...)
		must(t, redis.Flush())
		want, err := redis.Receive()
		must(t, err)
		reply := string(feed(s, requests(line)))
		if got, _ := client.ReadValue(bufio.NewReader(strings.NewReader(reply))); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %.200q, want %.200v", line, reply, want)
		}
	}
}

type lastRecord struct{ text string }

func (r *lastRecord) Wait(uint64) error { return nil }

func (*lastRecord) Holds(uint64) bool { return true }

func (r *lastRecord) Append(_ int, after uint64, _, _ int, effects []byte) uint64 {
	r.text = string(effects)
	return after + 1
}

func TestEffectsNeedNoClock(t *testing.T) {
	e, s := start(t)
	var journal lastRecord
	e.SetJournal(&journal)
	for _, step := range [][]string{
		{"SET k 1 NX GET EX 5", "SET k 1 PXAT 6000"},
		{"SET k 2 IFEQ 0"},
		{"SET k 2 IFEQ 1 KEEPTTL", "SET k 2 PXAT 6000"},
		{"INCRBYFLOAT k 0.5", "SET k 2.5 PXAT 6000"},
		{"GETEX k PX 7", "PEXPIREAT k 1007"},
		{"GETEX k PERSIST", "PERSIST k"},
		{"GETEX k PERSIST"},
		{"GETEX k PXAT 1", "DEL k"},
		{"SET k 1 PXAT 1"},
		{"INCREX k EX 1 ENX", "SET k 1 PXAT 2000"},
		{"INCREX k EX 9 ENX", "SET k 2 PXAT 2000"},
		{"INCREX k UBOUND 2 PERSIST"},
		{"INCREX k PERSIST", "SET k 3"},
		{"DELEX k IFNE 0", "DEL k"},
		{"PSETEX k 1 v", "SET k v PXAT 1001"},
		{"MSETEX 2 k 1 l 2 EX 1", "MULTI", "SET k 1 PXAT 2000", "SET l 2 PXAT 2000", "EXEC"},
		{"GETDEL k", "DEL k"},
		{"SETBIT k 0 0", "SETBIT k 0 0"},
		{"SETBIT k 1 0"},
		{"BITFIELD k OVERFLOW FAIL SET u1 99 2", "BITFIELD k OVERFLOW FAIL SET u1 99 2"},
		{"PFADD h a", "PFADD h a"},
		{"PFADD h a"},
		{"PFCOUNT h", "PFCOUNT h"},
		{"PFCOUNT h"},
	} {
		journal.text = ""
		if feed(s, requests(step[0])); journal.text != string(requests(step[1:]...)) {
			t.Errorf("%s: journaled %q, want %q", step[0], journal.text, step[1:])
		}
	}
}

// benchmark times pipelines of a format, filled with two random numbers below the limits, once each has run.
func benchmark(b *testing.B, format string, keys, numbers int) {
	const pipeline = 32
	_, s := start(b)
	batches := make([][]byte, 1<<14)
	for i := range batches {
		for range pipeline {
			batches[i] = append(batches[i], requests(fmt.Sprintf(format, rand.IntN(keys), rand.IntN(numbers)))...)
		}
		feed(s, batches[i])
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		feed(s, batches[i%len(batches)])
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*pipeline), "ns/command")
}

func BenchmarkSet(b *testing.B)    { benchmark(b, "SET key:%d value:%d", 1e6, 1e6) }
func BenchmarkIncrBy(b *testing.B) { benchmark(b, "INCRBY key:%d %d", 1e6, 10) }
func BenchmarkSetBit(b *testing.B) { benchmark(b, "SETBIT key:%d %d 1", 7, 1e7) }
func BenchmarkPFAdd(b *testing.B)  { benchmark(b, "PFADD key:%d %d", 10, 1e9) }

func BenchmarkPFAddSparse(b *testing.B) { benchmark(b, "PFADD key:%d %d", 500, 1000) }
