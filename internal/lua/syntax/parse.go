package syntax

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	maxNesting  = 198 // blocks and expressions inside each other
	maxLocals   = 200
	maxUpvalues = 60
	// maxHeight bounds the tree, which chains such as a+b+c and a.b.c deepen without any nesting in the source.
	maxHeight = 100_000
)

// Estimates of the memory that parsing takes, garbage included.
const (
	bytesPerByte = 4    // for the text of strings, which is copied as it grows
	tokenBytes   = 64   // for the tree
	linkBytes    = 4096 // for the stack of whatever walks a chain
	shortChain   = 8    // links that are not counted
)

// ErrMemory says that compiling was stopped for want of memory.
var ErrMemory = errors.New("not enough memory")

// A scope is the state of the function being parsed.
type scope struct {
	outer    *scope
	function *Function
	visible  []*Var
	upvalues []*Var
	loops    int
}

type parser struct {
	scanner
	token    token
	lastLine int // where the previous token ended
	scope    *scope
	nesting  int
	height   int
	admit    func(bytes int) bool
}

// Parse returns a chunk as a function that takes any arguments. It asks admit for
// memory as it goes. Its error is an *Error or ErrMemory.
func Parse(source string, admit func(bytes int) bool) (chunk *Function, err error) {
	defer Catch(&err)
	chunk = &Function{Vararg: true}
	p := parser{scanner: scanner{source: source, line: 1}, scope: &scope{function: chunk}, admit: admit}
	p.charge(bytesPerByte * len(source))
	p.advance()
	chunk.Body = p.block()
	p.expect(kindEOF)
	return chunk, nil
}

// Catch, when deferred, turns a panic with an *Error or ErrMemory into a result.
func Catch(err *error) {
	cause := recover()
	if _, isMistake := cause.(*Error); isMistake || cause == any(ErrMemory) {
		*err = cause.(error)
	} else if cause != nil {
		panic(cause)
	}
}

// Append is append for a list that may grow long. It asks admit first, and panics with ErrMemory if that refuses.
func Append[S ~[]T, T any](admit func(bytes int) bool, list S, item T) S {
	const short = 256
	if n := len(list); n >= short && n == cap(list) {
		if !admit(2 * n * mem.SizeOf[T]()) {
			panic(ErrMemory)
		}
		list = append(make(S, 0, 2*n), list...)
	}
	return append(list, item)
}

func (p *parser) charge(bytes int) {
	if !p.admit(bytes) {
		panic(ErrMemory)
	}
}

// limitError says that a function has more than limit of something.
func limitError(f *Function, line, limit int, what string) *Error {
	subject := "main function"
	if f.Line > 0 {
		subject = fmt.Sprintf("function at line %d", f.Line)
	}
	return &Error{line, fmt.Sprintf("%s has more than %d %s", subject, limit, what)}
}

func (p *parser) fail(message string) { p.failNear(message, p.token.text) }

func (p *parser) advance() {
	p.charge(tokenBytes)
	p.lastLine = p.line
	p.token = p.scan()
}

func (p *parser) at(kind string) bool { return p.token.kind == kind }

func (p *parser) accept(kind string) bool {
	found := p.at(kind)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.fail("'" + kind + "' expected")
	}
}

// expectClosing is expect for a token that pairs with an opener on the given line.
func (p *parser) expectClosing(kind, opener string, line int) {
	if !p.at(kind) && line != p.line {
		p.fail(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", kind, opener, line))
	}
	p.expect(kind)
}

func (p *parser) name() string {
	name := p.token.text
	p.expect(kindName)
	return name
}

// descend counts a level of nesting, which the caller takes back.
func (p *parser) descend() {
	p.nesting++
	if p.nesting > maxNesting {
		panic(&Error{p.line, "chunk has too many syntax levels"})
	}
}

func (p *parser) newVar(name string) *Var { return &Var{Name: name, Owner: p.scope.function} }

func (p *parser) reveal(vars ...*Var) {
	if len(p.scope.visible)+len(vars) > maxLocals {
		panic(limitError(p.scope.function, p.line, maxLocals, "local variables"))
	}
	p.scope.visible = append(p.scope.visible, vars...)
}

func (p *parser) variable() Expr {
	name := p.name()
	for s := p.scope; s != nil; s = s.outer {
		for _, v := range slices.Backward(s.visible) {
			if v.Name == name {
				v.Uses++
				p.capture(v, s)
				return Local{v}
			}
		}
	}
	return &Global{name, p.lastLine}
}

// capture makes a variable an upvalue of every function between here and its own.
func (p *parser) capture(v *Var, home *scope) {
	for s := p.scope; s != home && !slices.Contains(s.upvalues, v); s = s.outer {
		if len(s.upvalues) == maxUpvalues {
			panic(limitError(s.function, p.line, maxUpvalues, "upvalues"))
		}
		v.Captured, s.upvalues = true, append(s.upvalues, v)
	}
}

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case "else", "elseif", "end", "until", kindEOF:
		return true
	}
	return false
}

// block parses statements in a scope of their own, which starts with vars.
func (p *parser) block(vars ...*Var) Block {
	outside := len(p.scope.visible)
	p.reveal(vars...)
	body := p.statements()
	p.scope.visible = p.scope.visible[:outside]
	return body
}

func (p *parser) statements() Block {
	p.descend()
	var body Block
	for last := false; !last && !p.atBlockEnd(); p.accept(";") {
		last = p.at("return") || p.at("break")
		height := p.height
		body = Append(p.admit, body, p.statement())
		p.height = height
	}
	p.nesting--
	return body
}

func (p *parser) statement() Stmt {
	line := p.line
	switch {
	case p.accept("if"):
		return p.ifStatement(line)
	case p.accept("while"):
		return &While{Cond: p.expression(), Body: p.loopBody("while", line), Line: line}
	case p.accept("do"):
		body := p.block()
		p.expectClosing("end", "do", line)
		return body
	case p.accept("for"):
		return p.forStatement(line)
	case p.accept("repeat"):
		return p.repeatStatement(line)
	case p.accept("function"):
		return p.functionStatement(line)
	case p.accept("local"):
		return p.declaration()
	case p.accept("return"):
		if p.atBlockEnd() || p.at(";") {
			return &Return{}
		}
		return &Return{p.expressions()}
	case p.accept("break"):
		if p.scope.loops == 0 {
			p.fail("no loop to break")
		}
		return Break{}
	}
	return p.callOrAssignment()
}

func (p *parser) ifStatement(line int) Stmt {
	s := &If{}
	for more := true; more; more = p.accept("elseif") {
		cond := p.expression()
		p.expect("then")
		s.Branches = Append(p.admit, s.Branches, Branch{cond, p.block()})
	}
	if p.accept("else") {
		s.Else = p.block()
	}
	p.expectClosing("end", "if", line)
	return s
}

func (p *parser) loopBody(opener string, line int, vars ...*Var) Block {
	p.expect("do")
	p.scope.loops++
	body := p.block(vars...)
	p.scope.loops--
	p.expectClosing("end", opener, line)
	return body
}

func (p *parser) repeatStatement(line int) Stmt {
	outside := len(p.scope.visible)
	p.scope.loops++
	body := p.statements()
	p.scope.loops--
	p.expectClosing("until", "repeat", line)
	until := p.expression() // It sees the body's variables.
	p.scope.visible = p.scope.visible[:outside]
	return &Repeat{body, until, line}
}

func (p *parser) forStatement(line int) Stmt {
	vars := p.newVars()
	if len(vars) == 1 && p.accept("=") {
		s := &NumericFor{Var: vars[0], Start: p.expression(), Step: Number(1)}
		p.expect(",")
		s.Limit = p.expression()
		if p.accept(",") {
			s.Step = p.expression()
		}
		s.Line = p.line // of the do
		s.Body = p.loopBody("for", line, vars...)
		return s
	}
	if len(vars) == 1 && !p.at("in") {
		p.fail("'=' or 'in' expected")
	}
	p.expect("in")
	s := &GenericFor{Vars: vars, Line: p.line}
	s.Values = p.expressions()
	s.Body = p.loopBody("for", line, vars...)
	return s
}

func (p *parser) newVars() []*Var {
	vars := []*Var{p.newVar(p.name())}
	for p.accept(",") {
		vars = Append(p.admit, vars, p.newVar(p.name()))
	}
	return vars
}

func (p *parser) functionStatement(line int) Stmt {
	target, isMethod := p.variable(), false
	for links := 1; !isMethod && (p.at(".") || p.at(":")); links++ {
		isMethod = p.at(":")
		p.advance()
		p.lengthenChain(links)
		target = &Index{target, String(p.name()), line}
	}
	return &Assign{[]Expr{p.assignable(target)}, []Expr{p.function(line, isMethod)}, line}
}

func (p *parser) declaration() Stmt {
	if p.accept("function") {
		v := p.newVar(p.name())
		p.reveal(v)
		return &DeclareFunction{v, p.function(p.line, false)}
	}
	s := &Declare{Vars: p.newVars()}
	if p.accept("=") {
		s.Values = p.expressions()
	}
	p.reveal(s.Vars...)
	return s
}

func (p *parser) callOrAssignment() Stmt {
	first := p.suffixed()
	if call, ok := first.(*Call); ok {
		return call
	}
	targets := []Expr{p.assignable(first)}
	for p.accept(",") {
		targets = Append(p.admit, targets, p.assignable(p.suffixed()))
	}
	p.expect("=")
	values := p.expressions()
	return &Assign{targets, values, p.lastLine}
}

func (p *parser) assignable(e Expr) Expr {
	switch e := e.(type) {
	case Local:
		e.Var.Assigned = true
	case *Global, *Index:
	default:
		p.fail("syntax error")
	}
	return e
}
