package interp

import lua "github.com/yuin/gopher-lua"

// A record is a table of a few named fields that keeps them in a list, behind its metatable as a shadow does.
// gopher-lua would build two maps and a slice for them, which costs more than most scripts then do with a
// decoded object. Scripts cannot tell: a record becomes an ordinary table when it is asked for more.
type record struct {
	table, hidden lua.LTable
	fields        []recordField // in the order of insertion; one that is set to nil keeps its place
	uses          int
}

type recordField struct{ name, value lua.LValue }

const (
	maxRecordFields = 16
	// maxRecordUses is where the machine's slower way to a record's fields has cost about as much as the maps.
	maxRecordUses = 64
)

func (*record) String() string       { return "record" }
func (*record) Type() lua.LValueType { return lua.LTUserData }

// recordEvents is copied into every record, and never changed.
var recordEvents lua.LTable

func init() { recordEvents = *Functions{"__index": indexRecord, "__newindex": assignRecord}.Table() }

// NewRecord returns a table that will probably get that many named fields. It must be filled with Set.
// The number may be untrusted, as room is made for only a few.
func NewRecord(fields int) *lua.LTable {
	if fields > maxRecordFields {
		return NewTable(0, maxRecordFields)
	}
	return &newRecord(fields).table
}

func newRecord(fields int) *record {
	r := &record{hidden: recordEvents, fields: make([]recordField, 0, fields)}
	r.table.Metatable, r.hidden.Metatable = &r.hidden, r
	return r
}

// Clear makes the table an empty record again, even if it has been expanded.
func (r *record) Clear() {
	clear(r.fields)
	r.table, r.fields, r.uses = lua.LTable{Metatable: &r.hidden}, r.fields[:0], 0
}

func recordOf(t *lua.LTable) *record {
	r, _ := behind(t).(*record)
	return r
}

// find returns the position of a field, or -1.
func (r *record) find(name lua.LString) int {
	for i := range r.fields {
		if r.fields[i].name.(lua.LString) == name {
			return i
		}
	}
	return -1
}

func (r *record) get(name lua.LString) lua.LValue {
	if i := r.find(name); i >= 0 {
		return r.fields[i].value
	}
	return lua.LNil
}

// set reports false, and does nothing, if a record cannot hold the entry.
func (r *record) set(key, value lua.LValue) bool {
	name, ok := key.(lua.LString)
	if !ok {
		return false
	}
	switch i := r.find(name); {
	case i >= 0:
		r.fields[i].value = value
	case value == lua.LNil:
	case len(r.fields) < maxRecordFields:
		r.fields = append(r.fields, recordField{key, value})
	default:
		return false
	}
	return true
}

func (r *record) next(key lua.LValue) (nextKey, value lua.LValue) {
	after := -1
	if name, ok := key.(lua.LString); ok {
		after = r.find(name)
	}
	for _, field := range r.fields[after+1:] {
		if field.value != lua.LNil {
			return field.name, field.value
		}
	}
	return lua.LNil, lua.LNil
}

// expand makes t an ordinary table, if it is a record. A traversal can go on.
func expand(t *lua.LTable) {
	r := recordOf(t)
	if r == nil {
		return
	}
	*t = *NewTable(0, max(len(r.fields), 1))
	for _, field := range r.fields {
		if field.value == lua.LNil {
			t.RawSetH(field.name, lua.LTrue) // This gives it a place in the order.
		}
		t.RawSetH(field.name, field.value)
	}
	clear(r.fields)
}

// usedRecord returns the table that the machine has called a record's metamethod for.
func usedRecord(L *lua.LState) *lua.LTable {
	t := L.Get(1).(*lua.LTable)
	r := recordOf(t)
	if r.uses++; r.uses > maxRecordUses {
		expand(t)
	}
	return t
}

func indexRecord(L *lua.LState) int {
	L.Push(Get(usedRecord(L), L.Get(2)))
	return 1
}

// assignRecord gets only names, as generated code calls setIndex for other keys.
func assignRecord(L *lua.LState) int {
	Set(usedRecord(L), L.Get(2), L.Get(3))
	return 0
}
