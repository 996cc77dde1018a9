package topk

import "math/bits"

// chance is the state of a sketch's own random numbers. It is saved with the sketch, and all that is made of it takes
// only multiplications, which every processor rounds alike. So a replay, a replica and a copy all decay in the same way.
type chance uint64

// next returns a number from 0 up to 1, by SplitMix64.
func (c *chance) next() float64 {
	*c += 0x9e3779b97f4a7c15
	z := uint64(*c)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return float64(int64((z^z>>31)>>11)) * 0x1p-53
}

// negligible is a probability that next cannot tell from zero.
const negligible = 0x1p-54

// power returns base to the nth for a base from 0 to 1, or zero where that is negligible.
func power(base float64, n uint32) float64 {
	result := 1.0
	for ; n > 0; n, base = n>>1, base*base {
		if base < negligible {
			return 0
		}
		result *= [2]float64{1, base}[n&1]
	}
	return result
}

// failures returns how many of n trials fail before one succeeds, if each does with probability p. It draws one number, however many they are.
func (c *chance) failures(p float64, n uint32) uint32 {
	if n == 0 || p < negligible {
		return n
	}
	draw, miss := c.next(), 1-p
	switch {
	case draw >= miss:
		return 0
	case n == 1:
		return 1
	}
	// At least k trials fail if the draw is below miss to the kth. Find the largest such k, a bit at a time.
	var powers [32]float64
	top := bits.Len32(n) - 1
	for i := 0; i <= top; i, miss = i+1, max(miss*miss, negligible*negligible) {
		powers[i] = miss
	}
	k, reached := uint32(0), 1.0
	for i := top; i >= 0; i-- {
		if further := reached * powers[i]; draw < further {
			k, reached = k|1<<i, further
		}
	}
	return min(k, n)
}
