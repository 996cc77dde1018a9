// Package lualib holds the libraries that Redis gives to scripts, other than redis itself: what is safe
// of Lua 5.1's standard library, and cjson, cmsgpack, struct and bit. None reaches files or the process.
package lualib

import (
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

// A library is the state behind the functions, which any number of States may be calling.
type library struct {
	fixed  func(global string) bool
	random atomic.Uint64
	json   atomic.Pointer[jsonSettings]
}

// Open adds the libraries to a table of globals. The caller freezes them, after which States may share the Environment.
// Fixed tells loadstring which globals never change.
func Open(L *vm.State, globals *vm.Table, fixed func(global string) bool) vm.Environment {
	lib := &library{fixed: fixed}
	lib.random.Store(initialRandom)
	lib.json.Store(new(defaultJSON))
	env := vm.Environment{Globals: globals, StringMeta: L.NewTable(0, 1), Next: L.NewNative(next), NextItem: L.NewNative(nextItem)}
	L.Register(globals, lib.baseFunctions(env))
	L.Set(globals, vm.Name("next"), env.Next)
	L.Set(globals, vm.Name("_G"), globals.Value())
	L.Set(globals, vm.Name("_VERSION"), vm.Name("Lua 5.1"))
	add := func(name string, t *vm.Table) { L.Set(globals, vm.Name(name), t.Value()) }
	methods := L.NewLibrary(stringFunctions(L))
	L.Set(env.StringMeta, vm.Name("__index"), methods.Value())
	add("string", methods)
	add("table", L.NewLibrary(tableFunctions()))
	add("math", lib.mathTable(L))
	add("coroutine", L.NewLibrary(coroutineFunctions(L)))
	add("os", L.NewLibrary(osFunctions()))
	add("cjson", newJSON(L, cjson{newArrayMeta(L), lib.jsonSettings}))
	add("cmsgpack", msgpackTable(L))
	add("struct", L.NewLibrary(structFunctions()))
	add("bit", L.NewLibrary(bitFunctions()))
	return env
}

func osFunctions() vm.Functions {
	start := time.Now()
	return vm.Functions{
		"clock": func(L *vm.State) int { return returnNumber(L, time.Since(start).Seconds()) },
	}
}

func returnString(L *vm.State, s string) int { return L.Return(L.String(s)) }

func returnNumber[N int | float64](L *vm.State, n N) int { return L.Return(vm.Number(float64(n))) }

// pushAll pushes values and returns their number.
func pushAll(L *vm.State, values ...vm.Value) int {
	for _, v := range values {
		L.Push(v)
	}
	return len(values)
}

// cInt reads an optional argument that C keeps in 32 bits.
func cInt(L *vm.State, n, fallback int) int { return int(int32(L.OptionalInt(n, fallback))) }

// checkRoom raises an error if a function is about to have too many values on its stack.
func checkRoom(L *vm.State, more int, why string) {
	if more > vm.MaxValues-L.Top() {
		L.Errorf("stack overflow (%s)", why)
	}
}

func coroutineFunctions(L *vm.State) vm.Functions {
	wrapper := L.NewNative(resumeWrapped)
	return vm.Functions{
		"create":  func(L *vm.State) int { return L.Return(newCoroutine(L)) },
		"status":  func(L *vm.State) int { return returnString(L, coroutineArg(L).Status.String()) },
		"resume":  resume,
		"wrap":    func(L *vm.State) int { return L.Return(L.Bind(wrapper, newCoroutine(L))) },
		"yield":   vm.Yield,
		"running": func(L *vm.State) int { return L.Return(L.RunningCoroutine()) },
	}
}

func newCoroutine(L *vm.State) vm.Value {
	if !L.Arg(1).IsClosure() {
		L.ArgError(1, "Lua function expected")
	}
	return L.NewCoroutine(L.Arg(1))
}

func coroutineArg(L *vm.State) *vm.Coroutine {
	c := L.Coroutine(L.Arg(1))
	if c == nil {
		L.ArgError(1, "coroutine expected")
	}
	return c
}

func resume(L *vm.State) int {
	ok := L.Continue(coroutineArg(L), L.Top()-1)
	L.Values(1)[0] = vm.Bool(ok)
	return L.Top()
}

func resumeWrapped(L *vm.State) int {
	ok := L.Continue(L.Coroutine(L.Bound()[0]), L.Top())
	if !ok {
		return raiseAt(L, 1, L.Arg(1))
	}
	return L.Top()
}
