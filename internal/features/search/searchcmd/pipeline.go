package searchcmd

import (
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/aggregate"
)

const (
	unsupportedSteps    = "APPLY FILTER WITHCURSOR ADDSCORES SCORER"
	unsupportedReducers = "COUNT_DISTINCTISH STDDEV QUANTILE TOLIST FIRST_VALUE RANDOM_SAMPLE COLLECT"
	keyProperty         = "__key"
)

// reducerNames is indexed by aggregate.Function.
var reducerNames = []string{"count", "count_distinct", "sum", "min", "max", "avg"}

// A pipeline is the parsed options of FT.AGGREGATE.
type pipeline struct {
	*request
	// inputs are the fields that are read from each document, for the first step.
	inputs  []string
	loadAll bool
	steps   []func(aggregate.Source) aggregate.Source
	// names are those of the values of the rows after the steps so far.
	names []string

	// firstGroup is the number of the first GROUPBY among the steps, or -1.
	firstGroup int
	// groups is where the last GROUPBY leaves its number of rows.
	groups *int
	// sortLimit is how many rows the last step passes, if it is a SORTBY.
	sortLimit *int
}

func (r *request) pipeline() *pipeline {
	p := &pipeline{request: r, firstGroup: -1}
	for p.more() {
		switch {
		case max(len(p.steps), len(p.names)) > maxNames:
			p.fail("an aggregation may have %d steps and as many properties", maxNames)
		case p.take("load"):
			p.load()
		case p.take("groupby"):
			p.groupBy()
		case p.take("sortby"):
			p.sortBy()
		case p.take("limit"):
			p.limit(p.count(), p.count())
		default:
			p.commonOption(unsupportedSteps)
		}
	}
	return p
}

func (p *pipeline) grouped() bool { return p.firstGroup >= 0 }

func (p *pipeline) addStep(step func(aggregate.Source) aggregate.Source) {
	p.steps, p.sortLimit = append(p.steps, step), nil
}

func (p *pipeline) load() {
	switch {
	case p.grouped():
		p.fail("LOAD must come before GROUPBY")
	case p.take("*"):
		p.loadAll = true
	default:
		p.list(maxNames, func() {
			field := p.property()
			if name := p.alias(field); !slices.Contains(p.names, name) {
				p.inputs, p.names = append(p.inputs, field), append(p.names, name)
			}
		})
	}
}

// place returns where the rows have a property. Those of the index are loaded unasked.
func (p *pipeline) place(name string) int {
	if i := slices.Index(p.names, name); i >= 0 {
		return i
	}
	if p.grouped() {
		p.fail("Property %q not loaded nor in pipeline", engine.Quotable([]byte(name)))
	} else if !p.loadAll && name != keyProperty {
		p.field(name)
	}
	p.inputs, p.names = append(p.inputs, name), append(p.names, name)
	return len(p.names) - 1
}

func (p *pipeline) groupBy() {
	var (
		by       []int
		reducers []aggregate.Reducer
		names    []string
	)
	add := func(name string) {
		if slices.Contains(names, name) {
			p.fail("Property %q specified more than once", engine.Quotable([]byte(name)))
		} else if names = append(names, name); len(names) > maxNames {
			p.fail("GROUPBY may have %d properties", maxNames)
		}
	}
	p.list(maxNames, func() {
		name := p.property()
		by = append(by, p.place(name))
		add(name)
	})
	for p.take("reduce") {
		reducer, name := p.reducer()
		reducers = append(reducers, reducer)
		add(name)
	}
	if !p.grouped() {
		p.firstGroup = len(p.steps)
	}
	total := new(int)
	p.names, p.groups = names, total
	p.addStep(func(rows aggregate.Source) aggregate.Source {
		return aggregate.Group(rows, by, reducers, total, p.reserve)
	})
}

func (p *pipeline) reducer() (r aggregate.Reducer, name string) {
	function := slices.IndexFunc(reducerNames, p.take)
	if function < 0 {
		p.refuse("reducer", unsupportedReducers)
		return r, ""
	}
	r.Function, name = aggregate.Function(function), "__generated_alias"+reducerNames[function]
	if arguments := min(function, 1); p.count() != arguments {
		p.fail("%s takes %d arguments", strings.ToUpper(p.option), arguments)
	} else if arguments > 0 {
		property := p.property()
		r.Property, name = p.place(property), name+strings.ToLower(property)
	}
	return r, p.alias(name)
}

func (p *pipeline) sortBy() {
	var keys []aggregate.SortKey
	p.list(maxNames, func() {
		keys = append(keys, aggregate.SortKey{Property: p.place(p.property()), Descending: p.descending()})
	})
	limit := math.MaxInt
	if p.take("max") {
		if most := p.count(); most > 0 {
			limit = most
		}
	}
	p.take("withcount") // The count is always exact.
	p.addStep(func(rows aggregate.Source) aggregate.Source { return aggregate.Sort(rows, keys, limit, p.reserve) })
	p.sortLimit = &limit
}

func (p *pipeline) limit(skip, count int) {
	if p.sortLimit != nil {
		*p.sortLimit = min(*p.sortLimit, skip+count)
	}
	p.addStep(func(rows aggregate.Source) aggregate.Source { return aggregate.Limit(rows, skip, count) })
}
