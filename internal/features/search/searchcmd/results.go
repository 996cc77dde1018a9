package searchcmd

import (
	"slices"
	"strconv"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// results writes the results of one FT.SEARCH.
//
// As on Redis, properties come in one order for the whole reply: metrics, the sort key, and then those
// of RETURN, or those named for markup and the fields of hashes in the order in which each was first met.
type results struct {
	*searching
	view    *index.View
	matcher *index.Matcher
	loader  loader
	marking
	// leading is the number of columns that come before the fields of a whole document.
	leading int
	columns []column
	// ranks has the place of each column by name. It is made once documents turn out to differ.
	ranks  map[string]int
	fields []rankedField

	// The result that is being written.
	w           *resp.Writer
	hit         index.Hit
	key         expression.Value
	explanation index.Explanation
	visit       func(key []byte, cell *value.Cell)
}

type rankedField struct {
	rank    int
	content value.Element
}

// places is how many items of RESP2 a result has.
func (s *searching) places() int {
	n := 1
	for _, has := range [...]bool{s.withScores, s.withPayloads, s.withSortKeys, !s.noContent} {
		if has {
			n++
		}
	}
	return n
}

var spareResults = sync.Pool{New: func() any {
	out := new(results)
	out.visit = out.writeDocument
	return out
}}

func (out *results) release() {
	*out = results{visit: out.visit}
	spareResults.Put(out)
}

// newResults must be followed by release.
func (s *searching) newResults(v *index.View, m *index.Matcher) *results {
	out := spareResults.Get().(*results)
	out.searching, out.view, out.matcher, out.loader, out.columns = s, v, m, s.newLoader(), s.returned
	if s.noContent {
		return out
	}
	lead := func(name string) {
		i := slices.IndexFunc(out.columns, func(c column) bool { return c.name == name })
		if i < 0 && s.returned == nil {
			i, out.columns = len(out.columns), append(out.columns, column{name, sourceOf(s.index.Definition, name)})
		}
		if i >= out.leading {
			moved := out.columns[i]
			copy(out.columns[out.leading+1:], out.columns[out.leading:i])
			out.columns[out.leading] = moved
			out.leading++
		}
	}
	for _, m := range s.metrics {
		lead(m.name)
	}
	if s.sorted {
		lead(s.sortBy)
	}
	if s.returned == nil {
		for _, name := range s.markup.order {
			lead(name)
		}
	}
	if s.returned == nil && s.index.JSON {
		out.columns = append(out.columns, column{"$", sourceOf(s.index.Definition, "$")})
	}
	return out
}

// write reports whether it wrote the result, which it does unless the view has failed.
func (out *results) write(w *resp.Writer, hit index.Hit) bool {
	out.w, out.hit = w, hit
	if out.withSortKeys || out.sorted && out.returned == nil && !out.noContent {
		out.key = out.sortKey(out.view, hit.Doc)
	}
	if out.markup.wanted && !out.noContent {
		out.findTerms()
	}
	if out.explainScores {
		out.explanation = out.matcher.Explain(out.scoring, hit.Doc)
	}
	return out.view.Check() && out.view.Key(hit.Doc, out.visit)
}

func (out *results) writeDocument(key []byte, cell *value.Cell) {
	w := out.w
	if w.RESP3 {
		w.Map(out.places() + 1)
	}
	label3(w, "id").Bulk(key)
	if out.withScores {
		if label3(w, "score"); out.explainScores {
			w.Array(2)
		}
		if w.Float(out.hit.Score); out.explainScores {
			replyExplanation(w, out.explanation)
		}
	}
	if out.withPayloads {
		source, payload := out.payloadSource(), expression.NullValue
		if source.identifier != "" {
			payload = out.loader.load(&source, key, cell)
		}
		replyProperty(label3(w, "payload"), &payload, false)
	}
	if out.withSortKeys {
		shown := out.shownSortKey(key, cell)
		replySortKey(label3(w, "sortkey"), &shown)
	}
	if out.markup.wanted {
		out.language = out.languageOf(cell)
	}
	if !out.noContent {
		if label3(w, "extra_attributes"); out.returned == nil && !out.index.JSON {
			out.writeHash(cell)
		} else {
			out.writeColumns(key, cell)
		}
	}
	if w.RESP3 {
		label(w, "values").Array(0)
	}
}

func replyExplanation(w *resp.Writer, e index.Explanation) {
	if len(e.Children) == 0 {
		w.Status(e.Text)
		return
	}
	w.Array(2)
	w.Status(e.Text)
	w.Array(len(e.Children))
	for _, child := range e.Children {
		replyExplanation(w, child)
	}
}

// shownSortKey is the text in the hash if the result has all of that, unless the field is SORTABLE.
func (out *results) shownSortKey(key []byte, cell *value.Cell) expression.Value {
	if out.sorted && !out.noContent && out.returned == nil && out.metric(out.sortBy) == nil && !out.sortsBySortable() {
		if v := out.loader.load(&source{identifier: out.sortBy}, key, cell); v.Kind != expression.Missing {
			return v
		}
	}
	return out.key
}

func (s *searching) sortsBySortable() bool {
	i := s.index.FieldNamed(s.sortBy)
	return i >= 0 && s.index.Fields[i].Sortable
}

func replySortKey(w *resp.Writer, key *expression.Value) {
	switch f := key.Number; {
	case key.Kind == expression.Text:
		w.String("$" + key.Text)
	case key.Kind != expression.Number:
		w.Null()
	case f-f != 0:
		w.Bulk(number.AppendFloat([]byte("#"), f))
	default:
		w.Bulk(strconv.AppendFloat([]byte("#"), f, 'g', 17, 64))
	}
}

// isSpecial reports whether a property is the language, score or payload of documents, which results leave out.
func isSpecial(d *schema.Definition, name string) bool {
	return name != "" && (name == d.LanguageField || name == d.ScoreField || name == d.PayloadField)
}

// leadingValue returns a metric or the sort key, if that is not to be read from the document.
func (out *results) leadingValue(c *column) (v expression.Value, ok bool) {
	if m := out.metric(c.name); m != nil {
		return m.of(out.hit.Doc), true
	}
	if out.returned == nil && c.name == out.sortBy && (!out.index.JSON || !out.loader.allMatches && out.sortsBySortable()) {
		return out.key, true
	}
	return v, false
}

func (out *results) writeColumns(key []byte, cell *value.Cell) {
	w, start, n := out.w, out.w.Mark(), 0
	w.Map(len(out.columns))
	for i := range out.columns {
		c, v, known := &out.columns[i], expression.Value{}, false
		if out.loader.matches = nil; i < out.leading {
			v, known = out.leadingValue(c)
		}
		if !known {
			v = out.loader.load(&c.source, key, cell)
		}
		if v.Kind != expression.Missing && !isSpecial(out.index.Definition, c.name) {
			out.writeProperty(c, &v)
			n++
		}
	}
	if n != len(out.columns) {
		recountMap(w, start, len(out.columns), n)
	}
}

func (out *results) writeProperty(c *column, v *expression.Value) {
	switch out.w.String(c.name); {
	case out.expand && out.loader.matches != nil:
		replyExpanded(out.w, out.loader.matches)
	case out.markup.wanted && v.Kind == expression.Text:
		out.w.Bulk(out.mark(c.name, mem.StringBytes(v.Text)))
	default:
		replyProperty(out.w, v, out.expand)
	}
}

// rank returns the place of a hash's field among the columns, which is most likely the one that is guessed.
func (out *results) rank(name []byte, guess int) int {
	const fewColumns = 32
	if guess < len(out.columns) && out.columns[guess].name == string(name) {
		return guess
	}
	if len(out.columns) <= fewColumns {
		for i := range out.columns {
			if out.columns[i].name == string(name) {
				return i
			}
		}
	} else {
		if out.ranks == nil {
			out.ranks = map[string]int{}
		}
		for i := len(out.ranks); i < len(out.columns); i++ {
			out.ranks[out.columns[i].name] = i
		}
		if i, found := out.ranks[string(name)]; found {
			return i
		}
	}
	const columnBytes = 256
	if out.Refuse(out.call.Reserve(columnBytes + len(name))); out.Err != nil {
		return -1
	}
	out.columns = append(out.columns, column{name: string(name)})
	return len(out.columns) - 1
}

func (out *results) writeHash(cell *value.Cell) {
	w, start, n, next, ordered := out.w, out.w.Mark(), 0, out.leading, true
	out.fields = out.fields[:0]
	for name, content := range hash.At(cell, out.call.Now).All {
		if isSpecial(out.index.Definition, mem.String(name)) {
			continue
		}
		rank := out.rank(name, next)
		if rank < 0 {
			break
		}
		out.fields, ordered, next = append(out.fields, rankedField{rank, content.Value()}), ordered && rank >= next, rank+1
	}
	if !ordered {
		slices.SortFunc(out.fields, func(a, b rankedField) int { return a.rank - b.rank })
	}
	fields, guess := out.fields, len(out.fields)
	w.Map(guess)
	for rank := range out.leading {
		c := &out.columns[rank]
		v, _ := out.leadingValue(c)
		if len(fields) > 0 && fields[0].rank == rank {
			if out.metric(c.name) == nil {
				v = expression.TextValue(mem.String(out.loader.textOf(fields[0].content)))
			}
			fields = fields[1:]
		} else if _, isNamed := out.markup.named[c.name]; isNamed {
			v = out.loader.load(&c.source, nil, cell)
		}
		if v.Kind != expression.Missing {
			out.writeProperty(c, &v)
			n++
		}
	}
	for _, f := range fields {
		switch name := out.columns[f.rank].name; {
		case out.markup.wanted:
			w.Field(name).Bulk(out.mark(name, out.loader.textOf(f.content)))
		case f.content.IsInt:
			w.Field(name).BulkInt(f.content.Int)
		default:
			w.Field(name).Bulk(f.content.Text)
		}
	}
	if n += len(fields); n != guess {
		recountMap(w, start, guess, n)
	}
}
