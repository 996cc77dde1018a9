package vm

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Limits that turn runaway scripts into errors.
const (
	// MaxValues is the most values that a native function may have on the stack.
	MaxValues = 8000

	maxFrames  = 20000 // calls in progress on a thread
	maxSlots   = maxFrames * 256
	maxNesting = 200 // calls from Go back into Lua, which bounds the Go stack
)

const (
	initialSlots  = 64
	initialFrames = 8
	idleSlots     = 4096
)

// The reasons for which the machine must look up from its instructions.
const (
	wantsCollection = 1 << iota
	alwaysCollects
	isInterrupted
)

// registers is a function's view of the stack. A byte indexes it without a check.
type registers [256]Value

// A thread is a stack of calls: the main one, or a coroutine's.
type thread struct {
	pc    mem.Ptr[Instruction] // saved before anything that can fail or call; zero in a native that Go has called
	regs  mem.Ptr[registers]
	limit mem.Ptr[registers] // the address of slot number used

	// The slots below used hold numbers or objects that have not been freed, as does
	// one spare slot. Those above, about a function's worth, are zero.
	stack     []Value
	used      int
	base, top int // the values of the running native function

	frames []frame
	depth  int
}

// A frame says how to return from a call.
type frame struct {
	pc    mem.Ptr[Instruction] // of the caller
	back  int32                // bytes from the caller's registers to the callee's
	extra int32                // slots from where the function was called to its registers, which extra arguments lie between
	tails int32                // tail calls since
	want  uint16               // results plus one, zero for all, or one of the following
	// byNative is set if a native function made the call, which counts as a level in error positions.
	byNative bool
}

const frameBytes = 24

// Values of frame.want that end execute.
const (
	exitWithOne = 256 + iota
	exitWithAll
)

// A State runs Lua.
type State struct {
	attention atomic.Uint32
	countdown int32
	globals   mem.Ptr[Table]
	thread
	heap

	stringMeta     *Table
	iterators      [2]Value // what pairs and ipairs return
	pinned         []Value
	buffer         []byte
	nesting        int
	survivedAtRest int
	idleThreads    []thread
	running        *Coroutine
	failure        Error
	interrupt      atomic.Pointer[string]

	// Pause, if set, is called now and then during a long run, so that other work can have the core. It must not use the State.
	Pause func()
	// Host is for native functions to find their embedder's data.
	Host any
	// Library is for the standard library to keep its data in.
	Library any
}

// An Environment is what a State needs to know of the libraries.
type Environment struct {
	Globals    *Table
	StringMeta *Table
	// Next and NextItem are the iterators of pairs and ipairs, whose loops the machine runs without calls.
	Next, NextItem Value
}

// New returns a State without libraries. The meter may be nil.
func New(meter Meter) *State {
	L := &State{thread: newThread()}
	L.meter, L.threshold = meter, minCollectBytes
	return L
}

// SetEnvironment takes frozen objects, or those of this State.
func (L *State) SetEnvironment(env Environment) {
	L.globals, L.stringMeta, L.iterators = mem.PtrTo(env.Globals), env.StringMeta, [2]Value{env.Next, env.NextItem}
}

// Globals returns the table of globals.
func (L *State) Globals() *Table { return L.globals.Get() }

// SetGlobal changes the global at a Position, although the globals are read-only. No other State may share them.
func (L *State) SetGlobal(position int, v Value) {
	t := L.globals.Get()
	t.entries.Slice(int(t.used))[position].value = v
}

// Pin keeps a value from being collected until Reset.
func (L *State) Pin(v Value) { L.pinned = append(L.pinned, v) }

func newThread() thread {
	t := thread{stack: make([]Value, initialSlots+len(registers{})), frames: make([]frame, initialFrames)}
	t.regs = t.address(0)
	t.setUsed(initialSlots)
	return t
}

func (t *thread) bytes() int { return len(t.stack)*8 + len(t.frames)*frameBytes }

func (t *thread) address(slot int) mem.Ptr[registers] {
	return mem.Ptr[registers](mem.PtrTo(&t.stack[0])) + mem.Ptr[registers](slot*8)
}

func (t *thread) setUsed(slots int) { t.used, t.limit = slots, t.address(slots) }

// frameStart returns the slot of the running closure's register 0.
func (t *thread) frameStart() int { return t.used - int(t.limit-t.regs)>>3 }

func (t *thread) frameEnd() int { return t.frameStart() + int(t.regs.Get()[0].function().frameBytes/8) }

// need makes the slots below end usable. The stack may move.
func (L *State) need(end int) {
	if end > L.used {
		L.growStack(end)
	}
}

func (L *State) growStack(end int) {
	if end > maxSlots {
		L.Errorf("stack overflow")
	}
	end += initialSlots / 2
	start := L.frameStart()
	if size := end + len(registers{}); size > len(L.stack) {
		size = max(size, 2*len(L.stack))
		L.chargeThread(len(L.stack)*8, size*8)
		L.stack = append(make([]Value, 0, size), L.stack...)[:size]
	}
	L.regs = L.address(start)
	L.setUsed(end)
}

func (L *State) growFrames() {
	if L.depth >= maxFrames {
		L.Errorf("stack overflow")
	}
	size := min(2*L.depth, maxFrames)
	L.chargeThread(L.depth*frameBytes, size*frameBytes)
	L.frames = append(make([]frame, 0, size), L.frames...)[:size]
}

// chargeThread accounts for a stack that grows from one size to another.
func (L *State) chargeThread(from, to int) {
	L.Charge(to)
	if L.running != nil {
		L.count(to - from)
		L.foreign[L.running.self.handle().index].bytes += to - from
	}
}

// Run calls body, which may use the State as a native function does, and returns the error that it
// raises. The error and any values that body keeps are valid until the next Run, Rest or Reset.
func (L *State) Run(body func()) (err *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = L.caught(cause)
		}
		L.pc, L.regs, L.base, L.top, L.depth, L.nesting = 0, L.address(0), 0, 0, 0, 0
	}()
	L.countdown = pauseInterval
	body()
	return nil
}

func (L *State) clearStack() {
	if len(L.stack) > idleSlots || len(L.frames) > idleSlots {
		L.thread = newThread()
		return
	}
	L.wipe()
}

// wipe makes a thread as good as new.
func (t *thread) wipe() {
	clear(t.stack[:t.used+1])
	t.pc, t.regs, t.base, t.top, t.depth = 0, t.address(0), 0, 0, 0
	t.setUsed(initialSlots)
}

// Reset frees every object that is not frozen. What SetGlobal has stored must be stored anew before the next Run.
func (L *State) Reset() {
	L.clearStack()
	for _, f := range L.foreign {
		if c, ok := f.object.(*Coroutine); ok && c.Status != Dead {
			L.retire(c)
		}
	}
	L.pinned = L.pinned[:0]
	L.freeAll()
	if L.attention.Load()&wantsCollection != 0 {
		L.attention.And(^uint32(wantsCollection))
	}
}

// Rest ends a run of a State that keeps its objects, and frees what a large run has left behind.
func (L *State) Rest() {
	L.clearStack()
	if L.attention.Load()&wantsCollection != 0 || L.survived > 2*L.survivedAtRest+minCollectBytes {
		L.Collect()
		L.survivedAtRest = L.survived
	}
}

// Interrupt makes whatever runs fail with a Fatal error until Resume is called. Any goroutine may call it.
func (L *State) Interrupt(message string) {
	L.interrupt.Store(&message)
	L.attention.Or(isInterrupted)
}

// Resume undoes Interrupt.
func (L *State) Resume() {
	if L.attention.Load()&isInterrupted != 0 {
		L.attention.And(^uint32(isInterrupted))
	}
}

// pauseInterval is how many loops, calls and polls pass between two calls of Pause.
const pauseInterval = 4096

// due counts a turn of a loop or a call, and reports whether the machine must attend.
func (L *State) due() bool {
	L.countdown--
	return L.countdown < 0 || L.attention.Load() != 0
}

// Poll raises the error of an interruption, if there is one. Native functions that can run for long call it.
func (L *State) Poll() {
	if L.due() {
		L.lookUp()
	}
}

func (L *State) lookUp() {
	if L.countdown < 0 {
		L.countdown = pauseInterval
		if L.Pause != nil {
			L.Pause()
		}
	}
	if L.attention.Load()&isInterrupted != 0 {
		L.Stop(*L.interrupt.Load())
	}
}

// attend does what the machine has been asked to. All values in use must be on the stack.
func (L *State) attend() {
	L.lookUp()
	if L.attention.Load()&(wantsCollection|alwaysCollects) != 0 {
		L.collect()
	}
}
