package vm

import "github.com/redstartdb/redstart/internal/base/mem"

// A step does an instruction in full, where execute has only its usual case or none. It returns proceed, or what
// execute is to return. The stack may move in any call, after which r is stale: results are stored through set.
type step func(L *State, i *Instruction, r *registers) int

const proceed = 1

var steps [256]step

func init() {
	for op, s := range map[Op]step{
		OpNewBox: newBox, OpClosure: makeClosure, OpVararg: copyVarargs,
		OpGetGlobal: getGlobal, OpSetGlobal: setGlobal, OpGetField: getField, OpSetField: setField, OpInitField: setField,
		OpSelf: getMethod, OpGetItem: getItem, OpGetIndex: getIndex, OpSetIndex: setIndex, OpNewTable: newTable, OpSetList: setList,
		OpNegate: negate, OpLen: length, OpConcat: concat, OpIsLess: isLess,
		OpForPrepare: prepareFor, OpIterPrepare: prepareIteration, OpIterate: iterate,
		OpCall: call, OpTailCall: call, OpReturn: leave, OpReturnOne: leave, OpReturnNone: leave,
	} {
		steps[op] = s
	}
	for op := OpAdd; op <= OpAddMod; op++ {
		steps[op] = arithmetic
	}
	for op := OpEqual; op <= OpGreaterEqualK; op++ {
		steps[op] = compare
	}
}

func (L *State) set(register uint8, v Value) int {
	L.regs.Get()[register] = v
	return proceed
}

func (L *State) skip(n int32) int {
	L.pc += mem.Ptr[Instruction](int(n) * instructionBytes)
	return proceed
}

func newBox(L *State, i *Instruction, r *registers) int {
	v := tagged(tagHidden, L.allocate(kindBox, 16))
	v.box().value = r[i.A]
	return L.set(i.A, v)
}

func makeClosure(L *State, i *Instruction, r *registers) int {
	p := r[0].Proto().Inner[i.J]
	v := L.newClosure(p)
	r[i.A] = v // A local function may capture itself.
	for n, c := range p.Captures {
		if c.InRegister {
			*v.capture(uint8(n)) = r[c.Index]
		} else {
			*v.capture(uint8(n)) = *r[0].capture(c.Index)
		}
	}
	return proceed
}

func copyVarargs(L *State, i *Instruction, r *registers) int {
	start := L.frameStart()
	count := int(L.frames[L.depth-1].extra) - 1 - r[0].Proto().Params
	if i.B == 0 {
		L.need(start + int(i.A) + count)
	}
	L.moveResults(start+int(i.A), start-count, count, int(i.B)-1)
	return proceed
}

func getGlobal(L *State, i *Instruction, _ *registers) int {
	return L.set(i.A, L.index(L.globals.Get().Value(), i.K, noRegister))
}

func setGlobal(L *State, i *Instruction, r *registers) int {
	L.setIndex(L.globals.Get().Value(), i.K, r[i.A], noRegister)
	return proceed
}

func getField(L *State, i *Instruction, r *registers) int { return L.set(i.A, L.field(r[i.B], i)) }

func setField(L *State, i *Instruction, r *registers) int {
	L.setIndex(r[i.B], i.K, r[i.A], int(i.B))
	return proceed
}

func getMethod(L *State, i *Instruction, r *registers) int {
	object := r[i.B]
	r[i.A+1] = object
	return L.set(i.A, L.field(object, i))
}

func getItem(L *State, i *Instruction, r *registers) int {
	return L.set(i.A, L.index(r[i.B], i.K, int(i.B)))
}

func getIndex(L *State, i *Instruction, r *registers) int {
	object, key := r[i.B], r[i.C]
	if object.IsTable() && key.IsString() && object.table().meta == 0 {
		return L.set(i.A, object.table().Field(key))
	}
	return L.set(i.A, L.index(object, key, int(i.B)))
}

func setIndex(L *State, i *Instruction, r *registers) int {
	L.setIndex(r[i.B], r[i.C], r[i.A], int(i.B))
	return proceed
}

func newTable(L *State, i *Instruction, _ *registers) int {
	return L.set(i.A, L.NewTable(int(i.J), int(i.K)).Value())
}

// slots returns where a register is on the stack, and the end of the values from there, whose count plus one is given.
func (L *State) slots(register int, countPlusOne uint8) (first, end int) {
	first = L.frameStart() + register
	if countPlusOne == 0 {
		return first, L.top
	}
	return first, first + int(countPlusOne) - 1
}

func setList(L *State, i *Instruction, r *registers) int {
	first, end := L.slots(int(i.A)+1, i.B)
	L.setList(r[i.A].table(), int(i.J), L.stack[first:end])
	return proceed
}

func arithmetic(L *State, i *Instruction, r *registers) int {
	switch {
	case i.Op == OpAddMod:
		return L.set(i.A, L.arithmetic(OpAdd, r[i.B], r[i.C], int(i.B), int(i.C)))
	case i.Op < OpAddK:
		return L.set(i.A, L.arithmetic(i.Op, r[i.B], r[i.C], int(i.B), int(i.C)))
	case i.C != 0:
		return L.set(i.A, L.arithmetic(i.Op-OpAddK+OpAdd, i.K, r[i.B], noRegister, int(i.B)))
	}
	return L.set(i.A, L.arithmetic(i.Op-OpAddK+OpAdd, r[i.B], i.K, int(i.B), noRegister))
}

func negate(L *State, i *Instruction, r *registers) int {
	return L.set(i.A, L.negate(r[i.B], int(i.B)))
}

func length(L *State, i *Instruction, r *registers) int {
	v := r[i.B]
	if !v.IsTable() {
		L.operandError("get length of", v, int(i.B))
	}
	return L.set(i.A, Int(v.table().Len()))
}

func concat(L *State, i *Instruction, _ *registers) int {
	return L.set(i.A, L.concat(int(i.B), int(i.C)))
}

func isLess(L *State, i *Instruction, r *registers) int {
	return L.set(i.A, Bool(L.Less(r[i.B], r[i.C])))
}

func compare(L *State, i *Instruction, r *registers) int {
	var holds bool
	switch a := r[i.A]; i.Op {
	case OpEqual:
		holds = L.equal(a, r[i.B])
	case OpEqualString:
		holds = a.text() == i.K.text()
	case OpLess:
		holds = L.Less(a, r[i.B])
	case OpLessEqual:
		holds = L.lessEqual(a, r[i.B])
	case OpLessK:
		holds = L.Less(a, i.K)
	case OpLessEqualK:
		holds = L.lessEqual(a, i.K)
	case OpGreaterK:
		holds = L.Less(i.K, a)
	case OpGreaterEqualK:
		holds = L.lessEqual(i.K, a)
	}
	if holds == (i.C != 0) {
		return L.skip(i.J)
	}
	return proceed
}

func prepareFor(L *State, i *Instruction, r *registers) int {
	for n, what := range [...]string{"initial value", "limit", "step"} {
		x, ok := ToNumber(r[int(i.A)+n])
		if !ok {
			L.Errorf("'for' %s must be a number", what)
		}
		r[int(i.A)+n] = Number(x)
	}
	r[i.A] = Number(r[i.A].Float() - r[i.A+2].Float())
	return L.skip(i.J)
}

// prepareIteration replaces the iterators of pairs and ipairs by markers, and the control value by a Cursor.
func prepareIteration(L *State, i *Instruction, r *registers) int {
	switch iterator, control := r[i.A], r[i.A+2]; {
	case !r[i.A+1].IsTable() || !iterator.IsNative():
	case iterator == L.iterators[0] && control == Nil:
		r[i.A], r[i.A+2] = pairsMarker, 0
	case iterator == L.iterators[1] && control == Int(0) && i.C <= 3:
		r[i.A], r[i.A+2] = ipairsMarker, 0
	}
	return L.skip(i.J)
}

func iterate(L *State, i *Instruction, r *registers) int {
	var key, value Value
	at := Cursor(r[i.A+2])
	switch r[i.A] {
	case pairsMarker:
		key, value, at = r[i.A+1].table().Next(at)
	case ipairsMarker:
		at++
		key, value = Int(int(at)), r[i.A+1].table().At(int(at))
	default:
		r[i.A+3], r[i.A+4], r[i.A+5] = r[i.A], r[i.A+1], r[i.A+2]
		slot := L.frameStart() + int(i.A) + 3
		L.top = slot + 3
		return outcomeOf(L.callAt(i, slot, int(i.A)+3))
	}
	if value == Nil {
		return L.skip(1)
	}
	r[i.A+2], r[i.A+3], r[i.A+4] = Value(at), key, value
	for n := uint8(3); n < i.C; n++ {
		r[i.A+2+n] = Nil
	}
	return L.skip(1 + mem.Step(i, 1).J)
}

func outcomeOf(count int) int {
	if count < 0 {
		return count
	}
	return proceed
}

func call(L *State, i *Instruction, _ *registers) int {
	first, end := L.slots(int(i.A)+1, i.B)
	L.top = end
	return outcomeOf(L.callAt(i, first-1, int(i.A)))
}

func leave(L *State, i *Instruction, _ *registers) int {
	first, end := L.slots(int(i.A), i.B)
	if exit := L.leave(first, end-first); exit {
		return 0
	}
	return proceed
}
