package vector

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
)

// A candidate sorts by distance. Below that it holds an ID, and in its lowest bit whether its links were followed.
type candidate uint64

func candidateOf(id ID, distance float32) candidate {
	bits := math.Float32bits(distance)
	return candidate(bits^(uint32(int32(bits)>>31)|1<<31))<<32 | candidate(id<<1)
}

func (c candidate) id() ID         { return ID(c) >> 1 }
func (c candidate) followed() bool { return c&1 != 0 }

func (c candidate) distance() float32 {
	bits := uint32(c >> 32)
	return math.Float32frombits(bits ^ (^uint32(int32(bits)>>31) | 1<<31))
}

// A walker is the scratch memory of one search or change.
type walker struct {
	// consecutive says that the vectors being measured are, as in a scan of all.
	consecutive bool

	x *Index
	// space is that of the Index, or the one for linking.
	space Config
	// exact makes it measure on the originals.
	exact bool

	beam []candidate // the nearest so far, in order
	// maxTies is about how many at one distance the beam takes, lest copies of one vector fill it and end the walk.
	maxTies     int
	droppedTies bool
	// seen has a bit for each ID. Between walks all are clear; during one, trail lists those that are set.
	seen  []uint64
	trail []ID

	rows, heads, refs []mem.Ref
	sums              []int32
	distances         []float32
	ids               []ID
	pivot             Vector
	other             Vector
	ranked            []candidate
	spare             []candidate
	kept              []candidate
	hits              []Hit
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func (x *Index) newWalker() *walker {
	w := walkers.Get().(*walker)
	w.x, w.space, w.exact = x, x.forLinking(), false
	return w
}

func (w *walker) release() {
	const maxKeptHits = 1 << 16
	if w.x = nil; cap(w.hits) <= maxKeptHits {
		walkers.Put(w)
	}
}

// measure returns the distances from v to some vectors, which are valid until the next call.
func (w *walker) measure(v *Vector, ids []ID) []float32 {
	x, n := w.x, len(ids)
	if n > len(w.rows) {
		w.rows, w.heads, w.sums, w.distances = make([]mem.Ref, 2*n), make([]mem.Ref, 2*n), make([]int32, 2*n), make([]float32, 2*n)
	}
	rows, heads, sums, distances := w.rows[:n], w.heads[:n], w.sums[:n], w.distances[:n]
	if w.exact {
		for i, id := range ids {
			distances[i] = float32(w.exactDistance(v, id))
		}
		return distances
	}
	if w.consecutive && n > 0 { // The processor prefetches these by itself.
		x.codes.Each(ids[0], rows)
		x.heads.Each(ids[0], heads)
	} else {
		codeColumn, headColumn := x.codes, x.heads
		for i, id := range ids {
			rows[i], heads[i] = codeColumn.At(id), headColumn.At(id)
		}
		mem.PrefetchEach(rows, min(len(v.codes), 2*mem.LineBytes))
		if x.Element != Binary {
			mem.PrefetchEach(heads, 1)
		}
	}
	if x.Element == Binary {
		kernel.Hammings(v.codes, rows, sums)
		for i, sum := range sums {
			distances[i] = float32(2*sum) / float32(x.Dim)
		}
		return distances
	}
	kernel.Dots(v.codes, rows, sums)
	if w.space.Metric == InnerProduct {
		for i, sum := range sums {
			distances[i] = 1 - float32(float32(sum)*(v.scale*mem.As[head](heads[i]).scale))
		}
		return distances
	}
	bias, scale := v.bias, v.scale*x.weight()
	for i, sum := range sums {
		h := mem.As[head](heads[i])
		distances[i] = bias + h.bias - float32(float32(sum)*(scale*h.scale))
	}
	return distances
}

func (w *walker) exactDistance(v *Vector, id ID) float64 {
	w.x.view(&w.other, id, true)
	return w.space.exactDistance(v, &w.other)
}

// measureFrom is measure for a vector of the Index.
func (w *walker) measureFrom(id ID, ids []ID) []float32 {
	w.x.view(&w.pivot, id, w.exact)
	return w.measure(&w.pivot, ids)
}

// tooCoarse reports whether the codes cannot tell apart some candidates, which are in order.
func (w *walker) tooCoarse(v *Vector, found []candidate) bool {
	x := w.x
	if w.exact || x.lossy() || len(found) < minWidth/2 {
		return false
	}
	near, far := found[len(found)/4], found[len(found)-1]
	margin := w.space.margin(&v.head, x.head(far.id()), far.distance(), x.likelyShare())
	return !(far.distance()-near.distance() > margin/3)
}

// descend starts a walk of an Index that is not empty, and brings it down to just above a level. It returns the level of the entry.
func (w *walker) descend(v *Vector, level, width, ties int) (top int) {
	if w.maxTies, w.droppedTies = ties, false; w.x.Element == Binary { // Its distances are few, so ties are no copies.
		w.maxTies = width
	}
	w.ids = append(w.ids[:0], w.x.entry.Load())
	w.beam = append(w.beam[:0], candidateOf(w.ids[0], w.measure(v, w.ids)[0]))
	top = w.x.Level(w.ids[0])
	for above := top; above > level; above-- {
		w.walk(v, above, w.upperWidth(width))
	}
	return top
}

// upperWidth makes the descent greedy, unless the beam is so wide that a few more steps cost nothing, or the links are for another metric.
func (w *walker) upperWidth(width int) int {
	if w.space.Metric == InnerProduct {
		return 2 + width/8
	}
	return 1 + width/64
}

const minBatch = 16

// walk follows the links of the beam at a level, nearest first, until it has followed those of the nearest width vectors.
func (w *walker) walk(v *Vector, level, width int) {
	x := w.x
	if words := x.nodes.capacity/64 + 1; words > len(w.seen) {
		w.seen = make([]uint64, words+words/4)
	}
	w.beam, w.trail = w.beam[:min(len(w.beam), width)], w.trail[:0]
	for i, c := range w.beam {
		w.beam[i] = c &^ 1
		w.seen[c.id()/64] |= 1 << (c.id() % 64)
		w.trail = append(w.trail, c.id())
	}
	for next := 0; next < len(w.beam); {
		// Misses overlap only within a batch, so one that would be short takes in the next candidates too.
		start := len(w.trail)
		for ; next < len(w.beam) && (w.beam[next].followed() || len(w.trail)-start < min(minBatch, width)); next++ {
			if c := w.beam[next]; !c.followed() {
				w.beam[next] |= 1
				w.follow(x.slots(c.id(), level))
			}
		}
		fresh := w.trail[start:]
		for i, distance := range w.measure(v, fresh) {
			c := candidateOf(fresh[i], distance)
			if len(w.beam) == width && c >= w.beam[width-1] {
				continue
			}
			at := w.place(c)
			if w.hasEnoughTies(c, at) {
				w.droppedTies = true
				continue
			}
			if level == 0 {
				x.links.At(fresh[i]).PrefetchRange(2 * mem.LineBytes)
			}
			w.admit(c, at, width)
			next = min(next, at)
		}
	}
	for _, id := range w.trail {
		w.seen[id/64] = 0
	}
}

// follow adds the links that lead somewhere new to the trail, with no branch on which those are.
func (w *walker) follow(slots []ID) {
	n := len(w.trail)
	if cap(w.trail)-n < len(slots) {
		w.trail = append(w.trail, make([]ID, n+len(slots))...)
	}
	trail, seen := w.trail[:n+len(slots)], w.seen
	for i := range slots {
		id := atomic.LoadUint32(&slots[i])
		if id == noID {
			break
		}
		word := seen[id/64]
		seen[id/64] = word | 1<<(id%64)
		trail[n] = id
		n += int(^word >> (id % 64) & 1)
	}
	w.trail = trail[:n]
}

// place is where a candidate belongs in the beam.
func (w *walker) place(c candidate) (at int) {
	beam := w.beam
	for n := len(beam); n > 0; n /= 2 {
		var before int
		if beam[at+n/2] < c {
			before = 1
		}
		at += -before & (n - n/2)
	}
	return at
}

func (w *walker) hasEnoughTies(c candidate, at int) bool {
	before, after := at-w.maxTies, at+w.maxTies-1
	return before >= 0 && w.beam[before]>>32 == c>>32 || after < len(w.beam) && w.beam[after]>>32 == c>>32
}

// admit puts a candidate in its place. A full beam loses its last.
func (w *walker) admit(c candidate, at, width int) {
	beam := w.beam
	if len(beam) < width {
		beam = append(beam, 0)
		w.beam = beam
	}
	copy(beam[at+1:], beam[at:])
	beam[at] = c
}
