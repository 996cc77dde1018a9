package zset

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/table"
	"github.com/redstartdb/redstart/internal/value/dict"
)

// A Plain is a set without scores. As an Input, each of its members scores 1.
type Plain interface {
	Len() int
	Contains(member []byte) bool
	// All yields every member, which is valid only during the call.
	All(yield func(member []byte) bool)
}

// An Input is an operand of a union, intersection or difference: Plain if that is set, or else Sorted.
type Input struct {
	Sorted Set
	Plain  Plain
	Weight float64
}

func (in *Input) len() int {
	if in.Plain != nil {
		return in.Plain.Len()
	}
	return in.Sorted.Len()
}

// An Aggregate says how the weighted scores of one member combine.
type Aggregate uint8

// Count sums the weights and ignores the scores.
const (
	Sum Aggregate = iota
	Min
	Max
	Count
)

func (a Aggregate) weigh(score, weight float64) float64 {
	if a == Count {
		return weight
	}
	return float64(score * weight)
}

func (a Aggregate) combine(total, score float64) float64 {
	switch {
	case a == Sum || a == Count:
		return zeroIfNaN(total + score)
	case a == Min && score < total, a == Max && score > total:
		return score
	}
	return total
}

// zeroIfNaN is how Redis settles infinity times zero, and the sum of opposite infinities.
func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

const batchLen = 64

// A batch is a few elements on their way through an operation, whose cache misses overlap.
type batch struct {
	len   int
	items [batchLen]batchItem
	text  []byte // copies of the members of a Plain
}

type batchItem struct {
	member []byte
	hash   uint64
	score  float64
	other  float64 // set by lookUp: the score in another input, or NaN
}

// scan gives the elements of an input to consume, some at a time, until that returns false.
func (b *batch) scan(in *Input, consume func([]batchItem) bool) {
	more := true
	add := func(member []byte, score float64) bool {
		item := &b.items[b.len]
		item.member, item.hash, item.score = member, dict.Hash(member), score
		if b.len++; b.len == batchLen {
			more = consume(b.items[:])
			b.len, b.text = 0, b.text[:0]
		}
		return more
	}
	if in.Plain != nil {
		in.Plain.All(func(member []byte) bool {
			b.text = append(b.text, member...)
			return add(b.text[len(b.text)-len(member):], 1)
		})
	} else if l := in.Sorted.large(); l != nil {
		// In the order of their hashes, members meet other tables from front to back.
		l.dict.All(func(r dict.Record) bool { return add(elementOf(r)) })
	} else {
		in.Sorted.All(add)
	}
	if b.len > 0 {
		consume(b.items[:b.len])
	}
	b.len, b.text = 0, nil
}

// lookUp sets the other score of each item.
func (in *Input) lookUp(items []batchItem) {
	if in.Plain == nil && in.Sorted.large() != nil {
		in.Sorted.large().lookUp(items)
		return
	}
	for i := range items {
		score, found := 1.0, false
		if in.Plain != nil {
			found = in.Plain.Contains(items[i].member)
		} else {
			score, found = in.Sorted.Score(items[i].member)
		}
		if items[i].other = score; !found {
			items[i].other = math.NaN()
		}
	}
}

func (l *large) lookUp(items []batchItem) {
	var probes [batchLen]table.Probe
	for i := range items {
		probes[i] = l.dict.Prefetch(items[i].hash)
	}
	for i := range items {
		probes[i].PrefetchRecord(recordPrefetchBytes)
	}
	for i := range items {
		item := &items[i]
		item.other = math.NaN()
		if r := l.dict.Find(item.hash, item.member); r != 0 {
			item.other = scoreOf(r)
		}
	}
}

// sortByLen puts the smallest input first. Redis combines scores in this order, and rounding shows it.
func sortByLen(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return a.len() - b.len() })
}

// Union fills an empty Builder with the members of any input. It reorders the inputs.
func (b *Builder) Union(inputs []Input, aggregate Aggregate) {
	sortByLen(inputs)
	for i := range inputs {
		in := &inputs[i]
		b.reserveSlots(b.Len() + in.len())
		b.batch.scan(in, func(items []batchItem) bool {
			for i := range items {
				mem.PrefetchPointer(&b.slots[b.homeSlot(items[i].hash)])
			}
			for i := range items {
				item := &items[i]
				score := zeroIfNaN(aggregate.weigh(item.score, in.Weight))
				if e := b.findOrAppend(item.hash, item.member, score); e != nil {
					e.score = aggregate.combine(e.score, score)
				}
			}
			return true
		})
	}
}

// Intersect fills an empty Builder with the members of all inputs. It reorders the inputs.
func (b *Builder) Intersect(inputs []Input, aggregate Aggregate) {
	b.intersect(inputs, aggregate, b.appendBatch)
}

// CountCommon counts the members of all inputs, up to a limit, and adds nothing to the Builder. It reorders the inputs.
func (b *Builder) CountCommon(inputs []Input, limit int) (count int) {
	b.intersect(inputs, Sum, func(items []batchItem) bool {
		count += len(items)
		return count < limit
	})
	return min(count, limit)
}

func (b *Builder) intersect(inputs []Input, aggregate Aggregate, consume func([]batchItem) bool) {
	sortByLen(inputs)
	b.batch.scan(&inputs[0], func(items []batchItem) bool {
		for i := range items {
			items[i].score = zeroIfNaN(aggregate.weigh(items[i].score, inputs[0].Weight))
		}
		for i := 1; i < len(inputs) && len(items) > 0; i++ {
			inputs[i].lookUp(items)
			kept := items[:0]
			for _, item := range items {
				if !math.IsNaN(item.other) {
					item.score = aggregate.combine(item.score, aggregate.weigh(item.other, inputs[i].Weight))
					kept = append(kept, item)
				}
			}
			items = kept
		}
		return consume(items)
	})
}

func (b *Builder) appendBatch(items []batchItem) bool {
	for i := range items {
		b.append(items[i].hash, items[i].member, items[i].score)
	}
	return true
}

// Difference fills an empty Builder with the elements of the first input whose members are in no other.
func (b *Builder) Difference(inputs []Input) {
	first, others := &inputs[0], inputs[1:]
	otherMembers := 0
	for i := range others {
		otherMembers += others[i].len()
	}
	if first.len()*len(others) > 2*(first.len()+otherMembers) {
		b.differenceWithUnion(first, others)
		return
	}
	b.batch.scan(first, func(items []batchItem) bool {
		for i := 0; i < len(others) && len(items) > 0; i++ {
			others[i].lookUp(items)
			items = slices.DeleteFunc(items, func(item batchItem) bool { return !math.IsNaN(item.other) })
		}
		return b.appendBatch(items)
	})
}

// differenceWithUnion is for many small inputs, in each of which every member would otherwise be looked up.
func (b *Builder) differenceWithUnion(first *Input, others []Input) {
	excluded := NewBuilder()
	defer excluded.Release()
	excluded.Union(others, Sum)
	excluded.reserveSlots(excluded.Len() + first.len())
	b.batch.scan(first, func(items []batchItem) bool {
		return b.appendBatch(slices.DeleteFunc(items, func(item batchItem) bool {
			return excluded.findOrAppend(item.hash, item.member, 0) != nil
		}))
	})
}
