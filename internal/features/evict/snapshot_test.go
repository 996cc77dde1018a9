package evict_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// beginSnapshot borrows every value, as a snapshot does with large ones until it has written the others.
func (c *cache) beginSnapshot() (end func()) {
	var loans []*value.Loan
	var endCut func()
	c.Engine.System(engine.WholeKeyspace, func(*engine.Call) {
		cut := c.Engine.Keyspace.BeginCut(nil, func(_ keyspace.ShardID, _ int, cell *value.Cell) {
			loans = append(loans, cell.Lend(table.Hash(cell.Name())))
		})
		endCut = c.Engine.ObserveCut(cut)
		for id := range keyspace.Shards {
			cut.Step(keyspace.ShardID(id), 1<<20)
		}
	})
	return func() {
		c.Engine.System(engine.WholeKeyspace, func(*engine.Call) {
			for _, loan := range loans {
				loan.Return()
			}
			endCut()
		})
		c.Engine.Keyspace.Reclaimer.Wait()
		if left := c.Engine.Keyspace.Pool.Retained(); left != 0 {
			c.t.Errorf("%d bytes count as retained after the snapshot", left)
		}
	}
}

func (c *cache) expectKeys(least, most int) {
	c.t.Helper()
	if keys, _ := strconv.Atoi(strings.TrimPrefix(c.Do("DBSIZE"), ":")); keys < least || keys > most {
		c.t.Errorf("there are %d keys, want %d to %d", keys, least, most)
	}
}

func TestWhatOnlyASnapshotKeepsDoesNotCountTowardsMaxMemory(t *testing.T) {
	for name, test := range map[string]struct{ policy, removal string }{
		"evicted": {"allkeys-lru", "PING"},
		"deleted": {"noeviction", "DEL #"},
		"flushed": {"noeviction", "FLUSHALL ASYNC"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, "--maxmemory", "21mb", "--maxmemory-policy", test.policy)
			c.all(100, "SETRANGE # 200000 x", ":")
			end := c.beginSnapshot()
			c.each(100, test.removal, "")
			c.all(90, "SETRANGE new# 200000 x", ":")
			c.expectKeys(90, 110)
			end()
			if c.used() > 22*megabyte {
				t.Errorf("the data takes %d bytes", c.used())
			}
		})
	}
}

func TestAtTheResidentLimitACacheWaitsForASnapshot(t *testing.T) {
	c := start(t, "--maxmemory-policy", "allkeys-random")
	c.limitTo(60 * megabyte)
	c.all(200, "SETRANGE # 200000 x", ":")
	end := c.beginSnapshot()
	endCrowd := c.crowd()
	defer endCrowd()
	admitted := make(chan bool)
	go func() { admitted <- c.Engine.EvictForInput(4 * megabyte) }()
	for c.Engine.Keyspace.Pool.Retained() == 0 {
		c.Do("PING")
	}
	end()
	if !<-admitted {
		t.Error("the request was refused")
	}
	c.expectKeys(50, 200)
}

// What a snapshot has kept counts again from its end until it is freed, which can take the data far past maxmemory at once.
func TestACacheThatIsFarOverMaxMemoryEvictsForAnyWrite(t *testing.T) {
	for write, want := range map[string]string{
		"XREADGROUP GROUP g new STREAMS s >": "*-1",
		"RENAME s longer":                    "+OK",
		"MULTI; SET k v; EXEC":               "+OK +QUEUED *1 +OK",
	} {
		c := start(t, "--maxmemory", "4mb", "--maxmemory-policy", "volatile-lru")
		c.Expect("XGROUP CREATE s g $ MKSTREAM", "+OK")
		c.Engine.Keyspace.Pool.Retain(12 * megabyte)
		c.all(100_000, "SET # "+strings.Repeat("x", 140)+" EX 100", "+OK")
		c.Engine.Keyspace.Pool.Retain(-12 * megabyte)
		c.Expect(write, want)
	}
}

// The snapshot's buffers take more than the cache could evict.
func TestACacheWaitsForASnapshotRatherThanRefuseALargeWrite(t *testing.T) {
	c := start(t, "--maxmemory-policy", "allkeys-random")
	c.limitTo(60 * megabyte)
	c.all(10, "SETRANGE # 200000 x", ":")
	end, writer := c.beginSnapshot(), enginetest.Connect(t, c.Engine)
	endCrowd := c.crowd()
	writer.Expect("SETRANGE new 8000000 x", "")
	endCrowd()
	end()
	c.Engine.System(engine.WholeKeyspace, func(*engine.Call) { c.Engine.ResumePostponed() })
	writer.Expect("SETRANGE new 8000000 x", ":8000001")
}
