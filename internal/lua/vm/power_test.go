package vm

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// exactPower works out x^(n/64) with square roots and products of 300 bits.
func exactPower(x float64, n int) float64 {
	square, product := big.NewFloat(x).SetPrec(300), big.NewFloat(1).SetPrec(300)
	for range 6 {
		square.Sqrt(square)
	}
	for left := max(n, -n); left > 0; left >>= 1 {
		if left&1 == 1 {
			product.Mul(product, square)
		}
		square.Mul(square, square)
	}
	if n < 0 {
		product.Quo(big.NewFloat(1), product)
	}
	rounded, _ := product.Float64()
	return rounded
}

func TestPowRoundsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		for _, c := range []struct {
			x float64
			n int
		}{
			{random.Float64() * 100, random.IntN(1280) - 640},
			{random.Float64() * 100, 64 * (random.IntN(100) - 50)},
			{math.Exp(random.Float64()*1000 - 500), random.IntN(128) - 64},
			{1 + (random.Float64()-0.5)/1000, random.IntN(1 << 22)},
			{float64(1 + random.IntN(1000)), 32},
		} {
			if got, want := Pow(c.x, float64(c.n)/64), exactPower(c.x, c.n); got != want {
				t.Errorf("%v^(%d/64) is %v, want %v", c.x, c.n, got, want)
			}
		}
	}
}

func TestPowOfSpecialNumbers(t *testing.T) {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 2, -2, 0.25, 1001, -1075, 1e18, 1e300, 5e-324, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, x := range special {
		for _, y := range special {
			got, want := Pow(x, y), math.Pow(x, y)
			if number(got) != number(want) && !(math.Abs(got/want-1) < 1e-12) && !(math.IsNaN(got) && math.IsNaN(want)) {
				t.Errorf("%v^%v is %v, want %v", x, y, got, want)
			}
		}
	}
}

func BenchmarkPow(b *testing.B) {
	for name, y := range map[string]float64{"whole": 7, "fraction": 2.3} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Pow(1.07, y)
			}
		})
	}
}
