package shape

import (
	"errors"

	"github.com/peterstace/simplefeatures/geom"
	"github.com/peterstace/simplefeatures/rtree"
)

// The library takes time for each pair of edges whose boxes overlap, and memory for each that crosses.
// In a star or comb those are nearly all pairs, so they are counted first, and only so far.

// A polygon may have baseOverlaps such pairs, and overlapsPerEdge more for each edge. One of fewEdges cannot have more.
const (
	fewEdges        = 1 << 10
	baseOverlaps    = fewEdges * fewEdges
	overlapsPerEdge = 64
)

var errIntricate = errors.New("invalid geometry: too many of its edges lie close together")

type edge struct{ from, to geom.XY }

func edgesOf(g geom.Geometry) (edges []edge) {
	if polygon, ok := g.AsPolygon(); ok {
		for _, points := range polygon.Coordinates() {
			for i := 1; i < points.Length(); i++ {
				if e := (edge{points.GetXY(i - 1), points.GetXY(i)}); e.from != e.to {
					edges = append(edges, e)
				}
			}
		}
	}
	return edges
}

func (e edge) box() rtree.Box {
	return rtree.Box{MinX: min(e.from.X, e.to.X), MinY: min(e.from.Y, e.to.Y), MaxX: max(e.from.X, e.to.X), MaxY: max(e.from.Y, e.to.Y)}
}

// separates reports whether the ends of another edge lie on both sides of this one's line.
func (e edge) separates(other edge) bool {
	along := e.to.Sub(e.from)
	a, b := along.Cross(other.from.Sub(e.from)), along.Cross(other.to.Sub(e.from))
	return a < 0 && b > 0 || a > 0 && b < 0
}

// exceeds reports whether more than some pairs of edges have boxes that overlap, and pass a test.
func exceeds(most int, these, those []edge, test func(a, b edge) bool) bool {
	items := make([]rtree.BulkItem, len(these))
	for i, e := range these {
		items[i] = rtree.BulkItem{Box: e.box(), RecordID: i}
	}
	boxes := rtree.BulkLoad(items)
	for i := 0; i < len(those) && most >= 0; i++ {
		_ = boxes.RangeSearch(those[i].box(), func(id int) error { // It returns only the errors that it is given.
			if test(these[id], those[i]) {
				most--
			}
			return nil
		})
	}
	return most < 0
}

func isTooIntricate(g geom.Geometry) bool {
	edges := edgesOf(g)
	most := baseOverlaps + overlapsPerEdge*len(edges)
	return len(edges) > fewEdges && (concentricPairs(edges) > most || exceeds(most, edges, edges, func(_, _ edge) bool { return true }))
}

// concentricPairs counts the pairs of edges with the same middle. They overlap, and even putting them in a tree takes time for each pair.
func concentricPairs(edges []edge) (pairs int) {
	around := map[geom.XY]int{}
	for _, e := range edges {
		middle := e.from.Midpoint(e.to)
		pairs += around[middle]
		around[middle]++
	}
	return pairs
}

// crossOften reports whether the edges of two polygons cross more often than rounding can explain.
func crossOften(a, b geom.Geometry) bool {
	these, those := edgesOf(a), edgesOf(b)
	most := 2 * (len(these) + len(those))
	return len(these)*len(those) > most && exceeds(most, these, those, func(a, b edge) bool { return a.separates(b) && b.separates(a) })
}
