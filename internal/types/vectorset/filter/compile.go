// Package filter is the language of VSIM's FILTER, which tests the JSON attributes of elements.
package filter

import (
	"bytes"
	"strings"
)

type operator uint8

const (
	opPush   operator = iota // a constant
	opSelect                 // the member that the constant names
	opOpen
	opClose
	opNot
	opPower
	opMultiply
	opDivide
	opModulo
	opAdd
	opSubtract
	opGreater
	opAtLeast
	opLess
	opAtMost
	opEqual
	opUnequal
	opIn
	opAnd
	opOr
)

// spellings has each operator before those that it starts with. Words need no space after them.
var spellings = []struct {
	text string
	op   operator
}{
	{"(", opOpen}, {")", opClose}, {"!=", opUnequal}, {"!", opNot}, {"not", opNot}, {"**", opPower}, {"*", opMultiply},
	{"/", opDivide}, {"%", opModulo}, {"+", opAdd}, {"-", opSubtract}, {">=", opAtLeast}, {">", opGreater}, {"<=", opAtMost},
	{"<", opLess}, {"==", opEqual}, {"in", opIn}, {"and", opAnd}, {"&&", opAnd}, {"or", opOr}, {"||", opOr},
}

var precedence = [...]int{
	opOr: 1, opAnd: 2, opGreater: 3, opAtLeast: 3, opLess: 3, opAtMost: 3, opEqual: 3, opUnequal: 3, opIn: 3,
	opAdd: 4, opSubtract: 4, opMultiply: 5, opDivide: 5, opModulo: 5, opPower: 6, opNot: 7,
}

// A step of a program works on a stack of values.
type step struct {
	op       operator
	constant value
}

// A Filter is a compiled expression, for one goroutine. It borrows its text.
type Filter struct {
	program []step
	stack   []value
}

// BytesPerChar bounds the memory that compiling takes for each byte of an expression.
const BytesPerChar = 512

// A SyntaxError is the text from the place of a mistake on, or all of it if the mistake has no one place.
type SyntaxError string

func (e SyntaxError) Error() string {
	return "ERR syntax error in FILTER expression near: " + string(e)
}

// Compile reads an expression, which ends at a zero byte if it has one.
func Compile(text []byte) (*Filter, error) {
	text, _, _ = bytes.Cut(text, []byte{0})
	c, r := compiler{}, reader{text: text}
	afterOperator := true
	for r.skipSpace(); !r.done(); r.skipSpace() {
		s, ok := r.token(afterOperator)
		if !ok && !r.done() {
			return nil, SyntaxError(text[r.at:])
		}
		c.take(s)
		c.broken = c.broken || !ok
		afterOperator = s.op > opSelect && s.op != opClose
	}
	c.flush(1)
	if c.broken || len(c.waiting) > 0 || c.depth != 1 {
		return nil, SyntaxError(text)
	}
	return &Filter{program: c.program}, nil
}

// A compiler turns tokens into postfix order. Like Redis it asks only that each operator has operands, not where they stand.
type compiler struct {
	program []step
	waiting []operator
	depth   int // of the stack, after the program so far
	broken  bool
}

func (c *compiler) take(s step) {
	switch s.op {
	case opPush, opSelect:
		c.program = append(c.program, s)
		c.depth++
	case opOpen:
		c.waiting = append(c.waiting, s.op)
	case opClose:
		c.flush(1)
		c.broken = c.broken || len(c.waiting) == 0
		c.waiting = c.waiting[:max(len(c.waiting)-1, 0)]
	case opPower: // It groups to the right.
		c.flush(precedence[s.op] + 1)
		c.waiting = append(c.waiting, s.op)
	default:
		c.flush(precedence[s.op])
		c.waiting = append(c.waiting, s.op)
	}
}

// flush emits the waiting operators that bind at least so tightly, back to an opening bracket.
func (c *compiler) flush(least int) {
	for n := len(c.waiting); n > 0 && precedence[c.waiting[n-1]] >= least; n-- {
		op := c.waiting[n-1]
		c.program, c.waiting = append(c.program, step{op: op}), c.waiting[:n-1]
		if op != opNot {
			c.depth--
		}
		c.broken = c.broken || c.depth < 1
	}
}

func isDigit(b byte) bool  { return b-'0' < 10 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }
func isSpace(b byte) bool  { return b == ' ' || b-'\t' < 5 }

func isNameChar(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' || b == '-' }

func isOperatorChar(b byte) bool { return isLetter(b) || strings.IndexByte("+-*%/!()<>=|&", b) >= 0 }

// token leaves the reader where Redis would report a mistake.
func (r *reader) token(afterOperator bool) (s step, ok bool) {
	switch first, second := r.peek(0), r.peek(1); {
	case isDigit(first) || first == '-' && afterOperator && isDigit(second) || first == '"' || first == '\'':
		s.constant, ok = r.literal()
	case first == '[':
		s.constant, ok = r.list()
	case first == '.' && (isNameChar(second) || second == 0):
		r.at++
		return step{opSelect, value{text: r.takeWhile(isNameChar)}}, true
	default:
		return r.operator()
	}
	return s, ok
}

func (r *reader) operator() (s step, ok bool) {
	rest := r.text[r.at:]
	if bytes.HasPrefix(rest, []byte("null")) && !isOperatorChar(r.peek(len("null"))) {
		r.at += len("null")
		return step{constant: value{kind: kindNull}}, true
	}
	for _, spelling := range spellings {
		if bytes.HasPrefix(rest, []byte(spelling.text)) {
			r.at += len(spelling.text)
			return step{op: spelling.op}, true
		}
	}
	r.takeWhile(isOperatorChar)
	return s, false
}

// literal reads a number or a string. A backslash protects the next byte of a string, and stays in it.
func (r *reader) literal() (v value, ok bool) {
	start := r.at
	switch first := r.peek(0); {
	case first == '"' || first == '\'':
		text, ok := r.quoted()
		return value{kind: kindText, text: text}, ok
	case first == '-':
		r.at++
	case !isDigit(first):
		return v, false
	}
	r.takeWhile(func(b byte) bool { return isDigit(b) || b == '.' || b|0x20 == 'e' })
	r.at = min(r.at, start+maxNumberLen+1)
	if v.number, ok = parseNumber(r.text[start:r.at]); r.at > start+maxNumberLen {
		r.at--
	}
	return v, ok
}

func (r *reader) list() (list value, ok bool) {
	list.kind = kindList
	for r.at++; !r.skipTo(']'); {
		item, ok := r.literal()
		if !ok {
			return list, false
		}
		list.items = append(list.items, item)
		if !r.skipTo(',') && r.peek(0) != ']' {
			return list, false
		}
	}
	return list, true
}
