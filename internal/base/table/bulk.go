package table

import (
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
		s.bucket(i).pass(tag)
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
	refs         [BatchLen]mem.Ref
	ours, theirs [BatchLen]mem.Ref
	pairs        int
	places       *tagPlaces // made by the first Join
	wide         *Table     // which has the segment that places is of,
	prefix       uint64     // and its first hash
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
		refs := (*[bucketSlots]mem.Ref)(w.refs[n:])
		for slot := range bucketSlots {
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
