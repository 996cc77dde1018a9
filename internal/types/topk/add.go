package topk

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Add counts an item n more times. If that drives another out of the top K, it shows that to expel.
func (s *Sketch) Add(item []byte, n uint32, expel func(text []byte)) (expelled bool) {
	var buf [sketch.Rows]int
	buckets, fingerprint, count := mem.Cast[bucket](s.table), fingerprintOf(item), uint32(0)
	for row := 0; row < s.Depth; row += sketch.Rows {
		for _, at := range s.Cells(&buf, item, row) {
			s.v.WillChange(s.table, at*bucketBytes, bucketBytes)
			count = max(count, s.contend(&buckets[at], fingerprint, n))
		}
	}
	if count < s.heap[0].count {
		return false
	}
	at := s.find(item, fingerprint)
	if at < 0 {
		if at, expelled = 0, s.heap[0].taken; expelled {
			expel(s.text(&s.heap[0]))
		}
		s.setText(0, item)
	}
	s.set(at, fingerprint, count)
	s.sink(at)
	return expelled
}

// contend returns the item's count in the bucket, which is zero if another item keeps it.
// Each of the n occurrences lowers that one's count with a probability of Decay to the power of the count.
func (s *Sketch) contend(b *bucket, fingerprint, n uint32) uint32 {
	for b.fingerprint != fingerprint && b.count > 0 {
		failures := s.chance.failures(power(s.Decay, b.count), n)
		if failures == n {
			return 0
		}
		n -= failures
		if b.count--; b.count > 0 { // The occurrence that empties the bucket is also the first to count in it.
			n--
		}
	}
	b.fingerprint, b.count = fingerprint, uint32(min(uint64(b.count)+uint64(n), math.MaxUint32))
	return b.count
}

// sink restores the heap's order below an entry. On a tie it passes its first child and no other, as
// Redis's does, so that both expel the same items.
func (s *Sketch) sink(start int) {
	heap := s.heap
	for at, child := start, 2*start+1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].count < heap[child].count {
			child++
		}
		if heap[child].count > heap[at].count || heap[child].count == heap[at].count && at != start {
			return
		}
		heap[at], heap[child] = heap[child], heap[at]
		s.tags[at], s.tags[child] = s.tags[child], s.tags[at]
	}
}

// Growth returns the most memory that adding items of that many bytes in all may take.
func (s *Sketch) Growth(itemBytes int) int {
	if s.textEnd+itemBytes <= len(s.texts) {
		return 0
	}
	return textRoom(s.textBytes + itemBytes)
}

// textRoom leaves so much to spare that moving the texts costs a constant for each byte added.
func textRoom(bytes int) int { return mem.RoundUp(bytes + bytes/2 + 64) }

// setText appends an entry's text. Those of expelled items stay until the part is full and the others move to a new one.
func (s *Sketch) setText(at int, text []byte) {
	s.textBytes += len(text) - int(s.heap[at].textLen)
	s.heap[at].textLen = 0
	if s.textEnd+len(text) > len(s.texts) {
		s.moveTexts()
	}
	e := &s.heap[at]
	e.textAt, e.textLen, e.taken = s.textEnd, uint32(len(text)), true
	s.textEnd += copy(s.texts[s.textEnd:], text)
}

func (s *Sketch) moveTexts() {
	old := s.texts
	s.v.Add(Type, textRoom(s.textBytes))
	s.locate()
	s.textEnd = 0
	for i := range s.heap {
		e := &s.heap[i]
		text := old[e.textAt:][:e.textLen]
		e.textAt = s.textEnd
		s.textEnd += copy(s.texts[s.textEnd:], text)
	}
	if old != nil {
		s.v.Remove(1)
	}
}
