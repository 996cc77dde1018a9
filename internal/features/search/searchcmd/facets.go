package searchcmd

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func (h *handlers) facetCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "ft.facets", Arity: -6, Flags: reads, Run: h.query(facets),
		Syntax:  "index query FIELDS count field [field ...] [BUCKETS field count edge [edge ...]] [MULTISELECT] [ORIGINALCASE] [LIMIT count]" + commonSyntax,
		Summary: "Counts the documents that match a query by each value of several fields.", Complexity: "That of FT.SEARCH, and O(M) a field for M matches",
	}, {
		Name: "ft.tagvals", Arity: 3, Flags: reads, Run: h.tagValues, Syntax: "index field",
		Summary: "Returns the distinct tags of a field.", Complexity: "O(N) for N tags",
	}}
}

// faceting is the options of FT.FACETS. It refers to nothing of the call.
type faceting struct {
	definition  *schema.Definition
	facets      []index.Facet
	multiselect bool
	limit       int
}

func facets(r *request) error {
	f := r.facetOptions()
	counts, total, err := f.count(r)
	if err == nil {
		f.reply(r.call.Reply, counts, total)
	}
	return err
}

func (r *request) facetOptions() *faceting {
	f, edges, asWritten := &faceting{definition: r.index.Definition, limit: math.MaxInt}, map[int][]float64{}, false
	for r.More() {
		switch {
		case r.Take("FIELDS"):
			for _, name := range r.List() {
				if field := r.facetField(name); r.Err == nil && !f.has(field) {
					f.facets = append(f.facets, index.Facet{Field: field})
				}
			}
		case r.Take("BUCKETS"):
			field := r.facetField(r.Next())
			edges[field] = r.readEdges()
		case r.Take("MULTISELECT"):
			f.multiselect = true
		case r.Take("ORIGINALCASE"):
			asWritten = true
		case r.Take("LIMIT"):
			f.limit = r.Int(0, math.MaxInt)
		case !r.commonOption():
			r.FailUnknown("<main>")
		}
	}
	if len(f.facets) == 0 {
		r.Fail(fault.Arguments, "FT.FACETS needs FIELDS and at least one field")
	}
	for field := range edges {
		if r.Err == nil && (!f.has(field) || r.index.Fields[field].Type != schema.Numeric) {
			r.Fail(fault.Arguments, "BUCKETS takes a NUMERIC field that is among the FIELDS")
		}
	}
	for i := range f.facets {
		f.facets[i].Edges, f.facets[i].AsWritten = edges[f.facets[i].Field], asWritten
	}
	return f
}

func (f *faceting) has(field int) bool {
	return slices.ContainsFunc(f.facets, func(facet index.Facet) bool { return facet.Field == field })
}

// facetField takes a name that may start with @.
func (r *request) facetField(name []byte) int {
	if len(name) > 0 && name[0] == '@' {
		name = name[1:]
	}
	field := r.index.FieldNamed(mem.String(name))
	if field < 0 {
		r.Fail(fault.NoProperty, "Property `%s` not loaded nor in schema", name)
	} else if t := r.index.Fields[field].Type; t != schema.Tag && t != schema.Numeric {
		r.Fail(fault.Arguments, "FT.FACETS counts by TAG and NUMERIC fields, and `%s` is %s", name, t.String())
	}
	return field
}

func (r *request) readEdges() (edges []float64) {
	const maxEdges = 1 << 12
	list := r.List()
	for _, text := range list[:min(len(list), maxEdges)] {
		if edge, ok := number.ParseFloat(text); ok && (edges == nil || edge > edges[len(edges)-1]) {
			edges = append(edges, edge)
		}
	}
	if len(edges) < max(len(list), 2) {
		r.Fail(fault.Arguments, "BUCKETS takes from 2 to %d numbers, each above the last", maxEdges)
	}
	return edges
}

// count returns all the counts of each facet.
func (f *faceting) count(r *request) (counts [][]index.Count, total int, err error) {
	err = r.run(len(r.parsing.Filters) > 0, func(v *index.View, m *index.Matcher) error {
		var together []index.Facet
		counts = make([][]index.Count, len(f.facets))
		apart := make([]bool, len(f.facets))
		for i, facet := range f.facets {
			wider := r.root
			if f.multiselect {
				wider = withoutFilter(r.root, facet.Field)
			}
			if apart[i] = wider != r.root; apart[i] {
				own, _ := v.Match(wider).Facets(f.facets[i : i+1])
				counts[i] = own[0]
			} else {
				together = append(together, facet)
			}
		}
		var rest [][]index.Count
		rest, total = m.Facets(together)
		for i := range counts {
			if !apart[i] {
				counts[i], rest = rest[0], rest[1:]
			}
		}
		return nil
	})
	return counts, total, err
}

// withoutFilter returns a query without those of its necessary conditions that concern only one field. It is the same node if there are none.
func withoutFilter(n *tree.Node, field int) *tree.Node {
	if concernsOnly(n, field) {
		return tree.New(tree.All)
	} else if n.Op != tree.And {
		return n
	}
	wider := *n
	wider.Children = nil
	for _, child := range n.Children {
		wider.Children = append(wider.Children, withoutFilter(child, field))
	}
	if slices.Equal(wider.Children, n.Children) {
		return n
	}
	return &wider
}

func concernsOnly(n *tree.Node, field int) bool {
	switch n.Op {
	case tree.Tags, tree.Range, tree.Missing:
		return n.Field == field
	case tree.And, tree.Or, tree.Not:
		return !slices.ContainsFunc(n.Children, func(child *tree.Node) bool { return !concernsOnly(child, field) })
	}
	return false
}

// reply reorders the counts.
func (f *faceting) reply(w *resp.Writer, counts [][]index.Count, total int) {
	w.Map(2)
	w.Field("total_results").Int(total)
	w.Field("facets").Map(len(f.facets))
	var text []byte
	for i, facet := range f.facets {
		shown := counts[i]
		if len(facet.Edges) > 0 {
			slices.SortFunc(shown, byValue)
		} else {
			shown = topk.First(shown, min(f.limit, len(shown)), commonestFirst)
		}
		w.Field(f.definition.Fields[facet.Field].Name).Map(len(shown))
		for j, count := range shown {
			switch {
			case len(facet.Edges) > 0:
				text = append(number.AppendFloat(append(text[:0], '['), facet.Edges[j]), " ("...)
				text = append(number.AppendFloat(text, facet.Edges[j+1]), ']')
			case count.Value.Kind == index.Number:
				text = number.AppendFloat(text[:0], count.Value.Number)
			default:
				text = append(text[:0], count.Value.Text...)
			}
			w.Bulk(text)
			w.Int(count.Docs)
		}
	}
}

func byValue(a, b index.Count) int { return index.Compare(&a.Value, &b.Value, false) }

func commonestFirst(a, b index.Count) int {
	if a.Docs != b.Docs {
		return cmp.Compare(b.Docs, a.Docs)
	}
	return byValue(a, b)
}

func (h *handlers) tagValues(c *engine.Call) error {
	x, err := h.open(c, acl.ReadAccess)
	if err != nil {
		return err
	}
	field := x.FieldNamed(mem.String(c.Args[2]))
	if field < 0 {
		return fault.Attribute.Errorf("No such field")
	} else if x.Fields[field].Type != schema.Tag {
		return fault.Attribute.Errorf("Not a tag field")
	}
	return x.Read(c, index.Options{}, func(v *index.View) error {
		start, count := c.Reply.Mark(), 0
		v.Tags(field, func(tag []byte) {
			c.Reply.Bulk(tag)
			count++
		})
		c.Reply.SetAt(start, count)
		return nil
	})
}
