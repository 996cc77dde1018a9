// Package script runs the Lua of EVAL and FUNCTION, as Redis does.
//
// A Cache holds the scripts of EVAL and a Registry the libraries of FUNCTION. Either yields a Program, which
// does not change. Each run of one has an Execution to itself, and reaches the server through a Host, so any
// number may run at once. Only the functions of a library that keeps variables take turns. Below this package,
//
//	syntax   parses source
//	codegen  compiles it
//	vm       runs the code, and owns the memory of Lua's values
//	lualib   is the standard library, cjson, cmsgpack, struct and bit
package script

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/lua/lualib"
	"github.com/redstartdb/redstart/internal/lua/vm"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Host is the server, as a running Program sees it. Arguments are borrowed.
type Host interface {
	// Call runs a command and writes its one reply to a capturing Writer.
	Call(args [][]byte, reply *resp.Writer)
	// Permits reports whether the user may run a command. The error is a whole error reply.
	Permits(args [][]byte) (bool, error)
	// TakeTurns is called now and then while the program computes, and may let other work have the core.
	TakeTurns()
	Logger
}

// Memory limits what compiling and running take. It must be safe for concurrent use.
type Memory interface {
	vm.Meter
	// Keep is Admit for what outlives the command.
	Keep(bytes int) bool
}

// ErrMemory refuses a script or a library that there is no memory to load.
var ErrMemory = Error{Text: vm.ErrMemory}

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
	Name               string // a function's name, or a script's SHA-1 in hexadecimal
	Flags              Flags
	Description        *string
	runtime            *runtime
	surveys            []*survey   // of the code that it can reach
	surveyed, confined atomic.Bool // see Confined

	chunk *vm.Chunk // of a script

	library string     // that a function is in
	body    vm.Value   // of a function
	keeper  *vm.Frozen // holds the body, unless home does
	home    *Execution // the only one that can run it, if its library keeps state
}

// Confined is TouchesOnlyDeclaredKeys, and remembers the answer.
func (p *Program) Confined(mayBeKey func(site *CallSite, index int) bool) bool {
	if !p.surveyed.Load() {
		p.confined.Store(p.TouchesOnlyDeclaredKeys(mayBeKey))
		p.surveyed.Store(true)
	}
	return p.confined.Load()
}

// IsFunction tells a function from a script.
func (p *Program) IsFunction() bool { return p.chunk == nil }

// KeepsState reports whether the program is a function whose library has variables or tables that outlive a call.
func (p *Program) KeepsState() bool { return p.home != nil }

// Run runs the program, once, and writes its reply, unless that is an Error.
func (x *Execution) Run(host Host, keys, args [][]byte, out *resp.Writer) error {
	L, p := x.state, x.program
	x.host, x.logger, x.reply.RESP3 = host, host, false
	var result vm.Value
	failure := L.Run(func() {
		if p.IsFunction() {
			result = L.Call2(p.body, stringList(L, keys), stringList(L, args))
			return
		}
		L.SetGlobal(keysPosition, stringList(L, keys))
		L.SetGlobal(argvPosition, stringList(L, args))
		L.Push(L.Load(p.chunk))
		result = L.Call(0)
	})
	lualib.EndRun(L)
	if failure != nil {
		return x.explain(failure)
	}
	if t := result.Table(); t != nil && isError(t) {
		return x.errorOf(result)
	}
	r := replier{out: out, booleans: x.reply.RESP3, limit: len(out.Buf) + vm.MaxString}
	r.value(result, 0)
	return nil
}

func (x *Execution) explain(failure *vm.Error) error {
	err := x.failureOf(failure)
	if chunk, line := failure.Position(); line > 0 {
		err.Text += fmt.Sprintf(" script: %s, on %s:%d.", x.program.Name, vm.BeforeNUL(chunk), line)
	}
	return err
}

func (x *Execution) failureOf(failure *vm.Error) Error {
	if failure.Fatal != "" {
		return Error{Text: failure.Fatal}
	}
	return x.errorOf(failure.Value)
}

// errorCopies is how often an error's text may be copied on its way to the client.
const errorCopies = 5

// errorOf returns the error reply for a value that was raised.
func (x *Execution) errorOf(value vm.Value) Error {
	t := value.Table()
	if t != nil {
		value = t.Field(nameErr)
	}
	switch {
	case !x.state.Admit(errorCopies * len(value.Text())):
		return ErrMemory
	case t == nil:
		return Error{Text: "ERR " + vm.BeforeNUL(lualib.Describe(value))}
	case value.IsText():
		return Error{errorLine(lualib.Describe(value)), t.Field(nameRelayed).Truthy()}
	}
	return Error{Text: "ERR unknown error"}
}

func errorLine(text string) string { return strings.TrimRight(vm.BeforeNUL(text), "\r\n") }

// admitter returns the function through which the compiler asks for memory. It adds small amounts up.
func admitter(memory Memory) func(bytes int) bool {
	unasked := 0
	return func(bytes int) bool {
		unasked += bytes
		if unasked < sysmem.SmallBytes || memory == nil {
			return true
		}
		bytes, unasked = unasked, 0
		return memory.Admit(bytes)
	}
}
