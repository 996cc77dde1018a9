package interp

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// farItems holds the entries of a table whose whole keys lie beyond its array, in the order of insertion.
// An entry that is set to nil keeps its place until another is added, so that a traversal can go on from it.
type farItems struct {
	items     []farItem
	positions map[int]int
	live      int
}

type farItem struct {
	index int
	value lua.LValue
}

func (f *farItems) get(index int) lua.LValue {
	if position, ok := f.positions[index]; ok {
		return f.items[position].value
	}
	return lua.LNil
}

func (f *farItems) set(index int, value lua.LValue) {
	position, ok := f.positions[index]
	if !ok {
		if value == lua.LNil {
			return
		}
		position = f.add(index)
	}
	item := &f.items[position]
	if item.value == lua.LNil {
		f.live++
	}
	if item.value = value; value == lua.LNil {
		f.live--
	}
}

func (f *farItems) add(index int) (position int) {
	if len(f.items) >= 2*f.live {
		f.items = slices.DeleteFunc(f.items, func(item farItem) bool { return item.value == lua.LNil })
		f.positions = make(map[int]int, len(f.items))
		for i, item := range f.items {
			f.positions[item.index] = i
		}
	}
	f.positions[index] = len(f.items)
	f.items = append(f.items, farItem{index, lua.LNil})
	return len(f.items) - 1
}

// take removes an entry without trace, and returns its value.
func (f *farItems) take(index int) lua.LValue {
	value := f.get(index)
	f.set(index, lua.LNil)
	delete(f.positions, index)
	return value
}
