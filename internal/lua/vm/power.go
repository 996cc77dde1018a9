package vm

import "math"

// Pow is x^y, rounded once, as C's pow all but always is. math.Pow rounds at every step, and makes 8^(1/3) less than 2.
// Special operands, and results near the ends of the range, are left to it.
func Pow(x, y float64) float64 {
	switch size := math.Abs(x); {
	case y == 2:
		return x * x
	case !(size > 0x1p-1000 && size < 0x1p1000 && math.Abs(y) < 0x1p900):
	case y == math.Trunc(y) && math.Abs(y) <= maxMultiplied:
		if x == 2 {
			return twoTo(int(y))
		}
		power := wholePower(x, int(math.Abs(y)))
		if size := math.Abs(power.high); !(size > 0x1p-900 && size < 0x1p900) {
			break
		}
		if y < 0 {
			return power.inverse()
		}
		return power.high
	case x > 0 || y == math.Trunc(y):
		exponent := wideLog(size).times(wide{high: y})
		if math.Abs(exponent.high) > 700 {
			break
		}
		if x < 0 && math.Mod(y, 2) != 0 {
			return -wideExp(exponent)
		}
		return wideExp(exponent)
	}
	return math.Pow(x, y)
}

// maxMultiplied is the highest exponent that is done by multiplying, which is exact where the result can be.
const maxMultiplied = 1000

// twoTo needs a result that is a normal number.
func twoTo(n int) float64 { return math.Float64frombits(uint64(1023+n) << 52) }

func wholePower(x float64, n int) wide {
	power, square := wide{high: 1}, wide{high: x}
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			power = power.times(square)
		}
		square = square.times(square)
	}
	return power
}

// Logarithms are counted in ticks of ln(2)/ticksPerDoubling. Tables give whole ticks, and Taylor's series the rest.
const (
	tickBits         = 8
	ticksPerDoubling = 1 << tickBits
	// A tick is in two parts, the first so short that its multiples are exact.
	tickHigh = 0x2c5c85fdp-30 / ticksPerDoubling
	tickLow  = math.Ln2/ticksPerDoubling - tickHigh
)

// tickFactors has e to the power of each tick: an estimate, corrected by how far its own power is from a power of two.
var tickFactors = func() (factors [ticksPerDoubling]wide) {
	for i := range factors {
		estimate := math.Exp2(float64(i) / ticksPerDoubling)
		power, want := wholePower(estimate, ticksPerDoubling), twoTo(i)
		factors[i] = sum(estimate, -estimate*(power.high-want+power.low)/want/ticksPerDoubling)
	}
	return factors
}()

// nearestTicks has about the logarithm of a number from 1 to 2, by the first bits of its fraction.
var nearestTicks = func() (ticks [2 * ticksPerDoubling]int16) {
	for i := range ticks {
		ticks[i] = int16(math.Round(math.Log2(1+(float64(i)+0.5)/float64(len(ticks))) * ticksPerDoubling))
	}
	return ticks
}()

// expTicks returns e to the power of some ticks, as factor * scale.
func expTicks(ticks int) (factor wide, scale float64) {
	return tickFactors[ticks&(ticksPerDoubling-1)], twoTo(ticks >> tickBits)
}

func wideExp(x wide) float64 {
	ticks := math.RoundToEven(x.high * (ticksPerDoubling / math.Ln2))
	factor, scale := expTicks(int(ticks))
	high, low := x.high-ticks*tickHigh, x.low-ticks*tickLow
	r := high + low
	square := r * r
	tail := low + square*(1.0/2+r*(1.0/6)+square*(1.0/24+r*(1.0/120)+square*(1.0/720)))
	rise := product(factor.high, high)
	total := sum(factor.high, rise.high)
	return (total.high + (total.low + rise.low + factor.low*(1+r) + factor.high*tail)) * scale
}

// wideLog needs a positive normal number.
func wideLog(x float64) wide {
	word := math.Float64bits(x)
	ticks := (int(word>>52)-1023)<<tickBits + int(nearestTicks[word>>(51-tickBits)%uint64(len(nearestTicks))])
	factor, scale := expTicks(-ticks)
	near := product(x*scale, factor.high)
	r, low := near.high-1, near.low+x*scale*factor.low
	square := product(r, r)
	cubic := r * square.high * (1.0/3 - r*(1.0/4) + square.high*(1.0/5-r*(1.0/6)+square.high*(1.0/7-r*(1.0/8))))
	first := sum(float64(ticks)*tickHigh, r)
	second := sum(first.high, -square.high/2)
	return wide{second.high, first.low + second.low + low/near.high - square.low/2 + float64(ticks)*tickLow + cubic}
}

// A wide is a number of up to twice the usual precision, as a sum.
type wide struct{ high, low float64 }

// sum is exact.
func sum(a, b float64) wide {
	high := a + b
	fromB := high - a
	return wide{high, (a - (high - fromB)) + (b - fromB)}
}

// product is exact.
func product(a, b float64) wide {
	high := float64(a * b)
	return wide{high, math.FMA(a, b, -high)}
}

func (a wide) times(b wide) wide {
	high := float64(a.high * b.high)
	low := math.FMA(a.high, b.high, -high) + (a.high*b.low + a.low*b.high)
	rounded := high + low
	return wide{rounded, low - (rounded - high)}
}

func (a wide) inverse() float64 {
	estimate := 1 / a.high
	residue := math.FMA(-estimate, a.high, 1) - estimate*a.low
	return estimate + estimate*residue
}
