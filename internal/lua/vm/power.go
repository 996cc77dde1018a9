package vm

import "math"

// Pow is x^y. For a whole y it rounds once, as C's pow does, where math.Pow rounds at every step.
func Pow(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	rough := math.Pow(x, y)
	if size := math.Abs(rough); x == 2 || y != math.Trunc(y) || math.Abs(y) > 1<<30 || !(size > 0x1p-900 && size < 0x1p900) {
		return rough
	}
	product, square := wide{high: 1}, wide{high: x}
	for n := int64(math.Abs(y)); n > 0; n >>= 1 {
		if n&1 == 1 {
			product = product.times(square)
		}
		square = square.times(square)
	}
	if y > 0 {
		return product.high
	}
	inverse := 1 / product.high
	residue := math.FMA(-inverse, product.high, 1) - inverse*product.low
	return inverse + inverse*residue
}

// A wide is a number of twice the usual precision, as a sum.
type wide struct{ high, low float64 }

func (a wide) times(b wide) wide {
	high := float64(a.high * b.high)
	low := math.FMA(a.high, b.high, -high) + (a.high*b.low + a.low*b.high)
	sum := high + low
	return wide{sum, low - (sum - high)}
}
