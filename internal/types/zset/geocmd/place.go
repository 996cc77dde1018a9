package geocmd

import (
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/zset"
	"github.com/redstartdb/redstart/internal/types/zset/geo"
	"github.com/redstartdb/redstart/internal/types/zset/zsetcmd"
)

// parsePoint reads a longitude at argument i, and a latitude after it.
func parsePoint(c *engine.Call, i int) (p geo.Point, err error) {
	if p.Longitude, err = c.Float(i); err != nil {
		return p, err
	}
	if p.Latitude, err = c.Float(i + 1); err != nil {
		return p, err
	}
	if !p.Valid() {
		return p, engine.Errorf("ERR invalid longitude,latitude pair %s,%s", degrees(p.Longitude), degrees(p.Latitude))
	}
	return p, nil
}

// degrees formats a coordinate as C's %f does.
func degrees(f float64) string {
	if math.IsInf(f, 0) {
		return string(number.AppendFloat(nil, f))
	}
	return strconv.FormatFloat(f, 'f', 6, 64)
}

// parseUnit returns the metres in the unit at argument i.
func parseUnit(c *engine.Call, i int) (float64, error) {
	switch {
	case c.Is(i, "m"):
		return 1, nil
	case c.Is(i, "km"):
		return 1000, nil
	case c.Is(i, "ft"):
		return 0.3048, nil
	case c.Is(i, "mi"):
		return 1609.34, nil
	}
	return 0, engine.Error("ERR unsupported unit provided. please use M, KM, FT, MI")
}

func replyPoint(reply *resp.Writer, p geo.Point) {
	reply.Array(2)
	reply.Float(p.Longitude)
	reply.Float(p.Latitude)
}

func replyDistance(reply *resp.Writer, distance float64) {
	var digits [32]byte
	reply.Bulk(geo.AppendDistance(digits[:0], distance))
}

func geoadd(c *engine.Call) error {
	var mode zset.Mode
	i, countChanged := 2, false
options:
	for ; ; i++ {
		switch {
		case c.Is(i, "nx"):
			mode |= zset.OnlyNew
		case c.Is(i, "xx"):
			mode |= zset.OnlyExisting
		case c.Is(i, "ch"):
			countChanged = true
		default:
			break options
		}
	}
	if i == len(c.Args) || (len(c.Args)-i)%3 != 0 || mode == zset.OnlyNew|zset.OnlyExisting {
		return engine.ErrSyntax
	}
	scores := make([]float64, 0, 16)
	for ; i < len(c.Args); i += 3 {
		p, err := parsePoint(c, i)
		if err != nil {
			return err
		}
		scores = append(scores, p.Score())
	}
	return zsetcmd.Add(c, scores, 3, mode, countChanged)
}

// describeMembers replies with an array of what describe writes for each member, or missing does.
func describeMembers(c *engine.Call, describe func(*resp.Writer, geo.Point), missing func(*resp.Writer)) error {
	k, err := c.Read(1, value.ZSet)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		if score, ok := zset.Of(&k.Cell).Score(member); ok {
			describe(c.Reply, geo.FromScore(score))
		} else {
			missing(c.Reply)
		}
	}
	return nil
}

func geopos(c *engine.Call) error { return describeMembers(c, replyPoint, (*resp.Writer).NullArray) }

func geohash(c *engine.Call) error {
	return describeMembers(c, func(reply *resp.Writer, p geo.Point) {
		var hash [16]byte
		reply.Bulk(p.AppendHash(hash[:0]))
	}, (*resp.Writer).Null)
}

func geodist(c *engine.Call) (err error) {
	unit := 1.0
	if len(c.Args) > 5 {
		return engine.ErrSyntax
	}
	if len(c.Args) == 5 {
		if unit, err = parseUnit(c, 4); err != nil {
			return err
		}
	}
	k, err := c.Read(1, value.ZSet)
	if err != nil {
		return err
	}
	from, hasFrom := zset.Of(&k.Cell).Score(c.Args[2])
	to, hasTo := zset.Of(&k.Cell).Score(c.Args[3])
	if hasFrom && hasTo {
		replyDistance(c.Reply, geo.Distance(geo.FromScore(from), geo.FromScore(to))/unit)
	} else {
		c.Reply.Null()
	}
	return nil
}
