package aggregate

import (
	"cmp"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// A Kind is the type of a Value.
type Kind uint8

// The kinds, in the order in which they sort.
const (
	Missing Kind = iota
	Number
	Text
)

// A Value is a property of a row. Equal ones are ==.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
}

// NumberValue returns a number as a Value.
func NumberValue(f float64) Value { return Value{Kind: Number, Number: f} }

// TextValue returns a text as a Value.
func TextValue(text string) Value { return Value{Kind: Text, Text: text} }

// Compare orders numbers by size and texts by their bytes. What is missing comes last in both directions.
func Compare(a, b *Value, descending bool) int {
	switch {
	case a.Kind == Missing || b.Kind == Missing:
		return cmp.Compare(b.Kind, a.Kind)
	case descending:
		a, b = b, a
	}
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Kind == Number:
		return cmp.Compare(a.Number, b.Number)
	}
	return strings.Compare(a.Text, b.Text)
}

func (v *Value) asNumber() (float64, bool) {
	if v.Kind == Text {
		return number.ParseFloat(mem.StringBytes(v.Text))
	}
	return v.Number, v.Kind == Number
}
