package vm

import (
	"iter"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Table keeps the keys from 1 to capacity as an array of items, and the others as entries in the order
// of their insertion. A removed entry stays in place, so that a traversal can go on, until room is needed.
type Table struct {
	header
	items   mem.Ptr[Value]
	entries mem.Ptr[entry] // followed, if there is room for more than maxScanned, by as many buckets
	meta    mem.Ptr[Table]

	capacity  uint32
	length    uint32 // items from here on are nil
	filled    uint32 // items that are not nil
	firstItem uint32 // items before this are nil

	room       uint32 // for entries; a power of two if there are buckets
	used       uint32
	live       uint32 // entries whose value is not nil
	firstEntry uint32 // entries before this are removed
}

type entry struct {
	key, value Value
	hash       uint32
	next       uint32 // in the same bucket, counted from 1
}

const (
	tableBytes = 64
	entryBytes = 24
	// maxScanned is the most entries that are searched one by one.
	maxScanned = 8
	notFound   = ^uint32(0)
)

// NewTable returns an empty table with room for some items and entries.
func (L *State) NewTable(items, entries int) *Table {
	t := mem.Ptr[Table](L.allocate(kindTable, tableBytes)).Get()
	*t = Table{header: header{kind: kindTable, size: tableBytes}}
	if items > 0 {
		t.items, t.capacity = L.newItems(items), uint32(items)
	}
	if entries > 0 {
		t.entries, t.room = L.newEntries(entries)
	}
	return t
}

// NewList returns a table of values, among which may be nils.
func (L *State) NewList(values []Value) *Table {
	t := L.NewTable(len(values), 0)
	t.setItems(0, values)
	return t
}

// Value makes a Value of t.
func (t *Table) Value() Value { return tagged(tagTable, uintptr(mem.PtrTo(t))) }

// Metatable returns the metatable, or nil.
func (t *Table) Metatable() *Table {
	if t.meta == 0 {
		return nil
	}
	return t.meta.Get()
}

// SetMetatable sets the metatable, or removes it if that is nil.
func (t *Table) SetMetatable(meta *Table) { t.meta = mem.PtrTo(meta) }

// CheckWritable raises an error if t is read-only.
func (L *State) CheckWritable(t *Table) {
	if t.readOnly {
		L.operationError("Attempt to modify a readonly table")
	}
}

func (t *Table) item(i uint32) *Value  { return (t.items + mem.Ptr[Value](i)*8).Get() }
func (t *Table) entry(i uint32) *entry { return (t.entries + mem.Ptr[entry](i)*entryBytes).Get() }

func (t *Table) bucket(hash uint32) *uint32 {
	return (mem.Ptr[uint32](t.entries) + mem.Ptr[uint32](t.room)*entryBytes + mem.Ptr[uint32](hash&(t.room-1))*4).Get()
}

// itemIndex returns where a key would be among unlimited items.
func itemIndex(key Value) (i uint32, ok bool) {
	n := int32(key.Float())
	return uint32(n - 1), float64(n) == key.Float() && n > 0
}

var hashMultiplier = uint64(Name("").Hash())<<32 | uint64(Name("0").Hash()) | 1

// hashOf also returns the key in its normal form, as 0 and -0 are the same key.
func hashOf(key Value) (Value, uint32) {
	if key.IsString() {
		return key, key.Hash()
	}
	if key == 1<<63 {
		key = 0
	}
	x := uint64(key^key>>32) * hashMultiplier
	return key, uint32((x ^ x>>32) * 0x9e3779b97f4a7c15 >> 32)
}

func (e *entry) has(key Value) bool {
	return e.key == key || key.IsString() && e.key.IsString() && e.key.text() == key.text()
}

// find returns the index of a key's entry, which may have been removed.
func (t *Table) find(key Value, hash uint32) uint32 {
	if t.room <= maxScanned {
		for i := range t.used {
			if e := t.entry(i); e.hash == hash && (e.key == key || e.has(key)) {
				return i
			}
		}
		return notFound
	}
	i := *t.bucket(hash) - 1
	for i != notFound {
		e := t.entry(i)
		if e.hash == hash && (e.key == key || e.has(key)) {
			break
		}
		i = e.next - 1
	}
	return i
}

// scan looks in a small table for a key that has a value, by its address alone.
func (t *Table) scan(key Value) *entry {
	for i := range min(t.used, maxScanned) {
		if e := t.entry(i); e.key == key && e.value != Nil {
			return e
		}
	}
	return nil
}

// Get returns the value of a key, without metamethods.
func (t *Table) Get(key Value) Value {
	if i, ok := itemIndex(key); ok && i < t.capacity {
		return *t.item(i)
	}
	if t.live == 0 {
		return Nil
	}
	if i := t.find(hashOf(key)); i != notFound {
		return t.entry(i).value
	}
	return Nil
}

// Field is Get for a string.
func (t *Table) Field(key Value) Value {
	if t.live == 0 {
		return Nil
	}
	if i := t.find(key, key.Hash()); i != notFound {
		return t.entry(i).value
	}
	return Nil
}

// At is Get for a whole number.
func (t *Table) At(n int) Value {
	if uint(n-1) < uint(t.capacity) {
		return *t.item(uint32(n - 1))
	}
	return t.Get(Int(n))
}

// Position returns where a key is among the entries, as a hint for compiled code.
func (t *Table) Position(key Value) (position int, ok bool) {
	i := t.find(hashOf(key))
	return int(i), i != notFound
}

// Set stores a value without metamethods. It raises an error for a read-only table or a bad key.
func (L *State) Set(t *Table, key, value Value) {
	L.CheckWritable(t)
	if key.IsString() {
		L.SetField(t, key, value)
		return
	}
	if i, ok := itemIndex(key); ok && i < t.capacity {
		t.setItem(i, value)
		return
	}
	L.checkKey(key)
	key, hash := hashOf(key)
	if i := t.find(key, hash); i != notFound {
		t.setEntry(i, value)
	} else if value != Nil {
		L.insert(t, key, hash, value)
	}
}

// SetField is Set for a string, in a table that is writable.
func (L *State) SetField(t *Table, key, value Value) {
	hash := key.Hash()
	switch i := t.find(key, hash); {
	case i != notFound:
		t.setEntry(i, value)
	case value == Nil:
	case t.used < t.room:
		t.addEntry(key, hash, value)
	default:
		L.insert(t, key, hash, value)
	}
}

func (L *State) checkKey(key Value) {
	if key == Nil {
		L.operationError("table index is nil")
	}
	if key.IsNumber() && key.Float() != key.Float() {
		L.operationError("table index is NaN")
	}
}

// SetAt is Set for a whole number.
func (L *State) SetAt(t *Table, n int, value Value) {
	if uint(n-1) < uint(t.capacity) && !t.readOnly {
		t.setItem(uint32(n-1), value)
		return
	}
	L.Set(t, Int(n), value)
}

func (t *Table) setItem(i uint32, value Value) {
	slot := t.item(i)
	old := *slot
	*slot = value
	switch {
	case old == Nil && value != Nil:
		t.countItem(i)
	case old != Nil && value == Nil:
		t.filled--
		if t.filled == 0 {
			t.length = 0
		} else if i+1 == t.length {
			t.length = i
		}
	}
}

// countItem notes that an item is no longer nil.
func (t *Table) countItem(i uint32) {
	t.filled++
	t.length = max(t.length, i+1)
	t.firstItem = min(t.firstItem, i)
}

func (t *Table) setItems(first uint32, values []Value) {
	for i, v := range values {
		t.setItem(first+uint32(i), v)
	}
}

func (t *Table) setEntry(i uint32, value Value) {
	e := t.entry(i)
	if e.value == Nil {
		t.live++
		t.firstEntry = min(t.firstEntry, i)
	}
	if value == Nil {
		t.live--
	}
	e.value = value
}

// Len returns a border: an index whose value is not nil, while the next one's is.
// Where holes leave a choice, it bisects the capacity, which is how Lua chooses.
func (t *Table) Len() int {
	if t.filled == t.length && (t.length < t.capacity || !t.hasItems) {
		return int(t.length)
	}
	return t.findBorder()
}

func (t *Table) findBorder() int {
	low, high := 0, int(t.capacity)
	if high == 0 || t.At(high) != Nil {
		for low, high = high, high+1; t.At(high) != Nil; low, high = high, 2*high {
			if high > 1<<52 { // Keys have been chosen to defeat the doubling.
				low, high = 0, 1
				for t.At(high) != Nil {
					low, high = high, high+1
				}
				break
			}
		}
	}
	for high-low > 1 {
		if middle := (low + high) / 2; t.At(middle) == Nil {
			high = middle
		} else {
			low = middle
		}
	}
	return low
}

// List returns the items of a table that has no others and no holes. The caller may change
// them to other values than nil, if the table is writable, until it next calls the State.
func (t *Table) List() (items []Value, ok bool) {
	return t.items.Slice(int(t.length)), t.filled == t.length && !t.hasItems
}

// HasEntries reports whether there may be other keys than those of a list.
func (t *Table) HasEntries() bool { return t.live > 0 }

// Count returns the number of keys.
func (t *Table) Count() int { return int(t.filled + t.live) }

// A Cursor is a place in a traversal: the index of an item, or of an entry with inEntries added. It starts at zero.
type Cursor uint32

const inEntries Cursor = 1 << 31

// Next returns the first pair at or after a cursor, and the cursor after that. The key is nil at the end.
func (t *Table) Next(at Cursor) (key, value Value, next Cursor) {
	if at < inEntries {
		for i := max(uint32(at), t.firstItem); i < t.length; i++ {
			if v := *t.item(i); v != Nil {
				if at == 0 && i != t.firstItem && !t.readOnly {
					t.firstItem = i
				}
				return Int(int(i + 1)), v, Cursor(i + 1)
			}
		}
		if at == 0 && t.firstItem < t.length && !t.readOnly {
			t.firstItem = t.length
		}
		at = inEntries
	}
	if t.live == 0 {
		return Nil, Nil, at
	}
	for i := max(uint32(at-inEntries), t.firstEntry); i < t.used; i++ {
		if e := t.entry(i); e.value != Nil {
			if at == inEntries && i != t.firstEntry && !t.readOnly {
				t.firstEntry = i
			}
			return e.key, e.value, inEntries + Cursor(i+1)
		}
	}
	return Nil, Nil, at
}

// After returns the cursor that follows a key, which may have been removed during the traversal.
func (t *Table) After(key Value) (at Cursor, ok bool) {
	if key == Nil {
		return 0, true
	}
	if i, ok := itemIndex(key); ok && i < t.capacity {
		return Cursor(i + 1), true
	}
	key, hash := hashOf(key)
	i := t.find(key, hash)
	if i == notFound && key.IsString() { // The entry's own copy of the string may have been collected.
		i = t.find(deadKey, hash)
	}
	return inEntries + Cursor(i+1), i != notFound
}

// All yields the pairs in the order of next.
func (t *Table) All() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		for key, value, at := t.Next(0); key != Nil && yield(key, value); {
			key, value, at = t.Next(at)
		}
	}
}
