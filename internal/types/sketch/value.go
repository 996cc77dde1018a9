// Package sketch is the storage that Bloom filters, cuckoo filters, count-min sketches and Top-K share:
// a few flat parts, each a header and a table whose bytes are those of Redis's RDB form.
//
// One small part is packed into the key's entry. Anything more is an Object, with an allocation for each
// part, so that growing never copies a table.
package sketch

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	// MaxBytes is the most that one command may add to a sketch, however much memory there is.
	MaxBytes = 1 << 38
	// Encoding is what OBJECT ENCODING says of every module's type.
	Encoding = "raw"

	maxPackedBytes = 4 << 10
)

// A Value is a handle on the parts of a key's sketch. It goes stale with its Cell.
type Value struct {
	cell   *value.Cell
	object *object // nil if the sketch is packed or missing
}

// Of returns the sketch of a key, which is missing or has a type that is stored here.
func Of(cell *value.Cell) Value {
	o, _ := cell.Object().(*object)
	return Value{cell, o}
}

// Parts is their number, for a key that exists.
func (v Value) Parts() int {
	if v.object == nil {
		return 1
	}
	return len(v.object.parts)
}

// Part returns the bytes of a part, which are valid until one is added. Call WillChange before writing to its table.
func (v Value) Part(i int) []byte {
	if v.object == nil {
		return v.cell.Packed()
	}
	return v.object.parts[i].bytes()
}

// Split returns the header that a part starts with, and the rest.
func Split[Header any](part []byte) (*Header, []byte) {
	return mem.As[Header](mem.RefOf(part)), part[mem.SizeOf[Header]():]
}

// Add appends a part of zeros, and creates the key if it is missing.
func (v *Value) Add(t value.Type, size int) []byte {
	if !v.cell.Exists() && size <= maxPackedBytes {
		packed := v.cell.Put(t, 0, size)
		clear(packed)
		return packed
	}
	heap := v.cell.Heap()
	if v.object == nil {
		o := newObject(heap)
		if v.cell.Exists() {
			copy(o.add(heap, len(v.cell.Packed())), v.cell.Packed())
		}
		v.cell.PutObject(t, o)
		v.object = o
	}
	return v.object.add(heap, size)
}

// Remove frees a part that is not the only one.
func (v Value) Remove(i int) {
	o, heap := v.object, v.cell.Heap()
	ref := o.parts[i].ref
	o.parts = slices.Delete(o.parts, i, i+1)
	o.size -= ref.Size() + partBytes
	heap.Charge(-partBytes)
	if o.frozen != nil {
		o.frozen.removed = append(o.frozen.removed, ref)
	} else {
		heap.Free(ref)
	}
}

// PrefetchStages is how many Prefetch takes.
const PrefetchStages = 2

// Prefetch starts loading an Object, and in the next stage the start of its first parts.
func (v Value) Prefetch(stage, bytes int) {
	switch o := v.object; {
	case o == nil:
	case stage == 0:
		mem.PrefetchPointer(o)
		mem.PrefetchPointer(&o.few[1].size)
	default:
		for _, p := range o.parts[:min(len(o.parts), len(o.few))] {
			p.ref.PrefetchRange(min(p.size, bytes))
		}
	}
}

// Frozen reports whether a snapshot is reading the sketch, so that WillChange has work to do.
func (v Value) Frozen() bool { return v.object != nil && v.object.frozen != nil }

// WillChange comes before a write to some bytes of a table, which are given with all of that table.
func (v Value) WillChange(table []byte, at, size int) {
	if v.Frozen() {
		v.object.frozen.keep(table, at, size)
	}
}

type part struct {
	ref  mem.Ref
	size int
}

func (p part) bytes() []byte { return p.ref.Bytes(p.size) }

type object struct {
	parts  []part
	size   int
	frozen *frozen
	few    [2]part // holds the parts while they fit, which saves a cache miss
}

// What an object and each of its parts take on the Go heap.
const objectBytes, partBytes = 80, 16

func newObject(heap *mem.Heap) *object {
	heap.Charge(objectBytes)
	o := &object{size: objectBytes}
	o.parts = o.few[:0]
	return o
}

func (o *object) add(heap *mem.Heap, size int) []byte {
	const maxClearedBytes = 128 << 10 // Clearing that much used memory costs less than a page of fresh.
	if size > maxClearedBytes {
		return o.adopt(heap, part{heap.AllocZeroed(size), size})
	}
	bytes := o.adopt(heap, part{heap.Alloc(size), size})
	clear(bytes)
	return bytes
}

func (o *object) adopt(heap *mem.Heap, p part) []byte {
	p.ref.PreferHugePages()
	o.parts = append(o.parts, p)
	o.size += p.ref.Size() + partBytes
	heap.Charge(partBytes)
	return p.bytes()
}

func (o *object) Len() int         { return len(o.parts) }
func (o *object) Size() int        { return o.size }
func (o *object) Encoding() string { return Encoding }

func (o *object) Clone(heap *mem.Heap) value.Object {
	clone := newObject(heap)
	for _, p := range o.parts {
		clone.adopt(heap, part{heap.Clone(p.ref), p.size})
	}
	return clone
}

func (o *object) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const atOnce = 256
	for i := int(cursor); i < len(o.parts); i++ {
		if i == int(cursor)+atOnce {
			return uint64(i)
		}
		o.parts[i].ref = heap.Relocate(o.parts[i].ref)
	}
	return 0
}

func (o *object) Free(heap *mem.Heap) {
	for _, p := range o.parts {
		heap.Free(p.ref)
	}
	heap.Charge(-objectBytes - partBytes*len(o.parts))
}
