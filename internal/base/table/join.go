package table

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Join yields pairs of records of two tables, prefetched: all whose hashes are
// equal, and a few whose hashes only start alike. It reads no records, so for
// tables of similar size it is much quicker than looking one up in the other.
func (w *Walker) Join(a, b *Table, yield func(inA, inB []mem.Ref) bool) {
	if a.len == 0 || b.len == 0 {
		return
	}
	if w.places == nil {
		w.places = new(tagPlaces)
	}
	for from, more := uint64(0), true; more; {
		narrow, flush := b, yield
		w.wide, w.prefix = a, from
		if b.segmentOf(from).depth() < a.segmentOf(from).depth() {
			w.wide, narrow, flush = b, a, func(inB, inA []mem.Ref) bool { return yield(inA, inB) }
		}
		wide := w.wide.segmentOf(from)
		more = w.joinSegment(wide, narrow, from, flush)
		from = wide.end(from)
		more = more && from != 0
	}
	w.wide = nil
}

// end is the first hash after the segment for hash, or zero after the last.
func (s segment) end(hash uint64) uint64 { return (hash | ^uint64(0)>>s.depth()) + 1 }

func (s segment) allBuckets() []bucket { return mem.Slice[bucket](s.bucketRef(0), s.buckets()) }

// joinSegment joins the segment that starts at a hash with the one or more of another table that cover the same hashes.
func (w *Walker) joinSegment(wide segment, other *Table, from uint64, yield func(ours, theirs []mem.Ref) bool) bool {
	w.places.fill(wide)
	defer w.places.clear(wide)
	for end, more := wide.end(from), true; more; more = from != end {
		s := other.segmentOf(from)
		high := uint16(from << wide.depth() >> 48)
		from = s.end(from)
		if !w.match(wide, s, other.segmentOf(from), high, yield) {
			return false
		}
	}
	return w.flush(yield)
}

// tagPlaces says where in one segment each tag is, in a byte, so that it stays near the core:
//
//	bit  0     set if the segment has the tag; tag 0 counts as 1
//	bits 1-4   the slot, or 15 if there are several
//	bits 5-7   the low bits of the bucket's number
type tagPlaces [1 << 16]uint8

const (
	// runBuckets is how many buckets have a bit for each slot in one word.
	runBuckets = 64 / bucketSlots
	// leadBuckets is how far ahead of a pass the buckets are prefetched.
	leadBuckets = 4 * runBuckets
)

func (p *tagPlaces) fill(s segment) {
	buckets := s.allBuckets()
	s.bucketRef(0).PrefetchRange(min(leadBuckets, len(buckets)) * mem.LineBytes)
	for i := range buckets {
		if i%runBuckets == 0 && i+leadBuckets < len(buckets) {
			s.bucketRef(i + leadBuckets).PrefetchRange(runBuckets * mem.LineBytes)
		}
		b, first := &buckets[i], uint8(i<<5|1)
		note := func(slot int) {
			place := &p[b.tag(slot)]
			*place = first + uint8(slot<<1) | -(*place & 1)
		}
		note(0) // Unrolled, as the compiler does not.
		note(1)
		note(2)
		note(3)
		note(4)
		note(5)
		note(6)
		note(7)
		note(8)
	}
	p[0] = p[1]
}

func (p *tagPlaces) clear(s segment) {
	buckets := s.allBuckets()
	for i := range buckets {
		b := &buckets[i]
		p[b.tag(0)], p[b.tag(1)], p[b.tag(2)], p[b.tag(3)], p[b.tag(4)] = 0, 0, 0, 0, 0
		p[b.tag(5)], p[b.tag(6)], p[b.tag(7)], p[b.tag(8)] = 0, 0, 0, 0
	}
	p[0] = 0
}

// sift returns a bit for each slot of at most runBuckets, set if its tag may have a place. Most have none, so it reads nothing but tags.
func (p *tagPlaces) sift(buckets []bucket, high uint16, shift uint) (hits uint64) {
	for i := len(buckets) - 1; i >= 0; i-- {
		b := &buckets[i]
		hit := func(slot int) uint64 { return uint64(p[high|uint16(uint32(b.tag(slot))>>(shift&31))] & 1) }
		three := func(slot int) uint64 { return hit(slot) + 2*(hit(slot+1)+2*hit(slot+2)) }
		hits = hits<<bucketSlots + three(0) + 8*(three(3)+8*three(6))
	}
	return hits
}

// match pairs the records of s with those of wide, whose tags have their places, and starts loading the next segment.
// A tag of s is one of wide, with the high bits moved into the prefix.
func (w *Walker) match(wide, s, next segment, high uint16, yield func(ours, theirs []mem.Ref) bool) bool {
	shift, buckets := uint(s.depth()-wide.depth()), s.allBuckets()
	for from := 0; from < len(buckets); from += runBuckets {
		ahead := s.bucketRef(from + leadBuckets)
		if past := from + leadBuckets - len(buckets); past >= 0 {
			ahead = next.bucketRef(past) - runBuckets*mem.LineBytes
		}
		ahead.PrefetchRange(runBuckets * mem.LineBytes)
		run := buckets[from:min(from+runBuckets, len(buckets))]
		for hits := w.places.sift(run, high, shift); hits != 0; hits &= hits - 1 {
			at := uint(bits.TrailingZeros64(hits))
			b, slot := &run[at/bucketSlots], int(at%bucketSlots)
			if b.tag(slot) == 0 {
				continue
			}
			tag, theirs := max(high|b.tag(slot)>>(shift&31), 1), b.refs[slot].Get()
			if ours := wide.recordAt(tag, w.places[tag]); ours != 0 {
				if w.pair(ours, theirs) && !w.flush(yield) {
					return false
				}
			} else if !w.pairAll(wide, tag, theirs, yield) {
				return false
			}
		}
	}
	return true
}

// recordAt returns the only record with a tag. It returns zero if there are several, or it is too far from home for its place to tell.
func (s segment) recordAt(tag uint16, place uint8) mem.Ref {
	home := s.home(tag)
	i, slot := home+(int(place>>5)-home)&7, int(place>>1&15)
	if i >= s.buckets() || slot >= bucketSlots || s.bucket(i).tag(slot) != tag {
		return 0
	}
	return s.bucket(i).refs[slot].Get()
}

// pair reports whether the batch is now full.
func (w *Walker) pair(ours, theirs mem.Ref) (full bool) {
	w.ours[w.pairs], w.theirs[w.pairs] = ours, theirs
	w.pairs++
	return w.pairs == BatchLen
}

func (w *Walker) pairAll(s segment, tag uint16, theirs mem.Ref, yield func(ours, theirs []mem.Ref) bool) bool {
	return w.wide.Find(w.prefix|uint64(tag)<<48>>s.depth(), func(ours mem.Ref) bool { return w.pair(ours, theirs) && !w.flush(yield) }) == 0
}

func (w *Walker) flush(yield func(ours, theirs []mem.Ref) bool) bool {
	ours, theirs := w.ours[:w.pairs], w.theirs[:w.pairs]
	w.pairs = 0
	mem.PrefetchEach(ours, prefetchBytes)
	mem.PrefetchEach(theirs, prefetchBytes)
	return yield(ours, theirs)
}
