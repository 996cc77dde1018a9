package shape

import (
	"errors"
	"math"

	"github.com/peterstace/simplefeatures/geom"
	"github.com/peterstace/simplefeatures/rtree"
)

type edge struct {
	from, to geom.XY
	ring     int
}

// noRing is the ring of no edge.
const noRing = -1

func edgesOf(g geom.Geometry) (edges []edge) {
	if polygon, ok := g.AsPolygon(); ok {
		for ring, points := range polygon.Coordinates() {
			for i := 1; i < points.Length(); i++ {
				if e := (edge{points.GetXY(i - 1), points.GetXY(i), ring}); e.from != e.to {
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

func (b Bounds) box() rtree.Box { return rtree.Box{MinX: b[0], MinY: b[1], MaxX: b[2], MaxY: b[3]} }

// separates reports whether the ends of another edge lie on both sides of this one's line.
func (e edge) separates(other edge) bool {
	along := e.to.Sub(e.from)
	a, b := along.Cross(other.from.Sub(e.from)), along.Cross(other.to.Sub(e.from))
	return a < 0 && b > 0 || a > 0 && b < 0
}

// An outline finds the edges of a polygon in a plane by their boxes.
type outline struct {
	edges []edge
	boxes *rtree.RTree
}

func newOutline(edges []edge) *outline {
	items := make([]rtree.BulkItem, len(edges))
	for i, e := range edges {
		items[i] = rtree.BulkItem{Box: e.box(), RecordID: i}
	}
	return &outline{edges, rtree.BulkLoad(items)}
}

// errFound ends a search. The library's own Stop ends only that of one node.
var errFound = errors.New("found")

// any reports whether an edge whose box meets another passes a test.
func (o *outline) any(box rtree.Box, test func(edge) bool) bool {
	return errFound == o.boxes.RangeSearch(box, func(id int) error {
		if test(o.edges[id]) {
			return errFound
		}
		return nil
	})
}

// exceeds reports whether more than some pairs, of its own edges and others, have boxes that overlap and pass a test.
func (o *outline) exceeds(most int, others []edge, test func(a, b edge) bool) bool {
	for i := 0; i < len(others) && most >= 0; i++ {
		o.any(others[i].box(), func(e edge) bool {
			if test(e, others[i]) {
				most--
			}
			return most < 0
		})
	}
	return most < 0
}

// locate reports whether a box is clear of the boxes of all edges, and if so whether it lies inside. It disregards one ring.
func (o *outline) locate(box rtree.Box, disregarded int) (inside, isClear bool) {
	if o.any(box, func(e edge) bool { return e.ring != disregarded }) {
		return false, false
	}
	// The edges that meet a ray to the right lie wholly to the right of its start, so no arithmetic is needed.
	y := box.MinY
	o.any(rtree.Box{MinX: box.MinX, MinY: y, MaxX: math.Inf(1), MaxY: y}, func(e edge) bool {
		inside = inside != (e.ring != disregarded && e.from.Y > y != (e.to.Y > y))
		return false
	})
	return inside, true
}

// crossOften reports whether the edges of two polygons cross more often than rounding can explain.
func crossOften(a, b *Shape) bool {
	if a.outline != nil {
		a, b = b, a
	}
	these, those := edgesOf(a.geometry), b.edges().edges
	most := 2 * (len(these) + len(those))
	return len(these)*len(those) > most && b.edges().exceeds(most, these, func(a, b edge) bool { return a.separates(b) && b.separates(a) })
}
