package pipeline

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/expression"
)

// The reducers that keep values.

// distinct is COUNT_DISTINCT, and with lists TOLIST.
type distinct struct {
	slot    int
	lists   bool
	meter   *meter
	values  *numbering
	seen    pairing
	members [][]int32 // of each group, as numbers of values
	numbers []int32
}

func (d *distinct) grow(groups int) { d.members = extended(d.meter, d.members, groups) }

func (d *distinct) take(group, number int32) {
	if _, isNew := d.seen.of(d.meter, group, number); isNew {
		d.members[group] = appended(d.meter, d.members[group], number)
	}
}

func (d *distinct) add(b *batch, rows, groups []int32) {
	c := &b.columns[d.slot]
	if c.Numbers != nil || c.Codes != nil && !c.Dictionary.computed { // so that null stands for what is missing
		d.numbers = d.values.ofRows(c, rows, d.numbers)
		for i, number := range d.numbers {
			if d.values.values[number].Kind != expression.Null {
				d.take(groups[i], number)
			}
		}
		return
	}
	for i, row := range rows {
		switch v := c.at(row); {
		case d.lists && v.Kind == expression.List:
			d.merge(groups[i], *v)
		case v.Kind > expression.Null, d.lists && v.Kind == expression.Null:
			d.take(groups[i], d.values.of(v))
		}
	}
}

func (d *distinct) outcome(group int32) Value {
	if d.lists {
		return d.state(group)
	}
	return expression.NumberValue(float64(len(d.members[group])))
}

func (d *distinct) state(group int32) Value {
	items := sized[Value](d.meter, nil, len(d.members[group]))
	for i, number := range d.members[group] {
		items[i] = d.values.values[number]
	}
	return expression.ListValue(items)
}

func (d *distinct) merge(group int32, state Value) {
	for _, item := range itemsOf(state, 0) {
		d.take(group, d.values.of(&item))
	}
}

// estimating is COUNT_DISTINCTISH: a HyperLogLog with Redis's size and hash, so that the estimates agree.
type estimating struct {
	slot      int
	meter     *meter
	registers [][registerCount]uint8
}

const (
	registerBits  = 8
	registerCount = 1 << registerBits
	estimateSeed  = 0x5f61767a
)

func (e *estimating) grow(groups int) { e.registers = extended(e.meter, e.registers, groups) }

// hashValue is FNV-1a, from a given state.
func hashValue(hash uint64, v Value) uint64 {
	const prime = 0x100000001b3
	switch v.Kind {
	case expression.Null:
		return hash + 1
	case expression.Number:
		for shift := 0; shift < 64; shift += 8 {
			hash = (hash ^ math.Float64bits(v.Number)>>shift&0xff) * prime
		}
	case expression.List:
		for _, item := range v.Items() {
			hash = hashValue(hash, item)
		}
	}
	for i := range len(v.Text) {
		hash = (hash ^ uint64(v.Text[i])) * prime
	}
	return hash
}

func (e *estimating) add(b *batch, rows, groups []int32) {
	const rankBits = 32 - registerBits
	for i, row := range rows {
		if v := b.columns[e.slot].at(row); v.Kind > expression.Null {
			wide := hashValue(estimateSeed, *v)
			hash := uint32(wide ^ wide>>32)
			register := &e.registers[groups[i]][hash>>rankBits]
			*register = max(*register, uint8(min(bits.TrailingZeros32(hash), rankBits)+1))
		}
	}
}

func (e *estimating) outcome(group int32) Value {
	const m = float64(registerCount)
	var sum, empty float64
	for _, rank := range e.registers[group] {
		if sum += math.Ldexp(1, -int(rank)); rank == 0 {
			empty++
		}
	}
	estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
	if estimate <= 2.5*m && empty > 0 {
		estimate = m * math.Log(m/empty)
	}
	return expression.NumberValue(math.Floor(estimate))
}

func (e *estimating) state(group int32) Value {
	return expression.TextValue(mem.String(e.registers[group][:]))
}

func (e *estimating) merge(group int32, state Value) {
	for i := range min(len(state.Text), registerCount) {
		e.registers[group][i] = max(e.registers[group][i], state.Text[i])
	}
}

// ranking is QUANTILE.
type ranking struct {
	slot    int
	share   float64
	meter   *meter
	numbers [][]float64
}

func (r *ranking) grow(groups int) { r.numbers = extended(r.meter, r.numbers, groups) }

func (r *ranking) take(group int32, x float64) {
	numbers := r.numbers[group]
	if len(numbers) == cap(numbers) {
		numbers = append(sized[float64](r.meter, nil, 2*len(numbers)+1)[:0], numbers...)
	}
	r.numbers[group] = append(numbers, x)
}

func (r *ranking) add(b *batch, rows, groups []int32) {
	eachNumber(&b.columns[r.slot], rows, groups, true, r.take)
}

func (r *ranking) outcome(group int32) Value {
	numbers := r.numbers[group]
	if len(numbers) == 0 {
		return expression.NumberValue(math.NaN())
	}
	return expression.NumberValue(selectRank(numbers, max(0, int(math.Ceil(r.share*float64(len(numbers))))-1)))
}

// selectRank returns the number that would be at a place if they were sorted. It reorders them.
func selectRank(numbers []float64, place int) float64 {
	for {
		pivot := numbers[rand.IntN(len(numbers))]
		less, more := 0, len(numbers)
		for i := 0; i < more; i++ {
			if x := numbers[i]; x < pivot {
				numbers[i], numbers[less] = numbers[less], x
				less++
			} else if x > pivot {
				more--
				numbers[i], numbers[more] = numbers[more], x
				i--
			}
		}
		switch {
		case place < less:
			numbers = numbers[:less]
		case place >= more:
			numbers, place = numbers[more:], place-more
		default:
			return pivot
		}
	}
}

func (r *ranking) state(group int32) Value {
	r.meter.reserve(len(r.numbers[group]) * mem.SizeOf[Value]())
	return numbersValue(r.numbers[group])
}

func (r *ranking) merge(group int32, state Value) {
	for _, item := range itemsOf(state, 0) {
		r.take(group, item.Number)
	}
}

// firstValue is FIRST_VALUE. Rows that lack what it sorts by come last.
type firstValue struct {
	slot, by   int // by is -1 for the order of the rows
	descending bool
	meter      *meter
	// best has the value and its sort key for each group. Both are missing before the first row.
	best [][2]Value
}

func (f *firstValue) grow(groups int) { f.best = extended(f.meter, f.best, groups) }

func (f *firstValue) improves(group int32, key *Value) bool {
	if key.Kind == expression.Null {
		*key = Value{}
	}
	best := &f.best[group]
	return best[0].Kind == expression.Missing || CompareKeys(key, &best[1], f.descending) < 0
}

func (f *firstValue) take(group int32, v, key Value) {
	if v.Kind == expression.Missing {
		v = expression.NullValue
	}
	if best := &f.best[group]; v.Size()+key.Size() <= best[0].Size()+best[1].Size() {
		*best = [2]Value{v.Clone(), key.Clone()}
	} else {
		*best = [2]Value{f.meter.keep(v), f.meter.keep(key)}
	}
}

func (f *firstValue) add(b *batch, rows, groups []int32) {
	for i, row := range rows {
		var key Value
		if f.by >= 0 {
			key = *b.columns[f.by].at(row)
		}
		if f.improves(groups[i], &key) {
			f.take(groups[i], *b.columns[f.slot].at(row), key)
		}
	}
}

func (f *firstValue) outcome(group int32) Value { return f.best[group][0] }

func (f *firstValue) state(group int32) Value { return expression.ListValue(f.best[group][:]) }

func (f *firstValue) merge(group int32, state Value) {
	if items := itemsOf(state, 2); f.improves(group, &items[1]) {
		f.take(group, items[0], items[1])
	}
}

// sampling is RANDOM_SAMPLE. Each value draws a lot and the lowest are kept, so that samples can be merged.
type sampling struct {
	slot, size int
	meter      *meter
	samples    []sample
}

type sample struct {
	values  []Value
	lots    []float64
	highest int
}

func (s *sampling) grow(groups int) { s.samples = extended(s.meter, s.samples, groups) }

func (s *sampling) take(group int32, v Value, lot float64) {
	switch to := &s.samples[group]; {
	case len(to.lots) < s.size:
		to.values, to.lots = append(to.values, s.meter.keep(v)), append(to.lots, lot)
		if lot > to.lots[to.highest] {
			to.highest = len(to.lots) - 1
		}
	case s.size > 0 && lot < to.lots[to.highest]:
		to.values[to.highest], to.lots[to.highest] = s.meter.keep(v), lot
		to.highest = slices.Index(to.lots, slices.Max(to.lots))
	}
}

func (s *sampling) add(b *batch, rows, groups []int32) {
	for i, row := range rows {
		if v := b.columns[s.slot].at(row); v.Kind != expression.Missing {
			s.take(groups[i], *v, rand.Float64())
		}
	}
}

func (s *sampling) outcome(group int32) Value { return expression.ListValue(s.samples[group].values) }

func (s *sampling) state(group int32) Value {
	return expression.ListValue([]Value{s.outcome(group), numbersValue(s.samples[group].lots)})
}

func (s *sampling) merge(group int32, state Value) {
	parts := itemsOf(state, 2)
	values := itemsOf(parts[0], 0)
	for i, lot := range itemsOf(parts[1], len(values))[:len(values)] {
		s.take(group, values[i], lot.Number)
	}
}
