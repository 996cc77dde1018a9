package interp

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua's tables lack two things, which a shadow supplies from behind the table's metatable:
//
//   - They cannot refuse writes. A read-only table is therefore empty, and its shadow holds the contents.
//   - They pad their array up to any whole key, so t[50000000] = 1 would take a gigabyte and change #t.
//     Here the array grows one item at a time, and whole keys beyond its end wait in the shadow.
//
// The machine sees a hidden metatable whose own metatable is the shadow; scripts see shadow.meta.
type shadow struct {
	meta     lua.LValue
	readOnly *lua.LTable
	far      farItems
}

func (*shadow) String() string       { return "shadow" }
func (*shadow) Type() lua.LValueType { return lua.LTUserData }

const readOnlyMessage = "Attempt to modify a readonly table"

// machineEvents are the metamethods, besides __index, that the machine looks up itself.
var machineEvents = []string{"__newindex", "__call", "__add", "__sub", "__mul", "__div", "__unm", "__eq", "__lt", "__le"}

// behind returns the metatable of t's metatable, where a shadow or a record would be.
func behind(t *lua.LTable) lua.LValue {
	if hidden, ok := t.Metatable.(*lua.LTable); ok {
		return hidden.Metatable
	}
	return nil
}

func shadowOf(t *lua.LTable) *shadow {
	s, _ := behind(t).(*shadow)
	return s
}

// NewTable returns a table with room for some list items and some fields.
func NewTable(items, fields int) *lua.LTable {
	return (*lua.LState)(nil).CreateTable(items, fields) // It uses nothing of the state.
}

// ReadOnly returns a table through which scripts can read t but not change it. All of t's keys must be strings.
func ReadOnly(t *lua.LTable) *lua.LTable {
	view, hidden := NewTable(0, 0), NewTable(0, 2)
	hidden.RawSetString("__index", t)
	hidden.RawSetString("__newindex", Func(refuseWrite))
	hidden.Metatable, view.Metatable = &shadow{meta: lua.LNil, readOnly: t}, hidden
	return view
}

// Strict is ReadOnly for a table of globals, in which reading what is absent is an error.
func Strict(t *lua.LTable) *lua.LTable {
	meta := NewTable(0, 1)
	meta.RawSetString("__index", Func(func(L *lua.LState) int {
		name, ok := ToString(L.Get(2))
		if !ok {
			Errorf(L, "Second argument to luaProtectedTableError must be a string or number")
		}
		Errorf(L, "Script attempted to access nonexistent global variable '%s'", name)
		return 0
	}))
	t.Metatable = meta
	view := ReadOnly(t)
	shadowOf(view).meta = ReadOnly(meta)
	return view
}

// Replace gives one read-only table the contents of another.
func Replace(view, source *lua.LTable) { *contents(view) = *contents(source) }

func refuseWrite(L *lua.LState) int {
	Errorf(L, readOnlyMessage)
	return 0
}

// IsReadOnly reports whether t was made by ReadOnly.
func IsReadOnly(t *lua.LTable) bool { return contents(t) != t }

// CheckWritable raises an error if t is read-only. It must come before Set, SetInt, Insert and SetMetatable on a script's table.
func CheckWritable(L *lua.LState, t *lua.LTable) {
	if IsReadOnly(t) {
		Failf(L, readOnlyMessage)
	}
}

func contents(t *lua.LTable) *lua.LTable {
	if s := shadowOf(t); s != nil && s.readOnly != nil {
		return s.readOnly
	}
	return t
}

// Metatable returns the metatable that scripts see for a value, or nil.
func (vm *VM) Metatable(v lua.LValue) lua.LValue {
	if v.Type() == lua.LTString {
		return vm.stringMeta
	}
	return metatable(v)
}

func metatable(v lua.LValue) lua.LValue {
	t, ok := v.(*lua.LTable)
	if !ok {
		return lua.LNil
	}
	switch hidden := behind(t).(type) {
	case *shadow:
		return hidden.meta
	case *record:
		return lua.LNil
	}
	return t.Metatable
}

// Metamethod returns a field of a table's metatable, or nil.
func Metamethod(v lua.LValue, event string) lua.LValue {
	if meta, ok := metatable(v).(*lua.LTable); ok {
		return Field(meta, event)
	}
	return lua.LNil
}

// SetMetatable sets a table's metatable to a table or nil.
func SetMetatable(t *lua.LTable, meta lua.LValue) {
	expand(t)
	if events, ok := meta.(*lua.LTable); ok {
		expand(events) // The machine reads a metatable directly.
	}
	if s := shadowOf(t); s != nil {
		s.cover(t, meta)
	} else {
		t.Metatable = meta
	}
}

// cover makes s the shadow of a table whose visible metatable is meta.
func (s *shadow) cover(t *lua.LTable, meta lua.LValue) {
	hidden := NewTable(0, 1)
	s.meta, hidden.Metatable, t.Metatable = meta, s, hidden
	hidden.RawSetString("__index", Func(indexShadowed))
	for _, event := range machineEvents {
		if handler := Metamethod(t, event); handler != lua.LNil {
			hidden.RawSetString(event, handler)
		}
	}
}

func indexShadowed(L *lua.LState) int {
	t, key := L.Get(1).(*lua.LTable), L.Get(2)
	value := Get(t, key)
	if handler := Metamethod(t, "__index"); value == lua.LNil && handler.Type() == lua.LTFunction {
		value = call(L, handler, t, key)
	} else if value == lua.LNil && handler != lua.LNil {
		value = L.GetTable(handler, key)
	}
	L.Push(value)
	return 1
}

// listIndex reports whether gopher-lua would keep a key in a table's array.
func listIndex(key lua.LValue) (int, bool) {
	n, ok := key.(lua.LNumber)
	return int(n), ok && lua.LNumber(int(n)) == n && isListIndex(int(n))
}

func isListIndex(i int) bool { return 0 < i && i < lua.MaxArrayIndex }

// Field returns t[name] without metamethods.
func Field(t *lua.LTable, name string) lua.LValue {
	if r := recordOf(t); r != nil {
		return r.get(lua.LString(name))
	}
	return contents(t).RawGetString(name)
}

// Get returns t[key] without metamethods.
func Get(t *lua.LTable, key lua.LValue) lua.LValue {
	if name, ok := key.(lua.LString); ok {
		return Field(t, string(name))
	}
	if i, ok := listIndex(key); ok {
		return GetInt(t, i)
	}
	return contents(t).RawGet(key)
}

// GetInt returns t[i] without metamethods.
func GetInt(t *lua.LTable, i int) lua.LValue {
	if !isListIndex(i) {
		return t.RawGetH(lua.LNumber(i))
	}
	value := t.RawGetInt(i)
	if value == lua.LNil {
		if s := shadowOf(t); s != nil {
			return s.far.get(i)
		}
	}
	return value
}

// CheckKey raises an error if key cannot be put in a table.
func CheckKey(L *lua.LState, key lua.LValue) { checkKey(L, Failf, key) }

func checkKey(L *lua.LState, raise func(*lua.LState, string, ...any), key lua.LValue) {
	if key == lua.LNil {
		raise(L, "table index is nil")
	}
	if n, ok := key.(lua.LNumber); ok && math.IsNaN(float64(n)) {
		raise(L, "table index is NaN")
	}
}

// Set does t[key] = value without metamethods.
func Set(t *lua.LTable, key, value lua.LValue) {
	if i, ok := listIndex(key); ok {
		SetInt(t, i, value)
	} else if r := recordOf(t); r == nil || !r.set(key, value) {
		expand(t)
		t.RawSetH(key, value)
	}
}

// SetInt does t[i] = value without metamethods.
func SetInt(t *lua.LTable, i int, value lua.LValue) {
	expand(t)
	switch length := t.Len(); {
	case !isListIndex(i):
		t.RawSetH(lua.LNumber(i), value)
	case i == length && value == lua.LNil:
		// Len would search the array's trailing nils each time, so they are cut off.
		t.RawSetInt(i, value)
		for range i - t.Len() {
			t.Remove(-1)
		}
	case i <= length:
		t.RawSetInt(i, value)
	case i == length+1 && value != lua.LNil:
		t.RawSetInt(i, value)
		absorb(t, i)
	default:
		s := shadowOf(t)
		if s == nil && value != lua.LNil {
			s = &shadow{}
			s.cover(t, t.Metatable)
		}
		if s != nil {
			s.far.set(i, value)
		}
	}
}

// Insert puts a value at a position from 1 to #t, moving the rest up.
func Insert(t *lua.LTable, i int, value lua.LValue) {
	t.Insert(i, value)
	absorb(t, t.Len())
}

// absorb moves into an array that has just reached a length the far items that now adjoin it.
func absorb(t *lua.LTable, length int) {
	s := shadowOf(t)
	if s == nil {
		return
	}
	s.far.take(length)
	for i := length + 1; s.far.get(i) != lua.LNil; i++ {
		t.RawSetInt(i, s.far.take(i))
	}
}

// settle restores the order of things after the machine has stored list items without regard to far ones.
func settle(L *lua.LState) int {
	t := L.Get(1).(*lua.LTable)
	if s := shadowOf(t); s != nil {
		for i := range t.Len() {
			s.far.take(i + 1)
		}
		absorb(t, t.Len())
	}
	return 0
}

// Next returns the entry after key, or the first after nil, or nil after the last.
// The array comes first, then far items, then other keys in the order of insertion.
func Next(t *lua.LTable, key lua.LValue) (nextKey, value lua.LValue) {
	if r := recordOf(t); r != nil {
		return r.next(key)
	}
	t = contents(t)
	i, isIndex := listIndex(key)
	if !isIndex && key != lua.LNil {
		return t.Next(key)
	}
	var far farItems
	if s := shadowOf(t); s != nil {
		far = s.far
	}
	length := t.Len()
	position, isFar := far.positions[i]
	if !isFar {
		for i++; i <= length; i++ {
			if value := t.RawGetInt(i); value != lua.LNil {
				return Number(float64(i)), value
			}
		}
		position = -1
	}
	for _, item := range far.items[position+1:] {
		if item.value != lua.LNil {
			return lua.LNumber(item.index), item.value
		}
	}
	if length == 0 {
		return t.Next(lua.LNil)
	}
	return t.Next(Number(float64(length)))
}

// Entries iterates over a table in the order of Next.
func Entries(t *lua.LTable) func(yield func(key, value lua.LValue) bool) {
	return func(yield func(key, value lua.LValue) bool) {
		for key, value := Next(t, lua.LNil); key != lua.LNil && yield(key, value); {
			key, value = Next(t, key)
		}
	}
}
