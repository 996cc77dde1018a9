package vm

import "github.com/redstartdb/redstart/internal/base/mem"

// AllResults asks Call for every result.
const AllResults = -1

// callable makes sure that a function is in a slot, by putting an object's __call there. The arguments end at the top.
func (L *State) callable(slot, register int) Value {
	fn := L.stack[slot]
	if fn.IsFunction() {
		return fn
	}
	handler := L.Metamethod(fn, nameCall)
	if !handler.IsFunction() {
		L.operandError("call", fn, register)
	}
	L.Push(Nil)
	copy(L.stack[slot+1:L.top], L.stack[slot:])
	L.stack[slot] = handler
	return handler
}

func (L *State) pushFrame() *frame {
	if L.depth == len(L.frames) {
		L.growFrames()
	}
	L.depth++
	return &L.frames[L.depth-1]
}

// enter starts the closure in a slot, whose arguments end at the top.
func (L *State) enter(slot int, want uint16, byNative bool) {
	start := L.arrange(slot)
	*L.pushFrame() = frame{pc: L.pc, back: int32(start-L.frameStart()) * 8, extra: int32(start - slot), want: want, byNative: byNative}
	L.pc, L.regs = L.stack[start].function().entry, L.address(start)
}

// arrange lays out the registers for the closure in a slot, and returns where they start.
func (L *State) arrange(slot int) (start int) {
	p := L.stack[slot].Proto()
	fixed := 1 + p.Params
	L.need(max(L.top, slot+fixed) + p.Registers)
	for ; L.top < slot+fixed; L.top++ {
		L.stack[L.top] = Nil
	}
	if !p.Vararg {
		return slot
	}
	start = L.top
	copy(L.stack[start:start+fixed], L.stack[slot:])
	if p.NeedsArg {
		arg := L.NewList(L.stack[slot+fixed : start])
		L.Set(arg, letters['n'], Int(start-slot-fixed))
		L.stack[start+fixed] = arg.Value()
	}
	return start
}

// callAt makes the call of an instruction, whose function is in a slot. It
// returns raised or yielded if a native function does, and otherwise a count.
func (L *State) callAt(i *Instruction, slot, register int) int {
	fn := L.callable(slot, register)
	switch {
	case fn.IsNative():
		L.base = slot + 1
		count := (*fn.function().body.Get())(L)
		if count >= 0 {
			L.moveResults(slot, L.top-count, count, int(i.C)-1)
		}
		return count
	case i.Op == OpTailCall:
		L.replaceFrame(slot)
	default:
		L.enter(slot, uint16(i.C), false)
	}
	return 0
}

// replaceFrame starts the closure in a slot in place of the running one.
func (L *State) replaceFrame(slot int) {
	old := L.frameStart()
	home := old - int(L.frames[L.depth-1].extra)
	start := L.arrange(slot) // It can fail, so the running function is still in place.
	p := L.stack[start].Proto()
	end := start + 1 + p.Params
	if p.NeedsArg {
		end++
	}
	copy(L.stack[home:], L.stack[slot:end])
	start -= slot - home
	f := &L.frames[L.depth-1]
	f.back, f.extra, f.tails = f.back+int32(start-old)*8, int32(start-home), min(f.tails+1, 1<<30)
	L.pc, L.regs, L.top = L.stack[start].function().entry, L.address(start), start
}

// moveResults moves count values down, makes them as many as are wanted, and leaves the top after them.
func (L *State) moveResults(to, from, count, want int) {
	if want == AllResults {
		want = count
	}
	stack := L.stack
	for n := range want {
		if n < count {
			stack[to+n] = stack[from+n]
		} else {
			stack[to+n] = Nil
		}
	}
	L.top = to + want
}

// leave returns from the running closure, and reports whether its caller is Go.
func (L *State) leave(from, count int) (exit bool) {
	L.depth--
	f := &L.frames[L.depth]
	want := int(f.want) - 1
	switch f.want {
	case exitWithOne:
		want = 1
	case exitWithAll:
		want = AllResults
	}
	L.moveResults(L.frameStart()-int(f.extra), from, count, want)
	L.pc, L.regs = f.pc, L.regs-mem.Ptr[registers](f.back)
	return f.want >= exitWithOne
}

// call calls the function in a slot from Go, and reports false if that has raised an error without a panic.
func (L *State) call(slot int, want uint16, byNative bool) (ok bool) {
	L.nesting++
	if L.nesting >= maxNesting {
		L.operationError("C stack overflow")
	}
	base := L.base
	fn := L.stack[slot]
	if !fn.IsFunction() {
		fn = L.callable(slot, noRegister)
	}
	if fn.IsClosure() {
		L.enter(slot, want, byNative)
		if L.due() {
			L.attend()
		}
		ok = L.execute() != raised
	} else {
		ok = L.callNative(slot, want, byNative)
	}
	L.base = base
	L.nesting--
	return ok
}

func (L *State) callNative(slot int, want uint16, byNative bool) (ok bool) {
	if L.due() {
		L.attend()
	}
	pc := L.pc
	if byNative {
		*L.pushFrame() = frame{pc: pc}
		L.pc = 0
	}
	L.base = slot + 1
	count := (*L.stack[slot].function().body.Get())(L)
	if count < 0 {
		return false
	}
	if byNative {
		L.depth--
		L.pc = pc
	}
	if want == exitWithOne {
		L.moveResults(slot, L.top-count, count, 1)
	} else {
		L.moveResults(slot, L.top-count, count, AllResults)
	}
	return true
}

// Call pops a function and the args values above it, calls it, and returns its first result.
func (L *State) Call(args int) Value { return L.callForOne(L.top-args-1, true) }

func (L *State) callForOne(slot int, byNative bool) Value {
	if ok := L.call(slot, exitWithOne, byNative); !ok {
		panic(&L.failure)
	}
	L.top = slot
	return L.stack[slot]
}

// Call2 calls a function with two arguments and returns its first result. It is quick, as sorting depends on it.
func (L *State) Call2(fn, a, b Value) Value {
	slot := L.top
	L.need(slot + 3)
	regs := L.address(slot)
	r := regs.Get()
	r[0], r[1], r[2] = fn, a, b
	if !fn.IsClosure() || fn.function().minArgs > 3 || regs+mem.Ptr[registers](fn.function().frameBytes) > L.limit ||
		L.depth >= len(L.frames) || L.nesting+1 >= maxNesting || L.due() {
		L.top += 3
		return L.callForOne(slot, true)
	}
	base := L.base
	L.frames[L.depth] = frame{pc: L.pc, back: int32(regs - L.regs), want: exitWithOne, byNative: true}
	L.depth++
	L.nesting++
	L.pc, L.regs = fn.function().entry, regs
	if L.execute() == raised {
		panic(&L.failure)
	}
	L.nesting--
	L.base, L.top = base, slot
	return L.stack[slot]
}

// callHandler calls a metamethod.
func (L *State) callHandler(handler Value, args ...Value) Value {
	inNative := L.inNative()
	if !inNative {
		// The instruction's own handler may be a native function, with values above the registers.
		L.top = max(L.top, L.frameEnd())
	}
	slot := L.top
	L.Push(handler)
	for _, arg := range args {
		L.Push(arg)
	}
	return L.callForOne(slot, inNative)
}

// Try calls the function below the top args values. It replaces them all by the
// results, or by the error's value and returns false. Fatal errors are not caught.
func (L *State) Try(args int) (ok bool) {
	slot, pc, start, base, depth, nesting := L.top-args-1, L.pc, L.frameStart(), L.base, L.depth, L.nesting
	if L.protectedCall(slot) {
		return true
	}
	L.pc, L.regs, L.base, L.top, L.depth, L.nesting = pc, L.address(start), base, slot+1, depth, nesting
	if L.failure.Fatal != "" {
		panic(&L.failure)
	}
	L.stack[slot] = L.failure.Value
	return false
}

func (L *State) protectedCall(slot int) (ok bool) {
	returned := false
	defer func() {
		if !returned {
			L.caught(recover())
		}
	}()
	ok = L.call(slot, exitWithAll, true)
	returned = true
	return ok
}

// Wanted reports whether the caller of the running native function will look at its results.
func (L *State) Wanted() bool { return L.pc == 0 || !L.inNative() || L.pc.Get().C != 1 }
