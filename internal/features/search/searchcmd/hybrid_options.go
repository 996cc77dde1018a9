package searchcmd

import (
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/nearest"
	"github.com/redstartdb/redstart/internal/features/search/parser"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// A hybridQuery is a request of FT.HYBRID. The request's root is that of SEARCH.
type hybridQuery struct {
	*request
	fusion
	text, field, filter string
	// similar is the Nearest or VectorRange of VSIM.
	similar *tree.Node
	// names are those under which the scores are wanted, or empty.
	names [scoreKinds]string

	loads, steps [][]byte
	// arranged says that the rows need no default limit.
	arranged bool
	program  *pipeline.Program
	// supplied lists the kinds of score that the program gets.
	supplied []int
}

const noDialect = "DIALECT is not supported in FT.HYBRID or any of its subqueries." +
	" Please check the documentation on search-default-dialect configuration."

func newHybridQuery(r *request) (*hybridQuery, error) {
	h := &hybridQuery{request: r, fusion: fusion{window: 20, constant: 60}, filter: "*"}
	h.Reader = words.Reader{Rest: r.call.Args[2:]}
	h.Refuse(r.call.Reserve(2 * pipeline.Bytes(h.Rest)))
	h.readSearch()
	h.readSimilar()
	h.readTail()
	if err := h.parseQueries(); err != nil {
		return nil, err
	}
	return h, h.compile()
}

func (h *hybridQuery) readSearch() {
	switch count, problem := h.TryInt(1, math.MaxUint32); {
	case problem == "" && count != 2:
		h.Fail(fault.Arguments, "FT.HYBRID currently supports only two subqueries")
	case problem == "" && !h.Is("SEARCH"):
		h.Fail(fault.Syntax, "SEARCH keyword is required")
	case !h.Take("SEARCH"):
		h.Fail(fault.Syntax, "Invalid subqueries count: expected an unsigned integer")
	case !h.More():
		h.Fail(fault.Arguments, "No query string provided for SEARCH")
	}
	for h.text = h.Text(); h.More() && !h.Is("VSIM"); {
		switch {
		case h.Take("SCORER"):
			h.scorer = h.Text()
		case h.Take("YIELD_SCORE_AS"):
			h.names[textScore] = h.Text()
		case h.Is("DIALECT"):
			h.Fail(fault.Arguments, noDialect)
		default:
			h.Fail(fault.UnknownArgument, "Unknown argument `%s` in SEARCH", h.Next())
		}
	}
}

// marked returns the next argument without the mark that it must start with.
func (h *hybridQuery) marked(mark, missing, unmarked string) string {
	if !h.More() {
		h.Fail(fault.Syntax, "%s", missing)
	}
	name, has := strings.CutPrefix(h.Text(), mark)
	if !has {
		h.Fail(fault.Syntax, "%s", unmarked)
	}
	return name
}

func (h *hybridQuery) readSimilar() {
	if !h.Take("VSIM") {
		h.Fail(fault.Syntax, "VSIM argument is required")
	}
	h.field = h.marked("@", "Missing vector field name", "Missing @ prefix for vector field name")
	blob := h.marked("$", "Missing vector argument", "Invalid vector argument, expected a parameter name starting with $")
	h.similar = tree.New(tree.Nearest)
	h.similar.Vector = &tree.Vector{BlobName: blob, K: 10}
	if h.Take("KNN") {
		h.readVectorOptions("KNN", "K", "EF_RUNTIME", "SHARD_K_RATIO")
	} else if h.Take("RANGE") {
		h.similar.Op = tree.VectorRange
		h.readVectorOptions("RANGE", "RADIUS", "EPSILON")
	}
	if h.Take("FILTER") {
		h.readFilter()
	}
	for h.Take("YIELD_SCORE_AS") {
		if h.names[vectorScore] != "" {
			h.Fail(fault.DuplicateParameter, "Duplicate YIELD_SCORE_AS argument")
		}
		h.needValue()
		h.names[vectorScore] = h.Text()
	}
}

func (h *hybridQuery) needValue() {
	if !h.More() {
		h.Fail(fault.Arguments, "Missing argument value for %s", h.Option)
	}
}

// readVectorOptions reads a count, and pairs with some names, of which the first must be there.
func (h *hybridQuery) readVectorOptions(clause string, names ...string) {
	count := h.intOr(0, math.MaxUint32, "Missing argument count", "Invalid argument count: expected an unsigned integer")
	if count == 0 || count%2 != 0 {
		h.Fail(fault.Syntax, "Invalid argument count: %d (must be a positive even number for key/value pairs)", count)
	}
	var given []string
	for 2*len(given) < count && h.Err == nil {
		switch {
		case !h.More():
			h.Fail(fault.Syntax, "Expected arguments %d, but %d were provided", count, 2*len(given))
		case !slices.ContainsFunc(names, h.Take):
			h.Fail(fault.UnknownArgument, "Unknown argument `%s` in %s", h.Next(), clause)
		case slices.Contains(given, h.Option):
			h.Fail(fault.DuplicateParameter, "Duplicate %s argument", h.Option)
		default:
			given = append(given, h.Option)
			h.readVectorOption(h.Option)
		}
	}
	if !slices.Contains(given, names[0]) {
		h.Fail(fault.Arguments, "Missing required argument %s", names[0])
	}
}

func (h *hybridQuery) readVectorOption(name string) {
	h.needValue()
	v, text := h.similar.Vector, h.Text()
	whole, notWhole := (&words.Reader{Rest: [][]byte{[]byte(text)}}).TryInt(1, math.MaxInt)
	number, notNumber := (&words.Reader{Rest: [][]byte{[]byte(text)}}).TryFloat()
	switch {
	case name == "K" && notWhole == "":
		v.K = whole
	case name == "RADIUS" && notNumber == "" && number >= 0:
		v.Radius = number
	case name == "SHARD_K_RATIO":
		h.Refuse(nearest.CheckShardRatio(text))
	case name == "EF_RUNTIME" && notWhole == "", name == "EPSILON" && notNumber == "" && number > 0:
		v.Options = append(v.Options, tree.Option{Name: name, Value: text})
	default:
		h.Fail(fault.Syntax, "Invalid %s value", name)
	}
}

// readFilter reads a query, or a count, a query and options.
func (h *hybridQuery) readFilter() {
	count, problem := h.TryInt(0, math.MaxInt)
	switch {
	case problem == words.Missing:
		h.Fail(fault.Arguments, "Missing argument count for FILTER")
	case problem == "" && count == 0:
		h.Fail(fault.Arguments, "Missing filter-expression for FILTER")
	case problem != "":
		count = 1
	}
	list := h.cut("FILTER", count)
	for h.filter = list.Text(); list.More(); {
		option := tree.Option{Name: "BATCH_SIZE"}
		switch {
		case list.Take("BATCH_SIZE"):
			option.Value = list.Text()
		case !list.Take("POLICY"):
			list.Fail(fault.Arguments, "%s: Unknown argument", list.Next())
		case list.Take("ADHOC"), list.Take("ADHOC_BF"):
			option = tree.Option{Name: "HYBRID_POLICY", Value: "ADHOC_BF"}
		case list.Take("BATCHES"):
			option = tree.Option{Name: "HYBRID_POLICY", Value: "BATCHES"}
		default:
			list.Fail(fault.Arguments, "POLICY: Invalid value for argument")
		}
		h.similar.Vector.Options = append(h.similar.Vector.Options, option)
	}
	h.Refuse(list.Err)
}

// cut returns a reader of the next few arguments.
func (h *hybridQuery) cut(clause string, count int) *words.Reader {
	if count > len(h.Rest) {
		h.Fail(fault.Syntax, "Not enough arguments in %s, specified %d but provided only %d", clause, count, len(h.Rest))
		return new(words.Reader)
	}
	list := &words.Reader{Rest: h.Rest[:count]}
	h.Rest = h.Rest[count:]
	return list
}

func (h *hybridQuery) readCombine() {
	if h.linear = h.Take("LINEAR"); !h.linear && !h.Take("RRF") {
		h.Fail(fault.Arguments, "COMBINE: Invalid value for argument")
	}
	method := h.Option
	count, problem := h.TryInt(0, math.MaxUint32)
	switch {
	case problem == words.Missing:
		h.Fail(fault.Arguments, "Missing %s argument count", method)
	case problem != "":
		h.Fail(fault.Arguments, "Invalid %s argument count, error: %s", method, problem)
	case count == 0:
		h.Fail(fault.Arguments, "Explicitly specifying %s requires at least one argument, argument count must be positive", method)
	case count%2 != 0:
		h.Fail(fault.Arguments, "%s expects pairs of key value arguments, argument count must be an even number", method)
	}
	list, alpha, beta := h.cut(method, count), math.NaN(), math.NaN()
	for list.More() {
		switch {
		case list.Take("WINDOW"):
			h.window = list.Int(1, math.MaxInt32)
		case list.Take("YIELD_SCORE_AS"):
			h.names[fusedScore] = list.Text()
		case !h.linear && list.Take("CONSTANT"):
			h.constant = list.Float()
		case h.linear && list.Take("ALPHA"):
			alpha = list.Float()
		case h.linear && list.Take("BETA"):
			beta = list.Float()
		default:
			list.Fail(fault.Arguments, "%s: Unknown argument", list.Next())
		}
	}
	h.Refuse(list.Err)
	switch h.weights = [...]float64{alpha, beta}; {
	case math.IsNaN(alpha) && math.IsNaN(beta):
		h.weights = [...]float64{0.3, 0.7}
	case math.IsNaN(alpha):
		h.Fail(fault.Syntax, "Missing value for ALPHA")
	case math.IsNaN(beta):
		h.Fail(fault.Syntax, "Missing value for BETA")
	}
	if h.Take("YIELD_SCORE_AS") {
		h.names[fusedScore] = h.Text()
	}
}

// readTail sets the steps aside, as every LOAD comes before the others wherever it stands.
func (h *hybridQuery) readTail() {
	var given []string
	for trial := h.newPlan(); h.More(); {
		rest, keyword := h.Rest, strings.ToUpper(string(h.Rest[0]))
		if slices.Contains(given, keyword) {
			h.Fail(fault.Arguments, "%s: Argument specified multiple times", keyword)
		} else if keyword != "APPLY" && keyword != "LOAD" {
			given = append(given, keyword)
		}
		switch {
		case h.Take("COMBINE"):
			h.readCombine()
		case h.Take("NOSORT"):
		case keyword == "PARAMS", keyword == "TIMEOUT", keyword == "FORMAT":
			h.commonOption()
		case keyword == "DIALECT":
			h.Fail(fault.Arguments, noDialect)
		case keyword == "EXPLAINSCORE", keyword == "WITHCURSOR":
			h.Fail(fault.Arguments, "%s is not yet supported by FT.HYBRID", keyword)
		case !trial.ReadStep(&h.Reader):
			h.Fail(fault.Arguments, "%s: Unknown argument", rest[0])
		case keyword == "LOAD":
			h.loads = append(h.loads, rest[:len(rest)-len(h.Rest)]...)
		default:
			h.steps = append(h.steps, rest[:len(rest)-len(h.Rest)]...)
			h.arranged = keyword == "SORTBY" || keyword == "LIMIT" || h.arranged && keyword != "GROUPBY"
		}
	}
	if slices.Contains(given, "NOSORT") {
		if h.arranged = true; slices.Contains(given, "SORTBY") {
			h.Fail(fault.Arguments, "NOSORT is not allowed with SORTBY")
		}
	}
}

func (h *hybridQuery) parseQueries() error {
	h.parsing.Dialect, h.parsing.NoVectors, h.parsing.Ranked = max(h.parsing.Dialect, 2), true, true
	if err := h.parse(h.text); err != nil {
		return within(err, "SEARCH")
	}
	options := h.parsing
	options.Unweighted, options.Ranked = true, false
	if err := h.call.Reserve(parser.Bytes(h.filter, &options)); err != nil {
		return err
	}
	filter, err := parser.Parse(h.filter, &options)
	if err != nil {
		return within(err, "VSIM FILTER")
	}
	n, given := h.similar, false
	n.Field, n.Children = h.index.FieldNamed(h.field), []*tree.Node{filter}
	switch n.Vector.Blob, given = options.Params[n.Vector.BlobName]; {
	case n.Field < 0:
		return fault.Syntax.Errorf("Unknown field `%s`", h.field)
	case h.index.Fields[n.Field].Type != schema.Vector:
		return fault.Syntax.Errorf("Expected a VECTOR field `%s`", h.field)
	case !given:
		return fault.NoParameter.Errorf("Parameter not found `%s`", n.Vector.BlobName)
	}
	h.distance = h.index.Fields[n.Field].Vector.Metric
	return nil
}

// within names the part of FT.HYBRID in the errors for what that may not have.
func within(err error, part string) error {
	switch code, _, _ := strings.Cut(err.Error(), " "); fault.Code(code) {
	case fault.VectorNotAllowed:
		return fault.VectorNotAllowed.Errorf("Vector expressions are not allowed in FT.HYBRID %s", part)
	case fault.WeightNotAllowed:
		return fault.WeightNotAllowed.Errorf("Weight attributes are not allowed in FT.HYBRID %s", part)
	}
	return err
}

// compile gives rows their key and score unless LOAD says what they have, and keeps ten unless told otherwise.
func (h *hybridQuery) compile() (err error) {
	loadsScore := h.loads == nil || slices.ContainsFunc(h.loads, func(arg []byte) bool { return string(arg) == "@"+scoreProperty })
	if h.names[fusedScore] == "" && loadsScore {
		h.names[fusedScore] = scoreProperty
	}
	if h.loads == nil {
		h.loads = [][]byte{[]byte("LOAD"), []byte("1"), []byte("@" + pipeline.KeyProperty)}
	}
	if !h.arranged {
		h.steps = append(h.steps, []byte("LIMIT"), []byte("0"), []byte("10"))
	}
	plan, steps := h.newPlan(), words.Reader{Rest: slices.Concat(h.loads, h.steps)}
	plan.StrictNames, plan.CountAll, plan.MaxLimit = true, true, max(plan.MaxLimit, 10)
	for plan.ReadStep(&steps) {
	}
	var names []string
	for kind, name := range h.names {
		if slices.Contains(names, name) {
			return fault.DuplicateField.Errorf("Could not create score alias, name already exists in query, score alias: %s", name)
		} else if name != "" {
			names, h.supplied = append(names, name), append(h.supplied, kind)
		}
	}
	h.program, err = plan.Compile(h.index.Definition, names...)
	return err
}
