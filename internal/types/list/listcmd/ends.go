package listcmd

import (
	"cmp"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/list"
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
		k.ChangedElements(len(c.Args)-2, config.EventList, s.push)
	}
	c.Reply.Int(l.Len())
	return nil
}

// take removes n elements, which must exist, and writes them.
func take(k *engine.Key, s *side, n int) error {
	if n == 0 {
		return nil
	}
	l := list.Of(&k.Cell)
	replyElements(k.Call, l, s.end, 0, n)
	if err := k.Call.Allowed(); err != nil {
		return err
	}
	l.Drop(s.end, n)
	k.ChangedElements(n, config.EventList, s.pop)
	return nil
}

// takeArray is take for up to n elements, as an array. It returns how many there were.
func takeArray(k *engine.Key, s *side, n int) (int, error) {
	n = min(n, list.Of(&k.Cell).Len())
	k.Call.Reply.Array(n)
	return n, take(k, s, n)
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
		_, err = takeArray(k, s, count)
		return err
	case counted:
		c.Reply.NullArray()
	case k.Exists():
		return take(k, s, 1)
	default:
		c.Reply.Null()
	}
	return nil
}

// startPair starts the reply of a pop that had a choice of keys.
func startPair(k *engine.Key) {
	k.Call.Reply.Array(2)
	k.Call.Reply.Bulk(k.Name())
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
	k, err := c.WriteFirst(1, last, value.List)
	if err != nil {
		return err
	}
	if k == nil {
		return await(c, 1, last, timeout)
	}
	startPair(k)
	if err := take(k, s, 1); err != nil {
		return err
	}
	c.Effect(s.pop).Bytes(k.Name())
	return nil
}

// multiPop is LMPOP and BLMPOP, whose number of keys is argument at.
func multiPop(c *engine.Call, at int) error {
	p, err := c.MultiPop(at, value.List, "left", "right")
	blocking := c.Flags.Has(engine.Blocking)
	if err == nil && blocking {
		p.TimeoutMillis, err = c.TimeoutSeconds(1)
	}
	if err != nil {
		return err
	}
	s := left
	if p.Back {
		s = right
	}
	switch k, err := c.WriteFirst(p.FirstKey, p.LastKey, value.List); {
	case err != nil:
		return err
	case k != nil:
		startPair(k)
		taken, err := takeArray(k, s, p.Count)
		if err != nil {
			return err
		}
		c.Effect(s.pop).Bytes(k.Name()).Int(int64(taken))
	case blocking:
		return c.Block(p.Block)
	default:
		c.Reply.NullArray()
	}
	return nil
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
	moving := list.Of(&source.Cell).At(from.end, 0)
	if size := len(moving.Text); size > len(room) {
		if err := cmp.Or(c.Reserve(2*size), c.ReserveReply(size+resp.BulkFraming)); err != nil {
			return err
		}
	}
	element := moving.Append(room[:0])
	list.Of(&source.Cell).Drop(from.end, 1)
	list.Of(&destination.Cell).Push(to.end, element)
	destination.ChangedElements(0, config.EventList, to.push) // A move counts once.
	source.Changed(config.EventList, from.pop)
	c.Reply.Bulk(element)
	c.Effect("LMOVE").Bytes(c.Args[1], c.Args[2]).String(from.word).String(to.word)
	return nil
}
