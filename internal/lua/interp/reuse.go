package interp

import lua "github.com/yuin/gopher-lua"

// A List is a table that can be emptied and used again.
type List struct {
	Table lua.LTable
	empty lua.LTable // shares its array with Table, until that outgrows it
}

const listItems = 32

// NewList returns an empty List.
func NewList() *List {
	t := NewTable(listItems, 0)
	return &List{*t, *t}
}

// Clear undoes all that has been done to the table.
func (l *List) Clear() {
	used := min(l.Table.Len(), listItems)
	l.Table = l.empty
	l.Table.RawSetInt(max(used, 1), lua.LNil) // The padding wipes the array, which would keep its values alive.
	l.Table = l.empty
}

// A stock lends its items in turn, makes them as needed up to a limit, and takes all back at once.
type stock[T interface{ Clear() }] struct {
	items []T
	lent  int
}

const maxStock = 32

func (s *stock[T]) lend(create func() T) (item T, ok bool) {
	if s.lent == maxStock {
		return item, false
	}
	if s.lent == len(s.items) {
		s.items = append(s.items, create())
	}
	s.lent++
	return s.items[s.lent-1], true
}

func (s *stock[T]) takeBack() {
	for _, item := range s.items[:s.lent] {
		item.Clear()
	}
	s.lent = 0
}

// TakeList is NewTable for list items, but the table lasts only until Recycle.
func (vm *VM) TakeList(items int) *lua.LTable {
	if items <= listItems {
		if l, ok := vm.lists.lend(NewList); ok {
			return &l.Table
		}
	}
	return NewTable(items, 0)
}

// TakeRecord is NewRecord, but the table lasts only until Recycle.
func (vm *VM) TakeRecord(fields int) *lua.LTable {
	if fields <= maxRecordFields {
		if r, ok := vm.records.lend(func() *record { return newRecord(maxRecordFields) }); ok {
			return &r.table
		}
	}
	return NewRecord(fields)
}

// Recycle takes back the tables of TakeList and TakeRecord. It is for a VM in which nothing can outlive a run.
func (vm *VM) Recycle() {
	vm.lists.takeBack()
	vm.records.takeBack()
}
