package pipeline

import (
	"errors"
	"time"
)

const (
	batchRows = 1024
	// batchBytes is how much text a step may load or make before it passes on the rows that it has.
	batchBytes = 1 << 20
)

// A batch is borrowed by the stage that it is pushed to, which may add columns and drop rows.
type batch struct {
	// rows are places in the columns, in order, and below size.
	rows    []int32
	size    int
	columns []Column // by slot
	// The documents are either those of a chunk from an offset on, or docs.
	chunk  *cachedChunk
	offset int
	docs   []Doc
}

func (b *batch) doc(row int32) Doc {
	switch {
	case b.chunk != nil:
		return b.chunk.Doc(b.offset + int(row))
	case b.docs != nil:
		return b.docs[row]
	}
	return 0
}

func (b *batch) set(slot int, c Column) {
	if slot >= len(b.columns) {
		b.columns = append(b.columns, make([]Column, slot+1-len(b.columns))...)
	}
	b.columns[slot] = c
}

// allRows is never written to.
var allRows = func() (rows [batchRows]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// A cachedChunk makes each column once, however many properties have its input.
type cachedChunk struct {
	Chunk
	columns map[Input]*Column
}

// column returns nil if the Chunk has none for the input.
func (c *cachedChunk) column(in Input) *Column {
	if column := c.columns[in]; column != nil {
		return column
	}
	whole, ok := c.Column(in)
	if !ok {
		return nil
	}
	if c.columns == nil {
		c.columns = map[Input]*Column{}
	}
	c.columns[in] = new(whole)
	return c.columns[in]
}

// A stage is an operator at work.
type stage interface {
	// push returns errEnough if the stage wants no more rows.
	push(b *batch) error
	// finish follows the last push, and finishes the later stages.
	finish() error
	// total turns the total that the earlier stages report into that after all stages.
	total(before int) int
}

var errEnough = errors.New("enough rows")

// finishAfter ends the pushes to a stage, whose last outcome is given.
func finishAfter(err error, s stage) error {
	if err != nil && err != errEnough {
		return err
	}
	return s.finish()
}

type run struct {
	meter
	source Source
}

// A Sink takes each row that comes out, which it borrows, and the document behind it if the rows are not grouped.
type Sink func(row []Value, doc Doc) error

// A StepProfile is what a step has cost, and how many rows it passed on.
type StepProfile struct {
	Title string
	Time  time.Duration
	Rows  int
}

// Run passes the rows to a sink. It returns the total: the rows of the last GROUPBY or else of the source, less those that a
// FILTER has dropped. If profile is not nil, it gets an entry for the source and one for each step.
func (p *Program) Run(source Source, sink Sink, profile *[]StepProfile) (total int, err error) {
	r := &run{meter: meter{budget: source}, source: source}
	return r.drive(p.operators, &output{slots: p.outputs, sink: sink}, profile)
}

func (r *run) drive(operators []operator, last stage, profile *[]StepProfile) (total int, err error) {
	var probes []*probe
	first := last
	for i := len(operators); i >= 0; i-- {
		if i < len(operators) {
			first = operators[i].start(r, first)
		}
		if profile != nil {
			probes = append([]*probe{{stage: first}}, probes...)
			first = probes[0]
		}
	}
	started := time.Now()
	total, err = r.feed(first)
	if err == errEnough {
		total = r.source.Count()
	}
	if err = finishAfter(err, first); err == nil {
		err = r.check()
	}
	if profile != nil {
		*profile = profileOf(operators, probes, time.Since(started))
	}
	return first.total(total), err
}

func (r *run) feed(first stage) (count int, err error) {
	chunk := new(cachedChunk)
	b := &batch{chunk: chunk}
	for chunk.Chunk = range r.source.Chunks {
		clear(chunk.columns)
		size := chunk.Len()
		for b.offset = 0; b.offset < size; b.offset += batchRows {
			b.size = min(batchRows, size-b.offset)
			b.rows = allRows[:b.size]
			if err := r.pass(b, first); err != nil {
				return 0, err
			}
		}
		count += size
	}
	return count, nil
}

// pass pushes a batch unless it is empty or the run has failed.
func (m *meter) pass(b *batch, to stage) error {
	if err := m.check(); err != nil || len(b.rows) == 0 {
		return err
	}
	return to.push(b)
}

// emit pushes rows that a stage has held. fill sets the values of one, and returns its document.
func (m *meter) emit(count int, slots []int, to stage, fill func(i int, row []Value) Doc) error {
	size := min(count, batchRows)
	b := &batch{docs: make([]Doc, size)}
	row, values := make([]Value, len(slots)), sized[Value](m, nil, size*len(slots))
	for first := 0; first < count; first += size {
		b.size = min(size, count-first)
		for i := range b.size {
			b.docs[i] = fill(first+i, row)
			for j := range row {
				values[j*size+i] = row[j]
			}
		}
		for j, slot := range slots {
			b.set(slot, Column{Values: values[j*size:][:size]})
		}
		b.rows = allRows[:b.size]
		if err := m.pass(b, to); err != nil {
			return err
		}
	}
	return nil
}

// output is the last stage.
type output struct {
	slots []int
	sink  Sink
	row   []Value
}

func (o *output) push(b *batch) error {
	for _, row := range b.rows {
		o.row = o.row[:0]
		for _, slot := range o.slots {
			o.row = append(o.row, *b.columns[slot].at(row))
		}
		if err := o.sink(o.row, b.doc(row)); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) finish() error { return nil }

func (o *output) total(before int) int { return before }

// A probe measures a stage and all that follow it.
type probe struct {
	stage
	spent time.Duration
	rows  int
}

func (p *probe) push(b *batch) error {
	defer p.charge(time.Now())
	p.rows += len(b.rows)
	return p.stage.push(b)
}

func (p *probe) finish() error {
	defer p.charge(time.Now())
	return p.stage.finish()
}

func (p *probe) charge(since time.Time) { p.spent += time.Since(since) }

// profileOf takes a probe before each operator, and one before the output.
func profileOf(operators []operator, probes []*probe, whole time.Duration) []StepProfile {
	steps := []StepProfile{{"Index", whole - probes[0].spent, probes[0].rows}}
	for i, o := range operators {
		steps = append(steps, StepProfile{o.title(), probes[i].spent - probes[i+1].spent, probes[i+1].rows})
	}
	return steps
}
