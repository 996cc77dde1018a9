package evict

import (
	"runtime"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
)

// A ceiling is the limit that applies when no maxmemory is set. While it is far off, commands pay nothing for it.
type ceiling struct {
	near       atomic.Bool
	measuredAt atomic.Int64 // Unix milliseconds
	full       bool         // as last logged
}

// maxReadingAgeMillis bounds what writes can add unseen.
const maxReadingAgeMillis = 4

// isNear reports whether all cores together might reach the limit before the next look. Beyond eight, memory is the bottleneck.
func isNear(b *sysmem.Budget) bool {
	const bytesPerCore = 1 << 30
	return b.Room(sysmem.Data) < min(int64(runtime.GOMAXPROCS(0)), 8)*bytesPerCore
}

func (l *Limiter) watchCeiling() {
	e, r := l.engine, l.engine.Memory.Measure()
	if near := isNear(e.Memory); near != l.ceiling.near.Swap(near) {
		e.System(engine.ShardByShard, func(*engine.Call) { l.follow(e.Config.Load()) }) // The gate keeps CONFIG SET out.
	}
	e.Memory.MakeRoom(sysmem.Data, 0)
	if e.Memory.Room(sysmem.Data) < 0 && !l.ceiling.full && e.Config.Load().MaxMemory == 0 {
		l.ceiling.full = true
		e.Log.Warn("memory is nearly used up, so writes are refused", "resident", r.Occupied, "limit", r.Limit)
	} else if e.Memory.Room(sysmem.Data) > r.Limit/16 {
		l.ceiling.full = false
	}
}

func (l *Limiter) guardCeiling(c *engine.Call) error {
	if c.Origin == engine.FromClient {
		if at := l.ceiling.measuredAt.Load(); max(c.Now-at, at-c.Now) > maxReadingAgeMillis && l.ceiling.measuredAt.CompareAndSwap(at, c.Now) {
			l.engine.Memory.Measure()
		}
		c.Session.OutOfMemory = l.engine.Memory.Room(sysmem.Data) < 0
	}
	return refuseIfOutOfMemory(c)
}
