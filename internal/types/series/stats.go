package series

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/config"
)

// An Aggregator makes one value of many. It is an index into config.Aggregators.
type Aggregator uint8

// The aggregators. All but the last two leave out NaN.
const (
	Min Aggregator = iota + 1
	Max
	Sum
	Avg
	Count
	First
	Last
	Range
	StdP
	StdS
	VarP
	VarS
	TWA
	CountNaN
	CountAll
)

func (a Aggregator) String() string { return config.Aggregators[a] }

// needs are the figures that cost something to keep.
type needs uint8

const (
	needsSum needs = 1 << iota
	needsExtremes
	needsEnds
	needsSquares
	needsArea
)

var needsOf = [CountAll + 1]needs{
	Min: needsExtremes, Max: needsExtremes, Range: needsExtremes, Sum: needsSum, Avg: needsSum, First: needsEnds, Last: needsEnds,
	StdP: needsSquares, StdS: needsSquares, VarP: needsSquares, VarS: needsSquares, TWA: needsArea,
}

// Stats are what any Aggregator needs to know of some samples. Sums are formed one
// sample at a time, in the order of the query, so that they round as on Redis.
type Stats struct {
	count, nans            int64
	sum, squares, min, max float64
	shrunkSum              float64 // gives the mean when sum overflows
	first, last            float64 // in the order of adding
	curve                  curve
}

const shrinkage = 0x1p-64

// Add takes in values.
func (s *Stats) Add(values ...float64) {
	count, sum, squares, shrunk, low, high, last := s.count, s.sum, s.squares, s.shrunkSum, s.min, s.max, s.last
	for _, v := range values {
		switch {
		case math.IsNaN(v):
			s.nans++
			continue
		case count == 0:
			s.first, low, high = v, v, v
		case v < low:
			low = v
		case v > high:
			high = v
		}
		count, last, sum, shrunk = count+1, v, sum+v, shrunk+v*shrinkage
		squares += float64(v * v) // The conversion forbids fusing the two.
	}
	s.count, s.sum, s.squares, s.shrunkSum, s.min, s.max, s.last = count, sum, squares, shrunk, low, high, last
}

// addRun takes in the samples of a block from i to before j. It decodes them only if the chunk's header does not tell what is wanted.
func (s *Stats) addRun(b *block, i, j int, backwards bool, wanted needs, room *scratch) {
	if b.chunk != nil && b.nans == 0 && s.addUndecoded(b, i, j, backwards, wanted, &room.table) {
		return
	}
	if wanted&needsArea != 0 {
		s.curve.join(b.decode(i, j, room), backwards, s.count == 0)
	}
	values := b.decodeValues(i, j, room)
	if backwards {
		slices.Reverse(values)
	}
	s.Add(values...)
}

func (s *Stats) addUndecoded(b *block, i, j int, backwards bool, wanted needs, table *decimalTable) (done bool) {
	whole := j-i == b.len()
	switch {
	case wanted&(needsSquares|needsArea) != 0, wanted&needsExtremes != 0 && !whole:
		return false
	case wanted&needsSum == 0:
	case whole && b.decimals == 0 && s.addsExactly(b.chunk):
		s.sum += b.sum
	case !backwards && table.covers(b, j-i):
		s.sum = b.values.addUp(s.sum, b.bytes, i, j, &table.values)
	default:
		return false
	}
	if s.count == 0 || b.min < s.min {
		s.min = b.min
	}
	if s.count == 0 || b.max > s.max {
		s.max = b.max
	}
	if wanted&needsEnds != 0 {
		if s.last = b.at(nth(i, j, 0, !backwards)).Value; s.count == 0 {
			s.first = b.at(nth(i, j, 0, backwards)).Value
		}
	}
	s.count += int64(j - i)
	return true
}

// addsExactly reports whether no partial sum of a chunk of whole numbers would be rounded.
func (s *Stats) addsExactly(c *chunk) bool {
	return s.sum == math.Trunc(s.sum) && math.Abs(s.sum)+chunkSamples*max(c.max, -c.min) < 1<<52
}

// Has reports whether there are samples that an Aggregator takes.
func (s *Stats) Has(a Aggregator) bool {
	return a != CountNaN && s.count > 0 || a >= CountNaN && s.nans > 0
}

// Value returns the aggregate of samples that were added in order of time. Without any, that is NaN but for sums and counts.
func (s *Stats) Value(a Aggregator) float64 {
	n := float64(s.count)
	switch a {
	case Sum:
		return s.sum
	case Count:
		return n
	case CountNaN:
		return float64(s.nans)
	case CountAll:
		return n + float64(s.nans)
	}
	if s.count == 0 {
		return math.NaN()
	}
	switch a {
	case Min:
		return s.min
	case Max:
		return s.max
	case Range:
		return s.max - s.min
	case First:
		return s.first
	case Last:
		return s.last
	case TWA:
		return s.curve.mean()
	case VarP, VarS:
		return s.variance(a == VarS)
	case StdP, StdS:
		return math.Sqrt(max(s.variance(a == StdS), 0)) // Rounding may leave the variance of equal values below zero.
	}
	if s.overflowed() {
		return s.shrunkSum / n / shrinkage
	}
	return s.sum / n
}

func (s *Stats) overflowed() bool { return math.IsInf(s.sum, 0) }

func (s *Stats) variance(ofSample bool) float64 {
	n := float64(s.count)
	mean := s.sum / n
	v := (s.squares - 2*s.sum*s.sum/n + float64(mean*mean*n)) / n
	switch {
	case !ofSample:
		return v
	case s.count == 1:
		return 0
	}
	return v * n / (n - 1)
}

// A curve joins a bucket's samples by straight lines, in either direction of time, for their time-weighted average.
// It reaches to an edge of the bucket if it is given a sample beyond that.
type curve struct {
	area       float64
	begin, end int64
	tip        Sample // the latest to be joined
	led        bool   // from a sample before the bucket, which is the tip at first
}

// leadIn comes before the first sample.
func (c *curve) leadIn(outside Sample, edge int64) { c.tip, c.begin, c.led = outside, edge, true }

// join takes in samples, but for NaN. Fresh says that it has had none.
func (c *curve) join(samples []Sample, backwards, fresh bool) {
	area, tip := c.area, c.tip
	for n := range samples {
		s := samples[nth(0, len(samples), n, backwards)]
		switch {
		case math.IsNaN(s.Value):
			continue
		case !fresh:
			area += trapezoid(tip, s)
		case c.led:
			area += trapezoid(between(tip, s, c.begin), s)
		default:
			c.begin = s.Time
		}
		tip, c.end, fresh = s, s.Time, false
	}
	c.area, c.tip = area, tip
}

// leadOut comes after the last sample.
func (c *curve) leadOut(outside Sample, edge int64) {
	c.area, c.end = c.area+trapezoid(c.tip, between(c.tip, outside, edge)), edge
}

func (c *curve) mean() float64 {
	if c.begin == c.end {
		return c.tip.Value
	}
	return c.area / math.Abs(float64(c.end-c.begin))
}

func trapezoid(a, b Sample) float64 {
	return float64((a.Value + b.Value) * math.Abs(float64(b.Time-a.Time)) / 2)
}

// between returns the point at a time on the line through two samples.
func between(a, b Sample, t int64) Sample {
	if a.Time > b.Time {
		a, b = b, a
	}
	return Sample{t, a.Value + float64(t-a.Time)*(b.Value-a.Value)/float64(b.Time-a.Time)}
}
