package zset

import (
	"math"
	"slices"
)

// A Plain is a set without scores. As an Input, each of its members scores 1.
type Plain interface {
	Len() int
	Has(member []byte) bool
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

func (a Aggregate) weighAll(items []batchItem, weight float64) {
	if a != Count && weight == 1 {
		return
	}
	for i := range items {
		items[i].score = zeroIfNaN(a.weigh(items[i].score, weight))
	}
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

// sortByLen puts the smallest input first. Redis combines scores in this order, and rounding shows it.
func sortByLen(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return a.len() - b.len() })
}

func totalLen(inputs []Input) (total int) {
	for i := range inputs {
		total += inputs[i].len()
	}
	return total
}

// Union fills an empty Builder with the members of any input. It reorders the inputs.
func (b *Builder) Union(inputs []Input, aggregate Aggregate) {
	sortByLen(inputs)
	// Inputs may overlap entirely, so many are not given room for their sum at once.
	b.reserveSlots(min(totalLen(inputs), 3*inputs[len(inputs)-1].len()))
	for i := range inputs {
		in := &inputs[i]
		if in.len() == 0 {
			continue
		}
		if !b.reserveSlots(b.Len() + in.len()) {
			return
		}
		b.batch.scan(in, func(items []batchItem) bool {
			aggregate.weighAll(items, in.Weight)
			for i := range items {
				item := &items[i]
				if total := b.findOrAppend(item.hash, item.member, item.score); total != nil {
					*total = aggregate.combine(*total, item.score)
				}
			}
			return !b.Room.Refused()
		})
	}
}

// Intersect fills an empty Builder with the members of all inputs. It reorders the inputs.
func (b *Builder) Intersect(inputs []Input, aggregate Aggregate) {
	b.intersect(inputs, aggregate, b.appendBatch)
}

// CountCommon counts the members of all inputs, up to a limit unless that is zero, and adds nothing to the Builder. It reorders the inputs.
func (b *Builder) CountCommon(inputs []Input, limit int) (count int) {
	if limit == 0 {
		limit = math.MaxInt
	}
	b.intersect(inputs, Sum, func(items []batchItem) bool {
		count += len(items)
		return count < limit
	})
	return min(count, limit)
}

func (b *Builder) intersect(inputs []Input, aggregate Aggregate, consume func([]batchItem) bool) {
	sortByLen(inputs)
	b.batch.scanPaired(inputs, func(items []batchItem) bool {
		aggregate.weighAll(items, inputs[0].Weight)
		for i := 1; i < len(inputs) && len(items) > 0; i++ {
			if i > 1 {
				inputs[i].lookUp(items)
			}
			items = keep(items, true)
			for j := range items {
				items[j].score = aggregate.combine(items[j].score, aggregate.weigh(items[j].other, inputs[i].Weight))
			}
		}
		return consume(items)
	})
}

func (b *Builder) appendBatch(items []batchItem) bool {
	for i := range items {
		b.append(items[i].hash, items[i].member, items[i].score)
	}
	return !b.Room.Refused()
}

// Difference fills an empty Builder with the elements of the first input whose members are in no other.
func (b *Builder) Difference(inputs []Input) {
	first, others := &inputs[0], inputs[1:]
	if first.len()*len(others) > 2*totalLen(inputs) {
		b.differenceWithUnion(first, others)
		return
	}
	b.batch.scan(first, func(items []batchItem) bool {
		for i := 0; i < len(others) && len(items) > 0; i++ {
			others[i].lookUp(items)
			items = keep(items, false)
		}
		return b.appendBatch(items)
	})
}

// differenceWithUnion is for many small inputs, in each of which every member would otherwise be looked up.
func (b *Builder) differenceWithUnion(first *Input, others []Input) {
	excluded := NewBuilder()
	defer excluded.Release()
	excluded.Room = b.Room
	excluded.Union(others, Sum)
	if !excluded.reserveSlots(excluded.Len() + first.len()) {
		return
	}
	b.batch.scan(first, func(items []batchItem) bool {
		return b.appendBatch(slices.DeleteFunc(items, func(item batchItem) bool {
			return excluded.findOrAppend(item.hash, item.member, 0) != nil
		}))
	})
}
