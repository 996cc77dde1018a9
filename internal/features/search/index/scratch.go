package index

import (
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// scratch is the memory of a query, which serves the next.
type scratch struct {
	view View
	// These have the plan of a short query.
	plannedConditions supply[condition]
	plannedTerms      supply[term]
	plannedSpans      supply[span]
	plannedLists      supply[list]

	// levels[:depth] are in use.
	levels []*level
	depth  int

	cursor, origins segment.Cursor
	block           segment.Block
	cell            value.Cell
	text            []byte
	// freqs is all zero between uses.
	freqs   []uint64
	touched []uint16

	bound map[*tree.Node][]Doc
	// keptLows and keptBits[:bitsInUse] hold the sets that keep has copied.
	keptLows  []uint16
	keptBits  []*roaring.Words
	bitsInUse int
}

// A supply hands out a few zero values without making garbage.
type supply[T any] struct {
	items [64]T
	taken int
}

func (s *supply[T]) take(n int) []T {
	if s.taken+n > len(s.items) {
		return make([]T, n)
	}
	s.taken += n
	return s.items[s.taken-n : s.taken : s.taken]
}

func (s *supply[T]) reset() {
	clear(s.items[:s.taken])
	s.taken = 0
}

var scratches = sync.Pool{New: func() any { return &scratch{bound: map[*tree.Node][]Doc{}} }}

func takeScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) putBack() {
	const maxLevels, maxPositions, maxKeptBits = 16, 1 << 19, 128
	s.cursor.Forget()
	s.origins.Forget()
	s.view, s.cell, s.depth = View{}, value.Cell{}, 0
	s.plannedConditions.reset()
	s.plannedTerms.reset()
	s.plannedSpans.reset()
	s.plannedLists.reset()
	if len(s.levels) > maxLevels {
		s.levels = slices.Clone(s.levels[:maxLevels])
	}
	for _, l := range s.levels {
		if cap(l.positions) > maxPositions {
			l.positions, l.spare = nil, nil
		}
	}
	if s.keptLows, s.bitsInUse = s.keptLows[:0], 0; cap(s.keptLows) > maxPositions || len(s.keptBits) > maxKeptBits {
		s.keptLows, s.keptBits = nil, nil
	}
	clear(s.bound)
	scratches.Put(s)
}

// keep returns a copy of a set that lasts as long as the query.
func (s *scratch) keep(set roaring.View) roaring.View {
	if set.Bits == nil {
		start := len(s.keptLows)
		s.keptLows = append(s.keptLows, set.Lows...)
		set.Lows = slices.Clip(s.keptLows[start:])
		return set
	}
	if s.bitsInUse == len(s.keptBits) {
		s.keptBits = append(s.keptBits, new(roaring.Words))
	}
	bits := s.keptBits[s.bitsInUse]
	s.bitsInUse++
	*bits, set.Bits = *set.Bits, bits
	return set
}

// A level is room for the work on one condition.
type level struct {
	sieve     roaring.Sieve
	collector collector
	docs      []uint16
	// ranks has, for each document of a ranking, one more than its place in that. It is all zero between uses.
	ranks            *[1 << roaring.LowBits]uint16
	scores, norms    []float64
	codes            []uint32
	positions, spare []uint64
}

// push returns a level that is free until pop.
func (v *View) push() *level {
	if v.depth == len(v.levels) {
		const fullBytes = 1 << 20
		v.Reserve(min(fullBytes, mem.SizeOf[level]()+16*v.snapshot.docs))
		v.levels = append(v.levels, new(level))
	}
	v.depth++
	return v.levels[v.depth-1]
}

func (v *View) pop() { v.depth-- }

func resized[T any](old []T, n int) []T { return slices.Grow(old[:0], n)[:n] }

func zeroed[T any](old []T, n int) []T {
	old = resized(old, n)
	clear(old)
	return old
}

// list returns the documents of a set, in order.
func (l *level) list(set roaring.View) []uint16 {
	if set.Bits == nil {
		return set.Lows
	}
	l.docs = resized(l.docs, set.Len)
	return set.LowsIn(l.docs)
}

// The results of the following lie in the level's sieve, or are the docs themselves. Those may lie there too.

// among returns those of some documents of a part that are in another set, which lies elsewhere.
func (l *level) among(p *part, docs, other roaring.View) roaring.View {
	if docs.Len == p.Docs && other.Len > 0 {
		return l.sieve.Keep(other)
	} else if docs.Len == 0 {
		return docs
	}
	return l.sieve.Sift(docs, other, true)
}

func (l *level) without(docs, other roaring.View) roaring.View {
	if docs.Len == 0 {
		return docs
	}
	return l.sieve.Sift(docs, other, false)
}

// filter returns the documents that pass a test, which must not use the level.
func (l *level) filter(docs roaring.View, test func(low uint16) bool) roaring.View {
	all := l.list(docs)
	l.docs = resized(l.docs, len(all))
	kept := l.docs[:0]
	for _, low := range all {
		if test(low) {
			kept = append(kept, low)
		}
	}
	l.collector.reset()
	l.collector.add(kept)
	return l.sieve.Keep(l.collector.result())
}

// A collector makes the union of sets: as a list while that is short, and otherwise as bits.
type collector struct {
	lows            []uint16
	unsorted, dense bool
	bits            roaring.Words
}

func (c *collector) reset() { c.lows, c.unsorted, c.dense = c.lows[:0], false, false }

// maxSorted is the most documents for which sorting is cheaper than a pass over all bits.
const maxSorted = 64

func (c *collector) addUnordered(docs []uint16) {
	c.unsorted = true
	c.add(docs)
}

// add takes documents in ascending order.
func (c *collector) add(docs []uint16) {
	if !c.dense && len(docs) > 0 {
		n, follows := len(c.lows)+len(docs), len(c.lows) == 0 || docs[0] > c.lows[len(c.lows)-1]
		switch {
		case c.unsorted && n <= maxSorted, !c.unsorted && follows && n <= roaring.MaxArrayLen:
			c.lows = append(c.lows, docs...)
			return
		case n <= maxSorted:
			c.merge(docs)
			return
		}
		c.spill()
	}
	c.mark(docs)
}

// merge has no branch that depends on the documents.
func (c *collector) merge(docs []uint16) {
	var merged [maxSorted]uint16
	i, j, n := 0, 0, 0
	for ; i < len(c.lows) && j < len(docs); n++ {
		a, b := int(c.lows[i]), int(docs[j])
		merged[n] = uint16(min(a, b))
		i, j = i+1+(b-a)>>63, j+1+(a-b)>>63
	}
	n += copy(merged[n:], c.lows[i:])
	n += copy(merged[n:], docs[j:])
	c.lows = append(c.lows[:0], merged[:n]...)
}

func (c *collector) mark(docs []uint16) {
	for _, low := range docs {
		c.bits[low/64] |= 1 << (low % 64)
	}
}

func (c *collector) spill() {
	if !c.dense {
		c.dense, c.bits = true, roaring.Words{}
		c.mark(c.lows)
	}
}

func (c *collector) addSet(set roaring.View) {
	if set.Bits == nil {
		c.add(set.Lows)
		return
	}
	c.spill()
	set.OrInto(&c.bits)
}

// result lies in the collector.
func (c *collector) result() roaring.View {
	if c.dense {
		return roaring.View{Len: bitvec.Count(mem.BytesOf(&c.bits)), Bits: &c.bits}
	}
	if c.unsorted {
		slices.Sort(c.lows)
		c.lows = slices.Compact(c.lows)
	}
	return roaring.View{Len: len(c.lows), Lows: c.lows}
}

// A ranking is a set of documents of a part, for work that has an item for each.
type ranking struct {
	part  int
	set   roaring.View
	docs  []uint16
	ranks *[1 << roaring.LowBits]uint16
}

// rank takes the list of a set's documents. The ranking must be released.
func (l *level) rank(part int, set roaring.View, docs []uint16) ranking {
	if l.ranks == nil {
		l.ranks = new([1 << roaring.LowBits]uint16)
	}
	ranks := l.ranks
	for i, low := range docs {
		ranks[low] = uint16(i + 1)
	}
	return ranking{part, set, docs, ranks}
}

// nextRanked returns the index of the first of docs[i:] that has a rank, or their length.
func nextRanked(docs []uint16, ranks *[1 << roaring.LowBits]uint16, i int) int {
	for i+4 <= len(docs) && ranks[docs[i]]|ranks[docs[i+1]]|ranks[docs[i+2]]|ranks[docs[i+3]] == 0 {
		i += 4
	}
	for i < len(docs) && ranks[docs[i]] == 0 {
		i++
	}
	return i
}

func (r *ranking) release() {
	const docsPerLine = 32
	if len(r.docs) == 0 {
		return
	}
	if span := r.ranks[r.docs[0] : r.docs[len(r.docs)-1]+1]; len(span) < docsPerLine*len(r.docs) {
		clear(span)
		return
	}
	for _, low := range r.docs {
		r.ranks[low] = 0
	}
}
