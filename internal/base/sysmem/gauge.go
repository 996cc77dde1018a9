// Package sysmem compares the memory that the process occupies with what its
// container or machine allows, so that the server can say no before it is killed.
//
// As shares of that limit: the collector keeps the process within 75% if it can,
// writes are refused from 80%, and buffers and scripts must fit below 88%, or 90% if
// they are small. The rest is for the kernel, and for what is allocated between two readings.
package sysmem

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const collectorPercent, writesPercent, buffersPercent, lastPercent = 75, 80, 88, 90

// A Reading is the state of memory at one moment, in bytes.
type Reading struct {
	Limit, Resident int64
	// Data is the part of Resident that holds keys and values.
	Data int64
}

func (r *Reading) share(percent int64) int64 { return r.Limit / 100 * percent }

// RoomForWrites is how much more the process may occupy before writes are refused.
func (r *Reading) RoomForWrites() int64 { return r.share(writesPercent) - r.Resident }

// Room is how much more short-lived work may take. Small work is always allowed.
func (r *Reading) Room() int64 { return max(r.share(buffersPercent)-r.Resident, r.Limit/64) }

// fits ends Room's allowance for small work, which many clients at once could add up to much.
func (r *Reading) fits(bytes int64) bool {
	return bytes <= r.Room() && r.Resident < r.share(lastPercent)
}

// ClientBytes is the most that all clients' buffers may hold. It is a quarter of
// what the data leaves, as a buffer is copied when it grows and when it is queued.
func (r *Reading) ClientBytes() int64 { return max((r.share(buffersPercent)-r.Data)/4, r.Limit/64) }

// A Gauge takes Readings. It is safe for concurrent use.
type Gauge struct {
	configuredLimit, data func() int64

	systemLimit atomic.Int64
	last        atomic.Pointer[Reading]

	clearing  sync.Mutex
	clearedTo int64 // the least memory beside the data since the last forced collection
	clearedAt time.Time
}

// NewGauge returns a Gauge. The configured limit, unless it is zero, applies as well as the system's.
func NewGauge(configuredLimit, data func() int64) *Gauge {
	g := &Gauge{configuredLimit: configuredLimit, data: data}
	g.ReadLimit()
	g.Measure()
	return g
}

// ReadLimit asks the system for the limit, which may change while a container runs.
func (g *Gauge) ReadLimit() {
	limit := uint64(Machine())
	if container, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, container)
	}
	g.systemLimit.Store(int64(limit))
}

// Last returns the latest Reading.
func (g *Gauge) Last() *Reading { return g.last.Load() }

// Measure takes a Reading, which costs some microseconds.
func (g *Gauge) Measure() *Reading {
	data := g.data()
	r := &Reading{Limit: g.systemLimit.Load(), Resident: occupied(data)}
	if configured := g.configuredLimit(); configured > 0 {
		r.Limit = min(r.Limit, configured)
	}
	r.Data = min(data, r.Resident) // Pages that were never written take nothing.
	g.last.Store(r)
	return r
}

// ClearWay reports whether that many more bytes of Go's heap may be taken. If memory is short it
// frees the garbage first: large buffers are made faster than the collector can keep up with.
func (g *Gauge) ClearWay(bytes int64) bool {
	if bytes < g.Last().Room()/256 {
		return true
	}
	g.clearing.Lock()
	defer g.clearing.Unlock()
	r := g.Measure()
	g.clearedTo = min(g.clearedTo, r.Resident-r.Data)
	short, grown := r.Resident+bytes+r.ClientBytes() > r.share(buffersPercent), r.Resident-r.Data-g.clearedTo
	if short && grown > r.ClientBytes()/2 || !r.fits(bytes) && (grown > r.Limit/128 || time.Since(g.clearedAt) > time.Second) {
		debug.FreeOSMemory()
		r = g.Measure()
		g.clearedTo, g.clearedAt = r.Resident-r.Data, time.Now()
	}
	return r.fits(bytes)
}

// SteerCollector keeps Go's own heap within what the data leaves, until ctx ends.
// That concerns the whole process, so only a main program should call it. A lower GOMEMLIMIT stays in force.
func (g *Gauge) SteerCollector(ctx context.Context) {
	given := debug.SetMemoryLimit(-1)
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for current := given; ; {
		// A limit near the live heap would have the collector run without pause.
		r, live := g.Last(), runtimeBytes("/gc/heap/live:bytes")
		limit := min(given, max((r.share(collectorPercent)-r.Data)*3/4, live+live/8+r.Limit/32))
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

func runtimeBytes(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
