package pipeline

import "github.com/redstartdb/redstart/internal/features/search/expression"

// A loader fills slots from the Source.
type loader struct {
	slots  []int
	inputs []Input
}

func (l *loader) title() string { return "Loader" }

func (l *loader) start(r *run, next stage) stage {
	return &loading{loader: l, run: r, stage: next, texts: Texts{meter: &r.meter}}
}

type loading struct {
	*loader
	stage // the next
	run   *run
	texts Texts
	// wanted are the inputs that the batch's chunk has no column for.
	wanted      []Input
	row, values []Value
}

func (l *loading) push(b *batch) error {
	l.wanted = l.wanted[:0]
	for i, in := range l.inputs {
		if b.chunk != nil {
			if column := b.chunk.column(in); column != nil {
				b.set(l.slots[i], column.window(b.offset, b.offset+b.size))
				continue
			}
		}
		l.values = sized(&l.run.meter, l.values, b.size*len(l.inputs))
		b.set(l.slots[i], Column{Values: l.values[len(l.wanted)*b.size:][:b.size]})
		l.wanted = append(l.wanted, in)
	}
	if len(l.wanted) == 0 {
		return l.stage.push(b)
	}
	l.row = sized(&l.run.meter, l.row, len(l.wanted))
	for rest := b.rows; len(rest) > 0; {
		l.texts.reset()
		n := 0
		for ; n < len(rest) && l.texts.kept < batchBytes; n++ {
			l.run.source.Load(b.doc(rest[n]), l.wanted, l.row, &l.texts)
			for i := range l.row {
				l.values[i*b.size+int(rest[n])] = l.row[i]
			}
		}
		b.rows, rest = rest[:n], rest[n:]
		if err := l.run.pass(b, l.stage); err != nil {
			return err
		}
	}
	return nil
}

// An evaluator is APPLY or FILTER.
type evaluator struct {
	expression *expression.Expression
	slots      []int // of its properties
	terms      int   // the slot of the matched terms, or -1
	result     int   // -1 for FILTER
}

func (e *evaluator) title() string {
	if e.result < 0 {
		return "Filter - " + e.expression.Summary()
	}
	return "Projector - " + e.expression.Summary()
}

func (e *evaluator) start(r *run, next stage) stage {
	s := &evaluating{evaluator: e, stage: next, meter: &r.meter, row: make([]Value, len(e.slots))}
	s.machine.Reserve = r.budget.Reserve
	return s
}

type evaluating struct {
	*evaluator
	stage   // the next
	meter   *meter
	machine expression.Machine

	row, results []Value
	passed       []int32
	dropped      int
}

// stepsBetweenChecks bounds the work on a batch with a long expression before the Budget is looked at.
const stepsBetweenChecks = 1 << 16

func (e *evaluating) push(b *batch) error {
	if e.result >= 0 {
		e.results = sized(e.meter, e.results, b.size)
		b.set(e.result, Column{Values: e.results})
	}
	most := 1 + stepsBetweenChecks/e.expression.Operands()
	for rest := b.rows; len(rest) > 0; {
		e.machine.Reset()
		e.passed = e.passed[:0]
		var failure error
		for n := 0; n < most && len(rest) > 0 && failure == nil && e.machine.Made() < batchBytes; n, rest = n+1, rest[1:] {
			failure = e.evaluate(b, rest[0])
		}
		// A failure counts only if the rows before it are not enough.
		b.rows = e.passed
		if err := e.meter.pass(b, e.stage); err != nil {
			return err
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

func (e *evaluating) evaluate(b *batch, row int32) error {
	for i, slot := range e.slots {
		e.row[i] = b.columns[slot].at(row)
	}
	if e.terms >= 0 {
		e.machine.MatchedTerms = b.columns[e.terms].at(row)
	}
	v, err := e.machine.Eval(e.expression, e.row)
	switch {
	case err != nil:
		return err
	case e.result >= 0:
		e.results[row] = v
	case !v.IsTrue():
		e.dropped++
		return nil
	}
	e.passed = append(e.passed, row)
	return nil
}

func (e *evaluating) total(before int) int { return e.stage.total(before - e.dropped) }
