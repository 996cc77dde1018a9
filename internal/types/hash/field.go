package hash

import (
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A Field is a handle on one field, which may be missing, for reading and then
// changing it with one lookup. Any change to the hash makes it stale, its own too.
type Field struct {
	// Content is nil for a missing field.
	Content

	cell *value.Cell
	name []byte

	at, contentAt int // in a packed hash

	large  *large
	hash   uint64
	record dict.Record
}

// Open points f at a field, even one that is due. The name must not point into the hash.
func (h Hash) Open(f *Field, name []byte) {
	f.Content, f.cell, f.name, f.large = nil, h.cell, name, h.large()
	if f.large != nil {
		f.findRecord()
		return
	}
	p, end := packed(h.cell.Packed()), 0
	if f.at, f.contentAt, end = p.find(name); f.at < end {
		f.Content = Content(p[f.contentAt:end])
	}
}

func (f *Field) findRecord() {
	f.hash = dict.Hash(f.name)
	if f.record = f.large.find(f.hash, f.name); f.record != 0 {
		if f.Content = contentOf(f.record); f.isCold() {
			f.Content = f.large.read(f.Content, table.Position(f.hash))
		}
	}
}

// Exists reports whether the hash has the field.
func (f *Field) Exists() bool { return f.Content != nil }

// ExpireAt is when the field expires. It is zero for never, and for a missing field.
func (f *Field) ExpireAt() int64 {
	if !f.Exists() {
		return 0
	}
	return f.Content.ExpireAt()
}

// Set gives the field a value, which must not point into the hash, and an expiry, which is zero for none.
func (f *Field) Set(text []byte, expireAt int64) { f.set(&draft{text: text, expireAt: expireAt}) }

// SetInt is Set for the text that spells n.
func (f *Field) SetInt(n, expireAt int64) { f.set(&draft{n: n, isInt: true, expireAt: expireAt}) }

func (f *Field) set(d *draft) {
	d.measure()
	hadExpiry := f.ExpireAt() != 0
	if f.large != nil || !f.setPacked(d) {
		f.setLarge(d)
	}
	if d.expireAt != 0 {
		f.cell.NoteFieldExpiry(d.expireAt)
	} else if hadExpiry {
		Of(f.cell).noteLostExpiry()
	}
}

// setPacked reports false, having changed nothing, if the hash would be too large to pack.
func (f *Field) setPacked(d *draft) bool {
	switch p := packed(f.cell.Packed()); {
	case len(f.Content) == d.size:
		d.write(f.Content)
	case f.Exists() && p.takes(f.name, d, d.size-len(f.Content)):
		d.write(f.cell.Splice(f.contentAt, len(f.Content), d.size)[f.contentAt:][:d.size])
	case !f.Exists() && p.takesNew(f.name, d):
		appendField(f.cell, f.name, d)
	default:
		return false
	}
	return true
}

func (f *Field) setLarge(d *draft) {
	if f.large == nil {
		f.large = enlarge(f.cell, Of(f.cell).Len()+1)
		f.findRecord()
	}
	if f.Exists() {
		f.large.replace(f.cell.Heap(), f.hash, f.record, f.Content, d)
	} else {
		f.large.add(f.cell.Heap(), f.hash, f.name, d)
	}
}

// SetExpireAt sets the expiry of an existing field; zero removes it.
func (f *Field) SetExpireAt(at int64) {
	switch {
	case at == 0 || f.ExpireAt() == 0:
		var room [2 * maxShortBytes]byte
		d := draft{expireAt: at}
		d.text, d.n, d.isInt = Content(append(room[:0], f.Content...)).Parts()
		f.set(&d)
		return
	case f.large == nil:
		f.putExpireAt(at)
	default:
		f.large.fields.WillChange(f.cell.Heap(), f.hash, f.record)
		f.putExpireAt(at)
		f.large.queue.settle(placeInQueue(f.record), f.record)
	}
	f.cell.NoteFieldExpiry(at)
}

// Delete removes an existing field.
func (f *Field) Delete() {
	hadExpiry := f.ExpireAt() != 0
	if f.large != nil {
		f.large.remove(f.cell.Heap(), f.hash, f.record)
	} else {
		removeField(f.cell, f.at, f.contentAt+len(f.Content))
	}
	if hadExpiry {
		Of(f.cell).noteLostExpiry()
	}
}
