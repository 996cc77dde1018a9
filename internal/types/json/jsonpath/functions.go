package jsonpath

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/types/json"
)

type function struct {
	args     int // counting the value that a method is called on
	variadic bool
	run      func(*Matcher, call) operand
}

// A call has its first argument evaluated.
type call struct {
	*expression
	first   operand
	current json.Value
}

func (m *Matcher) argument(c call, i int) operand { return m.evaluate(c.args[i], c.current) }

var functions = map[string]function{
	"length":  {args: 1, run: single(length)},
	"count":   {args: 1, run: single(func(m *Matcher, c call) json.Value { return m.numbers.Int(int64(len(c.first.values))) })},
	"value":   {args: 1, run: onlyValue},
	"keys":    {args: 1, run: keys},
	"append":  {args: 2, variadic: true, run: appended},
	"concat":  {args: 1, variadic: true, run: single(concat)},
	"match":   {args: 2, run: matching(true)},
	"search":  {args: 2, run: matching(false)},
	"abs":     {args: 1, run: single(abs)},
	"ceiling": {args: 1, run: rounding(math.Ceil)},
	"floor":   {args: 1, run: rounding(math.Floor)},
	"first":   {args: 1, run: func(m *Matcher, c call) operand { return m.element(c.first, 0) }},
	"last":    {args: 1, run: func(m *Matcher, c call) operand { return m.element(c.first, -1) }},
	"index":   {args: 2, run: index},
	"min":     {args: 1, run: summarizing(func(s summary) float64 { return s.least })},
	"max":     {args: 1, run: summarizing(func(s summary) float64 { return s.most })},
	"sum":     {args: 1, run: summarizing(func(s summary) float64 { return s.sum })},
	"avg":     {args: 1, run: summarizing(summary.mean)},
	"stddev":  {args: 1, run: summarizing(summary.deviation)},
}

// single is for a function that computes one value, or one of kind None.
func single(compute func(*Matcher, call) json.Value) func(*Matcher, call) operand {
	return func(m *Matcher, c call) operand { return m.result(compute(m, c)) }
}

func length(m *Matcher, c call) json.Value {
	n, ok := lengthOf(c.first.only())
	if c.first.source == listed {
		n, ok = len(c.first.values), true
	}
	if !m.spend(weight(c.first.only())) || !ok {
		return json.Value{}
	}
	return m.numbers.Int(int64(n))
}

func onlyValue(_ *Matcher, c call) operand {
	if len(c.first.values) != 1 {
		return operand{}
	}
	return operand{values: c.first.values}
}

func keys(m *Matcher, c call) operand {
	if len(c.first.values) <= 1 && c.first.only().Kind() != json.Object {
		return operand{}
	}
	start := len(m.values)
	for _, v := range c.first.values {
		for it := v.Items(0); v.Kind() == json.Object && m.spend(1) && it.Next(); {
			m.push(json.TextValue(it.Name))
		}
	}
	return m.since(start, listed)
}

func appended(m *Matcher, c call) operand {
	added := make([]json.Value, len(c.args)-1)
	for i := range added {
		o := m.argument(c, i+1)
		if added[i] = o.only(); o.isList() {
			added[i] = m.arrayOf(o.values)
		}
		if added[i].Kind() == json.None {
			return operand{}
		}
	}
	start := len(m.values)
	if !c.first.hasElements() {
		c.first.source = listed
	}
	for v := range c.first.elements {
		if m.push(v); !m.spend(1) {
			break
		}
	}
	for _, v := range added {
		m.push(v)
	}
	return m.since(start, listed)
}

func (m *Matcher) arrayOf(values []json.Value) json.Value {
	b := json.Builder{Allowance: m.Allowance}
	array := b.Begin(json.Array)
	for _, v := range values {
		if !m.spend(weight(v)) || !b.Add(v) {
			return json.Value{}
		}
	}
	return b.End(array, len(values))
}

func concat(m *Matcher, c call) json.Value {
	var text []byte
	for i := range c.args {
		v := c.first.only()
		if i > 0 {
			v = m.argument(c, i).only()
		}
		if v.Kind() != json.String || !m.spend(weight(v)) || !sysmem.Grow(m.Allowance, &text, v.Len()) {
			return json.Value{}
		}
		text = append(text, v.Text()...)
	}
	return json.TextValue(text)
}

func matching(whole bool) func(*Matcher, call) operand {
	return single(func(m *Matcher, c call) json.Value {
		return json.BoolValue(m.matches(c.expression, c.first.only(), m.argument(c, 1).only(), whole))
	})
}

func abs(m *Matcher, c call) json.Value {
	switch v := c.first.only(); {
	case v.Kind() == json.Float:
		return m.float(math.Abs(v.Float()))
	case v.Kind() == json.Integer && v.Int() != math.MinInt64:
		return m.numbers.Int(max(v.Int(), -v.Int()))
	}
	return json.Value{}
}

// toInteger rounds a number, and reports whether it is one within the range of an int64.
func toInteger(v json.Value, round func(float64) float64) (n int64, ok bool) {
	switch v.Kind() {
	case json.Integer:
		return v.Int(), true
	case json.Float:
		f := round(v.Float())
		return int64(f), f >= math.MinInt64 && f < -math.MinInt64
	}
	return 0, false
}

func rounding(round func(float64) float64) func(*Matcher, call) operand {
	return single(func(m *Matcher, c call) json.Value {
		if n, ok := toInteger(c.first.only(), round); ok {
			return m.numbers.Int(n)
		}
		return json.Value{}
	})
}

func index(m *Matcher, c call) operand {
	if n, ok := toInteger(m.argument(c, 1).only(), math.Trunc); ok {
		return m.element(c.first, int(n))
	}
	return operand{}
}

// element counts from the end if i is negative.
func (m *Matcher) element(o operand, i int) operand {
	count := len(o.values)
	if !o.isList() {
		count = o.only().Len()
	}
	if i < 0 {
		i += count
	}
	switch {
	case !o.hasElements() || i < 0 || i >= count:
		return operand{}
	case o.isList():
		return operand{values: o.values[i : i+1]}
	}
	return operand{values: m.result(o.only().At(i)).values}
}

type summary struct {
	numbers                 operand
	count, sum, least, most float64
}

func (s summary) mean() float64 { return s.sum / s.count }

// deviation is that of a whole population.
func (s summary) deviation() float64 {
	squares := 0.0
	for v := range s.numbers.elements {
		distance := v.Float() - s.mean()
		squares += float64(distance * distance)
	}
	return math.Sqrt(squares / s.count)
}

// summarizing is for a function of an array that has numbers, and nothing else.
func summarizing(pick func(summary) float64) func(*Matcher, call) operand {
	return single(func(m *Matcher, c call) json.Value {
		if !c.first.hasElements() {
			return json.Value{}
		}
		s := summary{numbers: c.first, least: math.Inf(1), most: math.Inf(-1)}
		for v := range c.first.elements {
			if !v.IsNumber() || !m.spend(1) {
				return json.Value{}
			}
			f := v.Float()
			s.count, s.sum, s.least, s.most = s.count+1, s.sum+f, min(s.least, f), max(s.most, f)
		}
		if s.count == 0 {
			return json.Value{}
		}
		return m.float(pick(s))
	})
}
