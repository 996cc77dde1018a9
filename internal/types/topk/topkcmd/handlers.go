package topkcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
	"github.com/redstartdb/redstart/internal/types/topk"
)

func open(c *engine.Call, intent engine.Intent) (k *engine.Key, s topk.Sketch, err error) {
	k, err = sketchcmd.Existing(c, 1, intent, topk.Type, engine.Error("TopK: key does not exist"))
	if err == nil {
		s = topk.Of(&k.Cell)
	}
	return k, s, err
}

func parseReserve(c *engine.Call) (h topk.Header, size int, err error) {
	sizes, decay := [3]int64{0, 8, 7}, 0.9
	invalid := [3]error{engine.Error("TopK: invalid k"), engine.Error("TopK: invalid width"), engine.Error("TopK: invalid depth")}
	for i := range min(len(sizes), len(c.Args)-2) {
		if sizes[i], err = c.IntBetween(2+i, 1, math.MaxUint32, invalid[i]); err != nil {
			return h, 0, err
		}
	}
	if len(c.Args) == 6 {
		if decay, err = c.Float(5); err != nil || decay <= 0 || decay > 1 {
			return h, 0, engine.Error("TopK: invalid decay value. must be '<= 1' & '> 0'")
		}
	}
	h, size, ok := topk.NewHeader(uint64(sizes[0]), uint64(sizes[1]), uint64(sizes[2]), decay)
	if !ok {
		return h, 0, engine.Error("ERR Insufficient memory to create topk data structure")
	}
	return h, size, nil
}

func reserve(c *engine.Call) error {
	if len(c.Args) != 3 && len(c.Args) != 6 {
		return c.Command.ArityError()
	}
	k := c.Open(1, engine.ForWrite)
	if k.Exists() {
		return engine.Error("TopK: key already exists")
	}
	h, size, err := parseReserve(c)
	if err != nil {
		return err
	}
	if err := c.ReserveData(size); err != nil {
		return err
	}
	topk.Create(&k.Cell, h, size)
	sketchcmd.Changed(k)
	c.Reply.OK()
	return nil
}

const (
	maxIncrement = 100_000
	badIncrement = "TopK: increment must be an integer greater or equal to 0                            and smaller or equal to 100,000"
)

// adding returns the handler for items that stand alone, or with a step of 2 have increments.
// As in Redis, the items before a bad increment count and the others do not.
func adding(step int) engine.Handler {
	return func(c *engine.Call) error {
		if len(c.Args)%step != 0 {
			return c.Command.ArityError()
		}
		k, s, err := open(c, engine.ForWrite)
		if err != nil {
			return err
		}
		itemBytes := 0
		for _, arg := range c.Args[2:] {
			itemBytes += len(arg)
		}
		if err := c.ReserveData(s.Growth(itemBytes)); err != nil {
			return err
		}
		c.Reply.Array((len(c.Args) - 2) / step)
		n, valid := int64(1), true
		for i := 2; i < len(c.Args); i += step {
			if ahead := i + step*sketchcmd.Ahead; ahead < len(c.Args) {
				s.Prefetch(c.Args[ahead])
			}
			if step == 2 && valid {
				n, valid = number.ParseInt(c.Args[i+1])
				valid = valid && n >= 0 && n <= maxIncrement
			}
			if !valid {
				c.Reply.Error(badIncrement)
			} else if expelled := s.Add(c.Args[i], uint32(n), c.Reply.Bulk); !expelled {
				c.Reply.Null()
			}
		}
		sketchcmd.Changed(k)
		return nil
	}
}

func query(c *engine.Call) error {
	_, s, err := open(c, engine.ForRead)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, item := range c.Args[2:] {
		c.Reply.Bool(s.Has(item))
	}
	return nil
}

func count(c *engine.Call) error {
	_, s, err := open(c, engine.ForRead)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, item := range c.Args[2:] {
		c.Reply.Int64(int64(s.Count(item)))
	}
	return nil
}

func list(c *engine.Call) error {
	const option = "withcount" // Redis takes any start of it.
	withCount := len(c.Args) == 3
	switch {
	case len(c.Args) > 3:
		return c.Command.ArityError()
	case withCount && !c.Is(2, option[:min(len(option), len(c.Args[2]))]):
		return engine.Error("WITHCOUNT keyword expected")
	}
	_, s, err := open(c, engine.ForRead)
	if err != nil {
		return err
	}
	if err := c.Reserve(8 * s.K); err != nil {
		return err
	}
	ranking := s.Rank(make(topk.Ranking, 0, 64))
	c.Reply.Array(len(ranking) * (len(c.Args) - 1))
	for i := range ranking {
		item, count := s.Ranked(ranking, i)
		c.Reply.Bulk(item)
		if withCount {
			c.Reply.Int64(int64(count))
		}
	}
	return nil
}

func info(c *engine.Call) error {
	_, s, err := open(c, engine.ForRead)
	if err != nil {
		return err
	}
	c.Reply.Map(4)
	sketchcmd.Figure(c, "k", s.K)
	sketchcmd.Figure(c, "width", s.Width())
	sketchcmd.Figure(c, "depth", s.Depth)
	c.Reply.Status("decay")
	c.Reply.Float(s.Decay)
	return nil
}
