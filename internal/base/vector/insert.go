package vector

import (
	"bytes"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Plan is the neighbours that a new vector should get. Finding them is most of the work of an insertion,
// and changes nothing, so many cores can do it at once. Its memory is reused.
type Plan struct {
	index          *Index
	level, breadth int
	exact          bool
	// isCopy says that the graph has the vector several times already.
	isCopy     bool
	replaced   ID
	neighbours [MaxLevel + 1][]candidate
}

// Reset starts a Plan. The seed, which should look random, decides the level. Breadth is HNSW's ef.
func (p *Plan) Reset(seed uint64, breadth int, c Config) {
	p.index, p.replaced, p.level, p.breadth = nil, noID, 0, min(max(breadth, minWidth), maxWidth)
	if c.Links == 0 {
		return
	}
	odds := uint64(min(max(c.Links, 4), 16))
	for ; seed%odds == odds-1 && p.level < MaxLevel; seed /= odds {
		p.level++
	}
}

// Replace says that a vector will be removed before the insertion. As a neighbour, it would make others look redundant.
func (p *Plan) Replace(id ID) { p.replaced = id }

// Plan finds the neighbours.
func (s Searcher) Plan(p *Plan, v *Vector) { s.w.plan(p, v) }

func (w *walker) plan(p *Plan, v *Vector) {
	p.isCopy = false
	for level := range p.level + 1 {
		p.neighbours[level] = p.neighbours[level][:0]
	}
	if w.x.Links == 0 || w.x.Len() == 0 {
		return
	}
	w.space, w.exact = w.x.forLinking(), false
	for !w.tryPlan(p, v) {
		w.exact = true
	}
	p.index, p.exact = w.x, w.exact
}

// tryPlan reports false if the codes are too coarse.
func (w *walker) tryPlan(p *Plan, v *Vector) bool {
	x := w.x
	width := max(p.breadth, x.Links)
	for level := min(w.descend(v, p.level, width, x.minLinks()), p.level); level >= 0; level-- {
		w.walk(v, level, width)
		if w.tooCoarse(v, w.beam[:min(len(w.beam), 2*x.Links)]) {
			return false
		}
		w.ranked = slices.DeleteFunc(append(w.ranked[:0], w.beam...), func(c candidate) bool { return c.id() == p.replaced })
		if few := x.minLinks(); level == 0 && len(w.ranked) >= few && w.isCopy(v, w.ranked[0].id()) && w.isCopy(v, w.ranked[few-1].id()) {
			// More copies with links of their own would use up those of the vectors around. So these hang on the first.
			p.isCopy, p.level, p.neighbours[0] = true, 0, append(p.neighbours[0][:0], w.ranked[:few]...)
			break
		}
		chosen := w.diversify(p.neighbours[level][:0], w.ranked, x.Links)
		if missing := x.minLinks() - len(chosen); missing > 0 {
			slices.Sort(w.spare)
			chosen = append(chosen, w.spare[:min(missing, len(w.spare))]...)
		}
		p.neighbours[level] = chosen
	}
	return true
}

func (w *walker) isCopy(v *Vector, id ID) bool {
	x := w.x
	return *x.head(id) == v.head && bytes.Equal(x.codes.Bytes(id), v.codes) && (x.lossy() || w.exactDistance(v, id) == w.space.exactDistance(v, v))
}

// Insert adds a vector, which gets the next ID. It completes the Plan if no Searcher has, or too much has changed since.
func (x *Index) Insert(heap *mem.Heap, v *Vector, p *Plan, tag uint64) ID {
	w := x.newWalker()
	defer w.release()
	if p.replaced = noID; p.index != x || !w.revise(p, v) {
		w.plan(p, v)
	}
	id := x.add(heap, v, p.level, tag)
	w.connect(id, p)
	if p.index = nil; id == 0 || p.level > x.TopLevel() {
		x.entry.Store(id)
	}
	return id
}

// revise drops the neighbours whose IDs have come to mean other vectors, and reports whether enough are left.
func (w *walker) revise(p *Plan, v *Vector) bool {
	x := w.x
	w.exact = p.exact
	for level, planned := range p.neighbours[:p.level+1] {
		left := slices.DeleteFunc(planned, func(c candidate) bool {
			w.ids = append(w.ids[:0], c.id())
			return int(c.id()) >= x.Len() || level > 0 && x.Level(c.id()) < level || w.measure(v, w.ids)[0] != c.distance()
		})
		if p.neighbours[level] = left; 4*len(left) < 3*len(planned) {
			return false
		}
	}
	return true
}

// connect links a vector that has no links yet. It goes upwards, as a Searcher that meets it at one level goes on below.
func (w *walker) connect(id ID, p *Plan) {
	x := w.x
	for level, planned := range p.neighbours[:p.level+1] {
		made := 0
		for _, c := range planned {
			limit := c.distance()
			if made < x.minLinks() {
				limit = float32(math.Inf(-1))
			}
			if x.hasRoom(c.id(), level) || !p.isCopy && w.makeRoom(c.id(), level, limit) {
				x.link(id, c.id(), level)
				made++
			}
		}
		if made == 0 && len(planned) > 0 {
			// Nobody can spare a link, so it takes a place in the middle of a short one.
			a := planned[0].id()
			b := w.rank(a, x.Neighbours(a, level))[0].id()
			x.unlink(a, b, level)
			x.link(id, a, level)
			x.link(id, b, level)
		}
	}
}
