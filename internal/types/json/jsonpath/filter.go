package jsonpath

import (
	"bytes"
	"cmp"
	"math"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/types/json"
)

// An operand is what an expression gives. With no values, it is what RFC 9535 calls Nothing.
type operand struct {
	values []json.Value
	source source
}

type source uint8

const (
	selected source = iota // from the document
	computed               // one value
	listed                 // by keys or append: a list, however long
)

// only returns the value of an operand that has just one, or else one of kind None.
func (o operand) only() json.Value {
	if len(o.values) != 1 || o.source == listed {
		return json.Value{}
	}
	return o.values[0]
}

// isList reports whether the operand's own values are the elements that it stands for.
func (o operand) isList() bool { return o.source == listed || len(o.values) > 1 }

func (o operand) hasElements() bool { return o.isList() || o.only().Kind() == json.Array }

// elements yields those of an operand that hasElements.
func (o operand) elements(yield func(json.Value) bool) {
	if !o.isList() {
		o.only().Elements(yield)
		return
	}
	for _, v := range o.values {
		if !yield(v) {
			return
		}
	}
}

func (m *Matcher) since(start int, s source) operand {
	return operand{m.values[start:len(m.values):len(m.values)], s}
}

func (m *Matcher) result(v json.Value) operand {
	start := len(m.values)
	if v.Kind() != json.None {
		m.push(v)
	}
	return m.since(start, computed)
}

func (m *Matcher) float(f float64) json.Value {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return json.Value{}
	}
	return m.numbers.Float(f)
}

// project returns what a projection computes. Several selected values are one result.
func (m *Matcher) project(e *expression) []json.Value {
	m.numbers = m.numbers[:0]
	o := m.evaluate(e, m.root)
	if o.source != listed && len(o.values) > 1 {
		o = m.result(m.arrayOf(o.values))
	}
	return o.values
}

func (m *Matcher) evaluate(e *expression, current json.Value) operand {
	switch e.op {
	case opLiteral:
		return operand{e.literal, computed}
	case opRoot:
		current = m.root
		fallthrough
	case opCurrent:
		start := len(m.values)
		m.walk(e.steps, current)
		return m.since(start, selected)
	}
	switch m.spend(1); {
	case e.op == opCall && e.function.run == nil:
		return operand{}
	case e.op == opCall:
		return m.call(e, current)
	case e.op >= opOr:
		return m.result(json.BoolValue(m.test(e, current)))
	}
	left := m.evaluate(e.args[0], current).only()
	switch {
	case !left.IsNumber():
		return operand{}
	case e.op == opPlus:
		return m.result(left)
	case e.op == opNegate:
		return m.result(m.calculate(opMultiply, left, m.numbers.Int(-1)))
	}
	return m.result(m.calculate(e.op, left, m.evaluate(e.args[1], current).only()))
}

func (m *Matcher) call(e *expression, current json.Value) operand {
	if v, known := m.fixed[e]; known {
		return m.result(v)
	}
	work := m.work
	o := e.function.run(m, call{e, m.evaluate(e.args[0], current), current})
	const worthKeeping = 16
	if v := o.only(); e.isFixed && work-m.work > worthKeeping && o.source == computed && v.IsNumber() {
		if m.fixed == nil {
			m.fixed = map[*expression]json.Value{}
		}
		m.fixed[e] = v.Clone()
	}
	return o
}

// calculate keeps integers as such, but in a division or an overflow.
func (m *Matcher) calculate(op operator, a, b json.Value) json.Value {
	if !b.IsNumber() {
		return json.Value{}
	}
	if a.Kind() == json.Integer && b.Kind() == json.Integer {
		if n, fits := calculateInts(op, a.Int(), b.Int()); fits {
			return m.numbers.Int(n)
		}
	}
	switch x, y := a.Float(), b.Float(); op {
	case opAdd:
		return m.float(x + y)
	case opSubtract:
		return m.float(x - y)
	case opMultiply:
		return m.float(x * y)
	case opDivide:
		return m.float(x / y)
	default:
		return m.float(math.Mod(x, y))
	}
}

func calculateInts(op operator, a, b int64) (result int64, fits bool) {
	switch {
	case op == opAdd:
		return json.AddInts(a, b)
	case op == opSubtract:
		return a - b, (a-b < a) == (b > 0)
	case op == opMultiply:
		return json.MultiplyInts(a, b)
	case op == opRemainder && b != 0:
		return a % b, true
	}
	return 0, false
}

func (m *Matcher) test(e *expression, current json.Value) bool {
	switch e.op {
	case opOr, opAnd:
		for _, arg := range e.args {
			if m.test(arg, current) == (e.op == opOr) {
				return e.op == opOr
			}
		}
		return e.op == opAnd
	case opNot:
		return !m.test(e.args[0], current)
	}
	if m.spend(1); e.op < opOr {
		// What is selected only has to exist.
		o := m.evaluate(e, current)
		return len(o.values) > 0 && (o.source != computed || o.only().Kind() != json.Bool || o.only().Bool())
	}
	left, right := m.evaluate(e.args[0], current), m.evaluate(e.args[1], current)
	switch e.op {
	case opNotEqual:
		return !m.anyPair(opEqual, e, left, right)
	case opIn, opNotIn:
		found := false
		for _, v := range left.values {
			found = found || m.contains(right, v)
		}
		return found == (e.op == opIn)
	case opSubsetOf:
		return m.relates(left, right, true)
	case opAnyOf, opNoneOf:
		return m.relates(left, right, false) == (e.op == opAnyOf)
	}
	return m.anyPair(e.op, e, left, right)
}

// anyPair reports whether a comparison holds for some value of each side.
func (m *Matcher) anyPair(op operator, e *expression, left, right operand) bool {
	for _, a := range left.values {
		for _, b := range right.values {
			if !m.spend(weight(a)) {
				return false
			}
			if m.holds(op, e, a, b) {
				return true
			}
		}
	}
	return false
}

// weight is about the work of going through a value, but for what lies deeper in a large one.
func weight(v json.Value) int {
	if v.Kind() < json.String {
		return 1
	}
	return 1 + max(v.Len(), v.PackedBytes())/8
}

func (m *Matcher) holds(op operator, e *expression, a, b json.Value) bool {
	switch op {
	case opEqual:
		return m.equal(a, b)
	case opMatches:
		return m.matches(e, a, b, false)
	case opSize:
		length, ok := lengthOf(a)
		return ok && b.IsNumber() && float64(length) == math.Trunc(b.Float())
	case opEmpty:
		return a.Kind() >= json.String && b.Kind() == json.Bool && (a.Len() == 0) == b.Bool()
	}
	order, ok := compare(a, b)
	return ok && (order < 0 && op <= opLessOrEqual || order > 0 && op >= opGreater || order == 0 && (op == opLessOrEqual || op == opGreaterOrEqual))
}

// compare orders two numbers, strings, booleans or nulls.
func compare(a, b json.Value) (order int, ok bool) {
	switch kind := a.Kind(); {
	case kind == json.Integer && b.Kind() == json.Integer:
		return cmp.Compare(a.Int(), b.Int()), true
	case a.IsNumber() && b.IsNumber():
		return cmp.Compare(a.Float(), b.Float()), true
	case kind != b.Kind() || a.IsContainer():
		return 0, false
	case kind == json.String:
		return bytes.Compare(a.Text(), b.Text()), true
	case a.Bool() == b.Bool():
		return 0, true
	case a.Bool():
		return 1, true
	}
	return -1, true
}

// equal is json.Equal, but 1 equals 1.0.
func (m *Matcher) equal(a, b json.Value) bool {
	if a.IsNumber() {
		order, ok := compare(a, b)
		return ok && order == 0
	}
	var c json.Comparison
	same := c.Equal(a, b)
	return m.spend(c.Work) && same
}

func lengthOf(v json.Value) (length int, ok bool) {
	if v.Kind() == json.String {
		return utf8.RuneCount(v.Text()), true
	}
	return v.Len(), v.IsContainer()
}

func (m *Matcher) contains(list operand, v json.Value) bool {
	if !list.hasElements() {
		return false
	}
	for element := range list.elements {
		if !m.spend(weight(v)) || m.equal(v, element) {
			return true
		}
	}
	return false
}

// relates reports whether all elements on the left, or else any, are on the right. Of several selected arrays, one is enough.
func (m *Matcher) relates(left, right operand, all bool) bool {
	if left.source != listed && len(left.values) > 1 {
		for i := range left.values {
			if m.relates(operand{values: left.values[i : i+1]}, right, all) {
				return true
			}
		}
		return false
	}
	if !left.hasElements() {
		return false
	}
	for element := range left.elements {
		if !m.spend(1) || m.contains(right, element) != all {
			return !all
		}
	}
	return all
}
