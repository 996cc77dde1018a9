// Package ticks times commands with the cheapest counter that the processor
// has. Reading the system's clock would cost a fifth of a GET.
package ticks

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var (
	origin = time.Now()

	nanosPerTick atomic.Uint64 // with 32 bits of fraction

	mu      sync.Mutex
	counter calibration
)

// portableNow is Now where there is no faster counter.
func portableNow() int64 { return int64(time.Since(origin)) }

// Calibrate compares the counter with the system's clock. Call it before Duration, and again from time to time.
func Calibrate() {
	mu.Lock()
	defer mu.Unlock()
	counter.add(read())
	for counter.intervals < len(counter.rates) {
		counter.add(read())
	}
	nanosPerTick.Store(uint64(counter.rate() * (1 << 32)))
}

// A reading holds both clocks at one moment.
type reading struct{ nanos, ticks int64 }

// read takes the best of a few attempts, as the thread may be descheduled between the clocks.
func read() (best reading) {
	narrowest := uint64(math.MaxUint64)
	for range 3 {
		before, nanos, after := Now(), portableNow(), Now()
		if width := uint64(after - before); width <= narrowest {
			narrowest, best = width, reading{nanos, before}
		}
	}
	return best
}

// A calibration takes the median rate of the last few intervals. Over a suspend or a virtual
// machine's move, either clock may stop, leap or start again from zero. That spoils one interval,
// where it would spoil for good a rate that was measured since the start.
type calibration struct {
	last      reading
	rates     [7]float64 // nanoseconds per tick, in a ring
	intervals int
}

func (c *calibration) add(r reading) {
	const shortestInterval = int64(50 * time.Microsecond)
	nanos, ticks := r.nanos-c.last.nanos, r.ticks-c.last.ticks
	if nanos >= 0 && nanos < shortestInterval {
		return
	}
	if c.last != (reading{}) && nanos > 0 && ticks > 0 {
		c.rates[c.intervals%len(c.rates)] = float64(nanos) / float64(ticks)
		c.intervals++
	}
	c.last = r
}

func (c *calibration) rate() float64 {
	rates := c.rates
	slices.Sort(rates[:])
	return rates[len(rates)/2]
}

// Duration converts a difference of two readings. Cores may disagree slightly, and the counter
// may start again, so it is never negative.
func Duration(ticks int64) time.Duration {
	if uint64(ticks) < 1<<24 { // Nearly all are, and then the product cannot overflow.
		return time.Duration(uint64(ticks) * nanosPerTick.Load() >> 32)
	}
	high, low := bits.Mul64(uint64(max(ticks, 0)), nanosPerTick.Load())
	return time.Duration(min(high, math.MaxInt32)<<32 | low>>32)
}
