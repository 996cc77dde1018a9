package index

import (
	"cmp"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Kind is the type of a Value.
type Kind uint8

// The kinds.
const (
	Missing Kind = iota
	Number
	Text
)

// A Value is that of a field of a document. It owns its Text.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
}

// Compare orders numbers by size and texts by their bytes. What is missing comes last in both directions.
func Compare(a, b *Value, descending bool) int {
	switch {
	case a.Kind == Missing || b.Kind == Missing:
		return cmp.Compare(b.Kind, a.Kind)
	case descending:
		a, b = b, a
	}
	if a.Kind == Number {
		return cmp.Compare(a.Number, b.Number)
	}
	return strings.Compare(a.Text, b.Text)
}

// Stores reports whether Value knows a field: every NUMERIC and TAG, and a TEXT that is sortable.
func (v *View) Stores(field int) bool {
	f := &v.fields[field]
	return f.Type == schema.Numeric || f.strings != noColumn && f.Type != schema.GeoShape
}

// Value returns a field that is stored, as it was written. Of several values in JSON it returns the first.
func (v *View) Value(doc Doc, field int) Value {
	f, p, low := &v.fields[field], v.parts[doc.part()], doc.low()
	if !v.Stores(field) || v.hasExpired(p, f, low) {
		return Value{}
	}
	if f.Type == schema.Numeric {
		return v.decode(p, f, p.Numbers[f.numbers].First(low))
	}
	column := &p.Strings[f.strings]
	from, to := column.RestOf(low)
	if from == to || f.Separator == 0 {
		return v.decode(p, f, column.First(low))
	} else if v.Definition.JSON && v.options.Keys {
		return v.load(doc, field) // The pieces do not say where the first value ends.
	}
	v.text = append(v.text[:0], v.written(p, f, column.First(low))...)
	for i := from; i < to; i++ {
		v.text = append(append(v.text, f.Separator), v.written(p, f, column.Rest(i))...)
	}
	return Value{Kind: Text, Text: string(v.text)}
}

func (v *View) hasExpired(p *part, f *field, low uint16) bool {
	return p.Numbers[f.deadlines].At(low, never) < float64(v.now)
}

// written returns the text of a code that is not zero, which is valid until the cursor moves.
func (v *View) written(p *part, f *field, code uint64) []byte {
	v.cursor.MoveTo(&p.Strings[f.strings].Dictionary, int(code-1))
	return v.cursor.Written()
}

func (v *View) decode(p *part, f *field, code uint64) Value {
	switch {
	case code == 0:
		return Value{}
	case f.Type == schema.Numeric:
		return Value{Kind: Number, Number: p.Numbers[f.numbers].Decode(code)}
	}
	return Value{Kind: Text, Text: string(v.written(p, f, code))}
}

func (v *View) load(doc Doc, field int) (loaded Value) {
	r := readers.Get().(*reader)
	defer r.release()
	v.Key(doc, func(_ []byte, cell *value.Cell) {
		if first := r.first(cell, &v.sources[field], v.now); first.Kind == expression.Text {
			loaded = Value{Kind: Text, Text: strings.Clone(first.Text)}
		}
	})
	return loaded
}

// SortValue returns what a document sorts by. That is case-folded if the field is SORTABLE without UNF.
// It needs Options.Keys for a field that is not stored.
func (v *View) SortValue(doc Doc, field int) Value {
	if !v.Stores(field) {
		return v.load(doc, field)
	}
	key := v.Value(doc, field)
	if v.fields[field].foldsToSort() {
		key.Text = analysis.SortKey(key.Text)
	}
	return key
}
