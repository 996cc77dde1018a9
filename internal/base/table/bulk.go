package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Load fills an empty table with records and their hashes, several times faster than Insert.
func (t *Table) Load(heap *mem.Heap, hashes []uint64, records []mem.Ref) {
	if len(hashes) == 0 {
		return
	}
	t.Free(heap)
	counts := segmentCounts(hashes)
	depth := bits.TrailingZeros(uint(len(counts)))
	if depth > 0 {
		t.deepen(heap, depth)
	}
	for i, count := range counts {
		s := newSegment(heap, min(bucketsFor(count+count/8), maxBuckets), depth)
		*s.count() = count
		t.install(heap, s, uint64(i)<<(64-depth))
	}
	t.len = len(hashes)
	for len(hashes) > 0 {
		n := min(len(hashes), loadBurst)
		if t.len > cachedRecords {
			t.prefetchBuckets(hashes[n:min(2*n, len(hashes))])
		}
		for i, hash := range hashes[:n] {
			s := t.segmentOf(hash)
			s.load(s.tagOf(hash), records[i])
		}
		hashes, records = hashes[n:], records[n:]
	}
}

const (
	// cachedRecords is about the largest table that stays in a core's own cache.
	cachedRecords = 1 << 17
	loadBurst     = 16
)

func (t *Table) prefetchBuckets(hashes []uint64) {
	var probes [loadBurst]Probe
	for i, hash := range hashes {
		probes[i] = t.Probe(hash)
	}
	mem.PrefetchEach(probes[:len(hashes)], 1)
}

// segmentCounts returns the number of hashes in each segment, at the least depth at which all fit.
func segmentCounts(hashes []uint64) []int {
	for depth := bits.Len(uint(len(hashes) / capacityOf(maxBuckets))); ; depth++ {
		counts, most := make([]int, 1<<depth), 0
		for _, hash := range hashes {
			counts[hash>>(64-depth)]++
		}
		for _, count := range counts {
			most = max(most, count)
		}
		if most <= capacityOf(maxBuckets) {
			return counts
		}
	}
}

// load is insert for a new segment. Until a bucket is full, the unused reference
// in its last slot counts its records, which saves searching tags just written.
func (s segment) load(tag uint16, r mem.Ref) {
	const last = bucketSlots - 1
	i := s.home(tag)
	for ; s.bucket(i).tag(last) != 0; i = s.after(i) {
		s.bucket(i).pass()
	}
	b := s.bucket(i)
	slot := b.refs[last][0]
	b.refs[last][0]++
	b.set(int(slot), tag, r)
}

// BatchLen is the most records that a Walker yields at once.
const BatchLen = 128

// A Walker is scratch memory for going through whole tables in batches, with few
// branches that depend on the data. The tables must not change meanwhile.
type Walker struct {
	tags           [BatchLen]uint16
	refs           [BatchLen]mem.Ref
	ours, theirs   [BatchLen]mem.Ref
	pairs          int
	*segmentByTags // made by the first Join
}

// segmentByTags indexes the records of one segment, which are numbered from one.
type segmentByTags struct {
	present [1 << 16]uint8 // 1 where first is not zero; tag 0 counts as 1
	first   [1 << 16]uint16
	len     int
	records [maxBuckets*bucketSlots + 1]struct {
		ref       mem.Ref
		tag, next uint16
	}
}

const (
	batchBuckets  = BatchLen / bucketSlots
	prefetchBytes = 16
)

// gather copies the records of a few buckets, from one on, and returns how many there are.
func (w *Walker) gather(s segment, from int) (n int) {
	to := min(from+batchBuckets, s.buckets())
	s.bucketRef(to).PrefetchRange(batchBuckets * mem.LineBytes)
	for i := from; i < to; i++ {
		b := s.bucket(i)
		// Copying the empty slots too is quicker than stopping at the first.
		tags, refs := (*[bucketSlots]uint16)(w.tags[n:]), (*[bucketSlots]mem.Ref)(w.refs[n:])
		for slot := range bucketSlots {
			tags[slot] = binary.LittleEndian.Uint16(b.tags[slot*2:])
			refs[slot] = b.refs[slot].Get()
		}
		n += b.len()
	}
	return n
}

// Batches yields every record of a table, prefetched, in about the order of their hashes.
func (w *Walker) Batches(t *Table, yield func([]mem.Ref) bool) {
	for s := range t.segments {
		for from := 0; from < s.buckets(); from += batchBuckets {
			batch := w.refs[:w.gather(s, from)]
			if mem.PrefetchEach(batch, prefetchBytes); !yield(batch) {
				return
			}
		}
	}
}

// Join yields pairs of records of two tables, prefetched: all whose hashes are
// equal, and a few whose hashes only start alike. It reads no records, so for
// tables of similar size it is much quicker than looking one up in the other.
func (w *Walker) Join(a, b *Table, yield func(inA, inB []mem.Ref) bool) {
	if a.len == 0 || b.len == 0 {
		return
	}
	if w.segmentByTags == nil {
		w.segmentByTags = new(segmentByTags)
	}
	for from, more := uint64(0), true; more; {
		wide, narrow, flush := a.segmentOf(from), b, yield
		if other := b.segmentOf(from); other.depth() < wide.depth() {
			wide, narrow, flush = other, a, func(inB, inA []mem.Ref) bool { return yield(inA, inB) }
		}
		more = w.joinSegment(wide, narrow, from, flush)
		from = wide.end(from)
		more = more && from != 0
	}
}

// end is the first hash after the segment for hash, or zero after the last.
func (s segment) end(hash uint64) uint64 { return (hash | ^uint64(0)>>s.depth()) + 1 }

// joinSegment joins the segment that starts at a hash with the one or more of another table that cover the same hashes.
func (w *Walker) joinSegment(wide segment, other *Table, from uint64, yield func(ours, theirs []mem.Ref) bool) bool {
	w.index(wide)
	defer w.clearIndex()
	for end, more := wide.end(from), true; more; more = from != end {
		s := other.segmentOf(from)
		// A tag of s is one of wide, with some bits moved into the prefix.
		high, shift := uint16(from<<wide.depth()>>48), uint(s.depth()-wide.depth())
		for bucket := 0; bucket < s.buckets(); bucket += batchBuckets {
			if !w.match(s, bucket, high, shift, yield) {
				return false
			}
		}
		from = s.end(from)
	}
	return w.flush(yield)
}

func (w *Walker) index(s segment) {
	index, number := w.segmentByTags, uint16(0)
	for from := 0; from < s.buckets(); from += batchBuckets {
		for i, tag := range w.tags[:w.gather(s, from)] {
			number++
			record := &index.records[number]
			record.ref, record.tag, record.next = w.refs[i], tag, index.first[tag]
			index.first[tag], index.present[tag] = number, 1
		}
	}
	index.len, index.present[0] = int(number), index.present[1]
}

func (index *segmentByTags) clearIndex() {
	for _, record := range index.records[1 : index.len+1] {
		index.first[record.tag], index.present[record.tag] = 0, 0
	}
}

// match pairs the records of a few buckets, from one on, with the indexed ones.
func (w *Walker) match(s segment, from int, high uint16, shift uint, yield func(ours, theirs []mem.Ref) bool) bool {
	index, to := w.segmentByTags, min(from+batchBuckets, s.buckets())
	s.bucketRef(to).PrefetchRange(batchBuckets * mem.LineBytes)
	buckets := mem.Slice[bucket](s.bucketRef(from), to-from)
	for _, place := range index.sift(&w.tags, buckets, high, shift) {
		b, slot := &buckets[place/placesPerBucket], int(place%placesPerBucket)
		tag := b.tag(slot)
		if tag == 0 {
			continue
		}
		for number := index.first[max(high|tag>>shift, 1)]; number != 0; number = index.records[number].next {
			w.ours[w.pairs], w.theirs[w.pairs] = index.records[number].ref, b.refs[slot].Get()
			if w.pairs++; w.pairs == BatchLen && !w.flush(yield) {
				return false
			}
		}
	}
	return true
}

const placesPerBucket = 16

// sift returns the places of the slots whose tags may be indexed. Most are not, so it reads nothing but tags.
func (index *segmentByTags) sift(places *[BatchLen]uint16, buckets []bucket, high uint16, shift uint) []uint16 {
	var hits uint
	for i := range buckets {
		b, place := &buckets[i], i*placesPerBucket
		try := func(slot int) {
			places[hits%BatchLen] = uint16(place + slot)
			hits += uint(index.present[high|uint16(uint32(b.tag(slot))>>(shift&31))])
		}
		try(0) // Unrolled, as the compiler does not.
		try(1)
		try(2)
		try(3)
		try(4)
		try(5)
		try(6)
		try(7)
		try(8)
	}
	return places[:hits]
}

func (w *Walker) flush(yield func(ours, theirs []mem.Ref) bool) bool {
	ours, theirs := w.ours[:w.pairs], w.theirs[:w.pairs]
	w.pairs = 0
	mem.PrefetchEach(ours, prefetchBytes)
	mem.PrefetchEach(theirs, prefetchBytes)
	return yield(ours, theirs)
}
