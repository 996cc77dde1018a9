package vm

// The stack of a native function starts with its arguments, which are counted from 1.

// Top returns how many values are on the stack.
func (L *State) Top() int { return L.top - L.base }

// SetTop drops values, or adds nils.
func (L *State) SetTop(n int) {
	for L.Top() < n {
		L.Push(Nil)
	}
	L.top = L.base + n
}

// Values returns the stack from position n on. It is valid until the next push or call.
func (L *State) Values(n int) []Value { return L.stack[L.base+n-1 : L.top] }

// Push adds a value to the stack.
func (L *State) Push(v Value) {
	if L.top >= L.used {
		L.growStack(L.top + 1)
	}
	L.stack[L.top] = v
	L.top++
}

// Return pushes a native function's only result, and returns 1. It must be the function's last act, as it takes the spare slot.
func (L *State) Return(v Value) int {
	L.stack[L.top] = v
	L.top++
	return 1
}

// Arg returns the value at a position, or nil.
func (L *State) Arg(n int) Value {
	if slot := L.base + n - 1; slot < L.top {
		return L.stack[slot]
	}
	return Nil
}

// AnyArg returns an argument that must be present.
func (L *State) AnyArg(n int) Value {
	if n > L.Top() {
		L.ArgError(n, "value expected")
	}
	return L.Arg(n)
}

// StringArg returns an argument that must be a string, or a number, which it replaces by a string.
func (L *State) StringArg(n int) string {
	v := L.Arg(n)
	if !v.IsString() {
		if !v.IsNumber() {
			L.TypeError(n, "string")
		}
		v = L.ToString(v)
		L.stack[L.base+n-1] = v
	}
	return v.text()
}

// NumberArg returns an argument that must be a number, or a string that holds one.
func (L *State) NumberArg(n int) float64 {
	v := L.Arg(n)
	if v.IsNumber() {
		return v.Float()
	}
	x, ok := ToNumber(v)
	if !ok {
		L.TypeError(n, "number")
	}
	return x
}

// IntArg is NumberArg without the fraction.
func (L *State) IntArg(n int) int { return int(Truncate(L.NumberArg(n))) }

// OptionalInt is IntArg for an argument that may be absent or nil.
func (L *State) OptionalInt(n, fallback int) int {
	if L.Arg(n) == Nil {
		return fallback
	}
	return L.IntArg(n)
}

// OptionalString is StringArg for an argument that may be absent or nil.
func (L *State) OptionalString(n int, fallback string) string {
	if L.Arg(n) == Nil {
		return fallback
	}
	return L.StringArg(n)
}

// TableArg returns an argument that must be a table.
func (L *State) TableArg(n int) *Table {
	v := L.Arg(n)
	if !v.IsTable() {
		L.TypeError(n, "table")
	}
	return v.table()
}

// FunctionArg returns an argument that must be a function.
func (L *State) FunctionArg(n int) Value {
	v := L.Arg(n)
	if !v.IsFunction() {
		L.TypeError(n, "function")
	}
	return v
}
