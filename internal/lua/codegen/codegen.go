// Package codegen compiles the tree of package syntax for the machine of package vm.
package codegen

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

// Options describe where a chunk will run.
type Options struct {
	// Name and Owner are as for vm.NewChunk.
	Name  string
	Owner *vm.State
	// Globals are the frozen globals that the chunk is likely to see.
	Globals *vm.Table
	// Fixed, if set, reports whether a global is sure to be as in Globals, so that it can be looked up now.
	Fixed func(name string) bool
	// Admit is asked for memory as compiling goes on.
	Admit func(bytes int) bool
	// Inspect, if set, is shown the tree.
	Inspect func(chunk *syntax.Function)
}

// instructionCost is about what compiling takes for an instruction, a variable or a constant, beside long lists.
const instructionCost = 128

// A compiler holds what the functions of a chunk share.
type compiler struct {
	Options
	chunk     *vm.Chunk
	variables map[*syntax.Var]variable
	strings   map[string]constant
	// positions has where a constructor puts each field, as the guess for all instructions that use that name.
	positions map[vm.Value]uint8
	protos    []*vm.Proto
}

type constant struct {
	value vm.Value
	hash  int32 // of a string
}

// A variable is in a register of its function, unless it is a constant.
type variable struct {
	register   uint8
	isConstant bool
	constant
}

func isBoxed(v *syntax.Var) bool { return v.Captured && v.Assigned }

// A function is the state of one function's compilation.
type function struct {
	*compiler
	outer    *function
	source   *syntax.Function
	proto    *vm.Proto
	captured []*syntax.Var
	active   int // registers below this hold variables
	free     int // registers from here on hold nothing
	line     int
	breaks   *[]int
}

// Compile turns source into a chunk. Its error is syntax.ErrMemory, or Lua's message for a mistake.
func Compile(source string, options Options) (*vm.Chunk, error) {
	tree, err := syntax.Parse(source, options.Admit)
	var chunk *vm.Chunk
	if err == nil {
		chunk, err = compileTree(tree, options)
	}
	if err != nil && !errors.Is(err, syntax.ErrMemory) {
		err = fmt.Errorf("%s:%w", vm.ShortName(options.Name, 80), err)
	}
	return chunk, err
}

func compileTree(tree *syntax.Function, options Options) (chunk *vm.Chunk, err error) {
	defer syntax.Catch(&err)
	c := &compiler{
		Options: options, chunk: vm.NewChunk(options.Name, options.Owner),
		variables: map[*syntax.Var]variable{}, strings: map[string]constant{}, positions: map[vm.Value]uint8{},
	}
	c.chunk.Main = c.compileFunction(tree, nil).proto
	c.guessPositions()
	if options.Inspect != nil {
		options.Inspect(tree)
	}
	return c.chunk, nil
}

func (c *compiler) compileFunction(source *syntax.Function, outer *function) *function {
	p := &vm.Proto{Chunk: c.chunk, Params: len(source.Params), Vararg: source.Vararg}
	f := &function{compiler: c, outer: outer, source: source, proto: p, line: max(source.Line, 1)}
	f.emit(vm.Instruction{Op: vm.OpEntry})
	f.reserve() // for the function itself
	for _, v := range source.Params {
		f.declare(v, f.reserve())
	}
	if source.Arg != nil && source.Arg.Uses > 0 {
		register := f.reserve()
		if p.NeedsArg = !source.UsesDots; !p.NeedsArg {
			f.load(register, vm.Nil)
		}
		f.declare(source.Arg, register)
	}
	f.active = f.free
	f.block(source.Body)
	f.returnValues(nil)
	c.charge(instructionCost + p.Bytes())
	p.Code, p.Lines, p.Names = slices.Clone(p.Code), slices.Clone(p.Lines), slices.Clone(p.Names)
	c.chunk.Bytes += p.Bytes()
	c.protos = append(c.protos, p)
	return f
}

func (c *compiler) guessPositions() {
	for _, p := range c.protos {
		for n := range p.Code {
			i := &p.Code[n]
			if (i.Op == vm.OpGetField || i.Op == vm.OpSetField) && i.C == 0 {
				i.C = c.positions[i.K]
			}
		}
	}
}

func (c *compiler) text(s string) constant {
	k, known := c.strings[s]
	if !known {
		c.charge(instructionCost + len(s))
		k.value, k.hash = c.chunk.Constant(s)
		c.strings[s] = k
	}
	return k
}

func (c *compiler) charge(bytes int) {
	if !c.Admit(bytes) {
		panic(syntax.ErrMemory)
	}
}

func (f *function) reserve() uint8 {
	if f.free == vm.MaxRegisters {
		panic(&syntax.Error{Line: f.line, Message: "function or expression too complex"})
	}
	f.free++
	f.proto.Registers = max(f.proto.Registers, f.free)
	return uint8(f.free - 1)
}

// declare makes a variable of the value in a register.
func (f *function) declare(v *syntax.Var, register uint8) {
	f.charge(instructionCost)
	f.variables[v] = variable{register: register}
	if isBoxed(v) {
		f.emit(vm.Instruction{Op: vm.OpNewBox, A: register})
	}
}

// capture returns the place of an outer function's variable among this one's captures.
func (f *function) capture(v *syntax.Var) uint8 {
	if n := slices.Index(f.captured, v); n >= 0 {
		return uint8(n)
	}
	c := vm.Capture{Index: f.variables[v].register, InRegister: v.Owner == f.outer.source}
	if !c.InRegister {
		c.Index = f.outer.capture(v)
	}
	f.captured, f.proto.Captures = append(f.captured, v), append(f.proto.Captures, c)
	return uint8(len(f.captured) - 1)
}

func (f *function) emit(i vm.Instruction) (index int) {
	f.charge(instructionCost)
	f.proto.Code, f.proto.Lines = syntax.Append(f.Admit, f.proto.Code, i), syntax.Append(f.Admit, f.proto.Lines, int32(f.line))
	return len(f.proto.Code) - 1
}

func (f *function) emitAt(line int, i vm.Instruction) (index int) {
	f.line = line
	return f.emit(i)
}

func (f *function) load(register uint8, v vm.Value) {
	f.emit(vm.Instruction{Op: vm.OpConst, A: register, K: v})
}

func (f *function) move(to, from uint8) {
	if to != from {
		f.emit(vm.Instruction{Op: vm.OpMove, A: to, B: from})
	}
}

func (f *function) here() int { return len(f.proto.Code) }

func (f *function) aim(jump, target int) { f.proto.Code[jump].J = int32(target - jump - 1) }

// land makes jumps go to the next instruction.
func (f *function) land(jumps ...int) {
	for _, jump := range jumps {
		f.aim(jump, f.here())
	}
}

// name records what errors of the last instruction call the value of an expression in a register.
func (f *function) name(register uint8, e syntax.Expr) {
	switch e := bare(e).(type) {
	case syntax.Local:
		if e.Var.Owner == f.source {
			f.nameAs(register, vm.LocalName, e.Var.Name)
		} else {
			f.nameAs(register, vm.UpvalueName, e.Var.Name)
		}
	case *syntax.Global:
		f.nameAs(register, vm.GlobalName, e.Name)
	case *syntax.Index:
		key, isText := bare(e.Key).(syntax.String)
		if !isText {
			key = "?"
		}
		f.nameAs(register, vm.FieldName, string(key))
	}
}

func (f *function) nameAs(register uint8, kind vm.NameKind, name string) {
	f.proto.Names = syntax.Append(f.Admit, f.proto.Names, vm.OperandName{Name: name, Instruction: int32(f.here() - 1), Register: register, Kind: kind})
}

// bare removes parentheses, for where only one value is taken anyway.
func bare(e syntax.Expr) syntax.Expr {
	for {
		p, ok := e.(syntax.Paren)
		if !ok {
			return e
		}
		e = p.Inner
	}
}

// constantOf returns the value of an expression, if it is known now. It looks no deeper than two levels.
func (c *compiler) constantOf(e syntax.Expr) (k constant, ok bool) {
	switch e := bare(e).(type) {
	case *syntax.Index:
		object, _ := c.simpleConstant(e.Object)
		if key, isText := e.Key.(syntax.String); isText && object.value.IsTable() {
			return c.frozenField(object.value.Table(), string(key))
		}
		return k, false
	case *syntax.Binary:
		x, leftIsNumber := e.Left.(syntax.Number)
		y, rightIsNumber := e.Right.(syntax.Number)
		if e.Op == "^" && leftIsNumber && rightIsNumber {
			return constant{value: vm.Number(vm.Pow(float64(x), float64(y)))}, true
		}
		return k, false
	}
	return c.simpleConstant(e)
}

func (c *compiler) simpleConstant(e syntax.Expr) (k constant, ok bool) {
	switch e := bare(e).(type) {
	case syntax.Nil:
		return constant{value: vm.Nil}, true
	case syntax.Bool:
		return constant{value: vm.Bool(bool(e))}, true
	case syntax.Number:
		return constant{value: vm.Number(float64(e))}, true
	case syntax.String:
		return c.text(string(e)), true
	case syntax.Local:
		v := c.variables[e.Var]
		return v.constant, v.isConstant
	case *syntax.Global:
		if c.Fixed != nil && c.Fixed(e.Name) {
			return c.frozenField(c.Globals, e.Name)
		}
	}
	return k, false
}

func (c *compiler) frozenField(t *vm.Table, key string) (k constant, ok bool) {
	v := t.Field(c.text(key).value)
	if v.IsString() {
		return c.text(v.Text()), true
	}
	return constant{value: v}, v != vm.Nil
}

// positionIn guesses where a table that is known now has a key.
func positionIn(t *vm.Table, key vm.Value) uint8 {
	if t != nil {
		if position, ok := t.Position(key); ok {
			return uint8(position)
		}
	}
	return 0
}
