package searchcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/features/search/aggregate"
	"github.com/redstartdb/redstart/internal/features/search/query"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A request is what the commands with an index and a query have in common.
type request struct {
	words
	call    *engine.Call
	catalog *search.Catalog
	index   *search.Index
	params  map[string]string
	refusal error // of memory
}

func (h *handlers) begin(c *engine.Call) (*request, error) {
	x, err := h.open(c, acl.ReadAccess)
	if err == errUnknownIndex {
		err = engine.Error("No such index " + engine.Quotable(c.Args[1]))
	}
	return &request{words: words{rest: c.Args[3:]}, call: c, catalog: h.catalog, index: x}, err
}

// commonOption reads an option that every query has, or fails.
func (r *request) commonOption(unsupported string) {
	switch {
	case r.take("params"):
		r.params = map[string]string{}
		r.list(len(r.rest), func() {
			name := r.text()
			r.params[name] = r.text()
		})
	case r.take("dialect"):
		if dialect := r.count(); dialect < 1 || dialect > 4 {
			r.fail("DIALECT must be from 1 to 4")
		}
	case r.take("timeout"):
		r.count() // A query is never cut short.
	case r.take("verbatim"), r.take("nostopwords"): // They concern only TEXT fields.
	default:
		r.refuse("argument", unsupported)
	}
}

// field returns the number of a field of the index, or fails.
func (r *request) field(name string) int {
	field := r.index.FieldNamed(name)
	if field < 0 {
		r.fail("Property %q not loaded nor in schema", engine.Quotable([]byte(name)))
	}
	return field
}

// property reads a name that may start with @.
func (r *request) property() string {
	name := r.next()
	if len(name) > 0 && name[0] == '@' {
		name = name[1:]
	}
	return string(name)
}

// match returns the Matcher of the query, once all options are read.
func (r *request) match() (*search.Matcher, error) {
	if r.err != nil {
		return nil, r.err
	}
	// A character can be a condition. A parameter is copied to fold its case, each time that it is used.
	const conditionBytes = 256
	text, longest := r.call.Args[2], 0
	for _, param := range r.params {
		longest = max(longest, len(param))
	}
	if !r.reserve(len(text)*conditionBytes/2 + bytes.Count(text, []byte("$"))*longest) {
		return nil, r.refusal
	}
	root, err := query.Parse(mem.String(text), r.index.Schema, r.params)
	if err != nil {
		return nil, err
	}
	return r.matchNode(root)
}

func (r *request) matchNode(root *query.Node) (*search.Matcher, error) {
	if err := r.catalog.Prepare(r.call, r.index); err != nil {
		return nil, err
	}
	return r.index.Match(root, r.reserve), nil
}

// reserve is Call.Reserve for the code that answers a query. The command must end by returning the refusal.
func (r *request) reserve(size int) bool {
	if r.refusal == nil {
		r.refusal = r.call.Reserve(size)
	}
	return r.refusal == nil
}

// replyValue writes a number as a string too, as Redis does.
func replyValue(w *resp.Writer, v aggregate.Value) {
	switch v.Kind {
	case aggregate.Number:
		var digits [48]byte
		w.Bulk(number.AppendFloat(digits[:0], v.Number))
	case aggregate.Text:
		w.String(v.Text)
	default:
		w.Null()
	}
}

// replyResults writes the frame around results. In RESP2 each takes some places of one flat array.
func replyResults(w *resp.Writer, placesEach int, write func() (results, total int)) {
	start := w.Mark()
	results, total := write()
	head := w.Mark()
	if !w.RESP3 {
		w.Array(1 + placesEach*results)
		w.Int(total)
		w.MoveBack(head, start)
		return
	}
	w.Map(5)
	w.Field("attributes").Array(0)
	w.Field("format").String("STRING")
	w.Field("results").Array(results)
	w.MoveBack(head, start)
	w.Field("total_results").Int(total)
	w.Field("warning").Array(0)
}

// replyResult writes a result that has a key, pairs or both. The key is nil for none, and so is pairs, which returns how many it wrote.
func replyResult(w *resp.Writer, key *[]byte, pairs func() int) {
	start, entries := w.Mark(), 1
	entry := func(name string) {
		if entries++; w.RESP3 {
			w.String(name)
		}
	}
	if key != nil {
		entry("id")
		w.Bulk(*key)
	}
	if pairs != nil {
		entry("extra_attributes")
		first := w.Mark()
		w.MapAt(first, pairs())
	}
	if w.RESP3 {
		w.Field("values").Array(0)
		w.MapAt(start, entries)
	}
}
