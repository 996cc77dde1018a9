package parser_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/parser"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var queries = flag.Int("queries", 5000, "how many random queries are compared with RediSearch")

const create = "i SCHEMA t TEXT u TEXT NOSTEM p TEXT PHONETIC dm:en INDEXEMPTY g TAG c TAG CASESENSITIVE INDEXEMPTY INDEXMISSING n NUMERIC" +
	" loc GEO s GEOSHAPE v VECTOR HNSW 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2"

var params = map[string]string{"w": "Dogs", "x": "3", "y": "-inf", "e": `a\-b`, "b": "12345678", "unit": "KM", "shape": "POINT(1 2)"}

func options(t testing.TB, dialect int) *parser.Options {
	d, err := schema.Parse(bytes.Fields([]byte(create)))
	if err != nil {
		t.Fatal(err)
	}
	d.Synonyms = d.Synonyms.With([]analysis.Membership{{Word: "cat", Group: "pets"}})
	return &parser.Options{Definition: d, Dialect: dialect, Params: params, MinPrefixBytes: 2}
}

func explain(query string, o *parser.Options) string {
	text, err := parser.Explain(query, o, func(int) error { return nil })
	if err != nil {
		return err.Error()
	}
	return text
}

func TestDialects(t *testing.T) {
	for _, c := range []struct{ query, first, second string }{
		{"x y | z", "UNION { INTERSECT { x y } z }", "UNION { INTERSECT { x y } z }"},
		{"@g:{x} @n:[1 2] | z", "INTERSECT { TAG:@g { x } UNION { NUMERIC {1.000000 <= @n <= 2.000000} z } }",
			"UNION { INTERSECT { TAG:@g { x } NUMERIC {1.000000 <= @n <= 2.000000} } z }"},
		{"-x y", "NOT{ INTERSECT { x y } }", "INTERSECT { NOT{ x } y }"},
		{"-x yy*", "NOT{ INTERSECT { x PREFIX{yy*} } }", "NOT{ INTERSECT { x PREFIX{yy*} } }"},
		{"@t:x y", "@t:INTERSECT { @t:x @t:y }", "INTERSECT { @t:x y }"},
		{"--x", "x", "x"},
		{"the", "<empty>", "<empty>"},
		{`"x y"=>{$weight:2}`, "EXACT { x y } => { $weight: 2; }", "EXACT { x y } => { $weight: 2; }"},
		{"@g:{'x y'}", "TAG:@g { INTERSECT { x y } }", "TAG:@g { x y }"},
		{"@g:{x} | @g:{y}", "UNION { TAG:@g { x } TAG:@g { y } }", "UNION { TAG:@g { x } TAG:@g { y } }"},
		{"@n>=$x", "SEARCH_SYNTAX Syntax error at offset 4 near x", "NUMERIC {3.000000 <= @n <= inf}"},
		{"@none:x", "@NULL:x", "SEARCH_SYNTAX Unknown field at offset 0 near none"},
		{"@g:{$none}", "SEARCH_SYNTAX Syntax error at offset 4 near none", "SEARCH_PARAM_NOT_FOUND Parameter not found `none`"},
	} {
		for i, want := range []string{c.first, c.second} {
			o := options(t, i+1)
			o.Verbatim = true
			if got := strings.Join(strings.Fields(explain(c.query, o)), " "); got != want {
				t.Errorf("%s in dialect %d\n got %s\nwant %s", c.query, i+1, got, want)
			}
		}
	}
}

func TestTagsAreAsTheIndexHasThem(t *testing.T) {
	for query, want := range map[string]string{
		`@g:{A\ B}`: "a b", `@c:{A\ B}`: "A B", `@g:{$e}`: "a-b", `@c:{$w}`: "Dogs", `@g:{"A@b.c"}`: "a@b.c", `@g:{'A|b'}`: "a|b", `@g:{A  b}`: "a b",
	} {
		if root, err := parser.Parse(query, options(t, 2)); err != nil || len(root.Children) != 1 || root.Children[0].Text != want {
			t.Errorf("%s gives %+v, %v", query, root, err)
		}
	}
}

func TestLimits(t *testing.T) {
	o := options(t, 2)
	o.Params = map[string]string{"p": strings.Repeat("x", 1<<20)}
	for query, want := range map[string]string{
		strings.Repeat("(", 1<<20):                                     "nest",
		strings.Repeat("-", 1<<20) + "x":                               "nest",
		strings.Repeat("x ", 1<<20):                                    "conditions",
		`"` + strings.Repeat("x ", 1<<20) + `"`:                        "conditions",
		"@g:{" + strings.Repeat("x|", parser.MaxTags) + "x}":           "tags",
		"@g:{" + strings.Repeat("$p|", 100) + "x}":                     "parameters",
		"@g:{w'*" + strings.Repeat("x", parser.MaxPatternRunes) + "'}": "too long",
		"%" + strings.Repeat("x", parser.MaxPatternRunes+1) + "%":      "too long",
		"w'" + strings.Repeat("x*", parser.MaxPatternRunes/2) + "?'":   "too long",
	} {
		if _, err := parser.Parse(query, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s... gives %v", query, err)
		}
	}
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices string) string {
	all := strings.Fields(choices)
	return strings.ReplaceAll(all[g.IntN(len(all))], "·", " ")
}

func (g generator) word() string {
	return g.pick(`cat Running dogs dogs x y the a as 3 -4 1.5 1e3 inf a\-b ÉTÉ a_b $w $x ca* *ing *og* Ca* $w* "cat" 'x·y' "x·the·y" "x·y·3" "" w'c?t*' %cat% %%$w%%`)
}

func (g generator) tag() string {
	return g.pick(`x x Ab the x·y X·the·Y x·y·the 3 1.5 a\ b a\-B $w $e ab* *ab *Ab* $w* "a·B" 'a@b' "a·b"* "" w'a*'`)
}

func (g generator) query(depth int) string {
	number := func() string { return g.pick("1 2 (1 (3 -2 -inf +inf 1.5 $x -$x ($x $y") }
	switch n := g.IntN(18 - 9*min(depth/3, 1)); n {
	case 0, 1, 2, 3, 4:
		return g.word()
	case 5:
		return g.pick("@g: @g: @c:") + "{" + g.tag() + g.pick("· · |"+strings.ReplaceAll(g.tag(), " ", "·")) + "}"
	case 6:
		return "@n:[" + number() + " " + number() + "]"
	case 7:
		return "@n" + g.pick("> >= < ·<=· == !=") + g.pick("1 -2.5 $x -$x")
	case 8:
		return g.pick(`@loc:[1·2·3·km] @loc:[$x·2·3·$unit] ismissing(@c) @s:[WITHIN·$shape] @v:[VECTOR_RANGE·2·$b] @n:[3] @none:{x} @t:{x}`)
	case 9, 10, 11:
		return g.query(depth+1) + " " + g.query(depth+1)
	case 12, 13:
		return g.query(depth+1) + " | " + g.query(depth+1)
	case 14:
		return "(" + g.query(depth+1) + ")"
	case 15:
		return g.pick("- - ~") + g.query(depth+1)
	case 16:
		return g.pick("@t: @u: @p: @t|u:") + g.query(depth+1)
	}
	return g.query(depth+1) + g.pick("=>{$weight:2} =>{$slop:1;$inorder:true;} =>{$phonetic:false} =>{$weight:$x} =>{$other:1}")
}

func (g generator) text() string {
	query := g.query(0)
	switch at := g.IntN(len(query)); g.IntN(12) {
	case 0:
		return query[:at] + g.pick(`( ) { } [ ] | - * " ' : ; , % @ $ \ => ·`) + query[at:]
	case 1:
		return query[:at]
	case 2:
		return g.pick("* (*) ("+strings.ReplaceAll(query, " ", "·")+")") + "=>[KNN " + g.pick("3 $x") + " @v $b" +
			g.pick("] ·AS·d] ·EF_RUNTIME·$x] ]=>{$yield_distance_as:d;$EF_RUNTIME:5}")
	}
	return query
}

// TestAgainstRediSearch needs the same tree for every query that Redis accepts.
func TestAgainstRediSearch(t *testing.T) {
	peer, err := client.Dial(t.Context(), "tcp", testpeer.StartModules(t).Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = peer.Close() }()
	for _, setUp := range []string{"FT.CREATE " + create, "FT.SYNUPDATE i pets cat"} {
		if _, err := peer.Do(strings.Fields(setUp)...); err != nil {
			t.Skip("the peer has no search: ", err)
		}
	}
	paramArgs := []string{"PARAMS", strconv.Itoa(2 * len(params))}
	for name, value := range params {
		paramArgs = append(paramArgs, name, value)
	}
	// Before 8.8 two negations did not cancel. Redis refuses some unions of conditions, and some comparisons
	// with punctuation around them, which are read here.
	doubleNegation, lenient := regexp.MustCompile(`NOT\{\s+(@\S+:)?NOT\{`), regexp.MustCompile(`\||@n\W*[<>=]`)
	g, failures, dialects := generator{rand.New(rand.NewPCG(1, 2))}, 0, []*parser.Options{options(t, 1), options(t, 2)}
	for i := 0; i < *queries && failures < 15; i++ {
		query, o := strings.ToValidUTF8(g.text(), ""), dialects[i%2]
		reply, err := peer.Do(append([]string{"FT.EXPLAIN", "i", query, "DIALECT", strconv.Itoa(o.Dialect)}, paramArgs...)...)
		if err != nil && reply.Kind != client.Error {
			t.Fatalf("the peer failed at %s: %v", query, err)
		}
		got, want := explain(query, o), reply.Text
		if code, message, _ := strings.Cut(got, " "); err != nil && strings.HasPrefix(code, "SEARCH_") {
			got, want = strings.TrimSpace(message), strings.TrimSpace(strings.TrimPrefix(err.Error(), code+" "))
		}
		want = strings.Replace(want, "No such parameter", "Parameter not found", 1)
		if err != nil && strings.HasPrefix(want, "Syntax error") && strings.HasPrefix(explain(query, o), "SEARCH_") {
			continue // Of several faults, another may be named.
		}
		if got != want && !doubleNegation.MatchString(want) && (err == nil || !lenient.MatchString(query)) {
			failures++
			t.Errorf("%s in dialect %d\n got %s\nwant %s", query, o.Dialect, strings.Join(strings.Fields(got), " "), strings.Join(strings.Fields(want), " "))
		}
	}
}

func FuzzParse(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for i := range 300 {
		f.Add(g.text(), i%2 == 0)
	}
	dialects := map[bool]*parser.Options{false: options(f, 1), true: options(f, 2)}
	f.Fuzz(func(t *testing.T, query string, modern bool) {
		o := dialects[modern]
		root, err := parser.Parse(query, o)
		if explained := explain(query, o); err != nil {
			if explained != fmt.Sprint(err) {
				t.Fatalf("%v, and explained %s", err, explained)
			}
			return
		}
		root.Walk(func(n *tree.Node) {
			negation := n.Op == tree.Not || n.Op == tree.Optional
			if (n.Op == tree.And || n.Op == tree.Or) && len(n.Children) < 2 || negation && len(n.Children) != 1 || n.Field < 0 {
				t.Fatalf("a node is %+v", n)
			}
		})
	})
}
