package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/shape"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A condition is a tree.Node with its terms looked up. Patterns have become an Or of Terms, as have
// Tags, and whatever names its documents has become Keys. What cannot matter is left out as Redis
// does it, since that shows in the scores: a group that is left with one child loses its weight.
type condition struct {
	op     tree.Op
	node   *tree.Node
	weight float64
	// children are in the order of scoring, and byCost in that of narrowing.
	children, byCost []*condition
	// firstOnly marks an Or that scores as the first child that matches.
	firstOnly bool

	term  *term
	shape *shape.Shape
	docs  []Doc // in order
	// estimate is at least the number of its documents.
	estimate int
}

var nothing = &condition{op: tree.Nothing}

// A Matcher answers questions about the documents that match a query.
type Matcher struct {
	view      *View
	root      *condition
	truncated bool
	expanded  int // terms
	// best is the highest BM25Std score, once it is known.
	best *float64
	// countedDocs is the number of matches in the first countedParts, which Batches has been through.
	countedParts, countedDocs int
}

// Bind says which documents a Nearest or VectorRange node matches, in order. Without that, the one is its filter and the other nothing.
func (v *View) Bind(node *tree.Node, docs []Doc) { v.bound[node] = docs }

// Match plans a query. The View gets an error if it cannot be answered.
func (v *View) Match(root *tree.Node) *Matcher {
	m := &Matcher{view: v}
	m.root = m.plan(root, nil)
	return m
}

// Truncated reports whether some pattern stood for more terms than it may, and lost the last of them.
func (m *Matcher) Truncated() bool { return m.truncated }

// listed takes documents in order, each once.
func listed(n *tree.Node, docs []Doc) *condition {
	if len(docs) == 0 {
		return nothing
	}
	c := &condition{op: tree.Keys, node: n, weight: 1, docs: docs, estimate: len(docs)}
	if n != nil && n.Vector != nil { // Nearness adds nothing to a score.
		c.weight = 0
	}
	return c
}

// plan takes the field of the Tags node above, if any.
func (m *Matcher) plan(n *tree.Node, tag *field) *condition {
	v := m.view
	if !v.Reserve(mem.SizeOf[condition]()) || !v.Check() {
		return nothing
	}
	c := &v.plannedConditions.take(1)[0]
	c.op, c.node, c.weight, c.estimate = n.Op, n, n.Weight, v.snapshot.docs
	switch n.Op {
	case tree.Term:
		return c.ofTerm(v.findTerm(n, tag))
	case tree.Prefix, tree.Suffix, tree.Infix, tree.Wildcard, tree.Fuzzy:
		return m.planPattern(c, tag)
	case tree.Tags:
		return m.planTags(c)
	case tree.Keys:
		return listed(n, v.lookup(n.Keys))
	case tree.VectorRange:
		return listed(n, v.bound[n])
	case tree.Range, tree.Geo, tree.Shape, tree.Missing:
		return v.planField(c)
	}
	c.children = make([]*condition, 0, len(n.Children))
	for _, child := range n.Children {
		c.children = append(c.children, m.plan(child, tag))
	}
	switch n.Op {
	case tree.Nearest:
		if docs, isBound := v.bound[n]; isBound {
			if len(c.children) == 0 {
				return listed(n, docs)
			}
			c.children = append(c.children, listed(n, docs))
		} else if len(c.children) == 0 {
			c.op = tree.All
			return c
		}
		c.op, c.node, c.weight = tree.And, tree.New(tree.And), 1
		return c.asAnd()
	case tree.And:
		return c.asAnd()
	case tree.Or:
		return c.asOr()
	case tree.Not:
		if c.children[0].op == tree.All {
			return nothing
		}
	case tree.Optional:
		return c.asOptional()
	case tree.Nothing:
		return nothing
	}
	return c
}

func (v *View) findTerm(n *tree.Node, tag *field) *term {
	const marks = string(analysis.StemMark) + string(analysis.SoundMark) + string(analysis.SynonymMark)
	switch {
	case tag != nil:
		return v.findTag(tag, n.Text)
	case n.Expanded && n.Text != "" && strings.IndexByte(marks, n.Text[0]) >= 0:
		return v.findDerived(n.Text, n.Fields)
	}
	return v.findWord(n.Text, n.Fields)
}

func (c *condition) ofTerm(t *term) *condition {
	if t.estimate == 0 {
		return nothing
	}
	c.op, c.term, c.estimate = tree.Term, t, t.estimate
	return c
}

func (m *Matcher) planPattern(c *condition, tag *field) *condition {
	v := m.view
	p, limit := patternOf(c.node), cmp.Or(v.options.MaxExpansions, defaultMaxExpansions)
	terms := v.expand(p, tag, c.node.Fields, limit)
	if tag == nil {
		terms = append(terms, v.expandDerived(p, c.node.Fields, limit)...)
	}
	terms = slices.DeleteFunc(terms, func(t *term) bool { return t.text == "" && tag == nil && c.op != tree.Fuzzy })
	slices.SortFunc(terms, byText)
	if c.firstOnly = true; len(terms) > limit {
		terms, m.truncated = terms[:limit], true
	}
	if m.expanded += len(terms); m.expanded > max(maxExpandedTerms, limit) {
		v.fail(fault.Limit.Errorf("The patterns of the query stand for more than %d terms", max(maxExpandedTerms, limit)))
	}
	if !v.Reserve(len(terms) * mem.SizeOf[condition]()) {
		return nothing
	}
	leaves := v.plannedConditions.take(len(terms))
	for i, t := range terms {
		leaves[i] = condition{node: c.node, weight: 1}
		c.children = append(c.children, leaves[i].ofTerm(t))
	}
	return c.asOr()
}

func (m *Matcher) planTags(c *condition) *condition {
	f := &m.view.fields[c.node.Field]
	if f.NoIndex {
		return nothing
	}
	for _, n := range c.node.Children {
		if n.Weight != c.weight {
			n = new(*n)
			n.Weight = c.weight
		}
		c.children = append(c.children, m.plan(n, f))
	}
	return c.asOr()
}

func (v *View) planField(c *condition) *condition {
	f := &v.fields[c.node.Field]
	if c.weight = 1; c.op == tree.Missing || c.op == tree.Shape {
		c.weight = 0
	}
	if f.NoIndex || c.op == tree.Missing && f.missing == noColumn {
		return nothing
	}
	if c.op == tree.Shape {
		var err error
		if c.shape, err = v.parseShape(c.node.Text, f); err != nil {
			v.fail(err)
			return nothing
		}
	}
	return c
}

func (c *condition) asOr() *condition {
	c.op, c.estimate = tree.Or, 0
	c.children = slices.DeleteFunc(c.children, func(child *condition) bool { return child == nothing })
	switch len(c.children) {
	case 0:
		return nothing
	case 1:
		return c.children[0]
	}
	for _, child := range c.children {
		c.estimate += child.estimate
	}
	return c
}

func (c *condition) asAnd() *condition {
	if len(c.children) == 0 || slices.Contains(c.children, nothing) {
		return nothing
	}
	last := c.children[len(c.children)-1]
	c.children = slices.DeleteFunc(c.children, func(child *condition) bool { return child.op == tree.All })
	switch len(c.children) {
	case 0:
		return last
	case 1:
		return c.children[0]
	}
	c.byCost = slices.Clone(c.children)
	slices.SortStableFunc(c.byCost, func(a, b *condition) int { return cmp.Or(a.dearness()-b.dearness(), a.estimate-b.estimate) })
	if !c.node.InOrder {
		slices.SortStableFunc(c.children, func(a, b *condition) int { return a.estimate - b.estimate })
	}
	for _, child := range c.children {
		c.estimate = min(c.estimate, child.estimate)
	}
	return c
}

// dearness puts last the conditions that take time for each candidate.
func (c *condition) dearness() int {
	switch c.op {
	case tree.Range, tree.Missing:
		return 1
	case tree.Not, tree.Optional:
		return 2
	case tree.Geo:
		return 3
	case tree.Shape:
		return 4
	}
	return 0
}

// asOptional gives its own weight to the child.
func (c *condition) asOptional() *condition {
	child := c.children[0]
	if child == nothing {
		c.op, c.weight, c.children = tree.All, 0, nil
		return c
	}
	if child.weight = c.weight; child.op == tree.All {
		return child
	}
	c.weight = 1
	return c
}

// isNear reports whether an And cares where its children's words are.
func (c *condition) isNear() bool {
	return c.op == tree.And && (c.node.Slop != tree.NoSlop || c.node.InOrder)
}

// eachTerm visits the terms that a match may have.
func (c *condition) eachTerm(visit func(*term)) {
	if c.term != nil {
		visit(c.term)
	}
	for i := 0; i < len(c.children) && c.op != tree.Not; i++ {
		c.children[i].eachTerm(visit)
	}
}

// A Profile describes a part of the plan of a query.
type Profile struct {
	// Node is nil for what can match nothing. For the terms of a pattern it is the pattern.
	Node *tree.Node
	Term string
	// Docs counts those that match this part alone.
	Estimate, Docs int
	Children       []Profile
}

// Profile describes the plan. It takes as long as running each part of it.
func (m *Matcher) Profile() Profile { return m.view.profile(m.root) }

func (v *View) profile(c *condition) Profile {
	p := Profile{Node: c.node, Estimate: c.estimate, Docs: (&Matcher{view: v, root: c}).Count()}
	if c.term != nil {
		p.Term = c.term.text
	}
	for _, child := range c.children {
		p.Children = append(p.Children, v.profile(child))
	}
	return p
}
