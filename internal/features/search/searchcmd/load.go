package searchcmd

import (
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/json"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

// keyProperty stands for the name of a document's key.
const keyProperty = "__key"

// A source says where in a document a property is.
type source struct {
	identifier string
	path       *jsonpath.Path // nil for hashes, and for what is no path
	field      *schema.Field  // nil if it is not in the schema
}

// sourceOf takes the name of a field of the index, or else a field of the hash or a path.
func sourceOf(d *schema.Definition, name string) source {
	s := source{identifier: name}
	if i := d.FieldNamed(name); i >= 0 {
		s.field, s.identifier = &d.Fields[i], d.Fields[i].Identifier
	}
	if d.JSON && strings.HasPrefix(s.identifier, "$") {
		s.path, _ = jsonpath.Compile(s.identifier) // What is no path has no value.
	}
	return s
}

// A loader reads properties of documents as Redis returns them. What it returns lasts until its next call, and while the key is read.
type loader struct {
	json bool
	// allMatches shows the value of a path as a JSON array of all its matches, as dialect 3 does.
	allMatches bool
	now        int64

	matcher jsonpath.Matcher
	// matches are those of the last path.
	matches []json.Value
	text    []byte
}

func (r *request) newLoader() loader {
	return loader{json: r.index.JSON, allMatches: r.parsing.Dialect >= 3 || r.expand, now: r.call.Now}
}

// load returns a property of the document with a key, which is Missing if that lacks it.
func (l *loader) load(s *source, key []byte, cell *value.Cell) (v expression.Value) {
	l.matches, l.text = nil, l.text[:0]
	if s.path != nil {
		return l.loadPath(s, json.Root(cell))
	}
	var content hash.Content
	if !l.json {
		content = hash.At(cell, l.now).Get(mem.StringBytes(s.identifier))
	}
	if content == nil {
		if s.identifier == keyProperty {
			return expression.TextValue(mem.String(key))
		}
		return v
	}
	text := l.textOf(content.Value())
	if s.field != nil && s.field.Type == schema.Numeric {
		if f, ok := number.ParseFloat(text); ok {
			return expression.NumberValue(f)
		}
	}
	return expression.TextValue(mem.String(text))
}

func (l *loader) textOf(e value.Element) []byte {
	if !e.IsInt {
		return e.Text
	}
	l.text = number.AppendInt(l.text[:0], e.Int)
	return l.text
}

func (l *loader) loadPath(s *source, root json.Value) (v expression.Value) {
	if !l.allMatches {
		return l.valueOf(s.path.First(root))
	}
	if l.matches, _ = l.matcher.Find(s.path, root); len(l.matches) == 0 { // A path that takes too much work has none.
		return v
	}
	first := l.matches[0]
	if s.field != nil && s.field.Sortable && len(l.matches) == 1 && !first.IsContainer() {
		l.matches = nil
		return l.sortableValue(first)
	}
	if first.Kind() == json.Array {
		if first.Len() == 0 {
			return v
		}
		first = first.At(0)
	}
	v = l.valueOf(first)
	printer, start := json.Printer{Buf: l.text}, len(l.text)
	printer.List(l.matches)
	l.text = printer.Buf
	return v.ShownAs(mem.String(l.text[start:]))
}

// sortableValue is a lone value as Redis keeps it for sorting, which is what dialect 3 then shows.
func (l *loader) sortableValue(j json.Value) (v expression.Value) {
	switch j.Kind() {
	case json.Null:
		return v
	case json.Bool:
		return expression.TextValue(j.String())
	}
	return l.valueOf(j)
}

func (l *loader) valueOf(j json.Value) (v expression.Value) {
	switch j.Kind() {
	case json.None:
		return v
	case json.Null:
		return expression.NullValue
	case json.Bool:
		if v = expression.NumberValue(0); j.Bool() {
			v.Number = 1
		}
		return v
	case json.Integer, json.Float:
		return expression.NumberValue(j.Float())
	case json.String:
		return expression.TextValue(mem.String(j.Text()))
	}
	l.text = j.AppendJSON(l.text)
	return expression.TextValue(mem.String(l.text))
}

// replyProperty writes a value that is neither Missing nor a List. A number is a string unless expand.
func replyProperty(w *resp.Writer, v *expression.Value, expand bool) {
	switch shown, isShown := v.Shown(); {
	case isShown:
		w.String(shown)
	case v.Kind == expression.Text:
		w.String(v.Text)
	case v.Kind != expression.Number:
		w.Null()
	case expand:
		replyNumber(w, v.Number)
	default:
		var digits [48]byte
		w.Bulk(expression.AppendNumber(digits[:0], v.Number))
	}
}

func replyNumber(w *resp.Writer, f float64) {
	if n, whole := number.AsInt(f); whole {
		w.Int64(n)
	} else {
		w.Float(f)
	}
}

// replyExpanded writes the matches of a path in the types of RESP3.
func replyExpanded(w *resp.Writer, matches []json.Value) {
	w.Array(len(matches))
	for _, j := range matches {
		replyJSON(w, j)
	}
}

func replyJSON(w *resp.Writer, j json.Value) {
	switch j.Kind() {
	case json.Bool:
		w.Flag(j.Bool())
	case json.Integer, json.Float:
		replyNumber(w, j.Float())
	case json.String:
		w.Bulk(j.Text())
	case json.Array:
		w.Array(j.Len())
		for item := range j.Elements {
			replyJSON(w, item)
		}
	case json.Object:
		w.Map(j.Len())
		for items := j.Items(0); items.Next(); {
			w.Bulk(items.Name)
			replyJSON(w, items.Value)
		}
	default:
		w.Null()
	}
}
