package sysmem

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A collector spaces out the collections that are forced for want of room.
type collector struct {
	mu        sync.Mutex
	restUntil time.Time
	leastGo   int64 // the least that Go has held since the last one
}

// MakeRoom gives free pages and garbage back to the system, unless a use has that much room without.
// Large buffers are made faster than the collector keeps up with, and an idle one keeps them for minutes.
func (b *Budget) MakeRoom(use Use, bytes int64) {
	c := &b.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes <= b.Room(use) {
		return
	}
	mem.ReleaseAll()
	r := b.Measure()
	c.leastGo = min(c.leastGo, r.goBytes)
	short := bytes - b.Room(use)
	if short <= 0 || short > r.goBytes+b.promised.Load() {
		return
	}
	// A collection is worth its time for a large request, or after much has been allocated. For others it is rare.
	if max(bytes, r.goBytes-c.leastGo) < r.Limit/128 && time.Now().Before(c.restUntil) {
		return
	}
	const restFactor = 50
	start := time.Now()
	debug.FreeOSMemory()
	c.restUntil = time.Now().Add(restFactor * time.Since(start))
	c.leastGo = b.Measure().goBytes
}

// collectorPercent is the share of the limit that Go's collector keeps the process within, if it can.
const collectorPercent = 75

// leastGoLimit leaves the collector some slack: with a limit near the live heap, it would run without pause.
func (r *Reading) leastGoLimit() int64 {
	const runtimeBytes = 8 << 20 // that Go holds beside its heap
	return r.goLive + r.goLive/8 + r.Limit/64 + runtimeBytes
}

// SteerCollector keeps Go's own heap within what the data leaves, until ctx ends.
// That concerns the whole process, so only a main program should call it. A lower GOMEMLIMIT stays in force.
func (b *Budget) SteerCollector(ctx context.Context) {
	given := debug.SetMemoryLimit(-1)
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for current := given; ; {
		r := b.Last()
		left := min(r.share(collectorPercent)-r.Data, goCapacity())
		limit := min(given, max(left*3/4, r.leastGoLimit())+mem.BytesOnGoHeap())
		if max(limit-current, current-limit) > r.Limit/128 { // Setting it stops every goroutine.
			debug.SetMemoryLimit(limit)
			current = limit
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
