package keyspace

import (
	"sync"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Cursor is how far a walk of one Part has come. It starts at zero, and stays exact
// however the Part changes between steps: a key that is there throughout is met exactly once.
type Cursor uint64

// EndCursor is past every key.
const EndCursor Cursor = 1 << table.CursorBits

// Passed reports whether the walk has been where a key with the hash belongs.
func (c Cursor) Passed(hash uint64) bool { return Cursor(table.Position(hash)) < c }

// WalkBatch is how many keys a walk loads ahead. Asking for fewer at a time is slower.
const WalkBatch = 32

// A walkRoom keeps a walk from allocating.
type walkRoom struct {
	entries []value.Entry
	cell    value.Cell
}

var walkRooms = sync.Pool{New: func() any { return new(walkRoom) }}

// Walk shows visit the next keys of a Part that is owned, about n of them, and moves the cursor on.
// It returns how many. A nil Part has none. The Cell is on the terms of Peek; visit may open its key and change or delete it.
func (p *Part) Walk(cursor *Cursor, n int, visit func(*value.Cell)) (visited int) {
	if p == nil || p.Len() == 0 {
		*cursor = EndCursor
		return 0
	}
	room := walkRooms.Get().(*walkRoom)
	for visited < n && *cursor != EndCursor {
		room.entries = p.nextEntries(cursor, min(n-visited, WalkBatch), room.entries[:0])
		for _, entry := range room.entries {
			p.Peek(&room.cell, entry)
			visit(&room.cell)
		}
		visited += len(room.entries)
	}
	room.cell.Forget()
	walkRooms.Put(room)
	return visited
}

func (p *Part) nextEntries(cursor *Cursor, n int, entries []value.Entry) []value.Entry {
	next := uint64(*cursor)
	for len(entries) < n {
		entries, next = p.Scan(next, entries)
		if next == 0 {
			next = uint64(EndCursor)
			break
		}
	}
	*cursor = Cursor(next)
	return entries
}

// Cells is a whole Walk in one step, which is quicker as no key may change meanwhile.
func (p *Part) Cells(yield func(*value.Cell) bool) {
	if p == nil || p.Len() == 0 {
		return
	}
	var cell value.Cell
	p.All(func(entry value.Entry) bool {
		p.Peek(&cell, entry)
		return yield(&cell)
	})
}
