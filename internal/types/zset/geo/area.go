package geo

import (
	"math"
	"slices"
	"strconv"
)

const (
	earthRadiusMetres   = 6372797.560856
	halfEquatorMetres   = 20037726.37
	radiansInDegree     = math.Pi / 180
	distanceDecimals    = 4
	distanceDecimalUnit = 1e4
)

func radians(degrees float64) float64 { return float64(degrees * radiansInDegree) }

// Distance returns the length in metres of the great circle between two points.
func Distance(a, b Point) float64 {
	across := sin((radians(b.Longitude) - radians(a.Longitude)) / 2)
	if across == 0 {
		return meridianDistance(a, b)
	}
	latA, latB := radians(a.Latitude), radians(b.Latitude)
	along := sin((latB - latA) / 2)
	haversine := float64(along*along) + float64(cos(latA)*cos(latB)*across*across)
	return 2 * earthRadiusMetres * asin(math.Sqrt(min(haversine, 1)))
}

func meridianDistance(a, b Point) float64 {
	return earthRadiusMetres * math.Abs(radians(b.Latitude)-radians(a.Latitude))
}

// AppendDistance appends a distance as replies show it, with four decimals.
func AppendDistance(dst []byte, distance float64) []byte {
	units := int64(math.RoundToEven(distance * distanceDecimalUnit))
	dst = strconv.AppendInt(dst, units/distanceDecimalUnit, 10)
	dst = strconv.AppendInt(dst, distanceDecimalUnit+units%distanceDecimalUnit, 10)
	dst[len(dst)-distanceDecimals-1] = '.' // over the 1 that kept the leading zeros
	return dst
}

// An Area is a circle or a box to search.
type Area struct {
	centre                Point
	halfWidth, halfHeight float64 // metres
	box                   bool

	cosLatitude float64 // of the centre
	// Haversines a little under and over that of halfWidth, and over that of the distance given to Narrow.
	inner, outer, wanted float64
}

// Circle returns the area within a radius, in metres, of a valid point.
func Circle(centre Point, radius float64) Area { return newArea(centre, radius, radius, false) }

// Box returns the area of a width and height, in metres, around a valid point.
func Box(centre Point, width, height float64) Area { return newArea(centre, width/2, height/2, true) }

func newArea(centre Point, halfWidth, halfHeight float64, box bool) Area {
	edge := haversineOf(halfWidth)
	return Area{centre, halfWidth, halfHeight, box, math.Cos(radians(centre.Latitude)), edge * (1 - margin), edge * (1 + margin), math.Inf(1)}
}

// margin is far more than the relative error of a haversine.
const margin = 1e-9

func haversineOf(metres float64) float64 {
	sine := math.Sin(min(metres/earthRadiusMetres, math.Pi) / 2)
	return sine * sine
}

// Narrow lets Contains deny points that are more than so many metres from the centre.
func (a *Area) Narrow(metres float64) { a.wanted = haversineOf(metres) * (1 + margin) }

// Contains reports whether p is in the area. Bounds that need no trigonometry decide all but the points near its edge.
func (a *Area) Contains(p Point) bool {
	sineAtLeast := func(x float64) float64 { return atLeastZero(x - x*x*x*(1.0/6)) }
	north := math.Abs(radians(p.Latitude) - radians(a.centre.Latitude))
	alongAtMost, acrossAtMost := north/2, math.Abs(radians(p.Longitude)-radians(a.centre.Longitude))/2
	along, across := sineAtLeast(alongAtMost), sineAtLeast(acrossAtMost)
	cosine, cosineAtMost := atLeastZero(a.cosLatitude-north), a.cosLatitude+north
	switch haversine := along*along + a.cosLatitude*cosine*across*across; {
	case haversine > a.wanted:
		return false
	case a.box:
		return cosine*cosine*across*across <= a.outer && meridianDistance(p, a.centre) <= a.halfHeight &&
			(cosineAtMost*cosineAtMost*acrossAtMost*acrossAtMost < a.inner || Distance(p, Point{a.centre.Longitude, p.Latitude}) <= a.halfWidth)
	default:
		return haversine <= a.outer &&
			(alongAtMost*alongAtMost+a.cosLatitude*cosineAtMost*acrossAtMost*acrossAtMost < a.inner || Distance(a.centre, p) <= a.halfWidth)
	}
}

// atLeastZero is max(x, 0) without its care for NaN and signed zeros, which is slow.
func atLeastZero(x float64) float64 {
	if x > 0 {
		return x
	}
	return 0
}

// A Range is the scores from Min up to, but not including, Max.
type Range struct{ Min, Max float64 }

// MaxRanges is the most ranges that cover an area.
const MaxRanges = 9

// searchOrder lists a cell and its neighbours in the order of Redis's unsorted replies.
var searchOrder = [MaxRanges]struct{ east, north int }{
	{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
}

// Ranges returns distinct ranges of scores that cover the area, in the order to search
// them. They cover more besides: filter with Contains. The result reuses buf.
func (a *Area) Ranges(buf *[MaxRanges]Range) []Range {
	low, high := a.bounds()
	middle := cellAt(a.centre, a.level(), MaxLatitude)
	if middle.level > 1 && !middle.neighboursReach(low, high) {
		middle = cellAt(a.centre, middle.level-1, MaxLatitude)
	}
	from, to := middle.corners()
	ranges := buf[:0]
	for _, step := range searchOrder {
		needless := step.east < 0 && from.Longitude < low.Longitude || step.east > 0 && to.Longitude > high.Longitude ||
			step.north < 0 && from.Latitude < low.Latitude || step.north > 0 && to.Latitude > high.Latitude
		if needless && middle.level > 1 {
			continue
		}
		hash, shift := middle.neighbour(step.east, step.north).hash(), 2*(maxLevel-middle.level)
		if r := (Range{float64(hash << shift), float64((hash + 1) << shift)}); !slices.Contains(ranges, r) {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func (c cell) neighboursReach(low, high Point) bool {
	from, _ := c.neighbour(-1, -1).corners()
	_, to := c.neighbour(1, 1).corners()
	return !(from.Longitude > low.Longitude || from.Latitude > low.Latitude ||
		to.Longitude < high.Longitude || to.Latitude < high.Latitude)
}

// bounds returns the corners of the coordinates around the area, which is widest on its poleward side.
func (a *Area) bounds() (low, high Point) {
	c := a.centre
	north := a.halfHeight / earthRadiusMetres / radiansInDegree
	east := a.halfWidth / earthRadiusMetres / math.Cos(radians(math.Abs(c.Latitude)+north)) / radiansInDegree
	return Point{c.Longitude - east, c.Latitude - north}, Point{c.Longitude + east, c.Latitude + north}
}

// level estimates the finest grid whose cells are as large as the area. Cells narrow toward the poles.
func (a *Area) level() int {
	reach := a.halfWidth
	if a.box {
		reach = math.Hypot(a.halfWidth, a.halfHeight)
	}
	if reach == 0 {
		return maxLevel
	}
	level := -1
	for ; reach < halfEquatorMetres; reach *= 2 {
		level++
	}
	for _, polar := range [...]float64{66, 80} {
		if math.Abs(a.centre.Latitude) > polar {
			level--
		}
	}
	return min(max(level, 1), maxLevel)
}
