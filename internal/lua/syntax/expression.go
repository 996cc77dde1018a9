package syntax

// binding says how tightly each binary operator holds its operands.
var binding = map[string]int{
	"or": 1, "and": 2,
	"<": 3, ">": 3, "<=": 3, ">=": 3, "==": 3, "~=": 3,
	"..": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6, "^": 8,
}

const unaryBinding = 7

func (p *parser) expression() Expr { return p.tighterThan(0) }

func (p *parser) expressions() []Expr {
	list := []Expr{p.expression()}
	for p.accept(",") {
		list = Append(p.admit, list, p.expression())
	}
	return list
}

// lengthenChain counts one more link of a chain, which has that many now.
func (p *parser) lengthenChain(links int) {
	p.height++
	if links > shortChain {
		p.charge(linkBytes)
	}
	if p.height > maxHeight {
		p.fail("function or expression too complex")
	}
}

// tighterThan parses an expression up to the first operator that binds no more than floor.
func (p *parser) tighterThan(floor int) Expr {
	p.descend()
	e := p.unary()
	for links := 1; binding[p.token.kind] > floor; links++ {
		op := p.token.kind
		rightFloor := binding[op]
		if op == ".." || op == "^" { // These group to the right.
			rightFloor--
		}
		p.advance()
		p.lengthenChain(links)
		right := p.tighterThan(rightFloor)
		e = fold(&Binary{op, e, right, p.lastLine})
	}
	p.nesting--
	return e
}

// fold works out simple arithmetic on two numerals.
func fold(e *Binary) Expr {
	x, leftIsNumber := e.Left.(Number)
	y, rightIsNumber := e.Right.(Number)
	if leftIsNumber && rightIsNumber {
		switch e.Op {
		case "+":
			return x + y
		case "-":
			return x - y
		case "*":
			return x * y
		case "/":
			return x / y
		}
	}
	return e
}

func (p *parser) unary() Expr {
	op := p.token.kind
	if !p.accept("not") && !p.accept("-") && !p.accept("#") {
		return p.simple()
	}
	operand := p.tighterThan(unaryBinding)
	if n, ok := operand.(Number); ok && op == "-" {
		return -n
	}
	return &Unary{op, operand, p.lastLine}
}

func (p *parser) simple() Expr {
	switch value := p.token.value; {
	case p.accept(kindNumber), p.accept(kindString):
		return value
	case p.accept("nil"):
		return Nil{}
	case p.accept("true"):
		return Bool(true)
	case p.accept("false"):
		return Bool(false)
	case p.at("..."):
		if !p.scope.function.Vararg {
			p.fail("cannot use '...' outside a vararg function")
		}
		p.scope.function.UsesDots = true
		p.advance()
		return Vararg{}
	case p.at("{"):
		return p.table()
	case p.accept("function"):
		return p.function(p.line, false)
	}
	return p.suffixed()
}

func (p *parser) primary() Expr {
	if p.at(kindName) {
		return p.variable()
	}
	line := p.line
	if !p.accept("(") {
		p.fail("unexpected symbol")
	}
	inner := p.expression()
	p.expectClosing(")", "(", line)
	return Paren{inner}
}

// suffixed parses a primary expression with any indexing and calls after it.
func (p *parser) suffixed() Expr {
	e := p.primary()
	for links := 1; ; links++ {
		switch {
		case p.accept("."):
			key := String(p.name())
			e = &Index{e, key, p.lastLine}
		case p.accept("["):
			key := p.expression()
			p.expect("]")
			e = &Index{e, key, p.lastLine}
		case p.accept(":"):
			e = p.call(e, p.name())
		case p.at("("), p.at("{"), p.at(kindString):
			e = p.call(e, "")
		default:
			return e
		}
		p.lengthenChain(links)
	}
}

func (p *parser) call(callee Expr, method string) Expr {
	call := &Call{Callee: callee, Method: method, Line: p.line}
	switch {
	case p.at(kindString), p.at("{"):
		call.Args = []Expr{p.simple()}
	case p.at("("):
		if p.line != p.lastLine {
			p.fail("ambiguous syntax (function call x new statement)")
		}
		p.advance()
		if !p.at(")") {
			call.Args = p.expressions()
		}
		p.expectClosing(")", "(", call.Line)
	default:
		p.fail("function arguments expected")
	}
	return call
}

func (p *parser) table() Expr {
	line := p.line
	p.expect("{")
	table := &Table{}
	for !p.at("}") {
		table.Fields = Append(p.admit, table.Fields, p.field())
		if !p.accept(",") && !p.accept(";") {
			break
		}
	}
	p.expectClosing("}", "{", line)
	return table
}

func (p *parser) field() Field {
	var key Expr
	if p.accept("[") {
		key = p.expression()
		p.expect("]")
		p.expect("=")
	} else if ahead := p.scanner; p.at(kindName) && ahead.scan().kind == "=" {
		key = String(p.name())
		p.advance()
	}
	value := p.expression()
	return Field{key, value, p.lastLine}
}

// function parses from the parameter list through "end".
func (p *parser) function(line int, isMethod bool) *Function {
	f := &Function{Line: line}
	p.scope = &scope{outer: p.scope, function: f}
	if isMethod {
		f.Params = append(f.Params, p.newVar("self"))
	}
	p.expect("(")
	for more := !p.at(")"); more; more = !f.Vararg && p.accept(",") {
		switch {
		case p.accept("..."):
			f.Vararg = true
		case p.at(kindName):
			f.Params = Append(p.admit, f.Params, p.newVar(p.name()))
		default:
			p.fail("<name> or '...' expected")
		}
	}
	p.reveal(f.Params...)
	if f.Vararg {
		f.Arg = p.newVar("arg")
		p.reveal(f.Arg)
	}
	p.expect(")")
	f.Body = p.block()
	p.expectClosing("end", "function", line)
	p.scope = p.scope.outer
	return f
}
