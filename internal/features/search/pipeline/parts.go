package pipeline

import (
	"slices"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
)

// Where the documents are spread over several servers, each runs the steps up to the first that needs all rows, and as much of that
// one as it can: it groups its own rows and gives the reducers' states, or keeps its best rows. One server merges those parts.

// A Part is what one server makes of its documents.
type Part struct {
	Total int
	Rows  Rows
}

// ErrBadPart says that a part does not fit the program.
var ErrBadPart = fault.Generic.Errorf("Another group's answer does not fit the query")

// merger returns the operator that needs all rows, or nil.
func (p *Program) merger() operator {
	if p.merging == len(p.operators) {
		return nil
	}
	return p.operators[p.merging]
}

// lateInputs returns the loader of all that the steps after a SORTBY or LIMIT would load.
func (p *Program) lateInputs() *loader {
	late := new(loader)
	for _, o := range p.operators[p.merging:] {
		if l, loads := o.(*loader); loads {
			late.slots, late.inputs = append(late.slots, l.slots...), append(late.inputs, l.inputs...)
		}
	}
	return late
}

// RunPart is Run for some of the documents.
func (p *Program) RunPart(source Source) (part Part, err error) {
	r := &run{meter: meter{budget: source}, source: source}
	operators := slices.Clone(p.operators[:p.merging])
	out := &output{slots: p.gathered, sink: func(row []Value, _ Doc) error { return part.Rows.Append(row, source.Reserve) }}
	switch merger := p.merger().(type) {
	case *grouper:
		operators, out.slots = append(operators, partialGrouper{merger}), merger.slots()
	case *arranger:
		best, late := *merger, p.lateInputs()
		best.offset, best.count = 0, merger.offset+merger.count
		operators, out.slots = append(operators, &best, late), slices.Concat(p.gathered, late.slots)
	}
	part.Total, err = r.drive(operators, out, nil)
	return part, err
}

// Merge ends a run whose parts RunPart has made.
func (p *Program) Merge(parts []Part, budget Budget, sink Sink) (total int, err error) {
	r := &run{meter: meter{budget: budget}}
	var first stage = &output{slots: p.outputs, sink: sink}
	late := p.lateInputs().slots
	slots := slices.Concat(p.gathered, late)
	for i := len(p.operators) - 1; i >= p.merging; i-- {
		switch o := p.operators[i].(type) {
		case *arranger:
			whole := *o
			if !slices.ContainsFunc(p.operators[:i], isGrouper) {
				whole.carried = slices.Concat(o.carried, late)
			}
			first = whole.start(r, first)
		case *grouper:
			if first = o.start(r, first); i == p.merging {
				first, slots = mergingGroups{first.(*grouping)}, o.slots()
			}
		case *evaluator:
			first = o.start(r, first)
		}
	}
	for _, part := range parts {
		if total += part.Total; err == nil {
			err = r.emitRows(part.Rows, slots, first)
		}
	}
	err = finishAfter(err, first)
	return first.total(total), err
}

func isGrouper(o operator) bool {
	_, is := o.(*grouper)
	return is
}

func (r *run) emitRows(rows Rows, slots []int, to stage) error {
	r.reserve(len(rows.Bytes))
	return r.emit(rows.Count, slots, to, func(_ int, row []Value) Doc {
		if !rows.Take(row) {
			clear(row)
			r.err = ErrBadPart
		}
		return 0
	})
}

// A partialGrouper passes on states instead of outcomes.
type partialGrouper struct{ *grouper }

type partialGrouping struct{ *grouping }

func (g partialGrouper) start(r *run, next stage) stage {
	return partialGrouping{g.begin(&r.meter, next)}
}

func (g partialGrouping) finish() error { return g.emit(reducer.state) }

// mergingGroups takes the rows of a partialGrouper.
type mergingGroups struct{ *grouping }

func (g mergingGroups) push(b *batch) error {
	for _, row := range b.rows {
		group := int32(0)
		for k := range g.by {
			group = g.narrow(group, k, b.columns[k].at(row))
		}
		if g.grow(); g.meter.err != nil {
			break
		}
		for i, r := range g.reducers {
			r.merge(group, *b.columns[len(g.by)+i].at(row))
		}
	}
	return g.meter.err
}

// Rows is a queue of rows in few bytes, for a cursor or another server.
type Rows struct {
	Count int
	Bytes []byte
}

// Append adds a row, and asks reserve before it grows.
func (r *Rows) Append(row []Value, reserve func(bytes int) error) error {
	size := 0
	for i := range row {
		size += row[i].Size() // which is more than it takes here
	}
	if size > cap(r.Bytes)-len(r.Bytes) {
		size += len(r.Bytes) / 2
		if err := reserve(len(r.Bytes) + size); err != nil {
			return err
		}
		r.Bytes = slices.Grow(r.Bytes, size)
	}
	before := len(r.Bytes)
	for i := range row {
		r.Bytes = row[i].AppendEncoded(r.Bytes)
	}
	r.Count++
	return reserve(len(r.Bytes) - before) // Spare capacity occupies nothing until it is used.
}

// Take removes the first row, which has len(row) values, and reports whether there was one. Its texts borrow the bytes.
func (r *Rows) Take(row []Value) (ok bool) {
	if r.Count <= 0 {
		return false
	}
	r.Count--
	for i := range row {
		if row[i], r.Bytes, ok = expression.Decode(r.Bytes); !ok {
			return false
		}
	}
	return true
}
