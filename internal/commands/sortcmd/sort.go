package sortcmd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/list"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// A sorter holds copies of what it sorts, as looking up a pattern may expire any key.
type sorter struct {
	options
	call    *engine.Call
	room    *sysmem.Allowance // once it has refused, texts are missing
	items   []item
	order   []entry
	results []text
	texts   []byte
	name    []byte
}

var sorters = sync.Pool{New: func() any { return new(sorter) }}

func (s *sorter) release() {
	const maxKept = 1 << 16
	if max(cap(s.items), cap(s.results), cap(s.texts)/64, cap(s.name)) <= maxKept {
		*s = sorter{items: s.items[:0], order: s.order[:0], results: s.results[:0], texts: s.texts[:0], name: s.name}
		sorters.Put(s)
	}
}

type item struct{ element, weight text }

// An entry stands for an item in the sort. Items whose keys differ are in the order of those.
type entry struct {
	key   uint64
	place int // in items
}

// A text lies in sorter.texts.
type text struct{ start, end int }

var missing = text{-1, -1}

func (s *sorter) keep(e value.Element) text {
	var digits value.Digits
	return s.keepText(e.Bytes(&digits))
}

func (s *sorter) keepText(b []byte) text {
	if !sysmem.Grow(s.room, &s.texts, len(b)+1) {
		return missing
	}
	start := len(s.texts)
	s.texts = append(s.texts, b...)
	return text{start, len(s.texts)}
}

func (s *sorter) bytes(t text) []byte {
	if t == missing {
		return nil
	}
	return s.texts[t.start:t.end]
}

func sort(c *engine.Call) (err error) {
	s := sorters.Get().(*sorter)
	defer s.release()
	s.call, s.room = c, c.Allowance()
	if s.options, err = parseOptions(c); err != nil {
		return err
	}
	source := c.Open(1, engine.ForRead)
	if s.unsorted && source.Type() == value.Set && (s.destination != 0 || c.Origin == engine.FromScript) {
		s.unsorted, s.alpha, s.by = false, true, nil // A set has no order of its own to store.
	}
	if err := cmp.Or(s.load(&source.Cell), c.Allowed()); err != nil {
		return err
	}
	from, to := 0, len(s.order)
	if !s.unsorted || source.Type() == value.Set {
		from, to = s.window(len(s.order))
	}
	if !s.unsorted {
		if err := s.weigh(); err != nil {
			return err
		}
		s.sortFirst(to)
	}
	if s.destination != 0 {
		return s.store(s.order[from:to])
	}
	s.reply(s.order[from:to])
	return c.Allowed()
}

// load copies the elements. Of a list or sorted set that keeps its own order, it takes only those wanted.
func (s *sorter) load(cell *value.Cell) error {
	add := func(e value.Element) bool { return s.add(s.keep(e)) }
	fits := func(n int) bool { return sysmem.GrowTo(s.room, &s.items, n) && sysmem.GrowTo(s.room, &s.order, n) }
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
		if fits(set.Of(cell).Len()) {
			set.Of(cell).All(add)
		}
	case value.List:
		end := list.Left
		if backwards {
			end = list.Right
		}
		if from, to := wanted(list.Of(cell).Len()); from < to && fits(to-from) {
			var room [32][]byte
			for r := list.Of(cell).Read(end, from, to-from); r.Len() > 0 && !s.room.Refused(); {
				add(r.Next())
				for _, b := range r.ShortTexts(room[:]) {
					s.add(s.keepText(b))
				}
			}
		}
	case value.ZSet:
		n := zset.Of(cell).Len()
		from, to := wanted(n)
		if !fits(to - from) {
			return nil
		}
		if backwards {
			from, to = n-to, n-from
		}
		zset.Of(cell).Walk(zset.Span{From: from, To: to}, backwards, func(member []byte, _ float64) bool {
			return s.add(s.keepText(member))
		})
	default:
		return engine.ErrWrongType
	}
	return nil
}

func (s *sorter) add(element text) (more bool) {
	s.order = append(s.order, entry{place: len(s.items)})
	s.items = append(s.items, item{element: element})
	return element != missing
}

// weigh gives each item its weight, and each entry its key.
func (s *sorter) weigh() error {
	by := pattern{itself: true}
	if s.by != nil {
		by = parsePattern(s.by)
	}
	for i := range s.items {
		it := &s.items[i]
		it.weight = s.lookUp(&by, it.element)
		if s.room.Refused() {
			return engine.ErrOutOfMemory
		}
		if !s.alpha {
			score, ok := 0.0, true
			if it.weight != missing {
				score, ok = number.ParseFloat(s.bytes(it.weight))
			}
			if !ok {
				return engine.Error("ERR One or more scores can't be converted into double")
			}
			s.order[i].key = number.OrderedBits(score)
		} else if s.destination == 0 && it.weight != missing {
			it.weight.end = it.weight.start + len(untilNUL(s.bytes(it.weight)))
		}
	}
	if s.alpha {
		s.keyByText()
	}
	return nil
}

// keyByText takes as keys the eight bytes after those that all the weights start with.
func (s *sorter) keyByText() {
	var common []byte
	for i, it := range s.items {
		if weight := s.bytes(it.weight); i == 0 {
			common = weight
		} else if !bytes.HasPrefix(weight, common) {
			n := 0
			for n < len(weight) && weight[n] == common[n] {
				n++
			}
			common = common[:n]
		}
	}
	for i, it := range s.items {
		var key [8]byte
		copy(key[:], s.bytes(it.weight)[len(common):])
		s.order[i].key = binary.BigEndian.Uint64(key[:])
	}
}

func untilNUL(b []byte) []byte {
	if end := bytes.IndexByte(b, 0); end >= 0 {
		return b[:end]
	}
	return b
}

// sortFirst puts the first n entries in their places.
func (s *sorter) sortFirst(n int) {
	switch {
	case n > len(s.order)/8:
		slices.SortFunc(s.order, s.compare)
	case n > 0:
		topk.First(s.order, n, s.compare)
	}
}

func (s *sorter) compare(a, b entry) int {
	order := cmp.Compare(a.key, b.key)
	if order == 0 {
		order = s.breakTie(&s.items[a.place], &s.items[b.place])
	}
	switch {
	case order == 0:
		return a.place - b.place
	case s.descending:
		return -order
	}
	return order
}

func (s *sorter) breakTie(a, b *item) int {
	switch {
	case !s.alpha:
		return bytes.Compare(s.bytes(a.element), s.bytes(b.element))
	case a.weight == missing || b.weight == missing:
		return cmp.Compare(min(a.weight.start, 0), min(b.weight.start, 0))
	}
	return bytes.Compare(s.bytes(a.weight), s.bytes(b.weight))
}

// fetch visits what the result has for each entry.
func (s *sorter) fetch(entries []entry, visit func(text)) {
	gets := append(make([]pattern, 0, 4), pattern{itself: true})
	if s.gets != nil {
		gets = gets[:0]
	}
	for _, text := range s.gets {
		gets = append(gets, parsePattern(text))
	}
	for _, e := range entries {
		if s.call.Allowed() != nil {
			return
		}
		for i := range gets {
			visit(s.lookUp(&gets[i], s.items[e.place].element))
		}
	}
}

// reply keeps no value beyond writing it, so only the reply grows, and that has its limit.
func (s *sorter) reply(entries []entry) {
	s.call.Reply.Array(len(entries) * max(len(s.gets), 1))
	kept := len(s.texts)
	s.fetch(entries, func(t text) {
		if t == missing {
			s.call.Reply.Null()
		} else {
			s.call.Reply.Bulk(s.bytes(t))
		}
		s.texts = s.texts[:kept]
	})
}

// store journals the result itself, as the order of ties can differ from one process to the next.
func (s *sorter) store(entries []entry) error {
	if !sysmem.GrowTo(s.room, &s.results, len(entries)*max(len(s.gets), 1)) {
		return engine.ErrOutOfMemory
	}
	bytes := 0
	s.fetch(entries, func(t text) {
		s.results = append(s.results, t)
		bytes += t.end - t.start + len("$10\r\n\r\n")
	})
	c, results := s.call, s.results
	if err := c.Allowed(); err != nil {
		return err
	}
	if err := c.ReserveData(bytes); err != nil {
		return err
	}
	if err := c.ReserveEffects(bytes); err != nil {
		return err
	}
	c.Reply.Int(len(results))
	k := c.Open(s.destination, engine.ForWrite)
	if len(results) == 0 {
		if k.Remove() {
			c.Effect("DEL").Bytes(k.Name())
		}
		return nil
	}
	k.Delete()
	c.Effect("DEL").Bytes(k.Name())
	effect := c.Effect("RPUSH").Bytes(k.Name())
	for _, t := range results {
		list.Of(&k.Cell).Push(list.Right, s.bytes(t))
		effect.Bytes(s.bytes(t))
	}
	k.Replaced(config.EventList, "sortstore")
	return nil
}
