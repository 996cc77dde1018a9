package table

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A segment is an array of buckets that holds all hashes with one prefix:
//
//	bits 0-39   its address
//	bits 40-55  the number of buckets
//	bits 56-61  the length of the prefix
//
// The allocation starts with a line that holds the record count.
type segment uint64

const (
	linesPerPage = mem.PageBytes / mem.LineBytes
	// Large segments are four to seven whole pages, which any size class can
	// reuse. That matters as all segments of a table outgrow a size together.
	maxBuckets = 7*linesPerPage - 1
)

func segmentBytes(buckets int) int { return (buckets + 1) * mem.LineBytes }

// capacityOf is how many records a segment takes before it must grow.
func capacityOf(buckets int) int { return buckets*8 + 1 }

// bucketsFor is the smallest size of segment that holds n records.
func bucketsFor(n int) int {
	lines := max((n+6)/8, 1) + 1
	step := 1 << max(bits.Len(uint(lines-1))-3, 0)
	return (lines+step-1)/step*step - 1
}

func newSegment(heap *mem.Heap, buckets, depth int) segment {
	r := heap.Alloc(segmentBytes(buckets))
	clear(r.Bytes(segmentBytes(buckets)))
	return segment(r) | segment(buckets)<<40 | segment(depth)<<56
}

func (s segment) ref() mem.Ref            { return mem.Ref(s & mem.RefMask) }
func (s segment) buckets() int            { return int(uint16(s >> 40)) }
func (s segment) depth() int              { return int(s >> 56 & 63) }
func (s segment) count() *int             { return mem.As[int](s.ref()) }
func (s segment) len() int                { return *s.count() }
func (s segment) bucketRef(i int) mem.Ref { return s.ref() + mem.Ref(i+1)*mem.LineBytes }
func (s segment) bucket(i int) *bucket    { return mem.As[bucket](s.bucketRef(i)) }
func (s segment) home(tag uint16) int     { return int(tag) * s.buckets() >> 16 }

// tagOf returns the 16 bits after the prefix; 0 counts as 1, as it marks empty slots.
func (s segment) tagOf(hash uint64) uint16 { return max(uint16(hash<<(s>>56&63)>>48), 1) }

func (s segment) after(i int) int {
	if i+1 == s.buckets() {
		return 0
	}
	return i + 1
}

func (s segment) insert(tag uint16, r mem.Ref) {
	*s.count()++
	for i := s.home(tag); ; i = s.after(i) {
		b := s.bucket(i)
		if empty := b.matching(0); empty != 0 {
			b.set(bits.TrailingZeros32(empty), tag, r)
			return
		}
		b.pass(tag)
	}
}

// locate finds a record that is in the segment.
func (s segment) locate(tag uint16, r mem.Ref) (i, slot int) {
	for i = s.home(tag); ; i = s.after(i) {
		b := s.bucket(i)
		for m := b.matching(tag); m != 0; m &= m - 1 {
			if slot = bits.TrailingZeros32(m); b.refs[slot].Get() == r {
				return i, slot
			}
		}
		if b.passed == 0 {
			panic("table: the record is not under its hash")
		}
	}
}

// remove takes a record out, and moves records that had passed its bucket back
// into the gap. So a bucket that has been passed is always full, and churn leaves no tombstones.
func (s segment) remove(tag uint16, r mem.Ref) {
	*s.count()--
	i, slot := s.locate(tag, r)
	for s.bucket(i).passed > 0 {
		from, fromSlot, found := s.passer(i)
		if !found {
			s.bucket(i).passed = 0
			break
		}
		source := s.bucket(from)
		s.bucket(i).set(slot, source.tag(fromSlot), source.refs[fromSlot].Get())
		i, slot = from, fromSlot
	}
	b := s.bucket(i)
	last := b.len() - 1
	b.set(slot, b.tag(last), b.refs[last].Get())
	b.set(last, 0, 0)
}

// passer finds a record that passed bucket gap.
func (s segment) passer(gap int) (i, slot int, found bool) {
	for i = s.after(gap); i != gap; i = s.after(i) {
		b := s.bucket(i)
		for slot := range b.len() {
			if s.distance(s.home(b.tag(slot)), i) >= s.distance(gap, i) {
				return i, slot, true
			}
		}
		if b.passed == 0 {
			break
		}
	}
	return 0, 0, false
}

func (s segment) distance(from, to int) int {
	if to < from {
		return to - from + s.buckets()
	}
	return to - from
}

// records yields each record with its tag.
func (s segment) records(yield func(uint16, mem.Ref) bool) {
	for i := range s.buckets() {
		b := s.bucket(i)
		for slot := range b.len() {
			if !yield(b.tag(slot), b.refs[slot].Get()) {
				return
			}
		}
	}
}

// prefetched yields each record, having asked for it a few buckets earlier.
func (s segment) prefetched(recordBytes int, yield func(mem.Ref) bool) bool {
	const lead = 4
	for i := -lead; i < s.buckets(); i++ {
		if i+lead < s.buckets() {
			s.bucket(i + lead).prefetchRecords(recordBytes)
		}
		if i < 0 {
			continue
		}
		b := s.bucket(i)
		for slot := range b.len() {
			if !yield(b.refs[slot].Get()) {
				return false
			}
		}
	}
	return true
}
