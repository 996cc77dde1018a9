package pipeline

import (
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// A reducer has a state for each group.
type reducer interface {
	grow(groups int)
	// add takes some rows of a batch, each into the group at the same place.
	add(b *batch, rows, groups []int32)
	outcome(group int32) Value
	// state returns what merge needs to add a group's rows to those of another reducer of the same kind.
	state(group int32) Value
	merge(group int32, state Value)
}

// maxSampleSize bounds RANDOM_SAMPLE.
const maxSampleSize = 1000

// reducerArguments reads those of a reducer, whose name is the Option.
type reducerArguments struct {
	words.Reader
	compiler *compiler
	slots    []int // that the reducer reads
}

func (a *reducerArguments) property(function string) int {
	if !a.More() {
		a.Fail(fault.Arguments, "Missing arguments for %s", function)
		return -1
	}
	name := a.compiler.unmarked(a.Text(), function)
	slot := a.compiler.resolve(name, true)
	if slot < 0 {
		a.Fail(fault.NoProperty, "Property not loaded nor in pipeline: `%s`", name)
	}
	a.slots = append(a.slots, slot)
	return slot
}

func (a *reducerArguments) parse() func(*meter) reducer {
	function := a.Option
	name := strings.ToUpper(function)
	if f := folds[name]; f != nil {
		slot := a.property(function)
		return func(m *meter) reducer { return &folding{fold: f, slot: slot, meter: m} }
	}
	switch name {
	case "COUNT":
		if a.More() {
			a.Fail(fault.Attribute, "Count accepts 0 values only")
		}
		return func(m *meter) reducer { return &counting{meter: m} }
	case "COUNT_DISTINCT", "TOLIST":
		slot := a.property(function)
		return func(m *meter) reducer {
			return &distinct{slot: slot, lists: name == "TOLIST", meter: m, values: newNumbering(m)}
		}
	case "COUNT_DISTINCTISH":
		slot := a.property(function)
		return func(m *meter) reducer { return &estimating{slot: slot, meter: m} }
	case "QUANTILE":
		return a.quantile(function)
	case "FIRST_VALUE":
		return a.firstValue(function)
	case "RANDOM_SAMPLE":
		slot := a.property(function)
		a.Option = "<sample size>"
		size := a.Int(0, math.MaxUint32)
		if size > maxSampleSize {
			a.Fail(fault.Arguments, "Sample size too large")
		}
		return func(m *meter) reducer { return &sampling{slot: slot, size: size, meter: m} }
	}
	a.Fail(fault.NoReducer, "No such reducer: %s", function)
	return nil
}

func (a *reducerArguments) quantile(function string) func(*meter) reducer {
	slot, share := a.property(function), a.Float()
	if share < 0 || share > 1 {
		a.Fail(fault.Arguments, "Percentage must be between 0.0 and 1.0")
	}
	if a.Option = "<resolution>"; a.More() { // The outcome is exact at any resolution.
		if resolution := a.Int(0, math.MaxUint32); resolution < 1 || resolution > maxSampleSize {
			a.Fail(fault.Arguments, "Invalid resolution")
		}
	}
	a.FailUnknown(function)
	return func(m *meter) reducer { return &ranking{slot: slot, share: share, meter: m} }
}

func (a *reducerArguments) firstValue(function string) func(*meter) reducer {
	f := firstValue{slot: a.property(function), by: -1}
	if a.Take("BY") {
		f.by = a.property(function)
		f.descending = !a.Take("ASC") && a.Take("DESC")
	}
	a.FailUnknown(function)
	return func(m *meter) reducer {
		started := f
		started.meter = m
		return &started
	}
}

// itemsOf returns the items of a state that should be a list of at least so many.
func itemsOf(state Value, least int) []Value {
	if state.Kind != expression.List || len(state.Items()) < least {
		return make([]Value, least)
	}
	return state.Items()
}

type counting struct {
	meter  *meter
	counts []int
}

func (c *counting) grow(groups int) { c.counts = extended(c.meter, c.counts, groups) }

func (c *counting) add(_ *batch, _, groups []int32) {
	for _, group := range groups {
		c.counts[group]++
	}
}

func (c *counting) outcome(group int32) Value {
	return expression.NumberValue(float64(c.counts[group]))
}

func (c *counting) state(group int32) Value { return c.outcome(group) }

func (c *counting) merge(group int32, state Value) { c.counts[group] += int(state.Number) }

// A summary stands for count numbers. value is their sum, mean or extreme, and squares the sum of their squared deviations.
type summary struct{ count, value, squares float64 }

// A fold reduces numbers by joining summaries. It passes over what is no number.
type fold struct {
	// join adds b to a, but for the count. Neither is empty.
	join    func(a *summary, b summary)
	outcome func(summary) float64
	empty   float64
	// opensLists makes it take the items of a list.
	opensLists bool
}

func joinSums(a *summary, b summary) { a.value += b.value }

func valueOf(s summary) float64 { return s.value }

var folds = map[string]*fold{
	"SUM": {join: joinSums, outcome: valueOf, empty: math.NaN()},
	"AVG": {join: joinSums, outcome: func(s summary) float64 { return s.value / s.count }, empty: math.NaN()},
	"MIN": {join: func(a *summary, b summary) { a.value = min(a.value, b.value) }, outcome: valueOf, empty: math.Inf(1)},
	"MAX": {join: func(a *summary, b summary) { a.value = max(a.value, b.value) }, outcome: valueOf, empty: math.Inf(-1)},
	"STDDEV": {
		join: func(a *summary, b summary) {
			distance := b.value - a.value
			a.value += distance * b.count / (a.count + b.count)
			a.squares += b.squares + distance*(b.value-a.value)*b.count
		},
		outcome:    func(s summary) float64 { return math.Sqrt(s.squares / max(1, s.count-1)) },
		opensLists: true,
	},
}

type folding struct {
	*fold
	slot      int
	meter     *meter
	summaries []summary
}

func (f *folding) grow(groups int) { f.summaries = extended(f.meter, f.summaries, groups) }

func (f *folding) take(group int32, s summary) {
	to := &f.summaries[group]
	if to.count == 0 {
		*to = s
		return
	}
	f.join(to, s)
	to.count += s.count
}

func (f *folding) add(b *batch, rows, groups []int32) {
	eachNumber(&b.columns[f.slot], rows, groups, f.opensLists, func(group int32, x float64) { f.take(group, summary{count: 1, value: x}) })
}

func eachNumber(c *Column, rows, groups []int32, opensLists bool, visit func(group int32, x float64)) {
	if c.Numbers != nil {
		for i, row := range rows {
			if x := c.Numbers[row]; x == x {
				visit(groups[i], x)
			}
		}
		return
	}
	for i, row := range rows {
		one := [1]Value{*c.at(row)}
		items := one[:]
		if opensLists && one[0].Kind == expression.List {
			items = one[0].Items()
		}
		for j := range items {
			if x, ok := items[j].AsNumber(); ok {
				visit(groups[i], x)
			}
		}
	}
}

func (f *folding) outcome(group int32) Value {
	if f.summaries[group].count == 0 {
		return expression.NumberValue(f.empty)
	}
	return expression.NumberValue(f.fold.outcome(f.summaries[group]))
}

func (f *folding) state(group int32) Value {
	s := f.summaries[group]
	return numbersValue([]float64{s.count, s.value, s.squares})
}

func (f *folding) merge(group int32, state Value) {
	if items := itemsOf(state, 3); items[0].Number > 0 {
		f.take(group, summary{items[0].Number, items[1].Number, items[2].Number})
	}
}

func numbersValue(numbers []float64) Value {
	items := make([]Value, len(numbers))
	for i, x := range numbers {
		items[i] = expression.NumberValue(x)
	}
	return expression.ListValue(items)
}
