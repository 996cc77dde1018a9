package jsonpath

import (
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/types/json"
)

type token struct {
	text string
	op   operator
}

// A token comes before any that starts it.
var (
	comparisons = []token{
		{"==", opEqual}, {"!=", opNotEqual}, {"<=", opLessOrEqual}, {"<", opLess}, {">=", opGreaterOrEqual}, {">", opGreater},
		{"=~", opMatches}, {"in", opIn}, {"nin", opNotIn}, {"subsetof", opSubsetOf}, {"anyof", opAnyOf}, {"noneof", opNoneOf},
		{"sizeof", opSize}, {"size", opSize}, {"empty", opEmpty},
	}
	sumTokens     = []token{{"+", opAdd}, {"-", opSubtract}}
	productTokens = []token{{"*", opMultiply}, {"/", opDivide}, {"%", opRemainder}}
	signTokens    = []token{{"+", opPlus}, {"-", opNegate}}
)

func (c *compiler) eatAny(tokens []token) (op operator, ok bool) {
	for _, t := range tokens {
		if c.eat(t.text) {
			return t.op, true
		}
	}
	return 0, false
}

// nest comes before each level of the syntax tree. Whoever calls it defers leave.
func (c *compiler) nest() {
	if c.depth++; c.depth > MaxNesting {
		c.fail("the path is nested more than " + strconv.Itoa(MaxNesting) + " deep")
	}
}

func (c *compiler) leave(depth int) { c.depth = depth }

func (c *compiler) or() *expression {
	defer c.leave(c.depth)
	c.nest()
	return c.list("||", opOr, func() *expression { return c.list("&&", opAnd, c.condition) })
}

func (c *compiler) list(separator string, op operator, item func() *expression) *expression {
	first := item()
	if !c.eat(separator) {
		return first
	}
	e := &expression{op: op, args: []*expression{first, item()}}
	for c.eat(separator) {
		e.args = append(e.args, item())
	}
	return e
}

func (c *compiler) condition() *expression {
	if c.eat("!") {
		defer c.leave(c.depth)
		c.nest()
		return &expression{op: opNot, args: []*expression{c.condition()}}
	}
	left := c.sum()
	op, ok := c.eatAny(comparisons)
	if !ok {
		return left
	}
	e := &expression{op: op, args: []*expression{left, c.sum()}}
	if op == opMatches {
		c.preparePattern(e, false)
	}
	return e
}

func (c *compiler) sum() *expression {
	return c.chain(sumTokens, func() *expression { return c.chain(productTokens, c.factor) })
}

func (c *compiler) chain(tokens []token, operand func() *expression) *expression {
	defer c.leave(c.depth)
	for e := operand(); ; c.nest() {
		op, ok := c.eatAny(tokens)
		if !ok {
			return e
		}
		e = &expression{op: op, args: []*expression{e, operand()}}
	}
}

func (c *compiler) factor() *expression {
	if c.peek() != '-' || !isDigit(c.byteAt(c.at+1)) {
		if op, ok := c.eatAny(signTokens); ok {
			return &expression{op: op, args: []*expression{c.primary()}}
		}
	}
	return c.primary()
}

func (c *compiler) primary() *expression {
	if c.eat("(") {
		e := c.or()
		c.need(")", wantsOperator)
		return e
	}
	defer c.leave(c.depth)
	var e *expression
	switch {
	case c.eat("@"):
		e = &expression{op: opCurrent, steps: c.steps(nil)}
	case c.eat("$"):
		e = &expression{op: opRoot, steps: c.steps(nil)}
	case c.isCall():
		e = c.call(nil)
	default:
		e = &expression{op: opLiteral, literal: []json.Value{c.literal()}}
	}
	if c.eat("~") {
		return &expression{op: opCall, function: functions["keys"], args: []*expression{e}}
	}
	for c.eat(".") {
		e = c.call([]*expression{e})
	}
	return e
}

// call reads a function's name and the rest of its arguments. One that is unknown, or gets too few or many, gives nothing.
func (c *compiler) call(args []*expression) *expression {
	c.nest()
	c.peek()
	name := c.span(isWordByte)
	c.need("(", wantsName)
	for first := true; c.err == nil && !c.eat(")"); first = false {
		if !first {
			c.need(",", wantsOperator)
		}
		args = append(args, c.sum())
	}
	e := &expression{op: opCall, function: functions[name], args: args, isFixed: !slices.ContainsFunc(args, usesItem)}
	switch f := e.function; {
	case f.run == nil || len(args) < f.args || len(args) > f.args && !f.variadic:
		e.function, e.args = function{}, nil
	case name == "match" || name == "search":
		c.preparePattern(e, name == "match")
	}
	return e
}

// literal reads a value. It is JSON, but for the form of strings and numbers.
func (c *compiler) literal() json.Value {
	switch b := c.peek(); {
	case b == '[' || b == '{':
		return c.container(new(json.Builder))
	case b == '"' || b == '\'':
		return json.TextValue([]byte(c.quoted()))
	case b == '-' || isDigit(b):
		return c.number()
	case c.eat("true"), c.eat("false"):
		return json.BoolValue(b == 't')
	case !c.eat("null"):
		c.expected(wantsTerm)
	}
	return json.NullValue()
}

func (c *compiler) number() json.Value {
	var room json.Numbers
	start := c.at
	text := c.whole()
	if c.byteAt(c.at) == '.' && isDigit(c.byteAt(c.at+1)) {
		c.at++
		c.span(isDigit)
		text = c.text[start:c.at]
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return room.Int(n)
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		c.expected(wantsNumber)
		f = 0
	}
	return room.Float(f)
}

func (c *compiler) container(b *json.Builder) json.Value {
	defer c.leave(c.depth)
	kind, closer := json.Array, "]"
	if !c.eat("[") && c.eat("{") {
		kind, closer = json.Object, "}"
	}
	c.nest()
	open, count := b.Begin(kind), 0
	for ; c.err == nil && !c.eat(closer); count++ {
		if count > 0 {
			c.need(",", wantsOperator)
		}
		if kind == json.Object {
			b.Name([]byte(c.quoted()))
			c.need(":", wantsOperator)
		}
		if next := c.peek(); next == '[' || next == '{' {
			c.container(b)
		} else {
			b.Add(c.literal())
		}
	}
	return b.End(open, count)
}

func usesItem(e *expression) bool {
	return e.op == opCurrent || !e.isFixed && slices.ContainsFunc(e.args, usesItem)
}
