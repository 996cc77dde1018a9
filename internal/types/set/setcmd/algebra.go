package setcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/set"
)

// readSets opens the arguments from first up to end.
func readSets(c *engine.Call, first, end int) ([]set.Set, error) {
	sets := make([]set.Set, 0, end-first)
	for i := first; i < end; i++ {
		k, err := c.Read(i, value.Set)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set.Of(&k.Cell))
	}
	return sets, nil
}

func combine(c *engine.Call, op set.Op) error {
	sets, err := readSets(c, 1, len(c.Args))
	if err != nil {
		return err
	}
	start, n := c.Reply.Mark(), 0
	op.Each(sets, c.Allowance(), func(member value.Element) {
		c.ReplyElement(member)
		n++
	})
	c.Reply.SetAt(start, n)
	return c.Allowed()
}

func combineAndStore(c *engine.Call, op set.Op) error {
	sets, err := readSets(c, 2, len(c.Args))
	if err != nil {
		return err
	}
	k := c.Open(1, engine.ForWrite)
	n, err := op.Store(&k.Cell, sets, c.Allowance(), func(bytes int) error {
		if err := c.Allowed(); err != nil {
			return err
		}
		return c.ReserveData(bytes)
	})
	if err != nil {
		return err
	}
	if n == 0 {
		k.Remove()
	} else {
		k.SetExpireAt(0)
		k.Replaced(config.EventSet, c.Command.Name)
	}
	c.Reply.Int(n)
	return nil
}

func sintercard(c *engine.Call) error {
	keys, err := c.KeyCount(1)
	if err != nil {
		return err
	}
	if keys > len(c.Args)-2 {
		return engine.Error("ERR Number of keys can't be greater than number of args")
	}
	end, limit := 2+keys, int64(0)
	for i := end; i < len(c.Args); i += 2 {
		if !c.Is(i, "limit") || i+1 == len(c.Args) {
			return engine.ErrSyntax
		}
		if limit, err = c.IntBetween(i+1, 0, math.MaxInt64, engine.Error("ERR LIMIT can't be negative")); err != nil {
			return err
		}
	}
	sets, err := readSets(c, 2, end)
	if err != nil {
		return err
	}
	if limit == 0 {
		limit = math.MaxInt
	}
	c.Reply.Int(set.CountCommon(sets, int(limit)))
	return nil
}
