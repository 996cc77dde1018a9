package vector

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Remove removes a vector, and joins its neighbours to each other. The last vector, unless that is the one, takes its ID.
func (x *Index) Remove(heap *mem.Heap, id ID) {
	x.layout.Lock()
	defer x.layout.Unlock()
	x.willChange(id)
	if x.Links > 0 {
		w := x.newWalker()
		w.detach(id)
		w.release()
	}
	x.freeLoose(heap, id)
	last := x.count.Load() - 1
	if id != last {
		x.move(last, id)
	}
	x.count.Store(last)
	x.resize(heap, int(last))
}

func (x *Index) move(from, to ID) {
	x.willChange(from)
	for _, c := range x.columns() {
		copy(c.Bytes(to), c.Bytes(from))
	}
	for level := x.Level(to); level >= 0 && x.Links > 0; level-- {
		for _, neighbour := range x.Neighbours(to, level) {
			x.redirect(neighbour, level, from, to)
		}
	}
	x.entry.CompareAndSwap(from, to)
}

func (w *walker) detach(id ID) {
	x := w.x
	ranked := w.rank(id, x.Neighbours(id, 0))
	w.exact = w.tooCoarse(&w.pivot, ranked)
	var room [2 * maxLinks]ID
	for level := x.Level(id); level >= 0; level-- {
		orphans := append(room[:0], x.Neighbours(id, level)...)
		for _, orphan := range orphans {
			x.drop(orphan, id, level)
		}
		if len(orphans) > 0 {
			x.entry.CompareAndSwap(id, orphans[0])
		}
		w.rejoin(orphans, level)
	}
	x.entry.CompareAndSwap(id, 0)
}

// rejoin gives each of the neighbours that a vector had a link to another, unless it has a way there already.
func (w *walker) rejoin(orphans []ID, level int) {
	const tries = 4
	x := w.x
	for _, orphan := range orphans {
		if !x.hasRoom(orphan, level) {
			continue
		}
		links := x.Neighbours(orphan, level)
		w.ids = w.ids[:0]
		for _, other := range orphans {
			if other != orphan && x.hasRoom(other, level) && !slices.Contains(links, other) {
				w.ids = append(w.ids, other)
			}
		}
		ranked := w.rank(orphan, w.ids)
		for _, c := range ranked[:min(len(ranked), tries)] {
			if len(links) < x.minLinks() || slices.Min(w.measureFrom(c.id(), links)) >= c.distance() {
				x.link(orphan, c.id(), level)
				break
			}
		}
	}
}
