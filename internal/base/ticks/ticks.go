// Package ticks times commands with the cheapest counter that the processor
// has. Reading the system's clock would cost a fifth of a GET.
package ticks

import (
	"math/bits"
	"sync/atomic"
	"time"
)

var (
	startTime, startTicks = time.Now(), Now()

	nanosPerTick atomic.Uint64 // with 32 bits of fraction
)

// portableNow is Now where there is no faster counter.
func portableNow() int64 { return int64(time.Since(origin)) }

var origin = time.Now()

// Calibrate compares the counter with the system's clock. Call it before
// Duration, and again from time to time: the longer the process has run, the more exact it is.
func Calibrate() {
	const shortestBaseline = 100 * time.Microsecond
	elapsed := time.Since(startTime)
	for elapsed < shortestBaseline {
		elapsed = time.Since(startTime)
	}
	nanosPerTick.Store(uint64(float64(elapsed) / float64(max(Now()-startTicks, 1)) * (1 << 32)))
}

// Duration converts a difference of two readings. Cores may disagree slightly, so it is never negative.
func Duration(ticks int64) time.Duration {
	high, low := bits.Mul64(uint64(max(ticks, 0)), nanosPerTick.Load())
	return time.Duration(high<<32 | low>>32)
}
