package sketch

import (
	"math"
	"math/bits"
)

// A Modulus takes remainders by multiplying, as a probe would otherwise spend most of its time dividing.
type Modulus struct {
	N          uint64
	reciprocal uint64
}

// NewModulus takes a number from 1 to 2^63.
func NewModulus(n uint64) Modulus { return Modulus{n, math.MaxUint64 / n} }

// Of returns x % m.N.
func (m Modulus) Of(x uint64) uint64 {
	quotient, _ := bits.Mul64(x, m.reciprocal) // It is right, or one too small.
	rest := x - quotient*m.N
	return min(rest, rest-m.N)
}

// TableBytes multiplies the dimensions of a table. It reports false if that is beyond MaxBytes, or nothing.
func TableBytes(factors ...uint64) (size int, ok bool) {
	product := uint64(1)
	for _, factor := range factors {
		if factor == 0 || factor > MaxBytes/product {
			return 0, false
		}
		product *= factor
	}
	return int(product), true
}
