package shape

import (
	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"
	"github.com/peterstace/simplefeatures/geom"
)

// A sphere is a Shape whose edges are great circles. A ring encloses its smaller side.
type sphere struct {
	point   s2.Point
	polygon *s2.Polygon // nil for a point
	index   *s2.ShapeIndex
}

// touching is how near counts as the same place: about a hundredth of a millimetre.
const touching = 1e-10 * s1.Degree

func pointOf(xy geom.XY) s2.Point { return s2.PointFromLatLng(s2.LatLngFromDegrees(xy.Y, xy.X)) }

func onSphere(g geom.Geometry) *sphere {
	if point, ok := g.AsPoint(); ok {
		xy, _ := point.XY()
		return &sphere{point: pointOf(xy)}
	}
	var loops []*s2.Loop
	for _, ring := range g.MustAsPolygon().DumpRings() {
		var vertices []s2.Point
		for i, xys := 1, ring.Coordinates(); i < xys.Length(); i++ {
			if vertex := pointOf(xys.GetXY(i)); vertex != pointOf(xys.GetXY(i-1)) {
				vertices = append(vertices, vertex)
			}
		}
		if len(vertices) >= 3 {
			loop := s2.LoopFromPoints(vertices)
			loop.Normalize()
			loops = append(loops, loop)
		}
	}
	return &sphere{polygon: s2.PolygonFromLoops(loops)}
}

func (s *sphere) bounds() Bounds {
	r := s.point.RectBound()
	if s.polygon != nil {
		r = s.polygon.RectBound()
	}
	margin := 2 * touching.Degrees()
	b := Bounds{r.Lo().Lng.Degrees() - margin, r.Lo().Lat.Degrees() - margin, r.Hi().Lng.Degrees() + margin, r.Hi().Lat.Degrees() + margin}
	if r.Lng.IsInverted() || b[0] < -180 || b[2] > 180 {
		b[0], b[2] = -180, 180
	}
	return b
}

func (s *sphere) edges() *s2.ShapeIndex {
	if s.index == nil {
		s.index = s2.NewShapeIndex()
		s.index.Add(s.polygon)
	}
	return s.index
}

// meets reports whether two shapes touch. Unless solid, only the edges of a polygon count.
func (s *sphere) meets(other *sphere, solid bool) bool {
	switch {
	case s.polygon == nil && other.polygon == nil:
		return s.point.Distance(other.point) < touching
	case other.polygon == nil:
		return other.meets(s, solid)
	}
	query, limit := s2.NewClosestEdgeQuery(other.edges(), s2.NewClosestEdgeQueryOptions().IncludeInteriors(false)), s1.ChordAngleFromAngle(touching)
	if s.polygon == nil {
		return solid && other.polygon.ContainsPoint(s.point) || query.IsDistanceLess(s2.NewMinDistanceToPointTarget(s.point), limit)
	}
	if solid && s.polygon.Intersects(other.polygon) {
		return true
	}
	for i := range s.polygon.NumEdges() {
		if query.IsDistanceLess(s2.NewMinDistanceToEdgeTarget(s.polygon.Edge(i)), limit) {
			return true
		}
	}
	return false
}

func (s *sphere) within(other *sphere) bool {
	if s.polygon == nil {
		return other.polygon.ContainsPoint(s.point) && !s.meets(other, false)
	}
	return other.polygon.Contains(s.polygon) || other.polygon.Intersects(s.polygon) && other.polygon.Contains(shrunk(s.polygon))
}

// shrunk moves every edge inwards by a hair, so that rounding cannot put one outside another that it runs along.
func shrunk(polygon *s2.Polygon) *s2.Polygon {
	var loops []*s2.Loop
	for _, loop := range polygon.Loops() {
		n, step := loop.NumVertices(), touching.Radians()*float64(loop.Sign())
		vertices := make([]s2.Point, n)
		for i := range vertices {
			before, vertex, after := loop.Vertex(i+n-1), loop.Vertex(i), loop.Vertex(i+1)
			inwards := before.PointCross(vertex).Normalize().Add(vertex.PointCross(after).Normalize())
			vertices[i] = s2.Point{Vector: vertex.Add(inwards.Mul(step)).Normalize()}
		}
		loops = append(loops, s2.LoopFromPoints(vertices))
	}
	return s2.PolygonFromLoops(loops)
}
