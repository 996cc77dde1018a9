package script

import (
	"sync"

	"github.com/redstartdb/redstart/internal/lua/lualib"
	"github.com/redstartdb/redstart/internal/lua/vm"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// maxIdleBytes is the most that an Execution keeps in each buffer between programs.
const maxIdleBytes = 256 << 10

// Where scripts have their arguments among the globals.
const (
	keysPosition = iota
	argvPosition
)

// A runtime is Lua's and Redis's libraries, frozen, and the states that run programs with them.
type runtime struct {
	memory  Memory
	frozen  *vm.Frozen
	env     vm.Environment
	loading vm.Environment // what a library of functions sees while it loads
	// hasArguments says that KEYS and ARGV are globals, so that each state needs globals of its own.
	hasArguments bool
	idle         sync.Pool // of *Execution
}

// isFixed reports whether a global is the same for every state of a runtime.
func isFixed(global string) bool { return global != "KEYS" && global != "ARGV" && global != "_G" }

func newRuntime(memory Memory, forScripts bool) *runtime {
	L := vm.New(nil)
	r := &runtime{memory: memory, hasArguments: forScripts}
	globals, redis := strictTable(L), redisLibrary(L)
	if forScripts {
		L.Set(globals, vm.Name("KEYS"), vm.False)
		L.Set(globals, vm.Name("ARGV"), vm.False)
		L.Register(redis, scriptOnlyFunctions)
	}
	r.env = lualib.Open(L, globals, isFixed)
	publish(L, globals, redis)
	if !forScripts {
		r.loading = r.env
		r.loading.Globals = strictTable(L)
		publish(L, r.loading.Globals, L.Register(addBasics(L, strictTable(L)), vm.Functions{"register_function": register}))
	}
	r.frozen = L.Freeze()
	return r
}

// publish makes a library a global under Redis's name and under Valkey's.
func publish(L *vm.State, globals, redis *vm.Table) {
	L.Set(globals, vm.Name("redis"), redis.Value())
	L.Set(globals, vm.Name("server"), redis.Value())
}

// strictTable returns a table in which reading what is absent is an error.
func strictTable(L *vm.State) *vm.Table {
	t := L.NewTable(0, 0)
	t.SetMetatable(L.NewLibrary(vm.Functions{"__index": func(L *vm.State) int {
		if !L.Arg(2).IsText() {
			L.Errorf("Second argument to luaProtectedTableError must be a string or number")
		}
		L.Errorf("Script attempted to access nonexistent global variable '%s'", vm.BeforeNUL(L.StringArg(2)))
		return 0
	}}))
	return t
}

// An Execution is a Lua state that is lent for one run of a Program.
type Execution struct {
	runtime *runtime
	state   *vm.State
	globals *vm.Frozen // its own, if it has any
	program *Program
	host    Host
	logger  Logger
	loading *registration // while a library loads

	// exclusive is held during a run, in the state of a library that keeps variables.
	exclusive sync.Mutex

	// The command being called.
	args  [][]byte
	text  []byte
	reply resp.Writer
}

func executionOf(L *vm.State) *Execution { return L.Host.(*Execution) }

func (r *runtime) newExecution() *Execution {
	L := vm.New(r.memory)
	x := &Execution{runtime: r, state: L, reply: resp.Writer{Capture: true}}
	L.Host = x
	L.Pause = func() {
		if x.host != nil {
			x.host.TakeTurns()
		}
	}
	x.reply.MayGrow = func(bytes int) bool { return r.memory == nil || r.memory.Admit(2*bytes) }
	env := r.env
	if r.hasArguments {
		env.Globals = L.NewTable(0, r.env.Globals.Count())
		for name, value := range r.env.Globals.All() {
			L.Set(env.Globals, name, value)
		}
		L.Set(env.Globals, vm.Name("_G"), env.Globals.Value())
		env.Globals.SetMetatable(r.env.Globals.Metatable())
		x.globals = L.Freeze()
	}
	L.SetEnvironment(env)
	return x
}

// Start returns a state for one run of the program, to be given back by Close. It never waits,
// unless the program KeepsState: then it waits for any run of a function of the same library.
func (p *Program) Start() *Execution {
	x := p.home
	if x != nil {
		x.exclusive.Lock()
	} else if x, _ = p.runtime.idle.Get().(*Execution); x == nil {
		x = p.runtime.newExecution()
	}
	x.program = p
	return x
}

// Interrupt makes the run fail with an error reply, now or when it begins. Any goroutine may call it, until Close.
func (x *Execution) Interrupt(reply string) { x.state.Interrupt(reply) }

// Close lets go of what the run has used, which may be large, and returns about how much that is.
func (x *Execution) Close() (garbageBytes int) {
	garbageBytes = x.state.TakeAdmitted()
	x.state.Resume()
	if cap(x.text)+24*cap(x.args) > maxIdleBytes {
		x.text, x.args = nil, nil
	}
	if cap(x.reply.Buf)+40*cap(x.reply.Tokens) > maxIdleBytes {
		x.reply.Buf, x.reply.Tokens = nil, nil
	}
	keepsState := x.program.KeepsState()
	x.program, x.host, x.logger = nil, nil, nil
	if keepsState {
		x.state.Rest()
		x.exclusive.Unlock()
	} else {
		x.state.Reset()
		x.runtime.idle.Put(x)
	}
	return garbageBytes
}

// stringList makes a table of strings.
func stringList(L *vm.State, items [][]byte) vm.Value {
	t := L.NewTable(len(items), 0)
	for i, item := range items {
		L.SetAt(t, i+1, L.Bytes(item))
	}
	return t.Value()
}
