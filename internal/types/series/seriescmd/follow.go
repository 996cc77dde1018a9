package seriescmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/series"
)

// A reading is the arguments of TS.READ.
type reading struct {
	timeout           int64
	fewest, most      int64
	from              int64
	fromLast, exclude bool
}

func (r *reading) parse(c *engine.Call) (err error) {
	r.most = math.MaxInt64
	for i := 3; i < len(c.Args) && err == nil; i += 2 {
		switch {
		case c.Is(i, "block") && i+2 < len(c.Args):
			i++
			if r.timeout, err = c.IntBetween(i, 0, math.MaxInt64, engine.Error("TSDB: BLOCK milliseconds must be a non-negative integer")); err == nil {
				r.fewest, err = c.IntBetween(i+1, 1, math.MaxInt64, engine.Error("TSDB: BLOCK min_count must be a positive integer"))
			}
		case c.Is(i, "max_count") && i+1 < len(c.Args):
			r.most, err = c.IntBetween(i+1, 1, math.MaxInt64, engine.Error("TSDB: MAX_COUNT must be a positive integer"))
		default:
			err = c.Command.ArityError()
		}
	}
	from, isTime := parseTime(c.Args[2])
	r.exclude = c.Is(2, "$")
	switch r.fromLast = r.exclude || c.Is(2, "+"); {
	case err != nil:
	case r.fewest > r.most:
		err = engine.Error("TSDB: BLOCK min_count must be <= MAX_COUNT")
	case isTime:
		r.from = from
	case !r.fromLast && !c.Is(2, "-"):
		err = engine.Error("TSDB: invalid timestamp")
	}
	return err
}

// readOn is TS.READ.
func readOn(c *engine.Call) error {
	var r reading
	if err := r.parse(c); err != nil {
		return err
	}
	_, s, err := open(c, 1, engine.ForRead)
	ended := s == nil && c.Origin == engine.FromWake // The key has gone, or nothing can follow.
	if err == errWrongType && !ended {
		return err
	}
	q := series.Query{From: r.from, To: series.MaxTime, Limit: int(r.most)}
	if s != nil && r.fromLast && s.Len() > 0 {
		if q.From = s.Last().Time; r.exclude && q.From == series.MaxTime {
			s, ended = nil, true
		} else if r.exclude {
			q.From++
		}
	}
	switch {
	case r.fewest > 0 && !ended && !c.TimedOut() && (s == nil || s.Count(q.From, q.To, int(r.fewest)) < int(r.fewest)):
		return awaitSamples(c, q.From, r.timeout)
	case s == nil:
		c.Reply.Array(0)
		return nil
	}
	return replyQuery(c.Reply, s, &q, series.NoSample)
}

// awaitSamples blocks with the start as a time, as + and $ stand for the moment at which the command came.
func awaitSamples(c *engine.Call, from, timeoutMillis int64) error {
	if !c.CanBlock() {
		return engine.Error("TSDB: blocking TS.READ (with BLOCK) is not allowed inside MULTI, EVAL, or a deny-blocking context")
	}
	sent := c.Args
	defer func() { c.Args = sent }()
	c.Args = slices.Clone(sent)
	c.Args[2] = number.AppendInt(nil, from)
	return c.Block(engine.Block{FirstKey: 1, LastKey: 1, Type: series.Type, WakeIfGone: true, TimeoutMillis: timeoutMillis, RunAtTimeout: true})
}
