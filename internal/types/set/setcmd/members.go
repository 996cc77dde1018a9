package setcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/set"
)

func prefetchMembers(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
	if cell.Type() == value.Set {
		set.Of(cell).Prefetch(hint, args[2:])
	}
	return false
}

func sadd(c *engine.Call) error { return changeMembers(c, set.Set.Add, "sadd") }
func srem(c *engine.Call) error { return changeMembers(c, set.Set.Remove, "srem") }

func changeMembers(c *engine.Call, change func(set.Set, []byte) bool, event string) error {
	k, err := c.Write(1, value.Set)
	if err != nil {
		return err
	}
	changed := 0
	for _, member := range c.Args[2:] {
		if change(set.Of(&k.Cell), member) {
			changed++
		}
	}
	if changed > 0 {
		k.ChangedElements(changed, config.EventSet, event)
	}
	c.Reply.Int(changed)
	return nil
}

func smove(c *engine.Call) error {
	source, err := c.Write(1, value.Set)
	destination, destinationErr := c.Write(2, value.Set)
	member := c.Args[3]
	switch {
	case err != nil:
		return err
	case !source.Exists():
		c.Reply.Int(0)
	case destinationErr != nil:
		return destinationErr
	case string(c.Args[1]) == string(c.Args[2]):
		c.Reply.Flag(set.Of(&source.Cell).Has(member))
	case !destination.Exists() && set.Of(&source.Cell).Len() > 1 && c.ReserveGrowth(0) != nil:
		return engine.ErrOutOfMemory // It would add a key.
	case !set.Of(&source.Cell).Remove(member):
		c.Reply.Int(0)
	default:
		source.Changed(config.EventSet, "srem")
		if set.Of(&destination.Cell).Add(member) {
			destination.Changed(config.EventSet, "sadd")
		}
		c.Reply.Int(1)
	}
	return nil
}

func scard(c *engine.Call) error {
	k, err := c.Read(1, value.Set)
	if err != nil {
		return err
	}
	c.Reply.Int(set.Of(&k.Cell).Len())
	return nil
}

func smismember(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return sismember(c)
}

func sismember(c *engine.Call) error {
	k, err := c.Read(1, value.Set)
	if err != nil {
		return err
	}
	for _, member := range c.Args[2:] {
		c.Reply.Flag(set.Of(&k.Cell).Has(member))
	}
	return nil
}

func smembers(c *engine.Call) error {
	k, err := c.Read(1, value.Set)
	if err != nil {
		return err
	}
	replyAll(c, set.Of(&k.Cell))
	return nil
}

func replyAll(c *engine.Call, s set.Set) {
	c.Reply.Set(s.Len())
	for member := range s.Skim {
		c.ReplyElement(member)
	}
}

func sscan(c *engine.Call) error {
	scan, err := c.ScanCursor(2)
	if err != nil {
		return err
	}
	k, err := c.Read(1, value.Set)
	if err != nil {
		return err
	}
	if k.Exists() {
		if err := c.ScanOptions(&scan, 3, nil); err != nil {
			return err
		}
	}
	var digits value.Digits
	start, n := c.Reply.Mark(), 0
	next := set.Of(&k.Cell).Scan(scan.Cursor, scan.Count, func(member value.Element) {
		if text := member.Bytes(&digits); scan.Matches(text) {
			c.Reply.Bulk(text)
			n++
		}
	})
	c.ReplyScan(start, next, n)
	return nil
}
