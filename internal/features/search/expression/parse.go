// Package expression is the language of APPLY and FILTER, in aggregations and in the definition of an index.
//
// An Expression does not change, so cores may share it. Each evaluates it with a Machine of its own.
package expression

import (
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// The limits of an expression.
const (
	MaxLength = 256 << 10
	// MaxDepth bounds parentheses, calls, and chains of ! and ^.
	MaxDepth = 256
	MaxNodes = 16384
)

// An Expression is a parsed expression.
type Expression struct {
	root       *node
	properties []string
	operands   int
	usesTerms  bool
}

type operation uint8

const (
	opLiteral operation = iota
	opProperty
	opCall
	opNot
	opArithmetic
	opEquality
	opOrder
	opAnd
	opOr
)

type node struct {
	operation operation
	name      string // of the property, operator or function
	literal   Value
	place     int // of a property in the row
	function  *function
	operator  operator
	operands  []*node
}

// Parse reads an expression. Its errors are worded as replies.
func Parse(text string) (*Expression, error) {
	if len(text) > MaxLength {
		return nil, resp.Errorf("SEARCH_LIMIT_OVER Expression is longer than %d bytes", MaxLength)
	}
	p := parser{scanner: scanner{text: strings.Clone(text)}, expression: &Expression{}, places: map[string]int{}}
	p.advance()
	p.expression.root = p.binary(0)
	if p.kind != tokenEnd {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.expression, nil
}

// Properties returns the names of the properties that e reads, without their @, each once, in the order of their first mention.
// A row has their values in this order.
func (e *Expression) Properties() []string { return e.properties }

// Operands returns how many e has, which is a measure of its cost.
func (e *Expression) Operands() int { return e.operands }

// UsesMatchedTerms reports whether e needs Machine.MatchedTerms.
func (e *Expression) UsesMatchedTerms() bool { return e.usesTerms }

// Summary names the outermost operation, as FT.PROFILE does.
func (e *Expression) Summary() string {
	switch n := e.root; n.operation {
	case opLiteral:
		if n.literal.Kind == Number {
			return string(AppendNumber([]byte("Literal "), n.literal.Number))
		}
		return "Literal " + n.literal.Text
	case opProperty:
		return "Property " + n.name
	case opCall:
		return "Function " + n.name
	case opNot:
		return "Inverted"
	case opArithmetic:
		return "Operator " + n.name
	default:
		return "Predicate " + n.name
	}
}

type parser struct {
	scanner
	expression *Expression
	places     map[string]int
	depth      int
	err        error
}

// fail records the first error, and ends the input so that the parser unwinds.
func (p *parser) fail(format string, args ...any) *node {
	if p.err == nil {
		p.err = resp.Errorf(format, args...)
	}
	p.at, p.token = len(p.text), token{}
	return &node{}
}

func (p *parser) unexpected() *node {
	return p.fail("SEARCH_EXPR Syntax error at offset %d near '%s'", p.offset, p.lastWord)
}

func (p *parser) accept(operator string) bool {
	if p.kind != tokenOperator || p.token.text != operator {
		return false
	}
	p.advance()
	return true
}

// How tightly operators bind. ! is looser than a comparison, so !@a==1 negates the comparison.
const (
	bindsOr = iota + 1
	bindsAnd
	bindsComparison
	bindsSum
	bindsProduct
	bindsPower
)

type operator struct {
	binds     int
	operation operation
	// apply takes numbers that are not NaN. A comparison of other values applies it to their order and 0.
	apply func(a, b float64) float64
}

var operators = map[string]operator{
	"||": {bindsOr, opOr, func(a, b float64) float64 { return truth(a != 0 || b != 0) }},
	"&&": {bindsAnd, opAnd, func(a, b float64) float64 { return truth(a != 0 && b != 0) }},
	"==": {bindsComparison, opEquality, func(a, b float64) float64 { return truth(a == b) }},
	"!=": {bindsComparison, opEquality, func(a, b float64) float64 { return truth(a != b) }},
	"<":  {bindsComparison, opOrder, func(a, b float64) float64 { return truth(a < b) }},
	"<=": {bindsComparison, opOrder, func(a, b float64) float64 { return truth(a <= b) }},
	">":  {bindsComparison, opOrder, func(a, b float64) float64 { return truth(a > b) }},
	">=": {bindsComparison, opOrder, func(a, b float64) float64 { return truth(a >= b) }},
	"+":  {bindsSum, opArithmetic, func(a, b float64) float64 { return a + b }},
	"-":  {bindsSum, opArithmetic, func(a, b float64) float64 { return a - b }},
	"*":  {bindsProduct, opArithmetic, func(a, b float64) float64 { return a * b }},
	"/":  {bindsProduct, opArithmetic, func(a, b float64) float64 { return a / b }},
	"%":  {bindsProduct, opArithmetic, remainder},
	"^":  {bindsPower, opArithmetic, math.Pow},
}

// binary reads operands joined by operators that bind tighter than outer.
func (p *parser) binary(outer int) *node {
	if p.depth++; p.depth > MaxDepth {
		return p.fail("SEARCH_LIMIT_OVER Expression nests more than %d deep", MaxDepth)
	}
	left := p.operand()
	for previous := 0; p.kind == tokenOperator; {
		name := p.token.text
		operator := operators[name]
		if operator.binds <= outer {
			break
		}
		if operator.binds == bindsComparison && previous == bindsComparison {
			return p.unexpected()
		}
		previous = operator.binds
		p.advance()
		right := p.binary(min(operator.binds, bindsPower-1)) // ^ groups to the right
		left = &node{operation: operator.operation, name: name, operator: operator, operands: []*node{left, right}}
	}
	p.depth--
	return left
}

func (p *parser) operand() *node {
	if p.expression.operands++; p.expression.operands > MaxNodes {
		return p.fail("SEARCH_LIMIT_OVER Expression has more than %d operands", MaxNodes)
	}
	t := p.token
	switch {
	case p.accept("("):
		return p.closed(p.binary(0))
	case p.accept("!"):
		negated := p.binary(bindsAnd)
		if negated.operation == opNot {
			return negated.operands[0]
		}
		return &node{operation: opNot, operands: []*node{negated}}
	case t.kind == tokenEnd || t.kind == tokenOperator:
		return p.unexpected()
	}
	p.advance()
	switch {
	case t.kind == tokenNumber:
		return &node{literal: NumberValue(t.number)}
	case t.kind == tokenText:
		return &node{literal: TextValue(unquote(t.text))}
	case t.kind == tokenProperty:
		return p.property(t.text)
	case p.accept("("):
		return p.call(t.text)
	case t.text == "NULL":
		return &node{literal: NullValue}
	case p.kind != tokenEnd && p.kind != tokenOperator:
		return p.fail("SEARCH_EXPR Syntax error at offset %d near '%s': Unknown symbol '%s'", p.offset, p.lastWord, t.text)
	}
	return p.fail("SEARCH_EXPR Unknown symbol '%s'", t.text)
}

func (p *parser) closed(n *node) *node {
	if !p.accept(")") {
		return p.unexpected()
	}
	return n
}

func (p *parser) property(name string) *node {
	e := p.expression
	place, known := p.places[name]
	if !known {
		place = len(e.properties)
		p.places[name] = place
		e.properties = append(e.properties, name)
	}
	return &node{operation: opProperty, name: name, place: place}
}

func (p *parser) call(name string) *node {
	n := &node{operation: opCall, name: strings.ToLower(name)}
	if !p.accept(")") {
		for more := true; more; more = p.accept(",") {
			n.operands = append(n.operands, p.binary(0))
		}
		p.closed(n)
	}
	n.function = functions[n.name]
	switch f, given := n.function, len(n.operands); {
	case f == nil:
		return p.fail("SEARCH_EXPR Unknown function name '%s'", name)
	case given >= f.least && given <= f.most:
		p.expression.usesTerms = p.expression.usesTerms || n.name == "matched_terms"
		return n
	case f.least == f.most:
		return p.fail("SEARCH_EXPR Function '%s' expects %d arguments, but got %d", name, f.least, given)
	default:
		return p.fail("SEARCH_EXPR Function '%s' expects between %d and %d arguments, but got %d", name, f.least, f.most, given)
	}
}
