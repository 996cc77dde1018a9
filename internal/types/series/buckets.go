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

	// Each bucket in a stretch of NaN asks what lies beyond that, so the last answers are kept.
	lookedBack span // the times for which lookBack finds backValue
	backValue  float64
	near       neighbours

	row  [MaxAggregators]float64
	room scratch
}

// maxEmptyValues in the empty buckets of one command would make a reply of over 512 MB.
const maxEmptyValues = 1 << 25

var runs = sync.Pool{New: func() any { return new(run) }}

func borrowRun() *run { return runs.Get().(*run) }

func (r *run) release() {
	r.Query, r.series, r.emit, r.tooManyRows = Query{}, nil, nil, false
	runs.Put(r)
}

func (r *run) weighs() bool { return r.wanted&needsArea != 0 }

func (r *run) aggregate(open Sample) {
	r.wanted, r.started, r.previous = 0, false, math.NaN()
	r.lookedBack, r.near.times = noTimes, noTimes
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
		return noTimes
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
			weighted = r.estimate(r.edge(false), r.edge(true))
		}
	}
	return r.emitStats(s, r.bucket, weighted)
}

// lookBack finds what Last repeats in empty buckets from a time on, which a query in reverse has yet to come to.
func (r *run) lookBack(t int64) {
	if !r.Reverse || r.wanted&needsEnds == 0 {
		return
	}
	if !r.lookedBack.has(t) {
		q := r.Query
		q.To, q.Limit, q.Aggregators = t-1, math.MaxInt, nil
		r.lookedBack, r.backValue = span{0, t}, math.NaN()
		r.series.Query(&q, NoSample, func(time int64, values []float64) bool {
			r.lookedBack.first, r.backValue = time+1, values[0]
			return math.IsNaN(r.backValue)
		})
		if math.IsNaN(r.backValue) {
			r.lookedBack.first = 0
		}
	}
	r.previous = r.backValue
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
		near := r.neighboursOf(max(bucket.first, r.From) - 1)
		if len(near.before) == 0 || len(near.after) == 0 {
			return true
		}
		before, after = near.before[0], near.after[0]
	}
	r.emptyValues += min(min((times.last-times.first)/r.Bucket, maxEmptyValues)+1, int64(r.left)) * int64(r.Width())
	if r.tooManyRows = r.emptyValues > maxEmptyValues; r.tooManyRows {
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
func (r *run) estimate(from, to int64) float64 {
	var room [2]Sample
	before := append(room[:0], r.neighboursOf(from-1).before...)
	after := r.neighboursOf(to - 1).after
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

// neighbours are up to two samples on each side of some times, the nearest first, without those that are NaN.
type neighbours struct {
	times         span
	before, after []Sample // One at the time itself is before.
	room          [4]Sample
}

// neighboursOf takes a time from -1 to before MaxTime. The result lasts until the next call.
func (r *run) neighboursOf(t int64) *neighbours {
	n := &r.near
	if n.times.has(t) {
		return n
	}
	n.before, n.after, n.times = r.series.nearest(n.room[:2], t, true), r.series.nearest(n.room[2:], t+1, false), span{-1, MaxTime}
	if len(n.before) > 0 {
		n.times.first = n.before[0].Time
	}
	if len(n.after) > 0 {
		n.times.last = n.after[0].Time - 1
	}
	return n
}
