package index

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/shape"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/types/zset/geo"
)

var (
	errGeoText     = fault.Arguments.Errorf("Invalid geo string")
	errLongGeoText = fault.Arguments.Errorf("Geo string cannot be longer than 128 bytes")
)

// addPoint adds a value of a GEO field, as its geohash.
func (r *reader) addPoint(f *field, text []byte) error {
	const maxBytes = 128
	split := bytes.IndexAny(text, " ,")
	if len(text) > maxBytes {
		return errLongGeoText
	} else if split < 0 {
		return errGeoText
	}
	longitude, hasLongitude := number.ParseFloat(text[:split])
	latitude, hasLatitude := number.ParseFloat(bytes.TrimLeft(text[split+1:], " "))
	if !hasLongitude || !hasLatitude {
		return errGeoText
	}
	point := geo.Point{Longitude: longitude, Latitude: latitude}
	if !point.Valid() {
		return fault.BadCoordinates.Errorf("Invalid geo coordinates: %f, %f", longitude, latitude)
	}
	r.addNumber(f.numbers, point.Score())
	return nil
}

func (v *View) inCircle(circle *tree.Circle, column *segment.Numbers, candidates roaring.View, room *level) roaring.View {
	centre := geo.Point{Longitude: circle.Lon, Latitude: circle.Lat}
	centre.Latitude = min(max(centre.Latitude, -geo.MaxLatitude), geo.MaxLatitude)
	area := geo.Circle(centre, circle.Meters())
	other := v.push()
	defer v.pop()
	room.collector.reset()
	for _, cell := range area.Ranges(new([geo.MaxRanges]geo.Range)) {
		room.collector.addSet(v.inRange(column, cell.Min, cell.Max-1, candidates, other))
	}
	inside := func(code uint64) bool { return area.Contains(geo.FromScore(column.Decode(code))) }
	return room.filter(room.sieve.Keep(room.collector.result()), func(low uint16) bool {
		for i, to := column.RestOf(low); i < to; i++ {
			if inside(column.Rest(i)) {
				return true
			}
		}
		return inside(column.First(low))
	})
}

// addShape adds a value of a GEOSHAPE field, and its bounds.
func (r *reader) addShape(f *field, text []byte) error {
	s, err := shape.Parse(mem.String(text), f.Flat)
	if err != nil {
		return fault.BadValue.Errorf("Error indexing geoshape: %s", err.Error())
	}
	for i, edge := range s.Bounds() {
		r.addNumber(f.numbers+i, edge)
	}
	r.addBytes(stringItem, f.strings, s.Encode())
	return nil
}

func (v *View) parseShape(text string, f *field) (*shape.Shape, error) {
	if !v.Reserve(shape.Growth * len(text)) {
		return nil, v.err
	}
	s, err := shape.Parse(text, f.Flat)
	if err != nil {
		return nil, fault.BadValue.Errorf("Error querying geoshape index: %s", err.Error())
	}
	return s, nil
}

// related returns the candidates whose shape stands to that of a condition as it asks. Their bounds decide for most.
func (v *View) related(c *condition, p *part, f *field, candidates roaring.View, room *level) roaring.View {
	edges, wanted, relation := p.Numbers[f.numbers:][:4], c.shape.Bounds(), c.node.Relation
	return room.filter(candidates, func(low uint16) bool {
		code := p.Strings[f.strings].First(low)
		if code == 0 {
			return false
		}
		var bounds shape.Bounds
		for i := range bounds {
			bounds[i] = edges[i].At(low, 0)
		}
		if !bounds.Meet(wanted) {
			return relation == tree.Disjoint
		} else if !v.Check() {
			return false
		}
		if inside, known := c.shape.Locate(bounds); known {
			return relation != tree.Contains && inside == (relation != tree.Disjoint)
		}
		switch s := shape.Decode(v.written(p, f, code), f.Flat); relation {
		case tree.Within:
			return s.Within(c.shape)
		case tree.Contains:
			return c.shape.Within(s)
		default:
			return s.Intersects(c.shape) == (relation == tree.Intersects)
		}
	})
}
