// Package hash is the hash type: named fields, each with a value and perhaps an expiry.
//
// A small hash is packed into its key's entry, in insertion order (packed.go), and
// common names are stored as numbers (vocabulary.go). A large one is a table
// (large.go), with a queue of its expiries (queue.go). It never becomes packed again.
//
// The package has no clock. A field that is due stays until it is removed, and At hides it meanwhile.
package hash

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// Never is the Deadline of a hash in which nothing expires.
const Never = math.MaxInt64

// A Hash is a handle on a key that is a hash or missing. What it returns is valid until the key changes.
type Hash struct {
	cell *value.Cell
	now  int64
}

// Of returns the hash in a cell, with all its fields.
func Of(cell *value.Cell) Hash { return Hash{cell: cell} }

// At is Of, but Get, All, Scan and Sampler pass over the fields that were due before now.
func At(cell *value.Cell, now int64) Hash { return Hash{cell, now} }

func (h Hash) large() *large {
	if h.cell.Form() != value.ObjectForm {
		return nil
	}
	return h.cell.Object().(*large)
}

// Len is the number of fields, including any that are due.
func (h Hash) Len() int {
	if l := h.large(); l != nil {
		return l.Len()
	}
	return packed(h.cell.Packed()).len()
}

// VisibleLen is the number of fields that All yields.
func (h Hash) VisibleLen() (n int) {
	if !h.HidesFields() {
		return h.Len()
	}
	for range h.All {
		n++
	}
	return n
}

// Encoding is the nearest name that Redis's OBJECT ENCODING has.
func (h Hash) Encoding() string {
	if l := h.large(); l != nil {
		return l.Encoding()
	}
	for name, c := range Of(h.cell).All {
		if max(len(name), len(c.Value().Text)) > maxShortBytes {
			return "hashtable"
		}
	}
	if h.cell.FieldsExpire() {
		return "listpackex"
	}
	return "listpack"
}

// Get returns what a field holds, or nil if it is missing.
func (h Hash) Get(name []byte) Content {
	var f Field
	if h.Open(&f, name); !f.Exists() || f.DueBefore(h.now) {
		return nil
	}
	return f.Content
}

// Set gives a field a value and an expiry, which is zero for none. It reports whether the field is new.
func (h Hash) Set(name, text []byte, expireAt int64) (added bool) {
	var f Field
	h.Open(&f, name)
	added = !f.Exists()
	f.Set(text, expireAt)
	return added
}

// Delete removes a field, and reports whether it was there.
func (h Hash) Delete(name []byte) bool {
	var f Field
	if h.Open(&f, name); !f.Exists() {
		return false
	}
	f.Delete()
	return true
}

// All yields each field. The hash must not change meanwhile.
func (h Hash) All(yield func(name []byte, c Content) bool) { h.all(false, yield) }

// Skim is a quicker All, whose names are valid only until the next.
func (h Hash) Skim(yield func(name []byte, c Content) bool) { h.all(true, yield) }

func (h Hash) all(brief bool, yield func(name []byte, c Content) bool) {
	if l := h.large(); l != nil {
		names := dict.Speller{Brief: brief}
		for r := range l.fields.All {
			c := contentOf(r)
			if c.isCold() {
				c = l.read(c, everywhere)
			}
			if !c.DueBefore(h.now) && !yield(l.name(&names, r), c) {
				return
			}
		}
		return
	}
	p := packed(h.cell.Packed())
	if !h.cell.FieldsExpire() {
		p.all(yield)
		return
	}
	for name, c := range p.all {
		if !c.DueBefore(h.now) && !yield(name, c) {
			return
		}
	}
}

// Scan visits the fields among about count from a cursor on, and returns the
// next cursor, which is zero at the end. A packed hash is visited whole.
// A name is valid only during its visit.
func (h Hash) Scan(cursor uint64, count int, visit func(name []byte, c Content)) (next uint64) {
	l := h.large()
	if l == nil {
		for name, c := range h.All {
			visit(name, c)
		}
		return 0
	}
	var room [32]dict.Record
	names := dict.Speller{Brief: true}
	for {
		records, next := l.fields.Scan(cursor, room[:0])
		for _, r := range records {
			if c := contentOf(r); !c.DueBefore(h.now) {
				visit(l.name(&names, r), c.expanded())
			}
		}
		if cursor, count = next, count-len(records); cursor == 0 || count <= 0 {
			return cursor
		}
	}
}

// Deadline is the earliest expiry of any field, or Never.
func (h Hash) Deadline() int64 {
	switch l := h.large(); {
	case !h.cell.FieldsExpire():
		return Never
	case l == nil:
		return packed(h.cell.Packed()).deadline()
	case l.queue.len == 0:
		return Never
	default:
		return expiryOf(l.queue.at(0))
	}
}

// HidesFields reports whether some field is due.
func (h Hash) HidesFields() bool { return h.cell.FieldsExpire() && h.Deadline() < h.now }

// MayHideFields is HidesFields in constant time, and so errs towards true.
func (h Hash) MayHideFields() bool {
	return h.cell.FieldsExpire() && (h.large() == nil || h.HidesFields())
}

// noteLostExpiry follows the loss of some field's expiry, which may have been the last.
func (h Hash) noteLostExpiry() {
	if l := h.large(); l != nil {
		h.cell.SetFieldsExpire(l.queue.len > 0)
	} else {
		h.cell.SetFieldsExpire(packed(h.cell.Packed()).hasExpiry())
	}
}

// RemoveDue removes at most limit of the fields that At hides, and shows each to visit first.
func (h Hash) RemoveDue(limit int, visit func(name []byte)) (removed int) {
	if l := h.large(); l != nil {
		for ; removed < limit && l.queue.len > 0 && expiryOf(l.queue.at(0)) < h.now; removed++ {
			r := l.queue.at(0)
			visit(l.nameOf(r))
			l.remove(h.cell.Heap(), l.hashOf(r), r)
		}
	} else {
		removed = removeDue(h.cell, h.now, limit, visit)
	}
	if removed > 0 {
		h.noteLostExpiry()
	}
	return removed
}

// Prefetch takes the lookups of every step-th name one stage further, and reports whether there is another.
func (h Hash) Prefetch(hint *value.Hint, names [][]byte, step int) (again bool) {
	const mostPackedBytes, mostNames = 16 * mem.LineBytes, 16
	switch l := h.large(); {
	case l == nil:
		p := h.cell.Packed()
		mem.PrefetchBytes(p[:min(len(p), mostPackedBytes)])
	case hint.Stage == 0:
		l.fields.PrefetchMembers(hint, names, step)
		return len(names) > step
	default:
		// The hint has followed the first name to its record.
		for i := step; i < min(len(names), mostNames*step); i += step {
			l.fields.Prefetch(dict.Hash(names[i])).PrefetchRecord(mem.LineBytes / 2)
		}
	}
	return false
}
