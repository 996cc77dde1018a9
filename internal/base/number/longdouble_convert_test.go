package number

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestConversionsAgreeWithDoubles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		f := math.Ldexp(float64(r.Int64N(1<<53)>>r.IntN(54)-3), r.IntN(160)-100)
		x := LongDoubleOf(f)
		if got, want := string(AppendSignificant(nil, x)), fmt.Sprintf("%.17g", f); got != want || x.mant<<53 != 0 {
			t.Fatalf("got %s, want %s", got, want)
		}
		if n, ok := x.Truncate(); ok != (f >= -(1<<63) && f < 1<<63) || ok && n != int64(f) {
			t.Fatalf("%v truncates to %d, %v", f, n, ok)
		}
	}
	for _, n := range []int64{0, -1, math.MinInt64, math.MaxInt64} {
		if got, ok := LongDoubleOfInt(n).Truncate(); !ok || got != n {
			t.Errorf("%d became %d", n, got)
		}
	}
}
