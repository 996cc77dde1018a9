package expression

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var sampleRow = map[string]Value{
	"n": NumberValue(16), "s": TextValue("Tide-Pool"), "digits": TextValue("12.5"), "ts": NumberValue(1710510330), "nothing": NullValue,
}

func rowFor(e *Expression) (row []Value) {
	for _, name := range e.Properties() {
		row = append(row, sampleRow[name])
	}
	return row
}

func show(v Value) string {
	switch v.Kind {
	case Number:
		return string(AppendNumber(nil, v.Number))
	case List:
		var items []string
		for _, item := range v.Items() {
			items = append(items, show(item))
		}
		return "[" + strings.Join(items, "|") + "]"
	case Null:
		return "null"
	}
	return v.Text
}

func outcome(text string) string {
	e, err := Parse(text)
	if err != nil {
		return err.Error()
	}
	v, err := new(Machine).Eval(e, rowFor(e))
	if err != nil {
		return err.Error()
	}
	return show(*v)
}

var examples = map[string]string{
	"@n * 2 + 1": "33", "2 ^ 3 ^ 2": "512", "-2 ^ 2": "4", "10 - 4 - 3": "3", "@n % 5": "1", "-7 % 2": "-1", "@n/0": "inf",
	"1/3": "0.333333333333", "1e21": "1e+21", "0.00001": "1e-05", "@digits * 2": "25", "-inf": "-inf",
	"@n>3&&@n<9": "0", "0 || @s": "1", "!@n==1": "1", "!!@n": "16", "@n == '16'": "1", "@n != @s": "1", "NULL < 0": "1", "@n <= 16": "1",
	"exists(@absent) && @absent > 1": "0", "exists(@nothing)": "1", "case(@n > 1, 'a', @absent)": "a",
	"upper(@s)": "TIDE-POOL", "LOWER(@s)": "tide-pool", "upper(1)": "null", "substr(@s, 5, 2)": "Po", "substr(@s, -4, -1)": "Poo",
	"split(' a, b,,c ')": "[a|b|c]", "split(@s, '-o', 'T')": "[ide|P|l]", "contains('aaaa', 'aa')": "3", "contains('ab', '')": "3",
	`format("%s/%s%% %s", @s, @n, NULL)`: "Tide-Pool/16% (null)", `'it\'s'`: "it's", "strlen(@s)": "9", "startswith(@s, 'Ti')": "1",
	"to_str(1.5)": "1.5", "to_number(@digits)": "12.5", "sqrt(@s)": "nan", "matched_terms()": "null",
	"timefmt(@ts)": "2024-03-15T13:45:30Z", "timefmt(@ts, '%d %b %Y')": "15 Mar 2024", "month(@ts)": "1709251200", "hour(-1)": "null",
	"dayofyear(@ts)": "74", "parsetime('2024-03-15 and more', '%Y-%m-%d')": "1710460800", "parsetime('x', '%Y')": "null",
	"floor(geodistance('20,40.1', 20, 40))": "11122", "geodistance(1, 2, 1, 2)": "0",

	"@n-1":        "SEARCH_EXPR Syntax error at offset 2 near '-1'",
	"1 < 2 < 3":   "SEARCH_EXPR Syntax error at offset 6 near '2'",
	"":            "SEARCH_EXPR Syntax error at offset 0 near ''",
	"n":           "SEARCH_EXPR Unknown symbol 'n'",
	"nope(1)":     "SEARCH_EXPR Unknown function name 'nope'",
	"abs()":       "SEARCH_EXPR Function 'abs' expects 1 arguments, but got 0",
	"@s + 1":      "SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value",
	"@s < 1":      "SEARCH_NUMERIC_VALUE_INVALID Error converting string",
	"format('%')": "SEARCH_PARSE_ARGS Bad format string!",
	"@absent + 1": "SEARCH_VALUE_NOT_FOUND Could not find the value for a parameter name, consider using EXISTS if applicable for absent",

	strings.Repeat("(", 300):         "SEARCH_LIMIT_OVER Expression nests more than 256 deep",
	strings.Repeat("1 + ", MaxNodes): "SEARCH_LIMIT_OVER Expression has more than 16384 operands",
}

func TestExamples(t *testing.T) {
	for text, want := range examples {
		if got := outcome(text); got != want {
			t.Errorf("%.50s = %s, want %s", text, got, want)
		}
	}
}

func TestAnIndexFilterToleratesMissingPropertiesInConditions(t *testing.T) {
	for text, want := range map[string]bool{
		"@absent == 1 || @n == 16": true, "!(@absent == 1)": true, "@absent != 1": false, "@absent || 1": true, "!@absent": false, "@absent + 1 || 1": false,
	} {
		e, _ := Parse(text)
		if got := new(Machine).Admits(e, rowFor(e)); got != want {
			t.Errorf("%s admits: %v", text, got)
		}
	}
}

func TestContainsCountsEveryPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, part := rapid.StringMatching("[ab]{0,8}(ab){0,9}a{0,9}").Draw(t, "text"), rapid.StringMatching("a{1,5}|(ab){1,3}a?").Draw(t, "part")
		want := 0.0
		for i := range text {
			if strings.HasPrefix(text[i:], part) {
				want++
			}
		}
		if got := contains(nil, []Value{TextValue(text), TextValue(part)}); got.Number != want {
			t.Fatalf("got %v, want %v", got.Number, want)
		}
	})
}

func TestColumnsAgreeWithRowsOrGiveUp(t *testing.T) {
	operand := rapid.SampledFrom([]string{"@a", "@b", "2", "0", "-1.5", "floor(@a / 3)", "sqrt(@b)", "hour(@a * 999)", "(!@b)"})
	rapid.Check(t, func(t *rapid.T) {
		text := "@a * 0 + @b * 0 + " + operand.Draw(t, "first")
		for _, operator := range rapid.SliceOfN(rapid.SampledFrom(strings.Fields("+ - * / % ^ == != < <= > >= && ||")), 0, 4).Draw(t, "operators") {
			text = "(" + text + ") " + operator + " " + operand.Draw(t, "operand")
		}
		e, err := Parse(text)
		if err != nil || !e.TakesColumns() {
			t.Fatal(text, err)
		}
		var m Machine
		a, b := float64(rapid.IntRange(-2, 9).Draw(t, "a")), float64(rapid.IntRange(-2, 9).Draw(t, "b"))
		column := m.EvalColumns(e, [][]float64{{0, a}, {0, b}}, []int32{1})
		if v, err := m.Eval(e, []Value{NumberValue(a), NumberValue(b)}); column != nil && (err != nil || *v != NumberValue(column[0])) {
			t.Fatalf("%s gives %v as a column, and %v, %v as a row", text, column, v, err)
		}
	})
}

func TestRowsAllocateNothing(t *testing.T) {
	e, _ := Parse("split(format('%s,%s', upper(@s), @n * @digits))")
	var m Machine
	row := rowFor(e)
	if n := testing.AllocsPerRun(100, func() { m.Reset(); _, _ = m.Eval(e, row) }); n != 0 {
		t.Errorf("%v allocations for a row", n)
	}
}

func FuzzExpression(f *testing.F) {
	for text := range examples {
		f.Add(text[:min(len(text), 100)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if first := outcome(text); first != outcome(text) {
			t.Errorf("two outcomes, one of them %q", first)
		}
	})
}
