package segment

import (
	"math"
	"sort"
)

// A NumbersFormat says how a column of Numbers is kept.
type NumbersFormat struct{ Searchable bool }

// Numbers is a Column whose codes are in the order of the numbers that they stand for.
type Numbers struct {
	Column
	Least, Most float64
	// With a scale, each number is a whole multiple of its inverse, and its code is that less the base.
	// So whole numbers and prices take only as many bytes as their spread needs.
	scale float64
	base  int64
	order []uint16 // see Listed
}

const signBit = 1 << 63

// Ordered returns a code above zero that sorts as a number does, which is not NaN.
func Ordered(f float64) uint64 {
	if f < 0 {
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | signBit
}

func fromOrdered(code uint64) float64 {
	if code&signBit == 0 {
		return math.Float64frombits(^code)
	}
	return math.Float64frombits(code &^ signBit)
}

// Decode returns the number of a code that is not zero.
func (n *Numbers) Decode(code uint64) float64 {
	switch n.scale {
	case 1:
		return float64(int64(code) + n.base)
	case 0:
		return fromOrdered(code)
	}
	return float64(int64(code)+n.base) / n.scale
}

// SameCodes reports whether two columns have the same range of codes, for the same numbers.
func (n *Numbers) SameCodes(other *Numbers) bool {
	return n.scale == other.scale && n.base == other.base && n.MaxCode == other.MaxCode
}

// At returns the first number of a document, or else none.
func (n *Numbers) At(doc uint16, none float64) float64 {
	if code := n.First(doc); code != 0 {
		return n.Decode(code)
	}
	return none
}

// Values is At for many documents. It uses the memory of dst if that has room.
func (n *Numbers) Values(dst []float64, docs []uint16, none float64) []float64 {
	if n.scale == 0 {
		dst = dst[:0]
		for _, doc := range docs {
			dst = append(dst, n.At(doc, none))
		}
		return dst
	}
	dst = Gather(dst, &n.Column, docs)
	base, scale := float64(n.base), n.scale
	for i, code := range dst {
		switch {
		case code == 0:
			dst[i] = none
		case scale == 1:
			dst[i] = code + base
		default:
			dst[i] = (code + base) / scale
		}
	}
	return dst
}

// Codes returns the codes of the numbers from least to most. If there are none, first is above last.
func (n *Numbers) Codes(least, most float64) (first, last uint64) {
	least, most = max(least, n.Least), min(most, n.Most)
	if n.MaxCode == 0 || !(least <= most) {
		return 1, 0
	} else if n.scale == 0 {
		return Ordered(least), Ordered(most)
	}
	before := sort.Search(int(n.MaxCode), func(i int) bool { return n.Decode(uint64(i+1)) >= least })
	upTo := sort.Search(int(n.MaxCode), func(i int) bool { return n.Decode(uint64(i+1)) > most })
	return uint64(before + 1), uint64(upTo)
}

// fill takes cells of Ordered codes, and overwrites them.
func (n *Numbers) fill(s *Segment, from *cells) {
	least, most := uint64(math.MaxUint64), uint64(0)
	for _, codes := range from.both() {
		for _, code := range codes {
			least, most = min(least, code-1), max(most, code)
		}
	}
	if most == 0 {
		return
	}
	n.Least, n.Most = fromOrdered(least+1), fromOrdered(most)
	if n.scale = scaleFor(from, max(-n.Least, n.Most)); n.scale != 0 {
		n.base = multiple(n.Least, n.scale) - 1
		most = uint64(multiple(n.Most, n.scale) - n.base)
		for _, codes := range from.both() {
			for i, code := range codes {
				if code != 0 {
					codes[i] = uint64(multiple(fromOrdered(code), n.scale) - n.base)
				}
			}
		}
	}
	n.Column.fill(s, from, most, math.MaxUint8) // Whole bytes are quickest to scan.
}

func multiple(f, scale float64) int64 { return int64(math.RoundToEven(f * scale)) }

func scaleFor(c *cells, magnitude float64) float64 {
	const maxExact = 1 << 51 // so that the difference of two is exact as well
	for _, scale := range [...]float64{1, 100} {
		if magnitude*scale < maxExact && areMultiples(c.first, scale) && areMultiples(c.rest, scale) {
			return scale
		}
	}
	return 0
}

func areMultiples(codes []uint64, scale float64) bool {
	for _, code := range codes {
		if f := fromOrdered(code); code != 0 && math.RoundToEven(f*scale)/scale != f {
			return false
		}
	}
	return true
}

func (n *Numbers) copyTo(to *cells, in *input) {
	for _, codes := range n.Column.copyTo(to, in) {
		for i, code := range codes {
			if code != 0 {
				codes[i] = Ordered(n.Decode(code))
			}
		}
	}
}
