package searchcmd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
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
	timeout  time.Duration
	began    time.Time
}

// newMerging allows the merge the query's timeout anew, as it may have costly steps of its own.
func newMerging(budget *sysmem.Budget, timeout time.Duration, parts ...pipeline.Part) *merging {
	return &merging{parts: parts, memory: sysmem.Allowance{Budget: budget}, timeout: timeout, began: time.Now()}
}

func (m *merging) Reserve(bytes int) error {
	if !m.memory.Take(bytes) {
		return engine.ErrOutOfMemory
	}
	return nil
}

func (m *merging) Check() error {
	if m.timeout > 0 && time.Since(m.began) > m.timeout {
		return index.ErrTimeout
	}
	return nil
}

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
	m := newMerging(r.call.Engine.Memory, r.timeout, part)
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
	budget, timeout, profiled := r.call.Engine.Memory, r.timeout, r.profile != nil
	return func(parts [][]byte, w *resp.Writer) error {
		m, profiles := newMerging(budget, timeout), ""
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

// firstRound asks for the corpus if the scores need that, and else for the parts.
func (q spreadQuery) firstRound(r *request) (round, error) {
	merge, err := q.decodingMerger(r)
	if err != nil || !r.scored || !r.scoresTerms() {
		return round{merge: merge}, err
	}
	budget := r.call.Engine.Memory
	return round{askCorpus, func(parts [][]byte, _ *resp.Writer) error {
		m := newMerging(budget, 0)
		defer m.memory.End()
		sum, err := encodeCorpus(sumOfCorpora(parts...), m.Reserve)
		if err != nil {
			return err
		}
		return &engine.FollowUp{Last: sum, Merge: merge}
	}}, nil
}

// answer is one group's side of a round.
func (q spreadQuery) answer(r *request, note []byte) ([]byte, error) {
	if r.tellsCorpus = string(note) == askCorpus; !r.tellsCorpus {
		r.corpus = sumOfCorpora(note)
		return q.encodePart(r)
	}
	r.corpus = new(index.Corpus)
	if _, err := q.part(r); err != nil {
		return nil, err
	}
	return encodeCorpus(r.corpus, r.call.Reserve)
}

// spreadRequests spreads a command in whose arguments with finds a query and its request.
func spreadRequests(with func(c *engine.Call, use func(spreadQuery, *request) error) error) spreader {
	return spreader{
		part: func(c *engine.Call, note []byte) (part []byte, err error) {
			err = with(c, func(q spreadQuery, r *request) (err error) {
				part, err = q.answer(r, note)
				return err
			})
			return part, err
		},
		begin: func(c *engine.Call) (first round, err error) {
			err = with(c, func(q spreadQuery, r *request) (err error) {
				first, err = q.firstRound(r)
				return err
			})
			return first, err
		},
	}
}

func (h *handlers) withProfiledQuery(c *engine.Call, use func(spreadQuery, *request) error) error {
	return h.withProfile(c, func(keyword string, r *request) error {
		q, spreads := h.spreadQueries()["ft."+strings.ToLower(keyword)]
		if !spreads {
			return engine.Errorf("ERR FT.%s cannot span the groups of a cluster", keyword)
		}
		return use(q, r)
	})
}
