package cuckoocmd

import (
	"fmt"
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/cuckoo"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

func open(c *engine.Call) (f cuckoo.Filter, err error) {
	k, err := sketchcmd.Existing(c, 1, engine.ForRead, cuckoo.Type, errNotFound)
	if err != nil {
		return f, err
	}
	return cuckoo.Of(&k.Cell), nil
}

// exists and count take a key of another type as missing, as Redis does.
func exists(c *engine.Call) error {
	f, err := open(c)
	for i := 2; i < len(c.Args); i++ {
		if ahead := i + sketchcmd.Ahead; ahead < len(c.Args) && err == nil {
			f.Prefetch(c.Args[ahead])
		}
		c.Reply.Bool(err == nil && f.Has(cuckoo.KeyOf(c.Args[i])))
	}
	return nil
}

func mexists(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return exists(c)
}

func count(c *engine.Call) error {
	n := 0
	if f, err := open(c); err == nil {
		n = f.Count(cuckoo.KeyOf(c.Args[2]))
	}
	c.Reply.Int(n)
	return nil
}

func info(c *engine.Call) error {
	f, err := open(c)
	if err != nil {
		return err
	}
	const filterBytes, tableBytes = 40, 16 // The size is counted as Redis counts it.
	c.Reply.Map(8)
	sketchcmd.Figure(c, "Size", filterBytes+tableBytes*f.Tables()+f.Chunks().Bytes())
	sketchcmd.Figure(c, "Number of buckets", f.Buckets)
	sketchcmd.Figure(c, "Number of filters", f.Tables())
	sketchcmd.Figure(c, "Number of items inserted", f.Items)
	sketchcmd.Figure(c, "Number of items deleted", f.Deletes)
	sketchcmd.Figure(c, "Bucket size", int(f.BucketSize))
	sketchcmd.Figure(c, "Expansion rate", int(f.Expansion))
	sketchcmd.Figure(c, "Max iterations", int(f.Moves))
	return nil
}

func debug(c *engine.Call) error {
	f, err := open(c)
	if err != nil {
		return err
	}
	c.Reply.Bulk(fmt.Appendf(make([]byte, 0, 160), "bktsize:%d buckets:%d items:%d deletes:%d filters:%d max_iterations:%d expansion:%d",
		f.BucketSize, f.Buckets, f.Items, f.Deletes, f.Tables(), f.Moves, f.Expansion))
	return nil
}

func scanDump(c *engine.Call) error {
	position, err := c.IntBetween(2, 0, math.MaxInt64, errBadPosition)
	if err != nil {
		return err
	}
	f, err := open(c)
	if err != nil {
		return err
	}
	c.Reply.Array(2)
	switch chunk := f.Chunks().Read(position - 1); {
	case f.Items > 0 && position == 0:
		header := f.DumpHeader()
		c.Reply.Int(1)
		c.Reply.Bulk(header[:])
	case f.Items > 0 && len(chunk) > 0:
		c.Reply.Int64(position + int64(len(chunk)))
		c.Reply.Bulk(chunk)
	default:
		c.Reply.Int(0)
		c.Reply.Null()
	}
	return nil
}
