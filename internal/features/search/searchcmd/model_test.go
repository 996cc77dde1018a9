package searchcmd_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

const createIndex = "FT.CREATE i PREFIX 2 a: b: SCHEMA n NUMERIC price AS p NUMERIC t TAG u TAG SEPARATOR ; CASESENSITIVE"

// A record is a hash. Its key is under the empty name.
type record map[string]string

func (r record) number(field string) (float64, bool) {
	f, err := strconv.ParseFloat(r[field], 64)
	return f, err == nil
}

func (r record) indexed() bool {
	for _, field := range []string{"n", "price"} {
		if _, ok := r.number(field); !ok && r[field] != "" {
			return false
		}
	}
	return strings.HasPrefix(r[""], "a:") || strings.HasPrefix(r[""], "b:")
}

func (r record) tags(field string) (tags []string) {
	text, separator := r[field], ";"
	if field != "u" {
		text, separator = strings.ToLower(text), ","
	}
	for tag := range strings.SplitSeq(text, separator) {
		if tag = strings.TrimSpace(tag); tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// scanAll returns each hash as its key and its fields.
var scanAll = []string{"EVAL_RO", `local all = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
	if redis.call('TYPE', key).ok == 'hash' then all[#all+1] = {key, redis.call('HGETALL', key)} end
end
return all`, "0"}

func recordOf(key string, pairs client.Value) record {
	r := record{"": key}
	for pair := range slices.Chunk(pairs.Strings(), 2) {
		r[pair[0]] = pair[1]
	}
	return r
}

func recordsIn(scan client.Value) (records []record) {
	for _, item := range scan.Elems {
		if r := recordOf(item.At(0).Text, item.At(1)); len(r) > 1 && r.indexed() {
			records = append(records, r)
		}
	}
	return records
}

type generator struct {
	*rand.Rand
	keys int
}

func newGenerator(seed, keys int) generator {
	return generator{rand.New(rand.NewPCG(uint64(seed), 1)), keys}
}

func (g generator) oneOf(choices string) string {
	all := strings.Split(choices, "/")
	return all[g.IntN(len(all))]
}

func (g generator) key() string { return g.oneOf("a:/a:/a:/b:/other:") + strconv.Itoa(g.IntN(g.keys)) }

func (g generator) tag() string {
	if g.IntN(4) == 0 {
		return "x" + strconv.Itoa(g.IntN(200))
	}
	return g.oneOf("red/red/red/red/Red/rose/sky blue/7/Été")
}

func (g generator) pair(field string) []string {
	switch {
	case field == "t" || field == "u":
		return []string{field, g.tag() + g.oneOf("////,/ , "+g.tag()+"/;"+g.tag())}
	case g.IntN(100) == 0:
		return []string{field, "many"}
	case field == "price":
		return []string{field, strconv.FormatFloat(float64(g.IntN(400))/4, 'f', -1, 64)}
	}
	return []string{field, strconv.Itoa(g.IntN(100))}
}

func (g generator) field() string { return g.oneOf("n/price/t/u/note") }

func (g generator) fill() []string {
	command := []string{"HSET", g.key(), "note", "1"}
	for _, field := range []string{"n", "price", "t", "u"} {
		if g.IntN(10) > 0 {
			command = append(command, g.pair(field)...)
		}
	}
	return command
}

var writes = strings.Split("HSET K P/HSET K P P/HSETNX K P/HDEL K F/HDEL K n price t u note/HGETDEL K FIELDS 1 F/HINCRBY K n -3/"+
	"HINCRBY K n 1000/HINCRBYFLOAT K price 0.125/HSETEX K PX T FIELDS 2 P P/HSETEX K PXAT 1 FIELDS 1 P/HGETEX K PERSIST FIELDS 1 F/"+
	"HPEXPIRE K T FIELDS 1 F/HPEXPIRE K T FIELDS 5 n price t u note/HPEXPIRE K 0 FIELDS 1 F/HPERSIST K FIELDS 1 F/PEXPIRE K T/PEXPIRE K 0/"+
	"PERSIST K/DEL K K/UNLINK K/SET K text/MSET K 1 K 2/RENAME K K/RENAMENX K K/COPY K K REPLACE/COPY K K DB 1 REPLACE/MOVE K 1/"+
	"SUNIONSTORE K missing/EVAL RESTORE 2 K K/EVAL SWAP 2 K K/HSET K large L", "/")

// write returns a command that may well fail.
func (g generator) write() (command []string) {
	if g.IntN(3) == 0 {
		return g.fill()
	}
	for word := range strings.FieldsSeq(writes[g.IntN(len(writes))]) {
		switch word {
		case "P":
			command = append(command, g.pair(g.field())...)
			continue
		case "K":
			word = g.key()
		case "F":
			word = g.field()
		case "T":
			word = strconv.Itoa(1 + g.IntN(50))
		case "L":
			word = strings.Repeat("l", 5000)
		case "RESTORE":
			word = "return redis.call('RESTORE', KEYS[2], 0, redis.call('DUMP', KEYS[1]), 'REPLACE')"
		case "SWAP":
			word = "redis.call('RENAME', KEYS[1], 'a:spare') redis.call('RENAME', KEYS[2], KEYS[1]) redis.call('RENAME', 'a:spare', KEYS[2])"
		}
		command = append(command, word)
	}
	return command
}

type condition struct {
	text  string
	holds func(record) bool
}

func (g generator) condition(depth int) condition {
	switch kind := g.IntN(4 + 4*min(depth, 1)); kind {
	case 0, 1:
		return g.tagCondition()
	case 2:
		return g.rangeCondition()
	case 3:
		return condition{"-@t:{none}", func(record) bool { return true }}
	case 4:
		c := g.condition(depth - 1)
		return condition{"(-(" + c.text + "))", func(r record) bool { return !c.holds(r) }}
	case 5:
		a, b, c := g.condition(depth-1), g.condition(depth-1), g.condition(depth-1)
		return condition{"(" + a.text + "|" + b.text + " " + c.text + ")", func(r record) bool { return a.holds(r) || b.holds(r) && c.holds(r) }}
	}
	a, b := g.condition(depth-1), g.condition(depth-1)
	return condition{"(" + a.text + " " + b.text + ")", func(r record) bool { return a.holds(r) && b.holds(r) }}
}

func (g generator) tagCondition() condition {
	field, first, second, prefix := g.oneOf("t/u"), g.tag(), g.tag(), g.oneOf("none/none/ro/x1")
	text := fmt.Sprintf("@%s:{%s | %s|%s*}", field, first, strings.ReplaceAll(second, " ", `\ `), prefix)
	if field == "t" {
		first, second = strings.ToLower(first), strings.ToLower(second)
	}
	return condition{text, func(r record) bool {
		return slices.ContainsFunc(r.tags(field), func(tag string) bool { return tag == first || tag == second || strings.HasPrefix(tag, prefix) })
	}}
}

func (g generator) rangeCondition() condition {
	field, open, low := g.oneOf("n/price"), g.oneOf("/("), float64(g.IntN(160)-20)/2
	high := low + []float64{0, 10, 60, math.Inf(+1)}[g.IntN(4)]
	return condition{fmt.Sprintf("@%.1s:[%s%v %v]", field, open, low, high), func(r record) bool {
		f, ok := r.number(field)
		return ok && f <= high && (f > low || f == low && open == "")
	}}
}

// A probe is a command, and what a scan says about its reply.
type probe struct {
	command []string
	judge   func(reply client.Value, matching []record) (got, want any)
}

// probes returns a query's test, and commands that ask it.
func (g generator) probes() (func(record) bool, []probe) {
	c, skip, order := g.condition(3), g.IntN(5), g.oneOf("ASC/DESC")
	ask := func(command, options string) []string {
		return append([]string{command, "i", c.text}, split(options+" DIALECT 2")...)
	}
	return c.holds, []probe{
		{ask("FT.SEARCH", fmt.Sprintf("LIMIT %d 30", skip)), func(reply client.Value, all []record) (any, any) { return judgePage(reply, all, skip) }},
		{ask("FT.SEARCH", fmt.Sprintf("SORTBY p %s RETURN 1 p LIMIT %d 9", order, skip)),
			func(reply client.Value, all []record) (any, any) { return judgeOrder(reply, all, skip, order) }},
		{ask("FT.FACETS", "FIELDS 4 t u n p"), judgeFacets},
		{ask("FT.AGGREGATE", "GROUPBY 1 @t REDUCE COUNT 0 AS c SORTBY 1 @t MAX 100000"), judgeGroups(false)},
		{ask("FT.AGGREGATE", "GROUPBY 1 @t REDUCE COUNT 0 AS c REDUCE SUM 1 @p AS s REDUCE COUNT_DISTINCT 1 @n AS d SORTBY 1 @t MAX 100000"), judgeGroups(true)},
	}
}

// judgePage wants the total, and a full page of distinct records that match.
func judgePage(reply client.Value, all []record, skip int) (got, want any) {
	unseen, found := map[string]record{}, 0
	for _, r := range all {
		unseen[r[""]] = r
	}
	for pair := range slices.Chunk(reply.Elems[1:], 2) {
		if key := pair[0].Text; maps.Equal(unseen[key], recordOf(key, pair[1])) {
			delete(unseen, key)
			found++
		}
	}
	page := min(max(len(all)-skip, 0), 30)
	return []int{int(reply.At(0).Int), len(reply.Elems) / 2, found}, []int{len(all), page, page}
}

func judgeOrder(reply client.Value, all []record, skip int, order string) (any, any) {
	rank := func(r record, field string) float64 {
		f, ok := r.number(field)
		if !ok {
			return math.Inf(+1)
		} else if order == "DESC" {
			return -f
		}
		return f
	}
	var got, want []float64
	for pair := range slices.Chunk(reply.Elems[1:], 2) {
		got = append(got, rank(recordOf("", pair[1]), "p"))
	}
	for _, r := range all {
		want = append(want, rank(r, "price"))
	}
	slices.Sort(want)
	return got, want[min(skip, len(want)):min(skip+9, len(want))]
}

func judgeFacets(reply client.Value, all []record) (any, any) {
	got, want := map[string]int{"total": int(reply.Get("total_results").Int)}, map[string]int{"total": len(all)}
	for _, field := range []string{"t", "u", "n", "price"} {
		for pair := range slices.Chunk(reply.Get("facets").Get(field[:1]).Elems, 2) {
			got[field+" "+pair[0].Text] = int(pair[1].Int)
		}
		for _, r := range all {
			for _, tag := range r.tags(field) {
				want[field+" "+tag]++
			}
		}
	}
	return got, want
}

func judgeGroups(wide bool) func(client.Value, []record) (any, any) {
	return func(reply client.Value, all []record) (any, any) {
		const missing = "\x00" // sorts first
		groups := map[string][]record{}
		for _, r := range all {
			groups[cmp.Or(r["t"], missing)] = append(groups[cmp.Or(r["t"], missing)], r)
		}
		want := []string{strconv.Itoa(len(groups))}
		for _, text := range slices.Sorted(maps.Keys(groups)) {
			sum, priced, distinct := 0.0, false, map[string]bool{"": true}
			for _, r := range groups[text] {
				price, ok := r.number("price")
				sum, priced, distinct[r["n"]] = sum+price, priced || ok, true
			}
			if !priced {
				sum = math.NaN()
			}
			row := fmt.Sprintf("t %s c %d", strings.ReplaceAll(text, missing, "nil"), len(groups[text]))
			if wide {
				row += fmt.Sprintf(" s %s d %d", strings.ToLower(strconv.FormatFloat(sum, 'f', -1, 64)), len(distinct)-1)
			}
			want = append(want, "["+row+"]")
		}
		return show(reply), want
	}
}

// compare asks random queries and scans the hashes, all in one transaction. The
// scan comes last, as it deletes what has expired. It returns how many records there are.
func (c *conn) compare(g generator, queries int) int {
	c.t.Helper()
	commands, judges := [][]string{{"MULTI"}}, []func(client.Value, []record){}
	for range queries {
		holds, probes := g.probes()
		for _, p := range probes {
			commands = append(commands, p.command)
			judges = append(judges, func(reply client.Value, records []record) {
				must(c.t, reply.Err())
				matching := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !holds(r) })
				if got, want := p.judge(reply, matching); fmt.Sprint(got) != fmt.Sprint(want) {
					c.t.Fatalf("%q\n got %.2000s\nwant %.2000s", p.command, fmt.Sprint(got), fmt.Sprint(want))
				}
			})
		}
	}
	replies := c.send(append(commands, scanAll, []string{"EXEC"})...)
	outcomes := replies[len(replies)-1].Elems
	records := recordsIn(outcomes[len(judges)])
	for i, judge := range judges {
		judge(outcomes[i], records)
	}
	return len(records)
}

func repeat(n int, command func() []string) (commands [][]string) {
	for range n {
		commands = append(commands, command())
	}
	return commands
}
