package compress_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A server is an engine with a clock that the test moves.
type server struct {
	enginetest.Client
	t       *testing.T
	seconds atomic.Int64
}

func start(t *testing.T, flags ...string) *server {
	s := &server{t: t}
	e := enginetest.Bare(t, func() time.Time { return time.Unix(6000+s.seconds.Load(), 0) }, flags...)
	if err := commands.Install(e, commands.Mode{}); err != nil {
		t.Fatal(err)
	}
	s.Client = enginetest.NewClient(t, e)
	return s
}

// record is about 200 bytes without a space.
func record(i int) string {
	r := rand.New(rand.NewPCG(uint64(i), 1))
	return fmt.Sprintf(`{"order_id":%d,"status":"%s","customer":{"id":%d,"newsletter":%t,"language":"en-GB"},"currency":"EUR","total":%d.%02d,"shipping":{"carrier":"postal","signature_required":false}}`,
		i, []string{"paid", "shipped", "cancelled"}[r.IntN(3)], r.IntN(1e5), r.IntN(2) == 0, r.IntN(500), r.IntN(100))
}

// each runs a command for the numbers up to n. They take the place of #, and their records that of @.
func (s *server) each(n int, command string) (replies []string) {
	for i := range n {
		replies = append(replies, s.Do(strings.NewReplacer("#", strconv.Itoa(i), "@", record(i)).Replace(command)))
	}
	return replies
}

func (s *server) stats() cold.Stats { return s.Engine.Keyspace.Library.Stats() }

func (s *server) used() int64 {
	space := s.Engine.Keyspace
	s.Engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		c.VisitAll(func(id keyspace.ShardID) { space.Shard(id).Heap.Settle() })
	})
	return space.Pool.Used()
}

// restUntil lets time pass for the background work.
func (s *server) restUntil(what string, done func() bool) {
	s.t.Helper()
	s.seconds.Add(120)
	for giveUp := time.Now().Add(time.Minute); !done(); s.seconds.Add(1) {
		if time.Sleep(20 * time.Millisecond); time.Now().After(giveUp) {
			s.t.Fatalf("waiting for %s: %+v", what, s.stats())
		}
	}
}

const records = 4000

func (s *server) storeCompressed() {
	s.each(records, "SET k# @")
	s.restUntil("all to be compressed", func() bool { return s.stats().Blocks == records })
}

func TestUnusedValuesShrinkAndReadTheSame(t *testing.T) {
	for name, c := range map[string]struct{ write, read string }{
		"strings":      {"SET k# @", "GET k#; STRLEN k#; OBJECT ENCODING k#; DUMP k#"},
		"hashes":       {"HSET k# body @ n #", "HGETALL k#; OBJECT ENCODING k#"},
		"large string": {"APPEND k @", "GETRANGE k #00 #99; GETBIT k #000"},
		"large hash":   {"HSET k f# @", "HGET k f#"},
		"list":         {"RPUSH k @", "LINDEX k #"},
		"stream":       {"XADD k 1-# body @", "XRANGE k 1-# + COUNT 2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			empty := s.used()
			s.each(records, c.write)
			want, before := s.each(records/4, c.read), s.used()-empty
			s.restUntil("half the memory", func() bool { return s.used()-empty < before*2/3 })
			for i, got := range s.each(records/4, c.read) {
				if got != want[i] {
					t.Fatalf("read %d gives %q, want %q", i, got, want[i])
				}
			}
			s.Do("FLUSHALL")
			if s.Engine.Keyspace.Reclaimer.Wait(); s.stats().Blocks != 0 || s.stats().Dictionaries != 0 {
				t.Errorf("after FLUSHALL: %+v", s.stats())
			}
		})
	}
}

func TestOnlyRepeatedUseExpands(t *testing.T) {
	for _, policy := range []string{"noeviction", "allkeys-lfu"} {
		s := start(t, "--maxmemory-policy", policy)
		s.storeCompressed()
		s.Do("SCAN 0 COUNT 100000; KEYS *")
		s.each(records, "TTL k#; TYPE k#; OBJECT ENCODING k#; MEMORY USAGE k#; GET k#")
		s.Engine.System(engine.WholeKeyspace, func(c *engine.Call) {
			cut := c.Engine.Keyspace.BeginCut(nil, func(_ keyspace.ShardID, _ int, cell *value.Cell) { rdb.Common.AppendCell(nil, cell) })
			c.VisitAll(func(id keyspace.ShardID) { cut.Step(id, records) })
			cut.End()
		})
		if s.stats().Blocks != records {
			t.Errorf("%s: after scans and one read of each: %+v", policy, s.stats())
		}
		if s.each(records, "GET k#"); s.stats().Blocks < records*2/3 {
			t.Errorf("%s: after two reads of each: %+v", policy, s.stats())
		}
		s.restUntil("those to be compressed again", func() bool { return s.stats().Blocks == records })
		for range 200 {
			s.each(20, "GET k#")
		}
		if s.stats().Blocks != records-20 {
			t.Errorf("%s: after reading 20 often: %+v", policy, s.stats())
		}
	}
}

func TestValuesInUseStayAsTheyAre(t *testing.T) {
	s := start(t)
	s.each(records, "SET k# @")
	size := s.Do("MEMORY USAGE k0")
	s.seconds.Add(30)
	s.Do("GET k0")
	s.seconds.Add(30 - 120)
	s.restUntil("the others to be compressed", func() bool {
		s.Do("GET k0")
		return s.stats().Blocks >= records-1
	})
	s.Expect("MEMORY USAGE k0", size)
}

func TestNothingButWritingPassesMaxMemory(t *testing.T) {
	for _, policy := range []string{"noeviction", "allkeys-lru"} {
		s := start(t, "--maxmemory-policy", policy)
		s.each(records, "SET k# @; HSET h# body @ n #; RPUSH list @ x; XADD stream 1-# body @")
		s.restUntil("all to be compressed", func() bool { return s.stats().ExpandedBytes > 4*records*int64(len(record(0))) })
		limit := s.used() + 20_000
		s.Do("CONFIG SET maxmemory " + strconv.FormatInt(limit, 10))
		s.each(records/2, "GET k#; GET k#; HGET h# n; HGET h# n; LINDEX list #; XRANGE stream 1-# 1-#")
		if used, evicted := s.used(), s.Engine.Counters.EvictedKeys.Load(); used > limit || evicted > 0 {
			t.Errorf("%s: reads take it to %d of %d bytes, and evict %d keys", policy, used, limit, evicted)
		}
		s.each(records/10, "HDEL h#0 n; XDEL stream 1-#0")
		if s.Expect("LREM list 0 x", ":4000"); s.used() > limit+32<<10 {
			t.Errorf("%s: removals take it to %d of %d bytes", policy, s.used(), limit)
		}
	}
}

func TestACacheCompressesBeforeItEvicts(t *testing.T) {
	const keys = 20_000
	kept := map[string]int{}
	for _, mode := range []string{"yes", "no"} {
		s := start(t, "--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru", "--value-compression", mode)
		s.each(keys, "SET k# @")
		if mode == "yes" {
			s.restUntil("a dictionary", func() bool { return s.stats().Dictionaries > 0 })
		}
		s.each(2*keys, "SET later# @")
		if kept[mode], _ = strconv.Atoi(s.Do("DBSIZE")[1:]); s.used() > 3<<20+4<<10 || mode == "no" && s.stats() != (cold.Stats{}) {
			t.Errorf("%s: %d bytes, %+v", mode, s.used(), s.stats())
		}
	}
	if kept["yes"] < 2*kept["no"] {
		t.Errorf("it holds %d keys, and %d without compression", kept["yes"], kept["no"])
	}
}

func TestACacheCompressesLargeStrings(t *testing.T) {
	const keys = 40
	var text strings.Builder
	for i := 0; text.Len() < 400<<10; i++ {
		text.WriteString(record(i))
	}
	s := start(t, "--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru")
	s.each(keys, "SET k# "+text.String()+"#")
	if kept, _ := strconv.Atoi(s.Do("DBSIZE")[1:]); kept < keys*3/4 {
		t.Errorf("it holds %d of %d keys: %+v", kept, keys, s.stats())
	}
}

// A copy that is left from a read must not outlive the text that it was made of.
func TestALargeStringReadsAsChangedWhenColdAgain(t *testing.T) {
	s := start(t, "--value-compression", "always")
	s.Do("SETRANGE k 100000 end")
	for _, text := range []string{"first", "later"} {
		s.Do("SETRANGE k 0 " + text)
		for range 2 {
			if got := s.Do("GET k"); s.stats().Blocks == 0 || !strings.Contains(got[:10], text) {
				t.Errorf("it starts with %q, want %q: %+v", got[:10], text, s.stats())
			}
		}
	}
}

func TestALargeStringReadsWholeInAScript(t *testing.T) {
	s := start(t, "--value-compression", "always")
	s.Do("SETRANGE k 100000 end")
	if s.Expect("EVAL return(redis.call('GET','k'):sub(100001)) 0", "end"); s.stats().Blocks == 0 {
		t.Error("it is not compressed")
	}
}

func TestInfoShowsWhatIsSaved(t *testing.T) {
	s := start(t)
	s.storeCompressed()
	saved := strconv.FormatInt(s.stats().SavedBytes(), 10)
	if info, stats := s.Do("INFO memory"), s.Do("MEMORY STATS"); s.stats().SavedBytes() < records*100 ||
		!strings.Contains(info, "compression_saved_bytes:"+saved) || !strings.Contains(stats, "compression.saved.bytes :"+saved) {
		t.Errorf("%s\n%s", info, stats)
	}
}

// fill sets maxmemory to what is used, with every value compressed, and returns that.
func (s *server) fill() int64 {
	limit := s.used()
	s.Do("CONFIG SET value-compression no maxmemory " + strconv.FormatInt(limit, 10))
	return limit
}

func TestScatteredRemovalsLeaveAStreamCompressed(t *testing.T) {
	s, ids := start(t), ""
	empty := s.used()
	s.each(records, "XADD k 1-# body @")
	want := s.each(records, "XRANGE k 1-# 1-#")
	raw := s.used() - empty
	s.Do("CONFIG SET value-compression always; XLEN k")
	s.restUntil("half the memory", func() bool { return s.used()-empty < raw/2 })
	limit := s.fill()
	for i := 5; i < records; i += 10 {
		ids, want[i] = ids+fmt.Sprint(" 1-", i), "*0"
	}
	if s.Expect("XDEL k"+ids, ":400"); s.used() > limit+32<<10 {
		t.Errorf("it takes %d of %d bytes", s.used(), limit)
	}
	if !slices.Equal(s.each(records, "XRANGE k 1-# 1-#"), want) {
		t.Error("the entries differ")
	}
	s.Do("MULTI; XDEL k 1-1 1-1001 1-2001; DEL k; EXEC")
	if s.Engine.Keyspace.Reclaimer.Wait(); s.stats().Blocks != 0 {
		t.Errorf("after DEL: %+v", s.stats())
	}
}

func TestCountingLeavesHyperLogLogsCompressed(t *testing.T) {
	s := start(t, "--value-compression", "always", "--hll-sparse-max-bytes", "0")
	s.each(100, "PFADD k# a b c")
	limit := s.fill()
	if replies := s.each(100, "PFCOUNT k#"); replies[99] != ":3" || s.used() > limit+32<<10 {
		t.Errorf("it counts %s, and takes %d of %d bytes", replies[99], s.used(), limit)
	}
}

func TestFieldsGetNoExpiryFarPastMaxMemory(t *testing.T) {
	for _, command := range []string{"HEXPIRE k# 999 FIELDS 1 f", "HGETEX k# EX 999 FIELDS 1 f"} {
		s := start(t, "--value-compression", "always")
		fields := ""
		for i := range 100 {
			fields += fmt.Sprint(" f", i, " ", strings.Repeat("ab", 30))
		}
		s.each(1500, "HSET k# f 1"+fields)
		limit := s.fill()
		if replies := s.each(1500, command); !strings.HasPrefix(replies[1499], "-OOM") || s.used() > limit+5<<20 {
			t.Errorf("%s ends with %.40s, at %d of %d bytes", command, replies[1499], s.used(), limit)
		}
	}
}

func TestBitsAreFoundAcrossPieces(t *testing.T) {
	s := start(t, "--value-compression", "always")
	s.Do("SETBIT k 262143 1; SETBIT k 262144 1; SETBIT k 1000003 1")
	s.Expect("BITPOS k 1; BITPOS k 1 262144 -1 BIT; BITPOS k 1 262145 -1 BIT; BITPOS k 1 262145 1000002 BIT; BITPOS k 0 262143 -1 BIT",
		":262143 :262144 :1000003 :-1 :262145")
}
