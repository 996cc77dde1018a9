package tdigest

import (
	"math"
	"math/bits"
)

// sortKey maps numbers to integers in the same order.
func sortKey(x float64) uint64 {
	b := math.Float64bits(x)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

func valueOf(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// sortKeys is most of the cost of adding a value, and comparisons mispredict half of their branches. So it deals the
// keys into buckets over their range, which is logarithmic in the values, until a pass of insertions finishes the job.
func sortKeys(keys, spare []uint64) {
	distribute(keys, spare)
	for i := 1; i < len(keys); i++ {
		key, j := keys[i], i
		for ; j > 0 && keys[j-1] > key; j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = key
	}
}

// distribute leaves each key within a few places of its own. Every level of recursion narrows the range by at least five bits.
func distribute(keys, spare []uint64) {
	const few, maxBucketBits = 16, 11
	if len(keys) <= few {
		return
	}
	low, high := keys[0], keys[0]
	for _, key := range keys {
		low, high = min(low, key), max(high, key)
	}
	if low == high {
		return
	}
	bucketBits := min(bits.Len(uint(len(keys)))+1, maxBucketBits)
	shift := max(bits.Len64(high-low)-bucketBits, 0) & 63
	var places [1 << maxBucketBits]int32
	bucket := func(key uint64) *int32 { return &places[(key-low)>>shift%uint64(len(places))] }
	for _, key := range keys {
		*bucket(key)++
	}
	ends, sum, largest := places[:(high-low)>>shift+1], int32(0), int32(0)
	for i, n := range ends {
		ends[i], sum, largest = sum, sum+n, max(largest, n)
	}
	for _, key := range keys {
		place := bucket(key)
		spare[*place] = key
		*place++
	}
	copy(keys, spare)
	for i, start := 0, int32(0); largest > few && i < len(ends); i, start = i+1, ends[i] {
		if ends[i]-start > few {
			distribute(keys[start:ends[i]], spare)
		}
	}
}
