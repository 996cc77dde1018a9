package searchcmd

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

const unsupportedSearchOptions = "WITHSCORES WITHPAYLOADS WITHSORTKEYS FILTER GEOFILTER INKEYS INFIELDS SUMMARIZE HIGHLIGHT" +
	" SLOP INORDER LANGUAGE EXPANDER SCORER EXPLAINSCORE PAYLOAD"

type searchOptions struct {
	noContent   bool
	returned    []returnedField // nil for all
	sortBy      int             // a field, or -1
	descending  bool
	skip, count int
}

type returnedField struct{ identifier, name string }

func (r *request) searchOptions() searchOptions {
	o := searchOptions{sortBy: -1, count: 10}
	for r.more() {
		switch {
		case r.take("nocontent"):
			o.noContent = true
		case r.take("return"):
			o.returned = nil
			r.list(maxNames, func() { o.returned = append(o.returned, r.returnedField(r.text())) })
			o.noContent = o.noContent || o.returned == nil
		case r.take("sortby"):
			o.sortBy, o.descending = r.field(r.property()), r.descending()
		case r.take("limit"):
			o.skip, o.count = r.count(), r.count()
		case r.take("withcount"), r.take("withoutcount"): // The count is always exact.
		default:
			r.commonOption(unsupportedSearchOptions)
		}
	}
	return o
}

// returnedField reads any AS after the name of a field of the index, or else of the hash.
func (r *request) returnedField(name string) returnedField {
	if field := r.index.FieldNamed(name); field >= 0 {
		return returnedField{r.index.Fields[field].Identifier, r.alias(name)}
	}
	return returnedField{name, r.alias(name)}
}

func (h *handlers) search(c *engine.Call) error {
	r, err := h.begin(c)
	if err != nil {
		return err
	}
	o := r.searchOptions()
	m, err := r.match()
	if err != nil {
		return err
	}
	defer m.Close()
	var cell value.Cell
	places, pairs := 2, func() int { return replyFields(c, &cell, o.returned) }
	if o.noContent {
		places, pairs = 1, nil
	}
	replyResults(c.Reply, places, func() (int, int) {
		page, total := o.page(m)
		for _, doc := range page {
			r.index.Peek(&cell, doc)
			key := cell.Name()
			replyResult(c.Reply, &key, pairs)
		}
		return len(page), total
	})
	return r.refusal
}

func (o *searchOptions) page(m *search.Matcher) (page []search.Doc, total int) {
	if o.sortBy < 0 || o.count == 0 {
		return m.Page(o.skip, o.count)
	}
	return m.SortedPage(o.skip, o.count, o.sortBy, o.descending)
}

// replyFields writes those of some fields that a hash has, or all if wanted is nil, and returns how many.
func replyFields(c *engine.Call, cell *value.Cell, wanted []returnedField) (n int) {
	fields := hash.At(cell, c.Now)
	if wanted == nil {
		for name, content := range fields.All {
			c.Reply.Bulk(name)
			c.ReplyElement(content.Value())
			n++
		}
	}
	for _, f := range wanted {
		if content := fields.Get(mem.StringBytes(f.identifier)); content != nil {
			c.Reply.String(f.name)
			c.ReplyElement(content.Value())
			n++
		}
	}
	return n
}
