package streamcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/stream"
)

func xdel(c *engine.Call) error {
	k, s, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	if s == nil {
		c.Reply.Int(0)
		return nil
	}
	var room fewIDs
	ids, err := room.parse(c.Args[2:])
	if err != nil {
		return err
	}
	before := s.Len()
	for _, id := range ids {
		s.Delete(k.Heap(), id)
	}
	if s.Len() < before {
		k.Changed(config.EventStream, "xdel")
	}
	c.Reply.Int(before - s.Len())
	return nil
}

// What XDELEX and XACKDEL answer for each ID.
const (
	notFound        = -1
	deleted         = 1
	stillReferenced = 2
)

// parseIDList parses "IDS numids id..." at i, and returns the IDs as they were sent.
func parseIDList(c *engine.Call, i int, most int64, badCount, tooFew error) ([][]byte, error) {
	n, err := c.IntBetween(i+1, 1, most, badCount)
	if err != nil {
		return nil, err
	}
	if rest := c.Args[i+2:]; n <= int64(len(rest)) {
		return rest[:n], nil
	}
	return nil, tooFew
}

func parseDeletion(c *engine.Call, i int) (how stream.References, ids [][]byte, err error) {
	for hasReferences := false; i < len(c.Args) && err == nil; i++ {
		if given, ok := parseReferences(c.Args[i]); ok && !hasReferences {
			how, hasReferences = given, true
		} else if c.Is(i, "ids") && i+1 < len(c.Args) {
			ids, err = parseIDList(c, i, math.MaxInt64, engine.Error("ERR Number of IDs must be a positive integer"),
				engine.Error("ERR The `numids` parameter must match the number of arguments"))
			i += 1 + len(ids)
		} else {
			err = engine.ErrSyntax
		}
	}
	if err == nil && ids == nil {
		err = engine.Error("ERR IDS option is required")
	}
	return how, ids, err
}

func xdelex(c *engine.Call) error  { return deleteListed(c, false) }
func xackdel(c *engine.Call) error { return deleteListed(c, true) }

// deleteListed deletes entries. With acknowledge, it is only for those pending in the group in argument 2.
func deleteListed(c *engine.Call, acknowledge bool) error {
	intent, options := engine.ForWrite, 2
	if acknowledge {
		intent, options = readAndChange, 3
	}
	k, s, err := open(c, 1, intent)
	if err != nil {
		return err
	}
	g := group{key: k, stream: s}
	if acknowledge {
		g.Group = s.Group(c.Args[2])
	}
	how, texts, err := parseDeletion(c, options)
	if err != nil {
		return err
	}
	c.Reply.Array(len(texts))
	if s == nil || acknowledge && g.Group == nil {
		for range texts {
			c.Reply.Int(notFound)
		}
		return nil
	}
	var room fewIDs
	ids, err := room.parse(texts)
	if err != nil {
		return err
	}
	before := s.Len()
	for _, id := range ids {
		c.Reply.Int(g.deleteEntry(id, how))
	}
	if s.Len() < before {
		k.Changed(config.EventStream, "xdel")
	}
	return nil
}

// deleteEntry first acknowledges the entry, unless Group is nil.
func (g group) deleteEntry(id stream.ID, how stream.References) int {
	heap, acknowledge := g.key.Heap(), g.Group != nil
	if acknowledge && !g.Acknowledge(heap, id) {
		return notFound
	}
	if acknowledge || how == stream.DeleteReferences && g.stream.GroupCount() > 0 {
		g.key.Amended()
	}
	if !g.stream.Unreference(heap, id, how) {
		return stillReferenced
	}
	if g.stream.Delete(heap, id) || acknowledge {
		return deleted
	}
	return notFound
}
