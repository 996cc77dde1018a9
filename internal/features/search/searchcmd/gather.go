package searchcmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A spreadQuery is a query of which each group makes some rows and a total.
type spreadQuery struct {
	part   func(*request) (pipeline.Part, error)
	merger func(*request) (merger, error)
}

// A merger writes the reply to a query. It refers to nothing of the call.
type merger func(*merging, *resp.Writer) error

func (h *handlers) spreadQueries() map[string]spreadQuery {
	return map[string]spreadQuery{
		"ft.search":     {searchPart, searchMerger},
		"ft.aggregate":  {aggregatePart, h.aggregateMerger},
		"ft.hybrid":     hybrid,
		"ft.spellcheck": {spellPart, h.spellMerger},
		"ft.facets":     {facetsPart, facetsMerger},
	}
}

// merging is what a merger works with. It is a pipeline.Budget.
type merging struct {
	parts    []pipeline.Part
	warnings []string
	memory   sysmem.Allowance
}

func (m *merging) Reserve(bytes int) error {
	if !m.memory.Take(bytes) {
		return engine.ErrOutOfMemory
	}
	return nil
}

// Check finds no fault, as the groups have kept to the timeout.
func (m *merging) Check() error { return nil }

func (m *merging) keep(bytes int) error {
	if !m.memory.Budget.Admit(sysmem.Lasting, int64(bytes)) {
		return engine.ErrOutOfMemory
	}
	return nil
}

// alone answers on a server that has all documents.
func (q spreadQuery) alone(r *request) error {
	merge, err := q.merger(new(*r))
	if err != nil {
		return err
	}
	part, err := q.part(r)
	if err != nil {
		return err
	}
	m := &merging{parts: []pipeline.Part{part}, memory: sysmem.Allowance{Budget: r.call.Engine.Memory}}
	defer m.memory.End()
	return merge(m, r.call.Reply)
}

// The first row of an encoded part has these values.
const (
	headTotal = iota
	headRows
	headWarnings
	headProfile
	headValues
)

// encodePart runs the query's part, with its profile if it has one.
func (q spreadQuery) encodePart(r *request) ([]byte, error) {
	part, err := q.part(r)
	if err != nil {
		return nil, err
	}
	w := r.call.Reply
	if w.Reset(); r.profile != nil {
		r.profile.reply(w, r.warnings)
	}
	var encoded pipeline.Rows
	head := []expression.Value{
		headTotal: intValue(part.Total), headRows: intValue(part.Rows.Count),
		headWarnings: expression.TextValue(strings.Join(r.warnings, "\n")), headProfile: expression.TextValue(mem.String(w.Buf)),
	}
	if err := cmp.Or(encoded.Append(head, r.call.Reserve), r.call.Reserve(len(part.Rows.Bytes))); err != nil {
		return nil, err
	}
	return append(encoded.Bytes, part.Rows.Bytes...), nil
}

// decodingMerger returns the merge of encoded parts, which writes their profiles too if the request has one.
func (q spreadQuery) decodingMerger(r *request) (func([][]byte, *resp.Writer) error, error) {
	merge, err := q.merger(r)
	budget, profiled := r.call.Engine.Memory, r.profile != nil
	return func(parts [][]byte, w *resp.Writer) error {
		m, profiles := &merging{memory: sysmem.Allowance{Budget: budget}}, ""
		defer m.memory.End()
		for _, part := range parts {
			rows, head := pipeline.Rows{Count: 1, Bytes: part}, make([]expression.Value, headValues)
			if !rows.Take(head) {
				return pipeline.ErrBadPart
			}
			rows.Count, profiles = int(head[headRows].Number), profiles+head[headProfile].Text
			m.parts = append(m.parts, pipeline.Part{Total: int(head[headTotal].Number), Rows: rows})
			for warning := range strings.Lines(head[headWarnings].Text) {
				if warning = strings.TrimSpace(warning); !slices.Contains(m.warnings, warning) {
					m.warnings = append(m.warnings, warning)
				}
			}
		}
		if !profiled {
			return merge(m, w)
		}
		return replyProfiled(w, func() error { return merge(m, w) }, len(parts), func() { writeRaw(w, []byte(profiles)) })
	}, err
}

func (h *handlers) spreadQuery(q spreadQuery) spreader {
	return spreader{
		part: func(c *engine.Call) (part []byte, err error) {
			r, err := h.begin(c)
			if err != nil {
				return nil, err
			}
			return q.encodePart(r)
		},
		merger: func(c *engine.Call) (func([][]byte, *resp.Writer) error, error) {
			r, err := h.begin(c)
			if err != nil {
				return nil, err
			}
			return q.decodingMerger(r)
		},
	}
}

func (h *handlers) spreadProfile() spreader {
	queries := h.spreadQueries()
	profiled := func(c *engine.Call, use func(spreadQuery, *request) error) error {
		return h.withProfile(c, func(keyword string, r *request) error {
			q, spreads := queries["ft."+strings.ToLower(keyword)]
			if !spreads {
				return engine.Errorf("ERR FT.%s cannot span the groups of a cluster", keyword)
			}
			return use(q, r)
		})
	}
	return spreader{
		part: func(c *engine.Call) (part []byte, err error) {
			err = profiled(c, func(q spreadQuery, r *request) (err error) {
				part, err = q.encodePart(r)
				return err
			})
			return part, err
		},
		merger: func(c *engine.Call) (merge func([][]byte, *resp.Writer) error, err error) {
			err = profiled(c, func(q spreadQuery, r *request) (err error) {
				merge, err = q.decodingMerger(r)
				return err
			})
			return merge, err
		},
	}
}
