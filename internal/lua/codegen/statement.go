package codegen

import (
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/syntax"
)

type loop struct {
	outer  *loop
	base   int // the first register that belongs to one round
	breaks []int
}

func (f *function) statements(body syntax.Block) {
	for _, s := range body {
		f.statement(s)
		f.free = len(f.locals)
	}
}

func (f *function) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Call:
		f.call(lua.OP_CALL, s, 0)
	case syntax.Block:
		f.block(s)
	case *syntax.Declare:
		f.declare(s)
	case *syntax.DeclareFunction:
		f.declareFunction(s.Var, s.Function)
	case *syntax.Assign:
		f.assign(s)
	case *syntax.If:
		f.ifStatement(s)
	case *syntax.While:
		f.while(s)
	case *syntax.Repeat:
		f.repeat(s)
	case *syntax.NumericFor:
		f.numericFor(s)
	case *syntax.GenericFor:
		f.genericFor(s)
	case *syntax.Return:
		f.returnStatement(s.Values)
	case syntax.Break:
		f.closeFrom(f.loop.base)
		f.loop.breaks = append(f.loop.breaks, f.jump())
	}
}

func (f *function) block(body syntax.Block) {
	base := len(f.locals)
	f.statements(body)
	f.closeFrom(base)
	f.forgetFrom(base)
}

// closeFrom detaches the closures that use the locals from base upward.
func (f *function) closeFrom(base int) {
	if slices.ContainsFunc(f.locals[base:], func(v *syntax.Var) bool { return v != nil && v.Captured }) {
		f.emit(lua.OP_CLOSE, base, 0, 0)
	}
}

func (f *function) forgetFrom(base int) { f.locals, f.free = f.locals[:base], base }

func (f *function) declare(s *syntax.Declare) {
	if len(s.Vars) == 1 && len(s.Values) == 1 && !s.Vars[0].Assigned {
		if tree, ok := s.Values[0].(*syntax.Function); ok {
			f.declareFunction(s.Vars[0], tree)
			return
		}
		if v := f.valueOf(s.Values[0]); v != nil {
			f.known[s.Vars[0]] = v
			return
		}
	}
	f.pushList(s.Values, len(s.Vars))
	f.locals = append(f.locals, s.Vars...)
}

// declareFunction builds a chunk's self-contained helper functions once, instead of on every run.
func (f *function) declareFunction(v *syntax.Var, tree *syntax.Function) {
	bytes, inner := f.bytes, f.compile(tree, false)
	switch once := f.isChunk && f.loop == nil && !v.Assigned; {
	case once && len(inner.upvalues) == 0:
		f.known[v] = inner.closure()
	case once && len(inner.upvalues) == 1 && inner.upvalues[0] == v:
		// It needs only itself, so it is compiled again with itself as a constant.
		self := inner.closure()
		f.known[v], f.bytes = self, bytes
		self.Proto = f.compile(tree, false).proto
	default:
		f.locals = append(f.locals, v)
		f.instantiate(inner, f.reserve(1))
	}
}

func (f *function) assign(s *syntax.Assign) {
	if len(s.Targets) == 1 && len(s.Values) == 1 {
		f.store(s.Targets[0], s.Values[0], s.Line)
		return
	}
	// Everything is evaluated before anything is stored.
	base := len(f.locals)
	targets := slices.Clone(s.Targets)
	for i, target := range targets {
		if index, ok := target.(*syntax.Index); ok {
			f.push(index.Object)
			object := f.pin()
			f.push(index.Key)
			targets[i] = &syntax.Index{Object: object, Key: f.pin()}
		}
	}
	f.pushList(s.Values, len(targets))
	values := make([]syntax.Expr, len(targets))
	for i := range values {
		values[i] = f.pin()
	}
	for i, target := range slices.Backward(targets) {
		f.store(target, values[i], s.Line)
		f.free = len(f.locals)
	}
	f.forgetFrom(base)
}

// pin makes a nameless local of the lowest temporary register.
func (f *function) pin() syntax.Expr {
	v := &syntax.Var{Name: "?", Owner: f.tree}
	f.locals = append(f.locals, v)
	return syntax.Local{Var: v}
}

func (f *function) store(target, value syntax.Expr, line int) {
	switch target := target.(type) {
	case syntax.Local:
		if register := f.register(target.Var); register >= 0 {
			f.evaluate(value, register)
		} else {
			f.emit(lua.OP_SETUPVAL, f.inRegister(value), f.upvalue(target.Var), 0)
		}
	case *syntax.Global:
		f.setIndex(f.load(f.reserve(1), f.Guard), nil, syntax.String(target.Name), value, line)
	case *syntax.Index:
		f.setIndex(f.inRegister(target.Object), target.Object, target.Key, value, line)
	}
}

func (f *function) ifStatement(s *syntax.If) {
	var done []int
	for i, branch := range s.Branches {
		skip := f.jumpIf(false, branch.Cond, nil)
		f.block(branch.Body)
		if i < len(s.Branches)-1 || len(s.Else) > 0 {
			done = append(done, f.jump())
		}
		f.land(skip...)
	}
	f.block(s.Else)
	f.land(done...)
}

// beginRound starts the body of a loop, which declares vars.
func (f *function) beginRound(line int, vars ...*syntax.Var) {
	f.loop = &loop{outer: f.loop, base: len(f.locals)}
	f.reserve(len(vars))
	f.locals = append(f.locals, vars...)
	f.poll(line)
}

func (f *function) endRound() {
	f.closeFrom(f.loop.base)
	f.forgetFrom(f.loop.base)
}

// endLoop is where a break arrives.
func (f *function) endLoop() {
	f.land(f.loop.breaks...)
	f.loop = f.loop.outer
}

func (f *function) while(s *syntax.While) {
	top := f.pc()
	exits := f.jumpIf(false, s.Cond, nil)
	f.beginRound(s.Line)
	f.statements(s.Body)
	f.endRound()
	f.aim(top, f.jump())
	f.land(exits...)
	f.endLoop()
}

func (f *function) repeat(s *syntax.Repeat) {
	top := f.pc()
	f.beginRound(s.Line)
	f.statements(s.Body)
	again := f.jumpIf(false, s.Until, nil)
	f.statement(syntax.Break{})
	f.land(again...)
	f.endRound()
	f.aim(top, f.jump())
	f.endLoop()
}

func (f *function) numericFor(s *syntax.NumericFor) {
	base := f.free
	f.pushForValue(s.Start, "initial value", s.Line)
	f.pushForValue(s.Limit, "limit", s.Line)
	f.pushForValue(s.Step, "step", s.Line)
	f.locals = append(f.locals, nil, nil, nil)
	enter := f.emit(lua.OP_FORPREP, base, 0, 0)
	f.beginRound(s.Line, s.Var)
	f.statements(s.Body)
	f.endRound()
	f.land(enter)
	f.aim(enter+1, f.emit(lua.OP_FORLOOP, base, 0, 0))
	f.endLoop()
	f.forgetFrom(base)
}

func (f *function) pushForValue(e syntax.Expr, what syntax.String, line int) {
	if _, ok := f.valueOf(e).(lua.LNumber); ok {
		f.push(e)
		return
	}
	f.operate(f.Operators.ForValue, line, e, what)
	f.reserve(1)
}

func (f *function) genericFor(s *syntax.GenericFor) {
	base := f.free
	f.pushList(s.Values, 3)
	f.locals = append(f.locals, nil, nil, nil)
	enter := f.jump()
	f.beginRound(s.Line, s.Vars...)
	f.statements(s.Body)
	f.endRound()
	f.land(enter)
	f.line = s.Line
	f.emit(lua.OP_TFORLOOP, base, 0, len(s.Vars))
	f.aim(enter+1, f.jump())
	f.endLoop()
	f.forgetFrom(base)
}

func (f *function) returnStatement(values []syntax.Expr) {
	base := f.free
	if len(values) == 1 {
		if call, ok := values[0].(*syntax.Call); ok {
			f.call(lua.OP_TAILCALL, call, all)
			return
		}
		if !syntax.IsMulti(values[0]) {
			f.emit(lua.OP_RETURN, f.inRegister(values[0]), 2, 0)
			return
		}
	}
	f.emit(lua.OP_RETURN, base, f.pushList(values, all)+1, 0)
}
