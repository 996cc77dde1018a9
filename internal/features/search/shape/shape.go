// Package shape has the points and polygons of GEOSHAPE fields, in a plane or on the globe.
package shape

import (
	"errors"
	"fmt"
	"strings"

	"github.com/peterstace/simplefeatures/geom"
)

// Growth is about how many times the size of its text a Shape takes while it is used.
const Growth = 64

// A Shape is a point, or a polygon that may have holes. It belongs to one goroutine.
type Shape struct {
	geometry geom.Geometry
	sphere   *sphere  // nil in a plane
	outline  *outline // nil until it is needed
}

var (
	errType  = errors.New("unknown geometry type")
	errEmpty = errors.New("invalid geometry: it is empty")
)

// Parse reads well-known text. On the globe, that has longitudes and latitudes in degrees.
func Parse(text string, flat bool) (*Shape, error) {
	if !strings.HasPrefix(text, "POI") && !strings.HasPrefix(text, "POL") {
		return nil, errType
	}
	g, err := geom.UnmarshalWKT(text, geom.NoValidate{})
	if err != nil {
		return nil, err
	} else if g.IsEmpty() {
		return nil, errEmpty
	}
	g = closed(g.Force2D())
	if err := validate(g); err != nil {
		return nil, fmt.Errorf("invalid geometry: %w", err)
	}
	return newShape(g, flat), nil
}

// closed ends each ring where it began, as Redis does.
func closed(g geom.Geometry) geom.Geometry {
	polygon, ok := g.AsPolygon()
	if !ok {
		return g
	}
	rings := polygon.DumpRings()
	for i, ring := range rings {
		if points := ring.Coordinates(); points.Length() > 0 && !ring.IsClosed() {
			var xys []float64
			for j := range points.Length() + 1 {
				xy := points.GetXY(j % points.Length())
				xys = append(xys, xy.X, xy.Y)
			}
			rings[i] = geom.NewLineString(geom.NewSequence(xys, geom.DimXY))
		}
	}
	return geom.NewPolygon(rings).AsGeometry()
}

func newShape(g geom.Geometry, flat bool) *Shape {
	if flat {
		return &Shape{geometry: g}
	}
	return &Shape{geometry: g, sphere: onSphere(g)}
}

// Encode returns what Decode takes.
func (s *Shape) Encode() []byte { return s.geometry.AsBinary() }

// Decode returns the Shape that was encoded.
func Decode(encoded []byte, flat bool) *Shape {
	g, err := geom.UnmarshalWKB(encoded, geom.NoValidate{})
	if err != nil {
		panic(err)
	}
	return newShape(g, flat)
}

// Bounds are the least x and y, and then the greatest.
type Bounds [4]float64

// Meet reports whether two Bounds have a point in common.
func (b Bounds) Meet(other Bounds) bool {
	return b[0] <= other[2] && other[0] <= b[2] && b[1] <= other[3] && other[1] <= b[3]
}

// Bounds returns a box around the Shape.
func (s *Shape) Bounds() Bounds {
	if s.sphere != nil {
		return s.sphere.bounds()
	}
	least, most, _ := s.geometry.Envelope().MinMaxXYs()
	return Bounds{least.X, least.Y, most.X, most.Y}
}

func (s *Shape) edges() *outline {
	if s.outline == nil {
		s.outline = newOutline(edgesOf(s.geometry))
	}
	return s.outline
}

// Locate tells at little cost whether all within some Bounds is inside the Shape, or all is outside. Near its edges that is not known.
func (s *Shape) Locate(b Bounds) (inside, known bool) {
	if s.sphere != nil || s.geometry.IsPoint() {
		return false, false
	}
	return s.edges().locate(b.box(), noRing)
}

// Within reports whether the Shape lies in a polygon, and not only on its edge. Nothing is within a point.
func (s *Shape) Within(other *Shape) bool {
	switch {
	case other.geometry.IsPoint():
		return false
	case s.sphere != nil:
		return s.sphere.within(other.sphere)
	case s.geometry.IsPoint(): // The general way is many times slower.
		return geom.Intersects(s.geometry, other.geometry) && !geom.Intersects(s.geometry, other.geometry.Boundary())
	case crossOften(s, other):
		return false
	}
	within, err := geom.Within(s.geometry, other.geometry)
	return within && err == nil
}

// Intersects reports whether two Shapes have a point in common.
func (s *Shape) Intersects(other *Shape) bool {
	if s.sphere != nil {
		return s.sphere.meets(other.sphere, true)
	}
	return geom.Intersects(s.geometry, other.geometry)
}
