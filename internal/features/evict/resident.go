package evict

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/upkeep"
)

// resident keeps writes within the memory budget. Evicting or deleting a small key frees no
// page, so near the limit it also compacts without rest, and at the limit writes wait for that.
type resident struct {
	engine     *engine.Engine
	budget     *sysmem.Budget
	measuredAt atomic.Int64 // Unix milliseconds

	// These are measure's.
	needed []int64 // beside the data, at the last few looks
	full   bool    // as last logged

	wake        chan struct{}
	writersWait atomic.Bool
	reliefs     atomic.Int64 // times that values were compressed in place of an eviction
	restUntil   atomic.Int64 // Unix nanoseconds; after a compaction that gained nothing
}

func (r *resident) init(e *engine.Engine) {
	r.engine, r.budget, r.wake = e, e.Memory, make(chan struct{}, 1)
}

// measure returns how much data a cache should hold, and whether all
// cores together might use up the budget before the next look.
func (r *resident) measure() (roomForData int64, near bool) {
	const (
		bytesPerCore = 1 << 30
		busyCores    = 8  // Beyond these, memory is the bottleneck.
		looks        = 10 // A large request that is soon over should not cost a cache its keys.
		gapsShare    = 12 // One part in this many is left for gaps between the data.
	)
	pool, reading := r.engine.Keyspace.Pool, r.budget.Measure()
	// What values keep on Go's heap counts as data, so it is not needed besides.
	onGoHeap := max(pool.Used()-pool.Held()+pool.Reclaimable(), 0)
	r.needed = append(r.needed[max(len(r.needed)-looks+1, 0):], reading.Needed()-onGoHeap)
	roomForData = max(reading.Line(sysmem.Data)-slices.Min(r.needed), 0)

	room := r.budget.Room(sysmem.Data)
	if room < reading.Limit/32 {
		r.requestCompaction()
	}
	if room < 0 && !r.budget.HasRoom(sysmem.Data) && !r.full {
		r.full = true
		r.engine.Log.Warn("memory is nearly used up", "occupied", reading.Occupied, "limit", reading.Limit)
	} else if room > reading.Limit/16 {
		r.full = false
	}
	return roomForData - roomForData/gapsShare, room < min(int64(runtime.GOMAXPROCS(0)), busyCores)*bytesPerCore
}

// isShort reports whether the command may add data, and there may be no room for that.
func (r *resident) isShort(c *engine.Call) bool {
	if !mayAddData(c) {
		return false
	}
	const maxReadingAgeMillis = 4 // bounds what small things can add to Go's heap unseen
	if at := r.measuredAt.Load(); max(c.Now-at, at-c.Now) > maxReadingAgeMillis && r.measuredAt.CompareAndSwap(at, c.Now) {
		r.budget.Measure()
	}
	room := r.budget.Room(sysmem.Data)
	return room < 0 || room < int64(c.RequestBytes()) && isQueued(c)
}

// makeRoom returns how much is missing for a write of the wanted bytes to go on, or delays it. A cache that has evicted
// what it should is over the line only for gaps or for other clients' work, and may go a little further for small writes.
func (r *resident) makeRoom(c *engine.Call, wanted int64, cache bool) (missing int64, err error) {
	b, line, needed := r.budget, sysmem.Data, wanted
	if cache && wanted == 0 {
		if line = sysmem.Lasting; runsOthers(c) {
			needed = int64(c.RequestBytes()) + b.Last().Limit/128 // Queued and nested commands are held to that line.
		}
	}
	if b.Room(sysmem.Data) < wanted {
		r.requestCompaction()
	}
	if wanted == 0 && b.Room(line) >= needed {
		return 0, nil
	}
	waits := c.Flags.Has(engine.DenyOOM) || cache && needed > 0
	if waits {
		r.engine.Keyspace.Reclaimer.Wait()
	}
	if found := r.findRoom(c, line, needed, wanted > 0); found {
		return 0, nil
	}
	if waits && c.Session.Out != nil && (r.isWorthCompacting() || cache && r.isComingBack(needed-b.Room(line))) {
		return 0, r.delay()
	}
	if cache && needed == 0 {
		if line = sysmem.Brief; !waits || b.HasRoom(line) {
			return 0, nil
		}
	}
	return max(needed-b.Room(line), 1), nil
}

// findRoom gives back free pages and garbage if need be. To claim is to keep the room for the command.
func (r *resident) findRoom(c *engine.Call, line sysmem.Use, bytes int64, claim bool) bool {
	switch {
	case claim:
		return c.ClaimWanted()
	case bytes == 0:
		return r.budget.HasRoom(line)
	}
	r.budget.MakeRoom(line, bytes)
	return r.budget.Room(line) >= bytes
}

// delay has a command start again after the next compaction, or a millisecond if none is worthwhile.
func (r *resident) delay() error {
	r.writersWait.Store(true)
	r.requestCompaction()
	return engine.ErrDelayed
}

// isComingBack reports whether a snapshot is about to free that much. Until then a cache would evict all its large values in vain.
func (r *resident) isComingBack(bytes int64) bool {
	return r.engine.Keyspace.Pool.Retained() >= max(bytes, 1)
}

func (r *resident) isWorthCompacting() bool {
	return time.Now().UnixNano() > r.restUntil.Load() && r.engine.Keyspace.Pool.Reclaimable() > r.budget.Last().Limit/64
}

func (r *resident) requestCompaction() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *resident) compactOnDemand(ctx context.Context) {
	for engine.Sleep(ctx, time.Millisecond) {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		}
		if r.isWorthCompacting() {
			r.compact(ctx)
		}
		if r.writersWait.Swap(false) {
			r.engine.System(engine.WholeKeyspace, func(*engine.Call) { r.engine.ResumePostponed() })
		}
	}
}

func (r *resident) compact(ctx context.Context) {
	pool, removals := r.engine.Keyspace.Pool, func() int64 { return r.engine.Counters.EvictedKeys.Load() + r.reliefs.Load() }
	start, gaps, removed := time.Now(), pool.Reclaimable(), removals()
	upkeep.CompactUrgently(ctx, r.engine)
	mem.ReleaseAll()
	r.budget.Measure()
	// Gaps may stay, as in values that a snapshot is reading. Evicting or compressing would have made new ones.
	if pool.Reclaimable() > gaps/4*3 && removals() == removed {
		const restFactor = 15
		r.restUntil.Store(time.Now().Add(restFactor*time.Since(start) + time.Second).UnixNano())
	}
}
