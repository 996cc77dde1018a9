package vm

import (
	"fmt"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// ErrMemory is the Fatal error of a script that the Meter has refused.
const ErrMemory = "OOM the script was stopped, as it would use up the server's memory."

// An Error is a Lua error on its way up the stack.
type Error struct {
	Value Value
	// Fatal, if set, replaces Value: it is the message of an error that scripts cannot catch.
	Fatal string
	at    site
}

// Position returns the chunk's name and the line where the error was raised, or zero if no Lua function was near.
func (e *Error) Position() (chunk string, line int) {
	if e.at.proto == nil {
		return "", 0
	}
	return e.at.proto.Chunk.Name, int(e.at.proto.Lines[e.at.index])
}

// What a native function returns in place of a count.
const (
	raised = -1 - iota
	yielded
)

func (L *State) site() site { return siteOf(L.pc, L.regs) }

// Raise is for a native function to return, and raises an error without the cost of Throw's panic.
func (L *State) Raise(v Value) int {
	L.failure = Error{Value: v, at: L.site()}
	return raised
}

// Throw raises any value as an error.
func (L *State) Throw(v Value) {
	L.Raise(v)
	panic(&L.failure)
}

// Stop raises a Fatal error.
func (L *State) Stop(message string) {
	L.failure = Error{Value: Nil, Fatal: message, at: L.site()}
	panic(&L.failure)
}

// caught passes on any panic that is not a Lua error.
func (L *State) caught(cause any) *Error {
	if cause != any(&L.failure) {
		panic(cause)
	}
	return &L.failure
}

// Failf raises a message as it is.
func (L *State) Failf(format string, args ...any) { L.throwMessage(L.Buffer(), format, args) }

// Errorf raises a message that starts with the position in the script.
func (L *State) Errorf(format string, args ...any) {
	L.throwMessage(L.site().appendPrefix(L.Buffer()), format, args)
}

func (L *State) throwMessage(prefix []byte, format string, args []any) {
	const copies = 3 // Messages quote strings of any length, which formatting copies.
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			L.Charge(copies * len(text))
		}
	}
	L.Throw(L.Finish(fmt.Appendf(prefix, format, args...)))
}

// inNative reports whether a native function is running, rather than an instruction.
func (L *State) inNative() bool {
	if L.pc == 0 {
		return true
	}
	op := L.pc.Get().Op
	return op == OpCall || op == OpCallNative || op == OpTailCall || op == OpIterate
}

// operationError is for the errors of Lua's own operations, which have a position only if an instruction did them.
func (L *State) operationError(format string, args ...any) {
	if L.inNative() {
		L.Failf(format, args...)
	}
	L.Errorf(format, args...)
}

// noRegister stands for an operand that has no name.
const noRegister = -1

// operandError says that something cannot be done to a value, which is in a register of the running instruction.
func (L *State) operandError(action string, v Value, register int) {
	if name := L.site().nameOf(register); name.Kind != Unnamed {
		L.Errorf("attempt to %s %s '%s' (a %s value)", action, name.Kind, BeforeNUL(name.Name), v.Type())
	}
	if register == noRegister {
		L.operationError("attempt to %s a %s value", action, v.Type())
	}
	L.Errorf("attempt to %s a %s value", action, v.Type())
}

// AppendWhere appends "chunk:line: " for a level of the stack, or nothing if no Lua function is there.
// Level 1 is the caller of the running native function.
func (L *State) AppendWhere(buffer []byte, level int) []byte {
	pc, regs := L.pc, L.regs
	for depth := L.depth; level > 1; {
		if depth--; depth < 0 {
			return buffer
		}
		f := &L.frames[depth]
		level -= 1 + int(f.tails)
		if f.byNative {
			level--
		}
		pc, regs = f.pc, regs-mem.Ptr[registers](f.back)
	}
	if level < 1 {
		return buffer
	}
	return siteOf(pc, regs).appendPrefix(buffer)
}

// ArgError raises the error for a bad argument of the running native function.
func (L *State) ArgError(n int, problem string) {
	name := OperandName{}
	if L.pc != 0 && L.inNative() {
		name = L.site().nameOf(int(L.pc.Get().A))
	}
	if name.Kind == MethodName {
		if n--; n == 0 {
			L.Errorf("calling '%s' on bad self (%s)", name.Name, problem)
		}
	}
	if name.Kind == Unnamed {
		name.Name = "?"
	}
	L.Errorf("bad argument #%d to '%s' (%s)", n, name.Name, problem)
}

// OptionError raises the error for a string argument that is none of the choices.
func (L *State) OptionError(n int, option string) {
	L.Charge(len(option))
	L.ArgError(n, "invalid option '"+BeforeNUL(option)+"'")
}

// TypeError raises the error for an argument that is not of the wanted type.
func (L *State) TypeError(n int, want string) {
	got := "no value"
	if n <= L.Top() {
		got = L.Arg(n).Type().String()
	}
	L.ArgError(n, want+" expected, got "+got)
}
