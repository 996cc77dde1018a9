package streamcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/stream"
)

func xack(c *engine.Call) error {
	k, s, err := open(c, 1, readAndChange)
	g := s.Group(c.Args[2])
	if g == nil {
		c.Reply.Int(0)
		return err
	}
	var room fewIDs
	ids, err := room.parse(c.Args[3:])
	if err != nil {
		return err
	}
	before := g.PendingCount()
	for _, id := range ids {
		if g.Acknowledge(k.Heap(), id) {
			k.Amended()
		}
	}
	c.Reply.Int(before - g.PendingCount())
	return nil
}

// A release is a parsed XNACK.
type release struct {
	ids        [][]byte
	force      bool
	uncount    bool  // the last delivery does not count
	deliveries int64 // negative to keep the count
}

func (r *release) parse(c *engine.Call) (err error) {
	r.deliveries, r.uncount = -1, c.Is(3, "silent")
	if c.Is(3, "fatal") {
		r.deliveries = math.MaxInt64
	} else if !r.uncount && !c.Is(3, "fail") {
		return engine.Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	for i := 4; i < len(c.Args) && err == nil; i++ {
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "ids"):
			r.ids, err = parseIDList(c, i, math.MaxInt32, engine.Error("ERR numids must be a positive integer"),
				engine.Error("ERR number of IDs doesn't match numids"))
			i += 1 + len(r.ids)
		case hasValue && c.Is(i, "retrycount"):
			i++
			if r.deliveries, err = c.Int(i); err == nil && r.deliveries < 0 {
				err = engine.Error("ERR Invalid RETRYCOUNT value, must be >= 0")
			}
		case c.Is(i, "force"):
			r.force = true
		default:
			err = engine.Errorf("ERR Unrecognized XNACK option '%s'", quote(c.Args[i]))
		}
	}
	if err == nil && r.ids == nil {
		err = engine.Error("ERR syntax error, expected IDS keyword")
	}
	return err
}

func xnack(c *engine.Call) error {
	g, err := openGroup(c, engine.ForWrite)
	if err != nil {
		return err
	}
	var r release
	if err := r.parse(c); err != nil {
		return err
	}
	var room fewIDs
	ids, err := room.parse(r.ids)
	if err != nil {
		return err
	}
	released := 0
	for _, id := range ids {
		p, pending := g.Find(id)
		if !pending && (!r.force || !g.stream.Has(id)) {
			continue
		}
		if r.deliveries >= 0 {
			p.Deliveries = uint64(r.deliveries)
		} else if r.uncount && p.Deliveries > 0 {
			p.Deliveries--
		}
		g.setPending(stream.Pending{ID: id, Deliveries: p.Deliveries})
		g.key.Amended()
		released++
	}
	c.Reply.Int(released)
	return nil
}

// A listing is the long form of XPENDING.
type listing struct {
	low, high      stream.ID
	minIdle, count int64
	rest           [][]byte // the consumer, if any
}

func (l *listing) parse(c *engine.Call) (err error) {
	i := 3
	if len(c.Args) < 6 || len(c.Args) > 9 {
		return engine.ErrSyntax
	}
	if c.Is(i, "idle") {
		if l.minIdle, err = c.Int(i + 1); err != nil {
			return err
		}
		if i += 2; len(c.Args) < i+3 {
			return engine.ErrSyntax
		}
	}
	if l.count, err = c.Int(i + 2); err != nil {
		return err
	}
	l.rest = c.Args[i+3:]
	l.low, l.high, err = parseRange(c.Args[i], c.Args[i+1])
	return err
}

func xpending(c *engine.Call) error {
	var l listing
	summary := len(c.Args) == 3
	if !summary {
		if err := l.parse(c); err != nil {
			return err
		}
	}
	g, err := openGroup(c, engine.ForRead)
	switch {
	case err != nil:
		return err
	case summary:
		writeSummary(c.Reply, g.Group)
	default:
		l.write(c, g.Group)
	}
	return nil
}

func writeSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	if w.Int(g.PendingCount()); g.PendingCount() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	low, high := g.PendingBounds()
	writeID(w, low)
	writeID(w, high)
	owners := g.Owners()
	w.Array(len(owners))
	for _, consumer := range owners {
		w.Array(2)
		w.String(consumer.Name)
		w.BulkInt(int64(consumer.PendingCount()))
	}
}

func (l *listing) write(c *engine.Call, g *stream.Group) {
	var owner *stream.Consumer
	if len(l.rest) > 0 {
		if owner = g.Consumer(l.rest[0]); owner == nil {
			l.count = 0
		}
	}
	start, n := c.Reply.Mark(), 0
	g.Ascend(owner, l.low, func(p stream.Pending) bool {
		if int64(n) >= l.count || l.high.Less(p.ID) {
			return false
		}
		idle := max(c.Now-p.DeliveredAt, 0)
		if p.Owner == nil {
			idle = stream.Unknown
		} else if idle < l.minIdle {
			return true
		}
		writePending(c.Reply, p, idle)
		n++
		return true
	})
	c.Reply.ArrayAt(start, n)
}

// writePending writes a pending entry with its owner and a time.
func writePending(w *resp.Writer, p stream.Pending, millis int64) {
	w.Array(4)
	if writeID(w, p.ID); p.Owner == nil {
		w.String("")
	} else {
		w.String(p.Owner.Name)
	}
	w.Int64(millis)
	w.Int64(int64(p.Deliveries))
}
