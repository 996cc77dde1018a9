package searchcmd

import (
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/cursor"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/json"
)

// A rowFormat writes the rows of a pipeline.Program.
type rowFormat struct {
	definition     *schema.Definition
	names          []string
	withEverything bool
	expand         bool
}

func (r *request) newRowFormat(p *pipeline.Program) rowFormat {
	return rowFormat{r.index.Definition, p.Names, p.WithEverything, r.expand}
}

func (f *rowFormat) width() int {
	if f.withEverything {
		return len(f.names) + 1
	}
	return len(f.names)
}

// writeResult writes a row as one of the results of a frame.
func (f *rowFormat) writeResult(w *resp.Writer, row []expression.Value) {
	if w.RESP3 {
		w.Map(2)
	}
	if f.writeProperties(label3(w, "extra_attributes"), row); w.RESP3 {
		label(w, "values").Array(0)
	}
}

func (f *rowFormat) writeProperties(w *resp.Writer, row []expression.Value) {
	var loaded []expression.Value
	if f.withEverything && row[len(f.names)].Kind == expression.List {
		loaded = row[len(f.names)].Items()
	}
	each := func(visit func(name string, v *expression.Value)) {
		for i, name := range f.names {
			if row[i].Kind != expression.Missing && !isSpecial(f.definition, name) {
				visit(name, &row[i])
			}
		}
		for i := 0; i+1 < len(loaded); i += 2 {
			if name := loaded[i].Text; !slices.Contains(f.names, name) && !isSpecial(f.definition, name) {
				visit(name, &loaded[i+1])
			}
		}
	}
	count := 0
	each(func(string, *expression.Value) { count++ })
	w.Map(count)
	each(func(name string, v *expression.Value) { f.writeValue(w.Field(name), v) })
}

func (f *rowFormat) writeValue(w *resp.Writer, v *expression.Value) {
	if v.Kind == expression.List {
		items := v.Items()
		w.Array(len(items))
		for i := range items {
			f.writeValue(w, &items[i])
		}
		return
	}
	if shown, is := v.Shown(); is && f.expand {
		if matches, err := new(json.Builder).Parse(mem.StringBytes(shown), 0); err == nil {
			replyJSON(w, matches)
			return
		}
	}
	replyProperty(w, v, f.expand)
}

// defaultPageRows is how many rows a cursor gives at a time unless told otherwise.
const defaultPageRows = 1000

// paging is the options of WITHCURSOR.
type paging struct {
	count   int
	maxIdle time.Duration
}

// A rowReply is the reply to an aggregation, and what its cursor holds. It refers to nothing of the call.
type rowReply struct {
	rowFormat
	paging
	warnings []string
	user     string
	cursors  *cursor.Table[*rowReply]
	// mostCursors is how many the index may have.
	mostCursors int

	total int
	rows  pipeline.Rows
}

func (h *handlers) newRowReply(r *request, p *pipeline.Program, paging paging) *rowReply {
	return &rowReply{
		rowFormat: r.newRowFormat(p), paging: paging, warnings: r.warnings, user: r.call.Session.User.Name(),
		cursors: &h.cursors, mostCursors: r.settings.SearchIndexCursorLimit,
	}
}

// write replies with the rows that run makes. With a cursor it holds those beyond the first page, in memory that it asks keep for.
func (y *rowReply) write(w *resp.Writer, keep func(bytes int) error, run func(pipeline.Sink) (total int, err error)) (err error) {
	if y.count > 0 {
		if open, _ := y.cursors.Count(y.definition.Name); open >= y.mostCursors {
			return y.tooManyCursors()
		}
		w.Array(2)
	}
	f, start := frame{places: 1, expand: y.expand, warnings: y.warnings}, w.Mark()
	y.total, err = run(func(row []expression.Value, _ pipeline.Doc) error {
		if y.count > 0 && f.results == y.count {
			return y.rows.Append(row, keep)
		}
		f.results++
		y.writeResult(w, row)
		return nil
	})
	if err != nil {
		return err
	}
	f.total = y.total
	if f.enclose(w, start); y.count == 0 {
		return nil
	}
	var id int64
	if y.rows.Count > 0 {
		if id = y.cursors.Open(y.definition.Name, y.mostCursors, y.maxIdle, y); id == 0 {
			return y.tooManyCursors()
		}
	}
	w.Int64(id)
	return nil
}

func (y *rowReply) tooManyCursors() error {
	return fault.Limit.Errorf("INDEX_CURSOR_LIMIT of %d has been reached for an index", y.mostCursors)
}

// writePage replies with the next rows of the cursor that has an id. If they do not fit, it keeps them.
func (y *rowReply) writePage(w *resp.Writer, id int64) {
	w.Array(2)
	f, start := frame{total: y.total, places: 1, expand: y.expand, warnings: y.warnings}, w.Mark()
	rest := y.rows
	for row := make([]expression.Value, y.width()); f.results < y.count && !w.Overflowed && rest.Take(row); f.results++ {
		y.writeResult(w, row)
	}
	if f.enclose(w, start); rest.Count == 0 {
		id = 0
	}
	if w.Int64(id); !w.Overflowed {
		y.rows = rest
	}
}
