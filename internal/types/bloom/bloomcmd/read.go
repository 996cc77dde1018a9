package bloomcmd

import (
	"fmt"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/bloom"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

func open(c *engine.Call) (f bloom.Filter, err error) {
	k, err := sketchcmd.Existing(c, 1, engine.ForRead, bloom.Type, errNotFound)
	if err != nil {
		return f, err
	}
	return bloom.Of(&k.Cell), nil
}

// fewItems are prefetched with their window. More have enough cache misses of their own to overlap.
const fewItems = 4

// exists takes a key of another type as missing, as Redis does.
func exists(c *engine.Call) error {
	f, err := open(c)
	items := c.Args[2:]
	if err == nil && len(items) > fewItems {
		f.HasEach(items, c.Reply.Bool)
		return nil
	}
	for _, item := range items {
		c.Reply.Bool(err == nil && f.Has(item))
	}
	return nil
}

func mexists(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return exists(c)
}

func card(c *engine.Call) error {
	k, err := c.Read(1, bloom.Type)
	if err != nil {
		return err
	}
	count := uint64(0)
	if k.Exists() {
		count, _ = bloom.Of(&k.Cell).Totals()
	}
	c.Reply.Int64(int64(count))
	return nil
}

var infoFields = [...]struct{ option, name string }{
	{"capacity", "Capacity"}, {"size", "Size"}, {"filters", "Number of filters"},
	{"items", "Number of items inserted"}, {"expansion", "Expansion rate"},
}

func info(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	f, err := open(c)
	if err != nil {
		return err
	}
	const filterBytes, layerBytes = 32, 64 // The size is counted as Redis counts it.
	count, capacity := f.Totals()
	size := filterBytes + layerBytes*f.Layers() + f.Chunks().Bytes()
	figures := [len(infoFields)]int{int(capacity), size, f.Layers(), int(count), f.Last().Expansion()}
	w, all := c.Reply, len(c.Args) == 2
	switch {
	case all:
		w.Map(len(infoFields))
	case w.RESP3:
		w.Map(1)
	default:
		w.Array(1)
	}
	known := all
	for i, field := range infoFields {
		if !all && !c.Is(2, field.option) {
			continue
		}
		if known = true; all || w.RESP3 {
			w.Status(field.name)
		}
		if field.option == "expansion" && !f.Last().Scales() {
			w.Null()
		} else {
			w.Int(figures[i])
		}
	}
	if !known {
		return engine.Error("Invalid information value")
	}
	return nil
}

func debug(c *engine.Call) error {
	f, err := open(c)
	if err != nil {
		return err
	}
	count, _ := f.Totals()
	c.Reply.Array(1 + f.Layers())
	line := number.AppendUint(append(make([]byte, 0, 160), "size:"...), count)
	c.Reply.Bulk(line)
	for i := range f.Layers() {
		l, _ := f.Layer(i)
		c.Reply.Bulk(fmt.Appendf(line[:0], "bytes:%d bits:%d hashes:%d hashwidth:%d capacity:%d size:%d ratio:%.6g",
			l.Bytes, 8*l.Bytes, l.Probes, l.HashBits(), l.Capacity, l.Count, l.ErrorRate))
	}
	return nil
}

func scanDump(c *engine.Call) error {
	f, err := open(c)
	if err != nil {
		return err
	}
	iterator, ok := number.ParseInt(c.Args[2])
	if !ok {
		return engine.Error("Second argument must be numeric")
	}
	c.Reply.Array(2)
	if iterator == 0 {
		c.Reply.Int(1)
		c.Reply.Bulk(f.AppendHeader(make([]byte, 0, 256)))
		return nil
	}
	chunk, next := f.Chunks().Read(iterator-1), int64(0)
	if len(chunk) > 0 {
		next = iterator + int64(len(chunk))
	}
	c.Reply.Int64(next)
	c.Reply.Bulk(chunk)
	return nil
}
