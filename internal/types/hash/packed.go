package hash

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/vocabulary"
)

// A packed hash has its fields in the order of their arrival:
//
//	count | name | Content | name | Content ...
//
// The count is a byte, and stops at manyFields. A name starts with a tag:
//
//	0-127     the length of the text that follows
//	128-239   one of the first words of the vocabulary
//	240-255   the high bits of any word's number; a byte with the low ones follows
type packed []byte

const (
	packedForm value.Form = 0
	firstField            = 1
	manyFields            = math.MaxUint8

	shortWordTag = 128
	longWordTag  = 240

	// Users rely on the order of what Redis packs by default: up to maxPackedFields
	// short names and values. Longer ones stay packed while the whole is small.
	maxPackedFields = 512
	maxShortBytes   = 64
	maxLooseBytes   = 4096
)

// nameAt returns the name at an offset, and the offset of its Content.
func (p packed) nameAt(at int) (name []byte, content int) {
	content = p.contentAt(at)
	return p.name(at, content), content
}

// name returns the name between two offsets. It is small enough to be inlined.
func (p packed) name(at, content int) []byte {
	tag := int(p[at])
	if tag < shortWordTag {
		return p[at+1 : content]
	}
	if tag >= longWordTag {
		tag = shortWordTag + (tag-longWordTag)<<8 + int(p[at+1])
	}
	return fieldNames.Word(tag - shortWordTag)
}

// The walks of find and deadline are written out, as each step waits for the last and a call would double its cost.

// contentAt returns the offset of the Content of the field at an offset.
func (p packed) contentAt(at int) int {
	switch tag := int(p[at]); {
	case tag < shortWordTag:
		return at + 1 + tag
	case tag < longWordTag:
		return at + 1
	}
	return at + 2
}

// find returns the offsets of a field's name, its Content and its end. All are the end of p if it is missing.
func (p packed) find(wanted []byte) (at, content, end int) {
	last, someExpire := len(wanted)-1, false
	for at = firstField; at < len(p); at = end {
		content = p.contentAt(at)
		end = content
		tag := int(p[end])
		// Once one field has an expiry, a branch on whether the next has could not be predicted.
		if someExpire || tag == expiryTag {
			expires := ((tag ^ expiryTag) - 1) >> 63
			later := int(p[min(end+expiryBytes, len(p)-1)])
			end, tag, someExpire = end+expiryBytes&expires, tag^(tag^later)&expires, true
		}
		if tag < idTag {
			end += 1 + tag
		} else {
			end += contentSize(p[end:])
		}
		name := p.name(at, content)
		// Names often differ only in their last byte.
		if len(name) == len(wanted) && (last < 0 || name[last] == wanted[last] && string(name) == string(wanted)) {
			return at, content, end
		}
	}
	return len(p), len(p), len(p)
}

func (p packed) all(yield func([]byte, Content) bool) {
	for at := firstField; at < len(p); {
		name, content := p.nameAt(at)
		if at = content + contentSize(p[content:]); !yield(name, Content(p[content:at])) {
			return
		}
	}
}

func (p packed) len() int {
	switch {
	case len(p) == 0:
		return 0
	case p[0] < manyFields:
		return int(p[0])
	}
	return p.count()
}

func (p packed) count() (n int) {
	for range p.all {
		n++
	}
	return n
}

func (p packed) hasExpiry() bool {
	for _, c := range p.all {
		if c.ExpireAt() != 0 {
			return true
		}
	}
	return false
}

func (p packed) deadline() int64 {
	earliest := int64(Never)
	for at := firstField; at < len(p); {
		if at = p.contentAt(at); p[at] == expiryTag {
			earliest = min(earliest, Content(p[at:]).ExpireAt())
			at += expiryBytes
		}
		if tag := int(p[at]); tag < idTag {
			at += 1 + tag
		} else {
			at += contentSize(p[at:])
		}
	}
	return earliest
}

// takes reports whether p may stay packed when it grows by some bytes to hold a field.
func (p packed) takes(name []byte, d *draft, growth int) bool {
	if len(name) <= maxShortBytes && len(d.text) <= maxShortBytes {
		return len(p)+growth <= value.MaxPackedBytes
	}
	return len(name) < shortWordTag && len(p)+growth <= maxLooseBytes
}

// takesNew is takes for a field that p does not have.
func (p packed) takesNew(name []byte, d *draft) bool {
	return p.takes(name, d, firstField+1+len(name)+d.size) && p.len() < maxPackedFields
}

func appendName(dst, name []byte) []byte {
	switch number, ok := wordFor(name); {
	case !ok:
		return append(append(dst, byte(len(name))), name...)
	case number < longWordTag-shortWordTag:
		return append(dst, byte(shortWordTag+number))
	default:
		return append(dst, byte(longWordTag+number>>8), byte(number))
	}
}

// appendField adds a field that takesNew accepts to a packed hash or a missing key.
func appendField(cell *value.Cell, name []byte, d *draft) {
	var room [shortWordTag]byte
	stored := appendName(room[:0], name)
	var p []byte
	if size := len(stored) + d.size; len(cell.Packed()) == 0 {
		p = cell.Put(value.Hash, packedForm, firstField+size)
		p[0] = 0
	} else {
		p = cell.Splice(len(cell.Packed()), 0, size)
	}
	content := len(p) - d.size
	copy(p[content-len(stored):], stored)
	d.write(p[content:])
	p[0] = min(p[0], manyFields-1) + 1
}

// removeField takes the field between two offsets out of a packed hash.
func removeField(cell *value.Cell, at, end int) {
	left := packed(cell.Packed()).len() - 1
	if left == 0 {
		cell.Splice(0, end, 0)
		return
	}
	cell.Splice(at, end-at, 0)[0] = byte(min(left, manyFields))
}

// removeDue is Hash.RemoveDue for a packed hash, in one pass.
func removeDue(cell *value.Cell, now int64, limit int, visit func(name []byte)) (removed int) {
	p, kept := packed(cell.Packed()), firstField
	for at, end := firstField, 0; at < len(p); at = end {
		name, content := p.nameAt(at)
		if end = content + contentSize(p[content:]); removed < limit && Content(p[content:]).DueBefore(now) {
			visit(name)
			removed++
		} else {
			kept += copy(p[kept:], p[at:end])
		}
	}
	if kept == firstField {
		cell.Splice(0, len(p), 0)
	} else {
		p = cell.Splice(kept, len(p)-kept, 0)
		p[0] = byte(min(p.count(), manyFields))
	}
	return removed
}

var fieldNames vocabulary.Vocabulary

// wordFor returns the number of a name that is about to be stored, if it has one.
func wordFor(name []byte) (number int, ok bool) {
	if !vocabulary.Admits(name) {
		return 0, false
	}
	return fieldNames.Number(name, table.Hash(name))
}
