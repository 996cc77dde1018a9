package interp

import (
	"fmt"
	"iter"

	lua "github.com/yuin/gopher-lua"
)

// The states of a coroutine, as coroutine.status names them.
const (
	suspended = "suspended"
	running   = "running"
	normal    = "normal"
	dead      = "dead"
)

// A Coroutine is a Lua value of type thread. It runs on a Go coroutine, as
// gopher-lua's own cannot yield from inside a metamethod or an iterator safely.
type Coroutine struct {
	Status string
	body   *lua.LFunction
	values []lua.LValue // on their way in or out
	err    *Error
	next   func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	thread *lua.LState
}

// NewCoroutine returns a coroutine that has yet to start.
func NewCoroutine(body *lua.LFunction) *Coroutine { return &Coroutine{Status: suspended, body: body} }

func (c *Coroutine) String() string { return fmt.Sprintf("thread: %p", c) }

// Type makes a Coroutine a lua.LValue.
func (c *Coroutine) Type() lua.LValueType { return lua.LTThread }

// Running returns the coroutine that is running, or nil.
func (vm *VM) Running() *Coroutine { return vm.coroutine }

// Continue runs c until it yields or ends. It replaces the top nargs values of L by the values
// that c gives, or removes them and returns the error. Interruptions are not caught.
func (vm *VM) Continue(L *lua.LState, c *Coroutine, nargs int) *Error {
	c.values = popValues(L, nargs)
	if c.Status != suspended {
		return newError(L, lua.LString("cannot resume "+c.Status+" coroutine"))
	}
	nesting, outer := vm.nesting, vm.coroutine
	vm.enter(L)
	if c.next == nil {
		vm.start(c)
	}
	if outer != nil {
		outer.Status = normal
	}
	vm.coroutine, c.Status = c, running
	if _, yielded := c.next(); yielded {
		c.Status = suspended
	} else {
		c.Status = dead
		delete(vm.started, c)
	}
	if outer != nil {
		outer.Status = running
	}
	vm.nesting, vm.coroutine = nesting, outer
	if c.err != nil && c.err.Fatal {
		panic(c.err)
	}
	if c.err == nil {
		pushValues(L, c.values)
	}
	return c.err
}

func (vm *VM) start(c *Coroutine) {
	vm.started[c] = struct{}{}
	c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield, c.thread = yield, vm.takeThread()
		c.thread.Push(c.body)
		pushValues(c.thread, c.values)
		if c.err = vm.try(c.thread, lua.MultRet); c.err == nil {
			c.values = popValues(c.thread, c.thread.GetTop())
			vm.releaseThread(c.thread)
		}
		c.thread = nil
	})
}

// Yield is coroutine.yield.
func (vm *VM) Yield(L *lua.LState) int {
	c := vm.coroutine
	if c == nil || c.thread != L {
		Failf(L, "attempt to yield across metamethod/C-call boundary")
	}
	c.values = popValues(L, L.GetTop())
	if !c.yield(struct{}{}) {
		panic(&Error{Value: lua.LNil, Fatal: true})
	}
	pushValues(L, c.values)
	return len(c.values)
}

// endCoroutines unwinds the suspended coroutines, whose goroutines would otherwise stay for ever.
func (vm *VM) endCoroutines() {
	for c := range vm.started {
		c.stop()
		c.Status = dead
	}
	clear(vm.started)
	vm.nesting = 0
}

func popValues(L *lua.LState, n int) []lua.LValue {
	values := make([]lua.LValue, n)
	for i := range values {
		values[i] = L.Get(i - n)
	}
	L.Pop(n)
	return values
}

func pushValues(L *lua.LState, values []lua.LValue) {
	for _, v := range values {
		L.Push(v)
	}
}
