package engine

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
)

const upkeepInterval = 100 * time.Millisecond

// A compactor gives memory back to the system: free pages always, and sparse
// slabs, by moving what is left in them, once that would free a good share.
type compactor struct {
	engine    *Engine
	restUntil time.Time
}

const (
	minReclaimableBytes = 1 << 20
	minReclaimableShare = 24 // one part in this many
	// A compaction is followed by a rest this many times as long as its work, which bounds its share of a core.
	compactionRest = 15
)

func (x *compactor) run(ctx context.Context) {
	ticks.Calibrate()
	pool := x.engine.Keyspace.Pool
	if pool.Reclaimable() > max(minReclaimableBytes, pool.Held()/minReclaimableShare) && time.Now().After(x.restUntil) {
		worked := x.engine.Compact(ctx)
		x.restUntil = time.Now().Add(compactionRest * worked)
	}
	mem.ReleaseIdle(pace.New(ctx).Step)
}

// Compact empties sparse slabs, and returns how long it worked. It must not be called from a handler.
func (e *Engine) Compact(ctx context.Context) time.Duration {
	pacer, space := pace.New(ctx), e.Keyspace
	e.compactMu.Lock()
	defer e.compactMu.Unlock()
	space.Pool.BeginCompaction()
	defer space.Pool.EndCompaction()
	var walk compactionWalk
	_ = e.WalkShards(pacer, walk.stepShard, nil) // If it is cut short, the next one starts over.
	return pacer.Worked()
}

// A compactionWalk goes over each of a shard's parts: over its keys, then over each of its objects.
type compactionWalk struct {
	begun    bool
	turn     int // in Keyspace.Used
	keysDone bool
	object   int
	cursor   uint64
}

func (w *compactionWalk) stepShard(c *Call, id keyspace.ShardID) (more bool) {
	space := c.Engine.Keyspace
	if !w.begun {
		space.Shard(id).Heap.Flush()
		w.begun = true
	}
	if w.turn == len(space.Used()) {
		*w = compactionWalk{}
		return false
	}
	if moreOfPart := w.step(c.Part(space.Used()[w.turn], id)); !moreOfPart {
		*w = compactionWalk{begun: true, turn: w.turn + 1}
	}
	return true
}

func (w *compactionWalk) step(part *keyspace.Part) (more bool) {
	if part == nil {
		return false
	}
	if !w.keysDone {
		w.cursor = part.CompactKeys(w.cursor)
		w.keysDone = w.cursor == 0
		return true
	}
	const smallObjectsPerStep = 16
	for range smallObjectsPerStep {
		if w.cursor, more = part.CompactObject(w.object, w.cursor); w.cursor != 0 || !more {
			break
		}
		w.object++
	}
	return more
}
