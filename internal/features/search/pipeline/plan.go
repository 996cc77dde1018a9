// Package pipeline is the steps of FT.AGGREGATE, which load, compute, filter, group and sort rows.
//
// A Plan is the steps as they were given. Compile makes it a Program, which runs over a Source. Rows go through
// the steps in batches, column by column. A column is loaded only when a step needs it, so rows that a filter or
// a sort has dropped cost no visit to their keys.
package pipeline

import (
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// The limits of a plan.
const (
	MaxSteps = 1024
	// MaxProperties bounds what the steps from one GROUPBY to the next may load and compute.
	MaxProperties = 1024
	maxSortKeys   = 8
	// defaultSortLimit is how many rows a SORTBY keeps without MAX or LIMIT.
	defaultSortLimit = 10
)

// A Plan is the parsed steps. It borrows their arguments.
type Plan struct {
	// MaxLimit and MaxOffset bound the arguments of LIMIT.
	MaxLimit, MaxOffset int
	// CountAll makes the total exact even where LIMIT would spare a FILTER the remaining rows.
	CountAll bool
	// StrictNames demands the @ or $ before each name in LOAD and REDUCE.
	StrictNames bool

	steps []step
	// arrangement is that of the steps since the last GROUPBY, or nil.
	arrangement *arrangement
	countOnly   bool
}

type step interface {
	compile(c *compiler)
}

type loadStep struct {
	all  bool
	args [][]byte
}

type expressionStep struct {
	text, name string
	filters    bool
}

type groupStep struct {
	by       []string
	reducers []reduction
}

type reduction struct {
	function, name string
	args           [][]byte
}

// An arrangement sorts and limits. As in Redis, all SORTBY, MAX and LIMIT between two GROUPBY are one step,
// which stands where the first of them does.
type arrangement struct {
	by            []sortKey
	sorted        bool
	offset, count int
	cutsTotal     bool
}

type sortKey struct {
	name       string
	slot       int
	descending bool
}

// Bytes returns the most memory that reading and compiling some arguments takes.
func Bytes(args [][]byte) (bytes int) {
	// A byte of an expression can be a node.
	const argumentBytes, nodeBytes = 256, 128
	for i, arg := range args {
		if bytes += argumentBytes + 2*len(arg); i > 0 && (engine.Is(args[i-1], "apply") || engine.Is(args[i-1], "filter")) {
			bytes += nodeBytes * min(len(arg), 2*expression.MaxNodes)
		}
	}
	return bytes
}

// ReadStep reads a step if one is next, and reports whether it was.
func (p *Plan) ReadStep(r *words.Reader) bool {
	switch {
	case r.Take("LOAD"):
		p.readLoad(r)
	case r.Take("APPLY"):
		p.readExpression(r, false)
	case r.Take("FILTER"):
		p.readExpression(r, true)
	case r.Take("GROUPBY"):
		p.readGroup(r)
	case r.Take("SORTBY"):
		p.readSort(r)
	case r.Take("LIMIT"):
		p.readLimit(r)
	default:
		return false
	}
	if len(p.steps) > MaxSteps {
		r.Fail(fault.Limit, "An aggregation may have %d steps", MaxSteps)
	}
	return true
}

// KeepLeast puts a step before all others that keeps the rows with the least values of a property, in order. Only they count toward the total.
func (p *Plan) KeepLeast(property string, count int) {
	p.steps = append([]step{&arrangement{by: []sortKey{{name: property}}, count: count, cutsTotal: true}}, p.steps...)
}

func (p *Plan) readLoad(r *words.Reader) {
	args, problem := r.TryList()
	all := problem == words.Malformed
	if !all {
		r.Check(problem)
	} else if !r.Take("*") {
		r.Fail(fault.Arguments, "Bad arguments for LOAD: Expected number of fields or `*`")
	}
	p.steps = append(p.steps, &loadStep{all: all, args: args})
}

func (p *Plan) readExpression(r *words.Reader, filters bool) {
	r.Option = "APPLY/FILTER"
	s := &expressionStep{text: r.Text(), filters: filters}
	if s.name = s.text; !filters && r.Take("AS") {
		if !r.More() {
			r.Fail(fault.Arguments, "AS needs argument")
		}
		s.name = r.Text()
	}
	p.steps = append(p.steps, s)
}

func (p *Plan) readGroup(r *words.Reader) {
	s := new(groupStep)
	for _, property := range r.List() {
		name, marked := strings.CutPrefix(string(property), "@")
		if !marked {
			r.Fail(fault.Arguments, "Bad arguments for GROUPBY: Unknown property `%s`. Did you mean `@%s`?", name, name)
		}
		s.by = append(s.by, name)
	}
	for r.Take("REDUCE") {
		function := r.Text()
		r.Option = function
		reducer := reduction{function: function, args: r.List()}
		if r.Take("AS") {
			reducer.name = r.Text()
		} else {
			reducer.name = generatedName(reducer)
		}
		s.reducers = append(s.reducers, reducer)
	}
	if len(s.by)+len(s.reducers) > MaxProperties {
		r.Refuse(errTooManyProperties)
	}
	p.steps, p.arrangement = append(p.steps, s), nil
}

func generatedName(r reduction) string {
	args := words.Strings(r.args)
	for i := range args {
		args[i] = strings.TrimLeft(args[i], "@")
	}
	name := []byte("__generated_alias" + r.function + strings.Join(args, ","))
	for i, c := range name {
		if c >= 'A' && c <= 'Z' {
			name[i] += 'a' - 'A'
		}
	}
	return string(name)
}

func (p *Plan) arrange() *arrangement {
	if p.arrangement == nil {
		p.arrangement = new(arrangement)
		p.steps = append(p.steps, p.arrangement)
	}
	return p.arrangement
}

func (p *Plan) readSort(r *words.Reader) {
	if p.arrangement != nil && p.arrangement.sorted {
		r.Fail(fault.Arguments, "Multiple SORTBY steps are not allowed. Sort multiple fields in a single step")
	}
	var keys []sortKey
	for list := (words.Reader{Rest: r.List()}); list.More() && r.Err == nil; {
		descending := list.Take("DESC")
		if descending || list.Take("ASC") {
			if len(keys) > 0 {
				keys[len(keys)-1].descending = descending
			}
			continue
		}
		name, marked := strings.CutPrefix(list.Text(), "@")
		if !marked {
			r.Fail(fault.Arguments, "MISSING ASC or DESC after sort field (%s)", name)
		} else if len(keys) == maxSortKeys {
			r.Fail(fault.Limit, "Cannot sort by more than %d fields", maxSortKeys)
		}
		keys = append(keys, sortKey{name: name})
	}
	most := -1
	if r.Take("MAX") {
		most = r.Int(0, math.MaxUint32)
	}
	if len(keys) == 0 && most <= 0 && p.arrangement == nil {
		return
	}
	a := p.arrange()
	if a.by, a.sorted = keys, true; most >= 0 {
		a.count = most
	}
}

func (p *Plan) readLimit(r *words.Reader) {
	if len(r.Rest) < 2 {
		r.Fail(fault.Arguments, "LIMIT requires two arguments")
	}
	offset, first := r.TryInt(0, math.MaxInt)
	count, second := r.TryInt(0, math.MaxInt)
	switch {
	case first != "" || second != "":
		r.Fail(fault.Arguments, "LIMIT needs two numeric arguments")
	case count == 0 && offset != 0:
		r.Fail(fault.Limit, "The `offset` of the LIMIT must be 0 when `num` is 0")
	case count > p.MaxLimit:
		r.Fail(fault.Limit, "LIMIT exceeds maximum of %d", p.MaxLimit)
	case offset > p.MaxOffset:
		r.Fail(fault.Limit, "OFFSET exceeds maximum of %d", p.MaxOffset)
	}
	a := p.arrange()
	a.offset, a.count = min(offset, math.MaxInt/2), min(count, math.MaxInt/2)
	p.countOnly = p.countOnly || count == 0
}
