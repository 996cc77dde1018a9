package hash

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A large hash is a Dict of names. The tail of a record is the field's Content
// and, if that has an expiry, its place in the queue.
type large struct {
	fields dict.Dict
	prefix []byte // see names.go
	queue  queue
	parts  cold.Parts
}

func newLarge(heap *mem.Heap) *large {
	heap.Charge(mem.SizeOf[large]())
	return new(large)
}

// enlarge turns a packed hash or a missing key into a large one, with room for n fields.
func enlarge(cell *value.Cell, n int) *large {
	heap := cell.Heap()
	l := newLarge(heap)
	l.fields.InitHashing(heap, n, l.hashOf)
	for name, c := range packed(cell.Packed()).all {
		d := draft{expireAt: c.ExpireAt()}
		d.text, d.n, d.isInt = c.Parts()
		d.measure()
		l.add(heap, dict.Hash(name), name, &d)
	}
	cell.PutObject(value.Hash, l)
	cell.SetFieldsExpire(l.queue.len > 0)
	return l
}

// contentOf returns what a record holds, which may be compressed.
func contentOf(r dict.Record) Content {
	tail := dict.Tail(r)
	return tail.Bytes(contentSize(tail.Bytes(expiryBytes + longFraming)))
}

func (d *draft) tailBytes() int {
	if d.expireAt != 0 {
		return d.size + placeBytes
	}
	return d.size
}

func (l *large) add(heap *mem.Heap, hash uint64, name []byte, d *draft) {
	var room [maxPrefixBytes]byte
	d.measureForLarge()
	l.fill(heap, l.fields.Add(heap, hash, l.memberFor(name, room[:]), d.tailBytes()), d)
}

func (l *large) fill(heap *mem.Heap, r dict.Record, d *draft) {
	if d.write(dict.Tail(r).Bytes(d.size)); d.expireAt != 0 {
		l.queue.push(heap, r)
	}
}

func (l *large) replace(heap *mem.Heap, hash uint64, r dict.Record, old Content, d *draft) {
	d.measureForLarge()
	l.fields.WillChange(heap, hash, r)
	if l.parts.Any() {
		old = contentOf(r) // The caller may have had a copy.
		l.forget(old)
	}
	if len(old) == d.size && old.ExpireAt() == d.expireAt && (d.size <= mem.PinnableBytes || !r.Pinned()) {
		d.write(old)
		return
	}
	if old.ExpireAt() != 0 {
		l.queue.remove(heap, r)
	}
	l.fill(heap, l.fields.ResizeTail(heap, hash, r, 0, d.tailBytes()), d)
}

func (l *large) remove(heap *mem.Heap, hash uint64, r dict.Record) {
	if contentOf(r).ExpireAt() != 0 {
		l.queue.remove(heap, r)
	}
	if l.parts.Any() {
		l.fields.WillChange(heap, hash, r) // A snapshot must read it while it has its dictionary.
		l.forget(contentOf(r))
	}
	l.fields.Remove(heap, hash, r)
}

func (l *large) Len() int         { return l.fields.Len() }
func (l *large) Size() int        { return mem.SizeOf[large]() + l.fields.Size() + l.queue.size() }
func (l *large) Encoding() string { return "hashtable" }

func (l *large) Clone(heap *mem.Heap) value.Object {
	clone := newLarge(heap)
	clone.prefix = l.prefix
	if clone.fields.CloneHashing(heap, &l.fields, clone.hashOf); l.queue.len == 0 && !l.parts.Any() {
		return clone
	}
	for r := range clone.fields.All {
		if c := contentOf(r); c.ExpireAt() != 0 {
			clone.queue.push(heap, r)
		} else if c.isCold() {
			c.block().Retain()
			clone.parts.Add(c.block())
		}
	}
	return clone
}

func (l *large) Compact(heap *mem.Heap, cursor uint64) uint64 {
	if l.queue.len > 0 {
		l.queue.array = heap.Relocate(l.queue.array)
	}
	return l.fields.Compact(heap, cursor, func(r dict.Record) dict.Record {
		fresh := heap.Relocate(r)
		if fresh != r && contentOf(fresh).ExpireAt() != 0 {
			l.queue.put(placeInQueue(fresh), fresh)
		}
		return fresh
	})
}

func (l *large) Free(heap *mem.Heap) {
	if l.parts.Any() {
		for r := range l.fields.All {
			l.forget(contentOf(r))
		}
	}
	l.fields.Free(heap)
	l.queue.resize(heap, 0)
	heap.Charge(-mem.SizeOf[large]())
}

// Freeze starts reading a hash that is an Object, in no order. A name is valid only during its visit.
func Freeze(cell *value.Cell, visit func(name []byte, c Content)) value.Frozen {
	l, names := Of(cell).large(), &dict.Speller{Brief: true}
	return l.fields.Freeze(func(r dict.Record) { visit(l.name(names, r), contentOf(r).expanded()) })
}
