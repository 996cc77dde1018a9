package shape

import (
	"errors"
	"fmt"

	"github.com/peterstace/simplefeatures/geom"
)

// The library's check of a polygon takes time for each pair of edges whose boxes overlap, for each pair whose middles tie
// along an axis, and for all edges of each two rings whose boxes overlap. So these are counted first, and only so far.

// A polygon may have basePairs of the first and last kind, and pairsPerEdge more for each edge. Ties cost less.
const (
	fewEdges     = 1 << 8
	basePairs    = 1 << 20
	pairsPerEdge = 64
	tiesPerPair  = 16
	maxRings     = 4096
)

var (
	errIntricate = errors.New("too many of its edges lie close together")
	errRings     = fmt.Errorf("it has more than %d rings", maxRings)
	errStrayHole = errors.New("a hole lies outside the polygon")
)

func validate(g geom.Geometry) error {
	polygon, _ := g.AsPolygon()
	edges := edgesOf(g)
	switch most := basePairs + pairsPerEdge*len(edges); {
	case polygon.NumRings() > maxRings:
		return errRings
	case len(edges) <= fewEdges:
		return g.Validate()
	case tiedPairs(edges) > tiesPerPair*most:
		return errIntricate
	default:
		return validateLarge(polygon, newOutline(edges), most)
	}
}

// validateLarge checks each hole that is clear of all other rings on its own.
func validateLarge(polygon geom.Polygon, o *outline, mostPairs int) error {
	if o.exceeds(mostPairs, o.edges, func(_, _ edge) bool { return true }) {
		return errIntricate
	}
	var entangled []geom.LineString
	for i, ring := range polygon.DumpRings() {
		box, hasPoints := ring.Envelope().AsBox()
		switch inside, isClear := o.locate(box, i); {
		case i == 0 || !isClear || !hasPoints:
			entangled = append(entangled, ring)
		case !inside:
			return errStrayHole
		default:
			if err := geom.NewPolygon([]geom.LineString{ring}).Validate(); err != nil {
				return err
			}
		}
	}
	if edgesOfOverlappingRings(entangled) > mostPairs {
		return errIntricate
	}
	return geom.NewPolygon(entangled).Validate()
}

func tiedPairs(edges []edge) (pairs int) {
	atX, atY := map[float64]int{}, map[float64]int{}
	for _, e := range edges {
		sum := e.from.Add(e.to)
		pairs += atX[sum.X] + atY[sum.Y]
		atX[sum.X]++
		atY[sum.Y]++
	}
	return pairs
}

func edgesOfOverlappingRings(rings []geom.LineString) (edges int) {
	boxes := make([]geom.Envelope, len(rings))
	for i, ring := range rings {
		boxes[i] = ring.Envelope()
		for j := range i {
			if boxes[i].Intersects(boxes[j]) {
				edges += ring.Coordinates().Length() + rings[j].Coordinates().Length()
			}
		}
	}
	return edges
}
