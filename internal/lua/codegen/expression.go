package codegen

import (
	"math"

	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

// push puts the value of an expression in a new register.
func (f *function) push(e syntax.Expr) uint8 {
	register := f.reserve()
	f.into(register, e)
	return register
}

// registerOf returns the register that a variable's value is in, if e is such a variable.
func (f *function) registerOf(e syntax.Expr) (register uint8, ok bool) {
	local, ok := bare(e).(syntax.Local)
	if !ok || local.Var.Owner != f.source || isBoxed(local.Var) {
		return 0, false
	}
	v := f.variables[local.Var]
	return v.register, !v.isConstant
}

// noSpare is for operand, when no register is on offer. It is the function's own, which no expression goes to.
const noSpare = 0

// operand returns a register with the value of an expression: a variable's own, else spare if that is no variable's, else a new one.
func (f *function) operand(e syntax.Expr, spare uint8) uint8 {
	if register, ok := f.registerOf(e); ok {
		return register
	}
	if int(spare) < f.active {
		return f.push(e)
	}
	f.into(spare, e)
	return spare
}

// isOwnBox reports whether e is a variable of this function that others can change. Lua reads such
// an operand only when it does the operation, so a call in a later operand can still affect it.
func (f *function) isOwnBox(e syntax.Expr) bool {
	local, ok := bare(e).(syntax.Local)
	return ok && local.Var.Owner == f.source && isBoxed(local.Var)
}

func (f *function) operands(left, right syntax.Expr, spare uint8) (a, b uint8) {
	if f.isOwnBox(left) {
		b = f.operand(right, spare)
		return f.push(left), b
	}
	a = f.operand(left, spare)
	if a == spare {
		spare = noSpare
	}
	return a, f.operand(right, spare)
}

// into puts the value of an expression in a register. If that is a variable's, it is written last.
func (f *function) into(target uint8, e syntax.Expr) {
	if k, ok := f.constantOf(e); ok {
		f.load(target, k.value)
		return
	}
	free := f.free
	switch e := bare(e).(type) {
	case syntax.Local:
		f.readVariable(target, e.Var)
	case *syntax.Global:
		k := f.text(e.Name)
		f.emitAt(e.Line, vm.Instruction{Op: vm.OpGetGlobal, A: target, C: positionIn(f.Globals, k.value), J: k.hash, K: k.value})
	case syntax.Vararg:
		f.emit(vm.Instruction{Op: vm.OpVararg, A: target, B: 2})
	case *syntax.Function:
		f.proto.Inner = append(f.proto.Inner, f.compileFunction(e, f).proto)
		f.emit(vm.Instruction{Op: vm.OpClosure, A: target, J: int32(len(f.proto.Inner) - 1)})
	case *syntax.Index:
		f.index(target, e)
	case *syntax.Unary:
		f.unary(target, e)
	case *syntax.Binary:
		f.binary(target, e)
	case *syntax.Call:
		top := f.atTop(target)
		f.call(top, e, 1)
		f.move(target, top)
	case *syntax.Table:
		top := f.atTop(target)
		f.table(top, e)
		f.move(target, top)
	}
	f.free = free
}

// atTop returns the highest register in use, for work that needs those above it: the target if it can be, or a new one.
func (f *function) atTop(target uint8) uint8 {
	if int(target) >= f.active && int(target) == f.free-1 {
		return target
	}
	return f.reserve()
}

func (f *function) readVariable(target uint8, v *syntax.Var) {
	switch own := v.Owner == f.source; {
	case own && isBoxed(v):
		f.emit(vm.Instruction{Op: vm.OpGetBox, A: target, B: f.variables[v].register})
	case own:
		f.move(target, f.variables[v].register)
	case isBoxed(v):
		f.emit(vm.Instruction{Op: vm.OpGetCapturedBox, A: target, B: f.capture(v)})
	default:
		f.emit(vm.Instruction{Op: vm.OpGetCapture, A: target, B: f.capture(v)})
	}
}

// positiveWhole returns a constant that is a whole number from 1 up, and fits an instruction's J.
func positiveWhole(k constant) (n int32, ok bool) {
	x := k.value.Float()
	return int32(x), x >= 1 && x <= math.MaxInt32 && x == math.Trunc(x)
}

func (f *function) index(target uint8, e *syntax.Index) {
	key, isConstant := f.constantOf(e.Key)
	i := vm.Instruction{A: target, J: key.hash, K: key.value}
	switch n, isItem := positiveWhole(key); {
	case isConstant && key.value.IsString():
		i.Op, i.B = vm.OpGetField, f.operand(e.Object, target)
		if global, ok := e.Object.(*syntax.Global); ok {
			i.C = positionIn(f.Globals.Field(f.text(global.Name).value).Table(), key.value)
		}
	case isConstant && isItem:
		i.Op, i.B, i.J = vm.OpGetItem, f.operand(e.Object, target), n-1
	default:
		i.Op = vm.OpGetIndex
		i.B, i.C = f.operands(e.Object, e.Key, target)
	}
	f.emitAt(e.Line, i)
	f.name(i.B, e.Object)
}

var unaryOps = map[string]vm.Op{"-": vm.OpNegate, "not": vm.OpNot, "#": vm.OpLen}

func (f *function) unary(target uint8, e *syntax.Unary) {
	operand := f.operand(e.Operand, target)
	f.emitAt(e.Line, vm.Instruction{Op: unaryOps[e.Op], A: target, B: operand})
	f.name(operand, e.Operand)
}

var arithmeticOps = map[string]vm.Op{"+": vm.OpAdd, "-": vm.OpSub, "*": vm.OpMul, "/": vm.OpDiv, "%": vm.OpMod, "^": vm.OpPow}

func (f *function) binary(target uint8, e *syntax.Binary) {
	switch op, isArithmetic := arithmeticOps[e.Op]; {
	case isArithmetic:
		f.arithmetic(target, op, e)
	case e.Op == "..":
		f.concat(target, e)
	case e.Op == "and" || e.Op == "or":
		f.choose(target, e)
	case e.Op == "<" || e.Op == ">":
		a, b := f.operands(e.Left, e.Right, target)
		if e.Op == ">" {
			a, b = b, a
		}
		f.emitAt(e.Line, vm.Instruction{Op: vm.OpIsLess, A: target, B: a, C: b})
	default:
		work := f.atTop(target)
		f.load(work, vm.True)
		done := f.compare(e, true)
		f.load(work, vm.False)
		f.land(done)
		f.move(target, work)
	}
}

func (f *function) numberOf(e syntax.Expr) (k constant, ok bool) {
	k, ok = f.constantOf(e)
	return k, ok && k.value.IsNumber() && !math.IsNaN(k.value.Float())
}

func (f *function) arithmetic(target uint8, op vm.Op, e *syntax.Binary) {
	i, other := vm.Instruction{Op: op - vm.OpAdd + vm.OpAddK, A: target}, e.Left
	k, ok := f.numberOf(e.Right)
	switch {
	case op == vm.OpPow:
		ok = false
	case op == vm.OpMod && ok:
		_, ok = positiveWhole(k)
	case !ok && (op == vm.OpAdd || op == vm.OpMul):
		k, ok = f.numberOf(e.Left)
		i.C, other = 1, e.Right
	}
	if ok {
		i.B, i.K = f.operand(other, target), k.value
		if sum, ok := bare(other).(*syntax.Binary); ok && op == vm.OpMod && sum.Op == "+" {
			if last := &f.proto.Code[f.here()-1]; last.Op == vm.OpAdd {
				last.Op = vm.OpAddMod
			}
		}
		f.emitAt(e.Line, i)
		f.name(i.B, other)
		return
	}
	a, b := f.operands(e.Left, e.Right, target)
	f.emitAt(e.Line, vm.Instruction{Op: op, A: target, B: a, C: b})
	f.name(a, e.Left)
	f.name(b, e.Right)
}

func (f *function) concat(target uint8, e *syntax.Binary) {
	parts := []syntax.Expr{e.Left}
	for {
		more, ok := bare(e.Right).(*syntax.Binary)
		if !ok || more.Op != ".." {
			break
		}
		parts, e = append(parts, more.Left), more
	}
	parts = append(parts, e.Right)
	first := f.atTop(target)
	f.into(first, parts[0])
	for _, part := range parts[1:] {
		f.push(part)
	}
	f.emitAt(e.Line, vm.Instruction{Op: vm.OpConcat, A: target, B: first, C: uint8(f.free - 1)})
	for n, part := range parts {
		f.name(first+uint8(n), part)
	}
}

// choose compiles and and or, for their value.
func (f *function) choose(target uint8, e *syntax.Binary) {
	work := f.atTop(target)
	var done int
	if test, ok := bare(e.Left).(*syntax.Binary); ok && e.Op == "or" && test.Op == "and" {
		// In "a and b or c", the value of a is never the result.
		otherwise := f.branch(test.Left, false, nil)
		f.into(work, test.Right)
		done = f.emit(vm.Instruction{Op: vm.OpJumpIf, A: work})
		f.land(otherwise...)
	} else {
		f.into(work, e.Left)
		done = f.emit(vm.Instruction{Op: jumpIf(e.Op == "or"), A: work})
	}
	f.into(work, e.Right)
	f.land(done)
	f.move(target, work)
}

func jumpIf(truth bool) vm.Op {
	if truth {
		return vm.OpJumpIf
	}
	return vm.OpJumpIfNot
}

// branch adds to jumps those that are taken if an expression has that truth. Otherwise the code runs on.
func (f *function) branch(e syntax.Expr, truth bool, jumps []int) []int {
	if k, ok := f.constantOf(e); ok {
		if k.value.Truthy() == truth {
			jumps = append(jumps, f.emit(vm.Instruction{Op: vm.OpJump}))
		}
		return jumps
	}
	switch e := bare(e).(type) {
	case *syntax.Unary:
		if e.Op == "not" {
			return f.branch(e.Operand, !truth, jumps)
		}
	case *syntax.Binary:
		if _, compares := comparisons[e.Op]; compares {
			return append(jumps, f.compare(e, truth))
		}
		if e.Op != "and" && e.Op != "or" {
			break
		}
		if truth == (e.Op == "or") { // Either side decides.
			return f.branch(e.Right, truth, f.branch(e.Left, truth, jumps))
		}
		skips := f.branch(e.Left, !truth, nil)
		jumps = f.branch(e.Right, truth, jumps)
		f.land(skips...)
		return jumps
	}
	free := f.free
	register := f.operand(e, noSpare)
	f.free = free
	return append(jumps, f.emit(vm.Instruction{Op: jumpIf(truth), A: register}))
}

// comparisons has the operations for two registers, for a number on the right, and for one on the left.
var comparisons = map[string]struct {
	op, numberRight, numberLeft vm.Op
	swapped                     bool
}{
	"==": {op: vm.OpEqual},
	"~=": {op: vm.OpEqual},
	"<":  {vm.OpLess, vm.OpLessK, vm.OpGreaterK, false},
	"<=": {vm.OpLessEqual, vm.OpLessEqualK, vm.OpGreaterEqualK, false},
	">":  {vm.OpLess, vm.OpGreaterK, vm.OpLessK, true},
	">=": {vm.OpLessEqual, vm.OpGreaterEqualK, vm.OpLessEqualK, true},
}

// compare returns a jump that is taken if a comparison has that truth.
func (f *function) compare(e *syntax.Binary, truth bool) (jump int) {
	free, forms := f.free, comparisons[e.Op]
	i, other := vm.Instruction{Op: forms.numberRight}, e.Left
	k, ok := f.constantOf(e.Right)
	if !ok {
		k, ok = f.constantOf(e.Left)
		i.Op, other = forms.numberLeft, e.Right
	}
	i.K = k.value
	switch isEquality := forms.op == vm.OpEqual; {
	case !ok || k.value.IsNumber() && math.IsNaN(k.value.Float()) || !isEquality && !k.value.IsNumber():
		i = vm.Instruction{Op: forms.op}
		i.A, i.B = f.operands(e.Left, e.Right, noSpare)
		if forms.swapped {
			i.A, i.B = i.B, i.A
		}
	case !isEquality:
		i.A = f.operand(other, noSpare)
	case k.value.IsString():
		i.Op, i.A = vm.OpEqualString, f.operand(other, noSpare)
	case k.value.Float() == 0:
		i.Op, i.A, i.B, i.K = vm.OpEqualBits, f.operand(other, noSpare), 1, 0
	default:
		i.Op, i.A = vm.OpEqualBits, f.operand(other, noSpare)
	}
	if truth != (e.Op == "~=") {
		i.C = 1
	}
	f.free = free
	return f.emitAt(e.Line, i)
}
