package expression

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// MaxScratch bounds the texts and lists that a Machine may make between resets.
const MaxScratch = 64 << 20

// ErrNotComparable is the error for putting a number and a text that is none in order.
var ErrNotComparable = resp.Error("SEARCH_NUMERIC_VALUE_INVALID Error converting string")

var (
	errNotNumber = resp.Error("SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value")
	errTooLarge  = resp.Errorf("SEARCH_LIMIT_OVER An expression makes more than %d bytes for one row", MaxScratch)
)

// A Machine evaluates expressions. The zero value is ready for use.
type Machine struct {
	// MatchedTerms is the List of the terms of the query that the current row matched, or missing.
	MatchedTerms Value
	// Reserve is asked before the machine grows. It may be nil.
	Reserve func(bytes int) error

	row     []Value
	lenient bool
	err     error
	stack   []Value // the arguments of the calls in progress
	// result has the outcome of the last operation. Values are passed by reference, as copies of them would cost more than most operations.
	result  Value
	buffers [][]float64 // of EvalColumns

	// What functions make is cut from these. When one is full a larger one follows, and earlier values keep the old one.
	bytes []byte
	items []Value
	lists [][]Value
	made  int
}

// Reset ends the life of the values that the machine has made, so that the next row reuses their memory.
func (m *Machine) Reset() {
	m.bytes, m.items, m.lists, m.made = m.bytes[:0], m.items[:0], m.lists[:0], 0
}

// Made returns the bytes of the values that the machine has made since Reset.
func (m *Machine) Made() int { return m.made }

// Eval returns the value of e for a row. The pointer is valid until the next call. The value lasts until Reset, and may borrow from the row.
func (m *Machine) Eval(e *Expression, row []Value) (*Value, error) {
	m.row, m.lenient, m.err = row, false, nil
	v := m.present(e.root)
	return v, m.err
}

// Admits reports whether the FILTER of an index takes a document. There a comparison with a missing
// property is false rather than an error, and any error leaves the document out.
func (m *Machine) Admits(e *Expression, row []Value) bool {
	m.Reset()
	m.row, m.lenient, m.err = row, true, nil
	v := m.present(e.root)
	return m.err == nil && v.IsTrue()
}

func (m *Machine) fail(err error) Value {
	if m.err == nil {
		m.err = err
	}
	return NullValue
}

// present evaluates a node whose value must not be Missing.
func (m *Machine) present(n *node) *Value {
	v := m.eval(n)
	if v.Kind == Missing {
		return m.failMissing(v.Text)
	}
	return v
}

func (m *Machine) failMissing(property string) *Value {
	m.result = m.fail(resp.Errorf("SEARCH_VALUE_NOT_FOUND Could not find the value for a parameter name, consider using EXISTS if applicable for %s", property))
	return &m.result
}

// tolerated evaluates an operand of a condition.
func (m *Machine) tolerated(n *node) *Value {
	if m.lenient {
		return m.eval(n)
	}
	return m.present(n)
}

func (m *Machine) number(f float64) *Value {
	m.result.Kind, m.result.Number, m.result.Text, m.result.more = Number, f, "", nil
	return &m.result
}

// eval returns a value that is valid until it is called again. One that is Missing has the name of the property as its text.
func (m *Machine) eval(n *node) *Value {
	switch n.operation {
	case opLiteral:
		return &n.literal
	case opProperty:
		if v := &m.row[n.place]; v.Kind != Missing {
			return v
		}
		m.result = Value{Text: n.name}
		return &m.result
	case opCall:
		return m.call(n)
	case opNot:
		return m.number(truth(!m.present(n.operands[0]).IsTrue()))
	case opArithmetic:
		a, leftOK := m.present(n.operands[0]).AsNumber()
		b, rightOK := m.present(n.operands[1]).AsNumber()
		if !leftOK || !rightOK {
			m.fail(errNotNumber)
		}
		return m.number(n.operator.apply(a, b))
	case opEquality, opOrder:
		return m.number(m.comparison(n))
	}
	holds := m.tolerated(n.operands[0]).IsTrue()
	if holds == (n.operation == opAnd) {
		holds = m.tolerated(n.operands[1]).IsTrue()
	}
	return m.number(truth(holds))
}

// remainder is math.Mod, which loops, but for whole numbers.
func remainder(a, b float64) float64 {
	const exact = 1 << 53
	if a > 0 && a < exact && b >= 1 && b < exact && a == math.Trunc(a) && b == math.Trunc(b) {
		return float64(int64(a) % int64(b))
	}
	return math.Mod(a, b)
}

func (m *Machine) comparison(n *node) float64 {
	left := m.tolerated(n.operands[0])
	if left.Kind == Missing {
		return 0
	}
	var kept Value
	if left == &m.result {
		kept = *left
		left = &kept
	}
	right := m.tolerated(n.operands[1])
	if right.Kind == Missing {
		return 0
	}
	order, comparable := Compare(left, right)
	if !comparable {
		if order = 1; n.operation == opOrder {
			m.fail(ErrNotComparable)
		}
	}
	return n.operator.apply(float64(order), 0)
}

func (m *Machine) call(n *node) *Value {
	if n.function.lazy != nil {
		return n.function.lazy(m, n.operands)
	}
	base := len(m.stack)
	for _, operand := range n.operands {
		v := m.present(operand)
		m.stack = append(m.stack, *v)
	}
	args := m.stack[base:]
	m.stack = m.stack[:base]
	for i := range min(n.function.texts, len(args)) {
		if args[i].Kind != Text {
			m.wrongType(n.name, args, i, "VALIDATE_ARG__STRING(v, 0)")
		}
	}
	if m.err != nil {
		return m.number(0)
	}
	m.result = n.function.call(m, args)
	return &m.result
}

// wrongType fails with Redis's words, which give the number of the type and the check that it failed.
func (m *Machine) wrongType(function string, args []Value, i int, check string) Value {
	code := [...]int{Null: 3, Number: 1, Text: 2, List: 5}[args[i].Kind]
	return m.fail(resp.Errorf("SEARCH_PARSE_ARGS Invalid type (%d) for argument %d in function '%s'. %s was false.", code, i, function, check))
}

// cut returns n items from the end of an arena, or nil after failing.
func cut[T any](m *Machine, arena *[]T, n int) []T {
	size := mem.SizeOf[T]()
	if m.made += n * size; m.made > MaxScratch {
		m.fail(errTooLarge)
		return nil
	}
	if cap(*arena)-len(*arena) < n || *arena == nil {
		capacity := max(n, 2*cap(*arena), 256/size)
		if m.Reserve != nil {
			if err := m.Reserve(capacity * size); err != nil {
				m.fail(err)
				return nil
			}
		}
		*arena = make([]T, 0, capacity)
	}
	start := len(*arena)
	*arena = (*arena)[:start+n]
	return (*arena)[start : start+n : start+n]
}

// text returns a copy of some bytes as a value.
func (m *Machine) text(b []byte) Value {
	kept := cut(m, &m.bytes, len(b))
	copy(kept, b)
	return TextValue(mem.String(kept))
}

// list returns items that last until Reset as a value.
func (m *Machine) list(items []Value) Value {
	header := cut(m, &m.lists, 1)
	if m.err != nil {
		return NullValue
	}
	header[0] = items
	return Value{Kind: List, more: &header[0]}
}
