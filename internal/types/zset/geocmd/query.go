package geocmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/zset"
	"github.com/redstartdb/redstart/internal/types/zset/geo"
)

// A centre is how the middle of an area is given.
type centre uint8

const (
	noCentre centre = iota
	atPoint
	atMember
)

type shape uint8

const (
	noShape shape = iota
	circle
	box
)

// A searchForm is what a command's name says about its search. GEOSEARCH and
// GEOSEARCHSTORE have noCentre, and take the area from options.
type searchForm struct {
	centre centre
	stores bool
}

// A query is a search being parsed.
type query struct {
	*engine.Call
	form searchForm
	set  zset.Set

	centre        centre
	point         geo.Point
	shape         shape
	width, height float64 // in units; a circle's radius is its width
	unit          float64 // in metres

	order       int // 1 for nearest first, -1 for farthest first
	count       int64
	anyWillDo   bool
	destination int // its index, or zero

	withDistance, withHash, withPoint, storeDistance bool
}

// parse reads the arguments after the key, which is at an index.
func (q *query) parse(key int) error {
	i, err := key+1, error(nil)
	switch {
	case q.form.centre == noCentre:
		q.destination = key - 1
	case q.form.centre == atMember && q.set.Len() == 0:
		i += 3 // Redis skips these when the key is missing.
	default:
		if i, err = q.parseCentre(i, q.form.centre); err == nil {
			i, err = q.parseCircle(i)
		}
	}
	for err == nil && i < len(q.Args) {
		i, err = q.parseOption(i)
	}
	if err != nil {
		return err
	}
	return q.check()
}

// The methods that parse a part of a query take its index, and return the next.

func (q *query) parseOption(i int) (next int, err error) {
	left, radius := len(q.Args)-i-1, q.form.centre != noCentre
	switch {
	case q.Is(i, "withdist"):
		q.withDistance = true
	case q.Is(i, "withhash"):
		q.withHash = true
	case q.Is(i, "withcoord"):
		q.withPoint = true
	case q.Is(i, "any"):
		q.anyWillDo = true
	case q.Is(i, "asc"):
		q.order = 1
	case q.Is(i, "desc"):
		q.order = -1
	case left > 0 && q.Is(i, "count"):
		if q.count, err = q.Int(i + 1); err == nil && q.count <= 0 {
			err = engine.Error("ERR COUNT must be > 0")
		}
		return i + 2, err
	case radius && q.form.stores && left > 0 && (q.Is(i, "store") || q.Is(i, "storedist")):
		q.destination, q.storeDistance = i+1, q.Is(i, "storedist")
		return i + 2, nil
	case radius:
		return 0, engine.ErrSyntax
	case q.form.stores && q.Is(i, "storedist"):
		q.storeDistance = true
	default:
		return q.parseAreaOption(i, left)
	}
	return i + 1, nil
}

func (q *query) parseAreaOption(i, left int) (next int, err error) {
	switch {
	case left >= 1 && q.centre != atPoint && q.Is(i, "frommember"):
		return q.parseCentre(i+1, atMember)
	case left >= 2 && q.centre != atMember && q.Is(i, "fromlonlat"):
		return q.parseCentre(i+1, atPoint)
	case left >= 2 && q.shape != box && q.Is(i, "byradius"):
		return q.parseCircle(i + 1)
	case left >= 3 && q.shape != circle && q.Is(i, "bybox"):
		return q.parseBox(i + 1)
	}
	return 0, engine.ErrSyntax
}

func (q *query) parseCentre(i int, kind centre) (next int, err error) {
	if q.centre = kind; kind == atPoint {
		q.point, err = parsePoint(q.Call, i)
		return i + 2, err
	}
	score, ok := q.set.Score(q.Args[i])
	if !ok && q.set.Len() > 0 {
		return 0, engine.Error("ERR could not decode requested zset member")
	}
	q.point = geo.FromScore(score)
	return i + 1, nil
}

func (q *query) parseCircle(i int) (next int, err error) {
	radius, ok := number.ParseFloat(q.Args[i])
	switch {
	case !ok:
		return 0, engine.Error("ERR need numeric radius")
	case radius < 0:
		return 0, engine.Error("ERR radius cannot be negative")
	}
	q.shape, q.width = circle, radius
	q.unit, err = parseUnit(q.Call, i+1)
	return i + 2, err
}

func (q *query) parseBox(i int) (next int, err error) {
	width, widthOK := number.ParseFloat(q.Args[i])
	height, heightOK := number.ParseFloat(q.Args[i+1])
	switch {
	case !widthOK:
		return 0, engine.Error("ERR need numeric width")
	case !heightOK:
		return 0, engine.Error("ERR need numeric height")
	case width < 0 || height < 0:
		return 0, engine.Error("ERR height or width cannot be negative")
	}
	q.shape, q.width, q.height = box, width, height
	q.unit, err = parseUnit(q.Call, i+2)
	return i + 3, err
}

func (q *query) check() error {
	const incompatible = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	search, conflict := q.form.centre == noCentre, q.destination != 0 && q.extras() > 0
	switch {
	case conflict && search:
		return engine.Error("ERR GEOSEARCHSTORE" + incompatible)
	case conflict:
		return engine.Error("ERR STORE option in GEORADIUS" + incompatible)
	case search && q.centre == noCentre:
		return engine.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", q.Args[0])
	case search && q.shape == noShape:
		return engine.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", q.Args[0])
	case q.anyWillDo && q.count == 0:
		return engine.Error("ERR the ANY argument requires COUNT argument")
	}
	return nil
}

// extras is how many values the reply has for a member, besides its name.
func (q *query) extras() (n int) {
	for _, wanted := range [...]bool{q.withDistance, q.withHash, q.withPoint} {
		if wanted {
			n++
		}
	}
	return n
}

func (q *query) area() geo.Area {
	if q.shape == box {
		return geo.Box(q.point, q.width*q.unit, q.height*q.unit)
	}
	return geo.Circle(q.point, q.width*q.unit)
}
