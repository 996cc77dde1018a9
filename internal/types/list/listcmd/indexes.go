package listcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/list"
)

func replyElement(c *engine.Call, e value.Element) {
	if e.IsInt {
		c.Reply.BulkInt(e.Int)
	} else {
		c.Reply.StoredBulk(e.Text)
	}
}

func replyElements(c *engine.Call, l list.List, from list.End, skip, n int) {
	var room [32][]byte
	for r := l.Read(from, skip, n); r.Len() > 0; {
		replyElement(c, r.Next())
		if texts := r.ShortTexts(room[:]); len(texts) > 0 {
			c.Reply.Bulks(texts)
		}
	}
}

func llen(c *engine.Call) error {
	k, err := c.Read(1, value.List)
	if err != nil {
		return err
	}
	c.Reply.Int(list.Of(&k.Cell).Len())
	return nil
}

// fromHead turns an index that may count from the tail into one that counts from the head.
func fromHead(index int64, length int) int {
	if index < 0 {
		return int(index) + length
	}
	return int(index)
}

func lindex(c *engine.Call) error {
	k, err := c.Read(1, value.List)
	if err != nil {
		return err
	}
	index, err := c.Int(2)
	if err != nil && k.Exists() {
		return err
	}
	l := list.Of(&k.Cell)
	if i := fromHead(index, l.Len()); i >= 0 && i < l.Len() {
		replyElement(c, l.At(list.Left, i))
	} else {
		c.Reply.Null()
	}
	return nil
}

func lset(c *engine.Call) error {
	k, err := c.Write(1, value.List)
	if err != nil {
		return err
	}
	if !k.Exists() {
		return engine.ErrNoSuchKey
	}
	index, err := c.Int(2)
	if err != nil {
		return err
	}
	l := list.Of(&k.Cell)
	i := fromHead(index, l.Len())
	if i < 0 || i >= l.Len() {
		return engine.Error("ERR index out of range")
	}
	l.Set(i, c.Args[3])
	k.Changed(config.EventList, "lset")
	c.Reply.OK()
	return nil
}

// bounds are the first and last index of a range, as they were given.
type bounds struct{ start, stop int64 }

func parseBounds(c *engine.Call) (b bounds, err error) {
	if b.start, err = c.Int(2); err == nil {
		b.stop, err = c.Int(3)
	}
	return b, err
}

// within returns how many elements of a list lie before the range, and how many in it.
func (b bounds) within(length int) (before, n int) {
	before = min(max(fromHead(b.start, length), 0), length)
	last := min(max(fromHead(b.stop, length), before-1), length-1)
	return before, last + 1 - before
}

func lrange(c *engine.Call) error {
	b, err := parseBounds(c)
	if err != nil {
		return err
	}
	k, err := c.Read(1, value.List)
	if err != nil {
		return err
	}
	l := list.Of(&k.Cell)
	before, n := b.within(l.Len())
	c.Reply.Array(n)
	replyElements(c, l, list.Left, before, n)
	return nil
}

func ltrim(c *engine.Call) error {
	b, err := parseBounds(c)
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.List)
	if err != nil {
		return err
	}
	if k.Exists() {
		l := list.Of(&k.Cell)
		length := l.Len()
		before, n := b.within(length)
		l.Trim(before, length-before-n)
		k.ChangedElements(length-n, config.EventList, "ltrim") // As on Redis, even if nothing went.
	}
	c.Reply.OK()
	return nil
}

func linsert(c *engine.Call) error {
	after := c.Is(2, "after")
	if !after && !c.Is(2, "before") {
		return engine.ErrSyntax
	}
	k, err := c.Write(1, value.List)
	if err != nil {
		return err
	}
	l, index := list.Of(&k.Cell), -1
	l.Find(list.Left, c.Args[3], math.MaxInt, func(i int) bool {
		index = i
		return false
	})
	if index < 0 && k.Exists() {
		c.Reply.Int(-1)
		return nil
	}
	if index >= 0 {
		if after {
			index++
		}
		l.Insert(index, c.Args[4])
		k.Changed(config.EventList, "linsert")
	}
	c.Reply.Int(l.Len())
	return nil
}

// parseSigned parses argument i as a number whose sign says from which end to count.
func parseSigned(c *engine.Call, i int) (from list.End, n int, err error) {
	signed, err := c.IntBetween(i, -math.MaxInt64, math.MaxInt64, nil)
	if signed < 0 {
		return list.Right, int(-signed), err
	}
	return list.Left, int(signed), err
}

// orNoLimit reads a limit of zero as none.
func orNoLimit(limit int) int {
	if limit == 0 {
		return math.MaxInt
	}
	return limit
}

func lrem(c *engine.Call) error {
	from, limit, err := parseSigned(c, 2)
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.List)
	if err != nil {
		return err
	}
	removed := list.Of(&k.Cell).Remove(from, c.Args[3], orNoLimit(limit))
	if removed > 0 {
		k.ChangedElements(removed, config.EventList, "lrem")
	}
	c.Reply.Int(removed)
	return nil
}

// A search holds the options of LPOS.
type search struct {
	from          list.End
	rank          int
	count, maxLen int64
	counted       bool
}

func parseSearch(c *engine.Call) (s search, err error) {
	s.rank, s.count = 1, 1
	for i := 3; i < len(c.Args) && err == nil; i += 2 {
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "rank"):
			if s.from, s.rank, err = parseSigned(c, i+1); err == nil && s.rank == 0 {
				err = engine.Error("ERR RANK can't be zero: use 1 to start from the first match, " +
					"2 from the second ... or use negative to start from the end of the list")
			}
		case hasValue && c.Is(i, "count"):
			s.count, err = c.IntBetween(i+1, 0, math.MaxInt64, engine.Error("ERR COUNT can't be negative"))
			s.counted = true
		case hasValue && c.Is(i, "maxlen"):
			s.maxLen, err = c.IntBetween(i+1, 0, math.MaxInt64, engine.Error("ERR MAXLEN can't be negative"))
		default:
			err = engine.ErrSyntax
		}
	}
	return s, err
}

func lpos(c *engine.Call) error {
	s, err := parseSearch(c)
	if err != nil {
		return err
	}
	k, err := c.Read(1, value.List)
	if err != nil {
		return err
	}
	l, start, found := list.Of(&k.Cell), c.Reply.Mark(), 0
	l.Find(s.from, c.Args[2], orNoLimit(int(s.maxLen)), func(i int) bool {
		if s.rank--; s.rank > 0 {
			return true
		}
		if s.from == list.Right {
			i = l.Len() - 1 - i
		}
		c.Reply.Int(i)
		found++
		return found != int(s.count)
	})
	if s.counted {
		c.Reply.ArrayAt(start, found)
	} else if found == 0 {
		c.Reply.Null()
	}
	return nil
}
