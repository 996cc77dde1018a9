package series

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Rule compacts a series into another, a bucket at a time. The source holds the rule, and with it the bucket that is
// still open. The destination holds only the source's name. A rule whose destination does not name its source has lapsed.
type Rule struct {
	Destination []byte // is replaced, never changed
	Aggregator  Aggregator
	Grid

	open  int64 // the start of the open bucket, or noBucket
	stats Stats
}

const noBucket = -1

// Rules returns the rules, which may have lapsed. They are valid until one is added or dropped.
func (s *Series) Rules() []Rule { return s.rules }

// Source is the key that the series was made the destination of, or nil.
func (s *Series) Source() []byte { return s.source }

// RuleTo returns the rule with a destination, or nil.
func (s *Series) RuleTo(name []byte) *Rule {
	for i := range s.rules {
		if bytes.Equal(s.rules[i].Destination, name) {
			return &s.rules[i]
		}
	}
	return nil
}

// HasSource reports whether the series names a key as its source.
func (s *Series) HasSource(name []byte) bool { return s.source != nil && bytes.Equal(s.source, name) }

// Link adds a rule between the series of two keys. It takes in only the samples that come later.
// The links that would contradict it must have lapsed, and are dropped.
func Link(source, destination *value.Cell, aggregator Aggregator, grid Grid) {
	from, to := Of(source), Of(destination)
	from.Relink(source.Heap(), destination.Name(), nil)
	from.source, to.rules = nil, nil
	from.rules = append(from.rules, Rule{Destination: ownName(destination.Name()), Aggregator: aggregator, Grid: grid, open: noBucket})
	to.source = ownName(source.Name())
	from.recharge(source.Heap())
	to.recharge(destination.Heap())
	source.NoteLinks()
}

// ownName copies a name, and is not nil even for the empty one.
func ownName(name []byte) []byte { return append([]byte{}, name...) }

// Links is that of value.Linked.
func (s *Series) Links() iter.Seq[[]byte] {
	if len(s.rules) == 0 && s.source == nil {
		return nil
	}
	return s.eachLink
}

func (s *Series) eachLink(yield func([]byte) bool) {
	for i := range s.rules {
		if !yield(s.rules[i].Destination) {
			return
		}
	}
	if s.source != nil {
		yield(s.source)
	}
}

// Relink is that of value.Linked.
func (s *Series) Relink(heap *mem.Heap, from, to []byte) (found bool) {
	defer s.recharge(heap)
	if to != nil {
		s.Relink(heap, to, nil) // Any link to the name is about to lapse, and must not be mistaken for this one.
		to = ownName(to)
	}
	if found = s.HasSource(from); found {
		s.source = to
	}
	if rule := s.RuleTo(from); rule != nil {
		rule.Destination, found = to, true
		s.rules = slices.DeleteFunc(s.rules, func(r Rule) bool { return r.Destination == nil })
	}
	return found
}

// Spills reports whether a sample at a time could change a destination.
func (s *Series) Spills(t int64) bool {
	for i := range s.rules {
		if r := &s.rules[i]; r.Start(t) != r.open {
			return true
		}
	}
	return false
}

// Open returns the aggregate of the open bucket so far, or NoSample. A sum or count of nothing is zero.
func (r *Rule) Open() Sample {
	if r.open != noBucket && r.stats.Value(r.Aggregator) == 0 && !r.stats.Has(r.Aggregator) {
		return Sample{Time: r.open}
	}
	return r.closing()
}

// closing returns what the destination would get for the open bucket, or NoSample.
func (r *Rule) closing() Sample {
	if r.open == noBucket || !r.stats.Has(r.Aggregator) {
		return NoSample
	}
	return Sample{r.open, r.stats.Value(r.Aggregator)}
}

// Append takes in a sample that was Appended. It returns the aggregate of the bucket that this closes, or NoSample.
func (r *Rule) Append(sample Sample) (closed Sample) {
	closed = NoSample
	if start := r.Start(sample.Time); start > r.open {
		curve, weighs := &r.stats.curve, r.Aggregator == TWA && r.stats.count > 0
		if weighs && !math.IsNaN(sample.Value) {
			curve.leadOut(sample, r.around(r.open).end())
		}
		tip := curve.tip
		closed, r.open, r.stats = r.closing(), start, Stats{}
		if weighs {
			curve.leadIn(tip, start)
		}
	}
	if r.Aggregator == TWA {
		r.stats.curve.join([]Sample{sample}, false, r.stats.count == 0)
	}
	r.stats.Add(sample.Value)
	return closed
}

// Revise follows a sample that was Inserted at a time. It returns the new aggregate of its bucket if that is closed, or NoSample.
func (s *Series) Revise(r *Rule, t int64) Sample {
	if bucket := r.around(t); bucket.last < s.last.Time {
		return s.aggregateOf(r, bucket)
	}
	s.reopen(r)
	return NoSample
}

// reopen makes the bucket of the last sample the open one.
func (s *Series) reopen(r *Rule) {
	bucket := r.around(s.last.Time)
	r.open, r.stats = bucket.first, s.statsOf(r, bucket)
}

func (s *Series) aggregateOf(r *Rule, bucket span) Sample {
	closed := Rule{Aggregator: r.Aggregator, open: bucket.first, stats: s.statsOf(r, bucket)}
	if r.Aggregator == TWA && closed.stats.count > 0 {
		if next, found := s.beyond(bucket.last, false); found {
			closed.stats.curve.leadOut(next, bucket.end())
		}
	}
	return closed.closing()
}

func (s *Series) statsOf(r *Rule, bucket span) (stats Stats) {
	if r.Aggregator == TWA {
		if previous, found := s.beyond(bucket.first, true); found {
			stats.curve.leadIn(previous, bucket.first)
		}
	}
	room := borrowScratch()
	defer room.release()
	s.scan(max(bucket.first, s.Horizon()), bucket.last, false, func(b block, i, j int) bool {
		stats.addRun(&b, i, j, false, needsOf[r.Aggregator], room)
		return true
	})
	return stats
}

// Overwrite stores the aggregate of a bucket that was closed before, however old. It ignores NoSample.
func (s *Series) Overwrite(heap *mem.Heap, sample Sample) {
	switch {
	case sample.Time < 0:
	case s.count > 0 && sample.Time <= s.last.Time:
		s.insert(heap, sample, KeepLast)
	default:
		s.push(heap, sample)
		s.trimAtTimes(heap)
	}
}

// Delete removes the samples from one time to another, and counts them. The caller then has the rules Retract.
func (s *Series) Delete(heap *mem.Heap, from, to int64) int { return s.delete(heap, from, to) }

// Retract brings a rule and its destination up to date with a Delete, before which the last sample was at wasLast.
func (s *Series) Retract(r *Rule, from, to, wasLast int64, cell *value.Cell) {
	deleted, destination, heap := span{from, to}, Of(cell), cell.Heap()
	open := r.Start(wasLast)
	if deleted.first < open {
		first, last := r.around(deleted.first), r.around(min(deleted.last, open-1))
		destination.delete(heap, first.first, last.last)
		destination.Overwrite(heap, s.aggregateOf(r, first))
		destination.Overwrite(heap, s.aggregateOf(r, last))
	}
	switch start := r.Start(s.last.Time); {
	case deleted.last < open:
	case s.count > 0 && start == open:
		s.reopen(r)
	case s.count > 0 && destination.delete(heap, start, start) > 0: // That bucket is open again.
		s.reopen(r)
	default:
		r.open, r.stats = noBucket, Stats{}
	}
}
