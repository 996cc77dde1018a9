// Package dict is the table of members inside big hashes, sets and sorted sets.
//
// Each member is one allocation, with a tail that the type defines (a score, a
// field's value, or nothing). A member that ends in a long id is stored as a code (member.go).
package dict

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// A Record is a member with its tail. Zero is none.
type Record = mem.Ref

// Hash is the hash that Find, Add and the rest take for a member.
func Hash(member []byte) uint64 { return table.Hash(member) }

// A Dict is a set of records with distinct members.
type Dict struct {
	table       table.Table
	recordBytes int
	// Verbatim keeps members from being coded, so that Member never allocates.
	Verbatim bool
}

// Init readies a Dict for about n members.
func (d *Dict) Init(heap *mem.Heap, n int) { d.InitHashing(heap, n, HashOf) }

// InitHashing is Init for members that stand for something else, whose hash they have.
func (d *Dict) InitHashing(heap *mem.Heap, n int, hashOf func(Record) uint64) {
	d.table.Init(hashOf)
	d.table.Reserve(heap, n)
}

// Table returns the table of records, for reading.
func (d *Dict) Table() *table.Table { return &d.table }

// Len is the number of members.
func (d *Dict) Len() int { return d.table.Len() }

// Size is the bytes that the table and the records take.
func (d *Dict) Size() int { return d.table.Size() + d.recordBytes }

// Find returns a member's record, or zero.
func (d *Dict) Find(hash uint64, member []byte) Record {
	return d.table.Find(hash, func(r Record) bool { return Is(r, member) })
}

// Add adds a member that is not there, with a tail for the caller to fill.
func (d *Dict) Add(heap *mem.Heap, hash uint64, member []byte, tailBytes int) Record {
	r := d.NewRecord(heap, member, tailBytes)
	d.table.Insert(heap, hash, r)
	return r
}

// NewRecord is Add, but the record must then be given to Load.
func (d *Dict) NewRecord(heap *mem.Heap, member []byte, tailBytes int) Record {
	if !d.Verbatim && pattern.MayBeID(member) {
		if code := pattern.CodeID(new(Room), member); code != nil {
			r := d.alloc(heap, 1+len(code)+tailBytes)
			putCode(r, code)
			return r
		}
	}
	r := d.alloc(heap, verbatimBytes(member)+tailBytes)
	putVerbatim(r, member)
	return r
}

func (d *Dict) alloc(heap *mem.Heap, size int) Record {
	d.recordBytes += mem.RoundUp(size)
	return heap.Alloc(size)
}

// Load fills an empty Dict with new records, whose members are distinct.
func (d *Dict) Load(heap *mem.Heap, hashes []uint64, records []Record) {
	d.table.Load(heap, hashes, records)
}

// ResizeTail gives a record a tail of another size, of which the first keepBytes
// are kept. It returns the record, which may have moved.
func (d *Dict) ResizeTail(heap *mem.Heap, hash uint64, r Record, keepBytes, tailBytes int) Record {
	head := int(Tail(r) - r)
	d.recordBytes += mem.RoundUp(head+tailBytes) - r.Size()
	fresh := heap.Realloc(r, head+keepBytes, head+tailBytes)
	if fresh != r {
		d.table.Replace(hash, r, fresh)
	}
	return fresh
}

// Remove removes and frees a record.
func (d *Dict) Remove(heap *mem.Heap, hash uint64, r Record) {
	d.recordBytes -= r.Size()
	d.table.Remove(heap, hash, r)
	heap.Free(r)
}

// Freeze is table.Table.Freeze over the records.
func (d *Dict) Freeze(visit func(Record)) value.Frozen { return d.table.Freeze(visit) }

// WillChange must come before a record's tail is written or resized, unless the record is new.
func (d *Dict) WillChange(heap *mem.Heap, hash uint64, r Record) { d.table.WillChange(heap, hash, r) }

// Prefetch starts the lookup of a member. It goes in Hint.Probe, or on to Probe.PrefetchRecord.
func (d *Dict) Prefetch(hash uint64) table.Probe { return d.table.PrefetchBucket(hash) }

// PrefetchMembers starts the lookups of every step-th of the first few members, and leaves the first in hint.
func (d *Dict) PrefetchMembers(hint *value.Hint, members [][]byte, step int) {
	hint.ProbeMembers(&d.table, members, step)
}

// All yields every record, prefetched. The Dict must not change meanwhile.
func (d *Dict) All(yield func(Record) bool) { d.table.AllOfSize(d.recordBytes/max(d.Len(), 1), yield) }

// Scan is table.Table.Scan over the records.
func (d *Dict) Scan(cursor uint64, dst []Record) (_ []Record, next uint64) {
	return d.table.Scan(cursor, dst)
}

// Random returns a record of a Dict that is not empty.
func (d *Dict) Random() Record { return d.table.Random() }

// CloneFrom fills a new Dict with copies of the records of source.
func (d *Dict) CloneFrom(heap *mem.Heap, source *Dict) { d.CloneHashing(heap, source, HashOf) }

// CloneHashing is CloneFrom on the terms of InitHashing.
func (d *Dict) CloneHashing(heap *mem.Heap, source *Dict, hashOf func(Record) uint64) {
	d.InitHashing(heap, source.Len(), hashOf)
	for r := range source.All {
		d.table.Insert(heap, hashOf(r), heap.Clone(r))
	}
	d.recordBytes, d.Verbatim = source.recordBytes, source.Verbatim
}

// Compact is table.Table.Compact over the records. Pass heap.Relocate, unless something else refers to them too.
func (d *Dict) Compact(heap *mem.Heap, cursor uint64, relocate func(Record) Record) (next uint64) {
	return d.table.Compact(heap, cursor, relocate)
}

// Free frees the records and the table.
func (d *Dict) Free(heap *mem.Heap) {
	for r := range d.All {
		heap.Free(r)
	}
	d.table.Free(heap)
	d.recordBytes = 0
}
