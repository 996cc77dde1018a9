package vector

import (
	"slices"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A vector has a fixed number of slots at each of its levels. Its links come first, and the rest hold noID.
// Searchers read slots while an insertion writes them. At worst they miss a link.

func (x *Index) capacity(level int) int {
	if level == 0 {
		return 2 * x.Links
	}
	return x.Links
}

func (x *Index) slots(id ID, level int) []ID {
	if level == 0 {
		return mem.Slice[ID](x.links.At(id), 2*x.Links)
	}
	return mem.Slice[ID](x.node(id).upper.Get()+mem.Ref((level-1)*x.Links*mem.SizeOf[ID]()), x.Links)
}

// Neighbours returns the links of a vector at a level, which are valid until the Index changes.
func (x *Index) Neighbours(id ID, level int) []ID {
	slots := x.slots(id, level)
	if n := slices.Index(slots, noID); n >= 0 {
		return slots[:n]
	}
	return slots
}

func (x *Index) hasRoom(id ID, level int) bool {
	slots := x.slots(id, level)
	return slots[len(slots)-1] == noID
}

// minLinks is how many links a vector is given even if they are redundant, and keeps when others need room.
func (x *Index) minLinks() int { return x.Links / 2 }

func (x *Index) canSpareLink(id ID, level int) bool { return x.slots(id, level)[x.minLinks()] != noID }

func (x *Index) willChange(id ID) {
	if x.WillChange != nil {
		x.WillChange(id)
	}
}

// redirect changes the link from a vector to old, or a free slot if that is noID, in one direction only.
func (x *Index) redirect(from ID, level int, old, fresh ID) {
	x.willChange(from)
	slots := x.slots(from, level)
	atomic.StoreUint32(&slots[slices.Index(slots, old)], fresh)
}

// drop removes one direction of a link, if it is there.
func (x *Index) drop(from, to ID, level int) {
	links := x.Neighbours(from, level)
	if i := slices.Index(links, to); i >= 0 {
		x.willChange(from)
		atomic.StoreUint32(&links[i], links[len(links)-1])
		atomic.StoreUint32(&links[len(links)-1], noID)
	}
}

// link joins two vectors that have room, and are not joined.
func (x *Index) link(a, b ID, level int) {
	x.redirect(a, level, noID, b)
	x.redirect(b, level, noID, a)
}

func (x *Index) unlink(a, b ID, level int) {
	x.drop(a, b, level)
	x.drop(b, a, level)
}

// rank returns some vectors in order of their distance from one. They are valid until the next call.
func (w *walker) rank(from ID, ids []ID) []candidate {
	w.ranked = w.ranked[:0]
	for i, distance := range w.measureFrom(from, ids) {
		w.ranked = append(w.ranked, candidateOf(ids[i], distance))
	}
	slices.Sort(w.ranked)
	return w.ranked
}

// diversify appends to kept up to limit of some candidates, which are in order and are overwritten. It leaves out
// those that are nearer to one that it kept than to the vector in question, and puts them in spare.
func (w *walker) diversify(kept, candidates []candidate, limit int) []candidate {
	w.spare = w.spare[:0]
	for ; len(candidates) > 0 && limit > 0; limit-- {
		best, rest := candidates[0], candidates[1:]
		kept, candidates, w.ids = append(kept, best), rest[:0], w.ids[:0]
		for _, c := range rest {
			w.ids = append(w.ids, c.id())
		}
		for i, between := range w.measureFrom(best.id(), w.ids) {
			// The second test finds copies of one vector, which must not crowd out all other links.
			if c := rest[i]; between < c.distance() || between == c.distance() && between == best.distance() {
				w.spare = append(w.spare, c)
			} else {
				candidates = append(candidates, c)
			}
		}
	}
	return kept
}

// makeRoom takes links from a vector that has no free slot: several redundant ones if it can, so that this is
// seldom needed, and else its longest, if that is longer than the limit. It reports whether it took any.
func (w *walker) makeRoom(id ID, level int, limit float32) bool {
	const pruneShare = 6
	x := w.x
	w.kept = w.diversify(w.kept[:0], w.rank(id, x.Neighbours(id, level)), x.capacity(level))
	slices.Sort(w.spare)
	wanted := max(x.capacity(level)/pruneShare, 1)
	for _, c := range slices.Backward(w.spare) {
		if wanted > 0 && x.canSpareLink(c.id(), level) {
			x.unlink(id, c.id(), level)
			wanted--
		}
	}
	for _, c := range slices.Backward(w.kept) {
		if !x.hasRoom(id, level) && c.distance() > limit && x.canSpareLink(c.id(), level) {
			x.unlink(id, c.id(), level)
		}
	}
	return x.hasRoom(id, level)
}
