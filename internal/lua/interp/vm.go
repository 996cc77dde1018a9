// Package interp makes gopher-lua's virtual machine behave as the Lua 5.1 inside Redis does.
//
// It owns what lies between the machine and the libraries: calls and errors, the operators that
// package codegen calls, read-only and sparse tables, and the checking of arguments. Libraries must
// reach tables through this package, and raise errors through it. A VM runs on one goroutine at a time.
package interp

import (
	"fmt"
	"sync/atomic"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/codegen"
	"github.com/redstartdb/redstart/internal/lua/syntax"
)

// Limits that turn runaway scripts into errors.
const (
	// MaxValues is the most values that a library function returns.
	MaxValues = 8000
	// MaxString is the length of the longest string that a script can build.
	MaxString = 1 << 30

	maxFrames    = 20000 // Lua calls in progress on a thread
	maxSlots     = 1 << 19
	initialSlots = 128
	slotsGrowth  = 1 << 13

	// maxNesting bounds calls from Go back into Lua, and so the Go stack. A thread that is more than
	// deepFrames deep may hold much of that stack in metamethods, so leaving it costs deepCost.
	maxNesting = 200
	deepFrames = 500
	deepCost   = 20

	maxIdleThreads = 8
)

// A VM compiles and runs chunks.
type VM struct {
	// InHost is set while a library function is inside the server. A panic from there is not the script's error.
	InHost bool
	// Fits, if set, is asked before a large string is built.
	Fits func(bytes int) bool

	root        *lua.LState // lends its settings and metatables to threads; runs nothing
	idle        []*lua.LState
	nesting     int
	operators   codegen.Operators
	stringMeta  *lua.LTable // what scripts see as the metatable of strings
	scratch     []byte
	interrupted interruption
	coroutine   *Coroutine // the one that is running
	started     map[*Coroutine]struct{}

	short   shortStrings
	lists   stock[*List]
	records stock[*record]
}

// New returns a VM without libraries.
func New() *VM {
	vm := &VM{started: map[*Coroutine]struct{}{}, root: lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: maxFrames, MinimizeStackMemory: true,
		RegistrySize: initialSlots, RegistryMaxSize: maxSlots, RegistryGrowStep: slotsGrowth,
	})}
	vm.root.G.Registry.RawSetString(vmKey, &lua.LUserData{Value: vm})
	vm.operators = codegen.Operators{
		Concat: Func(vm.concat), Modulo: Func(modulo), Power: Func(power), SetIndex: Func(setIndex),
		Settle: Func(settle), ForValue: Func(forValue), Quiet: map[lua.LValue]lua.LValue{},
		Proceed: &vm.interrupted,
	}
	return vm
}

// Func makes a Lua value of a Go function.
func Func(fn lua.LGFunction) *lua.LFunction { return &lua.LFunction{IsG: true, GFunction: fn} }

// SetQuiet names a twin of fn that need not build its results. Compiled code calls it where they are not used.
func (vm *VM) SetQuiet(fn lua.LValue, twin lua.LGFunction) { vm.operators.Quiet[fn] = Func(twin) }

// SetStringMethods makes methods the table in which s:name() looks.
func (vm *VM) SetStringMethods(methods *lua.LTable) {
	visible, actual := NewTable(0, 1), NewTable(0, 8)
	visible.RawSetString("__index", methods)
	vm.stringMeta = ReadOnly(visible)
	// gopher-lua would convert strings to numbers by Go's rules, but it tries metamethods first.
	actual.RawSetString("__index", contents(methods))
	for event, operation := range stringArithmetic {
		actual.RawSetString(event, Func(func(L *lua.LState) int { return arithmetic(L, event, operation) }))
	}
	vm.root.SetMetatable(lua.LString(""), actual)
}

// Compile turns source into a function. Name is how messages refer to it, and globals is a table made by ReadOnly.
// If the globals are final, which means never passed to Replace, they are looked up now. Compile may be
// called while the VM is running something else.
func (vm *VM) Compile(source, name string, globals *lua.LTable, final bool) (*lua.LFunction, error) {
	env := codegen.Environment{Operators: &vm.operators, Globals: contents(globals), Guard: globals}
	env.Fixed = func(table lua.LValue, key string) lua.LValue {
		if t, ok := table.(*lua.LTable); ok && final && IsReadOnly(t) {
			if v := Field(t, key); v != lua.LNil {
				return v
			}
		}
		return nil
	}
	var compiled *lua.LFunction
	chunk, err := syntax.Parse(source)
	if err == nil {
		compiled, err = codegen.Compile(chunk, name, env)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return compiled, nil
}

// Run calls fn and returns its first result. Coroutines that it leaves suspended end with it.
func (vm *VM) Run(fn lua.LValue, args ...lua.LValue) (lua.LValue, *Error) {
	thread := vm.takeThread()
	thread.Push(fn)
	for _, arg := range args {
		thread.Push(arg)
	}
	err := vm.try(thread, 1)
	if len(vm.started) > 0 {
		vm.endCoroutines()
	}
	if err != nil {
		return nil, err
	}
	result := thread.Get(1)
	vm.releaseThread(thread)
	return result, nil
}

// Protect calls the function below the top nargs values of L. It replaces them all
// by the results, or removes them and returns the error. Interruptions are not caught.
//
// The call runs on a thread of its own, which is dropped if it fails. gopher-lua's protected
// calls would detach the closures of every function in progress from their variables.
func (vm *VM) Protect(L *lua.LState, nargs int) *Error {
	cost := vm.enter(L)
	thread := vm.takeThread()
	L.XMoveTo(thread, nargs+1)
	err := vm.try(thread, lua.MultRet)
	vm.nesting -= cost
	if err == nil {
		thread.XMoveTo(L, thread.GetTop())
		vm.releaseThread(thread)
	} else if err.Fatal {
		panic(err)
	}
	return err
}

// Call calls fn for a library function and returns its first result.
func (vm *VM) Call(L *lua.LState, fn lua.LValue, args ...lua.LValue) lua.LValue {
	vm.nest(L, 1)
	result := call(L, fn, args...)
	vm.nesting--
	return result
}

func call(L *lua.LState, fn lua.LValue, args ...lua.LValue) lua.LValue {
	checkCallable(L, fn)
	L.Push(fn)
	for _, arg := range args {
		L.Push(arg)
	}
	L.Call(len(args), 1)
	result := L.Get(-1)
	L.Pop(1)
	return result
}

func checkCallable(L *lua.LState, fn lua.LValue) {
	if fn.Type() != lua.LTFunction && Metamethod(fn, "__call").Type() != lua.LTFunction {
		Failf(L, "attempt to call a %s value", fn.Type())
	}
}

// enter counts the move from L to another thread, and returns what to subtract afterwards.
func (vm *VM) enter(L *lua.LState) (cost int) {
	cost = 1
	if _, deep := L.GetStack(deepFrames); deep {
		cost = deepCost
	}
	vm.nest(L, cost)
	return cost
}

func (vm *VM) nest(L *lua.LState, cost int) {
	if vm.nesting+cost > maxNesting {
		Failf(L, "C stack overflow")
	}
	vm.nesting += cost
}

// try calls the function at the bottom of an otherwise idle thread with the values above it.
func (vm *VM) try(thread *lua.LState, results int) (err *Error) {
	defer func(nesting int) {
		if vm.InHost {
			return
		}
		if cause := recover(); cause != nil {
			vm.nesting, err = nesting, asError(thread, cause)
		}
	}(vm.nesting)
	checkCallable(thread, thread.Get(1))
	thread.Call(thread.GetTop()-1, results)
	return nil
}

func (vm *VM) takeThread() *lua.LState {
	if last := len(vm.idle) - 1; last >= 0 {
		thread := vm.idle[last]
		vm.idle = vm.idle[:last]
		return thread
	}
	thread, _ := vm.root.NewThread()
	thread.Panic = explainFault
	return thread
}

func (vm *VM) releaseThread(thread *lua.LState) {
	if len(vm.idle) < maxIdleThreads {
		thread.SetTop(0)
		vm.idle = append(vm.idle, thread)
	}
}

// An interruption holds the error that is to stop the script, if any. It is also the value Operators.Proceed.
type interruption struct{ atomic.Pointer[lua.LTable] }

func (*interruption) String() string { return "interruption" }

func (i *interruption) Type() lua.LValueType {
	if i.Load() != nil {
		return lua.LTNil
	}
	return lua.LTUserData
}

// Interrupt makes whatever runs fail with a Fatal error until Resume is called. Any goroutine may call it.
func (vm *VM) Interrupt(value *lua.LTable) { vm.interrupted.Store(value) }

// Resume undoes Interrupt.
func (vm *VM) Resume() {
	if vm.interrupted.Load() != nil {
		vm.interrupted.Store(nil)
	}
}

// Poll raises the error of an interruption, if there is one. Library functions that can run for long call it.
func (vm *VM) Poll(L *lua.LState) {
	if value := vm.interrupted.Load(); value != nil {
		err := newError(L, value)
		err.Fatal = true
		panic(err)
	}
}

// vmKey is where the registry, which scripts cannot reach, holds the VM.
const vmKey = "vm"

func vmOf(L *lua.LState) *VM { return L.G.Registry.RawGetString(vmKey).(*lua.LUserData).Value.(*VM) }
