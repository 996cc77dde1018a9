package keyspace

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	keysPerRange = 128
	// Never is the deadline of a key in which nothing expires.
	Never = math.MaxInt64
)

// A dueIndex finds expired keys without an entry per key, which would cost more
// memory than the expiry itself. It splits the hashes into equal ranges of at
// most about keysPerRange keys, and keeps a time before which nothing in each is due.
type dueIndex struct {
	ranges   []int64      // a power of two of them, or none
	earliest atomic.Int64 // no later than any range; zero if there are none
	next     int          // where the sweep goes on
}

func (d *dueIndex) bits() int { return bits.TrailingZeros(uint(len(d.ranges))) }

// NoteDeadline records that something in a key expires at the given time.
func (p *Part) NoteDeadline(hash uint64, at int64) {
	d := &p.due
	if len(d.ranges)*keysPerRange < p.Len() {
		d.resize(p.Len())
	}
	if r := &d.ranges[hash>>1>>(63-d.bits())]; at < *r {
		*r = at
		if earliest := d.earliest.Load(); at < earliest || earliest == 0 {
			d.earliest.Store(at)
		}
	}
}

func (d *dueIndex) resize(keys int) {
	old := d.ranges
	d.ranges = slices.Repeat([]int64{Never}, 1<<bits.Len(uint(max(keys-1, 0)/keysPerRange)))
	for i, n := 0, max(len(old), len(d.ranges)); i < n && len(old) > 0; i++ {
		r := &d.ranges[i*len(d.ranges)/n]
		*r = min(*r, old[i*len(old)/n])
	}
	d.next = 0
}

// MayBeDue reports whether a sweep could find something. It needs no lock.
func (p *Part) MayBeDue(now int64) bool {
	earliest := p.due.earliest.Load()
	return earliest != 0 && earliest < now
}

// Sweep passes the keys of the next range that is due to visit, which expires
// what it must and returns the key's next deadline. It reports false, having
// visited nothing, at the end of each pass over the ranges.
func (p *Part) Sweep(now int64, scratch *[]value.Entry, visit func(value.Entry) (deadline int64)) bool {
	d := &p.due
	if len(d.ranges) > 0 && len(d.ranges)*keysPerRange < p.Len() {
		d.resize(p.Len()) // Or a visit that notes a deadline would, under the sweep.
	}
	for d.next < len(d.ranges) && d.ranges[d.next] >= now {
		d.next++
	}
	if d.next == len(d.ranges) {
		p.endPass()
		return false
	}
	p.visitRange(d.next, scratch, visit)
	d.next++
	return true
}

// SampleExpiring is Sweep for a random range among those that may hold a key that expires.
func (p *Part) SampleExpiring(scratch *[]value.Entry, visit func(value.Entry) (deadline int64)) {
	ranges, start := p.due.ranges, rand.Int()
	for n := range ranges {
		if i := (start + n) & (len(ranges) - 1); ranges[i] != Never {
			p.visitRange(i, scratch, visit)
			return
		}
	}
}

func (p *Part) visitRange(i int, scratch *[]value.Entry, visit func(value.Entry) (deadline int64)) {
	*scratch = p.appendRange((*scratch)[:0], i)
	deadline := int64(Never)
	for _, entry := range *scratch {
		deadline = min(deadline, visit(entry))
	}
	p.due.ranges[i] = deadline
}

// appendRange appends the keys of a range, and perhaps a few of the next.
func (p *Part) appendRange(dst []value.Entry, i int) []value.Entry {
	shift := table.CursorBits - p.due.bits()
	for cursor := uint64(i) << shift; ; {
		if dst, cursor = p.Scan(cursor, dst); cursor == 0 || cursor >= uint64(i+1)<<shift {
			return dst
		}
	}
}

func (p *Part) endPass() {
	d := &p.due
	d.next = 0
	if len(d.ranges) == 0 || slices.Min(d.ranges) == Never {
		d.ranges = nil
		d.earliest.Store(0)
		return
	}
	if len(d.ranges)*keysPerRange > 8*max(p.Len(), keysPerRange) {
		d.resize(p.Len())
	}
	d.earliest.Store(slices.Min(d.ranges))
}
