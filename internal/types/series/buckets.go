package series

import (
	"math"
	"sync"
)

// A run is a Query under way.
type run struct {
	Query
	series      *Series
	emit        RowFunc
	left        int // rows
	tooManyRows bool

	wanted  needs
	started bool
	bucket  span
	stats   Stats
	// previous is the last value of the buckets so far, which Last repeats in empty ones.
	previous float64

	row  [MaxAggregators]float64
	room scratch
}

// maxEmptyRows would make a reply of over 512 MB.
const maxEmptyRows = 1 << 25

var runs = sync.Pool{New: func() any { return new(run) }}

func borrowRun() *run { return runs.Get().(*run) }

func (r *run) release() {
	r.Query, r.series, r.emit, r.tooManyRows = Query{}, nil, nil, false
	runs.Put(r)
}

func (r *run) weighs() bool { return r.wanted&needsArea != 0 }

func (r *run) aggregate(open Sample) {
	r.wanted, r.started, r.previous = 0, false, math.NaN()
	for _, a := range r.Aggregators {
		r.wanted |= needsOf[a]
	}
	if r.From > r.To || !r.selectSamples(open, r.fillBuckets) {
		return
	}
	if !r.started {
		r.emitMargin(span{r.From, r.To})
		return
	}
	if r.weighs() && r.stats.count > 0 {
		if next, found := r.series.beyond(r.stats.curve.tip.Time, r.Reverse); found {
			r.stats.curve.leadOut(next, r.edge(!r.Reverse))
		}
	}
	if r.emitBucket() {
		r.emitMargin(r.outside(!r.Reverse))
	}
}

// edge returns the later or the earlier edge of the bucket, within the range.
func (r *run) edge(later bool) int64 {
	if later {
		return min(r.bucket.end(), r.To)
	}
	return max(r.bucket.first, r.From)
}

// outside returns the part of the range after or before the bucket, which may be less than nothing.
func (r *run) outside(after bool) span {
	switch {
	case !after:
		return span{r.From, r.bucket.first - 1}
	case r.bucket.last >= r.To:
		return span{1, 0}
	}
	return span{r.bucket.last + 1, r.To}
}

func (r *run) fillBuckets(b block, i, j int) (more bool) {
	for i < j {
		at := nth(i, j, 0, r.Reverse)
		if t := b.timeAt(at); !r.started || t < r.bucket.first || t > r.bucket.last {
			if more = r.nextBucket(b.at(at)); !more {
				return false
			}
		}
		if r.Reverse {
			split := max(b.through(r.bucket.first-1), i)
			r.stats.addRun(&b, split, j, true, r.wanted, &r.room)
			j = split
		} else {
			split := min(b.through(r.bucket.last), j)
			r.stats.addRun(&b, i, split, false, r.wanted, &r.room)
			i = split
		}
	}
	return true
}

// nextBucket emits the rows that come before the bucket of a sample, and opens that.
func (r *run) nextBucket(sample Sample) (more bool) {
	next := r.around(sample.Time)
	lead, led := r.stats.curve.tip, r.stats.count > 0
	if r.started {
		if r.weighs() && led && !math.IsNaN(sample.Value) {
			r.stats.curve.leadOut(sample, r.edge(!r.Reverse))
		}
		gap := span{min(r.bucket.last, next.last) + 1, max(r.bucket.first, next.first) - 1}
		more = r.emitBucket() && r.emitEmpty(gap)
		r.bucket = next
	} else {
		r.bucket, r.started = next, true
		more = r.emitMargin(r.outside(r.Reverse))
		if r.weighs() {
			lead, led = r.series.beyond(sample.Time, !r.Reverse)
		}
	}
	if r.stats = (Stats{}); r.weighs() && led {
		r.stats.curve.leadIn(lead, r.edge(r.Reverse))
	}
	return more
}

func (r *run) emitBucket() (more bool) {
	s, reported := &r.stats, r.Empty
	if r.Reverse {
		s.first, s.last = s.last, s.first
	}
	for _, a := range r.Aggregators {
		reported = reported || s.Has(a)
	}
	if !reported {
		return true
	}
	weighted := math.NaN()
	if s.count > 0 {
		r.previous, weighted = s.last, s.curve.mean()
	} else {
		r.lookBack(r.bucket.first)
		if r.weighs() {
			weighted = r.series.estimate(r.edge(false), r.edge(true))
		}
	}
	return r.emitStats(s, r.bucket, weighted)
}

// lookBack finds what Last repeats in empty buckets from a time on, which a query in reverse has yet to come to.
func (r *run) lookBack(t int64) {
	if !r.Reverse || r.wanted&needsEnds == 0 {
		return
	}
	q := r.Query
	q.To, q.Limit, q.Aggregators, r.previous = t-1, math.MaxInt, nil, math.NaN()
	r.series.Query(&q, NoSample, func(_ int64, values []float64) bool {
		r.previous = values[0]
		return math.IsNaN(r.previous)
	})
}

func (r *run) emitStats(s *Stats, bucket span, weighted float64) (more bool) {
	for n, a := range r.Aggregators {
		switch a {
		case Last:
			r.row[n] = r.previous
		case TWA:
			r.row[n] = weighted
		default:
			r.row[n] = s.Value(a)
		}
	}
	return r.emitRow(later(bucket.first, r.Stamp))
}

// emitMargin is emitEmpty for the ends of the range, which Redis reports only with a time-weighted average.
func (r *run) emitMargin(times span) (more bool) { return !r.weighs() || r.emitEmpty(times) }

// emitEmpty emits the buckets of some times without samples. With a time-weighted average, that takes samples on both sides.
func (r *run) emitEmpty(times span) (more bool) {
	if !r.Empty || times.first > times.last {
		return true
	}
	bucket := r.around(times.first)
	if r.Reverse {
		bucket = r.around(times.last)
	}
	var before, after Sample
	if r.weighs() {
		start := max(bucket.first, r.From)
		var hasBefore, hasAfter bool
		before, hasBefore = r.series.beyond(start, true)
		if after, hasAfter = r.series.beyond(start-1, false); !hasBefore || !hasAfter {
			return true
		}
	}
	if r.tooManyRows = min((times.last-times.first)/r.Bucket, int64(r.left)) > maxEmptyRows; r.tooManyRows {
		return false
	}
	r.lookBack(times.first)
	for {
		weighted := meanBetween(before, after, max(bucket.first, r.From), min(bucket.end(), r.To))
		switch {
		case !r.emitStats(&Stats{}, bucket, weighted):
			return false
		case r.Reverse && bucket.first > times.first:
			bucket = r.around(bucket.first - 1)
		case !r.Reverse && bucket.last < times.last:
			bucket = r.around(bucket.last + 1)
		default:
			return true
		}
	}
}

func meanBetween(before, after Sample, from, to int64) float64 {
	return (between(before, after, from).Value + between(before, after, to).Value) / 2
}

// estimate is the time-weighted average between two times that have only NaN between them.
// With samples on just one side, the nearest holds for half of the interval to its neighbour.
func (s *Series) estimate(from, to int64) float64 {
	var room [4]Sample
	before, after := s.nearest(room[:2], from-1, true), s.nearest(room[2:], to, false)
	switch {
	case len(before) > 0 && len(after) > 0:
		return meanBetween(before[0], after[0], from, to)
	case len(after) == 2 && after[0].Time-to < (after[1].Time-after[0].Time)/2:
		return after[0].Value
	case len(before) == 2 && from-before[0].Time < (before[0].Time-before[1].Time)/2:
		return before[0].Value
	}
	return math.NaN()
}
