package sketch

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestModulusAgreesWithDivision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		n := max(random.Uint64()>>(1+random.IntN(63)), 1)
		multiple := random.Uint64() / n * n
		for _, x := range []uint64{0, n, multiple, multiple - 1, random.Uint64(), math.MaxUint64} {
			if got := NewModulus(n).Of(x); got != x%n {
				t.Fatalf("%d mod %d is not %d", x, n, got)
			}
		}
	}
}
