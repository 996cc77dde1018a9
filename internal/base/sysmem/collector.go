package sysmem

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
)

// A collector spaces out the collections that are forced for want of room.
type collector struct {
	mu        sync.Mutex
	restUntil time.Time
	vainBytes int64 // what the last one failed to make room for, or else the largest number
	leastGo   int64 // the least that Go has held since the last one
	used      int64 // by the pool at the last one; some of that is on Go's heap
	runs      atomic.Uint32
	discarded atomic.Int64 // since the last one
	discards  atomic.Int64 // calls of Discarded, ever
}

// Discarded says that about that much of Go's heap has just become garbage. If the last collection
// found it in use, nothing else would show that another is worthwhile, and requests would be refused meanwhile.
func (b *Budget) Discarded(bytes int64) {
	b.collector.discarded.Add(bytes)
	b.collector.discards.Add(1)
}

// Collect gives all of Go's garbage back to the system. It takes two collections, as pools keep their buffers through one.
func Collect() {
	runtime.GC()
	debug.FreeOSMemory()
}

// ReturnGarbage is Collect for after background work, as an idle process would keep that work's garbage for minutes.
// It does nothing if Go's heap has so many pointers that it would take long.
func ReturnGarbage() {
	const quickToScan = 64 << 20
	sample := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	if metrics.Read(sample); sample[0].Value.Uint64() > quickToScan {
		return
	}
	runtime.GC()
	pace.Yield()
	debug.FreeOSMemory()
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
	// A collection is worth its time after much has been allocated or freed, or for a large request unless it has just failed one like it.
	mayBeGarbage := r.goBytes - c.leastGo + c.discarded.Load() + max(c.used-b.pool.Used(), 0)
	worthwhile := mayBeGarbage >= r.Limit/128 || bytes >= r.Limit/128 && bytes < c.vainBytes/4*3
	if !worthwhile && time.Now().Before(c.restUntil) {
		return
	}
	const restFactor = 20
	start := time.Now()
	c.runs.Add(1)
	c.discarded.Store(0)
	c.used = b.pool.Used()
	Collect()
	c.restUntil = time.Now().Add(restFactor * time.Since(start))
	mem.ReleaseAll() // Others have gone on freeing.
	c.leastGo, c.vainBytes = b.Measure().goBytes, math.MaxInt64
	if bytes > b.Room(use) {
		c.vainBytes = bytes
	}
}

// Go's collector keeps the process within the first share of the limit if that is easy, and within the second at any cost.
const easyPercent, hardPercent = 75, 90

// collectorSlack is the garbage that is allowed for: with none, the collector would run without pause.
func (r *Reading) collectorSlack() int64 {
	const leastBytes = 2 << 20
	return r.goLive/8 + r.Limit/64 + leastBytes
}

// steering sets Go's memory limit, and how much garbage it allows.
type steering struct {
	given, current        int64 // zero until SteerCollector
	givenPercent, percent int
	sparing               bool
	churn                 churn
}

// A churn notices when a small heap is collected so often that what each collection costs regardless adds up to a quarter of the work.
type churn struct {
	active bool
	// collections had been made at the start of the present period.
	collections int64
	since       time.Time
}

func (c *churn) note(r *Reading, now time.Time) {
	const (
		smallHeapBytes, leastLimit = 8 << 20, 1 << 30
		startPeriod, startRate     = 100 * time.Millisecond, 30 // collections a second
		endPeriod                  = 500 * time.Millisecond
	)
	made, elapsed := r.collections-c.collections, now.Sub(c.since)
	switch {
	case r.goLive > smallHeapBytes || r.Limit < leastLimit:
		c.active = false
	case c.active && elapsed >= endPeriod:
		c.active = made > 1
	case !c.active && elapsed >= startPeriod:
		c.active = float64(made) >= startRate*elapsed.Seconds()
	default:
		return
	}
	c.collections, c.since = r.collections, now
}

// SteerCollector keeps Go's own heap within what the data leaves, from now on.
// That concerns the whole process, so only a main program should call it. A lower GOMEMLIMIT stays in force.
func (b *Budget) SteerCollector() {
	b.mu.Lock()
	defer b.mu.Unlock()
	given := debug.SetMemoryLimit(-1)
	percent := debug.SetGCPercent(usualPercent)
	debug.SetGCPercent(percent)
	b.steering = steering{given: given, current: given, givenPercent: percent, percent: percent}
	b.publish()
}

// SpareGarbage has Go collect sooner for as long as it is on, but only after SteerCollector.
func (b *Budget) SpareGarbage(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := &b.steering; s.given != 0 {
		s.sparing = on
		s.setPercent()
	}
}

// The garbage that Go may gather, beside what is in use. The first is its default.
const usualPercent, sparingPercent, churningPercent = 100, 25, 400

func (s *steering) setPercent() {
	percent := s.givenPercent
	if s.sparing {
		percent = min(percent, sparingPercent)
	} else if s.churn.active && percent == usualPercent {
		percent = churningPercent
	}
	if percent != s.percent {
		debug.SetGCPercent(percent)
		s.percent = percent
	}
}

func (s *steering) follow(r *Reading, reservedData int64) {
	if s.given == 0 {
		return
	}
	s.churn.note(r, time.Now())
	s.setPercent()
	others := r.Occupied - r.goBytes + reservedData
	limit := max(min(r.share(easyPercent)-others, goCapacity()), r.goBytes-r.garbage+r.collectorSlack())
	limit = min(limit, max(r.share(hardPercent)-others, r.Limit/16))
	limit = min(limit+mem.BytesOnGoHeap(), s.given)
	if max(limit-s.current, s.current-limit) > r.Limit/128 { // Setting it stops every goroutine.
		debug.SetMemoryLimit(limit)
		s.current = limit
	}
}
