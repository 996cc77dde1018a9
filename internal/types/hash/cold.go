package hash

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// In a large hash, the Content of a field without an expiry may be compressed:
//
//	coldTag | a sized cold.Block of the Content
//
// The places and the cursor of its cold.Parts are those of the table.

// everywhere is the place of a read of all fields.
const everywhere = 1 << table.CursorBits

func (c Content) isCold() bool      { return c[0] == coldTag }
func (c Content) block() cold.Block { return cold.Sized(c[1:]) }

// expanded returns c, or a copy of what it stands for.
func (c Content) expanded() Content {
	if c.isCold() {
		return c.block().Expand()
	}
	return c
}

func (l *large) read(c Content, place uint64) Content {
	l.parts.NoteRead(place)
	return c.block().Expand()
}

// forget comes before a stored Content is overwritten or freed.
func (l *large) forget(c Content) {
	if c.isCold() {
		l.parts.Remove(c.block())
		c.block().Release()
	}
}

// resize gives a record room for a Content of n bytes. It returns the record, which may have moved.
func (l *large) resize(heap *mem.Heap, r dict.Record, n int) dict.Record {
	return l.fields.ResizeTail(heap, l.hashOf(r), r, 0, n)
}

// expand stores a cold record's Content as it is. It returns the record, which may have moved.
func (l *large) expand(heap *mem.Heap, r dict.Record) dict.Record {
	c := contentOf(r).expanded()
	l.forget(contentOf(r))
	r = l.resize(heap, r, len(c))
	copy(dict.Tail(r).Bytes(len(c)), c)
	return r
}

func (l *large) Parts(*mem.Heap) *cold.Parts { return &l.parts }

func (l *large) Compress(heap *mem.Heap, with *cold.Compressor) (more bool) {
	var room [32]dict.Record
	for !with.Spent() {
		records, next := l.fields.Scan(l.parts.Cursor, room[:0])
		for _, r := range records {
			if shrunk := l.compress(heap, r, with); shrunk && with.Spent() {
				return true // The next step passes over those that are done.
			}
		}
		if l.parts.Cursor = next; next == 0 {
			return false
		}
	}
	return true
}

func (l *large) compress(heap *mem.Heap, r dict.Record, with *cold.Compressor) (shrunk bool) {
	const kind = uint8(value.Hash) | cold.PartOf
	if c := contentOf(r); c.isCold() && with.IsStale(kind, c.block()) {
		r = l.expand(heap, r)
	} else if c.isCold() || c.ExpireAt() != 0 {
		with.Pass()
		return false
	}
	block := with.Compress(kind, contentOf(r))
	if block == nil {
		return false
	}
	n := 1 + cold.SizeBytes + len(block)
	c := dict.Tail(l.resize(heap, r, n)).Bytes(n)
	c[0] = coldTag
	block.PutSized(c[1:])
	l.parts.Add(block)
	return true
}

// Warm expands the field that was read, or after a read of all, as many as is quick.
func (l *large) Warm(heap *mem.Heap, room int) {
	const maxBytes = 256 << 10
	place, read := l.parts.TakeRead()
	if room = min(room, maxBytes); !read || room <= 0 {
		return
	}
	var scratch [32]dict.Record
	for cursor := place % everywhere; l.parts.Any(); {
		records, next := l.fields.Scan(cursor, scratch[:0])
		for _, r := range records {
			if c := contentOf(r); c.isCold() && (place == everywhere || table.Position(l.hashOf(r)) == place) {
				if room -= c.block().Len(); room < 0 {
					return
				}
				l.expand(heap, r)
				l.parts.NoteWarmed()
			}
		}
		if cursor = next; cursor == 0 || place != everywhere {
			return
		}
	}
}
