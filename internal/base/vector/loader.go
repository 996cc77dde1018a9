package vector

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// The ways in which a graph can be corrupt.
var (
	errRepeatedID  = errors.New("two vectors have one ID")
	errBadLink     = errors.New("a vector is linked to itself, or twice to another")
	errUnknownLink = errors.New("a link leads to no vector of its level")
	errOneWayLink  = errors.New("a link lacks its reverse")
)

// A Loader fills an empty Index with vectors and the links that they had elsewhere, under other IDs. It trusts none of that.
// After an error the Index is fit only to be freed.
type Loader struct {
	x *Index
	// Until Finish, links hold the numbers that foreign IDs got when they first came up.
	numbers map[uint64]ID
	ids     []ID // by number
	// surplus is the links for which a vector has no slot.
	surplus []link
}

type link struct {
	from, to ID
	level    int
}

// NewLoader returns a Loader for a graph.
func NewLoader(x *Index) *Loader { return &Loader{x: x, numbers: map[uint64]ID{}} }

func (l *Loader) number(foreign uint64) ID {
	number, known := l.numbers[foreign]
	if !known {
		number = ID(len(l.ids))
		l.numbers[foreign], l.ids = number, append(l.ids, noID)
	}
	return number
}

// Add adds a vector with its links at each level, from the lowest to at most MaxLevel. It reorders those, and gives it the next ID even if it fails.
func (l *Loader) Add(heap *mem.Heap, v *Vector, tag, foreign uint64, links [][]uint64) error {
	x := l.x
	id := x.add(heap, v, len(links)-1, tag)
	if x.Level(id) > x.TopLevel() {
		x.entry.Store(id)
	}
	number := l.number(foreign)
	if l.ids[number] != noID {
		return errRepeatedID
	}
	l.ids[number] = id
	for level, targets := range links {
		slots := x.slots(id, level)
		for i, target := range targets {
			if i < len(slots) {
				slots[i] = l.number(target)
			} else {
				l.surplus = append(l.surplus, link{id, l.number(target), level})
			}
		}
		slices.Sort(targets)
		if slices.Contains(targets, foreign) || len(slices.Compact(targets)) != len(targets) {
			return errBadLink
		}
	}
	return nil
}

// Finish checks the graph, and cuts it down to the links for which there are slots.
func (l *Loader) Finish() error {
	x, seed := l.x, maphash.MakeSeed()
	var balance uint64 // The two directions of a link cancel out.
	resolve := func(from ID, number *ID, level int) bool {
		to := l.ids[*number]
		*number = to
		balance += maphash.Comparable(seed, link{from, to, level}) - maphash.Comparable(seed, link{to, from, level})
		return to != noID && (level == 0 || x.Level(to) >= level)
	}
	for id := range ID(x.Len()) {
		for level := range x.Level(id) + 1 {
			links := x.Neighbours(id, level)
			for i := range links {
				if !resolve(id, &links[i], level) {
					return errUnknownLink
				}
			}
		}
	}
	for i := range l.surplus {
		if s := &l.surplus[i]; !resolve(s.from, &s.to, s.level) {
			return errUnknownLink
		}
	}
	if balance != 0 {
		return errOneWayLink
	}
	for _, s := range l.surplus {
		x.drop(s.to, s.from, s.level)
	}
	for _, s := range l.surplus {
		if !x.canSpareLink(s.to, 0) {
			x.relink(s.to)
		}
	}
	return nil
}

// relink finds new neighbours at the lowest level for a vector that has lost too many.
func (x *Index) relink(id ID) {
	const breadth = 100
	w := x.newWalker()
	defer w.release()
	var v Vector
	p := Plan{breadth: breadth, replaced: id}
	x.view(&v, id, true)
	w.plan(&p, &v)
	for _, c := range w.beam {
		if !x.canSpareLink(id, 0) && c.id() != id && !slices.Contains(x.Neighbours(id, 0), c.id()) &&
			(x.hasRoom(c.id(), 0) || w.makeRoom(c.id(), 0, c.distance())) {
			x.link(id, c.id(), 0)
		}
	}
}
