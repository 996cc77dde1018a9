package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A compactor gives memory back to the system: free pages always, and sparse
// slabs, by moving what is left in them, once that would free a good share.
type compactor struct {
	engine    *engine.Engine
	restUntil time.Time
	runs      int
}

const (
	minReclaimableBytes = 1 << 20
	minReclaimableShare = 24 // one part in this many
	// A compaction is followed by a rest this many times as long as its work, which bounds its share of a core.
	compactionRest = 15
)

func (x *compactor) run(ctx context.Context) {
	pool := x.engine.Keyspace.Pool
	if pool.Reclaimable() > max(minReclaimableBytes, pool.Held()/minReclaimableShare) && time.Now().After(x.restUntil) {
		worked := Compact(ctx, x.engine)
		x.restUntil = time.Now().Add(compactionRest * worked)
	}
	mem.ReleaseIdle(pace.New(ctx).Step)
	const runsPerSweep = 10
	if x.runs++; x.runs%runsPerSweep == 0 {
		FreeEmptyDatabases(ctx, x.engine)
	}
}

// FreeEmptyDatabases frees the tables of databases that have lost their last key. It must not be called from a handler.
func FreeEmptyDatabases(ctx context.Context, e *engine.Engine) {
	space := e.Keyspace
	// The first is left, as most servers use it alone and may empty it often.
	empty := slices.DeleteFunc(slices.Clone(space.Used()), func(db int) bool { return db == 0 || space.Existing(db) == nil })
	if len(empty) == 0 {
		return
	}
	err := e.WalkShards(pace.New(ctx), func(_ *engine.Call, id keyspace.ShardID) (more bool) {
		empty = slices.DeleteFunc(empty, func(db int) bool { return space.PartOrVacant(db, id).Len() > 0 })
		return false
	}, nil)
	if err != nil || len(empty) == 0 {
		return
	}
	e.System(engine.WholeKeyspace, func(*engine.Call) {
		for _, db := range empty {
			if d := space.Existing(db); d != nil && d.Len() == 0 {
				space.Flush(db, false)
			}
		}
	})
}

// Compact empties sparse slabs, and returns how long it worked. It must not be called from a handler.
func Compact(ctx context.Context, e *engine.Engine) time.Duration { return compact(e, pace.New(ctx)) }

// CompactUrgently is Compact without rests, for when writes may have to wait for it.
func CompactUrgently(ctx context.Context, e *engine.Engine) { compact(e, pace.Urgent(ctx)) }

func compact(e *engine.Engine, pacer *pace.Pacer) time.Duration {
	space := e.Keyspace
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

func (w *compactionWalk) stepShard(c *engine.Call, id keyspace.ShardID) (more bool) {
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
