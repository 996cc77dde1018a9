package number

import (
	"math"
	"math/big"
	"math/bits"
)

// Grisu2, from Loitsch, "Printing Floating-Point Numbers Quickly and Accurately with
// Integers" (2010). Its digits always read back exactly, but for about one number in a
// thousand they are not the shortest or nearest that do. Redis prints those digits,
// so strconv, whose digits are optimal, cannot stand in.

const (
	firstCachedPower = -348
	cachedPowerStep  = 8
	cachedPowerCount = 87
	// Scaling leaves between minFractionBits and maxFractionBits after the binary point.
	minFractionBits, maxFractionBits = 32, 60
)

var cachedPowers = func() (powers [cachedPowerCount]LongDouble) {
	for i := range powers {
		powers[i] = roundDecimal(big.NewInt(1), firstCachedPower+i*cachedPowerStep)
	}
	return powers
}()

// grisu2 returns digits and scale such that digits × 10^scale reads back as f, which is positive and finite.
func grisu2(f float64) (digits uint64, scale int) {
	low, exact, high, exp := roundingInterval(f)
	i := (int(float64(-exp-cachedPowerCount)*(math.Ln2/math.Ln10)) - firstCachedPower) / cachedPowerStep
	fractionBits := func() int { return -(exp + cachedPowers[i].exp + 64) }
	for fractionBits() > maxFractionBits {
		i++
	}
	for fractionBits() < minFractionBits {
		i--
	}
	times := func(x uint64) uint64 {
		hi, lo := bits.Mul64(x, cachedPowers[i].mant)
		return hi + lo>>63
	}
	// Each product may be off by one, so the interval shrinks by as much.
	low, exact, high = times(low)+1, times(exact), times(high)-1
	digits, scale = shortestBelow(high, high-low, high-exact, uint(fractionBits()))
	return digits, scale - (firstCachedPower + i*cachedPowerStep)
}

// roundingInterval returns f and the midpoints to its neighbours as multiples of 2^exp, with high's top bit set.
func roundingInterval(f float64) (low, exact, high uint64, exp int) {
	const hiddenBit = 1 << 52
	raw := math.Float64bits(f)
	mant, exp := raw%hiddenBit, -1074
	if biased := int(raw >> 52); biased != 0 {
		mant, exp = mant|hiddenBit, biased-1075
	}
	low, exact, high = 4*mant-2, 4*mant, 4*mant+2
	if mant == hiddenBit {
		low++
	}
	shift := bits.LeadingZeros64(high)
	return low << shift, exact << shift, high << shift, exp - 2 - shift
}

// shortestBelow cuts the decimal expansion of the fixed-point number high at the first
// digit that leaves it less than width short, then moves it toward high-target.
func shortestBelow(high, width, target uint64, fractionBits uint) (digits uint64, scale int) {
	one := uint64(1) << fractionBits
	whole, rest := high>>fractionBits, high&(one-1)
	step := one
	if rest <= width {
		for whole >= powersOfTen[scale+1] && (whole%powersOfTen[scale+1])<<fractionBits+rest <= width {
			scale++
		}
		unit := powersOfTen[scale]
		digits, rest, step = whole/unit, (whole%unit)<<fractionBits+rest, unit<<fractionBits
	} else {
		for digits = whole; rest >= width; scale-- {
			rest, width, target = rest*10, width*10, target*10
			digits, rest = digits*10+rest>>fractionBits, rest&(one-1)
		}
	}
	for rest < target && width-rest >= step && (rest+step < target || target-rest > rest+step-target) {
		digits, rest = digits-1, rest+step
	}
	return digits, scale
}
