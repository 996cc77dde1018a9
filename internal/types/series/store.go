package series

import (
	"math"
	"slices"
	"sort"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Sample is a value at a time, which is not negative.
type Sample struct {
	Time  int64
	Value float64
}

// MaxTime is the latest time.
const MaxTime = math.MaxInt64

// A store holds samples in order of time: chunks under a directory, and after them a tail of
// plain samples. So adding one costs a store, and a full tail is coded into the last chunk.
type store struct {
	last             Sample
	count            int
	tail             mem.Ref
	tailLen, tailCap uint16
	epoch            uint32 // counts the times that it has been frozen

	// The directory has room before its entries too, so that dropping the oldest moves nothing.
	directory              mem.Ref
	start, chunks, dirRoom int

	bytes  int
	frozen *frozen
}

// An entry is a chunk's line in the directory.
type entry struct {
	first, last int64
	ref         mem.Ref
}

const (
	minTailSamples = 4
	maxTailSamples = chunkSamples / 4
)

func (s *store) entries() []entry {
	if s.chunks == 0 {
		return nil
	}
	return mem.Slice[entry](s.directory, s.start+s.chunks)[s.start:]
}

func (s *store) tailSamples() []Sample {
	if s.tailCap == 0 {
		return nil
	}
	return mem.Slice[Sample](s.tail, int(s.tailCap))[:s.tailLen]
}

// block returns a chunk, or after the last of those the tail.
func (s *store) block(n int) block {
	if n == s.chunks {
		return block{samples: s.tailSamples()}
	}
	return chunkBlock(s.entries()[n].ref)
}

// prefetch asks for as much of a block as a chunk of short decimals takes.
func (s *store) prefetch(n int) {
	ref := s.tail
	if n < s.chunks {
		ref = s.entries()[n].ref
	}
	ref.PrefetchRange(6 * mem.LineBytes)
}

// find returns the first block that does not end before a time.
func (s *store) find(t int64) int {
	entries := s.entries()
	if len(entries) == 0 || t > entries[len(entries)-1].last {
		return len(entries)
	}
	if t <= entries[0].last {
		return 0
	}
	return sort.Search(len(entries), func(n int) bool { return entries[n].last >= t })
}

// scan shows visit each block that has samples from one time to another, with the bounds of those.
func (s *store) scan(from, to int64, reverse bool, visit func(b block, i, j int) (more bool)) (more bool) {
	first, last := s.find(from), s.find(to)
	const ahead = 3
	for step, fetched := 0, 1; step <= last-first; step++ {
		for ; fetched <= min(step+ahead, last-first); fetched++ {
			s.prefetch(nth(first, last+1, fetched, reverse))
		}
		n := nth(first, last+1, step, reverse)
		b := s.block(n)
		i, j := 0, b.len()
		if n == first {
			i = b.through(from - 1)
		}
		if n == last {
			j = b.through(to)
		}
		if i < j && !visit(b, i, j) {
			return false
		}
	}
	return true
}

// countBetween counts the samples from one time to another, but stops at some point beyond limit.
func (s *store) countBetween(from, to int64, limit int) (n int) {
	s.scan(from, to, false, func(_ block, i, j int) bool {
		n += j - i
		return n < limit
	})
	return n
}

func (s *store) get(t int64) (sample Sample, found bool) {
	s.scan(t, t, false, func(b block, i, _ int) bool {
		sample, found = b.at(i), true
		return false
	})
	return sample, found
}

// resize gives an allocation of the store another size, or with zero frees it.
func (s *store) resize(heap *mem.Heap, ref mem.Ref, keep, size int) mem.Ref {
	if ref != 0 {
		s.bytes -= ref.Size()
	}
	if size > 0 {
		ref = heap.Realloc(ref, keep, size)
		s.bytes += ref.Size()
		return ref
	}
	if ref != 0 {
		heap.Free(ref)
	}
	return 0
}

// splice replaces the entries from i to before j, whose chunks it frees, by chunks of some samples.
func (s *store) splice(heap *mem.Heap, i, j int, room *scratch, runs ...[]Sample) {
	for _, e := range s.entries()[i:j] {
		s.bytes -= e.ref.Size()
		if s.frozen != nil && mem.As[chunk](e.ref).epoch != s.epoch {
			s.frozen.dropped = append(s.frozen.dropped, e.ref)
		} else {
			heap.Free(e.ref)
		}
	}
	s.respace(heap, i, j, len(runs))
	for n, run := range runs {
		s.enter(i+n, entry{run[0].Time, run[len(run)-1].Time, newChunk(heap, run, room)})
	}
}

// respace replaces the entries from i to before j by room for some.
func (s *store) respace(heap *mem.Heap, i, j, entries int) {
	grown, old := entries-(j-i), s.entries()
	if i == 0 && s.start >= grown {
		s.start -= grown
	} else if grown != 0 {
		if s.start+s.chunks+grown > s.dirRoom {
			s.moveDirectory(heap, s.chunks+grown)
			old = s.entries()
		}
		copy(mem.Slice[entry](s.directory, s.dirRoom)[s.start+j+grown:], old[j:])
	}
	if s.chunks += grown; s.chunks < s.dirRoom/4 || s.chunks == 0 {
		s.moveDirectory(heap, s.chunks)
	}
}

// enter gives a new chunk its line in the directory.
func (s *store) enter(n int, e entry) {
	mem.As[chunk](e.ref).epoch = s.epoch
	s.bytes += e.ref.Size()
	s.entries()[n] = e
}

// moveDirectory gives the directory room for so many entries, and a quarter more.
func (s *store) moveDirectory(heap *mem.Heap, entries int) {
	if s.start > 0 {
		copy(mem.Slice[entry](s.directory, s.chunks), s.entries())
	}
	s.start, s.dirRoom = 0, entries+entries/4
	s.directory = s.resize(heap, s.directory, s.chunks*mem.SizeOf[entry](), s.dirRoom*mem.SizeOf[entry]())
}

// push adds a sample that is later than all others.
func (s *store) push(heap *mem.Heap, sample Sample) {
	if s.tailLen == s.tailCap {
		s.makeRoom(heap)
	}
	s.tailLen++
	s.tailSamples()[s.tailLen-1], s.last = sample, sample
	s.count++
}

// makeRoom grows a full tail, or empties it into the chunks.
func (s *store) makeRoom(heap *mem.Heap) {
	if s.tailCap < maxTailSamples {
		s.tailCap = max(2*s.tailCap, minTailSamples)
		s.tail = s.resize(heap, s.tail, int(s.tailLen)*mem.SizeOf[Sample](), int(s.tailCap)*mem.SizeOf[Sample]())
		return
	}
	room := borrowScratch()
	defer room.release()
	n, run := s.chunks, s.tailSamples()
	if n > 0 {
		if b := s.block(n - 1); b.len()+len(run) <= chunkSamples {
			n, run = n-1, append(b.decode(0, b.len(), room), run...)
		}
	}
	s.splice(heap, n, s.chunks, room, run)
	s.tailLen = 0
}

// pushAll is push for up to a chunk of samples, while the tail is empty.
func (s *store) pushAll(heap *mem.Heap, run []Sample, room *scratch) {
	if len(run) <= minTailSamples {
		for _, sample := range run {
			s.push(heap, sample)
		}
		return
	}
	s.splice(heap, s.chunks, s.chunks, room, run)
	s.count, s.last = s.count+len(run), run[len(run)-1]
}

// put adds or replaces a sample that is not later than the last.
func (s *store) put(heap *mem.Heap, sample Sample) {
	if sample.Time == s.last.Time {
		s.last = sample
	}
	n := s.find(sample.Time)
	b := s.block(n)
	i := b.through(sample.Time - 1)
	replaces := b.timeAt(i) == sample.Time
	switch {
	case b.chunk != nil:
		s.putInChunk(heap, n, i, sample, replaces)
	case replaces:
		b.samples[i] = sample
	case s.tailLen == s.tailCap:
		s.makeRoom(heap)
		s.put(heap, sample)
		return
	default:
		s.tailLen = uint16(len(slices.Insert(b.samples, i, sample)))
	}
	if !replaces {
		s.count++
	}
}

func (s *store) putInChunk(heap *mem.Heap, n, i int, sample Sample, replaces bool) {
	room, b := borrowScratch(), s.block(n)
	defer room.release()
	run := b.decode(0, b.len(), room)
	if replaces {
		run[i] = sample
	} else {
		run = slices.Insert(run, i, sample)
	}
	if len(run) > chunkSamples {
		s.splice(heap, n, n+1, room, run[:len(run)/2], run[len(run)/2:])
	} else {
		s.splice(heap, n, n+1, room, run)
	}
}

// delete removes the samples from one time to another, and counts them.
func (s *store) delete(heap *mem.Heap, from, to int64) int {
	deleted := s.countBetween(from, to, math.MaxInt)
	if deleted == 0 {
		return 0
	}
	tail := s.block(s.chunks)
	s.tailLen = uint16(len(slices.Delete(tail.samples, tail.through(from-1), tail.through(to))))
	first, last := s.find(from), s.find(to)
	if last == s.chunks || s.entries()[last].first > to {
		last--
	}
	if first <= last {
		s.deleteFromChunks(heap, first, last, from, to)
	}
	if s.count -= deleted; s.tailLen == 0 {
		s.tail, s.tailCap = s.resize(heap, s.tail, 0, 0), 0
	}
	s.last = Sample{}
	s.scan(0, MaxTime, true, func(b block, _, j int) bool {
		s.last = b.at(j - 1)
		return false
	})
	return deleted
}

// deleteFromChunks replaces the chunks from first to last by what they hold outside two times.
func (s *store) deleteFromChunks(heap *mem.Heap, first, last int, from, to int64) {
	room, other := borrowScratch(), borrowScratch()
	defer room.release()
	defer other.release()
	a, b := s.block(first), s.block(last)
	before := a.decode(0, a.through(from-1), room)
	var after []Sample
	if i := b.through(to); i < b.len() {
		after = b.decode(i, b.len(), other)
	}
	switch n := len(before) + len(after); {
	case n == 0:
		s.splice(heap, first, last+1, room)
	case n <= chunkSamples:
		s.splice(heap, first, last+1, room, append(before, after...))
	default:
		s.splice(heap, first, last+1, room, before, after)
	}
}

func (s *store) clone(heap *mem.Heap) store {
	c := store{last: s.last, count: s.count, tailLen: s.tailLen, tailCap: s.tailCap, epoch: s.epoch}
	c.tail = c.resize(heap, 0, 0, int(s.tailCap)*mem.SizeOf[Sample]())
	copy(c.tailSamples(), s.tailSamples())
	c.moveDirectory(heap, s.chunks)
	c.chunks = s.chunks
	for n, e := range s.entries() {
		e.ref = heap.Clone(e.ref)
		c.entries()[n] = e
		c.bytes += e.ref.Size()
	}
	return c
}

// Compact takes the number of the next chunk as its cursor.
func (s *store) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const chunksPerStep = 1024
	if cursor == 0 && s.tail != 0 {
		s.tail = heap.Relocate(s.tail)
	}
	if cursor == 0 && s.directory != 0 {
		s.directory = heap.Relocate(s.directory)
	}
	entries := s.entries()
	for n := int(cursor); n < len(entries); n++ {
		if n == int(cursor)+chunksPerStep {
			return uint64(n)
		}
		entries[n].ref = heap.Relocate(entries[n].ref)
	}
	return 0
}

func (s *store) free(heap *mem.Heap) {
	s.splice(heap, 0, s.chunks, nil)
	s.resize(heap, s.tail, 0, 0)
}
