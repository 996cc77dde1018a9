// Package codegen turns a syntax tree into code for gopher-lua's virtual machine.
//
// It stands in for gopher-lua's compiler, which mistranslates some assignments, table constructors
// and loops, and it avoids the instructions whose meaning differs from Lua 5.1's by calling
// Operators instead. As globals never change, it also resolves them while compiling.
//
// The machine treats everything above the highest register written, or above the results of the
// last call, as free. So registers are handed out strictly as a stack.
package codegen

import (
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/syntax"
)

const (
	maxRegisters = 250
	maxUpvalues  = 60
)

// Operators are what generated code uses in place of instructions.
type Operators struct {
	Concat   *lua.LFunction // (a, b, ...) returns a..b..
	Modulo   *lua.LFunction // (a, b) returns a%b
	Power    *lua.LFunction // (a, b) returns a^b
	SetIndex *lua.LFunction // (t, k, v) does t[k] = v
	Settle   *lua.LFunction // (t) ends a constructor that mixes list items and computed keys
	ForValue *lua.LFunction // (v, what) returns a bound or step of a for loop as a number
	// Proceed is a value whose type turns to nil when the script is to stop. Every function and every
	// round of a loop then faults, so a script can be stopped although straight-line code checks nothing.
	Proceed lua.LValue
	// Quiet maps a function to a cheaper one to call where the results are not used.
	Quiet map[lua.LValue]lua.LValue
}

// An Environment is what a chunk is compiled against.
type Environment struct {
	Operators *Operators
	// Globals is indexed to read a global, and Guard to assign one.
	Globals, Guard *lua.LTable
	// Fixed returns table[key] if that can never change, and otherwise nil.
	Fixed func(table lua.LValue, key string) lua.LValue
}

// A unit is the state shared by the functions of a chunk.
type unit struct {
	Environment
	source string
	bytes  int // of the functions that are finished
	// known holds the variables that always have one value. They need no register and no upvalue.
	known map[*syntax.Var]lua.LValue
}

// A function is a prototype under construction.
type function struct {
	*unit
	tree      *syntax.Function
	isChunk   bool
	proto     *lua.FunctionProto
	sites     sites
	constants map[any]int
	upvalues  []*syntax.Var
	locals    []*syntax.Var // by register; nil for a loop's hidden state
	free      int           // the first register not in use
	loop      *loop
	line      int

	movesStart, movesEnd int // of the last run of moves
}

// Compile returns the function for a chunk. Source is its name in messages. The error is a *syntax.Error.
func Compile(chunk *syntax.Function, source string, env Environment) (compiled *lua.LFunction, err error) {
	defer syntax.Catch(&err)
	u := &unit{Environment: env, source: source, known: map[*syntax.Var]lua.LValue{}}
	return u.compile(chunk, true).closure(), nil
}

func (u *unit) compile(tree *syntax.Function, isChunk bool) *function {
	f := &function{
		unit: u, tree: tree, isChunk: isChunk, line: max(tree.Line, 1),
		proto:     &lua.FunctionProto{SourceName: u.source, NumParameters: uint8(len(tree.Params))},
		sites:     sites{operands: map[int][]Name{}},
		constants: map[any]int{},
	}
	f.reserve(len(tree.Params))
	f.locals = append(f.locals, tree.Params...)
	if tree.Vararg {
		f.proto.IsVarArg = lua.VarArgIsVarArg
		if tree.Arg != nil {
			f.proto.IsVarArg |= lua.VarArgHasArg | lua.VarArgNeedsArg
			f.reserve(1)
			f.locals = append(f.locals, tree.Arg)
		}
	}
	f.poll(f.line)
	f.statements(tree.Body)
	f.emit(lua.OP_RETURN, 0, 1, 0)
	f.proto.NumUpvalues = uint8(len(f.upvalues))
	f.proto.Constants = append(f.proto.Constants, &sites{f.sites.lines, f.sites.operands, u.bytes})
	u.bytes += ownBytes(f.proto)
	return f
}

// closure makes a value of a function that has no upvalues.
func (f *function) closure() *lua.LFunction { return &lua.LFunction{Proto: f.proto, Env: f.Guard} }

func (f *function) fail(message string) { panic(&syntax.Error{Line: f.line, Message: message}) }

func (f *function) pc() int { return len(f.proto.Code) }

func (f *function) emit(op, a, b, c int) int { return f.emitWord(encode(op, a, b, c)) }

func (f *function) emitWord(word uint32) int {
	pc := f.pc()
	f.proto.Code = append(f.proto.Code, word)
	f.proto.DbgSourcePositions = append(f.proto.DbgSourcePositions, pc)
	f.sites.lines = append(f.sites.lines, int32(f.line))
	return pc
}

// move copies a register. The first of a run of moves does them all; a jump can still land on any.
func (f *function) move(target, source int) {
	pc := f.emit(lua.OP_MOVE, target, source, 0)
	if following := pc - f.movesStart; pc == f.movesEnd && following <= maxBC {
		first := Instruction(f.proto.Code[f.movesStart])
		f.proto.Code[f.movesStart] = encode(lua.OP_MOVEN, first.A(), first.B(), following)
	} else {
		f.movesStart = pc
	}
	f.movesEnd = pc + 1
}

// describe sets the line and the operands' names for the next instruction, which may fail.
func (f *function) describe(line int, operands ...syntax.Expr) {
	f.line = line
	names := make([]Name, len(operands))
	for i, e := range operands {
		names[i] = f.nameOf(e)
	}
	f.sites.operands[f.pc()] = names
}

func (f *function) nameOf(e syntax.Expr) Name {
	switch e := e.(type) {
	case syntax.Paren:
		return f.nameOf(e.Inner)
	case syntax.Local:
		if e.Var.Owner == f.tree {
			return Name{"local", e.Var.Name}
		}
		return Name{"upvalue", e.Var.Name}
	case *syntax.Global:
		return Name{"global", e.Name}
	case *syntax.Index:
		if key, ok := e.Key.(syntax.String); ok {
			return Name{"field", string(key)}
		}
		return Name{"field", "?"}
	}
	return Name{}
}

// jump emits a jump whose target is set later.
func (f *function) jump() int { return f.emit(lua.OP_JMP, 0, 0, 0) }

// aim sets the target of jumps.
func (f *function) aim(target int, jumps ...int) {
	for _, pc := range jumps {
		distance := target - pc - 1
		if distance > jumpBias || distance < -jumpBias {
			f.fail("control structure too long")
		}
		f.proto.Code[pc] |= uint32(distance + jumpBias)
	}
}

// land makes jumps arrive at the next instruction.
func (f *function) land(jumps ...int) { f.aim(f.pc(), jumps...) }

// reserve takes n registers and returns the first.
func (f *function) reserve(n int) int {
	first := f.free
	if f.free += n; f.free > maxRegisters {
		f.fail("function or expression too complex")
	}
	// A tail call loses the frame's last register, so there is one to spare.
	f.proto.NumUsedRegisters = max(f.proto.NumUsedRegisters, uint8(f.free+1))
	return first
}

func (f *function) constant(v lua.LValue) int {
	var key any = v
	if n, ok := v.(lua.LNumber); ok {
		key = math.Float64bits(float64(n)) // 0 and -0 stay apart.
	}
	index, ok := f.constants[key]
	if !ok {
		if index = len(f.proto.Constants); index > maxBx {
			f.fail("constant table overflow")
		}
		f.constants[key] = index
		f.proto.Constants = append(f.proto.Constants, v)
	}
	return index
}

func (f *function) load(register int, v lua.LValue) int {
	f.emit(lua.OP_LOADK, register, f.constant(v), 0)
	return register
}

// register returns where a variable lives, or -1 if that is in an outer function.
func (f *function) register(v *syntax.Var) int { return slices.Index(f.locals, v) }

func (f *function) upvalue(v *syntax.Var) int {
	if i := slices.Index(f.upvalues, v); i >= 0 {
		return i
	}
	if len(f.upvalues) == maxUpvalues {
		panic(syntax.LimitError(f.tree, f.line, maxUpvalues, "upvalues"))
	}
	f.upvalues = append(f.upvalues, v)
	return len(f.upvalues) - 1
}

// beginOperator starts a call of one of the Operators; its arguments are pushed next.
func (f *function) beginOperator(operator *lua.LFunction) (base int) {
	return f.load(f.reserve(1), operator)
}

// endOperator makes the call and frees its registers. A result is left in base.
func (f *function) endOperator(base, results int) {
	f.emit(lua.OP_CALL, base, f.free-base, results+1)
	f.free = base
}

// poll skips a faulty instruction unless Proceed is nil, which is far cheaper than a call.
// Each function starts with it, so the two constants are within an operand's reach.
func (f *function) poll(line int) {
	f.line = line
	null := f.constant(lua.LNil) | constantFlag
	f.emit(lua.OP_EQ, 1, f.constant(f.Operators.Proceed)|constantFlag, null)
	f.emit(lua.OP_LEN, 0, null, 0)
}
