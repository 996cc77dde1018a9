// Package lualib holds the libraries that Redis gives to scripts, other than redis itself: what is safe
// of Lua 5.1's standard library, and cjson, cmsgpack, struct and bit. None reaches files or the process.
//
// gopher-lua's own libraries are not used, as they follow Go's rules for numbers, formats and letters.
package lualib

import (
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
)

// A library is the state behind the functions of one VM.
type library struct {
	vm      *interp.VM
	globals *lua.LTable
	random  rand48
}

// Open fills a table with the libraries. Guard is the read-only view through which scripts see that table.
func Open(vm *interp.VM, globals, guard *lua.LTable) {
	lib := &library{vm: vm, globals: guard, random: initialRandom}
	lib.baseFunctions().AddTo(globals)
	globals.RawSetString("_G", guard)
	globals.RawSetString("_VERSION", lua.LString("Lua 5.1"))
	add := func(name string, t *lua.LTable) *lua.LTable {
		view := interp.ReadOnly(t)
		globals.RawSetString(name, view)
		return view
	}
	vm.SetStringMethods(add("string", lib.stringFunctions().Table()))
	add("table", lib.tableFunctions().Table())
	add("math", lib.mathTable())
	add("coroutine", lib.coroutineFunctions().Table())
	add("os", osFunctions().Table())
	add("cjson", newJSON(vm))
	add("cmsgpack", lib.msgpackTable())
	add("struct", lib.structFunctions().Table())
	add("bit", bitFunctions().Table())
}

func osFunctions() interp.Functions {
	start := time.Now()
	return interp.Functions{
		"clock": func(L *lua.LState) int { return interp.PushNumber(L, time.Since(start).Seconds()) },
	}
}

func pushString(L *lua.LState, s string) int {
	L.Push(lua.LString(s))
	return 1
}

// checkRoom raises an error if a function is about to have too many values on its stack.
func checkRoom(L *lua.LState, more int, why string) {
	if more > interp.MaxValues-L.GetTop() {
		interp.Errorf(L, "stack overflow (%s)", why)
	}
}

func (lib *library) coroutineFunctions() interp.Functions {
	return interp.Functions{
		"create": func(L *lua.LState) int { return interp.Return(L, newCoroutine(L)) },
		"status": func(L *lua.LState) int { return pushString(L, coroutineArg(L).Status) },
		"resume": lib.resume,
		"wrap":   lib.wrap,
		"yield":  lib.vm.Yield,
		"running": func(L *lua.LState) int {
			if c := lib.vm.Running(); c != nil {
				return interp.Return(L, c)
			}
			return interp.Return(L, lua.LNil)
		},
	}
}

func newCoroutine(L *lua.LState) *interp.Coroutine {
	body, ok := L.Get(1).(*lua.LFunction)
	if !ok || body.IsG {
		interp.ArgError(L, 1, "Lua function expected")
	}
	return interp.NewCoroutine(body)
}

func coroutineArg(L *lua.LState) *interp.Coroutine {
	c, ok := L.Get(1).(*interp.Coroutine)
	if !ok {
		interp.ArgError(L, 1, "coroutine expected")
	}
	return c
}

func (lib *library) resume(L *lua.LState) int {
	if err := lib.vm.Continue(L, coroutineArg(L), L.GetTop()-1); err != nil {
		return interp.Return(L, lua.LFalse, err.Value)
	}
	L.Replace(1, lua.LTrue)
	return L.GetTop()
}

func (lib *library) wrap(L *lua.LState) int {
	c := newCoroutine(L)
	return interp.Return(L, interp.Func(func(L *lua.LState) int {
		if err := lib.vm.Continue(L, c, L.GetTop()); err != nil {
			throwAt(L, 1, err.Value)
		}
		return L.GetTop()
	}))
}
