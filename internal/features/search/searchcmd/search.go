package searchcmd

import (
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/parser"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// maxNames bounds the fields that an option may list.
const maxNames = 4096

func (h *handlers) searchCommands() []*engine.Command {
	const options = "index query [NOCONTENT] [VERBATIM] [NOSTOPWORDS] [WITHSCORES] [WITHPAYLOADS] [WITHSORTKEYS] [FILTER field min max]" +
		" [GEOFILTER field longitude latitude radius unit] [INKEYS count key [key ...]] [INFIELDS count field [field ...]]" +
		" [RETURN count field [field ...]] [SUMMARIZE [FIELDS count field [field ...]] [FRAGS count] [LEN words] [SEPARATOR text]]" +
		" [HIGHLIGHT [FIELDS count field [field ...]] [TAGS open close]] [SLOP slop] [INORDER] [LANGUAGE language] [EXPANDER expander]" +
		" [SCORER scorer] [EXPLAINSCORE] [PAYLOAD payload] [SORTBY field [ASC | DESC]] [LIMIT offset count]" + commonSyntax
	explain := func(lines bool) engine.Handler {
		return h.query(func(r *request) error { return explain(r, lines) })
	}
	return []*engine.Command{{
		Name: "ft.search", Arity: -3, Flags: reads, Run: h.query(search), Syntax: options,
		Summary: "Returns how many documents match a query, and a page of them.", Complexity: "O(N) for N documents with the query's terms",
	}, {
		Name: "ft.explain", Arity: -3, Flags: reads, Run: explain(false), Syntax: "index query" + commonSyntax,
		Summary: "Shows how a query is understood.", Complexity: "O(N) for a query of N bytes",
	}, {
		Name: "ft.explaincli", Arity: -3, Flags: reads, Run: explain(true), Syntax: "index query" + commonSyntax,
		Summary: "FT.EXPLAIN as a list of lines.", Complexity: "O(N) for a query of N bytes",
	}, {
		Name: "ft.profile", Arity: -5, Flags: reads, Run: h.profile, Syntax: "index <SEARCH | AGGREGATE | HYBRID> [LIMITED] QUERY query [option ...]",
		Summary: "Runs a query, and says where its time went and what each part matched.", Complexity: "That of the query, and of each part alone",
	}}
}

// A searching is a request of FT.SEARCH. page.go finds its results, and results.go writes them.
type searching struct {
	*request
	skip, count int
	// sortBy names the field or metric that results are sorted by, if sorted.
	sortBy             string
	sorted, descending bool

	noContent, withScores, explainScores, withPayloads, withSortKeys bool
	// returned is nil for whole documents.
	returned []column
	markup   markup
}

// A column is a property in results.
type column struct {
	name string
	source
}

func search(r *request) error {
	s := searching{request: r}
	if err := s.prepare(); err != nil {
		return err
	}
	return r.run(s.count > 0, func(v *index.View, m *index.Matcher) error {
		hits, total := s.page(v, m, false)
		v.PrefetchKeys(hits)
		w, out := r.call.Reply, s.newResults(v, m)
		defer out.release()
		f, start := frame{total: total, places: s.places(), expand: r.expand, warnings: r.warnings}, w.Mark()
		for _, hit := range hits {
			if out.write(w, hit) {
				f.results++
			}
		}
		f.enclose(w, start)
		return r.Err
	})
}

// prepare reads the options and the query.
func (s *searching) prepare() error {
	s.readOptions()
	s.parsing.Ranked = !s.sorted || s.withScores || s.markup.wanted
	if err := s.parse(mem.String(s.call.Args[2])); err != nil {
		return err
	}
	if s.sorted && s.count > 0 && s.index.FieldNamed(s.sortBy) < 0 && !s.yields(s.sortBy) {
		return fault.NoProperty.Errorf("Property `%s` not loaded nor in schema", s.sortBy)
	}
	return s.checkMarkup()
}

// yields reports whether the query gives documents a metric of that name.
func (s *searching) yields(name string) (found bool) {
	s.root.Walk(func(n *tree.Node) { found = found || n.Vector != nil && n.Vector.DistanceName == name && name != "" })
	return found
}

func (s *searching) readOptions() {
	s.count = 10
	if most := s.settings.SearchMaxSearchResults; most >= 0 {
		s.count = min(s.count, most)
	}
	var filters []filter
	for s.More() {
		switch {
		case s.Take("LIMIT"):
			s.skip, s.count = s.readLimit(s.settings.SearchMaxSearchResults)
		case s.Take("NOCONTENT"):
			s.noContent = true
		case s.Take("SORTBY"):
			s.readSortBy()
		case s.Take("RETURN"):
			s.readReturn()
		case s.Take("WITHSCORES"):
			s.withScores = true
		case s.commonOption():
		case s.Take("EXPLAINSCORE"):
			s.explainScores = true
		case s.Take("WITHPAYLOADS"):
			s.withPayloads = true
		case s.Take("WITHSORTKEYS"):
			s.withSortKeys = true
		case s.Take("HIGHLIGHT"), s.Take("SUMMARIZE"):
			s.markup.read(&s.Reader)
		case s.Take("FILTER"):
			filters = append(filters, s.readRange())
		case s.Take("GEOFILTER"):
			filters = append(filters, s.readCircle())
		case s.Take("ADDSCORES"):
			s.Fail(fault.Arguments, "ADDSCORES is not supported on FT.SEARCH")
		default:
			s.FailUnknown("<main>")
		}
	}
	if s.explainScores && !s.withScores {
		s.Fail(fault.Arguments, "EXPLAINSCORE must be accompanied with WITHSCORES")
	}
	if len(filters)+len(s.parsing.Filters) > maxNames {
		s.Fail(fault.Limit, "A query may have %d filters", maxNames)
	}
	for _, f := range filters {
		s.addFilter(f)
	}
}

func (s *searching) readSortBy() {
	switch {
	case s.sorted:
		s.Fail(fault.Arguments, "Multiple SORTBY steps are not allowed")
	case !s.More():
		s.Fail(fault.Arguments, "Bad SORTBY arguments")
	}
	s.sortBy, s.sorted = s.Text(), true
	if s.index.FieldNamed(s.sortBy) < 0 {
		s.sortBy = strings.TrimPrefix(s.sortBy, "@")
	}
	if s.descending = !s.Take("ASC") && s.Take("DESC"); s.Take("MAX") {
		s.Fail(fault.Arguments, "SORTBY MAX is not supported by FT.SEARCH")
	}
}

func (s *searching) readReturn() {
	list := words.Reader{Rest: s.List()}
	if len(list.Rest) > maxNames {
		s.Fail(fault.Limit, "RETURN may have %d arguments", maxNames)
	}
	s.returned, s.noContent = make([]column, 0, len(list.Rest)), s.noContent || !list.More()
	for list.More() && s.Err == nil {
		from := mem.String(list.Next())
		name := list.NameOr(from, "RETURN")
		s.Refuse(list.Err)
		if !slices.ContainsFunc(s.returned, func(c column) bool { return c.name == name }) {
			s.returned = append(s.returned, column{name, sourceOf(s.index.Definition, from)})
		}
	}
}

// A filter is FILTER or GEOFILTER, whose errors depend on the dialect.
type filter struct {
	field    string
	node     *tree.Node
	hasEmpty bool
}

func (s *searching) beginFilter(op tree.Op, arguments int) filter {
	if len(s.Rest) < arguments {
		s.Fail(fault.Arguments, "%s requires %d arguments", s.Option, arguments)
		return filter{node: tree.New(op)}
	}
	hasEmpty := slices.ContainsFunc(s.Rest[1:arguments], func(arg []byte) bool { return len(arg) == 0 })
	return filter{s.Text(), tree.New(op), hasEmpty}
}

func (s *searching) readRange() filter {
	f := s.beginFilter(tree.Range, 3)
	var err error
	f.node.Min, f.node.MinOpen, err = parser.ParseEnd(s.Text(), true, false)
	s.Refuse(err)
	f.node.Max, f.node.MaxOpen, err = parser.ParseEnd(s.Text(), false, false)
	s.Refuse(err)
	return f
}

func (s *searching) readCircle() filter {
	f := s.beginFilter(tree.Geo, 5)
	number := func(what string) float64 {
		n, ok := parser.ParseNumber(s.Text())
		if s.Option = what; !ok || math.IsInf(n, 0) {
			s.Check(words.Malformed)
		}
		return n
	}
	f.node.Circle = &tree.Circle{Lon: number("<lon>"), Lat: number("<lat>"), Radius: number("<radius>")}
	unit := s.Text()
	if f.node.Circle.Unit = strings.ToLower(unit); tree.MetersPer[f.node.Circle.Unit] == 0 {
		s.Fail(fault.Arguments, "Unknown distance unit %s", unit)
	}
	return f
}

func (s *searching) addFilter(f filter) {
	want, modern := schema.Numeric, s.parsing.Dialect >= 2
	if f.node.Op == tree.Geo {
		want = schema.Geo
	}
	switch f.node.Field = s.index.FieldNamed(f.field); {
	case modern && f.hasEmpty:
		s.Fail(fault.Arguments, "Numeric/Geo filter value/s cannot be empty")
	case f.node.Field >= 0 && s.index.Fields[f.node.Field].Type == want:
	case !modern:
		f.node = tree.New(tree.Nothing)
	case f.node.Field >= 0:
		s.Fail(fault.BadQuery, "Field is not a %s field, field: %s", strings.ToLower(want.String()), f.field)
	case want == schema.Geo:
		s.Fail(fault.BadQuery, "Unknown Field, field: %s", f.field)
	default:
		s.Fail(fault.BadQuery, "Unknown Field '%s'", f.field)
	}
	s.parsing.Filters = append(s.parsing.Filters, f.node)
}

// explain takes the options of FT.SEARCH.
func explain(r *request, lines bool) error {
	s, query := searching{request: r}, mem.String(r.call.Args[2])
	awaitWrites(r.call)
	s.readOptions()
	if err := r.finishOptions(query); err != nil {
		return err
	}
	text, err := parser.Explain(query, &r.parsing, r.call.Reserve)
	if lines {
		statuses(r.call.Reply, strings.Split(text, "\n"))
	} else {
		r.call.Reply.String(text)
	}
	return err
}
