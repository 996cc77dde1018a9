package seriescmd

import (
	"math"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/series"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

// A survey is a command on the series whose labels match a filter. Each group of a cluster
// collects what it has (collect.go), and the member that was asked merges that (merge.go). Only its filter refers to the arguments, and merging has no use for that.
type survey struct {
	subject subject
	filter  labels.Filter
	request

	allLabels    bool
	selected     []string
	excludeEmpty bool
	// label is that of GROUPBY, which comes with a reducer, or the one whose values are asked for.
	label   string
	reducer series.Aggregator

	memory *sysmem.Budget
	reply  func(s *survey, all []finding, w *resp.Writer)

	// This memory serves one survey after another.
	collector collector
	findings  []finding
}

var surveys = sync.Pool{New: func() any { return new(survey) }}

// release ends the life of the survey and of its part.
func (s *survey) release() {
	const maxKeptBytes, maxKeptConditions = 64 << 10, 16
	if part := s.collector.bytes; cap(part) <= maxKeptBytes && cap(s.filter) <= maxKeptConditions {
		clear(s.filter)
		clear(s.findings)
		*s = survey{filter: s.filter[:0], findings: s.findings[:0], collector: collector{buffer: buffer{bytes: part[:0]}}}
		surveys.Put(s)
	}
}

// run answers the command. The server's own part needs no second parse.
func (s *survey) run(c *engine.Call) error {
	if c.Spread() {
		return c.Gather(c.Args, s.merge)
	}
	defer s.release()
	part, err := s.collect(c)
	if err != nil {
		return err
	}
	return s.merge([][]byte{part}, c.Reply)
}

// A subject is what a survey needs of each series.
type subject uint8

const (
	ofKeys subject = iota
	ofLabels
	ofNewest
	ofRange
)

const maxSelectedLabels = 50

func (s *survey) parseFilter(conditions words) error {
	for _, text := range conditions {
		if !s.filter.Add(mem.String(text)) {
			return engine.Error("ERR TSDB: failed parsing labels")
		}
	}
	if !s.filter.Selects() {
		return engine.Error("ERR TSDB: please provide at least one matcher")
	}
	return nil
}

// newSurvey reserves for the parsed conditions, each value of which takes a string.
func newSurvey(c *engine.Call, of subject, reply func(*survey, []finding, *resp.Writer)) (*survey, error) {
	const bytesPerByte = 10
	size := 0
	for _, arg := range c.Args {
		size += len(arg)
	}
	s := surveys.Get().(*survey)
	s.subject, s.memory, s.reply = of, c.Engine.Memory, reply
	return s, c.Reserve(size * bytesPerByte)
}

func parseQueryIndex(c *engine.Call) (*survey, error) {
	s, err := newSurvey(c, ofKeys, (*survey).replyKeys)
	if err != nil {
		return nil, err
	}
	return s, s.parseFilter(c.Args[1:])
}

func parseQueryLabels(c *engine.Call) (*survey, error) {
	s, err := newSurvey(c, ofLabels, (*survey).replyNames)
	rest := words(c.Args[2:])
	switch {
	case err != nil:
		return nil, err
	case c.Is(1, "labels"):
	case !c.Is(1, "values"):
		return nil, engine.Error("ERR TSDB: unknown subtype, must be one of LABELS|VALUES")
	case len(rest) == 0:
		return nil, c.Command.ArityError()
	default:
		s.label, s.reply, rest = string(rest[0]), (*survey).replyValues, rest[1:]
	}
	switch {
	case len(rest) == 0:
		return s, nil
	case !engine.Is(rest[0], "filter"):
		return nil, engine.Error("ERR TSDB: unknown argument, expected FILTER")
	case len(rest) == 1:
		return nil, engine.Error("ERR TSDB: FILTER given with no filter expressions")
	}
	return s, s.parseFilter(rest[1:])
}

// endsSelection has the keywords that may follow the names after SELECTED_LABELS.
var endsSelection = []string{"aggregation", "align", "count", "excludeempty", "filter_by_ts", "filter_by_value", "groupby", "limit", "reduce"}

func (s *survey) parseShown(options words) error {
	s.allLabels = options.has("withlabels")
	rest, found := options.after("selected_labels")
	if !found {
		return nil
	} else if s.allLabels {
		return engine.Error("ERR TSDB: cannot accept WITHLABELS and SELECT_LABELS together")
	}
	for _, name := range rest {
		if slices.ContainsFunc(endsSelection, func(keyword string) bool { return engine.Is(name, keyword) }) {
			break
		} else if len(s.selected) == maxSelectedLabels {
			return engine.Error("ERR TSDB: reached max size for SELECT_LABELS")
		}
		s.selected = append(s.selected, string(name))
	}
	if s.selected == nil {
		return engine.Error("ERR TSDB: SELECT_LABELS should have at least 1 parameter")
	}
	return nil
}

func parseGetMany(c *engine.Call) (*survey, error) {
	s, err := newSurvey(c, ofNewest, (*survey).replyNewest)
	args := words(c.Args[1:])
	at := args.index("filter")
	if err != nil {
		return nil, err
	} else if at < 0 {
		return nil, c.Command.ArityError()
	}
	s.latest = args[:at].has("latest")
	if err := s.parseShown(args[:at]); err != nil {
		return nil, err
	}
	return s, s.parseFilter(args[at+1:])
}

func parseRangeMany(c *engine.Call, reverse bool) (*survey, error) {
	s, err := newSurvey(c, ofRange, (*survey).replyRanges)
	if err != nil {
		return nil, err
	}
	s.Reverse = reverse
	options := words(c.Args[3:])
	conditions, found := options.after("filter")
	if found {
		options = options[:len(options)-len(conditions)-1]
	}
	if err := s.parse(c, c.Args[1:3+len(options)]); err != nil {
		return nil, err
	} else if !found {
		return nil, engine.Error("ERR TSDB: missing FILTER argument")
	}
	if err := s.parseShown(options); err != nil {
		return nil, err
	} else if options.has("groupby") {
		return nil, engine.Error("ERR TSDB: GROUPBY should always come after filter")
	}
	s.excludeEmpty = options.has("excludeempty")
	grouping, grouped := conditions.after("groupby")
	if grouped {
		conditions = conditions[:len(conditions)-len(grouping)-1]
	}
	if len(conditions) == 0 {
		return nil, engine.Error("ERR TSDB: missing labels for filter argument")
	}
	if err := s.parseFilter(conditions); err != nil || !grouped {
		return s, err
	}
	return s, s.parseGrouping(c, grouping)
}

func (s *survey) parseGrouping(c *engine.Call, grouping words) error {
	if len(grouping) != 3 || !engine.Is(grouping[1], "reduce") {
		return c.Command.ArityError()
	}
	s.label, s.reducer = string(grouping[0]), aggregatorNamed(grouping[2])
	switch {
	case s.reducer == 0, s.reducer == series.First, s.reducer == series.Last, s.reducer == series.TWA:
		return engine.Error("ERR TSDB: Invalid reducer type")
	case len(s.Aggregators) > 1:
		return engine.Error("ERR TSDB: GROUPBY is not allowed when multiple aggregators are specified")
	case s.excludeEmpty:
		return engine.Error("ERR TSDB: EXCLUDEEMPTY is not allowed with GROUPBY")
	}
	s.reply = (*survey).replyGroups
	return nil
}

// queryOfEach is what is asked of each series. Redis reduces them forwards even for a reply in reverse, which rounds differently.
func (s *survey) queryOfEach() series.Query {
	q := s.Query
	if s.reducer != 0 && q.Reverse {
		q.Reverse, q.Limit = false, math.MaxInt
	}
	return q
}
