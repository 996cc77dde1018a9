package setcmd

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/str/hll"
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

// counting returns the handler of SINTERCARD, SUNIONCARD or SDIFFCARD.
func counting(op set.Op) engine.Handler {
	return func(c *engine.Call) error {
		keys, err := c.KeyCount(1)
		if err != nil {
			return err
		}
		if keys > len(c.Args)-2 {
			return engine.Error("ERR Number of keys can't be greater than number of args")
		}
		limit, approximate, err := parseCounting(c, 2+keys, op)
		if err != nil {
			return err
		}
		sets, err := readSets(c, 2, 2+keys)
		if err != nil {
			return err
		}
		if approximate {
			c.Reply.Int(estimateUnion(sets, limit))
			return nil
		}
		c.Reply.Int(op.Count(sets, c.Allowance(), limit))
		return c.Allowed()
	}
}

func parseCounting(c *engine.Call, i int, op set.Op) (limit int, approximate bool, err error) {
	given := int64(0)
	for ; i < len(c.Args) && err == nil; i++ {
		switch {
		case op == set.Union && c.Is(i, "approx"):
			approximate = true
		case c.Is(i, "limit") && i+1 < len(c.Args):
			i++
			given, err = c.IntBetween(i, 0, math.MaxInt64, engine.Error("ERR LIMIT can't be negative"))
		default:
			err = engine.ErrSyntax
		}
	}
	return cmp.Or(int(given), math.MaxInt), approximate, err
}

// estimateUnion takes a constant amount of memory.
func estimateUnion(sets []set.Set, limit int) int {
	if slices.ContainsFunc(sets, func(s set.Set) bool { return s.Len() >= limit }) {
		return limit
	}
	var union hll.Union
	var digits value.Digits
	for _, s := range sets {
		for member := range s.All {
			union.AddElement(member.Bytes(&digits))
		}
	}
	return min(int(union.Count()), limit)
}
