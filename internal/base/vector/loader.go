package vector

import (
	"errors"
	"math/bits"
	"math/rand/v2"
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
	// recent is a cache of numbers, by the low bits of the foreign IDs, which are mostly dense.
	recent []numbered
	ids    []ID // by number
	// seenIn has, by number, the last list of links that it was in.
	seenIn []uint64
	lists  uint64
	// surplus is the links for which a vector has no slot.
	surplus []link
}

type link struct {
	from, to ID
	level    int
}

func (k link) hash(seeds [2]uint64) uint64 {
	high, low := bits.Mul64(uint64(k.from)<<32^uint64(k.to)^seeds[0], uint64(k.level)^seeds[1])
	high, low = bits.Mul64(high^seeds[0], low^seeds[1])
	return high ^ low
}

type numbered struct {
	foreign uint64
	number  ID
	valid   bool
}

// NewLoader returns a Loader for a graph.
func NewLoader(x *Index) *Loader {
	return &Loader{x: x, numbers: map[uint64]ID{}, recent: make([]numbered, 16)}
}

func (l *Loader) number(foreign uint64) ID {
	if r := &l.recent[foreign&uint64(len(l.recent)-1)]; r.foreign == foreign && r.valid {
		return r.number
	}
	return l.lookUp(foreign)
}

func (l *Loader) lookUp(foreign uint64) ID {
	const maxRecent = 1 << 17
	number, known := l.numbers[foreign]
	if !known {
		number = ID(len(l.ids))
		l.numbers[foreign], l.ids, l.seenIn = number, append(l.ids, noID), append(l.seenIn, 0)
	}
	if len(l.ids) > len(l.recent)/2 && len(l.recent) < maxRecent {
		l.recent = append(l.recent, l.recent...) // Each entry is still where it is looked for.
	}
	l.recent[foreign&uint64(len(l.recent)-1)] = numbered{foreign, number, true}
	return number
}

// Add adds a vector with its links at each level, from the lowest to at most MaxLevel. It gives it the next ID even if it fails.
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
		l.lists++
		for i, target := range targets {
			to := l.number(target)
			if to == number || l.seenIn[to] == l.lists {
				return errBadLink
			}
			if l.seenIn[to] = l.lists; i < len(slots) {
				slots[i] = to
			} else {
				l.surplus = append(l.surplus, link{id, to, level})
			}
		}
	}
	return nil
}

// Finish checks the graph, and cuts it down to the links for which there are slots.
func (l *Loader) Finish() error {
	x, seeds := l.x, [2]uint64{rand.Uint64(), rand.Uint64()}
	var balance uint64 // The two directions of a link cancel out.
	resolve := func(from ID, number *ID, level int) bool {
		to := l.ids[*number]
		*number = to
		balance += link{from, to, level}.hash(seeds) - link{to, from, level}.hash(seeds)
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
