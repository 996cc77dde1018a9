package evict_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/features/upkeep"
)

const megabyte = 1 << 20

// A cache is an engine with a clock that the test moves.
type cache struct {
	enginetest.Client
	t       *testing.T
	seconds atomic.Int64
}

func start(t *testing.T, flags ...string) *cache {
	c := &cache{t: t}
	flags = append(flags, "--value-compression", "no") // These values would shrink to nothing.
	e := enginetest.Bare(t, func() time.Time { return time.Unix(1000+c.seconds.Load(), 0) }, flags...)
	if err := commands.Install(e, commands.Mode{}); err != nil {
		t.Fatal(err)
	}
	c.Client = enginetest.NewClient(t, e)
	return c
}

func (c *cache) used() int64 { return c.Engine.Keyspace.Pool.Used() }

// each runs a command for the numbers up to n, which take the place of #, and counts the replies that are as wanted.
func (c *cache) each(n int, command, want string) (count int) {
	for i := range n {
		if strings.HasPrefix(c.Do(strings.ReplaceAll(command, "#", strconv.Itoa(i))), want) {
			count++
		}
	}
	return count
}

func (c *cache) all(n int, command, want string) {
	c.t.Helper()
	if got := c.each(n, command, want); got != n {
		c.t.Fatalf("%.40s: %d of %d replies were %s", command, got, n, want)
	}
}

var text = strings.Repeat("x", 100)

const oom = "-OOM"

func skipIfSlow(t *testing.T) {
	if mem.Checked {
		t.Skip("it takes many commands, and has one goroutine")
	}
}

func TestPoliciesSpareTheRightKeys(t *testing.T) {
	skipIfSlow(t)
	// Each says how to store a key that should stay, and how to use it.
	for policy, keep := range map[string][2]string{
		"allkeys-lru":     {"", "GET keep#"},
		"allkeys-lfu":     {"", "GET keep#; GET keep#; GET keep#"},
		"allkeys-lrm":     {"", "SETRANGE keep# 0 y"},
		"volatile-lru":    {" EX 9000", "GET keep#"},
		"volatile-ttl":    {" EX 90000", "PING"},
		"volatile-random": {"", "PING"},
	} {
		t.Run(policy, func(t *testing.T) {
			const kept, others = 3000, 30_000
			c := start(t, "--maxmemory", "4mb", "--maxmemory-policy", policy)
			c.all(kept, "SET keep# "+text+keep[0], "+OK")
			for round := range 4 {
				c.seconds.Add(2)
				c.each(kept, keep[1], "")
				c.seconds.Add(2)
				c.all(others/3, fmt.Sprintf("SET other%d:# %s EX 9000", round, text), "+OK")
			}
			if left := c.each(kept, "EXISTS keep#", ":1"); left < kept*97/100 || c.used() > 4*megabyte {
				t.Errorf("%d of %d keys are left, in %d bytes", left, kept, c.used())
			}
			if c.Engine.Counters.EvictedKeys.Load() == 0 {
				t.Error("nothing was evicted")
			}
		})
	}
}

func TestHitRateIsNearThatOfTrueLRU(t *testing.T) {
	skipIfSlow(t)
	const keys, requests, requestsPerSecond = 200_000, 300_000, 1000
	c := start(t, "--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru")
	draw := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 50, keys)
	trace, hits := make([]uint64, requests), 0
	for i := range trace {
		trace[i] = draw.Uint64()
		c.seconds.Store(int64(i / requestsPerSecond))
		if c.Do(fmt.Sprintf("SET %06d %s NX", trace[i], text)) == "$-1" {
			hits++
		}
	}
	size, _ := strconv.Atoi(c.Do("DBSIZE")[1:])
	if ideal := trueLRUHits(trace, size); hits < ideal-ideal/200 {
		t.Errorf("%d hits, where true LRU has %d", hits, ideal)
	}
}

func trueLRUHits(trace []uint64, size int) (hits int) {
	lastUse, oldest := map[uint64]int{}, 0
	for i, key := range trace {
		if _, cached := lastUse[key]; cached {
			hits++
		}
		lastUse[key] = i
		for ; len(lastUse) > size; oldest++ {
			if at, cached := lastUse[trace[oldest]]; cached && at == oldest {
				delete(lastUse, trace[oldest])
			}
		}
	}
	return hits
}

func TestWithNothingToEvictOnlyGrowthIsRefused(t *testing.T) {
	for _, policy := range []string{"noeviction", "volatile-lru"} {
		c := start(t, "--maxmemory-policy", policy)
		c.all(100, "SETRANGE # 50000 x", ":")
		c.Do("CONFIG SET maxmemory " + strconv.FormatInt(c.used()-1000, 10))
		c.all(1, "SET new v", oom)
		c.all(1, "MULTI; SET new v; DISCARD", "+OK "+oom)
		c.Expect("MULTI; STRLEN 0; DEL missing; EXEC", "+OK +QUEUED +QUEUED *2 :50001 :0")
		c.Expect("STRLEN 0; EXPIRE 0 1000", ":50001 :1")
		if policy == "noeviction" {
			c.Expect("DEL 0", ":1")
		}
		c.Expect("SET new v; EXISTS 0", "+OK :0") // The vain search is not remembered past the EXPIRE.
	}
}

func TestNoCommandGoesFarPastMaxMemory(t *testing.T) {
	const most = 26 * megabyte
	c := start(t, "--maxmemory", "20mb")
	c.all(1, "SETRANGE huge 30000000 x", oom)
	c.Do("SETRANGE big 3000000 x; SETRANGE small 50000 x")
	for _, source := range []string{"big", "small"} {
		c.Do("MULTI")
		c.all(1000, "COPY "+source+" copy#", "+QUEUED")
		if replies := c.Do("EXEC"); !strings.Contains(replies, oom) || c.used() > most || c.used() < 20*megabyte {
			t.Errorf("copies of the %s key took %d bytes", source, c.used())
		}
		c.each(1000, "DEL copy#", "")
	}
	c.all(1000, "SET # v", "+OK")
	c.each(1000, "RENAME # #"+strings.Repeat("x", 60_000), "")
	if c.used() > most {
		t.Errorf("long names took %d bytes", c.used())
	}
}

func TestACacheMakesRoomForALargeValue(t *testing.T) {
	c := start(t, "--maxmemory", "20mb", "--maxmemory-policy", "allkeys-lru")
	c.all(3000, "SETRANGE # 10000 x", ":")
	c.all(1, "SETRANGE beyond-all 30000000 x", oom)
	if c.used() < 19*megabyte {
		t.Errorf("a hopeless write has left %d bytes", c.used())
	}
	c.Expect("SETRANGE large 15000000 x", ":15000001")
	if c.used() > 21*megabyte {
		t.Errorf("the data takes %d bytes", c.used())
	}
}

// limitTo leaves the data about that much of the process's memory.
func (c *cache) limitTo(bytes int64) {
	sysmem.Collect()
	c.Expect("CONFIG SET max-resident-memory "+strconv.FormatInt((c.Engine.Memory.Measure().Occupied+bytes)/80*100, 10), "+OK")
}

func TestACacheEvictsForTheResidentLimit(t *testing.T) {
	for _, maxMemory := range []string{"0", "1gb"} {
		t.Run(maxMemory, func(t *testing.T) {
			c := start(t, "--maxmemory", maxMemory, "--maxmemory-policy", "allkeys-random")
			c.limitTo(60 * megabyte)
			c.all(20_000, "SETRANGE # 10000 x", ":")
			if c.used() > 65*megabyte || c.used() < 30*megabyte {
				t.Errorf("with maxmemory %s the data takes %d bytes", maxMemory, c.used())
			}
		})
	}
}

// The target follows Go's heap only after a second, so this cache is at its target and yet has no room.
func TestACacheEvictsBeyondItsTargetForAWrite(t *testing.T) {
	large := strings.Repeat("x", 2*megabyte)
	for name, write := range map[string][2]string{
		"large":            {"SETRANGE new 2000000 x", ":2000001"},
		"small":            {"SET new v", "+OK"},
		"asking twice":     {"SETRANGE new 2000000 " + large, ":4097152"},
		"transaction":      {"MULTI; SET new v; EXEC", "+OK +QUEUED *1 +OK"},
		"long transaction": {"MULTI; SET new " + large + "; EXEC", "+OK +QUEUED *1 +OK"},
		"script":           {"EVAL return(redis.call('set',KEYS[1],'v')) 1 new", "+OK"},
		"script's payload": {"EVAL return(redis.call('set',KEYS[1],ARGV[1])) 1 new " + large, "+OK"},
	} {
		t.Run(name, func(t *testing.T) {
			requests := enginetest.Requests(write[0])
			c := start(t, "--maxmemory-policy", "allkeys-random")
			c.limitTo(60 * megabyte)
			c.all(1000, "SETRANGE # 100000 x", ":")
			defer c.crowd()()
			if got := enginetest.Words(c.Send(requests)); got != write[1] || c.used() < 15*megabyte {
				t.Errorf("got %q, and %d bytes of data are left", got, c.used())
			}
		})
	}
}

// crowd takes all the room that there is below the highest line, and a little more.
func (c *cache) crowd() (end func()) {
	sysmem.Collect()
	mem.ReleaseAll()
	c.Engine.Memory.Measure()
	ballast := bytes.Repeat([]byte{1}, int(max(c.Engine.Memory.Room(sysmem.Brief), 0))+megabyte)
	c.Engine.Memory.Measure()
	return func() { runtime.KeepAlive(ballast) }
}

func TestACacheEvictsForALongRequestToArrive(t *testing.T) {
	for policy, admitted := range map[string]bool{"allkeys-random": true, "noeviction": false} {
		t.Run(policy, func(t *testing.T) {
			c := start(t, "--maxmemory-policy", policy)
			c.limitTo(60 * megabyte)
			c.each(1000, "SETRANGE # 100000 x", ":")
			defer c.crowd()()
			if got := c.Engine.EvictForInput(4 * megabyte); got != admitted || c.used() < 15*megabyte {
				t.Errorf("admitted: %v, and %d bytes of data are left", got, c.used())
			}
		})
	}
}

func TestAVainSearchForVictimsDoesNotOutlastTheNextWrite(t *testing.T) {
	c := start(t, "--maxmemory", "4mb", "--maxmemory-policy", "volatile-lru")
	for range 20 {
		c.Expect("SETRANGE lasting 5000000 x; SET refused v; DEL lasting", ":5000001 "+enginetest.Words([]byte("-"+engine.ErrOutOfMemory))+" :1")
		c.Engine.Keyspace.Reclaimer.Wait()
		c.all(100, "SET # "+strings.Repeat("x", 50_000)+" EX 100", "+OK")
		c.each(100, "DEL #", "")
	}
}

func TestAPausedCacheDoesNotRefuseWrites(t *testing.T) {
	c := start(t, "--maxmemory-policy", "allkeys-lru")
	c.all(100, "SETRANGE # 50000 x", ":")
	release := c.Engine.HoldExpiry()
	c.Do("CONFIG SET maxmemory " + strconv.FormatInt(c.used()-1000, 10))
	c.Expect("SET new v; DBSIZE", "+OK :101") // Whatever holds evictions also postpones this, with a guard of its own.
	release()
}

func TestWritesAreRefusedAtTheResidentLimitWhateverMaxMemorySays(t *testing.T) {
	c := start(t, "--maxmemory", "1gb")
	c.limitTo(60 * megabyte)
	if stored := c.each(20_000, "SETRANGE # 10000 x", ":"); stored < 3000 || stored > 7000 {
		t.Errorf("%d keys were stored", stored)
	}
	c.Expect("STRLEN 0", ":10001")
	c.all(3000, "DEL #", ":1")
	c.Expect("SET k v", "+OK")
}

func TestADatabaseWithoutKeysTakesNoMemory(t *testing.T) {
	c := start(t, "--databases", "500", "--maxmemory", "1gb")
	before := c.used()
	c.each(500, "SELECT #; GET k; WATCH k; UNWATCH; DEL k; LPOP k; LPUSHX k v; SET k v XX; INCRBY k x; SUNIONSTORE k a; MOVE k 7; SWAPDB # 0", "")
	if c.used() != before {
		t.Errorf("commands that stored nothing took %d bytes", c.used()-before)
	}
	c.all(500, "SELECT #; SET k v EX 100; TTL k; DEL k", "+OK +OK :100 :1")
	upkeep.FreeEmptyDatabases(t.Context(), c.Engine)
	c.Do("INFO memory")
	if c.used() > before+100<<10 {
		t.Errorf("emptied databases take %d bytes", c.used()-before)
	}
}
