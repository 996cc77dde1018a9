package table

import "github.com/redstartdb/redstart/internal/base/mem"

// A Frozen visits each record that a table had at one moment, once, and before
// it changes, while the table goes on changing. It is a scan, and a record that
// is about to change ahead of the cursor is visited out of turn.
type Frozen struct {
	table  *Table
	visit  func(mem.Ref)
	cursor uint64
	// settled holds the records ahead of the cursor that are new, or were visited out of turn.
	settled Table
	batch   []mem.Ref
}

// Freeze starts a Frozen. Until its Thaw, the table must not be compacted, and
// WillChange must come before any change to the contents of a record.
func (t *Table) Freeze(visit func(mem.Ref)) *Frozen {
	t.frozen = &Frozen{table: t, visit: visit}
	t.frozen.settled.Init(t.hashOf)
	return t.frozen
}

// WillChange says that a record is about to be changed or replaced.
func (t *Table) WillChange(heap *mem.Heap, hash uint64, r mem.Ref) {
	if t.frozen != nil {
		t.frozen.changing(heap, hash, r)
	}
}

func (f *Frozen) ahead(hash uint64) bool { return Position(hash) >= f.cursor }

func (f *Frozen) isSettled(hash uint64, r mem.Ref) bool {
	return f.settled.Find(hash, func(other mem.Ref) bool { return other == r }) != 0
}

func (f *Frozen) changing(heap *mem.Heap, hash uint64, r mem.Ref) {
	if f.ahead(hash) && !f.isSettled(hash, r) {
		f.visit(r)
		f.settled.Insert(heap, hash, r)
	}
}

func (f *Frozen) inserted(heap *mem.Heap, hash uint64, r mem.Ref) {
	if f.ahead(hash) {
		f.settled.Insert(heap, hash, r)
	}
}

func (f *Frozen) replaced(hash uint64, old, fresh mem.Ref) {
	if f.isSettled(hash, old) {
		f.settled.Replace(hash, old, fresh)
	}
}

// leaving is for a record that is being removed, or passed by the cursor.
func (f *Frozen) leaving(heap *mem.Heap, hash uint64, r mem.Ref) {
	if f.isSettled(hash, r) {
		f.settled.Remove(heap, hash, r)
	} else if f.ahead(hash) {
		f.visit(r)
	}
}

// Step visits the next few records, and reports whether there are more.
func (f *Frozen) Step(heap *mem.Heap) (more bool) {
	next := f.cursor
	f.batch = f.batch[:0]
	for more = true; more && len(f.batch) < BatchLen; more = next != 0 {
		f.batch, next = f.table.Scan(next, f.batch)
	}
	for _, r := range f.batch {
		if f.settled.Len() == 0 {
			f.visit(r)
		} else {
			f.leaving(heap, f.table.hashOf(r), r)
		}
	}
	if f.cursor = next; !more {
		f.cursor = 1 << CursorBits
	}
	return more
}

// Thaw ends the Frozen, finished or not.
func (f *Frozen) Thaw(heap *mem.Heap) {
	f.settled.Free(heap)
	f.table.frozen = nil
}
