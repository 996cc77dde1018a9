package codegen

import (
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/syntax"
)

// all, as a count of values, means as many as there are.
const all = -1

var arithmetic = map[string]int{"+": lua.OP_ADD, "-": lua.OP_SUB, "*": lua.OP_MUL, "/": lua.OP_DIV}

// comparisons gives each operator as an instruction, perhaps negated or with its operands swapped.
var comparisons = map[string]struct {
	op               int
	negated, swapped bool
}{
	"==": {op: lua.OP_EQ}, "~=": {op: lua.OP_EQ, negated: true},
	"<": {op: lua.OP_LT}, ">": {op: lua.OP_LT, swapped: true},
	"<=": {op: lua.OP_LE}, ">=": {op: lua.OP_LE, swapped: true},
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// valueOf returns the value of e if it is known while compiling, and otherwise nil.
func (f *function) valueOf(e syntax.Expr) lua.LValue {
	switch e := e.(type) {
	case syntax.Nil:
		return lua.LNil
	case syntax.Bool:
		return lua.LBool(e)
	case syntax.Number:
		return lua.LNumber(e)
	case syntax.String:
		return lua.LString(e)
	case syntax.Paren:
		return f.valueOf(e.Inner)
	case syntax.Local:
		return f.known[e.Var]
	case *syntax.Global:
		return f.Fixed(f.Guard, e.Name)
	case *syntax.Index:
		key, isField := e.Key.(syntax.String)
		if _, isChain := e.Object.(*syntax.Index); isField && !isChain {
			return f.Fixed(f.valueOf(e.Object), string(key))
		}
	}
	return nil
}

// push evaluates e into a new register.
func (f *function) push(e syntax.Expr) int {
	register := f.reserve(1)
	f.evaluate(e, register)
	return register
}

// inRegister returns a register that holds e: a local's own, or a new one.
func (f *function) inRegister(e syntax.Expr) int {
	if local, ok := e.(syntax.Local); ok {
		if register := f.register(local.Var); register >= 0 {
			return register
		}
	}
	return f.push(e)
}

// operand is inRegister for instructions that can also take a constant.
func (f *function) operand(e syntax.Expr) int {
	if v := f.valueOf(e); v != nil {
		if index := f.constant(v); index < constantFlag {
			return index | constantFlag
		}
	}
	return f.inRegister(e)
}

// pushList evaluates a list into want new registers, or for all into as many as it yields.
// It returns the number of values, which is all if only the running code can tell.
func (f *function) pushList(list []syntax.Expr, want int) int {
	base := f.free
	for i, e := range list {
		if i < len(list)-1 || !syntax.IsMulti(e) {
			f.push(e)
		} else if want == all {
			f.pushMulti(e, all)
			return all
		} else {
			f.pushMulti(e, max(want-i, 0))
		}
	}
	if want == all {
		return len(list)
	}
	for f.free < base+want {
		f.load(f.reserve(1), lua.LNil)
	}
	f.free = base + want
	return want
}

// pushMulti pushes want values of a call or of ...
func (f *function) pushMulti(e syntax.Expr, want int) {
	base := f.free
	if call, ok := e.(*syntax.Call); ok {
		f.call(lua.OP_CALL, call, want)
	} else {
		f.emit(lua.OP_VARARG, base, want+1, 0)
	}
	f.free = base
	f.reserve(max(want, 0))
}

// evaluate puts e in a register, which is either a local or the last one reserved.
func (f *function) evaluate(e syntax.Expr, target int) {
	free := f.free
	if target >= len(f.locals) {
		f.free = target // Nothing is in it yet, so the work can start there.
	}
	if result := f.compute(e, target); result != target {
		f.move(target, result)
	}
	f.free = free
}

// compute returns the register where it has left e. That is target if the
// last instruction alone writes it: target may be a local that e reads.
func (f *function) compute(e syntax.Expr, target int) int {
	if v := f.valueOf(e); v != nil {
		return f.load(target, v)
	}
	switch e := e.(type) {
	case syntax.Paren:
		return f.compute(e.Inner, target)
	case syntax.Local:
		if register := f.register(e.Var); register >= 0 {
			return register
		}
		f.emit(lua.OP_GETUPVAL, target, f.upvalue(e.Var), 0)
	case *syntax.Global:
		globals, key := f.load(f.reserve(1), f.Globals), f.operand(syntax.String(e.Name))
		f.line = e.Line
		f.emit(lua.OP_GETTABLE, target, globals, key)
	case *syntax.Index:
		object, key := f.inRegister(e.Object), f.operand(e.Key)
		f.describe(e.Line, e.Object)
		f.emit(lua.OP_GETTABLE, target, object, key)
	case *syntax.Unary:
		operand := f.inRegister(e.Operand)
		f.describe(e.Line, e.Operand)
		f.emit(unaryOps[e.Op], target, operand, 0)
	case *syntax.Binary:
		return f.binary(e, target)
	case *syntax.Table:
		return f.table(e)
	case *syntax.Function:
		f.instantiate(f.compile(e, false), target)
	default:
		f.pushMulti(e, 1)
		return f.free - 1
	}
	return target
}

var unaryOps = map[string]int{"not": lua.OP_NOT, "-": lua.OP_UNM, "#": lua.OP_LEN}

func (f *function) binary(e *syntax.Binary, target int) int {
	if op, ok := arithmetic[e.Op]; ok {
		left, right := f.operand(e.Left), f.operand(e.Right)
		f.describe(e.Line, e.Left, e.Right)
		f.emit(op, target, left, right)
		return target
	}
	switch e.Op {
	case "..":
		return f.operate(f.Operators.Concat, e.Line, concatenated(e)...)
	case "%":
		return f.operate(f.Operators.Modulo, e.Line, e.Left, e.Right)
	case "^":
		return f.operate(f.Operators.Power, e.Line, e.Left, e.Right)
	case "and", "or":
		result := f.push(e.Left)
		f.emit(lua.OP_TEST, result, 0, flag(e.Op == "or"))
		decided := f.jump()
		f.evaluate(e.Right, result)
		f.land(decided)
		return result
	}
	holds := f.jumpIf(true, e, nil)
	f.emit(lua.OP_LOADBOOL, target, 0, 1)
	f.land(holds...)
	f.emit(lua.OP_LOADBOOL, target, 1, 0)
	return target
}

// concatenated lists the operands of a..b..c.
func concatenated(e *syntax.Binary) []syntax.Expr {
	operands := []syntax.Expr{e.Left}
	if right, ok := e.Right.(*syntax.Binary); ok && right.Op == ".." {
		return append(operands, concatenated(right)...)
	}
	return append(operands, e.Right)
}

func (f *function) operate(operator *lua.LFunction, line int, operands ...syntax.Expr) int {
	base := f.beginOperator(operator)
	for _, e := range operands {
		f.push(e)
	}
	f.describe(line, operands...)
	f.endOperator(base, 1)
	return base
}

// jumpIf tests e, and adds to jumps those that are taken when its truth is when.
func (f *function) jumpIf(when bool, e syntax.Expr, jumps []int) []int {
	defer func(free int) { f.free = free }(f.free)
	if v := f.valueOf(e); v != nil {
		if lua.LVAsBool(v) == when {
			jumps = append(jumps, f.jump())
		}
		return jumps
	}
	switch e := e.(type) {
	case syntax.Paren:
		return f.jumpIf(when, e.Inner, jumps)
	case *syntax.Unary:
		if e.Op == "not" {
			return f.jumpIf(!when, e.Operand, jumps)
		}
	case *syntax.Binary:
		if e.Op == "and" || e.Op == "or" {
			return f.jumpIfLogical(when, e, jumps)
		}
		if c, ok := comparisons[e.Op]; ok {
			left, right := f.operand(e.Left), f.operand(e.Right)
			if c.swapped {
				left, right = right, left
			}
			f.line = e.Line
			f.emit(c.op, flag(when != c.negated), left, right)
			return append(jumps, f.jump())
		}
	}
	f.emit(lua.OP_TEST, f.inRegister(e), 0, flag(when))
	return append(jumps, f.jump())
}

func (f *function) jumpIfLogical(when bool, e *syntax.Binary, jumps []int) []int {
	if when == (e.Op == "or") { // Either operand can decide for the jump.
		return f.jumpIf(when, e.Right, f.jumpIf(when, e.Left, jumps))
	}
	against := f.jumpIf(!when, e.Left, nil)
	jumps = f.jumpIf(when, e.Right, jumps)
	f.land(against...)
	return jumps
}

// call emits a call whose results start at the first free register.
func (f *function) call(op int, e *syntax.Call, want int) {
	base, name := f.reserve(1), f.nameOf(e.Callee)
	if quiet := f.Operators.Quiet[f.valueOf(e.Callee)]; quiet != nil && want == 0 && e.Method == "" {
		f.load(base, quiet)
	} else {
		f.evaluate(e.Callee, base)
	}
	if e.Method != "" {
		self := f.reserve(1)
		f.move(self, base)
		key := f.operand(syntax.String(e.Method))
		f.describe(e.Line, e.Callee)
		f.emit(lua.OP_GETTABLE, base, self, key)
		f.free, name = self+1, Name{"method", e.Method}
	}
	size := 0 // The arguments reach up to the top of the stack.
	if f.pushList(e.Args, all) != all {
		size = f.free - base
	}
	f.line = e.Line
	f.sites.operands[f.emit(op, base, size, want+1)] = []Name{name}
}

// instantiate makes a closure of an inner function.
func (f *function) instantiate(inner *function, target int) {
	if len(f.proto.FunctionPrototypes) > maxBx {
		f.fail("constant table overflow")
	}
	f.emit(lua.OP_CLOSURE, target, len(f.proto.FunctionPrototypes), 0)
	f.proto.FunctionPrototypes = append(f.proto.FunctionPrototypes, inner.proto)
	for _, v := range inner.upvalues {
		if register := f.register(v); register >= 0 {
			f.emit(lua.OP_MOVE, 0, register, 0)
		} else {
			f.emit(lua.OP_GETUPVAL, 0, f.upvalue(v), 0)
		}
	}
}

func isItem(field syntax.Field) bool { return field.Key == nil }

func (f *function) table(e *syntax.Table) int {
	table := f.reserve(1)
	create := f.emit(lua.OP_NEWTABLE, table, 0, 0)
	items, named, computed := 0, 0, false
	for i, field := range e.Fields {
		switch {
		case !isItem(field):
			free := f.free
			if _, ok := field.Key.(syntax.String); ok {
				named++
			} else {
				computed = true
			}
			f.setIndex(table, nil, field.Key, field.Value, field.Line)
			f.free = free
		case i == len(e.Fields)-1 && syntax.IsMulti(field.Value):
			f.pushMulti(field.Value, all)
			f.storeItems(table, items, 0)
		default:
			f.push(field.Value)
			if items++; items%lua.FieldsPerFlush == 0 {
				f.storeItems(table, items-1, lua.FieldsPerFlush)
			}
		}
	}
	if waiting := f.free - table - 1; waiting > 0 {
		f.storeItems(table, items-1, waiting)
	}
	if len(e.Fields) == 0 {
		// Without a hint, gopher-lua makes room for 32 entries on first use.
		items, named = 4, 1
	}
	f.proto.Code[create] = encode(lua.OP_NEWTABLE, table, min(items, maxBC), min(named, maxBC))
	if computed && slices.ContainsFunc(e.Fields, isItem) {
		base := f.beginOperator(f.Operators.Settle)
		f.move(f.reserve(1), table)
		f.endOperator(base, 0)
	}
	return table
}

// storeItems moves count registers (zero: up to the top of the stack) into the batch of a table that holds the given item.
func (f *function) storeItems(table, item, count int) {
	if batch := item/lua.FieldsPerFlush + 1; batch <= maxBC {
		f.emit(lua.OP_SETLIST, table, count, batch)
	} else {
		f.emit(lua.OP_SETLIST, table, count, 0)
		f.emitWord(uint32(batch))
	}
	f.free = table + 1
}

// setIndex emits object[key] = value, for an object that is in a register and, if written is not nil, has a name.
func (f *function) setIndex(object int, written, key, value syntax.Expr, line int) {
	if _, ok := key.(syntax.String); ok {
		k, v := f.operand(key), f.operand(value)
		f.describe(line, written)
		f.emit(lua.OP_SETTABLE, object, k, v)
		return
	}
	base := f.beginOperator(f.Operators.SetIndex)
	f.move(f.reserve(1), object)
	f.push(key)
	f.push(value)
	f.describe(line, written)
	f.endOperator(base, 0)
}
