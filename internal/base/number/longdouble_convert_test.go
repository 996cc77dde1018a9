package number

import (
	"fmt"
	"math"
	"math/big"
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

func TestScaleDownRoundsAsExactDivisionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50_000 {
		hi, lo, decimals := random.Uint64()>>(2+random.IntN(100)), random.Uint64()>>random.IntN(64)|1, random.IntN(len(powersOfTen))
		n := new(big.Int).SetUint64(hi)
		n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(lo))
		if got, want := scaleDown(hi, lo, decimals), roundDecimal(n, -decimals); got != want {
			t.Fatalf("(%d, %d) / 10^%d is %+v, want %+v", hi, lo, decimals, got, want)
		}
	}
}
