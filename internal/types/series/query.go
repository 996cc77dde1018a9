package series

import (
	"math"
	"slices"
)

// A Query selects samples, and may aggregate them in buckets.
type Query struct {
	From, To int64
	Reverse  bool
	// Limit is the most rows, and at least one.
	Limit int

	// Times, unless nil, are the only ones that pass. They ascend.
	Times []int64
	// With ByValue, only values from Min to Max pass.
	ByValue  bool
	Min, Max float64

	// Each row has a value for each of the Aggregators, or without any that of one sample.
	Aggregators []Aggregator
	Grid
	// Stamp is added to the start of a bucket to give its row's time.
	Stamp int64
	// Empty asks for rows for the buckets without samples too.
	Empty bool

	emptyValues int64 // in those rows so far, of all series that the Query has run on
}

// Width is the number of values in a row.
func (q *Query) Width() int { return max(len(q.Aggregators), 1) }

// MaxAggregators is the most that a Query may have.
const MaxAggregators = 16

// A RowFunc takes a row, whose values it must not keep.
type RowFunc func(time int64, values []float64) (more bool)

// Query shows the rows to emit. Open is a further sample after all others, unless its time is negative.
// It reports false if it has stopped as there are more empty buckets than any reply could hold.
func (s *Series) Query(q *Query, open Sample, emit RowFunc) (ok bool) {
	r := borrowRun()
	defer r.release()
	r.Query, r.series, r.emit, r.left = *q, s, emit, q.Limit
	if len(q.Aggregators) > 0 {
		r.aggregate(open)
	} else {
		r.selectSamples(open, r.emitSamples)
	}
	q.emptyValues = r.emptyValues
	return !r.tooManyRows
}

// NoSample is the open of a Query that has none.
var NoSample = Sample{Time: -1}

func (r *run) emitSamples(b block, i, j int) (more bool) {
	if r.Reverse {
		i = max(i, j-r.left)
	} else {
		j = i + min(j-i, r.left)
	}
	samples := b.decode(i, j, &r.room)
	for n := range samples {
		sample := samples[nth(0, len(samples), n, r.Reverse)]
		if r.row[0] = sample.Value; !r.emitRow(sample.Time) {
			return false
		}
	}
	return true
}

func (r *run) emitRow(time int64) (more bool) {
	r.left--
	return r.emit(time, r.row[:r.Width()]) && r.left > 0
}

// selectSamples is store.scan over the samples that pass the filters.
func (r *run) selectSamples(open Sample, visit func(b block, i, j int) bool) (more bool) {
	s := r.series
	from := max(r.From, s.Horizon())
	passing := func(b block, i, j int) bool {
		if r.ByValue {
			b, i, j = r.filterValues(b, i, j)
		}
		return i == j || visit(b, i, j)
	}
	visitOpen := func() bool {
		_, listed := slices.BinarySearch(r.Times, open.Time)
		if open.Time < from || open.Time > r.To || s.count > 0 && open.Time <= s.last.Time || r.Times != nil && !listed {
			return true
		}
		r.room.samples[0] = open
		return passing(block{samples: r.room.samples[:1]}, 0, 1)
	}
	visitStored := func() bool {
		if r.Times == nil {
			return s.scan(from, r.To, r.Reverse, passing)
		}
		for n := range r.Times {
			if t := r.Times[nth(0, len(r.Times), n, r.Reverse)]; t >= from && t <= r.To && !s.scan(t, t, false, passing) {
				return false
			}
		}
		return true
	}
	if r.Reverse {
		return visitOpen() && visitStored()
	}
	return visitStored() && visitOpen()
}

func (r *run) filterValues(b block, i, j int) (_ block, _, _ int) {
	switch {
	case b.chunk == nil:
	case b.max < r.Min || b.min > r.Max:
		return b, i, i
	case b.min >= r.Min && b.max <= r.Max && b.nans == 0:
		return b, i, j
	}
	passed := r.room.samples[:0]
	for _, sample := range b.decode(i, j, &r.room) {
		if sample.Value >= r.Min && sample.Value <= r.Max {
			passed = append(passed, sample)
		}
	}
	return block{samples: passed}, 0, len(passed)
}

// A Grid divides time into buckets, one of which starts at Alignment.
type Grid struct{ Bucket, Alignment int64 }

// A span is the times from first to last.
type span struct{ first, last int64 }

var noTimes = span{1, 0}

func (s span) has(t int64) bool { return t >= s.first && t <= s.last }

// around returns the bucket of a time, without what lies outside the range of times.
func (g Grid) around(t int64) span {
	offset := (t - g.Alignment) % g.Bucket
	if offset < 0 {
		offset += g.Bucket
	}
	return span{max(t-offset, 0), later(t, g.Bucket-1-offset)}
}

// Start returns the start of the bucket of a time.
func (g Grid) Start(t int64) int64 { return g.around(t).first }

func later(t, by int64) int64 { return t + min(by, math.MaxInt64-t) }

// end is where the next span would start.
func (s span) end() int64 { return later(s.last, 1) }
