package expression

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// A Kind is the type of a Value.
type Kind uint8

// The kinds. A property that a row lacks is Missing, which replies leave out and most operations refuse. Null is a value.
const (
	Missing Kind = iota
	Null
	Number
	Text
	List
)

// A Value is a property of a row, or the outcome of an expression. It usually borrows its text and items: keep a Clone.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
	// more has the items of a List. For the other kinds it is nil, or has the one text that replies show instead.
	more *[]Value
}

// NullValue is the Value of kind Null.
var NullValue = Value{Kind: Null}

// NumberValue returns a number as a Value.
func NumberValue(f float64) Value { return Value{Kind: Number, Number: f} }

// TextValue returns a text as a Value.
func TextValue(text string) Value { return Value{Kind: Text, Text: text} }

// ListValue returns a list as a Value.
func ListValue(items []Value) Value { return Value{Kind: List, more: &items} }

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func truthValue(b bool) Value { return NumberValue(truth(b)) }

// ShownAs returns a value that computes as v, which is no List, and that replies show as a text.
// A JSON path with several matches computes as the first, and is shown as all of them.
func (v Value) ShownAs(text string) Value {
	v.more = &[]Value{TextValue(text)}
	return v
}

// Shown returns the text that was given to ShownAs.
func (v *Value) Shown() (text string, ok bool) {
	if v.more == nil || v.Kind == List {
		return "", false
	}
	return (*v.more)[0].Text, true
}

// IsPlain reports whether v is all in its exported fields.
func (v *Value) IsPlain() bool { return v.more == nil }

// Items returns the items of a List.
func (v *Value) Items() []Value { return *v.more }

// Clone returns a value that borrows nothing.
func (v Value) Clone() Value {
	v.Text = strings.Clone(v.Text)
	if v.more != nil {
		items := make([]Value, len(*v.more))
		for i, item := range *v.more {
			items[i] = item.Clone()
		}
		v.more = &items
	}
	return v
}

// Size returns the bytes that a Clone takes.
func (v *Value) Size() int {
	size := mem.SizeOf[Value]() + len(v.Text)
	if v.more != nil {
		for i := range *v.more {
			size += (*v.more)[i].Size()
		}
	}
	return size
}

// IsTrue reports whether a FILTER keeps a row for which it yields v.
func (v *Value) IsTrue() bool {
	switch v.Kind {
	case Number:
		return v.Number != 0
	case Text:
		return v.Text != ""
	case List:
		return len(*v.more) > 0
	}
	return false
}

// AsNumber returns a Number, or the number that a Text spells.
func (v *Value) AsNumber() (float64, bool) {
	if v.Kind == Number {
		return v.Number, true
	}
	return parseNumber(v.Text)
}

func parseNumber(text string) (float64, bool) {
	if n, ok := number.ParseInt(mem.StringBytes(text)); ok {
		return float64(n), true
	}
	// ParseFloat allocates its errors, and takes hexadecimal.
	if text == "" || strings.IndexByte("0123456789+-.iInN", text[0]) < 0 || strings.ContainsAny(text, "xX_ ") {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || math.IsInf(f, 0)
}

// AppendNumber appends f as aggregations show it: whole if it is, and else with twelve significant digits.
func AppendNumber(dst []byte, f float64) []byte {
	switch {
	case f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxInt64:
		return number.AppendInt(dst, int64(f))
	case f != f:
		return append(dst, "nan"...)
	case math.IsInf(f, 0):
		return number.AppendFloat(dst, f)
	}
	return strconv.AppendFloat(dst, f, 'g', 12, 64)
}

// AppendIdentity appends bytes that are equal for values that fall into one group.
func (v *Value) AppendIdentity(dst []byte) []byte {
	dst = append(dst, byte(max(v.Kind, Null)))
	switch v.Kind {
	case Number:
		f := v.Number
		if f != f {
			f = math.NaN()
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
	case Text:
		return append(binary.AppendUvarint(dst, uint64(len(v.Text))), v.Text...)
	case List:
		dst = binary.AppendUvarint(dst, uint64(len(*v.more)))
		for i := range *v.more {
			dst = (*v.more)[i].AppendIdentity(dst)
		}
	}
	return dst
}

// Compare orders values that are not Missing. Null is the least. A number and a text compare as numbers; if the text is none they
// compare as texts, and comparable is false. NaN, and a list beside a number, tie with the other.
func Compare(a, b *Value) (order int, comparable bool) {
	switch {
	case a.Kind == Number && b.Kind == Number:
		return compareNumbers(a.Number, b.Number), true
	case a.Kind == Null || b.Kind == Null:
		return cmp.Compare(min(a.Kind, Number), min(b.Kind, Number)), true
	case a.Kind == Number && b.Kind == Text:
		if f, ok := parseNumber(b.Text); ok {
			return compareNumbers(a.Number, f), true
		}
		var digits [32]byte
		return strings.Compare(string(AppendNumber(digits[:0], a.Number)), b.Text), false
	case a.Kind == Text && b.Kind == Number:
		order, comparable = Compare(b, a)
		return -order, comparable
	case a.Kind == List && b.Kind == List:
		left, right := *a.more, *b.more
		for i := range min(len(left), len(right)) {
			if order, comparable = Compare(&left[i], &right[i]); order != 0 {
				return order, comparable
			}
		}
		return cmp.Compare(len(left), len(right)), true
	}
	return strings.Compare(a.Text, b.Text), true
}

func compareNumbers(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	}
	return 0
}
