package filter

import (
	"bytes"
	"math"
)

type kind uint8

const (
	kindNumber kind = iota // also true and false
	kindText
	kindNull
	kindList  // in the expression: items
	kindArray // in the attributes: text, which is sound
)

type value struct {
	kind   kind
	number float64
	text   []byte
	items  []value
}

// toNumber is zero for whatever is no number and spells none.
func (v *value) toNumber() float64 {
	if v.kind == kindText {
		number, _ := parseNumber(v.text)
		return number
	}
	return v.number
}

func (v *value) isTrue() bool {
	return v.number != 0 || v.kind == kindText && len(v.text) > 0 || v.kind >= kindList
}

func (v *value) equals(other *value) bool {
	switch {
	case v.kind == kindText && other.kind == kindText:
		return bytes.Equal(v.text, other.text)
	case v.kind == kindNull || other.kind == kindNull:
		return v.kind == other.kind
	}
	return v.toNumber() == other.toNumber()
}

func (v *value) contains(part *value) bool {
	for i := range v.items {
		if part.equals(&v.items[i]) {
			return true
		}
	}
	if v.kind == kindArray {
		r := reader{v.text, 1}
		for more := !r.skipTo(']'); more; more = r.skipTo(',') {
			if item, _ := r.value(); part.equals(&item) {
				return true
			}
		}
	}
	return v.kind == kindText && part.kind == kindText && bytes.Contains(v.text, part.text)
}

func member(attributes, wanted []byte) (value, bool) {
	r := reader{text: attributes}
	for name, ok := r.firstMember(); ok && len(wanted) > 0; name, ok = r.nextMember() {
		if bytes.Equal(name, wanted) {
			return r.value()
		}
	}
	return value{}, false
}

// Match reports whether attributes pass. They fail if they lack any member that the expression names.
func (f *Filter) Match(attributes []byte) bool {
	stack := f.stack[:0]
	for i := range f.program {
		switch s, top := &f.program[i], len(stack)-1; s.op {
		case opPush:
			stack = append(stack, s.constant)
			f.stack = stack
		case opSelect:
			v, ok := member(attributes, s.constant.text)
			if !ok {
				return false
			}
			stack = append(stack, v)
			f.stack = stack
		case opNot:
			stack[top] = value{number: oneIf(!stack[top].isTrue())}
		default:
			stack[top-1] = value{number: apply(s.op, &stack[top-1], &stack[top])}
			stack = stack[:top]
		}
	}
	return stack[0].isTrue()
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func apply(op operator, a, b *value) float64 {
	switch op {
	case opEqual, opUnequal:
		return oneIf(a.equals(b) == (op == opEqual))
	case opIn:
		return oneIf(b.contains(a))
	case opAnd:
		return oneIf(a.isTrue() && b.isTrue())
	case opOr:
		return oneIf(a.isTrue() || b.isTrue())
	}
	switch x, y := a.toNumber(), b.toNumber(); op {
	case opPower:
		return math.Pow(x, y)
	case opMultiply:
		return x * y
	case opDivide:
		return x / y
	case opModulo:
		return modulo(x, y)
	case opAdd:
		return x + y
	case opSubtract:
		return x - y
	case opGreater:
		return oneIf(x > y)
	case opAtLeast:
		return oneIf(x >= y)
	case opLess:
		return oneIf(x < y)
	default:
		return oneIf(x <= y)
	}
}

// modulo is math.Mod, which is slow, with a short cut for counting numbers.
func modulo(x, y float64) float64 {
	if a, b := uint32(x), uint32(y); float64(a) == x && float64(b) == y && a > 0 && b > 0 {
		return float64(a % b)
	}
	return math.Mod(x, y)
}
