package geo

import "math"

// Package math's sine and arcsine are often an ulp or two from the true value, where the C
// library's are nearly always the nearest float64. That would show in stored distances, and in
// printed ones between antipodes. These work in pairs of floats and round once, at the end.

// A pair is the sum of a float64 and a much smaller one.
type pair struct{ hi, lo float64 }

func exactSum(a, b float64) pair {
	sum := a + b
	fromB := sum - a
	return pair{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a pair) plus(b pair) pair {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a pair) times(b pair) pair {
	product := float64(a.hi * b.hi)
	return pair{product, math.FMA(a.hi, b.hi, -product) + a.hi*b.lo + a.lo*b.hi}
}

const (
	quarterTurn = 128 // steps of the table
	turn        = 4 * quarterTurn
	stepHi      = 0x1.921fb54442d18p0 / quarterTurn
)

var stepAngle = pair{stepHi, 2*math.Pi/turn - stepHi}

// sines holds the sine of every step of a turn, from the Taylor series.
var sines = func() (table [turn]pair) {
	for k := range quarterTurn + 1 {
		x := stepAngle.times(pair{hi: float64(k)})
		sum, term := x, x
		for n := 2.0; n < 32; n += 2 {
			divisor := -n * (n + 1)
			inverse := pair{1 / divisor, math.FMA(-1/divisor, divisor, 1) / divisor}
			term = term.times(x).times(x).times(inverse)
			sum = sum.plus(term)
		}
		table[(turn-k)%turn], table[turn/2+k] = pair{-sum.hi, -sum.lo}, pair{-sum.hi, -sum.lo}
		table[k], table[turn/2-k] = sum, sum
	}
	return table
}()

// sinAfter returns the sine of x plus some steps, by the angle-sum formula from the nearest step.
func sinAfter(x float64, steps int) pair {
	nearest := math.RoundToEven(x * (1 / stepHi))
	r := pair{hi: x}.plus(stepAngle.times(pair{hi: -nearest}))
	k := uint(int(nearest) + steps)
	s, c := sines[k%turn], sines[(k+quarterTurn)%turn]
	rr := r.hi * r.hi
	cosLessOne := rr * (-1.0/2 + rr*(1.0/24-rr*(1.0/720)))
	sinLessR := r.hi * rr * (-1.0/6 + rr*(1.0/120-rr*(1.0/5040)))
	linear := c.times(r)
	linear.lo += s.hi*cosLessOne + c.hi*sinLessR
	return s.plus(linear)
}

func sin(x float64) float64 { return sinAfter(x, 0).hi }
func cos(x float64) float64 { return sinAfter(x, quarterTurn).hi }

// asin takes x in [0, 1]. One step of Newton's method corrects the estimate.
func asin(x float64) float64 {
	if x == 1 {
		return math.Pi / 2
	}
	cosine := math.Sqrt((1 - x) * (1 + x))
	estimate := math.Atan(x / cosine)
	sine := sinAfter(estimate, 0)
	return estimate + (x-sine.hi-sine.lo)/cosine
}
