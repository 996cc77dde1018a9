// Package script runs the Lua of EVAL and FUNCTION, as Redis does, on gopher-lua's virtual machine.
//
// A Cache holds the scripts of EVAL and a Registry the libraries of FUNCTION. Either yields a Program,
// which reaches the server through a Host. The caller runs one Program at a time. Below this package,
//
//	syntax   parses source
//	codegen  compiles it for gopher-lua
//	interp   gives that machine Lua 5.1's errors, operators and tables
//	lualib   is the standard library, cjson, cmsgpack, struct and bit
package script

import (
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Host is the server, as a running Program sees it. Arguments are borrowed.
type Host interface {
	// Call runs a command and writes its one reply to a capturing Writer.
	Call(args [][]byte, reply *resp.Writer)
	// Permits reports whether the user may run a command. The error is a whole error reply.
	Permits(args [][]byte) (bool, error)
	// Fits reports whether there is memory for a large string or reply.
	Fits(bytes int) bool
	Logger
}

// A Logger takes the messages of redis.log. Levels run from 0, debug, to 3, warning.
type Logger interface {
	Log(level int, message string)
}

// Flags are what a script or function declares about itself.
type Flags uint8

// The flags, in the order of flagNames.
const (
	NoWrites Flags = 1 << iota
	AllowOOM
	AllowStale
	NoCluster
	AllowCrossSlotKeys
	// Undeclared marks a script without a #! line, whose commands are judged as they come.
	Undeclared
)

var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

// Has reports whether any of the flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Names lists the flags that are set.
func (f Flags) Names() (names []string) {
	for i, name := range flagNames {
		if f.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

func (f *Flags) add(name string) (known bool) {
	i := slices.Index(flagNames, name)
	if i >= 0 {
		*f |= 1 << i
	}
	return i >= 0
}

// An Error is an error reply.
type Error struct {
	Text string // starts with a code
	// Relayed errors come from one of the program's commands, so the Host has seen them before.
	Relayed bool
}

func (e Error) Error() string { return e.Text }

func errorf(format string, args ...any) error {
	return Error{Text: "ERR " + fmt.Sprintf(format, args...)}
}

// Usage is the size of some programs.
type Usage struct{ Programs, SourceBytes, CodeBytes int }

// A Program is a compiled script or function.
type Program struct {
	Name        string // a function's name, or a script's SHA-1 in hexadecimal
	Flags       Flags
	Description *string
	library     string // that a function is in
	runtime     *runtime
	body        *lua.LFunction
}

// IsFunction tells a function from a script.
func (p *Program) IsFunction() bool { return p.runtime.keys == nil }

// Run runs the program and writes its reply, unless that is an Error.
func (p *Program) Run(host Host, keys, args [][]byte, out *resp.Writer) error {
	r := p.runtime
	r.host, r.logger, r.reply.RESP3 = host, host, false
	defer r.rest()
	var result lua.LValue
	var err *interp.Error
	if p.IsFunction() {
		result, err = r.vm.Run(p.body, r.fill(interp.NewTable(len(keys), 0), keys), r.fill(interp.NewTable(len(args), 0), args))
	} else {
		r.fill(&r.keys.Table, keys)
		r.fill(&r.argv.Table, args)
		result, err = r.vm.Run(p.body)
	}
	if err == nil {
		if t, ok := result.(*lua.LTable); ok && isError(t) {
			return Error{errorText(t), isRelayed(t)}
		}
		newReplier(out, r.reply.RESP3).value(result, 0)
		return nil
	}
	text := errorText(err.Value)
	if err.Line > 0 {
		text += fmt.Sprintf(" script: %s, on @%s:%d.", p.Name, err.Source, err.Line)
	}
	return Error{text, isRelayed(err.Value)}
}

// Interrupt makes the program fail with an error reply, now or when it runs, until Resume. Any goroutine may call it.
func (p *Program) Interrupt(reply string) { p.runtime.vm.Interrupt(errorTable(reply)) }

// Resume undoes Interrupt.
func (p *Program) Resume() { p.runtime.vm.Resume() }

// errorText returns the error reply for a value that was raised.
func errorText(value lua.LValue) string {
	t, ok := value.(*lua.LTable)
	if !ok {
		text, ok := interp.ToString(value)
		if !ok {
			text = value.String()
		}
		return "ERR " + interp.BeforeNUL(text)
	}
	if text, ok := interp.ToString(interp.Field(t, "err")); ok {
		return strings.TrimRight(interp.BeforeNUL(text), "\r\n")
	}
	return "ERR unknown error"
}
