package search

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

// A notation turns numbers into the codes of a column, in the same order. A
// column goes on to the next notation when it gets a number that its own cannot hold.
type notation uint8

const (
	wholeNumbers notation = iota // from zero up
	hundredths                   // likewise, as prices are
	anyFloat
)

const signBit = 1 << 63

func (n notation) encode(f float64) (code uint64, ok bool) {
	switch {
	case n == anyFloat && f < 0:
		return ^math.Float64bits(f), true
	case n == anyFloat:
		return math.Float64bits(f) | signBit, true
	case n == hundredths:
		code = uint64(int64(f*100+0.5)) + 1
	default:
		code = uint64(int64(f)) + 1
	}
	return code, f >= 0 && code-1 < math.MaxUint32 && n.decode(code) == f
}

func (n notation) decode(code uint64) float64 {
	switch {
	case n == wholeNumbers:
		return float64(int64(code - 1))
	case n == hundredths:
		return float64(int64(code-1)) / 100
	case code&signBit == 0:
		return math.Float64frombits(^code)
	}
	return math.Float64frombits(code &^ signBit)
}

func (c *fieldColumn) setNumber(heap *mem.Heap, low uint16, f float64) {
	code, ok := c.notation.encode(f)
	if !ok {
		c.changeNotation(heap, f)
		code, _ = c.notation.encode(f)
	}
	c.set(heap, low, code)
}

// changeNotation finds a notation that holds the column's numbers and another.
func (c *fieldColumn) changeNotation(heap *mem.Heap, f float64) {
	old := c.notation
	_, holdsNew := hundredths.encode(f)
	_, holdsOld := hundredths.encode(old.decode(c.ceiling + 1))
	if c.notation = anyFloat; old == wholeNumbers && holdsNew && holdsOld {
		c.notation = hundredths
	}
	c.recode(heap, 0, func(code uint64) uint64 {
		code, _ = c.notation.encode(old.decode(code))
		return code
	})
}

// inRange returns those of some documents whose number is from low to high.
func (c *fieldColumn) inRange(s *roaring.Sieve, v roaring.View, low, high float64) roaring.View {
	first := c.firstCode(func(f float64) bool { return f >= low })
	end := c.firstCode(func(f float64) bool { return f > high })
	if first >= end {
		return roaring.View{}
	}
	return s.Between(v, &c.Packed, first, end-1)
}

// firstCode finds where a test of numbers turns true, which may be just past the column's codes.
func (c *fieldColumn) firstCode(test func(float64) bool) uint64 {
	from, to := uint64(1), c.ceiling
	if c.notation == anyFloat {
		from, _ = anyFloat.encode(math.Inf(-1))
		to, _ = anyFloat.encode(math.Inf(+1))
		to = min(to, c.ceiling)
	}
	for end := to + 1; from < end; {
		if middle := from + (end-from)/2; test(c.notation.decode(middle)) {
			end = middle
		} else {
			from = middle + 1
		}
	}
	return from
}
