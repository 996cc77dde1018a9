package searchcmd

import (
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A profile has the moments at which a query's stages ended, and what its parts matched. A nil one notes nothing.
type profile struct {
	began, parsedAt, plannedAt, answeredAt time.Time
	parts                                  *index.Profile
	// steps are those of an aggregation.
	steps []pipeline.StepProfile
	// limited leaves out the words that a pattern stands for.
	limited bool
}

func (p *profile) parsed() {
	if p != nil {
		p.parsedAt = time.Now()
	}
}

func (p *profile) planned() {
	if p != nil {
		p.plannedAt = time.Now()
	}
}

func (p *profile) answered(m *index.Matcher) {
	if p != nil {
		p.answeredAt = time.Now()
		p.parts = new(m.Profile())
	}
}

func (h *handlers) profile(c *engine.Call) error {
	return h.withProfile(c, func(keyword string, r *request) error {
		return replyProfiled(c.Reply, func() error { return h.profiled[keyword](r) }, 1, func() { r.profile.reply(c.Reply, r.warnings) })
	})
}

// withProfile gives use the request of the query in FT.PROFILE's arguments.
func (h *handlers) withProfile(c *engine.Call, use func(keyword string, r *request) error) error {
	args, now := words.Reader{Rest: c.Args[3:]}, time.Now()
	keyword, p := strings.ToUpper(string(c.Args[2])), &profile{began: now, parsedAt: now, plannedAt: now, limited: args.Take("LIMITED")}
	switch {
	case h.profiled[keyword] == nil:
		return engine.Error("No `SEARCH`, `AGGREGATE`, or `HYBRID` provided")
	case !args.Take("QUERY"):
		return engine.Error("The QUERY keyword is expected")
	case !args.More():
		return c.Command.ArityError()
	}
	sent := c.Args
	defer func() { c.Args = sent }()
	c.Args = slices.Concat(sent[:2], args.Rest)
	r, err := h.begin(c)
	if err != nil {
		return err
	}
	r.profile = p
	return use(keyword, r)
}

// replyProfiled writes the results of a query, and then the profiles of the groups that ran it.
func replyProfiled(w *resp.Writer, results func() error, groups int, profiles func()) error {
	if w.RESP3 {
		w.Map(2)
	} else {
		w.Array(2)
	}
	label3(w, "Results")
	if err := results(); err != nil {
		return err
	}
	label3(w, "Profile").Map(2)
	label(w, "Shards").Array(groups)
	profiles()
	label(w, "Coordinator").Map(0)
	return nil
}

func millis(from, to time.Time) float64 { return float64(to.Sub(from)) / float64(time.Millisecond) }

// reply has one processor for a search, as matching, scoring and sorting are one pass here.
func (p *profile) reply(w *resp.Writer, warnings []string) {
	if p.parts == nil {
		p.answeredAt = time.Now()
	}
	if warnings == nil {
		warnings = []string{"None"}
	}
	e, matches := beginMap(w), 0
	e.Add("Total profile time").Float(millis(p.began, p.answeredAt))
	e.Add("Parsing time").Float(millis(p.began, p.parsedAt))
	e.Add("Pipeline creation time").Float(max(millis(p.parsedAt, p.plannedAt), 0))
	statuses(e.Add("Warning"), warnings)
	if p.parts != nil {
		p.replyPart(e.Add("Iterators profile"), p.parts, "TEXT")
		matches = p.parts.Docs
	}
	if p.steps == nil {
		p.steps = []pipeline.StepProfile{{Title: "Index", Time: p.answeredAt.Sub(p.plannedAt), Rows: matches}}
	}
	e.Add("Result processors profile").Array(len(p.steps))
	for _, step := range p.steps {
		w.Map(3)
		label(w, "Type").Status(step.Title)
		label(w, "Time").Float(step.Time.Seconds() * 1000)
		label(w, "Results processed").Int(step.Rows)
	}
	e.End()
}

var partNames = map[tree.Op]string{
	tree.Nothing: "EMPTY", tree.All: "WILDCARD", tree.And: "INTERSECT", tree.Not: "NOT", tree.Optional: "OPTIONAL",
	tree.Range: "NUMERIC", tree.Geo: "GEO", tree.Shape: "GEO-SHAPE", tree.Missing: "MISSING", tree.Keys: "ID-LIST-SORTED",
	tree.Nearest: "VECTOR", tree.VectorRange: "METRIC SORTED BY ID - VECTOR DISTANCE",
}

var unionNames = map[tree.Op]string{
	tree.Or: "UNION", tree.Tags: "TAG",
	tree.Prefix: "PREFIX", tree.Suffix: "PREFIX", tree.Infix: "PREFIX", tree.Wildcard: "WILDCARD", tree.Fuzzy: "FUZZY",
}

// replyPart calls a term what leaf says, which is TEXT or TAG.
func (p *profile) replyPart(w *resp.Writer, part *index.Profile, leaf string) {
	e, n := beginMap(w), part.Node
	if n == nil {
		n = tree.New(tree.Nothing)
	} else if n.Op == tree.Tags {
		leaf = "TAG"
	}
	switch union := unionNames[n.Op]; {
	case len(part.Children) == 0 && (union != "" || n.Op == tree.Term):
		e.Add("Type").Status(leaf)
	case n.Op == tree.Or, n.Op == tree.Tags:
		e.Add("Type").Status("UNION")
		e.Add("Query type").Status(union)
	case union != "":
		e.Add("Type").Status("UNION")
		e.Add("Query type").Status(union + " - " + n.Text)
	default:
		e.Add("Type").Status(partNames[n.Op])
	}
	if e.AddText("Term", part.Term); n.Op == tree.Range && part.Term == "" {
		e.Add("Term").Status(string(expression.AppendNumber(append(expression.AppendNumber(nil, n.Min), " - "...), n.Max)))
	}
	e.Add("Number of reading operations").Int(part.Docs)
	switch {
	case len(part.Children) == 0:
		e.Add("Estimated number of matches").Int(part.Estimate)
	case n.Op == tree.Not || n.Op == tree.Optional:
		p.replyPart(e.Add("Child iterator"), &part.Children[0], leaf)
	case p.limited && n.Op != tree.Or && unionNames[n.Op] != "":
		e.Add("Child iterators").Status("The number of iterators in the union is " + string(expression.AppendNumber(nil, float64(len(part.Children)))))
	default:
		e.Add("Child iterators").Array(len(part.Children))
		for i := range part.Children {
			p.replyPart(w, &part.Children[i], leaf)
		}
	}
	e.End()
}
