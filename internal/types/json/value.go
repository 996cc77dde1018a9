// Package json is the type of JSON documents.
//
// A document is kept in a packed binary form (format.go), in its key's entry while it is small. Of a larger
// one, each string, array or object that passes a few kilobytes becomes a node with leaves of that same
// form (node.go). So reading or changing a value costs what the way to it does.
//
// A Builder makes Values of JSON text, an Editor changes the document under a key, and a Printer makes text.
package json

import (
	"bytes"
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Type is the type of documents.
var Type = value.NewType()

// Encoding is what OBJECT ENCODING says of a module's type.
const Encoding = "raw"

// A Kind is one of JSON's types.
type Kind uint8

// The kinds. A Float has a fraction or an exponent in its text, or is above the largest int64.
const (
	None Kind = iota
	Null
	Bool
	Integer
	Float
	String
	Array
	Object
)

// A Value is a view of a part of a document, valid until that changes. The zero Value is of kind None.
// Reading allocates nothing and changes nothing, so any number of goroutines may do it at once.
type Value struct {
	b   []byte // the payload
	tag tag
}

// Root returns the document under a key, which must hold one.
func Root(cell *value.Cell) Value {
	packed := cell.Packed()
	if cell.Form() == value.ObjectForm {
		packed = cell.Object().(*document).rootBytes()
	}
	v, _ := valueAt(packed, 0)
	return v
}

// Size is the bytes that the document under a key takes. Unlike Value.Size, it takes constant time.
func Size(cell *value.Cell) int {
	if d, ok := cell.Object().(*document); ok {
		return d.Size()
	}
	return Root(cell).PackedBytes()
}

// Clone returns a number that does not share its bytes.
func (v Value) Clone() Value { return Value{bytes.Clone(v.b), v.tag} }

// Prefetch asks for the start of the document under a key, which may be of any type.
func Prefetch(cell *value.Cell) {
	const maxPrefetchBytes = 1 << 10
	if cell.Type() != Type {
		return
	}
	packed := cell.Packed()
	if d, ok := cell.Object().(*document); ok {
		packed = d.rootBytes()
	}
	mem.PrefetchBytes(packed[:min(len(packed), maxPrefetchBytes)])
}

// NullValue returns null.
func NullValue() Value { return Value{tag: tagNull} }

// BoolValue returns true or false.
func BoolValue(b bool) Value {
	if b {
		return Value{tag: tagTrue}
	}
	return Value{tag: tagFalse}
}

// TextValue returns a string that shares the text, which must be UTF-8.
func TextValue(text []byte) Value { return textValue(text, isPlain(text)) }

// Kind is the value's type.
func (v Value) Kind() Kind { return kinds[v.tag] }

// IsNumber reports whether the value is an Integer or a Float.
func (v Value) IsNumber() bool { return v.Kind()-Integer <= Float-Integer }

// IsContainer reports whether the value is an Array or an Object.
func (v Value) IsContainer() bool { return v.Kind() >= Array }

// Bool reports whether the value is true.
func (v Value) Bool() bool { return v.tag == tagTrue }

// Text returns the bytes of a String.
func (v Value) Text() []byte {
	if v.tag == tagLongString {
		return v.node().textBytes()
	}
	return v.b
}

func (v Value) node() *node { return mem.Ptr[node](binary.LittleEndian.Uint64(v.b)).Get() }

// Len is the number of items in an Array or an Object, or of bytes in a String.
func (v Value) Len() int {
	switch {
	case v.tag.isNode():
		return v.node().count
	case !v.IsContainer():
		return len(v.b)
	case v.isUniform():
		return (len(v.b) - 1) / v.elementTag().width()
	case v.b[0] != manyItems:
		return int(v.b[0])
	}
	count := 0
	for at := 1; at < len(v.b); count++ {
		at = v.skip(at, 1)
	}
	return count
}

func (v Value) isUniform() bool { return v.tag.family() == tagUniform }
func (v Value) isNamed() bool   { return v.tag.family() == tagObject }
func (v Value) elementTag() tag { return tag(v.b[0]) }
func (v Value) isNarrow() bool  { return v.isUniform() && v.elementTag().isNarrow() }

// skip returns the offset in a run that is n items after another.
func (v Value) skip(at, n int) int {
	if v.isUniform() {
		return at + n*v.elementTag().width()
	}
	return skipItems(v.b, at, n, v.isNamed())
}

// locate returns the run that holds an item of a container, and the item's offset in it.
func (v Value) locate(i int) (run Value, at int) {
	if v.tag.isNode() {
		n := v.node()
		p := n.find(i)
		v, i = n.at(p).run(), i-p.first
	}
	return v, v.skip(1, i)
}

// Item returns the i-th item of a container, which must exist. An element of an Array has no name.
func (v Value) Item(i int) (name []byte, item Value) {
	run, at := v.locate(i)
	return run.itemAt(at)
}

// itemAt returns the item at an offset in a run.
func (v Value) itemAt(at int) (name []byte, item Value) {
	if v.isUniform() {
		t := v.elementTag()
		return nil, Value{v.b[at : at+t.width()], t}
	}
	if v.isNamed() {
		name, at = nameAt(v.b, at)
	}
	item, _ = valueAt(v.b, at)
	return name, item
}

// At is Item without the name.
func (v Value) At(i int) Value {
	_, item := v.Item(i)
	return item
}

// Member returns the member of an Object that has a name, and its position. The position is negative if there is none.
func (v Value) Member(name string) (member Value, position int) {
	if v.tag == tagWideObject {
		return v.node().member(mem.StringBytes(name))
	}
	if v.isNamed() {
		for b, at := v.b, 1; at < len(b); position++ {
			var other []byte
			if first := int(b[at]); first < longName {
				other, at = b[at+1:at+1+first], at+1+first
			} else {
				other, at = nameAt(b, at)
			}
			// Names that are alike mostly differ at their end.
			if n := len(other); n == len(name) && (n == 0 || other[n-1] == name[n-1]) && string(other) == name {
				member, _ = valueAt(b, at)
				return member, position
			}
			if t := tag(b[at]); t.width() != hasLength {
				at += 1 + t.width()
			} else {
				_, at = bounds(b, at)
			}
		}
	}
	return Value{}, -1
}

// Items goes through a container:
//
//	for it := v.Items(0); it.Next(); {
//		use(it.Name, it.Value)
//	}
type Items struct {
	Name  []byte
	Value Value

	run   Value
	at    int
	node  *node
	place place
}

// Items starts before the item at a position, which is at most Len. A value that is no container has none.
func (v Value) Items(from int) Items {
	switch {
	case !v.IsContainer():
		return Items{}
	case !v.tag.isNode():
		return Items{run: v, at: v.skip(1, from)}
	}
	n := v.node()
	p := n.find(from)
	run := n.at(p).run()
	return Items{run: run, at: run.skip(1, from-p.first), node: n, place: p}
}

// Next moves to the next item, and reports whether there is one.
func (it *Items) Next() bool {
	if it.at >= len(it.run.b) {
		if it.node == nil || !it.node.advance(&it.place) {
			return false
		}
		it.run, it.at = it.node.at(it.place).run(), 1
	}
	if it.run.isUniform() {
		t := it.run.elementTag()
		it.Value = Value{it.run.b[it.at : it.at+t.width()], t}
		it.at += t.width()
		return true
	}
	if it.run.isNamed() {
		it.Name, it.at = nameAt(it.run.b, it.at)
	}
	it.Value, it.at = valueAt(it.run.b, it.at)
	return true
}

// Elements yields the values in a container.
func (v Value) Elements(yield func(Value) bool) {
	for it := v.Items(0); it.Next(); {
		if !yield(it.Value) {
			return
		}
	}
}

// AppendFloats appends the elements of an Array, and reports whether it is one of numbers alone.
func AppendFloats[F float32 | float64](dst []F, array Value) (_ []F, ok bool) {
	if array.Kind() != Array {
		return dst, false
	}
	for it := array.Items(0); it.Next(); {
		if !it.Value.IsNumber() {
			return dst, false
		}
		dst = append(dst, F(it.Value.Float()))
	}
	return dst, true
}

// Depth is the most containers that lie inside each other in the value, itself included.
func (v Value) Depth() (depth int) {
	if !v.IsContainer() {
		return 0
	}
	for it := v.Items(0); !v.isUniform() && it.Next(); {
		depth = max(depth, it.Value.Depth())
	}
	return depth + 1
}

// PackedBytes is about what the value takes without its nodes. A Builder's has none.
func (v Value) PackedBytes() int { return 1 + len(v.b) }

// StoredBytes is about the memory that an Editor takes for a Builder's value.
func (v Value) StoredBytes() int { return v.PackedBytes() + v.PackedBytes()/16 + v.nodeOverhead() }

func (v Value) nodeOverhead() (bytes int) {
	if !v.isOversize() {
		return 0
	}
	perItem := 1
	if v.isNamed() {
		perItem += perNameBytes
	}
	for it := v.Items(0); !v.isUniform() && it.Next(); {
		bytes += perItem + it.Value.nodeOverhead()
	}
	return bytes + nodeBytes
}

// Size is the bytes that a part of a stored document takes. It visits all of that.
func (v Value) Size() int {
	size := v.PackedBytes()
	var add func(Value)
	add = func(inner Value) {
		n := inner.node()
		size += n.size()
		for l := range n.leaves {
			l.run().eachNode(add)
		}
	}
	v.eachNode(add)
	return size
}

// eachNode visits the values in v, or v itself, that are nodes and lie in no other.
func (v Value) eachNode(visit func(Value)) {
	if v.tag.isNode() {
		visit(v)
		return
	}
	for it := v.Items(0); !v.isUniform() && it.Next(); {
		if it.Value.Kind() >= String {
			it.Value.eachNode(visit)
		}
	}
}
