package vm

import (
	"maps"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A function is a closure or a native function, and is followed by its captures.
type function struct {
	header
	entry mem.Ptr[Instruction]
	proto mem.Ptr[Proto]
	body  mem.Ptr[Native]
	// minArgs is the least count of arguments, plus one, with which a call needs nothing moved or filled in.
	minArgs    uint32
	frameBytes uint32
}

const functionBytes = 40

// A box holds a variable that closures share.
type box struct {
	_     header
	value Value
}

// A Native is a function written in Go. It finds its arguments on the stack and
// returns how many values at the top are its results, or what Raise or Yield returns.
type Native func(L *State) int

func (f *function) captures() []Value {
	return (mem.Ptr[Value](mem.PtrTo(f)) + functionBytes).Slice(int(f.size-functionBytes) / 8)
}

// capture requires a function.
func (v Value) capture(i uint8) *Value {
	return mem.Ptr[Value](v&addressMask + functionBytes + Value(i)*8).Get()
}

func (L *State) newClosure(p *Proto) Value {
	v := tagged(tagClosure, L.allocate(kindFunction, functionBytes+uintptr(len(p.Captures))*8))
	f := v.function()
	f.entry, f.proto, f.body = mem.PtrTo(&p.Code[0]), mem.PtrTo(p), 0
	f.minArgs, f.frameBytes = uint32(p.Params+1), uint32(p.Registers*8)
	if p.Vararg {
		f.minArgs = 1 << 16
	}
	return v
}

// Load returns the function that runs a chunk.
func (L *State) Load(c *Chunk) Value {
	if c.owner != nil {
		c.handle, c.owner = L.attach(tagHidden, c, c.Bytes), nil
	}
	return L.newClosure(c.Main)
}

// Proto returns the code of a closure.
func (v Value) Proto() *Proto { return v.function().proto.Get() }

// NewNative makes a Value of a Go function, which must not itself hold Values other than frozen ones.
func (L *State) NewNative(body Native) Value {
	const bytes = 320 // about what a Go closure takes, and its record in a list that grows
	return L.newNative(mem.PtrTo(&body), L.attach(tagHidden, &body, bytes), nil)
}

// Bind returns a copy of a native function that has values of its own, which it reaches through Bound.
func (L *State) Bind(native Value, values ...Value) Value {
	return L.newNative(native.function().body, native, values)
}

// newNative keeps the body's keeper as the first capture.
func (L *State) newNative(body mem.Ptr[Native], keeper Value, values []Value) Value {
	v := tagged(tagNative, L.allocate(kindFunction, functionBytes+uintptr(1+len(values))*8))
	f := v.function()
	f.body, f.captures()[0] = body, keeper
	copy(f.captures()[1:], values)
	return v
}

// Bound returns the values of the running native function, which it may change.
func (L *State) Bound() []Value { return L.stack[L.base-1].function().captures()[1:] }

// Functions maps names to the functions of a library.
type Functions map[string]Native

// Register stores functions in a table, in the order of their names, and returns it.
func (L *State) Register(t *Table, functions Functions) *Table {
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		L.Set(t, Name(name), L.NewNative(functions[name]))
	}
	return t
}

// NewLibrary returns a new table of functions.
func (L *State) NewLibrary(functions Functions) *Table {
	return L.Register(L.NewTable(0, len(functions)), functions)
}
