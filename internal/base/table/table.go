// Package table is the hash table behind keys, big hashes, sets and sorted sets.
// It maps a 64-bit hash to references; what they refer to is the caller's.
//
// The top bits of a hash pick a segment through a directory (extendible
// hashing). The next 16 bits are the tag, which is stored beside the reference
// and also picks the home bucket within the segment. That gives three things:
//
//   - A segment resizes without reading any record, so it can grow in small steps
//     and stay about 80% full, where doubling would swing between 45% and 90%.
//   - Only one segment, of at most 28 KB, is ever rehashed at a time.
//   - Records lie in hash order, so a scan cursor is just a hash value, and stays
//     exact however the table grows or shrinks meanwhile.
package table

import (
	"math/bits"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Table is not safe for concurrent use, but for Probe and PrefetchBucket.
type Table struct {
	// root is zero, the only segment, or a directory. Prefetching reads it unlocked.
	root   atomic.Uint64
	len    int
	hashOf func(mem.Ref) uint64
	frozen *Frozen
}

// Init readies a Table. hashOf returns the hash under which a record was inserted.
func (t *Table) Init(hashOf func(mem.Ref) uint64) { t.hashOf = hashOf }

// Len is the number of records.
func (t *Table) Len() int { return t.len }

// Find returns the record with this hash that match accepts, or zero. It goes by
// the top 16 bits, and one more for each doubling of the segments.
func (t *Table) Find(hash uint64, match func(mem.Ref) bool) mem.Ref {
	s := t.segmentOf(hash)
	if s == 0 {
		return 0
	}
	tag := s.tagOf(hash)
	for i, left := s.home(tag), s.buckets(); left > 0; i, left = s.after(i), left-1 {
		b := s.bucket(i)
		for m := b.matching(tag); m != 0; m &= m - 1 {
			if r := b.refs[bits.TrailingZeros32(m)].Get(); match(r) {
				return r
			}
		}
		if b.passedBy(tag) == 0 {
			break
		}
	}
	return 0
}

// Likely returns the first record in the home bucket that has the hash's tag, or
// zero. Nine times in ten that is what Find would return, at half the cost.
func (t *Table) Likely(hash uint64) mem.Ref {
	s := t.segmentOf(hash)
	if s == 0 {
		return 0
	}
	tag := s.tagOf(hash)
	return s.bucket(s.home(tag)).first(tag)
}

// Insert adds a record that is not in the table.
func (t *Table) Insert(heap *mem.Heap, hash uint64, r mem.Ref) {
	s := t.segmentOf(hash)
	for s == 0 || s.len() >= capacityOf(s.buckets()) {
		t.grow(heap, s, hash)
		s = t.segmentOf(hash)
	}
	s.insert(s.tagOf(hash), r)
	if t.len++; t.frozen != nil {
		t.frozen.inserted(heap, hash, r)
	}
}

// Replace notes that a record has moved.
func (t *Table) Replace(hash uint64, old, fresh mem.Ref) {
	s := t.segmentOf(hash)
	i, slot := s.locate(s.tagOf(hash), old)
	s.bucket(i).refs[slot].Set(fresh)
	if t.frozen != nil {
		t.frozen.replaced(hash, old, fresh)
	}
}

// Remove takes a record out of the table. It does not free it.
func (t *Table) Remove(heap *mem.Heap, hash uint64, r mem.Ref) {
	if t.frozen != nil {
		t.frozen.leaving(heap, hash, r)
	}
	s := t.segmentOf(hash)
	s.remove(s.tagOf(hash), r)
	if t.len--; t.len == 0 {
		t.Free(heap)
	} else if s.len()*2 < capacityOf(s.buckets()) {
		t.shrink(heap, s, hash)
	}
}

// Size is the bytes that the table takes, without its records.
func (t *Table) Size() (bytes int) {
	for s := range t.segments {
		bytes += mem.RoundUp(segmentBytes(s.buckets()))
	}
	if d, ok := t.directory(); ok {
		bytes += d.ref().Size()
	}
	return bytes
}

// Free empties the table. It does not free the records.
func (t *Table) Free(heap *mem.Heap) {
	for s := range t.segments {
		heap.Free(s.ref())
	}
	if d, ok := t.directory(); ok {
		heap.Free(d.ref())
	}
	t.root.Store(0)
	t.len = 0
}
