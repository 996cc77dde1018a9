package index

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A place is the rank of a document in its high half, and a position in its low one.
const positionBits = 32

// places has those of the words of each child of a group, in order.
type places struct {
	rest [][]uint64
	// here has those of one document, for the children that have any.
	here [][]uint64
}

// placesOf finds the places of each child. They lie in the level. If sure, every document matches every child.
func (v *View) placesOf(children []*condition, r *ranking, sure bool, room *level) places {
	room.positions = room.positions[:0]
	ends := make([]int, len(children))
	for i, child := range children {
		g := placeGatherer{view: v, ranking: r, room: room, start: len(room.positions)}
		g.gather(child, sure)
		if g.runs > maxMergedRuns {
			slices.Sort(room.positions[g.start:])
		}
		ends[i] = len(room.positions)
	}
	all, start := places{rest: make([][]uint64, len(children)), here: make([][]uint64, 0, len(children))}, 0
	for i, end := range ends {
		all.rest[i], start = room.positions[start:end], end
	}
	return all
}

// next moves on to a document, by one more than its place in the ranking. None may be left out.
func (p *places) next(rank int) [][]uint64 {
	p.here = p.here[:0]
	end := uint64(rank+1) << positionBits
	for i, rest := range p.rest {
		n := 0
		for n < len(rest) && rest[n] < end {
			n++
		}
		if n > 0 {
			p.here, p.rest[i] = append(p.here, rest[:n]), rest[n:]
		}
	}
	return p.here
}

// A placeGatherer appends the places of a condition to a level's positions, as runs that are each in order.
type placeGatherer struct {
	view        *View
	ranking     *ranking
	room        *level
	start, runs int
	// only, unless it is nil, has the documents that count.
	only *roaring.View
}

const maxMergedRuns = 8

func (g *placeGatherer) gather(c *condition, sure bool) {
	v, part := g.view, g.ranking.part
	if c.op == tree.Not || c.term != nil && c.term.tag != nil || !v.Check() {
		return
	}
	if !sure && (c.op == tree.And || c.term != nil && slices.ContainsFunc(c.term.listsIn(part), func(l list) bool { return !l.matches })) {
		outer, among := g.only, g.ranking.set
		if outer != nil {
			among = *outer
		}
		g.only = new(v.narrow(c, part, among, v.push()))
		defer func() {
			g.only = outer
			v.pop()
		}()
	}
	if c.term != nil {
		for i, lists := 0, c.term.listsIn(part); i < len(lists); i++ {
			g.addRun(&lists[i].List)
		}
	}
	for _, child := range c.children {
		g.gather(child, c.op == tree.And)
	}
}

func (g *placeGatherer) addRun(l *segment.List) {
	all, ranks := g.room.positions, g.ranking.ranks
	before := len(all)
	g.view.eachBlock(l, g.ranking.docs, func(b *segment.Block) {
		var at uint32 // the first position of the document at passed
		for passed := 0; ; {
			i := nextRanked(b.Docs, ranks, passed)
			if i == len(b.Docs) {
				return
			}
			if i > passed {
				at += b.CountBetween(passed, i)
			}
			count := b.Count(i)
			if g.only == nil || g.only.Has(b.Docs[i]) {
				if cap(all)-len(all) < int(count) && !g.grow(&all, int(count)) {
					return
				}
				for k, rank := at, ranks[b.Docs[i]]; k < at+count; k++ {
					all = append(all, uint64(rank)<<positionBits|uint64(b.Position(k)))
				}
			}
			at, passed = at+count, i+1
		}
	})
	if g.room.positions = all; len(all) == before {
		return
	}
	if g.runs++; g.runs > 1 && g.runs <= maxMergedRuns {
		if g.room.spare = g.room.spare[:0]; cap(g.room.spare) >= len(all)-before || g.grow(&g.room.spare, len(all)-before) {
			mergeBack(all[g.start:], append(g.room.spare, all[before:]...))
		}
	}
}

// grow at least doubles the room for places, unless the View is refused that.
func (g *placeGatherer) grow(places *[]uint64, n int) bool {
	capacity := len(*places) + max(cap(*places), n)
	if !g.view.Reserve(8 * capacity) {
		return false
	}
	*places = append(make([]uint64, 0, capacity), *places...)
	return true
}

// mergeBack merges a copy of the end of all with what is before that.
func mergeBack(all, end []uint64) {
	i := len(all) - len(end) - 1
	for j := len(end) - 1; j >= 0; j-- {
		for ; i >= 0 && all[i] > end[j]; i-- {
			all[i+j+1] = all[i]
		}
		all[i+j+1] = end[j]
	}
}

// near returns the candidates, which match every child of an And, in which their words are as close as it asks.
func (v *View) near(c *condition, part int, candidates roaring.View, room *level) roaring.View {
	other := v.push()
	defer v.pop()
	r := other.rank(part, candidates, other.list(candidates))
	all := v.placesOf(c.children, &r, true, other)
	r.release()
	slop, rank := int64(c.node.Slop), 0
	if slop == tree.NoSlop {
		slop = math.MaxInt64
	}
	return room.filter(roaring.View{Len: len(r.docs), Lows: r.docs}, func(uint16) bool {
		rank++
		switch here := all.next(rank); {
		case len(here) < 2:
			return true
		case c.node.InOrder:
			return followWithin(here, slop)
		default:
			return lieWithin(here, slop)
		}
	})
}

// followWithin reports whether there is a place of each list, in their order, with at most slop others between them in all.
// As on Redis, two lists may have the same place. It uses up the lists.
func followWithin(lists [][]uint64, slop int64) bool {
starts:
	for _, start := range lists[0] {
		last, gaps := start, int64(0)
		for i := 1; i < len(lists); i++ {
			list := lists[i]
			for len(list) > 0 && list[0] < last {
				list = list[1:]
			}
			if lists[i] = list; len(list) == 0 {
				return false
			}
			if last, gaps = list[0], gaps+int64(list[0]-last)-1; gaps > slop {
				continue starts
			}
		}
		return true
	}
	return false
}

// lieWithin is followWithin for any order. The places must not all be the same.
func lieWithin(lists [][]uint64, slop int64) bool {
	for {
		first, last := 0, uint64(0)
		for i, list := range lists {
			if last = max(last, list[0]); list[0] < lists[first][0] {
				first = i
			}
		}
		if width := int64(last - lists[first][0]); width > 0 && width-int64(len(lists)-1) <= slop {
			return true
		}
		if lists[first] = lists[first][1:]; len(lists[first]) == 0 {
			return false
		}
	}
}

// spreads returns, for each document, how far apart the words of a query's parts are. TFIDF and BM25 divide by that.
func (v *View) spreads(root *condition, r *ranking) []int {
	spreads := make([]int, len(r.docs))
	if root.op == tree.And || root.op == tree.Or && !root.firstOnly {
		v.countMatching(root, r, spreads)
		all := v.placesOf(root.children, r, root.op == tree.And, v.push())
		defer v.pop()
		for i, matching := range spreads {
			here, squares := all.next(i+1), 0.0
			for j := 1; j < len(here) && !v.format.NoPositions; j++ {
				d := float64(leastDistance(here[j-1], here[j]))
				squares += d * d
			}
			if spreads[i] = matching - 1; squares > 0 {
				spreads[i] = int(math.Sqrt(squares))
			}
		}
	}
	for i := range spreads {
		spreads[i] = max(spreads[i], 1)
	}
	return spreads
}

// countMatching adds, for each document, how many children of a group it matches.
func (v *View) countMatching(group *condition, r *ranking, counts []int) {
	room := v.push()
	defer v.pop()
	for _, child := range group.children {
		matches := r.docs
		if group.op != tree.And {
			matches = room.list(v.narrow(child, r.part, r.set, room))
		}
		for _, low := range matches {
			counts[r.ranks[low]-1]++
		}
	}
}

// leastDistance stops at one.
func leastDistance(a, b []uint64) uint64 {
	least := uint64(math.MaxUint64)
	for least > 1 && len(a) > 0 && len(b) > 0 {
		if b[0] > a[0] {
			least, a = min(least, b[0]-a[0]), a[1:]
		} else {
			least, b = min(least, a[0]-b[0]), b[1:]
		}
	}
	return least
}
