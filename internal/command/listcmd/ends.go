package listcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/value"
	"github.com/redstartdb/redstart/internal/value/list"
)

func parseSide(c *engine.Call, i int) (*side, error) {
	switch {
	case c.Is(i, "left"):
		return left, nil
	case c.Is(i, "right"):
		return right, nil
	}
	return nil, engine.ErrSyntax
}

func push(c *engine.Call, s *side, create bool) error {
	k, err := c.Write(1, value.List)
	if err != nil {
		return err
	}
	l := list.Of(&k.Cell)
	if create || k.Exists() {
		for _, element := range c.Args[2:] {
			l.Push(s.end, element)
		}
		k.Changed(config.EventList, s.push)
	}
	c.Reply.Int(l.Len())
	return nil
}

// take removes n elements, which must exist, and writes them.
func take(k *engine.Key, s *side, n int) {
	if n == 0 {
		return
	}
	l := list.Of(&k.Cell)
	replyElements(k.Call, l, s.end, 0, n)
	l.Drop(s.end, n)
	k.Changed(config.EventList, s.pop)
}

// takeArray is take for up to n elements, as an array. It returns how many there were.
func takeArray(k *engine.Key, s *side, n int) int {
	n = min(n, list.Of(&k.Cell).Len())
	k.Call.Reply.Array(n)
	take(k, s, n)
	return n
}

func pop(c *engine.Call, s *side) (err error) {
	counted, count := len(c.Args) == 3, 0
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	if counted {
		if count, err = c.Count(2); err != nil {
			return err
		}
	}
	switch k, err := c.Write(1, value.List); {
	case err != nil:
		return err
	case counted && k.Exists():
		takeArray(k, s, count)
	case counted:
		c.Reply.NullArray()
	case k.Exists():
		take(k, s, 1)
	default:
		c.Reply.Null()
	}
	return nil
}

// openFirst opens the first of the arguments from first to last that holds a list, and starts
// a reply with its name. It returns nil if there is none.
func openFirst(c *engine.Call, first, last int) (*engine.Key, error) {
	for i := first; i <= last; i++ {
		k, err := c.Write(i, value.List)
		if err != nil {
			return nil, err
		}
		if k.Exists() {
			c.Reply.Array(2)
			c.Reply.Bulk(k.Name())
			return k, nil
		}
		k.Close()
	}
	return nil, nil
}

func await(c *engine.Call, first, last int, timeoutMillis int64) error {
	return c.Block(engine.Block{FirstKey: first, LastKey: last, Type: value.List, TimeoutMillis: timeoutMillis})
}

func blockingPop(c *engine.Call, s *side) error {
	last := len(c.Args) - 2
	timeout, err := c.TimeoutSeconds(last + 1)
	if err != nil {
		return err
	}
	k, err := openFirst(c, 1, last)
	if err != nil {
		return err
	}
	if k == nil {
		return await(c, 1, last, timeout)
	}
	take(k, s, 1)
	c.Effect(s.pop).Bytes(k.Name())
	return nil
}

// multiPop is LMPOP and BLMPOP, whose number of keys is argument at.
func multiPop(c *engine.Call, at int) error {
	last, s, count, err := parseMultiPop(c, at)
	if err != nil {
		return err
	}
	var timeout int64
	blocking := c.Flags.Has(engine.Blocking)
	if blocking {
		if timeout, err = c.TimeoutSeconds(1); err != nil {
			return err
		}
	}
	switch k, err := openFirst(c, at+1, last); {
	case err != nil:
		return err
	case k != nil:
		count = takeArray(k, s, count)
		c.Effect(s.pop).Bytes(k.Name()).Int(int64(count))
	case blocking:
		return await(c, at+1, last, timeout)
	default:
		c.Reply.NullArray()
	}
	return nil
}

func parseMultiPop(c *engine.Call, at int) (lastKey int, s *side, count int, err error) {
	keys, err := c.IntBetween(at, 1, math.MaxInt64, engine.Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return 0, nil, 0, err
	}
	lastKey = at + int(min(keys, int64(len(c.Args))))
	if s, err = parseSide(c, lastKey+1); err != nil {
		return 0, nil, 0, err
	}
	next, n := lastKey+2, int64(1)
	if c.Is(next, "count") && next+1 < len(c.Args) {
		n, err = c.IntBetween(next+1, 1, math.MaxInt64, engine.Error("ERR count should be greater than 0"))
		next += 2
	}
	if err == nil && next < len(c.Args) {
		err = engine.ErrSyntax
	}
	return lastKey, s, int(n), err
}

func rpoplpush(c *engine.Call) error { return move(c, right, left) }

func lmove(c *engine.Call) error {
	from, err := parseSide(c, 3)
	if err != nil {
		return err
	}
	to, err := parseSide(c, 4)
	if err != nil {
		return err
	}
	return move(c, from, to)
}

// move is all four commands that move an element. The blocking ones end with a timeout.
func move(c *engine.Call, from, to *side) (err error) {
	var timeout int64
	blocking := c.Flags.Has(engine.Blocking)
	if blocking {
		if timeout, err = c.TimeoutSeconds(len(c.Args) - 1); err != nil {
			return err
		}
	}
	source, err := c.Write(1, value.List)
	switch {
	case err != nil:
		return err
	case source.Exists():
		return moveFrom(source, from, to)
	case blocking && c.CanBlock():
		return await(c, 1, 1, timeout)
	}
	c.Reply.Null()
	return nil
}

func moveFrom(source *engine.Key, from, to *side) (err error) {
	c, destination := source.Call, source
	if string(c.Args[1]) != string(c.Args[2]) {
		if destination, err = c.Write(2, value.List); err != nil {
			return err
		}
	}
	var room [128]byte
	element := list.Of(&source.Cell).At(from.end, 0).Append(room[:0])
	list.Of(&source.Cell).Drop(from.end, 1)
	list.Of(&destination.Cell).Push(to.end, element)
	destination.Changed(config.EventList, to.push)
	source.Changed(config.EventList, from.pop)
	c.Reply.Bulk(element)
	c.Effect("LMOVE").Bytes(c.Args[1], c.Args[2]).String(from.word).String(to.word)
	return nil
}
