package stringcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

// floatText is room for the text of an everyday long double.
type floatText [48]byte

func incr(c *engine.Call) error { return add(c, 1) }
func decr(c *engine.Call) error { return add(c, -1) }

func incrby(c *engine.Call) error {
	n, err := c.Int(2)
	if err != nil {
		return err
	}
	return add(c, n)
}

func decrby(c *engine.Call) error {
	n, err := c.Int(2)
	if err != nil {
		return err
	}
	if n == math.MinInt64 {
		return engine.Error("ERR decrement would overflow")
	}
	return add(c, -n)
}

func add(c *engine.Call, increment int64) error {
	k, n, err := openInt(c)
	if err != nil {
		return err
	}
	sum := n + increment
	if (sum < n) != (increment < 0) {
		return engine.ErrOverflow
	}
	str.Of(&k.Cell).SetInt(sum, k.ExpireAt())
	k.Changed(config.EventString, "incrby")
	c.Reply.Int64(sum)
	return nil
}

func openInt(c *engine.Call) (*engine.Key, int64, error) {
	k, err := c.Write(1, value.String)
	if err != nil {
		return nil, 0, err
	}
	n, ok := str.Of(&k.Cell).Int()
	if !ok {
		return nil, 0, engine.ErrNotInteger
	}
	return k, n, nil
}

func openFloat(c *engine.Call) (k *engine.Key, x number.LongDouble, err error) {
	if k, err = c.Write(1, value.String); err != nil || !k.Exists() {
		return k, x, err
	}
	x, ok := number.ParseLongDouble(str.Of(&k.Cell).Bytes(new(value.Digits)))
	if !ok {
		err = engine.ErrNotFloat
	}
	return k, x, err
}

func incrbyfloat(c *engine.Call) error {
	k, x, err := openFloat(c)
	if err != nil {
		return err
	}
	increment, ok := number.ParseLongDouble(c.Args[2])
	if !ok {
		return engine.ErrNotFloat
	}
	sum, finite := x.Add(increment)
	if !finite {
		return engine.Error("ERR increment would produce NaN or Infinity")
	}
	text := number.AppendLongDouble(new(floatText)[:0], sum)
	str.Of(&k.Cell).Set(text, k.ExpireAt())
	k.Changed(config.EventString, "incrbyfloat")
	recordSet(k, text) // A replica may be a Redis whose long double differs.
	c.Reply.Bulk(text)
	return nil
}
