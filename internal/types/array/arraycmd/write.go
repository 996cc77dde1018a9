package arraycmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/array"
)

// fitFrom reports whether n values from an index on all have valid indexes.
func fitFrom(index uint64, n int) bool {
	return index <= array.MaxIndex && uint64(n-1) <= array.MaxIndex-index
}

// setFrom stores values from an index on, and returns how many of those indexes were empty.
func setFrom(a array.Array, index uint64, values [][]byte) (filled int) {
	for i, text := range values {
		isNew := a.Set(index+uint64(i), text)
		if isNew {
			filled++
		}
	}
	return filled
}

func arset(c *engine.Call) error {
	index, err := parseIndex(c.Args[2])
	if err != nil {
		return err
	}
	values := c.Args[3:]
	if !fitFrom(index, len(values)) {
		return engine.Error("ERR array index overflow")
	}
	k, err := c.Write(1, array.Type)
	if err != nil {
		return err
	}
	filled := setFrom(array.Of(&k.Cell), index, values)
	k.ChangedElements(len(values), config.EventArray, "arset")
	c.Reply.Int(filled)
	return nil
}

// writeIndexed opens the key of a command whose other arguments come in groups, of which every step-th is an index.
func writeIndexed(c *engine.Call, group, step int) (*engine.Key, error) {
	if (len(c.Args)-2)%group != 0 {
		return nil, c.Command.ArityError()
	}
	if err := checkIndexes(c, step); err != nil {
		return nil, err
	}
	return c.Write(1, array.Type)
}

func armset(c *engine.Call) error {
	k, err := writeIndexed(c, 2, 2)
	if err != nil {
		return err
	}
	filled := 0
	for i := 2; i < len(c.Args); i += 2 {
		filled += setFrom(array.Of(&k.Cell), checkedIndex(c, i), c.Args[i+1:i+2])
	}
	k.ChangedElements(len(c.Args)/2-1, config.EventArray, "armset")
	c.Reply.Int(filled)
	return nil
}

func ardel(c *engine.Call) error      { return deleteRanges(c, 1, "ardel") }
func ardelrange(c *engine.Call) error { return deleteRanges(c, 2, "ardelrange") }

// deleteRanges takes each range as two indexes, or as one that is both its ends.
func deleteRanges(c *engine.Call, argsEach int, event string) error {
	k, err := writeIndexed(c, argsEach, 1)
	if err != nil {
		return err
	}
	deleted := 0
	for i := 2; i < len(c.Args); i += argsEach {
		start, end := checkedIndex(c, i), checkedIndex(c, i+argsEach-1)
		deleted += array.Of(&k.Cell).Delete(min(start, end), max(start, end))
	}
	if deleted > 0 {
		k.ChangedElements(deleted, config.EventArray, event)
	}
	c.Reply.Int(deleted)
	return nil
}

func arinsert(c *engine.Call) error {
	k, err := c.Write(1, array.Type)
	if err != nil {
		return err
	}
	a, values := array.Of(&k.Cell), c.Args[2:]
	cursor := a.Cursor()
	if !fitFrom(cursor, len(values)) {
		return engine.Error("ERR insert index overflow")
	}
	setFrom(a, cursor, values)
	cursor += uint64(len(values))
	a.Seek(cursor)
	k.ChangedElements(len(values), config.EventArray, "arinsert")
	writeIndex(c.Reply, cursor-1)
	return nil
}

func arring(c *engine.Call) error {
	signedSize, err := anyInt(c, 2, engine.Error("ERR invalid size"))
	if err != nil {
		return err
	}
	if signedSize <= 0 {
		return engine.Error("ERR size must be positive")
	}
	k, err := c.Write(1, array.Type)
	if err != nil {
		return err
	}
	a, size, values := array.Of(&k.Cell), uint64(signedSize), c.Args[3:]
	if !a.FitsRing(size) {
		if err := c.Reserve(a.UnwindBytes(size)); err != nil {
			return err
		}
		a.Unwind(size)
	}
	cursor := a.Cursor()
	for _, text := range values {
		if cursor >= size {
			cursor %= size
		}
		a.Set(cursor, text)
		cursor++
	}
	a.Seek(cursor)
	k.ChangedElements(len(values), config.EventArray, "arring")
	writeIndex(c.Reply, cursor-1)
	return nil
}

func arseek(c *engine.Call) error {
	cursor, ok := parseUnsigned(c.Args[2])
	if !ok {
		return errIndex
	}
	k, err := c.Write(1, array.Type)
	if err != nil {
		return err
	}
	if k.Exists() {
		array.Of(&k.Cell).Seek(cursor)
		k.Changed(config.EventArray, "arseek")
	}
	c.Reply.Flag(k.Exists())
	return nil
}
