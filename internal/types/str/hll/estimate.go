package hll

import "math"

// A histogram holds the number of registers of each rank.
type histogram [rankMask + 1]int

// estimate is the improved raw estimator of Ertl, "New cardinality estimation algorithms
// for HyperLogLog sketches" (2017). Products are converted before they are added, so that
// no processor fuses the two operations and rounds differently.
func (h *histogram) estimate() uint64 {
	const m, alpha = registerCount, 1 / (2 * math.Ln2)
	z := float64(m * tau(1-float64(h[rankBits+1])/m))
	for rank := rankBits; rank >= 1; rank-- {
		z = float64((z + float64(h[rank])) * 0.5)
	}
	z += float64(m * sigma(float64(h[0])/m))
	return uint64(min(math.Round(alpha*m*m/z), 1<<63))
}

// sigma corrects for the share x of registers that are still zero.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that are full.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
