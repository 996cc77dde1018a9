package search

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/query"
)

// A Matcher answers questions about the documents that match a query. It is valid until a key changes.
type Matcher struct {
	index   *Index
	root    *condition
	reserve func(bytes int) bool
	refused bool
	*scratch
}

// scratch is the memory of a query.
type scratch struct {
	sieves []*roaring.Sieve
	views  []roaring.View
	lows   [blockDocs]uint16
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// A condition is a query.Node with its tags looked up.
type condition struct {
	*query.Node
	children []*condition
	tags     []*tag
	// cost orders the conditions that must all hold. It is a guess at the documents of a block that pass.
	cost int
}

// Match returns a Matcher, which must be closed. The index must have been prepared.
// It calls reserve for the memory that its answers take. Once that has said no, they are incomplete.
func (x *Index) Match(root *query.Node, reserve func(bytes int) bool) *Matcher {
	m := &Matcher{index: x, reserve: reserve, scratch: scratches.Get().(*scratch)}
	m.root = m.compile(root)
	return m
}

// growthFactor allows for the slices and maps that answers outgrow.
const growthFactor = 3

// fits reserves memory for n items of a size.
func (m *Matcher) fits(n, itemBytes int) bool {
	m.refused = m.refused || !m.reserve(n*itemBytes*growthFactor)
	return !m.refused
}

// Close lets the Matcher's memory be reused.
func (m *Matcher) Close() { scratches.Put(m.scratch) }

func (m *Matcher) compile(n *query.Node) *condition {
	c := &condition{Node: n}
	for _, child := range n.Children {
		c.children = append(c.children, m.compile(child))
	}
	if n.Op == query.Tags && !m.refused {
		c.tags = m.index.dictionaries[n.Field].lookUp(n.Tags)
		m.fits(len(c.tags), mem.SizeOf[*tag]())
	}
	return c
}

// lookUp returns each tag that is wanted, once.
func (d *dictionary) lookUp(wanted []query.Tag) (tags []*tag) {
	add := func(t *tag) {
		if t != nil && t.count == 0 {
			t.count, tags = 1, append(tags, t)
		}
	}
	for _, w := range wanted {
		text := d.field.fold(w.Text)
		if !w.Prefix {
			add(d.tags[text])
			continue
		}
		for name, t := range d.tags {
			if strings.HasPrefix(name, text) {
				add(t)
			}
		}
	}
	for _, t := range tags {
		t.count = 0
	}
	return tags
}

// matches yields the blocks that have matching documents, and those. They are valid until the next.
func (m *Matcher) matches(yield func(locatedBlock, roaring.View) bool) {
	for b := range m.index.places {
		if m.refused {
			return
		}
		m.plan(b, m.root)
		if v := m.narrow(b, m.root, b.live.View(), 0); v.Len > 0 && !yield(b, v) {
			return
		}
	}
}

// postingsOf returns the postings of a field, up to date.
func (x *Index) postingsOf(b locatedBlock, field int) map[*tag]roaring.Block {
	c := &b.fields[field]
	if c.postings.lagging() {
		c.settle(b.home.heap, x.dictionaries[field])
	}
	return c.postings.byTag
}

// plan sets the costs for a block. Ranges come after all tags, since they take time for each candidate.
func (m *Matcher) plan(b locatedBlock, c *condition) {
	c.cost = 0
	for _, child := range c.children {
		m.plan(b, child)
		c.cost += child.cost
	}
	switch c.Op {
	case query.Tags:
		byTag := m.index.postingsOf(b, c.Field)
		for _, t := range c.tags {
			docs := byTag[t]
			c.cost += docs.Len()
		}
	case query.Range:
		c.cost = 2 * blockDocs
	case query.Not:
		c.cost = max(c.cost, blockDocs)
	case query.And:
		slices.SortFunc(c.children, func(a, b *condition) int { return cmp.Compare(a.cost, b.cost) })
		c.cost = c.children[0].cost
	}
}

func (s *scratch) sieve(level int) *roaring.Sieve {
	for level >= len(s.sieves) {
		s.sieves = append(s.sieves, new(roaring.Sieve))
	}
	return s.sieves[level]
}

// narrow returns the candidates that meet a condition. It uses the sieves from
// a level on, and the result may lie in any of them. The candidates may lie in the first.
func (m *Matcher) narrow(b locatedBlock, c *condition, candidates roaring.View, level int) roaring.View {
	s := m.sieve(level)
	switch c.Op {
	case query.Tags:
		tagged := m.tagged(b, c, m.sieve(level+1))
		if candidates.Len == b.live.Len() {
			return tagged
		}
		return s.Sift(candidates, tagged, true)
	case query.Range:
		return b.fields[c.Field].inRange(s, candidates, c.Min, c.Max)
	case query.Not:
		return m.without(b, c.children[0], candidates, level)
	case query.And:
		for i := 0; i < len(c.children) && candidates.Len > 0; i++ {
			candidates = s.Keep(m.narrow(b, c.children[i], candidates, level))
		}
	case query.Or:
		// The matches are what is left over by none of the alternatives.
		rest := candidates
		for i := 0; i < len(c.children) && rest.Len > 0; i++ {
			rest = m.without(b, c.children[i], rest, level+1)
		}
		return minus(s, candidates, rest)
	}
	return candidates
}

// without is narrow for the candidates that fail a condition. The result lies in the first sieve, or is the candidates.
func (m *Matcher) without(b locatedBlock, c *condition, candidates roaring.View, level int) roaring.View {
	return minus(m.sieve(level), candidates, m.narrow(b, c, candidates, level+1))
}

// minus takes a subset away. That may lie in the sieve only if it is the whole.
func minus(s *roaring.Sieve, whole, subset roaring.View) roaring.View {
	if subset.Len == whole.Len {
		return roaring.View{}
	}
	return s.Sift(whole, subset, false)
}

// tagged returns the documents that have any of a condition's tags.
func (m *Matcher) tagged(b locatedBlock, c *condition, s *roaring.Sieve) roaring.View {
	m.views = m.views[:0]
	for _, t := range c.tags {
		if docs, found := b.fields[c.Field].postings.byTag[t]; found {
			m.views = append(m.views, docs.View())
		}
	}
	if len(m.views) == 0 {
		return roaring.View{}
	}
	return s.Merge(m.views)
}
