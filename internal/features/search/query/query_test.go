package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func schema(name string) (int, Op) {
	switch name {
	case "t", "my tag":
		return 0, Tags
	case "n":
		return 1, Range
	}
	return -1, Tags
}

var params = map[string]string{"word": "a|b}", "five": "5"}

func show(n *Node) string {
	switch n.Op {
	case Tags:
		return fmt.Sprint(n.Tags)
	case Range:
		return fmt.Sprintf("%v..%v", n.Min, n.Max)
	}
	text := []string{All: "all", And: "and", Or: "or", Not: "not"}[n.Op]
	for _, child := range n.Children {
		text += " " + show(child)
	}
	return "(" + text + ")"
}

var valid = map[string]string{
	" * ":                       "(all)",
	"@t:{ New York | a\\|b\\ }": "[{New York false} {a|b  false}]",
	`@my\ tag : {"x*}"|ja*}`:    "[{x*} false} {ja true}]",
	"@t:{$word|$five*}":         "[{a|b} false} {5 true}]",
	"@n:[1 2] -@n:[3]|@n:[4,5]": "(or (and 1..2 (not 3..3)) 4..5)",
	"@n>=1(@n<=2|@n!=$five)":    "(and 1..+Inf (or -Inf..2 (not 5..5)))",
	"@n:[-$five +inf]":          "-5..+Inf",
	"@n:[(1 (2]":                "1.0000000000000002..1.9999999999999998",
	"@n:[(inf inf]":             "1..0",
}

func TestValidQueries(t *testing.T) {
	for text, want := range valid {
		if n, err := Parse(text, schema, params); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := show(n); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestErrorsHaveAPosition(t *testing.T) {
	for _, c := range []struct {
		text   string
		offset int
		reason string
	}{
		{"", 0, "expected a condition"},
		{"* hello", 2, "TEXT"},
		{"*=>[KNN 3 @v $b]", 1, "VECTOR"},
		{"* @nope:{a}", 2, "unknown field"},
		{"@t:[1 2]", 3, "TAG"},
		{"@n:{a}", 3, "NUMERIC"},
		{"@n:[1 x]", 6, "expected a number"},
		{"@n:[nan 1]", 4, "expected a number"},
		{"@t:{a|}", 6, "expected a tag"},
		{"@t:{*a}", 5, "only after"},
		{"@t:{a", 5, "expected }"},
		{"@t:{$b}", 4, "no such parameter"},
		{"(*", 2, "expected )"},
		{"*)", 1, "no ("},
		{strings.Repeat("(", 1e6), MaxDepth + 1, "nest"},
		{strings.Repeat("-", 1e6), MaxDepth + 1, "nest"},
		{strings.Repeat("*", 1e6), MaxNodes, "conditions"},
	} {
		_, err := Parse(c.text, schema, params)
		if e, _ := errors.AsType[*Error](err); e == nil || e.Offset != c.offset || !strings.Contains(e.Reason, c.reason) {
			t.Errorf("%.30s: got %v, want %q at %d", c.text, err, c.reason, c.offset)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range valid {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse(text, schema, params)
		if e, failed := errors.AsType[*Error](err); failed {
			if !strings.HasPrefix(text[e.Offset:], e.Near) || strings.ContainsAny(e.Error(), "\r\n") {
				t.Fatalf("a bad error: %q", e)
			}
			return
		}
		// Parentheses change nothing but the counts that are limited.
		again, err := Parse("("+text+" )", schema, params)
		if err != nil && !strings.Contains(err.Error(), "a query may") || err == nil && show(again) != show(n) {
			t.Fatalf("in parentheses it is no longer %s: %v", show(n), err)
		}
	})
}

func TestEachUseOfAParameterCounts(t *testing.T) {
	const uses = 64
	params := map[string]string{"p": strings.Repeat("x", MaxParamBytes/uses)}
	for others, allowed := range map[int]bool{uses - 1: true, uses: false} {
		_, err := Parse("@t:{$p"+strings.Repeat("|$p", others)+"}", func(string) (int, Op) { return 0, Tags }, params)
		if (err == nil) != allowed {
			t.Errorf("%d uses: %v", others+1, err)
		}
	}
}
