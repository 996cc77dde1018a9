package countmin

import (
	"math"
	"math/bits"
)

// A Source is a sketch to merge, whose counts are multiplied by a weight.
type Source struct {
	Sketch
	Weight int64
}

// Merge replaces the counts by the weighted sums of the sources', which have the same shape and may include s.
// If a sum is negative or too large, it reports false and has changed nothing.
func (s *Sketch) Merge(sources []Source) bool {
	total, ok := int64(0), true
	for i := 0; i < len(sources) && ok; i++ {
		total, ok = addProduct(total, sources[i].Total, sources[i].Weight)
	}
	if !ok || total < 0 {
		return false
	}
	var buf [512]int64
	counters := s.counters()
	for _, storing := range []bool{false, true} {
		for start := 0; start < len(counters); start += len(buf) {
			sums := buf[:min(len(buf), len(counters)-start)]
			if ok := sum(sums, sources, start); !ok {
				return false
			}
			if storing {
				s.store(sums, start)
			}
		}
	}
	s.Total = uint64(total)
	return true
}

// sum adds up the counters from start on, and reports whether the sums fit in counters.
func sum(sums []int64, sources []Source, start int) (ok bool) {
	clear(sums)
	weights := 0.0
	for i := range sources {
		weight, counters := sources[i].Weight, sources[i].counters()[start:][:len(sums)]
		if weights += math.Abs(float64(weight)); weights < 1<<30 { // Nothing can overflow.
			for j, n := range counters {
				sums[j] += int64(n) * weight
			}
			continue
		}
		for j, n := range counters {
			if sums[j], ok = addProduct(sums[j], uint64(n), weight); !ok {
				return false
			}
		}
	}
	var all int64
	for _, n := range sums {
		all |= n
	}
	return uint64(all) <= MaxCount
}

func (s *Sketch) store(sums []int64, start int) {
	s.v.WillChange(s.table, start*counterBytes, len(sums)*counterBytes)
	counters := s.counters()[start:][:len(sums)]
	for i, n := range sums {
		counters[i] = uint32(n)
	}
}

// addProduct returns sum + n*weight, and whether each step fits.
func addProduct(sum int64, n uint64, weight int64) (_ int64, ok bool) {
	high, low := bits.Mul64(n, uint64(weight))
	if weight < 0 {
		high -= n
	}
	product := int64(low)
	result := sum + product
	return result, int64(high) == product>>63 && (result > sum) == (product > 0)
}
