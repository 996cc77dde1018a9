package searchcmd

import (
	"strconv"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/features/search/aggregate"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

func (h *handlers) aggregate(c *engine.Call) error {
	r, err := h.begin(c)
	if err != nil {
		return err
	}
	p := r.pipeline()
	m, err := r.match()
	if err != nil {
		return err
	}
	defer m.Close()
	rows := p.source(m)
	for _, step := range p.steps {
		rows = step(rows)
	}
	replyResults(c.Reply, 1, func() (results, total int) {
		for row := range rows {
			replyResult(c.Reply, nil, func() int { return p.replyRow(row) })
			results++
		}
		if p.grouped() {
			return results, *p.groups
		}
		_, total = m.Page(0, 0)
		return results, total
	})
	return r.refusal
}

// source returns a row for each document, or if they are only grouped by one field of the index, for each value.
func (p *pipeline) source(m *search.Matcher) aggregate.Source {
	var fields []int
	for _, name := range p.inputs {
		fields = append(fields, p.index.FieldNamed(name))
	}
	if p.firstGroup != 0 || len(fields) != 1 || fields[0] < 0 {
		return p.documents(m, fields)
	}
	return func(yield func(aggregate.Row) bool) {
		values := make([]aggregate.Value, 1)
		for _, count := range m.Values(fields[0]) {
			if values[0] = count.Value; !yield(aggregate.Row{Values: values, Weight: count.Docs}) {
				return
			}
		}
	}
}

// documents has the inputs of each document. Those that have no number in fields come from the hash.
func (p *pipeline) documents(m *search.Matcher, fields []int) aggregate.Source {
	return func(yield func(aggregate.Row) bool) {
		var cell value.Cell
		values := make([]aggregate.Value, len(fields))
		for doc := range m.Docs {
			cell.Hide()
			for i, field := range fields {
				if field >= 0 {
					values[i] = p.index.Value(doc, field)
					continue
				}
				if !cell.Exists() {
					p.index.Peek(&cell, doc)
				}
				values[i] = p.loaded(&cell, p.inputs[i])
			}
			if !yield(aggregate.Row{Values: values, Weight: 1, Origin: uint64(doc)}) {
				return
			}
		}
	}
}

// loaded returns a property of a hash. Its text is borrowed, as no key changes during a query.
func (p *pipeline) loaded(cell *value.Cell, name string) aggregate.Value {
	if name == keyProperty {
		return aggregate.TextValue(mem.String(cell.Name()))
	}
	content := hash.At(cell, p.call.Now).Get(mem.StringBytes(name))
	if content == nil {
		return aggregate.Value{}
	}
	if e := content.Value(); e.IsInt {
		return aggregate.TextValue(strconv.FormatInt(e.Int, 10))
	}
	return aggregate.TextValue(mem.String(content.Value().Text))
}

// replyRow writes names and values, and returns how many of each. Only a group shows what it lacks.
func (p *pipeline) replyRow(row aggregate.Row) (pairs int) {
	var cell value.Cell
	if p.loadAll && !p.grouped() {
		p.index.Peek(&cell, search.Doc(row.Origin))
		pairs = replyFields(p.call, &cell, nil)
	}
	for i, v := range row.Values {
		written := cell.Exists() && hash.At(&cell, p.call.Now).Get(mem.StringBytes(p.names[i])) != nil
		if p.grouped() || v.Kind != aggregate.Missing && !written {
			replyValue(p.call.Reply.Field(p.names[i]), v)
			pairs++
		}
	}
	return pairs
}
