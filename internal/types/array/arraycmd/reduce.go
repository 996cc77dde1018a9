package arraycmd

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/array"
)

// A reduction is an operation of AROP. It writes the reply.
type reduction struct {
	name string
	run  func(c *engine.Call, a array.Array, span array.Span)
}

var reductions = []reduction{
	{"sum", sum},
	{"min", extreme(false)},
	{"max", extreme(true)},
	{"and", bitwise(func(x, y int64) int64 { return x & y })},
	{"or", bitwise(func(x, y int64) int64 { return x | y })},
	{"xor", bitwise(func(x, y int64) int64 { return x ^ y })},
	{"match", countEqual},
	{"used", countUsed},
}

func arop(c *engine.Call) error {
	span, err := parseSpan(c.Args)
	if err != nil {
		return err
	}
	for _, r := range reductions {
		switch {
		case !c.Is(4, r.name):
			continue
		case r.name == "match" && len(c.Args) != 6:
			return engine.Error("ERR MATCH requires a value argument")
		case r.name != "match" && len(c.Args) != 5:
			return c.Command.ArityError()
		}
		a, err := read(c)
		if err == nil {
			r.run(c, a, span)
		}
		return err
	}
	return engine.Error("ERR unknown operation")
}

// A total adds as long doubles would. Integers are exact in those, so it adds them as they are while it can.
type total struct {
	whole          int64
	rounded        number.LongDouble
	found, inexact bool
	isNotANumber   bool
}

func (t *total) add(_ uint64, e array.Element) bool {
	if !t.inexact {
		if n, ok := e.Int(); ok && (t.whole+n > t.whole) == (n > 0) {
			t.whole, t.found = t.whole+n, true
			return true
		}
	}
	x, ok := e.Number()
	switch {
	case !ok:
		return true
	case !t.found:
		t.rounded = x
	default:
		t.rounded, ok = t.value().Sum(x)
	}
	t.found, t.inexact, t.isNotANumber = true, true, !ok
	return ok
}

func (t *total) value() number.LongDouble {
	if t.inexact {
		return t.rounded
	}
	return number.LongDoubleOfInt(t.whole)
}

func sum(c *engine.Call, a array.Array, span array.Span) {
	var t total
	a.Walk(span.Start, span.End, t.add)
	if t.isNotANumber {
		c.Reply.String("nan")
	} else {
		writeNumber(c, t.value(), t.found)
	}
}

func writeNumber(c *engine.Call, x number.LongDouble, found bool) {
	if !found {
		c.Reply.Null()
		return
	}
	var digits [32]byte
	c.Reply.Bulk(number.AppendSignificant(digits[:0], x))
}

func extreme(highest bool) func(*engine.Call, array.Array, array.Span) {
	return func(c *engine.Call, a array.Array, span array.Span) {
		var best number.LongDouble
		found, bestNearest := false, math.NaN()
		a.Walk(span.Start, span.End, func(_ uint64, e array.Element) bool {
			// Rounding keeps the order, so most elements are ruled out as doubles.
			nearest, quick := e.Nearest()
			if !quick {
				nearest = math.NaN()
			} else if highest && nearest < bestNearest || !highest && nearest > bestNearest {
				return true
			}
			if x, ok := e.Number(); ok && (!found || highest && best.Less(x) || !highest && x.Less(best)) {
				best, bestNearest, found = x, nearest, true
			}
			return true
		})
		writeNumber(c, best, found)
	}
}

func bitwise(combine func(x, y int64) int64) func(*engine.Call, array.Array, array.Span) {
	return func(c *engine.Call, a array.Array, span array.Span) {
		result, found := int64(0), false
		a.Walk(span.Start, span.End, func(_ uint64, e array.Element) bool {
			n, ok := e.Truncated()
			if ok && found {
				result = combine(result, n)
			} else if ok {
				result, found = n, true
			}
			return true
		})
		if found {
			c.Reply.Int64(result)
		} else {
			c.Reply.Null()
		}
	}
}

func countEqual(c *engine.Call, a array.Array, span array.Span) {
	var digits array.Digits
	wanted, count := c.Args[5], 0
	wantedInt, wantsInt := number.ParseInt(wanted)
	a.Walk(span.Start, span.End, func(_ uint64, e array.Element) bool {
		if n, isInt := e.Int(); isInt && wantsInt && n == wantedInt || !isInt && !wantsInt && bytes.Equal(e.Text(&digits), wanted) {
			count++
		}
		return true
	})
	c.Reply.Int(count)
}

func countUsed(c *engine.Call, a array.Array, span array.Span) {
	c.Reply.Int(a.CountBetween(min(span.Start, span.End), max(span.Start, span.End)))
}
