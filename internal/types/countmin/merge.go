package countmin

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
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
	if surelyFit(sources) {
		s.mergePairs(sources)
	} else if ok := s.mergeChecked(sources); !ok {
		return false
	}
	s.Total = uint64(total)
	return true
}

// pairs returns the counters two to a word, but for an odd one at the end.
func (s *Sketch) pairs() []uint64 { return mem.Cast[uint64](s.table[:len(s.table)&^7]) }

// surelyFit reports whether no part of any sum can be negative or too large, as is usual.
func surelyFit(sources []Source) bool {
	bound := 0.0
	for i := range sources {
		counters := sources[i].counters()
		all := uint64(counters[len(counters)-1])
		for _, pair := range sources[i].pairs() {
			all |= pair
		}
		if bound += float64(uint32(all|all>>32)) * float64(sources[i].Weight); sources[i].Weight < 0 || bound > MaxCount {
			return false
		}
	}
	return true
}

// mergePairs relies on surelyFit, so that nothing carries from one counter to the next.
func (s *Sketch) mergePairs(sources []Source) {
	var buf [256]uint64
	pairs, last, lastSum := s.pairs(), len(s.counters())-1, uint32(0)
	for i := range sources {
		lastSum += sources[i].counters()[last] * uint32(sources[i].Weight)
	}
	s.v.WillChange(s.table, 0, len(s.table))
	for start := 0; start < len(pairs); start += len(buf) {
		sums := buf[:min(len(buf), len(pairs)-start)]
		clear(sums)
		for i := range sources {
			weight := uint64(sources[i].Weight)
			for j, pair := range sources[i].pairs()[start:][:len(sums)] {
				sums[j] += pair * weight
			}
		}
		copy(pairs[start:], sums)
	}
	s.counters()[last] = lastSum
}

// mergeChecked works out every sum twice: to see that it fits, and to store it.
func (s *Sketch) mergeChecked(sources []Source) (ok bool) {
	counters := s.counters()
	for _, storing := range []bool{false, true} {
		if storing {
			s.v.WillChange(s.table, 0, len(s.table))
		}
		for at := range counters {
			sum := int64(0)
			for i := range sources {
				if sum, ok = addProduct(sum, uint64(sources[i].counters()[at]), sources[i].Weight); !ok {
					return false
				}
			}
			if uint64(sum) > MaxCount {
				return false
			}
			if storing {
				counters[at] = uint32(sum)
			}
		}
	}
	return true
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
