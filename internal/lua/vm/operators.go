package vm

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

var (
	nameIndex, nameNewIndex, nameCall, nameMode = Name("__index"), Name("__newindex"), Name("__call"), Name("__mode")
	nameEqual, nameLess, nameLessEqual          = Name("__eq"), Name("__lt"), Name("__le")
	nameNegate, nameConcat                      = Name("__unm"), Name("__concat")
	// arithmeticNames is in the order of the operations, from OpAdd on.
	arithmeticNames = [...]Value{Name("__add"), Name("__sub"), Name("__mul"), Name("__div"), Name("__mod"), Name("__pow")}
)

// maxChain is how many __index or __newindex tables one access may pass through.
const maxChain = 100

// Metatable returns the metatable of any value, or nil.
func (L *State) Metatable(v Value) *Table {
	switch {
	case v.IsTable():
		return v.table().Metatable()
	case v.IsString():
		return L.stringMeta
	}
	return nil
}

// Metamethod returns a field of a value's metatable, or nil.
func (L *State) Metamethod(v, name Value) Value {
	if meta := L.Metatable(v); meta != nil {
		return meta.Field(name)
	}
	return Nil
}

// Index returns object[key], with metamethods.
func (L *State) Index(object, key Value) Value { return L.index(object, key, noRegister) }

func (L *State) index(object, key Value, register int) Value {
	for range maxChain {
		if object.IsTable() {
			t := object.table()
			if v := t.Get(key); v != Nil || t.meta == 0 {
				return v
			}
		}
		handler := L.Metamethod(object, nameIndex)
		switch {
		case handler.IsFunction():
			return L.callHandler(handler, object, key)
		case handler != Nil:
			object, register = handler, noRegister
		case object.IsTable():
			return Nil
		default:
			L.operandError("index", object, register)
		}
	}
	L.operationError("loop in gettable")
	return Nil
}

// field is index for an instruction's constant. A table that has the same text under another
// address takes the constant as its key instead, so that the next access need not compare bytes.
func (L *State) field(object Value, i *Instruction) Value {
	if object.IsTable() {
		t := object.table()
		if at := t.find(i.K, uint32(i.J)); at != notFound && t.entry(at).value != Nil {
			if !t.readOnly {
				t.entry(at).key = i.K
			}
			return t.entry(at).value
		}
		if t.meta == 0 {
			return Nil
		}
	}
	if class := L.Metamethod(object, nameIndex); class.IsTable() {
		if v := class.table().Field(i.K); v != Nil {
			return v
		}
	}
	return L.index(object, i.K, int(i.B))
}

func (L *State) setIndex(object, key, value Value, register int) {
	if object.IsTable() && object.table().meta == 0 {
		L.Set(object.table(), key, value)
		return
	}
	for range maxChain {
		handler := L.Metamethod(object, nameNewIndex)
		if object.IsTable() {
			t := object.table()
			if handler == Nil || t.readOnly || t.Get(key) != Nil {
				L.Set(t, key, value)
				return
			}
			L.checkKey(key)
		}
		switch {
		case handler.IsFunction():
			L.callHandler(handler, object, key, value)
			return
		case handler == Nil:
			L.operandError("index", object, register)
		}
		object, register = handler, noRegister
	}
	L.operationError("loop in settable")
}

// calculate does one of the operations from OpAdd to OpPow.
func calculate(op Op, x, y float64) float64 {
	switch op {
	case OpAdd:
		return x + y
	case OpSub:
		return x - y
	case OpMul:
		return x * y
	case OpDiv:
		return x / y
	case OpMod:
		return x - float64(math.Floor(x/y)*y) // The conversion forbids a fused multiplication, which rounds differently.
	}
	return Pow(x, y)
}

// arithmetic takes the operands' registers for its error.
func (L *State) arithmetic(op Op, a, b Value, aAt, bAt int) Value {
	x, aOK := ToNumber(a)
	y, bOK := ToNumber(b)
	if aOK && bOK {
		return Number(calculate(op, x, y))
	}
	if handler := L.eitherMetamethod(a, b, arithmeticNames[op-OpAdd]); handler != Nil {
		return L.callHandler(handler, a, b)
	}
	if aOK {
		a, aAt = b, bAt
	}
	L.operandError("perform arithmetic on", a, aAt)
	return Nil
}

func (L *State) eitherMetamethod(a, b, name Value) Value {
	if handler := L.Metamethod(a, name); handler != Nil {
		return handler
	}
	return L.Metamethod(b, name)
}

func (L *State) negate(v Value, register int) Value {
	if x, ok := ToNumber(v); ok {
		return Number(-x)
	}
	handler := L.Metamethod(v, nameNegate)
	if handler == Nil {
		L.operandError("perform arithmetic on", v, register)
	}
	return L.callHandler(handler, v, v)
}

// sharedMetamethod returns the handler of a comparison, which both operands must have.
func (L *State) sharedMetamethod(a, b, name Value) Value {
	if handler := L.Metamethod(a, name); handler != Nil && RawEqual(handler, L.Metamethod(b, name)) {
		return handler
	}
	return Nil
}

func (L *State) equal(a, b Value) bool {
	if a == b || !a.IsTable() || !b.IsTable() {
		return RawEqual(a, b)
	}
	handler := L.sharedMetamethod(a, b, nameEqual)
	return handler != Nil && L.callHandler(handler, a, b).Truthy()
}

// Less is a < b, with metamethods.
func (L *State) Less(a, b Value) bool {
	switch {
	case a.IsNumber() && b.IsNumber():
		return a.Float() < b.Float()
	case a.IsString() && b.IsString():
		return a.text() < b.text()
	}
	handler := L.sharedMetamethod(a, b, nameLess)
	if handler == Nil {
		L.orderError(a, b)
	}
	return L.callHandler(handler, a, b).Truthy()
}

func (L *State) lessEqual(a, b Value) bool {
	switch {
	case a.IsNumber() && b.IsNumber():
		return a.Float() <= b.Float()
	case a.IsString() && b.IsString():
		return a.text() <= b.text()
	}
	if handler := L.sharedMetamethod(a, b, nameLessEqual); handler != Nil {
		return L.callHandler(handler, a, b).Truthy()
	}
	handler := L.sharedMetamethod(a, b, nameLess)
	if handler == Nil {
		L.orderError(a, b)
	}
	return !L.callHandler(handler, b, a).Truthy()
}

func (L *State) orderError(a, b Value) {
	// Lua tells types apart here by the third letter of their names, which string and thread share.
	if a.Type().String()[2] == b.Type().String()[2] {
		L.operationError("attempt to compare two %s values", a.Type())
	}
	L.operationError("attempt to compare %s with %s", a.Type(), b.Type())
}

// concat joins the registers from first to last, starting on the right.
func (L *State) concat(first, last int) Value {
	for last > first {
		r := L.regs.Get()
		run := last + 1
		for run > first && r[run-1].IsText() {
			run--
		}
		if run < last {
			r[run], last = L.join(r[run:last+1]), run
			continue
		}
		a, b := r[last-1], r[last]
		handler := L.eitherMetamethod(a, b, nameConcat)
		if handler == Nil && a.IsText() {
			L.operandError("concatenate", b, last)
		} else if handler == Nil {
			L.operandError("concatenate", a, last-1)
		}
		last--
		result := L.callHandler(handler, a, b)
		L.regs.Get()[last] = result
	}
	return L.regs.Get()[first]
}

// join concatenates strings and numbers. It allows for the longest numbers, and gives back what they do not need.
func (L *State) join(parts []Value) Value {
	most := 0
	for _, part := range parts {
		if part.IsString() {
			most += int(part.str().length)
		} else {
			most += MaxNumberText
		}
	}
	v, text := L.MakeString(most)
	text = text[:0]
	for _, part := range parts {
		if part.IsString() {
			text = append(text, part.text()...)
		} else {
			text = AppendNumber(text, part.Float(), Digits)
		}
	}
	s := v.str()
	s.length = uint32(len(text))
	if start := uintptr(mem.PtrTo(s)); start+uintptr(s.size) == L.next {
		s.size = (strBytes + s.length + 7) &^ 7
		L.next = start + uintptr(s.size)
	}
	return v
}
