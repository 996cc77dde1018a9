package vm

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	minRoom  = 4
	maxItems = 1 << 27
)

func fill(values []Value, v Value) {
	for i := range values {
		values[i] = v
	}
}

func (L *State) newItems(n int) mem.Ptr[Value] {
	items := mem.Ptr[Value](L.allocate(kindPlain, headerBytes+uintptr(n)*8) + headerBytes)
	fill(items.Slice(n), Nil)
	return items
}

func (L *State) newEntries(n int) (entries mem.Ptr[entry], room uint32) {
	if n <= maxScanned {
		return mem.Ptr[entry](L.allocate(kindPlain, headerBytes+uintptr(n)*entryBytes) + headerBytes), uint32(n)
	}
	n = 1 << bits.Len(uint(n-1))
	p := L.allocate(kindPlain, headerBytes+uintptr(n)*(entryBytes+4)) + headerBytes
	clear(mem.Ptr[uint32](p + uintptr(n)*entryBytes).Slice(n))
	return mem.Ptr[entry](p), uint32(n)
}

// insert adds a key that has neither an item nor an entry.
func (L *State) insert(t *Table, key Value, hash uint32, value Value) {
	i, isItem := itemIndex(key)
	switch {
	case isItem && i == t.capacity && t.filled == i && !t.hasItems && i < maxItems:
		L.growItems(t, max(minRoom, 1<<bits.Len32(i)))
	case t.room == 0 && !isItem:
		t.entries, t.room = L.newEntries(minRoom)
	case t.used == t.room:
		L.rebuild(t, t.bestCapacity(key), key)
	}
	t.place(key, hash, value)
}

// place stores a new key for which there is room.
func (t *Table) place(key Value, hash uint32, value Value) {
	i, isItem := itemIndex(key)
	if isItem && i < t.capacity {
		t.setItem(i, value)
		return
	}
	t.hasItems = t.hasItems || isItem
	t.addEntry(key, hash, value)
}

func (t *Table) addEntry(key Value, hash uint32, value Value) {
	e := t.entry(t.used)
	e.key, e.value, e.hash = key, value, hash
	t.used++
	t.live++
	if t.room > maxScanned {
		bucket := t.bucket(hash)
		e.next, *bucket = *bucket, t.used
	}
}

// growItems needs a table none of whose entries belong among the new items.
func (L *State) growItems(t *Table, capacity int) {
	items := L.newItems(capacity)
	copy(items.Slice(capacity), t.items.Slice(int(t.length)))
	t.items, t.capacity = items, uint32(capacity)
}

// bestCapacity returns the largest power of two that the keys, with one more, would fill more than half
// of. Items that are still a quarter full stay, and are not looked at, so that rebuilding costs no more than it gains.
func (t *Table) bestCapacity(extra Value) uint32 {
	var upTo [33]uint32 // upTo[n] counts the keys above 2^(n-1) and up to 2^n
	note := func(key Value) {
		if i, ok := itemIndex(key); ok && i < maxItems {
			upTo[bits.Len32(i)]++
		}
	}
	note(extra)
	if t.hasItems {
		for _, e := range t.entries.Slice(int(t.used)) {
			if e.value != Nil {
				note(e.key)
			}
		}
	}
	var best, keys uint32
	if t.capacity <= minRoom || t.filled >= t.capacity/4 {
		best, keys = t.capacity, t.filled
	} else {
		for i, v := range t.items.Slice(int(t.length)) {
			if v != Nil {
				upTo[bits.Len(uint(i))]++
			}
		}
	}
	for n, total := 0, t.filled+t.live+1; n < 32 && 1<<n/2 < total; n++ {
		keys += upTo[n]
		if keys > 1<<n/2 {
			best = max(best, 1<<n)
		}
	}
	return best
}

// rebuild gives a table a capacity for items, drops its removed entries, and leaves room for an extra key.
// It allocates before it changes anything, as allocation can fail.
func (L *State) rebuild(t *Table, capacity uint32, extra Value) {
	old := *t
	var leaving []Value
	if capacity < old.length {
		leaving = old.items.Slice(int(old.length))[capacity:]
	}
	needed := 0
	need := func(key, value Value) {
		if i, ok := itemIndex(key); value != Nil && (!ok || i >= capacity) {
			needed++
		}
	}
	need(extra, extra)
	for i, v := range leaving {
		need(Int(int(capacity)+i+1), v)
	}
	for _, e := range old.entries.Slice(int(old.used)) {
		need(e.key, e.value)
	}

	fresh := Table{header: old.header, meta: old.meta, capacity: capacity}
	fresh.hasItems = false
	if needed > 0 {
		fresh.entries, fresh.room = L.newEntries(max(minRoom, 1<<bits.Len(uint(needed+needed/4-1))))
	}
	if capacity == old.capacity {
		fresh.items, fresh.length, fresh.filled, fresh.firstItem = old.items, old.length, old.filled, old.firstItem
	} else if capacity > 0 {
		fresh.items = L.newItems(int(capacity))
		fresh.setItems(0, old.items.Slice(int(min(old.length, capacity))))
	}
	for i, v := range leaving {
		if v != Nil {
			key, hash := hashOf(Int(int(capacity) + i + 1))
			fresh.place(key, hash, v)
		}
	}
	for _, e := range old.entries.Slice(int(old.used)) {
		if e.value != Nil {
			fresh.place(e.key, e.hash, e.value)
		}
	}
	*t = fresh
}

// setList stores the list items of a constructor, from an index on.
func (L *State) setList(t *Table, first int, values []Value) {
	if end := first + len(values); end > int(t.capacity) {
		if t.hasItems {
			L.rebuild(t, uint32(end), Nil)
		} else {
			L.growItems(t, end)
		}
	}
	t.setItems(uint32(first), values)
}
