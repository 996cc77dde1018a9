package setcmd

import (
	"cmp"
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
		if err := c.Reserve(s.SampleBytes(n)); err != nil {
			return err
		}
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
		count, err = pop(c, s, 1)
	case count > 0 && count == s.Len():
		err = popAll(c, s)
	default:
		start := c.Reply.Mark()
		count, err = pop(c, s, count)
		c.Reply.SetAt(start, count)
	}
	if err != nil {
		return err
	}
	if count > 0 {
		k.ChangedElements(count, config.EventSet, "spop")
	}
	return nil
}

func popAll(c *engine.Call, s set.Set) error {
	replyAll(c, s)
	if err := c.Allowed(); err != nil {
		return err
	}
	s.Clear()
	c.Effect("DEL").Bytes(c.Args[1])
	return nil
}

// pop takes out n random members and writes them. The journal gets which they were.
// It asks for the memory that they take on average, and takes fewer if they turn out too long.
func pop(c *engine.Call, s set.Set, n int) (popped int, err error) {
	const membersPerEffect = 1024
	if n > 1 {
		bytes := n * (s.TypicalBytes() + len("$10\r\n\r\n"))
		if err := cmp.Or(c.ReserveReply(bytes), c.ReserveEffects(bytes+n/membersPerEffect*len(c.Args[1]))); err != nil {
			return 0, err
		}
	}
	var effect *engine.Record
	var digits value.Digits
	for ; popped < n; popped++ {
		member := s.Random().Bytes(&digits)
		if len(member) >= longMemberBytes {
			if err = cmp.Or(c.ReserveEffects(len(member)), c.ReservePart(len(member))); err != nil {
				break
			}
		}
		if popped%membersPerEffect == 0 {
			effect = c.Effect("SREM").Bytes(c.Args[1])
		}
		c.Reply.Bulk(member)
		effect.Bytes(member)
		s.Remove(member)
	}
	if popped > 0 {
		return popped, nil
	}
	return 0, err
}

const longMemberBytes = 1 << 10
