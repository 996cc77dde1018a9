package vectorsetcmd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/vectorset"
	"github.com/redstartdb/redstart/internal/types/vectorset/filter"
)

const (
	defaultCount         = 10
	defaultSearchBreadth = 100
)

// A search is the arguments of VSIM.
type search struct {
	*workspace
	set                        *vectorset.Set
	filter                     *filter.Filter
	epsilon                    float32
	withScores, withAttributes bool
}

func vsim(c *engine.Call) error {
	set, err := read(c)
	for set != nil {
		answered, err := trySearch(c, set)
		if answered || err != nil {
			return err
		}
		c.Unlocked(set.AwaitChange)
		k, err := c.Open(1, 0).Expect(vectorset.Type)
		if err != nil {
			return err
		}
		set = vectorset.Of(&k.Cell)
	}
	c.Reply.Array(0)
	return err
}

// trySearch does not answer if the search is long and a change to the set is waiting.
func trySearch(c *engine.Call, set *vectorset.Set) (answered bool, _ error) {
	s := search{workspace: newWorkspace(), set: set, epsilon: 2}
	defer s.release()
	s.query = vector.Query{Vector: &s.vector, Count: defaultCount, Breadth: defaultSearchBreadth}
	next, err := s.parseTarget(c)
	if err == nil {
		err = s.parseOptions(c, next)
	}
	if err == nil {
		err = c.Reserve(2 * min(s.query.Count, set.Len()) * mem.SizeOf[vector.Hit]())
	}
	if err != nil {
		return false, err
	}
	if !s.mayBeLong() || !c.MayUnlock() {
		s.answer(c)
		return true, nil
	}
	held := set.Hold()
	if held {
		c.Unlocked(func() {
			s.answer(c)
			set.Release()
		})
	}
	return held, nil
}

// mayBeLong reports whether the search could take more than a fraction of a millisecond.
func (s *search) mayBeLong() bool {
	const quickBreadth = 256
	q := &s.query
	return s.set.Len() >= minLenToUnlock && (s.filter != nil || q.Exact || max(q.Breadth, q.Count) > quickBreadth)
}

func (s *search) answer(c *engine.Call) {
	if s.filter != nil {
		s.set.Restrict(&s.query, s.filter)
	}
	searcher := s.set.Index().Begin()
	defer searcher.End()
	s.reply(c, searcher.Search(&s.query))
}

func (s *search) parseTarget(c *engine.Call) (next int, err error) {
	if c.Is(2, "ele") {
		e := s.set.Find(c.Args[3])
		if e == 0 {
			return 0, engine.Error("ERR element not found in set")
		}
		s.load(s.set, e)
		next = 4
	} else if next, err = s.parseVector(c, 2); err != nil {
		return 0, err
	}
	if len(s.input) == s.set.Dim {
		return next, s.prepare(s.set.Shape, nil)
	}
	return next, s.prepare(s.set.Shape, s.set.Projection())
}

func (s *search) parseOptions(c *engine.Call, i int) (err error) {
	for ; i < len(c.Args) && err == nil; i++ {
		switch {
		case c.Is(i, "withscores"):
			s.withScores = true
		case c.Is(i, "withattribs"):
			s.withAttributes = true
		case c.Is(i, "truth"):
			s.query.Exact = true
		case c.Is(i, "nothread"):
		default:
			err = s.parsePair(c, i)
			i++
		}
	}
	return err
}

func (s *search) parsePair(c *engine.Call, i int) (err error) {
	switch hasValue := i+1 < len(c.Args); {
	case hasValue && c.Is(i, "count"):
		s.query.Count, err = parsePositive(c, i+1, engine.Error("ERR invalid COUNT"))
	case hasValue && c.Is(i, "ef"):
		s.query.Breadth, err = parseBreadth(c, i+1)
	case hasValue && c.Is(i, "filter-ef"): // A filtered search goes on until it has its answer.
		_, err = parsePositive(c, i+1, engine.Error("ERR invalid FILTER-EF"))
	case hasValue && c.Is(i, "epsilon"):
		epsilon, ok := number.ParseFloat(c.Args[i+1])
		if s.epsilon = float32(epsilon); !ok || epsilon <= 0 {
			return engine.Error("ERR invalid EPSILON")
		}
	case hasValue && c.Is(i, "filter"):
		if err = c.Reserve(filter.BytesPerChar * len(c.Args[i+1])); err == nil {
			s.filter, err = filter.Compile(c.Args[i+1])
		}
	default:
		return engine.Error("ERR syntax error in VSIM command")
	}
	return err
}

func (s *search) reply(c *engine.Call, hits []vector.Hit) {
	for len(hits) > 0 && float32(hits[len(hits)-1].Distance/2) > s.epsilon {
		hits = hits[:len(hits)-1]
	}
	for _, hit := range hits {
		mem.Ref(s.set.At(hit.ID)).Prefetch()
	}
	// IDs depend on the set's history, and names do not.
	slices.SortFunc(hits, func(a, b vector.Hit) int {
		if a.Distance != b.Distance {
			return cmp.Compare(a.Distance, b.Distance)
		}
		return bytes.Compare(s.set.At(a.ID).Name(), s.set.At(b.ID).Name())
	})
	both := s.withScores && s.withAttributes
	switch {
	case both && !c.Reply.RESP3:
		c.Reply.Array(3 * len(hits))
	case s.withScores || s.withAttributes:
		c.Reply.Map(len(hits))
	default:
		c.Reply.Array(len(hits))
	}
	for _, hit := range hits {
		e := s.set.At(hit.ID)
		if c.Reply.Bulk(e.Name()); both && c.Reply.RESP3 {
			c.Reply.Array(2)
		}
		if s.withScores {
			c.Reply.Float(1 - hit.Distance/2)
		}
		if s.withAttributes {
			replyAttributes(c, e)
		}
	}
}
