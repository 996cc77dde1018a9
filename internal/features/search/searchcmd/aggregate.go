package searchcmd

import (
	"math"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// scoreProperty is what ADDSCORES gives each row.
const scoreProperty = "__score"

func (h *handlers) aggregateCommand() *engine.Command {
	return &engine.Command{
		Name: "ft.aggregate", Arity: -3, Flags: reads, Run: h.query(h.aggregate),
		Syntax: "index query [VERBATIM] [ADDSCORES] [LOAD count field [field ...]] [APPLY expression AS name] [FILTER expression]" +
			" [GROUPBY count [property ...] [REDUCE function count [argument ...] [AS name]]] [SORTBY count property [ASC | DESC] [MAX count]]" +
			" [LIMIT offset count] [WITHCURSOR [COUNT count] [MAXIDLE milliseconds]]" + commonSyntax,
		Summary:    "Computes, filters, groups and sorts rows from the documents that match a query.",
		Complexity: "That of FT.SEARCH, and O(M) a step for M matches, or O(M log M) to sort them",
	}
}

// An aggregating is a request of FT.AGGREGATE.
type aggregating struct {
	*request
	program *pipeline.Program
	// supplied names the metrics of the query, and then perhaps the score.
	supplied  []string
	addScores bool
	// paging has a count of 0 without WITHCURSOR.
	paging paging
}

func (h *handlers) aggregate(r *request) error {
	a := aggregating{request: r}
	if err := a.prepare(); err != nil {
		return err
	}
	return a.withSource(func(source pipeline.Source) error {
		var steps *[]pipeline.StepProfile
		if r.profile != nil {
			steps = &r.profile.steps
		}
		return h.newRowReply(r, a.program, a.paging).write(r.call.Reply, r.call.Keep, func(sink pipeline.Sink) (int, error) {
			return a.program.Run(source, sink, steps)
		})
	})
}

// newPlan returns one with the limits of the settings.
func (r *request) newPlan() *pipeline.Plan {
	orNone := func(limit int) int {
		if limit < 0 {
			return math.MaxInt
		}
		return limit
	}
	return &pipeline.Plan{MaxLimit: orNone(r.settings.SearchMaxAggregateResults), MaxOffset: orNone(r.settings.SearchMaxSearchResults)}
}

// prepare reads the options, the steps and the query.
func (a *aggregating) prepare() error {
	plan := a.newPlan()
	a.Refuse(a.call.Reserve(pipeline.Bytes(a.Rest)))
	for a.More() {
		switch {
		case plan.ReadStep(&a.Reader):
		case a.Take("WITHCURSOR"):
			a.paging = a.readPaging()
		case a.Take("ADDSCORES"):
			a.addScores = true
		case a.Take("WITHCOUNT"):
			plan.CountAll = true
		case a.commonOption():
		case slices.ContainsFunc(searchOnlyOptions, a.Take):
			a.Fail(fault.Arguments, "%s is not supported on FT.AGGREGATE", a.Option)
		default:
			a.FailUnknown("<main>")
		}
	}
	if a.paging.count > 0 && a.profile != nil {
		a.Refuse(engine.Error("FT.PROFILE does not support cursor"))
	}
	err := a.parse(mem.String(a.call.Args[2]))
	if err != nil {
		return err
	}
	a.root.Walk(func(n *tree.Node) {
		if n.Vector != nil && n.Vector.DistanceName != "" {
			a.supplied = append(a.supplied, n.Vector.DistanceName)
		}
	})
	if a.root.Op == tree.Nearest {
		plan.KeepLeast(a.root.Vector.DistanceName, a.root.Vector.K)
	}
	if a.addScores {
		a.supplied = append(a.supplied, scoreProperty)
	}
	a.program, err = plan.Compile(a.index.Definition, a.supplied...)
	return err
}

var searchOnlyOptions = []string{"RETURN", "SUMMARIZE", "HIGHLIGHT", "NOCONTENT", "WITHSCORES", "WITHPAYLOADS", "WITHSORTKEYS", "EXPLAINSCORE"}

// readPaging reads what follows WITHCURSOR.
func (r *request) readPaging() paging {
	p := paging{count: defaultPageRows, maxIdle: r.settings.SearchCursorMaxIdle}
	for {
		switch {
		case r.Take("COUNT"):
			p.count = r.Int(1, math.MaxUint32)
		case r.Take("MAXIDLE"):
			p.maxIdle = min(time.Duration(r.Int(1, math.MaxUint32))*time.Millisecond, r.settings.SearchCursorMaxIdle)
		default:
			return p
		}
	}
}

// withSource gives work the matches of the query.
func (a *aggregating) withSource(work func(pipeline.Source) error) error {
	keys := a.scorer == hammingScorer || slices.ContainsFunc(a.program.Inputs(), a.needsKey)
	return a.run(keys, func(v *index.View, m *index.Matcher) error {
		return work(&matchSource{documents: a.newDocuments(v, m), supplied: a.supplied})
	})
}

// aggregatePart is one group's share of FT.AGGREGATE.
func aggregatePart(r *request) (part pipeline.Part, err error) {
	a := aggregating{request: r}
	if err = a.prepare(); err != nil {
		return part, err
	}
	err = a.withSource(func(source pipeline.Source) (err error) {
		part, err = a.program.RunPart(source)
		return err
	})
	return part, err
}

func (h *handlers) aggregateMerger(r *request) (merger, error) {
	a := aggregating{request: r}
	if err := a.prepare(); err != nil {
		return nil, err
	}
	r.scored = a.addScores
	program, reply := a.program, h.newRowReply(r, a.program, a.paging)
	return func(m *merging, w *resp.Writer) error {
		reply.warnings = m.warnings
		return reply.write(w, m.keep, func(sink pipeline.Sink) (int, error) { return program.Merge(m.parts, m, sink) })
	}, nil
}
