package table

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// CursorBits is the width of a cursor. With a shard number it stays under 14
// digits, so it survives clients and scripts that hold it as a float.
const CursorBits = 38

// Position is the place of a hash in cursor order. A scan that has reached a
// cursor has passed exactly the hashes whose Position is below it.
func Position(hash uint64) uint64 { return hash >> (64 - CursorBits) }

// All yields every record, prefetched. The table must not change meanwhile.
func (t *Table) All(yield func(mem.Ref) bool) { t.AllOfSize(prefetchBytes, yield) }

// AllOfSize is All for a caller that reads about that many bytes of each record.
func (t *Table) AllOfSize(recordBytes int, yield func(mem.Ref) bool) {
	recordBytes = min(max(recordBytes, 1), mem.LineBytes)
	for s := range t.segments {
		if !s.prefetched(recordBytes, yield) {
			return
		}
	}
}

// Scan appends the next few records from cursor on to dst, about seven of them,
// and starts loading them. It returns the next cursor, which is zero at the end.
// A whole scan yields, exactly once, each record that was there throughout.
func (t *Table) Scan(cursor uint64, dst []mem.Ref) (_ []mem.Ref, next uint64) {
	from := cursor << (64 - CursorBits)
	s := t.segmentOf(from)
	if s == 0 {
		return dst, 0
	}
	fromTag := s.tagOf(from)
	home := s.home(fromTag)
	// The cursor may lie within fromTag's hashes if the segment has merged since.
	within := from<<s.depth() != 0 && (fromTag == 1 || from<<s.depth()<<16 != 0)
	for i, left := home, s.buckets(); left > 0; i, left = s.after(i), left-1 {
		b := s.bucket(i)
		for slot := range b.len() {
			tag, r := b.tag(slot), b.refs[slot].Get()
			if s.home(tag) == home && tag >= fromTag && (tag > fromTag || !within || t.hashOf(r) >= from) {
				r.PrefetchRange(mem.LineBytes / 4)
				dst = append(dst, r)
			}
		}
		if b.passed == 0 {
			break
		}
	}
	nextTag := uint64(((home+1)<<16 + s.buckets() - 1) / s.buckets())
	prefix := from &^ (^uint64(0) >> s.depth())
	return dst, Position(prefix + nextTag<<(48-s.depth()))
}

// Random returns a record of a table that is not empty. Each is about equally likely.
func (t *Table) Random() mem.Ref {
	for {
		s := t.segmentOf(rand.Uint64())
		n := rand.IntN(s.buckets() * bucketSlots)
		if b := s.bucket(n / bucketSlots); b.tag(n%bucketSlots) != 0 {
			return b.refs[n%bucketSlots].Get()
		}
	}
}

// Compact relocates one segment and its records out of draining slabs, and
// returns the next cursor, which is zero at the end. It passes each record to
// relocate, which returns where that is now.
func (t *Table) Compact(heap *mem.Heap, cursor uint64, relocate func(mem.Ref) mem.Ref) (next uint64) {
	from := cursor << (64 - CursorBits)
	s := t.segmentOf(from)
	if s == 0 {
		return 0
	}
	if d, ok := t.directory(); ok && cursor == 0 {
		t.root.Store(uint64(d&^mem.RefMask) | uint64(heap.Relocate(d.ref())))
	}
	s = s&^mem.RefMask | segment(heap.Relocate(s.ref()))
	t.install(heap, s, from)
	for i := range s.buckets() {
		b := s.bucket(i)
		for slot := range b.len() {
			b.refs[slot].Set(relocate(b.refs[slot].Get()))
		}
	}
	return Position(s.end(from))
}
