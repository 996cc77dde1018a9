package sortcmd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/number"
	"github.com/redstartdb/redstart/internal/value"
	"github.com/redstartdb/redstart/internal/value/list"
	"github.com/redstartdb/redstart/internal/value/set"
	"github.com/redstartdb/redstart/internal/value/str"
	"github.com/redstartdb/redstart/internal/value/zset"
)

// A sorter holds copies of what it sorts, as looking up a pattern may expire any key.
type sorter struct {
	options
	call  *engine.Call
	items []item
	texts []byte
	name  []byte
}

type item struct {
	element, weight text // the weight is for ALPHA
	score           float64
	place           int
}

// A text lies in sorter.texts.
type text struct{ start, end int }

var missing = text{-1, -1}

func (s *sorter) keep(e value.Element) text {
	start := len(s.texts)
	s.texts = e.Append(s.texts)
	return text{start, len(s.texts)}
}

func (s *sorter) bytes(t text) []byte {
	if t == missing {
		return nil
	}
	return s.texts[t.start:t.end]
}

func sort(c *engine.Call) (err error) {
	s := sorter{call: c}
	if s.options, err = parseOptions(c); err != nil {
		return err
	}
	source := c.Open(1, engine.ForRead)
	if s.unsorted && source.Type() == value.Set && (s.destination != 0 || c.Origin == engine.FromScript) {
		s.unsorted, s.alpha, s.by = false, true, nil // A set has no order of its own to store.
	}
	if err := s.load(&source.Cell); err != nil {
		return err
	}
	if !s.unsorted {
		if err := s.weigh(); err != nil {
			return err
		}
		slices.SortFunc(s.items, s.compare)
	}
	if !s.unsorted || source.Type() == value.Set {
		from, to := s.window(len(s.items))
		s.items = s.items[from:to]
	}
	if results := s.results(); s.destination != 0 {
		s.store(results)
	} else {
		s.reply(results)
	}
	return nil
}

// load copies the elements. Of a list or sorted set that keeps its own order, it takes only those wanted.
func (s *sorter) load(cell *value.Cell) error {
	add := func(e value.Element) bool {
		s.items = append(s.items, item{element: s.keep(e), place: len(s.items)})
		return true
	}
	wanted := func(n int) (from, to int) {
		if s.unsorted {
			return s.window(n)
		}
		return 0, n
	}
	backwards := s.unsorted && s.descending
	switch cell.Type() {
	case value.None:
	case value.Set:
		set.Of(cell).All(add)
	case value.List:
		end := list.Left
		if backwards {
			end = list.Right
		}
		if from, to := wanted(list.Of(cell).Len()); from < to {
			for r := list.Of(cell).Read(end, from, to-from); r.Len() > 0; {
				add(r.Next())
			}
		}
	case value.ZSet:
		n := zset.Of(cell).Len()
		from, to := wanted(n)
		if backwards {
			from, to = n-to, n-from
		}
		zset.Of(cell).Walk(zset.Span{From: from, To: to}, backwards, func(member []byte, _ float64) bool {
			return add(value.Element{Text: member})
		})
	default:
		return engine.ErrWrongType
	}
	return nil
}

func (s *sorter) weigh() error {
	for i := range s.items {
		it := &s.items[i]
		if it.weight = it.element; s.by != nil {
			it.weight = s.lookUp(s.by, it.element)
		}
		if s.alpha || it.weight == missing {
			continue
		}
		var ok bool
		if it.score, ok = number.ParseFloat(s.bytes(it.weight)); !ok {
			return engine.Error("ERR One or more scores can't be converted into double")
		}
	}
	return nil
}

func untilNUL(b []byte) []byte {
	b, _, _ = bytes.Cut(b, []byte{0})
	return b
}

func (s *sorter) compare(a, b item) (order int) {
	switch {
	case !s.alpha:
		if order = cmp.Compare(a.score, b.score); order == 0 {
			order = bytes.Compare(s.bytes(a.element), s.bytes(b.element))
		}
	case a.weight == missing || b.weight == missing:
		order = cmp.Compare(min(a.weight.start, 0), min(b.weight.start, 0))
	case s.destination != 0:
		order = bytes.Compare(s.bytes(a.weight), s.bytes(b.weight))
	default:
		order = bytes.Compare(untilNUL(s.bytes(a.weight)), untilNUL(s.bytes(b.weight)))
	}
	if s.descending {
		order = -order
	}
	return cmp.Or(order, a.place-b.place)
}

func starIn(pattern []byte) int { return bytes.IndexByte(untilNUL(pattern), '*') }

// lookUp returns the string, or after "->" the hash field, that a pattern names for an element.
func (s *sorter) lookUp(pattern []byte, element text) text {
	if string(untilNUL(pattern)) == "#" {
		return element
	}
	star := starIn(pattern)
	if star < 0 {
		return missing
	}
	suffix, field := pattern[star+1:], []byte(nil)
	if visible := untilNUL(suffix); bytes.Contains(visible[:max(len(visible)-1, 0)], []byte("->")) {
		suffix, field, _ = bytes.Cut(suffix, []byte("->"))
	}
	s.name = append(append(append(s.name[:0], pattern[:star]...), s.bytes(element)...), suffix...)
	k := s.call.OpenNamed(s.call.DB, s.name, engine.ForRead)
	defer k.Close()
	if field == nil && k.Type() == value.String {
		return s.keep(str.Of(&k.Cell).Element())
	}
	if field != nil && k.Type() == value.Hash {
		if content := k.Fields().Get(field); content != nil {
			return s.keep(content.Value())
		}
	}
	return missing
}

func (s *sorter) results() (results []text) {
	for _, it := range s.items {
		if s.gets == nil {
			results = append(results, it.element)
		}
		for _, pattern := range s.gets {
			results = append(results, s.lookUp(pattern, it.element))
		}
	}
	return results
}

func (s *sorter) reply(results []text) {
	s.call.Reply.Array(len(results))
	for _, t := range results {
		if t == missing {
			s.call.Reply.Null()
		} else {
			s.call.Reply.Bulk(s.bytes(t))
		}
	}
}

// store journals the result itself, as the order of ties can differ from one process to the next.
func (s *sorter) store(results []text) {
	c := s.call
	c.Reply.Int(len(results))
	k := c.Open(s.destination, engine.ForWrite)
	if len(results) == 0 {
		k.Remove()
		return
	}
	k.Delete()
	c.Effect("DEL").Bytes(k.Name())
	effect := c.Effect("RPUSH").Bytes(k.Name())
	for _, t := range results {
		list.Of(&k.Cell).Push(list.Right, s.bytes(t))
		effect.Bytes(s.bytes(t))
	}
	k.Replaced(config.EventList, "sortstore")
}
