package set

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// frozen reads a copy of the bitmap, which is small for its members, and then the table.
type frozen struct {
	table value.Frozen
	ids   bitmap
	next  int64 // id
	left  int   // ids
	visit func(value.Element)
}

// Freeze starts reading a set that is an Object, in no order. A member is valid only during its visit.
func Freeze(cell *value.Cell, visit func(value.Element)) value.Frozen {
	o, room := cell.Object().(*object), new(dict.Room)
	f := &frozen{table: o.table.Freeze(func(r dict.Record) { visit(value.Element{Text: dict.MemberIn(room, r)}) }), left: o.ids.len, visit: visit}
	for v := range o.ids.views {
		f.ids.put(cell.Heap(), v)
	}
	return f
}

func (f *frozen) Step(heap *mem.Heap) bool {
	const idsPerStep = 2048
	if f.left == 0 {
		return f.table.Step(heap)
	}
	f.ids.each(f.next, func(id int64) bool {
		f.visit(value.IntElement(id))
		f.next, f.left = id+1, f.left-1
		return f.left%idsPerStep != 0
	})
	return true
}

func (f *frozen) Thaw(heap *mem.Heap) {
	f.table.Thaw(heap)
	f.ids.free(heap)
}
