package stats

import (
	"math/bits"
	"time"
)

// A Histogram counts durations in buckets that are at most an eighth wide.
type Histogram [256]int64

const histogramUnit = 16 * time.Nanosecond

func histogramBucket(d time.Duration) uint8 {
	units := uint64(d) / uint64(histogramUnit)
	shift := bits.Len64(units|15) - 4
	return uint8(min(uint64(shift*8)+units>>(shift&63), 255))
}

// Bound returns the duration that everything in bucket i is below.
func (*Histogram) Bound(i int) time.Duration {
	shift := max(i/8-1, 0)
	return time.Duration(i-shift*8+1) << shift * histogramUnit
}
