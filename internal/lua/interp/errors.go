package interp

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/codegen"
)

// An Error is a Lua error on its way up the stack, as a panic.
type Error struct {
	Value lua.LValue
	// Source and Line say where it was raised. Line is zero if no Lua function was near.
	Source string
	Line   int
	// Fatal errors come from Interrupt, and scripts cannot catch them.
	Fatal bool
}

// siteAt returns the instruction that a Lua function is at. Level 0 is the running function and 1 its caller.
func siteAt(L *lua.LState, level int) (codegen.Site, bool) {
	frame, ok := L.GetStack(level)
	if !ok {
		return codegen.Site{}, false
	}
	fn, _ := L.GetInfo("fl", frame, lua.LNil)
	if proto := fn.(*lua.LFunction).Proto; proto != nil {
		return codegen.SiteAt(proto, frame.CurrentLine), true
	}
	return codegen.Site{}, false
}

// nearestSite returns the running instruction, or the one that called the running Go function.
func nearestSite(L *lua.LState) codegen.Site {
	site, ok := siteAt(L, 0)
	if !ok {
		site, _ = siteAt(L, 1)
	}
	return site
}

// Where returns "source:line: " for a level of the stack, or nothing if no Lua function is there.
func Where(L *lua.LState, level int) string {
	if level > 1 {
		if inner, ok := L.GetStack(level - 1); ok {
			if _, _ = L.GetInfo("S", inner, lua.LNil); inner.What == "tail" {
				return "" // A tail call has replaced that level.
			}
		}
	}
	site, _ := siteAt(L, level)
	return prefix(site)
}

func prefix(site codegen.Site) string {
	if site.Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", site.Source, site.Line)
}

func newError(L *lua.LState, value lua.LValue) *Error {
	site := nearestSite(L)
	return &Error{Value: value, Source: site.Source, Line: site.Line}
}

// Throw raises any value as an error.
func Throw(L *lua.LState, value lua.LValue) { panic(newError(L, value)) }

// Failf raises a message as it is.
func Failf(L *lua.LState, format string, args ...any) {
	Throw(L, lua.LString(fmt.Sprintf(format, args...)))
}

// Errorf raises a message that starts with the position in the script.
func Errorf(L *lua.LState, format string, args ...any) {
	Failf(L, "%s%s", prefix(nearestSite(L)), fmt.Sprintf(format, args...))
}

// operandError says that the nearest instruction cannot do something to one of its operands.
func operandError(L *lua.LState, action string, operand int, v lua.LValue) {
	if name := nearestSite(L).Operand(operand); name.Kind != "" {
		Errorf(L, "attempt to %s %s '%s' (a %s value)", action, name.Kind, name.Text, v.Type())
	}
	Errorf(L, "attempt to %s a %s value", action, v.Type())
}

func orderError(L *lua.LState, raise func(*lua.LState, string, ...any), a, b lua.LValue) {
	if a.Type() == b.Type() {
		raise(L, "attempt to compare two %s values", a.Type())
	}
	raise(L, "attempt to compare %s with %s", a.Type(), b.Type())
}

// asError turns the cause of a panic on a thread into a Lua error.
func asError(thread *lua.LState, cause any) *Error {
	if err, ok := cause.(*Error); ok {
		return err
	}
	if cause == "lua callstack overflow" { // gopher-lua's words
		return newError(thread, lua.LString(prefix(nearestSite(thread))+"stack overflow"))
	}
	// The machine can trip over itself, as when its stack fills in a tail call. Only the thread is lost.
	return &Error{Value: lua.LString(fmt.Sprint("the Lua machine failed: ", cause))}
}

// explainFault receives the errors of gopher-lua's instructions, and raises what Lua 5.1 says in their place.
func explainFault(L *lua.LState) {
	vmOf(L).Poll(L)
	fault := L.Get(-1).String()
	site, inLua := siteAt(L, 0)
	switch {
	case strings.HasSuffix(fault, " overflow"):
		Errorf(L, "stack overflow")
	case strings.HasSuffix(fault, "recursions in gettable"):
		Errorf(L, "loop in gettable")
	case strings.HasSuffix(fault, "recursions in settable"):
		Errorf(L, "loop in settable")
	case !inLua:
		Failf(L, "attempt to index a value that is not a table")
	}
	switch site.Op() {
	case lua.OP_GETTABLE:
		operandError(L, "index", 0, site.Value(L, site.B()))
	case lua.OP_SETTABLE:
		operandError(L, "index", 0, site.Value(L, site.A()))
	case lua.OP_CALL, lua.OP_TAILCALL, lua.OP_TFORLOOP:
		operandError(L, "call", 0, site.Value(L, site.A()))
	case lua.OP_LEN:
		operandError(L, "get length of", 0, site.Value(L, site.B()))
	case lua.OP_LT, lua.OP_LE:
		orderError(L, Errorf, site.Value(L, site.B()), site.Value(L, site.C()))
	default:
		arithmeticError(L, site.Value(L, site.B()), site.Value(L, site.C()))
	}
}

func arithmeticError(L *lua.LState, a, b lua.LValue) {
	if _, ok := ToNumber(a); ok {
		operandError(L, "perform arithmetic on", 1, b)
	}
	operandError(L, "perform arithmetic on", 0, a)
}
