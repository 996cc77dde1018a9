package arraycmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/array"
)

// maxRangeLen bounds ARGETRANGE, whose reply the data does not.
const maxRangeLen = 1_000_000

func arget(c *engine.Call) error {
	a, err := read(c)
	if err != nil {
		return err
	}
	index, err := parseIndex(c.Args[2])
	if err != nil {
		return err
	}
	writeAt(c.Reply, a, index)
	return nil
}

func armget(c *engine.Call) error {
	a, err := read(c)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, arg := range c.Args[2:] {
		index, err := parseIndex(arg)
		if err != nil {
			return err
		}
		writeAt(c.Reply, a, index)
	}
	return nil
}

func argetrange(c *engine.Call) error {
	span, err := parseSpan(c.Args)
	if err != nil {
		return err
	}
	a, err := read(c)
	if err != nil {
		return err
	}
	if span.Len() > maxRangeLen {
		return engine.Errorf("ERR range exceeds maximum of %d items", maxRangeLen)
	}
	c.Reply.Array(int(span.Len()))
	writeSpan(c.Reply, a, span)
	return nil
}

func arlastitems(c *engine.Call) error {
	count, err := anyInt(c, 2, engine.Error("ERR invalid COUNT"))
	newestFirst := c.Is(3, "rev")
	switch {
	case err != nil:
		return err
	case count <= 0:
		c.Reply.Array(0)
		return nil
	case len(c.Args) > 4:
		return c.Command.ArityError()
	case len(c.Args) == 4 && !newestFirst:
		return engine.ErrSyntax
	}
	a, err := read(c)
	if err != nil {
		return err
	}
	n := min(int(count), a.Count())
	c.Reply.Array(n)
	if n == 0 {
		return nil
	}
	var room [2]array.Span
	spans := a.Latest(room[:0], uint64(n))
	if !newestFirst {
		slices.Reverse(spans)
	}
	for _, span := range spans {
		if !newestFirst {
			span = span.Reversed()
		}
		writeSpan(c.Reply, a, span)
	}
	return nil
}

func arscan(c *engine.Call) error {
	span, err := parseSpan(c.Args)
	limit := math.MaxInt
	switch {
	case err != nil || len(c.Args) == 4:
	case len(c.Args) != 6:
		err = c.Command.ArityError()
	case !c.Is(4, "limit"):
		err = engine.ErrSyntax
	default:
		limit, err = parseLimit(c, 5)
	}
	if err != nil {
		return err
	}
	a, err := read(c)
	if err != nil {
		return err
	}
	start, n := c.Reply.Mark(), 0
	a.Walk(span.Start, span.End, func(index uint64, e array.Element) bool {
		mayGrow := writeFound(c.Reply, index, e, true)
		n++
		return mayGrow && n < limit
	})
	c.Reply.ArrayAt(start, n)
	return nil
}

func arlen(c *engine.Call) error {
	a, err := read(c)
	if err == nil {
		writeIndex(c.Reply, a.Len())
	}
	return err
}

func arcount(c *engine.Call) error {
	a, err := read(c)
	if err == nil {
		c.Reply.Int(a.Count())
	}
	return err
}

func arnext(c *engine.Call) error {
	a, err := read(c)
	if err != nil {
		return err
	}
	if cursor := a.Cursor(); cursor <= array.MaxIndex {
		writeIndex(c.Reply, cursor)
	} else {
		c.Reply.Null()
	}
	return nil
}

// arinfo has Redis's fields. Its slices are our leaves, and its super-directory our pages.
func arinfo(c *engine.Call) error {
	full := len(c.Args) == 3 && c.Is(2, "full")
	if len(c.Args) > 2 && !full {
		return engine.ErrSyntax
	}
	a, err := read(c)
	if err != nil {
		return err
	}
	if a.Count() == 0 {
		return engine.ErrNoSuchKey
	}
	w, cursor := c.Reply, a.Cursor()
	if cursor > array.MaxIndex {
		cursor = 0
	}
	leaves, pages := a.Directory()
	if full {
		w.Map(12)
	} else {
		w.Map(7)
	}
	w.Field("count").Int(a.Count())
	writeIndex(w.Field("len"), a.Len())
	writeIndex(w.Field("next-insert-index"), cursor)
	w.Field("slices").Int(leaves)
	w.Field("directory-size").Int(leaves)
	w.Field("super-dir-entries").Int(pages)
	w.Field("slice-size").Int(array.LeafCapacity)
	if full {
		dense, sparse := a.Census()
		w.Field("dense-slices").Int(dense.Leaves)
		w.Field("sparse-slices").Int(sparse.Leaves)
		w.Field("avg-dense-size").Float(ratio(dense.Elements, dense.Leaves))
		w.Field("avg-dense-fill").Float(ratio(dense.Elements, dense.Leaves*array.LeafCapacity))
		w.Field("avg-sparse-size").Float(ratio(sparse.Elements, sparse.Leaves))
	}
	return nil
}

func ratio(a, b int) float64 { return float64(a) / float64(max(b, 1)) }
