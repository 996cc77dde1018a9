// Package array is the array type: strings at any unsigned 64-bit indexes, with a cursor for insertions.
//
// Neighbouring elements share a leaf. A small array is one leaf, packed in its entry; a larger
// one is a tree of them. Memory and time depend on the elements, never on the gaps between them.
package array

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Type is the type of arrays.
var Type = value.NewType()

const (
	// MaxIndex is the highest index of an element.
	MaxIndex = noIndex - 1
	// Encoding is the one name that OBJECT ENCODING has for arrays.
	Encoding = "sliced-array"
	// LeafCapacity is the most elements that a leaf holds.
	LeafCapacity = maxLeafCount
)

// An Array is the array under a key, which must hold one or be missing.
type Array struct{ cell *value.Cell }

// Of returns the array under a key.
func Of(cell *value.Cell) Array { return Array{cell} }

// open returns the tree, or else nil with the array in p.
func (a Array) open(p *packed) *tree {
	t, _ := a.cell.Object().(*tree)
	if t == nil {
		p.load(a.cell)
	}
	return t
}

// Count is the number of elements.
func (a Array) Count() int {
	var p packed
	if t := a.open(&p); t != nil {
		return t.count
	}
	return p.len()
}

// Len is one more than the highest index of an element, or zero if there is none.
func (a Array) Len() uint64 {
	var p packed
	if t := a.open(&p); t != nil && t.count > 0 {
		p.leaf = t.at(t.end()).leaf()
	}
	if p.count == 0 {
		return 0
	}
	return p.last() + 1
}

// Cursor is the index of the next insertion. It may be above MaxIndex.
func (a Array) Cursor() uint64 {
	var p packed
	if t := a.open(&p); t != nil {
		return t.cursor
	}
	return p.cursor
}

// Seek moves the cursor of an array that has elements.
func (a Array) Seek(cursor uint64) {
	var p packed
	if t := a.open(&p); t != nil {
		t.cursor = cursor
	} else {
		p.storeHeader(a.cell, &p.layout, cursor)
	}
}

// Get returns the element at an index.
func (a Array) Get(index uint64) (e Element, found bool) {
	var p packed
	if t := a.open(&p); t != nil && t.count > 0 {
		p.leaf = t.at(t.find(index)).leaf()
	}
	i, found := p.search(index)
	if !found {
		return e, false
	}
	return p.elementAt(i), true
}

// Set stores a text, which must not lie in the array, and reports whether its index was empty.
func (a Array) Set(index uint64, text []byte) (isNew bool) {
	var p packed
	var room coded
	e, t := encode(a.cell.Heap(), text, &room), a.open(&p)
	if t == nil {
		i, found := p.search(index)
		if found && p.overwrite(i, e) {
			return false
		}
		s := splice{from: i, to: i, added: leafOf(index, e)}
		if found {
			s.to++
		}
		if !e.isLong() && admits(p.len()+1-(s.to-s.from), len(text)) {
			p.splice(a.cell, &s)
			return !found
		}
		t = p.unpack(a.cell)
	}
	return t.set(a.cell.Heap(), index, e, len(text))
}

// Delete removes the elements from index low to high, and returns their number.
func (a Array) Delete(low, high uint64) (deleted int) {
	var p packed
	if t := a.open(&p); t != nil {
		before := t.count
		t.delete(a.cell.Heap(), low, high)
		deleted = before - t.count
		if deleted > 0 {
			t.packIfSmall(a.cell)
		}
		return deleted
	}
	from, to := p.between(low, high)
	if from < to {
		p.splice(a.cell, &splice{from: from, to: to})
	}
	return to - from
}

// Walk visits the elements from index start to end, downwards if end is the lower.
func (a Array) Walk(start, end uint64, visit Visitor) {
	a.leaves(start, end, func(l leaf) bool { return l.walk(start, end, visit) })
}

// CountBetween is the number of elements from index low to high.
func (a Array) CountBetween(low, high uint64) (count int) {
	a.leaves(low, high, func(l leaf) bool {
		from, to := l.between(low, high)
		count += to - from
		return true
	})
	return count
}

// leaves shows visit the leaves that may hold indexes from start to end, in that order.
func (a Array) leaves(start, end uint64, visit func(leaf) (more bool)) {
	var p packed
	t := a.open(&p)
	if t == nil {
		visit(p.leaf)
		return
	}
	t.nodes(start, end, func(n *node) bool { return visit(n.leaf()) })
}

// Directory returns the number of leaves of an existing array, and of the pages that list them.
func (a Array) Directory() (leaves, pages int) {
	if t := a.open(new(packed)); t != nil {
		return t.leaves, len(t.pages)
	}
	return 1, 0
}

// A Census counts leaves and their elements.
type Census struct{ Leaves, Elements int }

// Census counts the leaves of an existing array that have no gaps, and the others.
func (a Array) Census() (dense, sparse Census) {
	a.leaves(0, MaxIndex, func(l leaf) bool {
		census := &sparse
		if l.keyBytes == 0 {
			census = &dense
		}
		census.Leaves++
		census.Elements += l.len()
		return true
	})
	return dense, sparse
}
