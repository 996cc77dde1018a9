package aggregate

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Function reduces the rows of a group to a number.
type Function uint8

// The functions. Those from Sum on pass over what is not a number.
const (
	Count Function = iota
	CountDistinct
	Sum
	Min
	Max
	Avg
)

// A Reducer applies a Function to a place in Row.Values. Count has no use for that.
type Reducer struct {
	Function Function
	Property int
}

// Group passes a row for each combination of values of some properties: those values, and
// then the outcome of each reducer. Before the first it stores how many there are in total.
// It passes none if reserve refuses the memory for them.
func Group(rows Source, by []int, reducers []Reducer, total *int, reserve func(bytes int) bool) Source {
	return func(yield func(Row) bool) {
		g := groups{by: by, reducers: reducers, numbers: map[string]int{}, seen: map[sighting]struct{}{}}
		for row := range rows {
			g.add(row)
			if g.unreserved > 0 && !reserve(growthFactor*g.unreserved) {
				return
			}
			g.unreserved = 0
		}
		*total = len(g.numbers)
		var values []Value
		for n := range len(g.numbers) {
			values = append(values[:0], g.keys[n*len(by):][:len(by)]...)
			for i, r := range reducers {
				values = append(values, g.states[n*len(reducers)+i].outcome(r.Function))
			}
			if !yield(Row{Values: values, Weight: 1}) {
				return
			}
		}
	}
}

type groups struct {
	by       []int
	reducers []Reducer

	numbers    map[string]int // by encoded key
	keys       []Value        // len(by) for each group
	states     []state        // len(reducers) for each group
	seen       map[sighting]struct{}
	encoded    []byte
	unreserved int // bytes that the last row has added
}

// A sighting is a value that a CountDistinct state has counted.
type sighting struct {
	state int
	value Value
}

func (g *groups) numberOf(values []Value) int {
	key := g.encoded[:0]
	for _, property := range g.by {
		v := &values[property]
		if key = append(key, byte(v.Kind)); v.Kind == Number {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(v.Number))
		} else {
			key = append(binary.AppendUvarint(key, uint64(len(v.Text))), v.Text...)
		}
	}
	g.encoded = key
	n, found := g.numbers[string(key)]
	if !found {
		n = len(g.numbers)
		g.numbers[string(key)] = n
		g.unreserved += mem.SizeOf[Value]()*(1+len(g.by)) + len(key) + len(g.reducers)*mem.SizeOf[state]()
		g.states = append(g.states, make([]state, len(g.reducers))...)
		for _, property := range g.by {
			g.keys = append(g.keys, values[property])
		}
	}
	return n
}

func (g *groups) add(row Row) {
	first := g.numberOf(row.Values) * len(g.reducers)
	for i, r := range g.reducers {
		switch s := &g.states[first+i]; r.Function {
		case Count:
			s.count += row.Weight
		case CountDistinct:
			v := sighting{first + i, row.Values[r.Property]}
			if _, seen := g.seen[v]; !seen && v.value.Kind != Missing {
				g.seen[v] = struct{}{}
				g.unreserved += mem.SizeOf[sighting]()
				s.count++
			}
		default:
			if f, ok := row.Values[r.Property].asNumber(); ok {
				s.add(r.Function, f, row.Weight)
			}
		}
	}
}

type state struct {
	count  int
	number float64
}

func (s *state) add(function Function, f float64, weight int) {
	switch {
	case function == Sum || function == Avg:
		s.number += f * float64(weight)
	case s.count == 0, function == Min && f < s.number, function == Max && f > s.number:
		s.number = f
	}
	s.count += weight
}

func (s *state) outcome(function Function) Value {
	switch {
	case function <= CountDistinct:
		return NumberValue(float64(s.count))
	case function != Sum && s.count == 0:
		return Value{}
	case function == Avg:
		return NumberValue(s.number / float64(s.count))
	}
	return NumberValue(s.number)
}
