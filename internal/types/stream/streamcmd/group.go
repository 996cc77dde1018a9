package streamcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/stream"
)

const errNoStream engine.Error = "ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

// prefetchGroups loads the first few groups of a stream.
func prefetchGroups(cell *value.Cell, _ [][]byte, hint *value.Hint) (again bool) {
	s := stream.Of(cell)
	return s != nil && s.PrefetchGroups(hint.Stage)
}

// parsePlace parses the options of XGROUP CREATE and SETID.
func parsePlace(c *engine.Call, creating bool) (entriesRead int64, makeStream bool, err error) {
	entriesRead = stream.Unknown
	for i := 5; i < len(c.Args) && err == nil; i++ {
		switch {
		case creating && c.Is(i, "mkstream"):
			makeStream = true
		case c.Is(i, "entriesread") && i+1 < len(c.Args):
			i++
			if entriesRead, err = c.Int(i); entriesRead < stream.Unknown {
				err = engine.Error("ERR value for ENTRIESREAD must be positive or -1")
			}
		default:
			err = c.SubcommandSyntaxError()
		}
	}
	return entriesRead, makeStream, err
}

// openManaged opens the stream of an XGROUP subcommand, and its group unless that is missing and may be.
func openManaged(c *engine.Call, mustExist bool) (group, error) {
	k, s, err := open(c, 2, engine.ForWrite)
	g := group{s.Group(c.Args[3]), k, s}
	switch {
	case err == nil && s == nil:
		err = errNoStream
	case err == nil && g.Group == nil && mustExist:
		err = errNoGroup(c)
	}
	return g, err
}

func xgroupCreate(c *engine.Call) error {
	entriesRead, makeStream, err := parsePlace(c, true)
	if err != nil {
		return err
	}
	g, err := openManaged(c, false)
	if err != nil && (err != errNoStream || !makeStream) {
		return err
	}
	if len(c.Args) > 8 {
		return c.SubcommandSyntaxError()
	}
	var id stream.ID
	if string(c.Args[4]) != "$" {
		if id, err = parseID(c.Args[4]); err != nil {
			return err
		}
	} else if g.stream != nil {
		id = g.stream.LastID
	}
	if g.Group != nil {
		return engine.Error("BUSYGROUP Consumer Group name already exists")
	}
	announce := g.key.Noted
	if g.stream == nil {
		g.stream, announce = create(g.key), g.key.Changed
	}
	g.stream.AddGroup(g.key.Heap(), string(c.Args[3]), id, min(entriesRead, int64(g.stream.EntriesAdded)))
	announce(config.EventStream, "xgroup-create")
	c.Reply.OK()
	return nil
}

func xgroupSetID(c *engine.Call) error {
	entriesRead, _, err := parsePlace(c, false)
	if err != nil {
		return err
	}
	g, err := openManaged(c, true)
	if err != nil {
		return err
	}
	if len(c.Args) > 7 {
		return c.SubcommandSyntaxError()
	}
	id := g.stream.LastID
	if string(c.Args[4]) != "$" {
		if id, err = parseBound(c.Args[4], 0); err != nil {
			return err
		}
	}
	g.LastID, g.EntriesRead = id, min(entriesRead, int64(g.stream.EntriesAdded))
	g.key.Noted(config.EventStream, "xgroup-setid")
	c.Reply.OK()
	return nil
}

func xgroupDestroy(c *engine.Call) error {
	g, err := openManaged(c, false)
	if c.Reply.Flag(g.Group != nil); g.Group != nil {
		g.stream.RemoveGroup(g.key.Heap(), g.Group)
		g.key.Noted(config.EventStream, "xgroup-destroy")
		g.key.WakeWaiters()
	}
	return err
}

func xgroupCreateConsumer(c *engine.Call) error {
	g, err := openManaged(c, true)
	if err != nil {
		return err
	}
	isNew := g.Consumer(c.Args[4]) == nil
	if c.Reply.Flag(isNew); isNew {
		g.consumer(c.Args[4])
	}
	return nil
}

func xgroupDeleteConsumer(c *engine.Call) error {
	g, err := openManaged(c, true)
	if err != nil {
		return err
	}
	before := g.PendingCount()
	if consumer := g.Consumer(c.Args[4]); consumer != nil {
		g.RemoveConsumer(g.key.Heap(), consumer)
		g.key.Noted(config.EventStream, "xgroup-delconsumer")
	}
	c.Reply.Int(before - g.PendingCount())
	return nil
}
