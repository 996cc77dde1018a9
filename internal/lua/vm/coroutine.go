package vm

// A Status is the state of a coroutine.
type Status uint8

// The states.
const (
	Suspended Status = iota
	Running
	Normal // it has resumed another
	Dead
)

func (s Status) String() string { return [...]string{"suspended", "running", "normal", "dead"}[s] }

// A Coroutine is a Lua value of type thread. It needs no goroutine: Lua 5.1
// cannot yield across a native function, so all that it has to keep is its thread.
type Coroutine struct {
	Status  Status
	thread  thread // while it runs, that of its resumer
	self    Value
	resumer *Coroutine
	nesting int
}

// NewCoroutine returns a coroutine that will run a closure.
func (L *State) NewCoroutine(body Value) Value {
	c := new(Coroutine)
	if len(L.idleThreads) > 0 {
		c.thread = pop(&L.idleThreads)
	} else {
		c.thread = newThread()
	}
	c.thread.stack[0], c.thread.top = body, 1
	c.self = L.attach(tagThread, c, c.thread.bytes()+256)
	return c.self
}

// Coroutine returns the coroutine in v, or nil if it is none.
func (L *State) Coroutine(v Value) *Coroutine {
	if v>>tagShift != tagThread {
		return nil
	}
	return L.foreign[v.handle().index].object.(*Coroutine)
}

// RunningCoroutine returns the coroutine that is running, or nil.
func (L *State) RunningCoroutine() Value {
	if L.running == nil {
		return Nil
	}
	return L.running.self
}

// Continue runs c until it yields or ends. It replaces the top args values by those that
// c gives, or by the value of an error and returns false. Fatal errors are not caught.
func (L *State) Continue(c *Coroutine, args int) (ok bool) {
	L.top -= args
	switch {
	case c.Status != Suspended:
		L.Push(L.String("cannot resume " + c.Status.String() + " coroutine"))
		return false
	case L.nesting+1 >= maxNesting:
		L.Push(L.String("C stack overflow"))
		return false
	}
	values, nesting := L.stack[L.top:L.top+args], L.nesting
	L.nesting++
	c.Status, c.resumer, c.nesting = Running, L.running, L.nesting
	c.resumer.setStatus(Normal)
	L.running = c
	L.switchTo(c)

	outcome := L.proceed(values)

	L.switchTo(c)
	L.running = c.resumer
	c.resumer.setStatus(Running)
	L.nesting, c.resumer = nesting, nil
	if outcome == yielded {
		c.Status, values = Suspended, c.thread.stack[c.thread.base:c.thread.top]
	} else {
		c.Status, values = Dead, c.thread.stack[:c.thread.top]
		defer L.retire(c)
	}
	if outcome == raised {
		if L.failure.Fatal != "" {
			panic(&L.failure)
		}
		L.Push(L.failure.Value)
		return false
	}
	for _, v := range values {
		L.Push(v)
	}
	return true
}

// maxIdleThreads is how many stacks of dead coroutines are kept for new ones.
const maxIdleThreads = 8

// retire takes the thread from a coroutine that will not run again.
func (L *State) retire(c *Coroutine) {
	if len(L.idleThreads) < maxIdleThreads && len(c.thread.stack) <= idleSlots/4 && len(c.thread.frames) <= idleSlots/4 {
		c.thread.wipe()
		L.idleThreads = append(L.idleThreads, c.thread)
	}
	c.thread = thread{}
}

// switchTo exchanges the State's thread with a coroutine's.
func (L *State) switchTo(c *Coroutine) {
	a, b := &L.thread, &c.thread
	a.pc, a.regs, a.limit, b.pc, b.regs, b.limit = b.pc, b.regs, b.limit, a.pc, a.regs, a.limit
	a.used, a.base, a.top, b.used, b.base, b.top = b.used, b.base, b.top, a.used, a.base, a.top
	a.stack, a.frames, a.depth, b.stack, b.frames, b.depth = b.stack, b.frames, b.depth, a.stack, a.frames, a.depth
}

func (c *Coroutine) setStatus(s Status) {
	if c != nil {
		c.Status = s
	}
}

// proceed gives the current thread the arguments of its function, or the results of its yield, and runs it.
func (L *State) proceed(values []Value) (outcome int) {
	outcome = raised
	returned := false
	defer func() {
		if !returned {
			L.caught(recover())
		}
	}()
	for _, v := range values {
		L.Push(v)
	}
	if L.pc == 0 {
		L.enter(0, exitWithAll, false)
	} else {
		L.moveResults(L.base-1, L.top-len(values), len(values), int(L.pc.Get().C)-1)
	}
	outcome = L.execute()
	returned = true
	return outcome
}

// Yield is coroutine.yield.
func Yield(L *State) int {
	if L.running == nil || L.running.nesting != L.nesting || L.pc.Get().Op == OpIterate {
		L.Failf("attempt to yield across metamethod/C-call boundary")
	}
	return yielded
}
