package searchcmd

import (
	"math"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/parser"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// A request is what the commands with an index and a query have in common. Its Reader begins after the query.
type request struct {
	words.Reader
	call     *engine.Call
	index    *index.Index
	settings *config.Settings

	// parsing has the dialect, the parameters and the options that change the query.
	parsing parser.Options
	timeout time.Duration
	scorer  string
	scoring index.Scoring
	payload []byte // for HAMMING
	// expand is FORMAT EXPAND.
	expand, dialectGiven, readsKeys bool

	// In a cluster, a merger sets scored if the reply depends on scores. With tellsCorpus, run does nothing but fill in the corpus.
	scored, tellsCorpus bool
	corpus              *index.Corpus

	// The rest is filled in by run.
	root     *tree.Node
	metrics  []metric
	warnings []string
	profile  *profile // nil but in FT.PROFILE
}

// A metric is a property that the query gives documents, such as the distance of a vector.
type metric struct {
	name string
	// values has them as scores, in the order of the documents.
	values []index.Hit
}

const hammingScorer = "HAMMING"

var scorers = map[string]index.Scorer{
	"BM25STD": index.BM25Std, "BM25STD.NORM": index.BM25StdNorm, "BM25STD.TANH": index.BM25StdTanh, "BM25": index.BM25,
	"TFIDF": index.TFIDF, "TFIDF.DOCNORM": index.TFIDFDocNorm, "DISMAX": index.DisMax, "DOCSCORE": index.DocScore, hammingScorer: index.DocScore,
}

// query returns the handler of a command that begins with an index and a query.
func (h *handlers) query(answer func(*request) error) engine.Handler {
	return func(c *engine.Call) error {
		r, err := h.begin(c)
		if err != nil {
			return err
		}
		return answer(r)
	}
}

func (h *handlers) begin(c *engine.Call) (*request, error) {
	x, err := h.open(c, acl.ReadAccess)
	if err != nil {
		return nil, err
	}
	s := c.Settings
	r := &request{
		Reader: words.Reader{Rest: c.Args[3:], Position: 1}, call: c, index: x, settings: s,
		parsing: parser.Options{Definition: x.Definition, Dialect: s.SearchDefaultDialect, MinPrefixBytes: s.SearchMinPrefix},
		scorer:  s.SearchDefaultScorer, scoring: index.Scoring{TanhFactor: float64(s.SearchTanhFactor)},
	}
	r.parsing.WithoutStemmer = s.SearchWithoutStemmer
	if r.timeout = s.SearchTimeout; r.timeout > 0 && s.SearchOnTimeout != "fail" {
		r.timeout = s.SearchTimeLimit // Redis would return a part of the answer.
	}
	return r, nil
}

// commonOption reads an option that every query has, and reports whether one was next.
func (r *request) commonOption() bool {
	switch o := &r.parsing; {
	case r.Take("DIALECT"):
		o.Dialect, r.dialectGiven = r.intOr(1, 4, "Need an argument for DIALECT", "DIALECT requires a non negative integer >=1 and <= 4"), true
	case r.Take("PARAMS"):
		r.readParams()
	case r.Take("TIMEOUT"):
		r.timeout = engine.Timeout(int64(r.intOr(0, math.MaxInt, "Need argument for TIMEOUT", "TIMEOUT requires a non negative integer")))
	case r.Take("VERBATIM"):
		o.Verbatim = true
	case r.Take("NOSTOPWORDS"):
		o.NoStopWords = true
	case r.Take("LANGUAGE"):
		language, known := analysis.FindLanguage(r.Text())
		if o.Language = &language; !known {
			r.Fail(fault.BadQuery, "No such language")
		}
	case r.Take("EXPANDER"):
		o.Expander = r.Text()
	case r.Take("SLOP"):
		o.Slop, o.HasSlop = int(max(min(r.Float(), math.MaxInt32), -1)), true
	case r.Take("INORDER"):
		o.InOrder = true
	case r.Take("INFIELDS"):
		o.InFields = words.Strings(r.List())
	case r.Take("INKEYS"):
		keys := tree.New(tree.Keys)
		keys.Keys = words.Strings(r.List())
		o.Filters, r.readsKeys = append(o.Filters, keys), true
	case r.Take("SCORER"):
		r.scorer = r.Text()
	case r.Take("PAYLOAD"):
		r.payload = r.Next()
	case r.Take("BM25STD_TANH_FACTOR"):
		r.scoring.TanhFactor = float64(r.intOr(1, math.MaxInt,
			"Need an argument for BM25STD_TANH_FACTOR", "BM25STD_TANH_FACTOR must be between 1 and 10000 inclusive"))
	case r.Take("FORMAT"):
		if r.expand = r.Take("EXPAND"); !r.expand && !r.More() {
			r.Fail(fault.BadValue, "Need an argument for FORMAT")
		} else if !r.expand && !r.Take("STRING") {
			r.Fail(fault.Arguments, "FORMAT %s is not supported", r.Next())
		}
	case r.Take("WITHCOUNT"), r.Take("WITHOUTCOUNT"): // The count is always exact.
	default:
		return false
	}
	return true
}

// intOr reads a number, or fails with one of two messages.
func (r *request) intOr(least, most int, missing, invalid string) int {
	n, problem := r.TryInt(least, most)
	if problem == words.Missing {
		r.Fail(fault.Arguments, "%s", missing)
	} else if problem != "" {
		r.Fail(fault.Arguments, "%s", invalid)
	}
	return n
}

// readParams borrows the arguments.
func (r *request) readParams() {
	const entryBytes = 64
	list := r.List()
	switch r.Refuse(r.call.Reserve(entryBytes * len(list))); {
	case r.parsing.Params != nil:
		r.Fail(fault.Rule, "Multiple PARAMS are not allowed. Parameters can be defined only once")
	case len(list) == 0 || len(list)%2 != 0:
		r.Fail(fault.Rule, "Parameters must be specified in PARAM VALUE pairs")
	}
	r.parsing.Params = map[string]string{}
	for i := 0; i < len(list) && r.Err == nil; i += 2 {
		if r.parsing.Params[mem.String(list[i])] = mem.String(list[i+1]); len(r.parsing.Params) <= i/2 {
			r.Fail(fault.Rule, "Duplicate parameter `%s`", list[i])
		}
	}
}

// readLimit reads what follows LIMIT. The count may be at most a setting, for which -1 is none.
func (r *request) readLimit(mostCount int) (skip, count int) {
	const notNumbers, most = "LIMIT needs two numeric arguments", math.MaxInt / 4
	if len(r.Rest) < 2 {
		r.Fail(fault.Arguments, "LIMIT requires two arguments")
	}
	skip, count = r.intOr(0, math.MaxInt, notNumbers, notNumbers), r.intOr(0, math.MaxInt, notNumbers, notNumbers)
	switch mostSkip := r.settings.SearchMaxSearchResults; {
	case count == 0 && skip != 0:
		r.Fail(fault.Limit, "The `offset` of the LIMIT must be 0 when `num` is 0")
	case mostCount >= 0 && count > mostCount:
		r.Fail(fault.Limit, "LIMIT exceeds maximum of %d", mostCount)
	case mostSkip >= 0 && skip > mostSkip:
		r.Fail(fault.Limit, "OFFSET exceeds maximum of %d", mostSkip)
	}
	return min(skip, most), min(count, most)
}

// finishOptions returns the first error in the options, and reserves for parsing a query.
func (r *request) finishOptions(text string) error {
	var known bool
	switch r.scoring.Scorer, known = scorers[r.scorer]; {
	case r.expand && r.dialectGiven && r.parsing.Dialect < 3:
		r.Fail(fault.Limit, "EXPAND format requires dialect 3 or greater")
	case !known:
		r.Fail(fault.BadQuery, "No such scorer %s", r.scorer)
	case r.expand && !r.call.Reply.RESP3:
		r.Fail(fault.BadValue, "EXPAND format is only supported with RESP3")
	case r.expand && !r.index.JSON:
		r.Fail(fault.BadValue, "EXPAND format is only supported with JSON")
	}
	if r.Err != nil {
		return r.Err
	}
	return r.call.Reserve(parser.Bytes(text, &r.parsing))
}

// parse sets root, once all options are read.
func (r *request) parse(text string) (err error) {
	if err = r.finishOptions(text); err == nil {
		r.root, err = parser.Parse(text, &r.parsing)
	}
	r.profile.parsed()
	if bit := uint32(1) << r.parsing.Dialect; err == nil && r.index.Dialects.Load()&bit == 0 {
		r.index.Dialects.Or(bit)
	}
	return err
}

// read gives work a view, within the timeout. With keys it may read the documents.
func (r *request) read(keys bool, work func(*index.View) error) error {
	o := index.Options{Keys: keys || r.readsKeys, Timeout: r.timeout, MaxExpansions: r.settings.SearchMaxPrefixExpansions, Corpus: r.corpus}
	return r.index.Read(r.call, o, work)
}

// run is parse, unless that has been done, and read with the matches of the query.
func (r *request) run(keys bool, work func(*index.View, *index.Matcher) error) error {
	if r.root == nil {
		if err := r.parse(mem.String(r.call.Args[2])); err != nil {
			return err
		}
	}
	return r.read(keys, func(v *index.View) error {
		if err := r.bindVectors(v, r.root); err != nil {
			return err
		}
		m := v.Match(r.root)
		if r.tellsCorpus {
			r.corpus = m.Corpus()
			return nil
		}
		if m.Truncated() {
			r.warnings = append(r.warnings, "Max prefix expansions limit was reached")
		}
		r.profile.planned()
		if err := work(v, m); err != nil {
			return err
		}
		r.profile.answered(m)
		return nil
	})
}
