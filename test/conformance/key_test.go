package conformance

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/features/upkeep"
	"github.com/redstartdb/redstart/test/grouptest"
	"github.com/redstartdb/redstart/test/workload"
)

// change fails unless the key then differs from what it was.
func (n *node) change(s subject, key string, seed uint64) workload.Contents {
	n.t.Helper()
	before := n.read(key)
	n.run(s.Changes(key, seed, 100))
	after := n.read(key)
	if before.Diff(after) == "" {
		n.t.Fatal("the type's changes do nothing, or its reading does not show them")
	}
	return after
}

func TestDumpAndRestore(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		n.do("RESTORE", "restored", "0", n.do("DUMP", "k").Text)
		expectSame(n.t, "restored", original, n.read("restored"))
		changed := n.change(s, "k", 1)
		expectSame(n.t, "changed in the same way", changed, n.change(s, "restored", 1))
		if payload := n.do("DUMP", "k"); !payload.Null {
			n.do("RESTORE", "restored", "0", payload.Text, "REPLACE")
			expectSame(n.t, "restored after changes", changed, n.read("restored"))
		}
	})
}

func TestCopy(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		before := n.usedMemory()
		n.do("COPY", "k", "copy")
		if grown, size := n.usedMemory()-before, int64(n.number("MEMORY", "USAGE", "copy")); grown < size-32 {
			n.t.Errorf("a copy of %d bytes took only %d, so later edits must pay for it", size, grown)
		}
		n.do("COPY", "copy", "second")
		changed := n.change(s, "k", 1)
		expectSame(n.t, "the copy, after a change to its source", original, n.read("copy"))
		expectSame(n.t, "the copy, changed in the same way", changed, n.change(s, "copy", 1))
		n.do("DEL", "k", "copy")
		expectSame(n.t, "a copy that outlives its source", original, n.read("second"))
	})
}

func TestRename(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		n.do("SET", "taken", "x")
		from := "k"
		for _, to := range []string{"", string(make([]byte, 300)), "taken", "k"} {
			n.do("RENAME", from, to)
			expectSame(n.t, "renamed", original, n.read(to))
			from = to
		}
		n.change(s, "k", 1)
	})
}

func TestExpiry(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		for _, at := range []int64{time.Now().Add(time.Hour).UnixMilli(), 1 << 50} {
			n.do("PEXPIREAT", "k", strconv.FormatInt(at, 10))
			n.do("COPY", "k", "copy", "REPLACE")
			if got := n.number("PEXPIRETIME", "copy"); int64(got) != at {
				n.t.Errorf("it expires at %d, want %d", got, at)
			}
			n.do("PERSIST", "k")
			expectSame(n.t, "after an expiry came and went", original, n.read("k"))
		}
		n.do("EXPIRE", "k", "1000")
		n.do("EXPIRE", "copy", "1000")
		n.ahead.Store(int64(time.Hour))
		if n.number("EXISTS", "k") != 0 {
			n.t.Error("it outlives its expiry")
		}
		grouptest.Eventually(n.t, "a key that nobody asks for to expire", func() bool { return n.number("DBSIZE") == 0 })
		n.do("FLUSHALL") // The index of deadlines keeps its room.
	})
}

func TestEviction(t *testing.T) {
	eachSample(t, func(n *node, _ subject, _ workload.Contents) {
		n.do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1")
		grouptest.Eventually(n.t, "the key to be evicted", func() bool {
			n.try("SET", "other", "x")
			return n.number("DBSIZE") == 0
		})
	})
}

func TestMemoryReturns(t *testing.T) {
	eachSample(t, func(n *node, s subject, _ workload.Contents) {
		payload := n.do("DUMP", "k").Text
		for i, end := range [][]string{{"DEL", "k"}, {"UNLINK", "k"}, {"SET", "k", "x"}, {"FLUSHALL", "SYNC"}, {"FLUSHALL", "ASYNC"}} {
			n.run(s.Changes("k", uint64(i), 100))
			n.do(end...)
			n.deleteAll()
			n.expectNoMemory()
			n.do("RESTORE", "k", "0", payload)
		}
	})
}

func TestMemoryReturnsAfterRandomCommands(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		n := start(t, t.TempDir())
		n.run(s.episodes(t, 15))
		n.do("FLUSHALL")
		n.expectNoMemory()
	})
}

func TestCompaction(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		n := start(t, t.TempDir())
		var kept, dropped []string
		for _, sample := range s.Samples {
			// Keys that grow in turn share slabs, which deleting most of them leaves sparse.
			var builds [][]workload.Command
			for i := range min(max(8, 4000/len(sample.Build(""))), 1000) {
				key := sample.Name + strconv.Itoa(i)
				builds = append(builds, sample.Build(key))
				if i%4 == 0 {
					kept = append(kept, key)
				} else {
					dropped = append(dropped, key)
				}
			}
			n.mustRun(interleaved(builds))
		}
		n.do(append([]string{"DEL"}, dropped...)...)
		want, used := n.readAll(), n.usedMemory()
		pool := n.server.Engine.Keyspace.Pool
		held := pool.Held()
		upkeep.Compact(t.Context(), n.server.Engine)
		if n.usedMemory() != used || pool.Held() >= held {
			t.Errorf("compaction took used memory from %d to %d, and held memory from %d to %d", used, n.usedMemory(), held, pool.Held())
		}
		for _, sample := range s.Samples { // This overwrites what was freed.
			n.mustRun(slices.Concat(sample.Build("other"), []workload.Command{workload.Cmd("DEL", "other")}))
		}
		expectSame(t, "after compaction", want, n.readAll())
		for i, key := range kept {
			n.run(s.Changes(key, uint64(i), 10))
		}
		n.do("FLUSHALL")
		n.expectNoMemory()
	})
}

func interleaved(lists [][]workload.Command) (all []workload.Command) {
	for i := range lists[0] {
		for _, list := range lists {
			all = append(all, list[i])
		}
	}
	return all
}
