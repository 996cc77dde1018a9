package pipeline

import (
	"cmp"

	"github.com/redstartdb/redstart/internal/features/search/expression"
)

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
	docs        []Doc
	row, values []Value
}

func (l *loading) push(b *batch) error {
	l.wanted = l.wanted[:0]
	size := int(b.rows[len(b.rows)-1]) + 1 // A limit may have left few.
	for i, in := range l.inputs {
		if b.chunk != nil {
			if column := b.chunk.column(in); column != nil {
				b.set(l.slots[i], column.window(b.offset, b.offset+b.size))
				continue
			}
		}
		l.values = sized(&l.run.meter, l.values, size*len(l.inputs))
		b.set(l.slots[i], Column{Values: l.values[len(l.wanted)*size:][:size]})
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
			if n%PrefetchDocs == 0 {
				l.docs = l.docs[:0]
				for _, row := range rest[n:min(n+PrefetchDocs, len(rest))] {
					l.docs = append(l.docs, b.doc(row))
				}
				l.run.source.Prefetch(l.docs, l.wanted)
			}
			l.run.source.Load(l.docs[n%PrefetchDocs], l.wanted, l.row, &l.texts)
			for i := range l.row {
				l.values[i*size+int(rest[n])] = l.row[i]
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
	if e.expression.TakesColumns() {
		s.columns = make([][]float64, len(e.slots))
	}
	return s
}

// evaluating works on a batch in the cheapest of three ways: on whole columns of numbers, once for each code, or row by row.
type evaluating struct {
	*evaluator
	stage   // the next
	meter   *meter
	machine expression.Machine

	row, results []Value
	passed       []int32
	dropped      int

	// columns is nil unless the expression takes columns.
	columns [][]float64
	numbers []float64
	// outcomes has those for the codes of the dictionary of the only property.
	outcomes, dictionary *Dictionary
}

// stepsBetweenChecks bounds the work on a batch with a long expression before the Budget is looked at.
const stepsBetweenChecks = 1 << 16

func (e *evaluating) push(b *batch) error {
	e.passed = sized(e.meter, e.passed, b.size)
	if e.evaluateColumns(b) {
		return e.meter.pass(b, e.stage)
	}
	evaluate := e.evaluateRow
	if codes := e.codesOf(b); codes != nil {
		evaluate = e.evaluateCode
		if e.result >= 0 {
			b.set(e.result, Column{Codes: codes, Dictionary: e.outcomes})
		}
	} else if e.result >= 0 {
		e.results = sized(e.meter, e.results, b.size)
		b.set(e.result, Column{Values: e.results})
	}
	most := 1 + stepsBetweenChecks/e.expression.Operands()
	for rest := b.rows; len(rest) > 0; {
		e.machine.Reset()
		b.rows = e.passed[:0]
		var failure error
		for n := 0; n < most && len(rest) > 0 && failure == nil && e.machine.Made() < batchBytes; n, rest = n+1, rest[1:] {
			var v *Value
			if v, failure = evaluate(b, rest[0]); failure == nil {
				e.admit(b, rest[0], e.result >= 0 || v.IsTrue())
			}
		}
		// A failure counts only if the rows before it are not enough.
		if err := cmp.Or(e.meter.pass(b, e.stage), failure); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluating) admit(b *batch, row int32, passes bool) {
	if passes {
		b.rows = append(b.rows, row)
	} else {
		e.dropped++
	}
}

// evaluateColumns reports whether it could.
func (e *evaluating) evaluateColumns(b *batch) bool {
	if e.columns == nil {
		return false
	}
	for i, slot := range e.slots {
		if e.columns[i] = b.columns[slot].Numbers; e.columns[i] == nil {
			return false
		}
	}
	rows := b.rows
	outcomes := e.machine.EvalColumns(e.expression, e.columns, rows)
	switch {
	case outcomes == nil:
		return false
	case e.result < 0:
		b.rows = e.passed[:0]
		for i, row := range rows {
			e.admit(b, row, outcomes[i] != 0)
		}
	default:
		e.numbers = sized(e.meter, e.numbers, b.size)
		for i, row := range rows {
			e.numbers[row] = outcomes[i]
		}
		b.set(e.result, Column{Numbers: e.numbers})
	}
	return true
}

// codesOf returns the codes that alone decide the outcome, or nil. It prepares outcomes for them.
func (e *evaluating) codesOf(b *batch) []uint32 {
	if len(e.slots) != 1 || e.terms >= 0 {
		return nil
	}
	c := &b.columns[e.slots[0]]
	// Each outcome is kept, which pays only if codes repeat.
	if c.Codes == nil || c.Dictionary.size == 0 || c.Dictionary.size > batchRows {
		return nil
	}
	if e.dictionary != c.Dictionary {
		e.dictionary, e.outcomes = c.Dictionary, &Dictionary{size: c.Dictionary.size, computed: true}
	}
	return c.Codes
}

func (e *evaluating) evaluateCode(b *batch, row int32) (*Value, error) {
	c := &b.columns[e.slots[0]]
	if v := e.outcomes.find(c.Codes[row]); v != nil {
		return v, nil
	}
	e.row[0] = *c.at(row)
	v, err := e.machine.Eval(e.expression, e.row)
	if err != nil {
		return nil, err
	}
	return e.outcomes.learn(c.Codes[row], e.meter.keep(*v)), nil
}

func (e *evaluating) evaluateRow(b *batch, row int32) (*Value, error) {
	for i, slot := range e.slots {
		e.row[i] = *b.columns[slot].at(row)
	}
	if e.terms >= 0 {
		e.machine.MatchedTerms = *b.columns[e.terms].at(row)
	}
	v, err := e.machine.Eval(e.expression, e.row)
	if e.result >= 0 {
		e.results[row] = *v
	}
	return v, err
}

func (e *evaluating) total(before int) int { return e.stage.total(before - e.dropped) }
