package vectorsetcmd

import (
	"bytes"
	"math"
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/vectorset"
)

var quantizationNames = map[vector.Element]string{vector.Float32: "f32", vector.Quantized: "int8", vector.Binary: "bin"}

func vcard(c *engine.Call) error {
	s, err := read(c)
	if s == nil {
		c.Reply.Int(0)
		return err
	}
	c.Reply.Int(s.Len())
	return nil
}

func vdim(c *engine.Call) error {
	s, err := read(c)
	if err != nil {
		return err
	}
	if s == nil {
		return engine.Error("ERR key does not exist")
	}
	c.Reply.Int(s.Dim)
	return nil
}

func vismember(c *engine.Call) error {
	s, err := read(c)
	c.Reply.Bool(s.Find(c.Args[2]) != 0)
	return err
}

// describe replies about the element that argument 2 names, or with null if there is none.
func describe(c *engine.Call, reply func(*vectorset.Set, vectorset.Element)) error {
	s, err := read(c)
	if e := s.Find(c.Args[2]); e != 0 {
		reply(s, e)
	} else {
		c.Reply.Null()
	}
	return err
}

func vgetattr(c *engine.Call) error {
	return describe(c, func(_ *vectorset.Set, e vectorset.Element) { replyAttributes(c, e) })
}

func replyAttributes(c *engine.Call, e vectorset.Element) {
	if attributes := e.Attributes(); attributes != nil {
		c.Reply.Bulk(attributes)
	} else {
		c.Reply.Null()
	}
}

func vemb(c *engine.Call) error {
	for i := 3; i < len(c.Args); i++ {
		if !c.Is(i, "raw") {
			return engine.Error("ERR invalid option")
		}
	}
	return describe(c, func(s *vectorset.Set, e vectorset.Element) {
		w := newWorkspace()
		defer w.release()
		if w.load(s, e); len(c.Args) > 3 {
			replyRaw(c, s, e, w.stored)
			return
		}
		c.Reply.Array(len(w.input))
		for _, component := range w.input {
			c.Reply.Float(float64(component))
		}
	})
}

func replyRaw(c *engine.Call, s *vectorset.Set, e vectorset.Element, stored []byte) {
	length, peak := e.Scales()
	scales := []float32{length, peak}
	if s.Element != vector.Quantized {
		scales = scales[:1]
	}
	c.Reply.Array(2 + len(scales))
	c.Reply.Status(quantizationNames[s.Element])
	c.Reply.Bulk(stored)
	for _, scale := range scales {
		c.Reply.Float(float64(scale))
	}
}

func vlinks(c *engine.Call) error {
	withScores := c.Is(3, "withscores")
	if len(c.Args) > 4 || len(c.Args) == 4 && !withScores {
		return c.Command.ArityError()
	}
	return describe(c, func(s *vectorset.Set, e vectorset.Element) {
		x, id := s.Index(), e.ID()
		searcher := x.Begin()
		defer searcher.End()
		c.Reply.Array(x.Level(id) + 1)
		for level := x.Level(id); level >= 0; level-- {
			links := x.Neighbours(id, level)
			if withScores {
				c.Reply.Map(len(links))
			} else {
				c.Reply.Array(len(links))
			}
			for _, to := range links {
				if c.Reply.Bulk(s.At(to).Name()); withScores {
					c.Reply.Float(float64(float32(1 - searcher.Distance(id, to)/2)))
				}
			}
		}
	})
}

func vinfo(c *engine.Call) error {
	s, err := read(c)
	if s == nil {
		c.Reply.NullArray()
		return err
	}
	figures := []struct {
		name  string
		value int
	}{
		{"hnsw-m", s.Links}, {"vector-dim", s.Dim}, {"projection-input-dim", s.InputDim}, {"size", s.Len()},
		{"max-level", s.Index().TopLevel()}, {"attributes-count", s.Attributed}, {"vset-uid", int(s.UID)}, {"hnsw-max-node-uid", int(s.Added)},
	}
	c.Reply.Map(1 + len(figures))
	c.Reply.Status("quant-type")
	c.Reply.Status(quantizationNames[s.Element])
	for _, figure := range figures {
		c.Reply.Status(figure.name)
		c.Reply.Int(figure.value)
	}
	return nil
}

func vrandmember(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	if len(c.Args) == 3 {
		return drawMany(c)
	}
	s, err := read(c)
	if s == nil {
		c.Reply.Null()
		return err
	}
	replyName(c, s, rand.IntN(s.Len()))
	return nil
}

func replyName(c *engine.Call, s *vectorset.Set, id int) { c.Reply.Bulk(s.At(vector.ID(id)).Name()) }

func drawMany(c *engine.Call) error {
	count, err := c.IntBetween(2, math.MinInt64, math.MaxInt64, engine.Error("ERR COUNT value is not an integer"))
	var s *vectorset.Set
	if err == nil && count != 0 {
		s, err = read(c)
	}
	if s == nil {
		c.Reply.Array(0)
		return err
	}
	if count < 0 {
		return c.ReplyDraws(int(-max(count, -math.MaxInt64)), 1, func() { replyName(c, s, rand.IntN(s.Len())) })
	}
	// It shuffles the start of a list of all IDs, of which only the places that have changed are kept.
	const bytesPerPlace = 48
	n := min(int(count), s.Len())
	if err := c.Reserve(n * bytesPerPlace); err != nil {
		return err
	}
	shifts := make(map[int]int, n)
	c.Reply.Array(n)
	for i := range n {
		j := i + rand.IntN(s.Len()-i)
		replyName(c, s, j+shifts[j])
		shifts[j] = i + shifts[i] - j
	}
	return nil
}

// A bound is one end of a range of names. Its kind is its first byte.
type bound struct {
	kind byte
	name []byte
}

func parseBound(arg []byte) (b bound, ok bool) {
	if len(arg) == 0 {
		return b, false
	}
	b = bound{arg[0], arg[1:]}
	if len(b.name) == 0 {
		return b, b.kind == '-' || b.kind == '+'
	}
	return b, b.kind == '[' || b.kind == '('
}

func (b bound) excludes(name []byte) bool { return b.kind == '(' && bytes.Equal(name, b.name) }

func vrange(c *engine.Call) (err error) {
	if len(c.Args) > 5 {
		return c.Command.ArityError()
	}
	limit := int64(-1)
	if len(c.Args) == 5 {
		if limit, err = c.IntBetween(4, math.MinInt64, math.MaxInt64, engine.Error("ERR invalid COUNT value")); err != nil {
			return err
		}
	}
	start, startOK := parseBound(c.Args[2])
	end, endOK := parseBound(c.Args[3])
	switch {
	case !startOK:
		return engine.Error("ERR invalid start range format")
	case !endOK:
		return engine.Error("ERR invalid end range format")
	case start.kind == '+' || end.kind == '-':
		return engine.Error("ERR '-' can only be used as first argument, '+' only as second")
	}
	s, err := read(c)
	mark, count := c.Reply.Mark(), 0
	if s != nil {
		s.NamesFrom(start.name, func(name []byte) bool {
			if int64(count) == limit || end.kind != '+' && bytes.Compare(name, end.name) > 0 || end.excludes(name) {
				return false
			}
			if !start.excludes(name) {
				c.Reply.Bulk(name)
				count++
			}
			return true
		})
	}
	c.Reply.ArrayAt(mark, count)
	return err
}
