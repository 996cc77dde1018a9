package table

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Reserve sizes an empty table for n records, so that filling it seldom resizes.
func (t *Table) Reserve(heap *mem.Heap, n int) {
	if t.len > 0 || n == 0 {
		return
	}
	t.Free(heap)
	depth, each := 0, n
	for each > capacityOf(maxBuckets) {
		depth++
		each = n>>depth + 2*int(math.Sqrt(float64(n>>depth))) // Segments differ by chance.
	}
	if depth > 0 {
		t.deepen(heap, depth)
	}
	for i := range uint64(1) << depth {
		t.install(heap, newSegment(heap, bucketsFor(each), depth), i<<(64-depth))
	}
}

// grow replaces the full segment s, which is the one for hash.
func (t *Table) grow(heap *mem.Heap, s segment, hash uint64) {
	switch {
	case s == 0:
		t.install(heap, newSegment(heap, 1, 0), hash)
	case s.buckets() < maxBuckets:
		t.resize(heap, s, hash, bucketsFor(s.len()+1))
	default:
		t.split(heap, s, hash)
	}
}

func (t *Table) resize(heap *mem.Heap, s segment, hash uint64, buckets int) {
	fresh := newSegment(heap, buckets, s.depth())
	// Counting the filled slots on the side saves reading each bucket just after writing it.
	var filled [maxBuckets]uint8
	for tag, r := range s.records {
		i := fresh.home(tag)
		for ; filled[i] == bucketSlots; i = fresh.after(i) {
			fresh.bucket(i).pass(tag)
		}
		fresh.bucket(i).set(int(filled[i]), tag, r)
		filled[i]++
	}
	*fresh.count() = s.len()
	t.install(heap, fresh, hash)
	heap.Free(s.ref())
}

func (t *Table) split(heap *mem.Heap, s segment, hash uint64) {
	bit := uint64(1) << (63 - s.depth())
	var counts [2]int
	for tag := range s.records {
		counts[tag>>15]++
	}
	t.install(heap, newSegment(heap, bucketsFor(counts[0]), s.depth()+1), hash&^bit)
	t.install(heap, newSegment(heap, bucketsFor(counts[1]), s.depth()+1), hash|bit)
	t.rehash(heap, s)
}

// shrink merges the sparse segment s with its sibling if they fit well in one, or else makes it smaller.
func (t *Table) shrink(heap *mem.Heap, s segment, hash uint64) {
	if s.depth() > 0 {
		sibling := t.segmentOf(hash ^ 1<<(64-s.depth()))
		if both := s.len() + sibling.len(); sibling.depth() == s.depth() && both <= capacityOf(maxBuckets)/2 {
			t.install(heap, newSegment(heap, bucketsFor(both+both/8), s.depth()-1), hash)
			t.rehash(heap, s)
			t.rehash(heap, sibling)
			return
		}
	}
	if buckets := bucketsFor(s.len() + s.len()/4 + 2); buckets < s.buckets() {
		t.resize(heap, s, hash, buckets)
	}
}

// rehash moves the records of a segment that has been replaced by others of
// another depth. Their tags change, so each record has to be read.
func (t *Table) rehash(heap *mem.Heap, old segment) {
	old.prefetched(prefetchBytes, func(r mem.Ref) bool {
		hash := t.hashOf(r)
		s := t.segmentOf(hash)
		s.insert(s.tagOf(hash), r)
		return true
	})
	heap.Free(old.ref())
}
