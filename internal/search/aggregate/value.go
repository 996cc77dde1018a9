package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/number"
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

// A Top finds the first Limit of some items in a stable sort, in memory for twice as many.
type Top[T any] struct {
	Limit   int
	Compare func(a, b T) int

	items  []T
	sorted int // the length of the last result
}

// Cutoff returns an item that later ones must come before to matter, if one is known.
func (t *Top[T]) Cutoff() *T {
	if t.sorted == t.Limit && t.Limit > 0 {
		return &t.items[t.sorted-1]
	}
	return nil
}

// Add offers an item.
func (t *Top[T]) Add(item T) {
	if t.items = append(t.items, item); len(t.items)/2 >= t.Limit {
		t.Result()
	}
}

// Result returns the first items in order.
func (t *Top[T]) Result() []T {
	slices.SortStableFunc(t.items, t.Compare)
	t.sorted = min(len(t.items), t.Limit)
	t.items = t.items[:t.sorted]
	return t.items
}
