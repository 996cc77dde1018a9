package searchcmd_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// A pipelineDraw makes steps whose outcome Redis defines: they avoid missing properties in expressions, and sort groups by all their keys.
type pipelineDraw struct {
	*rand.Rand
	args []string
	// numbers and texts are properties that every row has.
	numbers, texts []string
	// optional ones may be missing.
	optional []string
	made     int
}

func (d *pipelineDraw) one(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d *pipelineDraw) add(words ...string) { d.args = append(d.args, words...) }

func (d *pipelineDraw) name() string {
	d.made++
	return fmt.Sprint("p", d.made)
}

func (d *pipelineDraw) number(depth int) string {
	if depth == 0 {
		return d.one("@"+d.one(d.numbers...), "@"+d.one(d.numbers...), "3", "0.25", "-7", "1e3")
	}
	a, b := d.number(depth-1), d.number(d.IntN(depth))
	return d.one(a+" + "+b, a+" - "+b, a+" * "+b, "("+a+") / 8", "("+a+") % 7", "floor("+a+")", "ceil("+a+")", "abs("+a+")", "sqrt(abs("+a+"))",
		"strlen("+d.text(depth-1)+")", "contains("+d.text(depth-1)+", 'a')", "("+d.condition(depth-1)+")",
		d.one("day", "hour", "minute", "month", "year", "dayofweek", "dayofyear", "dayofmonth", "monthofyear")+"(abs("+a+") % 1000 * 86413)")
}

func (d *pipelineDraw) text(depth int) string {
	if depth == 0 && len(d.texts) > 0 {
		return "@" + d.one(d.texts...)
	} else if depth == 0 {
		return d.one("'Ash'", `"a, b"`)
	}
	s := d.text(depth - 1)
	return d.one("upper("+s+")", "lower("+s+")", fmt.Sprintf("substr(%s, %d, %d)", s, d.IntN(9)-4, d.IntN(7)-2),
		"format('%s:%s%%', "+s+", "+d.number(depth-1)+")", "to_str("+d.number(depth-1)+")",
		"timefmt(abs("+d.number(0)+") % 1000 * 999983"+d.one("", ", '%a %b %e %j %y %I%p %U %D %Z'")+")")
}

func (d *pipelineDraw) condition(depth int) string {
	compare := d.one(" < ", " <= ", " == ", " != ", " >= ", " > ")
	plain := d.one(d.number(depth)+compare+d.number(0), d.text(depth)+compare+"'b'", "startswith("+d.text(depth)+", 'a')")
	if len(d.optional) > 0 && d.IntN(3) == 0 {
		plain = "exists(@" + d.one(d.optional...) + ")"
	}
	if depth == 0 {
		return plain
	}
	return d.one(plain, "!"+plain, plain+" && "+d.condition(depth-1), plain+" || "+d.condition(depth-1))
}

// compute never applies a bare property, as RediSearch 8.0 cannot sort groups by such a copy.
func (d *pipelineDraw) compute() {
	for range d.IntN(3) {
		switch name := d.name(); d.IntN(3) {
		case 0:
			d.add("FILTER", d.condition(d.IntN(3)))
		case 1:
			d.add("APPLY", d.number(1+d.IntN(2)), "AS", name)
			d.numbers = append(d.numbers, name)
		default:
			d.add("APPLY", d.text(1+d.IntN(2)), "AS", name)
			d.texts = append(d.texts, name)
		}
	}
}

func (d *pipelineDraw) arrange(keys []string) {
	sort := []string{"SORTBY", fmt.Sprint(2 * len(keys))}
	for _, key := range keys {
		sort = append(sort, "@"+key, d.one("ASC", "DESC"))
	}
	if d.IntN(3) == 0 {
		sort = append(sort, "MAX", fmt.Sprint(d.IntN(30)))
	}
	limit := []string{"LIMIT", fmt.Sprint(d.IntN(3)), fmt.Sprint(1 + d.IntN(60))}
	d.add([][]string{sort, slices.Concat(sort, limit), slices.Concat(limit, sort)}[d.IntN(3)]...)
}

func (d *pipelineDraw) group(ordered bool) (keys []string) {
	all := slices.Concat(d.numbers, d.texts, d.optional)
	d.add("GROUPBY")
	for _, i := range d.Perm(len(all))[:d.IntN(min(3, len(all)+1))] {
		keys = append(keys, all[i])
	}
	d.add(fmt.Sprint(len(keys)))
	for _, key := range keys {
		d.add("@" + key)
	}
	var made []string
	for range 1 + d.IntN(3) {
		n, any := "@"+d.one(d.numbers...), "@"+d.one(all...)
		forms := []string{"COUNT 0", "COUNT_DISTINCT 1 " + any, "COUNT_DISTINCTISH 1 " + any, "MIN 1 " + n, "MAX 1 " + n, "QUANTILE 2 " + n + " 0.4", "FIRST_VALUE 4 " + n + " BY " + n + " DESC"}
		if ordered { // Rounding depends on the order.
			forms = append(forms, "SUM 1 "+n, "AVG 1 "+n, "STDDEV 1 "+n, "FIRST_VALUE 1 "+n)
		}
		made = append(made, d.name())
		d.add(strings.Fields("REDUCE " + d.one(forms...) + " AS " + made[len(made)-1])...)
	}
	outside := func(name string) bool { return !slices.Contains(keys, name) }
	d.numbers, d.texts, d.optional = append(slices.DeleteFunc(d.numbers, outside), made...), slices.DeleteFunc(d.texts, outside), nil
	return append(keys, made[0])
}

func drawPipeline(seed uint64) []string {
	d := pipelineDraw{Rand: rand.New(rand.NewPCG(seed, 19)), numbers: []string{"n"}, texts: []string{"kind"}, optional: []string{"rare"}}
	d.add("FT.AGGREGATE", "i", d.one("*", "kettle", "@n:[2 30]", "-@kind:{ash}"))
	switch d.IntN(4) {
	case 0:
		d.add("LOAD", "6", "@price", "@__key", "text", "AS", "words", "@kind")
		d.numbers, d.texts = append(d.numbers, "price"), append(d.texts, "__key", "words")
	case 1:
		d.add("LOAD", "2", "@extra", "@price")
		d.numbers, d.optional = append(d.numbers, "price"), append(d.optional, "extra")
	}
	d.compute()
	if groups := d.IntN(3); groups == 0 || d.IntN(3) == 0 {
		d.arrange([]string{d.one(slices.Concat(d.numbers, d.texts, d.optional)...)})
		if d.compute(); groups == 0 {
			return d.args
		}
	}
	for ordered := true; ordered || d.IntN(4) == 0; ordered = false {
		keys := d.group(ordered)
		d.compute()
		d.arrange(keys)
	}
	return d.args
}

// rowsOf leaves out the total, which Redis gives before it knows it, and the codes of errors.
func rowsOf(reply client.Value) string {
	if reply.Kind == client.Array && reply.At(0).Kind == client.Integer {
		reply.Elems = reply.Elems[1:]
	}
	return testpeer.WithoutSearchCode(show(reply))
}

func TestAggregationsAgreeWithRediSearch(t *testing.T) {
	theirs, ours := dial(t, testpeer.StartModules(t).Addr), start(t, "")
	r := rand.New(rand.NewPCG(1, 19))
	commands := [][]string{split("FT.CREATE i SCHEMA n NUMERIC SORTABLE price NUMERIC kind TAG SORTABLE rare NUMERIC SORTABLE text TEXT")}
	for i := range 90 {
		fields := fmt.Sprintf("HSET d%d n %d price %d.50 kind %s text `%s`", i, r.IntN(40), r.IntN(9), []string{"Ash", "ash", "beech", "Cedar,elm"}[r.IntN(4)],
			[]string{"A copper kettle", "iron pan", "kettles and pans"}[r.IntN(3)])
		commands = append(commands, split(fields+[]string{"", " rare 4", " rare -1.5 extra x", " extra y"}[r.IntN(4)]))
	}
	for seed := range uint64(2000) {
		commands = append(commands, drawPipeline(seed))
	}
	for line := range strings.Lines(strings.TrimSpace(oddAggregations)) {
		commands = append(commands, split("FT.AGGREGATE i "+line))
	}
	failures := 0
	for _, command := range commands {
		if got, want := rowsOf(ours.send(command)[0]), rowsOf(theirs.send(command)[0]); got != want {
			t.Errorf("%q\n got %.400s\nwant %.400s", command, got, want)
			if failures++; failures == 12 {
				return
			}
		}
	}
}

func TestSuggestionsAndSpellingsAgreeWithRediSearch(t *testing.T) {
	theirs, ours := dial(t, testpeer.StartModules(t).Addr), start(t, "")
	r := rand.New(rand.NewPCG(2, 19))
	word := func(least int) string {
		letters := make([]rune, least+r.IntN(4))
		for i := range letters {
			letters[i] = []rune("bcdé")[r.IntN(4)]
		}
		return string(letters)
	}
	// The words and scores of a reply, sorted, as the order of ties is arbitrary.
	bag := func(v client.Value) []string {
		return slices.Sorted(slices.Values(strings.FieldsFunc(show(v), func(c rune) bool { return strings.ContainsRune("[] ", c) })))
	}
	lines := []string{"FT.CREATE i SCHEMA t TEXT NOSTEM", "FT.DICTADD d seed"}
	for i := range 300 {
		lines = append(lines, fmt.Sprintf("FT.SUGADD s %s %d.5%s", word(2), r.IntN(900), []string{"", " INCR", " PAYLOAD p"}[i%3]), "FT.SUGDEL s "+word(3),
			"FT.SUGGET s "+word(1)+" MAX 1000 WITHSCORES WITHPAYLOADS", "FT.SUGGET s "+word(2)+" MAX 1000 FUZZY",
			fmt.Sprintf("HSET h%d t %s", i, word(4)), "FT.DICTADD d "+word(3), "FT.DICTDEL d "+word(3),
			fmt.Sprintf("FT.SPELLCHECK i %s DISTANCE %d TERMS %s d", word(3), 1+i%2, []string{"INCLUDE", "EXCLUDE"}[i%3/2]))
	}
	for _, line := range append(lines, "FT.DICTDUMP d", "FT.SUGLEN s") {
		got, want := ours.do(line), theirs.do(line)
		if spelled := want.At(0); spelled.At(0).Text == "TERM" { // RediSearch also suggests some words that are one edit too far.
			edits, _ := strconv.Atoi(split(line)[4])
			spelled.Elems[2].Elems = slices.DeleteFunc(spelled.Elems[2].Elems, func(near client.Value) bool {
				return editDistance([]rune(spelled.At(1).Text), []rune(near.At(1).Text)) > edits
			})
		}
		if strings.HasSuffix(line, "FUZZY") { // It misses some whose match ends where a longer one could have begun.
			got.Elems = slices.DeleteFunc(got.Elems, func(v client.Value) bool { return !slices.Contains(want.Strings(), v.Text) })
		}
		if !slices.Equal(bag(got), bag(want)) {
			t.Fatalf("%s\n got %s\nwant %s", line, show(got), show(want))
		}
	}
}

func TestDictionariesMoveBothWays(t *testing.T) {
	dir := t.TempDir()
	redis := dial(t, testpeer.StartModules(t, "--dir", dir).Addr)
	redis.replay("FT.DICTADD theirs sloe Médlar => 2\nSAVE => OK")
	n := start(t, dir, "--appendonly", "no", "--save", "3600 1")
	n.replay("FT.DICTDUMP theirs => [Médlar sloe]\nFT.DICTADD ours quince => 1\nSAVE => OK")
	dial(t, testpeer.StartModules(t, "--dir", dir).Addr).replay("FT.DICTDUMP theirs => [Médlar sloe]\nFT.DICTDUMP ours => [quince]")
}

const oddAggregations = `
* LOAD * LIMIT 0 2
* LOAD * SORTBY 2 @price DESC MAX 3
* LOAD * APPLY @price*2 AS p APPLY @n+1 AS m LIMIT 0 1
* LOAD * GROUPBY 1 @kind SORTBY 1 @kind
* SORTBY 2 @price DESC MAX 3
* SORTBY 2 @kind ASC MAX 3 LOAD 1 @kind
* APPLY @n AS kind LOAD 1 @kind LIMIT 0 1
* APPLY split(@kind) AS k GROUPBY 1 @k REDUCE COUNT 0 SORTBY 1 @k
* GROUPBY 0 REDUCE SUM 1 @kind REDUCE MIN 1 @kind REDUCE max 1 kind REDUCE STDDEV 1 @kind REDUCE QUANTILE 2 @kind 1
* APPLY parsetime('2024-03','%Y-%m') APPLY parsetime('01/02/23','%D') APPLY parsetime('5:07','%H:%M') LIMIT 0 1
* APPLY parsetime('2024-03-15T10:00:00+0200','%FT%T%z') APPLY timefmt(-1,'%c|%x|%X|%s|%G|%k|%%|%-d') LIMIT 0 1
* APPLY geodistance('20,40',21,41.5) APPLY geodistance(1,2,'3,4') APPLY 2^0.5 APPLY 1e15*10.5 APPLY 1/3e7 APPLY +inf LIMIT 0 1
* APPLY substr('abc',-9,2) APPLY substr('abc',1,-9) APPLY split('a;b',';','a') APPLY 'a\\\\b\\'c' LIMIT 0 1
kettle ADDSCORES APPLY floor(@__score*1e4) AS __score SORTBY 2 @__score DESC MAX 2
copper APPLY matched_terms() AS m LIMIT 0 1
* LIMIT 0 0
* LIMIT 1 0
* LIMIT 1
* LIMIT a b
* LOAD x
* LOAD 3 @n
* LOAD 2 @n AS
* GROUPBY x
* GROUPBY 1 n
* GROUPBY 2 @n
* GROUPBY 1 @nope
* GROUPBY 2 @n @n
* GROUPBY 1 @n REDUCE NOPE 0
* GROUPBY 1 @n REDUCE COUNT 1 @n
* GROUPBY 1 @n REDUCE COUNT
* GROUPBY 1 @n REDUCE COUNT 0 AS
* GROUPBY 1 @n REDUCE SUM 0
* GROUPBY 1 @n REDUCE QUANTILE 3 @n 1 0
* GROUPBY 1 @n REDUCE RANDOM_SAMPLE 2 @n 1001
* GROUPBY 1 @n REDUCE FIRST_VALUE 2 @n x
* GROUPBY 1 @n SORTBY 1 @kind
* SORTBY 1 n
* SORTBY 1 @nope
* SORTBY x
* APPLY
* APPLY 1 AS
* APPLY @n+
* APPLY (@n
* APPLY a+1
* APPLY substr(1)
* APPLY split()
* APPLY strlen(@n)
* APPLY to_number(@kind)
* APPLY format('%d',1)
* WITHCURSOR COUNT 0
* WITHCURSOR MAXIDLE x
* RETURN 1 n
* NOPE
`
