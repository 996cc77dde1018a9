package json

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Trail leads from the root of a document to a value: it has the position in each container on the way.
type Trail []int32

// Follow returns the value at the end of a trail.
func (v Value) Follow(trail Trail) Value {
	for _, position := range trail {
		v = v.At(int(position))
	}
	return v
}

// An Editor changes documents. The zero Editor is ready for Open.
//
// The values that it is given must not lie in a stored document, nor make one deeper than MaxDepth.
// Each change makes the Values of the document stale.
type Editor struct {
	cell    *value.Cell
	heap    *mem.Heap
	doc     *document // nil while there are no nodes
	scratch []byte    // for one change; it only grows, so what was cut from it stays valid
	leaves  []leaf
}

// Open points the Editor at a key, which must hold a document unless Replace comes first.
func (e *Editor) Open(cell *value.Cell) {
	e.cell, e.heap = cell, cell.Heap()
	e.doc, _ = cell.Object().(*document)
}

// Close lets go of the key.
func (e *Editor) Close() { e.cell, e.heap, e.doc = nil, nil, nil }

// Size is the memory that the Editor holds.
func (e *Editor) Size() int { return cap(e.scratch) + cap(e.leaves)*mem.SizeOf[leaf]() }

// Root returns the document.
func (e *Editor) Root() Value { return Root(e.cell) }

// Replace gives the key a new document, and keeps its expiry.
func (e *Editor) Replace(v Value) {
	e.doc, e.scratch = nil, e.scratch[:0]
	e.setRoot(e.store(v))
}

func (e *Editor) setRoot(root Value) {
	start := len(e.scratch)
	e.scratch = appendValue(e.scratch, root)
	packed := e.scratch[start:]
	if e.doc == nil || len(e.doc.nodes) == 0 {
		e.doc = nil
		copy(e.cell.Put(Type, 0, len(packed)), packed)
		return
	}
	isNew := e.doc.root == 0
	if e.doc.setRoot(e.heap, packed); isNew {
		e.cell.PutObject(Type, e.doc)
	}
}

// Set replaces the value at the end of a trail.
func (e *Editor) Set(trail Trail, v Value) {
	if len(trail) == 0 {
		e.Replace(v)
		return
	}
	position := int(trail[len(trail)-1])
	run, at := e.Root().Follow(trail[:len(trail)-1]).locate(position)
	if _, old := run.itemAt(at); e.doc != nil && old.Kind() >= String {
		e.doc.dropNodesIn(e.heap, old)
	}
	e.scratch = e.scratch[:0]
	s := e.replacement(position, e.store(v))
	if !e.overwrite(run, at, s) {
		e.apply(trail[:len(trail)-1], s)
	}
}

// Add gives an object a member with a name that it does not have.
func (e *Editor) Add(object Trail, name []byte, v Value) {
	e.scratch = e.scratch[:0]
	target := e.Root().Follow(object)
	end, index := target.Len(), target.names()
	if index != nil {
		index.Insert(e.heap, table.Hash(name), recordOf(end))
	}
	e.apply(object, splice{from: end, to: end, items: e.member(name, e.store(v))})
}

func (v Value) names() *nameIndex {
	if v.tag != tagWideObject {
		return nil
	}
	return v.node().names
}

// RemoveMember removes a member of an object. The last one takes its position.
func (e *Editor) RemoveMember(object Trail, position int) {
	e.scratch = e.scratch[:0]
	target := e.Root().Follow(object)
	last := target.Len() - 1
	name, removed := target.Item(position)
	lastName, lastValue := target.Item(last)
	if index := target.names(); index != nil {
		index.Remove(e.heap, table.Hash(name), recordOf(position))
		if position != last {
			index.Replace(table.Hash(lastName), recordOf(last), recordOf(position))
		}
	}
	if e.doc != nil {
		e.doc.dropNodesIn(e.heap, removed)
	}
	s := splice{from: position, to: position + 1, items: noItems, dropsLast: position != last}
	if s.dropsLast {
		s.items = e.member(lastName, lastValue)
	}
	e.apply(object, s)
}

// Insert puts the elements of one array into another, before a position.
func (e *Editor) Insert(array Trail, position int, elements Value) {
	e.scratch = e.scratch[:0]
	e.apply(array, splice{from: position, to: position, items: e.storeItems(elements)})
}

// Remove removes the elements of an array from one position up to another.
func (e *Editor) Remove(array Trail, from, to int) {
	if from == to {
		return
	}
	if e.doc != nil {
		it := e.Root().Follow(array).Items(from)
		for n := to - from; n > 0 && it.Next(); n-- {
			if it.Value.Kind() >= String {
				e.doc.dropNodesIn(e.heap, it.Value)
			}
		}
	}
	e.scratch = e.scratch[:0]
	e.apply(array, splice{from: from, to: to, items: noItems})
}

// Clear empties a container.
func (e *Editor) Clear(container Trail) {
	e.Set(container, emptyOf(e.Root().Follow(container).Kind()))
}

var noItems = Value{[]byte{0}, tagArray}

func emptyOf(kind Kind) Value {
	if kind == Object {
		return Value{noItems.b, tagObject}
	}
	return noItems
}

// AppendGrowth is the most memory that AppendText takes for a string.
func (v Value) AppendGrowth(added int) int {
	if v.tag == tagLongString && v.Len()+added <= v.node().text.Size() {
		return 0
	}
	return withSpareRoom(v.Len() + added)
}

func withSpareRoom(textBytes int) int { return textBytes + textBytes/4 }

// AppendText lengthens a string.
func (e *Editor) AppendText(trail Trail, text []byte) {
	v := e.Root().Follow(trail)
	if v.tag != tagLongString {
		joined := append(append(mem.Borrow(len(v.b)+len(text)), v.b...), text...)
		e.Set(trail, TextValue(joined))
		mem.Return(joined)
		return
	}
	n := v.node()
	e.doc.willChange(n)
	if size := v.AppendGrowth(len(text)); size > 0 {
		old := n.text
		n.text = e.doc.hold(e.heap, n.textBytes(), size)
		e.doc.drop(e.heap, old)
	}
	n.count += len(text)
	copy(n.textBytes()[n.count-len(text):], text)
}

// Merge applies a merge patch (RFC 7396) to the value at the end of a trail.
func (e *Editor) Merge(trail Trail, patch Value) {
	var room [MaxDepth + 1]int32
	e.merge(append(room[:0], trail...), patch)
}

func (e *Editor) merge(trail Trail, patch Value) {
	if patch.Kind() != Object || e.Root().Follow(trail).Kind() != Object {
		if !patch.removesMembers() {
			e.Set(trail, patch)
			return
		}
		e.Set(trail, emptyOf(Object))
	}
	for it := patch.Items(0); it.Next(); {
		target := e.Root().Follow(trail)
		switch _, position := target.Member(mem.String(it.Name)); {
		case it.Value.Kind() == Null:
			if position >= 0 {
				e.RemoveMember(trail, position)
			}
		case position >= 0:
			e.merge(append(trail, int32(position)), it.Value)
		case it.Value.removesMembers():
			position = target.Len()
			e.Add(trail, it.Name, emptyOf(Object))
			e.merge(append(trail, int32(position)), it.Value)
		default:
			e.Add(trail, it.Name, it.Value)
		}
	}
}

// removesMembers reports whether a merge patch has a null that is no value.
func (v Value) removesMembers() bool {
	for it := v.Items(0); v.Kind() == Object && it.Next(); {
		if it.Value.Kind() == Null || it.Value.removesMembers() {
			return true
		}
	}
	return false
}
