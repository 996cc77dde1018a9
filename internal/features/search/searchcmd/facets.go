package searchcmd

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/features/search/query"
)

func (r *request) facetOptions() (fields []int, limit int) {
	limit = math.MaxInt
	for r.more() {
		switch {
		case r.take("fields"):
			r.list(maxNames, func() {
				if field := r.field(r.property()); !slices.Contains(fields, field) {
					fields = append(fields, field)
				}
			})
		case r.take("limit"):
			limit = r.count()
		default:
			r.commonOption("")
		}
	}
	if len(fields) == 0 {
		r.fail("FT.FACETS needs FIELDS and at least one field")
	}
	return fields, limit
}

func (h *handlers) facets(c *engine.Call) error {
	r, err := h.begin(c)
	if err != nil {
		return err
	}
	fields, limit := r.facetOptions()
	m, err := r.match()
	if err != nil {
		return err
	}
	defer m.Close()
	facets, total := m.Facets(fields)
	if r.refusal != nil {
		return r.refusal
	}
	w := c.Reply
	w.Map(2)
	w.Field("total_results").Int(total)
	w.Field("facets").Map(len(fields))
	for i, counts := range facets {
		slices.SortFunc(counts, commonestFirst)
		counts = counts[:min(len(counts), limit)]
		w.Field(r.index.Fields[fields[i]].Name).Map(len(counts))
		for _, count := range counts {
			replyValue(w, count.Value)
			w.Int(count.Docs)
		}
	}
	return nil
}

func commonestFirst(a, b search.Count) int {
	if a.Docs != b.Docs {
		return cmp.Compare(b.Docs, a.Docs)
	}
	return search.ByValue(a, b)
}

func (h *handlers) tagValues(c *engine.Call) error {
	x, err := h.open(c, acl.ReadAccess)
	if err != nil {
		return err
	}
	field := x.FieldNamed(string(c.Args[2]))
	if field < 0 {
		return engine.Error("No such field")
	} else if x.Fields[field].Numeric {
		return engine.Error("Not a tag field")
	}
	r := &request{call: c, catalog: h.catalog, index: x}
	m, err := r.matchNode(&query.Node{Op: query.All})
	if err != nil {
		return err
	}
	defer m.Close()
	facets, _ := m.Facets([]int{field})
	if r.refusal != nil {
		return r.refusal
	}
	slices.SortFunc(facets[0], search.ByValue)
	c.Reply.Set(len(facets[0]))
	for _, count := range facets[0] {
		c.Reply.String(count.Value.Text)
	}
	return nil
}
