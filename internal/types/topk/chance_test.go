package topk

import (
	"math"
	"testing"
)

func TestFailuresAreGeometric(t *testing.T) {
	const draws = 100_000
	var c chance
	for _, p := range []float64{1, 0.9, 0.3, 0.01, 1e-5} {
		for _, n := range []uint32{1, 2, 7, 1000, 100_000} {
			sum, exhausted := 0.0, 0.0
			for range draws {
				k := c.failures(p, n)
				if sum += float64(k); k == n {
					exhausted++
				}
			}
			allFail := math.Pow(1-p, float64(n))
			mean := (1 - p) * (1 - allFail) / p
			if math.Abs(exhausted/draws-allFail) > 0.01 || math.Abs(sum/draws-mean) > 0.01+0.02*mean {
				t.Errorf("p %g, n %d: a mean of %g and %g without success, want %g and %g", p, n, sum/draws, exhausted/draws, mean, allFail)
			}
		}
	}
}

func TestPower(t *testing.T) {
	for _, base := range []float64{1, 0.999999, 0.9, 0.1, 1e-300} {
		for _, n := range []uint32{1, 2, 255, 256, 100_000, math.MaxUint32} {
			if got, want := power(base, n), math.Pow(base, float64(n)); math.Abs(got-want) > max(want*1e-9, negligible) {
				t.Errorf("%g to the %d is %g, not %g", base, n, want, got)
			}
		}
	}
}
