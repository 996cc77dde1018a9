package hashcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// readFields opens the key to read the fields that all further arguments name.
func readFields(c *engine.Call) (hash.Hash, error) {
	k, err := c.Read(1, value.Hash)
	if err != nil {
		return hash.Hash{}, err
	}
	expireFields(k, c.Args[2:], 1)
	return fieldsOf(k), nil
}

func replyValue(c *engine.Call, content hash.Content) {
	if content == nil {
		c.Reply.Null()
	} else if content.IsID() {
		c.Reply.Bulk(content.SpellID(new(dict.Room)))
	} else if text, n, isInt := content.Parts(); isInt {
		c.Reply.BulkInt(n)
	} else {
		c.Reply.StoredBulk(text)
	}
}

func hget(c *engine.Call) error {
	h, err := readFields(c)
	if err == nil {
		replyValue(c, h.Get(c.Args[2]))
	}
	return err
}

func hmget(c *engine.Call) error {
	h, err := readFields(c)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, name := range c.Args[2:] {
		replyValue(c, h.Get(name))
	}
	return nil
}

func hexists(c *engine.Call) error {
	h, err := readFields(c)
	if err == nil {
		c.Reply.Flag(h.Get(c.Args[2]) != nil)
	}
	return err
}

func hstrlen(c *engine.Call) error {
	h, err := readFields(c)
	if err != nil {
		return err
	}
	length := 0
	if content := h.Get(c.Args[2]); content != nil {
		length = content.Value().Len()
	}
	c.Reply.Int(length)
	return nil
}

func hlen(c *engine.Call) error {
	h, err := readFields(c)
	if err == nil {
		c.Reply.Int(h.Len())
	}
	return err
}

func hgetall(c *engine.Call) error { return list(c, true, true) }
func hkeys(c *engine.Call) error   { return list(c, true, false) }
func hvals(c *engine.Call) error   { return list(c, false, true) }

func list(c *engine.Call, names, values bool) error {
	h, err := readFields(c)
	if err != nil {
		return err
	}
	if n := h.VisibleLen(); names && values {
		c.Reply.Map(n)
	} else {
		c.Reply.Array(n)
	}
	for name, content := range h.Skim {
		if names {
			c.Reply.Bulk(name)
		}
		if values {
			replyValue(c, content)
		}
	}
	return nil
}

func hscan(c *engine.Call) error {
	scan, err := c.ScanCursor(2)
	if err != nil {
		return err
	}
	k, err := c.Read(1, value.Hash)
	if err != nil {
		return err
	}
	valuesEach := 2
	noValues := func(i int) (taken int, err error) {
		if valuesEach = 1; !c.Is(i, "novalues") {
			return 0, engine.ErrSyntax
		}
		return 1, nil
	}
	if k.Exists() {
		if err := c.ScanOptions(&scan, 3, noValues); err != nil {
			return err
		}
	}
	start, written := c.Reply.Mark(), 0
	next := fieldsOf(k).Scan(scan.Cursor, scan.Count, func(name []byte, content hash.Content) {
		if scan.Matches(name) {
			if c.Reply.Bulk(name); valuesEach == 2 {
				replyValue(c, content)
			}
			written += valuesEach
		}
	})
	c.ReplyScan(start, next, written)
	return nil
}

func hrandfield(c *engine.Call) (err error) {
	count, withValues := int64(1), len(c.Args) == 4
	if len(c.Args) > 2 {
		count, err = c.IntBetween(2, -math.MaxInt64, math.MaxInt64, nil)
	}
	picks := int(max(count, -count))
	switch {
	case err != nil:
		return err
	case len(c.Args) > 4, withValues && !c.Is(3, "withvalues"):
		return engine.ErrSyntax
	case withValues && picks > math.MaxInt64/2:
		return engine.ErrOutOfRange
	}
	k, err := c.Read(1, value.Hash)
	if err != nil {
		return err
	}
	k.ExpireDueFields(math.MaxInt)
	if err := c.Reserve(fieldsOf(k).SamplerBytes(picks)); err != nil {
		return err
	}
	switch s := fieldsOf(k).Sampler(picks); {
	case len(c.Args) > 2:
		return replyPicks(c, s, picks, count < 0, withValues)
	case s.Len() == 0:
		c.Reply.Null()
	default:
		name, _ := s.Pick()
		c.Reply.Bulk(name)
	}
	return nil
}

func replyPicks(c *engine.Call, s hash.Sampler, picks int, mayRepeat, withValues bool) error {
	valuesEach := 1
	if withValues && !c.Reply.RESP3 {
		valuesEach = 2
	}
	write := func(name []byte, content hash.Content) {
		if withValues && c.Reply.RESP3 {
			c.Reply.Array(2)
		}
		if c.Reply.Bulk(name); withValues {
			replyValue(c, content)
		}
	}
	if mayRepeat && s.Len() > 0 {
		return c.ReplyDraws(picks, valuesEach, func() { write(s.Pick()) })
	}
	picks = min(picks, s.Len())
	c.Reply.Array(picks * valuesEach)
	s.PickDistinct(picks, write)
	return nil
}
