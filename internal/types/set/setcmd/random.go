package setcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/set"
)

func srandmember(c *engine.Call) (err error) {
	var count int64
	if len(c.Args) > 3 {
		return engine.ErrSyntax
	}
	if len(c.Args) == 3 {
		if count, err = c.IntBetween(2, -math.MaxInt64, math.MaxInt64, nil); err != nil {
			return err
		}
	}
	k, err := c.Read(1, value.Set)
	if err != nil {
		return err
	}
	switch s := set.Of(&k.Cell); {
	case len(c.Args) == 2 && !k.Exists():
		c.Reply.Null()
	case len(c.Args) == 2:
		c.ReplyElement(s.Random())
	case count < 0 && k.Exists():
		return c.ReplyDraws(int(-count), 1, func() { c.ReplyElement(s.Random()) })
	default:
		n := min(max(int(count), 0), s.Len())
		c.Reply.Array(n)
		s.Sample(n, c.ReplyElement)
	}
	return nil
}

func spop(c *engine.Call) error {
	count, err := c.PopCount()
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.Set)
	if err != nil {
		return err
	}
	s := set.Of(&k.Cell)
	switch count = min(count, s.Len()); {
	case len(c.Args) == 2 && count == 0:
		c.Reply.Null()
	case len(c.Args) == 2:
		pop(c, s, 1)
	case count > 0 && count == s.Len():
		replyAll(c, s)
		s.Clear()
		c.Effect("DEL").Bytes(c.Args[1])
	default:
		c.Reply.Set(count)
		pop(c, s, count)
	}
	if count > 0 {
		k.ChangedElements(count, config.EventSet, "spop")
	}
	return nil
}

// pop takes out n random members and writes them. The journal gets which they were.
func pop(c *engine.Call, s set.Set, n int) {
	const membersPerEffect = 1024
	var effect *engine.Record
	var digits value.Digits
	for i := range n {
		if i%membersPerEffect == 0 {
			effect = c.Effect("SREM").Bytes(c.Args[1])
		}
		member := s.Random().Bytes(&digits)
		c.Reply.Bulk(member)
		effect.Bytes(member)
		s.Remove(member)
	}
}
