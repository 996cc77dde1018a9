package pipeline

import (
	"math"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
)

// maxGroupsOfRow bounds the combinations of the items of the lists by which one row is grouped.
const maxGroupsOfRow = 1 << 20

var errTooManyGroups = fault.Limit.Errorf("A row may fall into %d groups", maxGroupsOfRow)

// A numbering gives each distinct value a number, from 0 on. What is missing counts as null.
type numbering struct {
	meter  *meter
	values []Value
	// These hold each number plus one. other has null and lists, by their identity.
	numbers      intTable
	texts, other map[string]int32
	identity     []byte
	// byCode does the same for the codes of a dictionary.
	dictionary *Dictionary
	byCode     []int32
}

func newNumbering(m *meter) *numbering {
	// With room for one value, add has a number to give even after a refusal.
	return &numbering{meter: m, values: make([]Value, 0, 1), texts: map[string]int32{}, other: map[string]int32{}}
}

func (n *numbering) add(v Value) int32 {
	n.values = appended(n.meter, n.values, n.meter.keep(v))
	return int32(len(n.values))
}

func (n *numbering) ofNumber(f float64) int32 {
	number := n.numbers.get(math.Float64bits(f))
	if number == 0 {
		number = n.add(expression.NumberValue(f))
		n.numbers.put(n.meter, math.Float64bits(f), number)
	}
	return number - 1
}

func (n *numbering) of(v *Value) int32 {
	switch {
	case v.Kind == expression.Number && v.Number == v.Number && v.IsPlain():
		return n.ofNumber(v.Number)
	case v.Kind == expression.Text:
		number := n.texts[v.Text]
		if number == 0 {
			number = n.add(*v)
			n.texts[n.values[number-1].Text] = number
		}
		return number - 1
	case v.Kind == expression.Missing:
		v = &expression.NullValue
	}
	n.identity = v.AppendIdentity(n.identity[:0])
	number := n.other[string(n.identity)]
	if number == 0 {
		number = n.add(*v)
		n.meter.reserve(len(n.identity))
		n.other[string(n.identity)] = number
	}
	return number - 1
}

// ofRows returns the number of the value in each of some rows of a column. It reuses the memory of numbers.
func (n *numbering) ofRows(c *Column, rows, numbers []int32) []int32 {
	numbers = sized(n.meter, numbers, len(rows))
	if c.Codes == nil || c.Dictionary.size == 0 {
		for i, row := range rows {
			if c.Numbers != nil && c.Numbers[row] == c.Numbers[row] {
				numbers[i] = n.ofNumber(c.Numbers[row])
			} else {
				numbers[i] = n.of(c.at(row))
			}
		}
		return numbers
	}
	if n.dictionary != c.Dictionary {
		n.dictionary, n.byCode = c.Dictionary, sized(n.meter, n.byCode, c.Dictionary.size)
		clear(n.byCode)
	}
	for i, row := range rows {
		code := c.Codes[row]
		if n.byCode[code] == 0 {
			n.byCode[code] = n.of(c.Dictionary.value(code)) + 1
		}
		numbers[i] = n.byCode[code] - 1
	}
	return numbers
}

// A pairing gives each distinct pair of numbers a number, from 0 on.
type pairing struct {
	numbers intTable // plus one
	pairs   [][2]int32
}

func (p *pairing) of(m *meter, a, b int32) (number int32, isNew bool) {
	key := uint64(a)<<32 | uint64(b)
	if number = p.numbers.get(key); number != 0 {
		return number - 1, false
	}
	if p.pairs = appended(m, p.pairs, [2]int32{a, b}); m.err != nil {
		return 0, false
	}
	p.numbers.put(m, key, int32(len(p.pairs)))
	return int32(len(p.pairs) - 1), true
}

// A grouper makes a row of each combination of the values in some slots: those values, then the outcome of each reducer.
type grouper struct {
	by       []int
	reducers []func(*meter) reducer
}

func (g *grouper) title() string { return "Grouper" }

// slots returns those of the rows that it makes.
func (g *grouper) slots() []int {
	slots := make([]int, len(g.by)+len(g.reducers))
	for i := range slots {
		slots[i] = i
	}
	return slots
}

func (g *grouper) start(r *run, next stage) stage { return g.begin(&r.meter, next) }

func (g *grouper) begin(m *meter, next stage) *grouping {
	s := &grouping{by: g.by, outputs: g.slots(), meter: m, next: next, pairings: make([]pairing, len(g.by))}
	for range g.by {
		s.keys = append(s.keys, newNumbering(m))
	}
	for _, start := range g.reducers {
		s.reducers = append(s.reducers, start(m))
	}
	return s
}

// grouping numbers the groups in the order of their first rows. With one key that is the number of its value. Each
// further key pairs the number so far with that of its own value.
type grouping struct {
	by, outputs []int
	meter       *meter
	next        stage
	keys        []*numbering
	pairings    []pairing // the first is unused
	reducers    []reducer
	count       int

	groups, numbers []int32
}

func (g *grouping) push(b *batch) error {
	if g.hasLists(b) {
		return g.pushLists(b)
	}
	g.groups = sized(g.meter, g.groups, len(b.rows))
	if len(g.by) == 0 {
		clear(g.groups)
	} else {
		g.groups = g.keys[0].ofRows(&b.columns[g.by[0]], b.rows, g.groups)
	}
	for k := 1; k < len(g.by); k++ {
		g.numbers = g.keys[k].ofRows(&b.columns[g.by[k]], b.rows, g.numbers)
		for i, number := range g.numbers {
			g.groups[i], _ = g.pairings[k].of(g.meter, g.groups[i], number)
		}
	}
	return g.reduce(b, b.rows, g.groups)
}

// grow gives the reducers a state for each group that has been numbered.
func (g *grouping) grow() {
	switch last := len(g.by) - 1; last {
	case -1:
		g.count = 1
	case 0:
		g.count = len(g.keys[0].values)
	default:
		g.count = len(g.pairings[last].pairs)
	}
	for _, r := range g.reducers {
		r.grow(g.count)
	}
}

func (g *grouping) reduce(b *batch, rows, groups []int32) error {
	g.grow()
	for _, r := range g.reducers {
		if g.meter.check() != nil {
			break
		}
		r.add(b, rows, groups)
	}
	return g.meter.check()
}

func (g *grouping) hasLists(b *batch) bool {
	for _, slot := range g.by {
		if c := &b.columns[slot]; c.Values != nil || c.Codes != nil && c.Dictionary.computed {
			for _, row := range b.rows {
				if c.at(row).Kind == expression.List {
					return true
				}
			}
		}
	}
	return false
}

// pushLists puts each row into the group of every item of its lists.
func (g *grouping) pushLists(b *batch) error {
	var rows, groups []int32
	for _, row := range b.rows {
		if err := g.findGroups(b, row); err != nil {
			return err
		}
		for _, group := range g.groups {
			if rows, groups = append(rows, row), append(groups, group); len(rows) == batchRows {
				if err := g.reduce(b, rows, groups); err != nil {
					return err
				}
				rows, groups = rows[:0], groups[:0]
			}
		}
	}
	return g.reduce(b, rows, groups)
}

// findGroups sets groups to those of one row. An empty list counts as null.
func (g *grouping) findGroups(b *batch, row int32) error {
	g.groups = append(g.groups[:0], 0)
	for k, slot := range g.by {
		one := [1]Value{*b.columns[slot].at(row)}
		items := one[:]
		if one[0].Kind == expression.List {
			if items = one[0].Items(); len(items) == 0 {
				items, one[0] = one[:], expression.NullValue
			}
		}
		if len(g.groups)*len(items) > maxGroupsOfRow {
			return errTooManyGroups
		}
		wider := sized(g.meter, g.numbers, len(g.groups)*len(items))[:0]
		for _, group := range g.groups {
			for i := 0; i < len(items) && g.meter.err == nil; i++ {
				wider = append(wider, g.narrow(group, k, &items[i]))
			}
		}
		g.groups, g.numbers = wider, g.groups
	}
	return g.meter.err
}

// narrow returns the number of a group by the keys up to k, given that by the keys before k.
func (g *grouping) narrow(group int32, k int, v *Value) int32 {
	number := g.keys[k].of(v)
	if k > 0 {
		number, _ = g.pairings[k].of(g.meter, group, number)
	}
	return number
}

// keysOf sets the first values of a row to those that make a group.
func (g *grouping) keysOf(group int32, row []Value) {
	for k := len(g.by) - 1; k >= 0; k-- {
		number := group
		if k > 0 {
			group, number = g.pairings[k].pairs[group][0], g.pairings[k].pairs[group][1]
		}
		row[k] = g.keys[k].values[number]
	}
}

// emit pushes a row for each group, with its keys and what value gives for each reducer.
func (g *grouping) emit(value func(reducer, int32) Value) error {
	return finishAfter(g.meter.emit(g.count, g.outputs, g.next, func(group int, row []Value) Doc {
		g.keysOf(int32(group), row)
		for i, r := range g.reducers {
			row[len(g.by)+i] = value(r, int32(group))
		}
		return 0
	}), g.next)
}

func (g *grouping) finish() error { return g.emit(reducer.outcome) }

func (g *grouping) total(int) int { return g.next.total(g.count) }
