package codegen

import (
	"slices"

	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

func (f *function) block(body syntax.Block) {
	outside := f.active
	f.statements(body)
	f.active, f.free = outside, outside
}

func (f *function) statements(body syntax.Block) {
	for _, s := range body {
		f.statement(s)
		f.free = f.active
	}
}

func (f *function) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case syntax.Block:
		f.block(s)
	case *syntax.Call:
		f.pushMany(s, 0)
	case *syntax.Declare:
		f.declaration(s)
	case *syntax.DeclareFunction:
		register := f.reserve()
		if isBoxed(s.Var) {
			f.load(register, vm.Nil)
		}
		f.declareAll(register, s.Var)
		f.assign(&syntax.Assign{Targets: []syntax.Expr{syntax.Local{Var: s.Var}}, Values: []syntax.Expr{s.Function}, Line: f.line})
	case *syntax.Assign:
		f.assign(s)
	case *syntax.If:
		f.ifStatement(s)
	case *syntax.While:
		start := f.here()
		exits := f.branch(s.Cond, false, nil)
		f.loopBody(s.Body, &exits)
		f.aim(f.emitAt(s.Line, vm.Instruction{Op: vm.OpLoop}), start)
		f.land(exits...)
	case *syntax.Repeat:
		f.repeat(s)
	case *syntax.NumericFor:
		f.numericFor(s)
	case *syntax.GenericFor:
		f.genericFor(s)
	case *syntax.Return:
		f.returnValues(s.Values)
	case syntax.Break:
		*f.breaks = append(*f.breaks, f.emit(vm.Instruction{Op: vm.OpJump}))
	}
}

// declareAll makes variables of the highest registers in use.
func (f *function) declareAll(first uint8, vars ...*syntax.Var) {
	for n, v := range vars {
		f.declare(v, first+uint8(n))
	}
	f.active = f.free
}

func (f *function) declaration(s *syntax.Declare) {
	if len(s.Vars) != len(s.Values) {
		first := uint8(f.free)
		f.pushExactly(s.Values, len(s.Vars))
		f.declareAll(first, s.Vars...)
		return
	}
	for n, v := range s.Vars {
		if k, ok := f.constantOf(s.Values[n]); ok && !v.Assigned {
			f.charge(instructionCost)
			f.variables[v] = variable{isConstant: true, constant: k}
		} else {
			f.declareAll(f.push(s.Values[n]), v)
		}
	}
}

// A destination is a target of an assignment, with the registers of its table and key.
type destination struct {
	target      syntax.Expr
	object, key part
}

// A part is an operand of a destination. Late is set if it is yet to be read from its box.
type part struct {
	register uint8
	late     syntax.Expr
}

func (f *function) assign(s *syntax.Assign) {
	if len(s.Targets) == 1 && len(s.Values) == 1 {
		if register, ok := f.registerOf(s.Targets[0]); ok {
			f.into(register, s.Values[0])
			return
		}
		d := f.destination(s.Targets[0], nil)
		f.store(d, f.operand(s.Values[0], noSpare), s.Line)
		return
	}
	var assigned []*syntax.Var
	for _, target := range s.Targets[:min(len(s.Targets), vm.MaxRegisters)] { // More will not fit anyway.
		if local, ok := target.(syntax.Local); ok {
			assigned = append(assigned, local.Var)
		}
	}
	var destinations []destination
	for _, target := range s.Targets {
		destinations = append(destinations, f.destination(target, assigned))
	}
	first := f.free
	f.pushExactly(s.Values, len(s.Targets))
	for n, d := range slices.Backward(destinations) {
		f.store(d, uint8(first+n), s.Line)
	}
}

// destination evaluates the table and key of a target. It copies the variables that the same statement assigns.
func (f *function) destination(target syntax.Expr, assigned []*syntax.Var) destination {
	prepare := func(e syntax.Expr) part {
		if local, ok := bare(e).(syntax.Local); ok && slices.Contains(assigned, local.Var) {
			return part{register: f.push(e)}
		}
		if f.isOwnBox(e) {
			return part{f.reserve(), e}
		}
		return part{register: f.operand(e, noSpare)}
	}
	d := destination{target: target}
	if index, ok := target.(*syntax.Index); ok {
		d.object = prepare(index.Object)
		if key, _ := f.constantOf(index.Key); !key.value.IsString() {
			d.key = prepare(index.Key)
		}
	}
	return d
}

func (f *function) store(d destination, value uint8, line int) {
	f.line = line
	switch target := d.target.(type) {
	case syntax.Local:
		switch v := target.Var; {
		case v.Owner != f.source:
			f.emit(vm.Instruction{Op: vm.OpSetCapturedBox, A: value, B: f.capture(v)})
		case isBoxed(v):
			f.emit(vm.Instruction{Op: vm.OpSetBox, A: value, B: f.variables[v].register})
		default:
			f.move(f.variables[v].register, value)
		}
	case *syntax.Global:
		f.emit(vm.Instruction{Op: vm.OpSetGlobal, A: value, K: f.text(target.Name).value})
	case *syntax.Index:
		for _, p := range [...]part{d.object, d.key} {
			if p.late != nil {
				f.into(p.register, p.late)
			}
		}
		if key, _ := f.constantOf(target.Key); key.value.IsString() {
			f.emit(vm.Instruction{Op: vm.OpSetField, A: value, B: d.object.register, J: key.hash, K: key.value})
		} else {
			f.emit(vm.Instruction{Op: vm.OpSetIndex, A: value, B: d.object.register, C: d.key.register})
		}
		f.name(d.object.register, target.Object)
	}
}

func (f *function) ifStatement(s *syntax.If) {
	var done []int
	for n, b := range s.Branches {
		next := f.branch(b.Cond, false, nil)
		f.block(b.Body)
		if n < len(s.Branches)-1 || len(s.Else) > 0 {
			done = append(done, f.emit(vm.Instruction{Op: vm.OpJump}))
		}
		f.land(next...)
	}
	f.block(s.Else)
	f.land(done...)
}

func (f *function) loopBody(body syntax.Block, exits *[]int) {
	outer := f.breaks
	f.breaks = exits
	f.block(body)
	f.breaks = outer
}

func (f *function) repeat(s *syntax.Repeat) {
	var exits []int
	start, outside, outer := f.here(), f.active, f.breaks
	f.breaks = &exits
	f.statements(s.Body)
	exits = f.branch(s.Until, true, exits)
	f.aim(f.emitAt(s.Line, vm.Instruction{Op: vm.OpLoop}), start)
	f.land(exits...)
	f.active, f.breaks = outside, outer
}

func (f *function) numericFor(s *syntax.NumericFor) {
	outside, base := f.active, f.push(s.Start)
	f.push(s.Limit)
	f.push(s.Step)
	prepare := f.emitAt(s.Line, vm.Instruction{Op: vm.OpForPrepare, A: base})
	var exits []int
	f.declareAll(f.reserve(), s.Var)
	f.loopBody(s.Body, &exits)
	f.land(prepare)
	advance := vm.Instruction{Op: vm.OpFor, A: base}
	if step, ok := f.numberOf(s.Step); ok && step.value.Float() > 0 {
		advance.Op, advance.K = vm.OpForUp, step.value
	}
	f.aim(f.emitAt(s.Line, advance), prepare+1)
	f.land(exits...)
	f.active = outside
}

func (f *function) genericFor(s *syntax.GenericFor) {
	outside, base := f.active, uint8(f.free)
	f.pushExactly(s.Values, 3)
	results := uint8(len(s.Vars) + 1)
	prepare := f.emitAt(s.Line, vm.Instruction{Op: vm.OpIterPrepare, A: base, C: results})
	for range max(len(s.Vars), 3) { // The iterator is called here, with two arguments.
		f.reserve()
	}
	f.free = int(base) + 3 + len(s.Vars)
	var exits []int
	f.declareAll(base+3, s.Vars...)
	f.loopBody(s.Body, &exits)
	f.land(prepare)
	f.emitAt(s.Line, vm.Instruction{Op: vm.OpIterate, A: base, C: results})
	f.nameAs(base, vm.LocalName, "(for generator)")
	f.aim(f.emit(vm.Instruction{Op: vm.OpIterTest, A: base}), prepare+1)
	f.land(exits...)
	f.active = outside
}

func (f *function) returnValues(values []syntax.Expr) {
	i := vm.Instruction{Op: vm.OpReturn, A: uint8(f.free)}
	switch {
	case len(values) == 0:
		i.Op, i.B = vm.OpReturnNone, 1
	case len(values) == 1 && !syntax.IsMulti(values[0]):
		i.Op, i.A, i.B = vm.OpReturnOne, f.operand(values[0], noSpare), 2
	default:
		i.B = uint8(f.pushAll(values) + 1)
		if last := &f.proto.Code[f.here()-1]; len(values) == 1 && last.Op == vm.OpCall {
			last.Op = vm.OpTailCall
		}
	}
	if f.source.Vararg && i.Op == vm.OpReturnOne {
		i.Op = vm.OpReturn
	}
	f.emit(i)
}
