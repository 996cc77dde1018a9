package zsetcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// An end is where elements are popped from.
type end struct {
	highest bool
	name    string // of the plain command, and of the event
}

var (
	lowest  = end{false, "zpopmin"}
	highest = end{true, "zpopmax"}
)

func lenOf(k *engine.Key) int { return zset.Of(&k.Cell).Len() }

// take moves count elements, which the set has, into a list.
func (e end) take(k *engine.Key, count int, into list) error {
	if count == 0 {
		return nil
	}
	s, span := zset.Of(&k.Cell), zset.Span{To: count}
	if e.highest {
		span = zset.Span{From: s.Len() - count, To: s.Len()}
	}
	s.Walk(span, e.highest, into.add)
	if err := k.Call.Allowed(); err != nil {
		return err
	}
	s.RemoveSpan(span)
	k.Call.Effect(e.name).Bytes(k.Name()).Int(int64(count))
	k.Changed(config.EventSortedSet, e.name)
	return nil
}

func (e end) pop(c *engine.Call) error {
	count, err := c.PopCount()
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.ZSet)
	if err != nil {
		return err
	}
	if count = min(count, lenOf(k)); len(c.Args) == 3 {
		return e.take(k, count, startList(c.Reply, count, true))
	}
	c.Reply.Array(2 * count)
	return e.take(k, count, list{reply: c.Reply, withScores: true})
}

func (e end) blockingPop(c *engine.Call) error {
	last := len(c.Args) - 2
	timeout, err := c.TimeoutSeconds(last + 1)
	if err != nil {
		return err
	}
	k, err := c.WriteFirst(1, last, value.ZSet)
	if err != nil {
		return err
	}
	if k == nil {
		return c.Block(engine.Block{FirstKey: 1, LastKey: last, Type: value.ZSet, TimeoutMillis: timeout})
	}
	c.Reply.Array(3)
	c.Reply.Bulk(k.Name())
	return e.take(k, 1, list{reply: c.Reply, withScores: true})
}

// A multiPop is a parsed ZMPOP or BZMPOP.
type multiPop struct {
	engine.MultiPop
	end end
}

// parseMultiPop reads the arguments from the number of keys on, which is at an index.
func parseMultiPop(c *engine.Call, at int) (p multiPop, err error) {
	p.MultiPop, err = c.MultiPop(at, value.ZSet, "min", "max")
	if p.end = lowest; p.Back {
		p.end = highest
	}
	return p, err
}

// try pops from the first key that exists, and reports whether the command is over.
func (p *multiPop) try(c *engine.Call) (done bool, err error) {
	k, err := c.WriteFirst(p.FirstKey, p.LastKey, value.ZSet)
	if k == nil {
		return err != nil, err
	}
	count := min(p.Count, lenOf(k))
	c.Reply.Array(2)
	c.Reply.Bulk(k.Name())
	c.Reply.Array(count)
	return true, p.end.take(k, count, list{reply: c.Reply, withScores: true, nested: true})
}

func zmpop(c *engine.Call) error {
	p, err := parseMultiPop(c, 1)
	if err != nil {
		return err
	}
	if done, err := p.try(c); done {
		return err
	}
	c.Reply.NullArray()
	return nil
}

func bzmpop(c *engine.Call) error {
	p, err := parseMultiPop(c, 2)
	if err != nil {
		return err
	}
	if p.TimeoutMillis, err = c.TimeoutSeconds(1); err != nil {
		return err
	}
	if done, err := p.try(c); done {
		return err
	}
	return c.Block(p.Block)
}
