package tdigest

import (
	"math"
	"sort"
)

// Centroids are in order of their means.
type Centroids []centroid

// start is the number of observations before centroid i, which may be one past the last.
func (c Centroids) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return c[i-1].end
}

func (c Centroids) total() int64 { return c.start(len(c)) }

func (c Centroids) weight(i int) float64 { return float64(c[i].end - c.start(i)) }

// centre is the rank at which a centroid's mean is taken to lie.
func (c Centroids) centre(i int) float64 { return float64(c.start(i)) + c.weight(i)/2 }

// exact is the rank on either side of a centroid's centre that is known to have its mean: all of a single observation.
func (c Centroids) exact(i int) float64 {
	if c.weight(i) == 1 {
		return 0.5
	}
	return 0
}

// An Estimator interpolates between the centres of centroids, and from the outermost to the extremes.
// Products are converted before they are added, so that no processor fuses the two and rounds differently.
type Estimator struct {
	Centroids
	Min, Max float64
}

// Observations is their number.
func (c Centroids) Observations() float64 { return float64(c.total()) }

// Quantile returns the value below which a share q of the observations lie, or NaN if there are none.
func (e Estimator) Quantile(q float64) float64 {
	c, last := e.Centroids, len(e.Centroids)-1
	total := float64(c.total())
	rank := float64(q * total)
	switch {
	case last < 0:
		return math.NaN()
	case last == 0:
		return c[0].mean
	case rank < 1:
		return e.Min
	case rank < c.centre(0):
		return e.Min + float64((rank-1)/(c.weight(0)/2-1)*(c[0].mean-e.Min))
	case rank > total-1 || rank >= c.centre(last) && c.weight(last) <= 2:
		return e.Max
	case rank >= c.centre(last):
		return e.Max - float64((total-rank-1)/(c.weight(last)/2-1)*(e.Max-c[last].mean))
	}
	left := sort.Search(last-1, func(i int) bool { return c.centre(i+1) > rank })
	low, high := c[left].mean, c[left+1].mean
	behind, ahead := rank-c.centre(left)-c.exact(left), c.centre(left+1)-rank-c.exact(left+1)
	switch {
	case behind < 0:
		return low
	case ahead <= 0:
		return high
	}
	x := (float64(low*ahead) + float64(high*behind)) / (ahead + behind)
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return approach(low, high, behind, ahead+behind)
	}
	return max(low, min(x, high))
}

// CDF returns the share of the observations that are below x, with half of those that are equal, or NaN if there are none.
func (e Estimator) CDF(x float64) float64 {
	c, last := e.Centroids, len(e.Centroids)-1
	total := float64(c.total())
	switch {
	case last < 0:
		return math.NaN()
	case x < e.Min:
		return 0
	case x > e.Max:
		return 1
	case last == 0:
		return 0.5
	case x < c[0].mean:
		return tail(x-e.Min, c[0].mean-e.Min, c.weight(0)) / total
	case x > c[last].mean || x == c[last].mean && x > c[last-1].mean:
		return 1 - tail(e.Max-x, e.Max-c[last].mean, c.weight(last))/total
	}
	right := sort.Search(last, func(i int) bool { return c[i].mean >= x })
	if c[right].mean == x {
		after := sort.Search(len(c), func(i int) bool { return c[i].mean > x })
		return (float64(c.start(right)) + float64(c.start(after)-c.start(right))/2) / total
	}
	left := right - 1
	from := c.centre(left) + c.exact(left)
	span := c.centre(right) - c.exact(right) - from
	part := span * (x - c[left].mean) / (c[right].mean - c[left].mean)
	if math.IsInf(part, 0) || math.IsInf(c[right].mean-c[left].mean, 0) {
		part = span * ((x/2 - c[left].mean/2) / (c[right].mean/2 - c[left].mean/2))
	}
	return (from + part) / total
}

// tail counts the observations within a distance of an extreme, where one lies, given the width and weight of the outermost centroid.
func tail(distance, width, weight float64) float64 {
	if distance == 0 {
		return 0.5
	}
	return 1 + float64(distance/width*(weight/2-1))
}

// TrimmedMean returns the mean of the observations between two quantiles, or NaN if there are none.
func (c Centroids) TrimmedMean(low, high float64) float64 {
	if len(c) == 1 {
		return c[0].mean
	}
	from, to := math.Floor(float64(c.total())*low), math.Ceil(float64(c.total())*high)
	var sum, count float64
	first := sort.Search(len(c), func(i int) bool { return float64(c[i].end) > from })
	for i := first; i < len(c) && float64(c.start(i)) < to; i++ {
		start := float64(c.start(i))
		weight := min(float64(c[i].end)-max(from, start), to-start, c.weight(i))
		sum, count = sum+float64(c[i].mean*weight), count+weight
	}
	return sum / count
}
