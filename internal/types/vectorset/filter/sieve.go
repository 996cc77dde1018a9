package filter

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/table"
)

// A Key stands for the value of a member in four bytes, so that a column of them can be tested at memory's speed.
// From the lowest up:
//
//	Missing | hashes of texts that count as zero | negative numbers | arrays | zero and null | positive numbers
//
// Different values may share a Key, so a test of keys can only rule elements out.
type Key = uint32

// Missing is the Key of a member that is not there, or cannot be read.
const Missing Key = 0

const (
	firstTextKey Key = 1
	lastTextKey  Key = 1<<23 - 2
	arrayKey     Key = zeroKey - 1
	zeroKey      Key = 1 << 31
)

func numberKey(number float64) Key {
	bits := math.Float32bits(float32(number))
	switch {
	case number > 0:
		return zeroKey + max(bits, 1)
	case number < 0:
		return arrayKey - max(bits&^(1<<31), 1)
	case number == 0:
		return zeroKey
	}
	return arrayKey // NaN is true, and in no range.
}

func (v *value) key() Key {
	number := v.toNumber()
	switch {
	case v.kind == kindText && number == 0:
		return firstTextKey + Key(table.Hash(v.text)>>32)%lastTextKey
	case v.kind >= kindList:
		return arrayKey
	}
	return numberKey(number)
}

// Keys yields the members of attributes in order. Of those with one name, only the first counts.
func Keys(attributes []byte, yield func(name []byte, key Key)) {
	r := reader{text: attributes}
	for name, ok := r.firstMember(); ok; name, ok = r.nextMember() {
		ahead, key := r, Missing
		if v, ok := ahead.value(); ok {
			key = v.key()
		}
		yield(name, key)
	}
}

// A Sieve is a test of keys that all attributes pass if they match a Filter. Nil passes everything.
type Sieve struct {
	// A leaf passes the keys of a member that are at most Span above Low.
	Name      []byte
	Low, Span Key
	// Any other passes what both of these do, or either.
	Left, Right *Sieve
	Either      bool

	leaves int
}

// maxLeaves keeps a Sieve cheaper than the Filter.
const maxLeaves = 32

func between(name []byte, low, high Key) *Sieve {
	return &Sieve{Name: name, Low: low, Span: high - low, leaves: 1}
}

func both(a, b *Sieve) *Sieve {
	switch {
	case a == nil:
		return b
	case b == nil || a.leaves+b.leaves > maxLeaves:
		return a
	}
	return &Sieve{Left: a, Right: b, leaves: a.leaves + b.leaves}
}

func either(a, b *Sieve) *Sieve {
	if a == nil || b == nil || a.leaves+b.leaves > maxLeaves {
		return nil
	}
	return &Sieve{Left: a, Right: b, Either: true, leaves: a.leaves + b.leaves}
}

// countsAs passes the values that count as a number from low to high.
func countsAs(name []byte, low, high float64) *Sieve {
	if !(low <= 0 && high >= 0) {
		return between(name, numberKey(low), numberKey(high))
	}
	return either(between(name, min(numberKey(low), arrayKey), numberKey(high)), between(name, firstTextKey, lastTextKey))
}

func equalTo(name []byte, v *value) *Sieve {
	number := v.toNumber()
	if v.kind == kindText && number == 0 {
		return either(between(name, v.key(), v.key()), between(name, arrayKey, zeroKey))
	}
	return countsAs(name, number, number)
}

// An operand is what is known of a value on the stack before there are attributes.
type operand struct {
	*step        // if it is a constant or a member
	sieve *Sieve // passes the attributes that make it true
}

func (o operand) is(op operator) bool { return o.step != nil && o.op == op }

// Sieve returns as fine a one as the comparisons of members with constants allow.
func (f *Filter) Sieve() *Sieve {
	var stack []operand
	for i := range f.program {
		switch s, top := &f.program[i], len(stack)-1; s.op {
		case opPush:
			stack = append(stack, operand{step: s})
		case opSelect:
			name := s.constant.text
			stack = append(stack, operand{s, either(between(name, firstTextKey, arrayKey), between(name, zeroKey+1, math.MaxUint32))})
		case opNot:
			if o := stack[top]; o.is(opSelect) {
				stack[top] = operand{sieve: countsAs(o.constant.text, 0, 0)}
			} else {
				stack[top] = operand{}
			}
		default:
			stack[top-1] = operand{sieve: combine(s.op, stack[top-1], stack[top])}
			stack = stack[:top]
		}
	}
	return stack[0].sieve
}

var mirrored = [opOr]operator{opGreater: opLess, opAtLeast: opAtMost, opLess: opGreater, opAtMost: opAtLeast, opEqual: opEqual}

func combine(op operator, a, b operand) *Sieve {
	switch {
	case op == opAnd:
		return both(a.sieve, b.sieve)
	case op == opOr:
		return either(a.sieve, b.sieve)
	case a.is(opSelect) && b.is(opPush):
		return compare(a.constant.text, op, &b.constant)
	case a.is(opPush) && b.is(opSelect):
		return compare(b.constant.text, mirrored[op], &a.constant)
	}
	return nil
}

func compare(name []byte, op operator, v *value) (sieve *Sieve) {
	number := v.toNumber()
	switch op {
	case opGreater, opAtLeast:
		return countsAs(name, number, math.Inf(1))
	case opLess, opAtMost:
		return countsAs(name, math.Inf(-1), number)
	case opEqual:
		return equalTo(name, v)
	case opIn:
		for i := range v.items {
			if next := equalTo(name, &v.items[i]); i == 0 {
				sieve = next
			} else {
				sieve = either(sieve, next)
			}
		}
	}
	return sieve
}
