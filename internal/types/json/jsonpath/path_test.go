package jsonpath

import (
	"errors"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/types/json"
)

const shop = `{"cap":6,"open":false,"a~b":1,"size":[3,1,2],"names":{"x":"oak","y":"élm"},"bins":[
	{"id":1,"kg":5,"tags":["a","b"],"n":"rye"},{"id":2,"kg":7.5,"tags":[],"n":"barley"},{"id":3,"kg":5.0,"tags":["b"],"ok":false}]}`

var queries = [][2]string{
	{`cap`, `6`}, {`.size[-1]`, `2`}, {`["names"].x`, `"oak"`}, {`$.a~b`, `1`}, {`$['a~b', "cap"]`, `1,6`}, {`($.cap)`, `6`},
	{`$.size[1:]`, `1,2`}, {`$.size[::2]`, `3,2`}, {`$.size[2,0,9]`, `2,3`}, {`$..id`, `1,2,3`}, {`$.names.*`, `"oak","élm"`},
	{`$.bins[?(@.kg==5)].id`, `1,3`}, {`$.bins[?@.kg>$.cap || @.n=='rye' && @.id<0].id`, `2`}, {`$.bins[?(@.ok)].id`, `3`},
	{`$.bins[?(@.n =~ "^b")].id`, `2`}, {`$.bins[?@.tags[?@ == "a" && $.cap == 6]].id`, `1`},
	{`$.bins[?!@.n].id`, `3`}, {`$.bins[?!(@.id==1) && !!@.n].id`, `2`},
	{`$.bins[?@.tags == ["b"]].id`, `3`}, {`$[?@ == {"y":"élm","x":'oak'}].x`, `"oak"`},
	{`$.bins[?(@.id + 1) * 2 == 6].id`, `2`}, {`$.size[?@ % 2 == 1]`, `3,1`}, {`$.size[?-@ < -1]`, `3,2`},
	{`$.bins[?@.kg in [5,6]].id`, `1,3`}, {`$.bins[?@.id nin $.size].id`, ``}, {`$.bins[?@.id nin 4].id`, `1,2,3`},
	{`$.bins[?@.tags subsetof ["b"]].id`, `2,3`}, {`$.bins[?@.tags anyof ["a","z"]].id`, `1`}, {`$.bins[?@.tags noneof ["a"]].id`, `2,3`},
	{`$.bins[?@.tags sizeof 2.9].id`, `1`}, {`$.names[?@ size 3]`, `"oak","élm"`}, {`$.bins[?@.tags empty true].id`, `2`},
	{`$.bins[?match(@.n, "r.")].id`, ``}, {`$.bins[?search(@.n, "r.")].id`, `1,2`}, {`$.bins[?match(@.n, concat("r", "ye"))].id`, `1`},
	{`$.bins[?count(@.tags.*) == 1].id`, `3`}, {`$.bins[?value(@.tags.*) == "b"].id`, `3`}, {`$.bins[?@.keys() anyof ["ok"]].id`, `3`},
	{`$.names~`, `"x","y"`}, {`$.size~`, ``}, {`$.names.keys().count()`, `2`}, {`length($.names.y)`, `3`}, {`$.size.length`, ``},
	{`$.cap + 1`, `7`}, {`($.cap + 2) / 2`, `4.0`}, {`$.cap / 0`, ``}, {`-$.cap`, `-6`}, {`$.cap * 9223372036854775807`, `5.5340232221128655e19`},
	{`$.cap * -3`, `-18`}, {`ceiling($.bins[1].kg)`, `8`}, {`floor($.bins[1].kg)`, `7`}, {`abs(-2.5)`, `2.5`}, {`abs(1, 2)`, ``}, {`nope($)`, ``},
	{`$.size.first()`, `3`}, {`$..id.last()`, `3`}, {`$.size.index(-2.5)`, `1`}, {`$.size.index(3)`, ``},
	{`$.size.min()`, `1.0`}, {`$.size.max()`, `3.0`}, {`sum($..kg)`, `17.5`}, {`$.size.avg()`, `2.0`}, {`stddev([2,4])`, `1.0`}, {`$.bins.sum()`, ``},
	{`$.size.append(9)`, `3,1,2,9`}, {`$.cap.append($..id)`, `6,[1,2,3]`}, {`$.size.append($.none)`, ``},
}

func parse(t testing.TB, text string) json.Value {
	v, err := new(json.Builder).Parse([]byte(text), 0)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func compile(t testing.TB, text string) *Path {
	p, err := Compile(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return p
}

func TestQueries(t *testing.T) {
	root := parse(t, shop)
	for _, q := range queries {
		var got []string
		compile(t, q[0]).Each(root, func(v json.Value) bool {
			got = append(got, v.String())
			return true
		})
		if strings.Join(got, ",") != q[1] {
			t.Errorf("%s gives %v, want %s", q[0], got, q[1])
		}
	}
}

func TestBadPathsAreRefused(t *testing.T) {
	for _, text := range []string{
		``, `$.`, `$..`, `$[`, `$[01]`, `$[1,"a"]`, `$[::0]`, `$["a\n"]`, `$.a b`, `$.é`, `$[?]`, `$[?(@.a==)]`, `$.a~.x`, `$.a~~`, `$.a.keys()~`, `$.a +`, "$.\xff",
		`$[?@=~"` + strings.Repeat(".{1000}", 500) + `"]`, `$[?1` + strings.Repeat(`||@=~".{1000}"`, 500) + `]`,
		`$[?` + strings.Repeat("(", 1e5), `$[?` + strings.Repeat("!", 1e5), `$.a` + strings.Repeat(" + 1", 1e3), `$[?@==` + strings.Repeat("[", 1e5),
	} {
		if _, err := Compile(text); err == nil {
			t.Errorf("%.30q compiles", text)
		}
	}
}

func TestExponentialWorkIsRefused(t *testing.T) {
	root := parse(t, strings.Repeat("[", 100)+strings.Repeat("]", 100))
	if _, err := new(Matcher).Find(compile(t, "$"+strings.Repeat("[0,0]", 60)+".x"), root); !errors.Is(err, ErrTooMuchWork) {
		t.Fatal(err)
	}
}

func TestLongComparisonsAndMatchesCountAsWork(t *testing.T) {
	text := `"` + strings.Repeat("a", 1<<20) + `"`
	root := parse(t, `{"a":`+text+`,"c":[0`+strings.Repeat(",0", 1e4)+`]}`)
	for _, path := range []string{`$[?@ =~ "[ab]{1000}c"]`, `$[?search(@, concat("[ab]{1000}", "c"))]`} {
		if _, err := new(Matcher).Find(compile(t, path), root); !errors.Is(err, ErrTooMuchWork) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if matches, err := new(Matcher).Find(compile(t, `$[?@ =~ "^\\pL{2,64}a"]`), root); len(matches) != 1 {
		t.Errorf("an ordinary pattern has %d matches: %v", len(matches), err)
	}
}

func TestMatchingAllocatesNothing(t *testing.T) {
	root, m := parse(t, shop), new(Matcher)
	for _, text := range []string{`$.names.x`, `$..id`, `$.bins[?(@.kg > 5 && @.id in [2])].n`} {
		p := compile(t, text)
		if n := testing.AllocsPerRun(10, func() { _, _ = m.Locate(p, root) }); n > 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func FuzzPath(f *testing.F) {
	for _, q := range queries {
		f.Add(q[0])
	}
	root := parse(f, shop)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Compile(text)
		if err != nil {
			return
		}
		var m Matcher
		matches, _ := m.Find(p, root)
		for _, v := range matches {
			_ = v.String()
		}
		if p.IsProjection() {
			return
		}
		matches, _ = m.Locate(p, root)
		for i, v := range matches {
			if !json.Equal(root.Follow(m.Trail(i)), v) {
				t.Fatalf("trail %v does not lead to %s", m.Trail(i), v)
			}
		}
	})
}
