package jsoncmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestAFailureChangesNothing(t *testing.T) {
	const document = `{"n":[1,9223372036854775807,1e308],"a":[[1,2],[]],"s":"x"}`
	e := enginetest.New(t, Commands())
	c := e.Client()
	c.Do("JSON.SET k $ " + document)
	e.Effects()
	deep := strings.Repeat("[", 126) + strings.Repeat("]", 126)
	for command, want := range map[string]string{
		`JSON.NUMINCRBY k $.n[*] 1`:                           "numeric overflow",
		`JSON.NUMMULTBY k $.n[0,2] 10`:                        "not a number",
		`JSON.NUMINCRBY k $.n[0,0] 9223372036854775800`:       "numeric overflow",
		`JSON.ARRINSERT k $.a[*] 1 0`:                         "out of bounds",
		`JSON.ARRAPPEND k $..* ` + deep:                       "recursion limit",
		`JSON.ARRAPPEND k $.a 1 [`:                            "EOF",
		`JSON.MSET k $.s 1 other $.a 1`:                       "at the root",
		`JSON.MSET k $.s 1 k $.a[0] ` + deep:                  "recursion limit",
		`JSON.MSET k $.s 1 k $.s {`:                           "EOF",
		`JSON.SET k $.s [1,70000] FPHA FP16`:                  "out of range for F16",
		`JSON.SET k $ 1 FORMAT BSON`:                          "not supported",
		`JSON.SET k $.a.length() 1`:                           "only supported by JSON.GET",
		`JSON.DEL k $~`:                                       "only supported by JSON.GET",
		`JSON.DEL k $[`:                                       "position 2",
		`JSON.GET k $[`:                                       "position 2",
		`JSON.DEL k $.` + strings.Repeat("a", 2<<20):          "too long",
		`JSON.DEL k $[?` + strings.Repeat("(", 200) + `@.a)]`: "nested more than",
	} {
		if got := c.Do(command); !strings.HasPrefix(got, "-") || !strings.Contains(got, want) {
			t.Errorf("%.50s gives %.100s, want an error with %q", command, got, want)
		}
	}
	c.Expect("JSON.GET k", document)
	if effects := e.Effects(); effects != "" {
		t.Errorf("the journal got %s", effects)
	}
}

func TestALargeValueThatMatchesOverAndOverIsRefused(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Do(`JSON.SET k $ [["` + strings.Repeat("a", 1<<20) + `"]]`)
	path := " $[0" + strings.Repeat(",0", 1e4) + "]"
	for _, command := range []string{"JSON.GET k" + path, "JSON.MGET k" + path, "JSON.RESP k" + path, "JSON.ARRINDEX k" + path + " 1", "JSON.DEBUG MEMORY k" + path} {
		if got := c.Do(command); got != "-"+string(errTooMuchWork) {
			t.Errorf("%.30s gives %.100s", command, got)
		}
	}
	c.Expect("JSON.ARRLEN k"+path, "*10001"+strings.Repeat(" :1", 10001))
}

func TestAFilterComputesOnceWhatIsTheSameForEveryItem(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Do("JSON.SET k $ [" + strings.Repeat("1,", 50_000) + "9,7]")
	c.Expect("JSON.GET k $[?(@>avg($)&&@<max($))]", "[7]")
	c.Do("JSON.SET k $[-1] 10")
	c.Expect("JSON.GET k $[?(@>avg($)&&@<max($))]", "[9]")
	c.Do("JSON.SET k $ [[" + strings.Repeat("1,", 99) + "1],[" + strings.Repeat("2,", 99) + "2]]")
	c.Expect("JSON.GET k $[?(abs(sum(@))==200)][0]", "[2]")
}

func TestDeepComparisonsCountAsWork(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	inner := `[["` + strings.Repeat("a", 1<<20) + `"]]`
	c.Do(`JSON.SET k $ {"a":` + inner + `,"b":` + inner + `,"c":[0` + strings.Repeat(",0", 1e5) + `]}`)
	c.Expect("JSON.GET k $.c[?$.a!=$.b]", "-"+string(errTooMuchWork))
	c.Expect("JSON.GET k $.c[?$.a==@]", "[]")
}

// Redis 8.8 fails, crashes or loses digits at each of these.
func TestWhereRedisDepartsFromItsDocs(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	for _, step := range [][3]string{
		{`[300.25,1.1E30]`, `JSON.TYPE k $[0]`, `[300.25,1.1e30]`},
		{`[0.5,1.5]`, `JSON.NUMINCRBY k $[0] 0.1`, `[0.6,1.5]`},
		{`[1,2]`, `JSON.CLEAR k $[0]; JSON.MERGE k $[1] {"a":1,"b":null}`, `[0,{"a":1}]`},
		{`{"a":{"b":[1]}}`, `JSON.CLEAR k $..*`, `{"a":{}}`},
		{`[1,2,3]`, `JSON.DEL k $[1,-2]`, `[1,3]`},
		{`[1]`, `JSON.ARRPOP k; JSON.ARRAPPEND k $ "a"`, `["a"]`},
		{`{}`, `JSON.MSET k $.a 1 k $.a 2`, `{"a":2}`},
	} {
		c.Do("JSON.SET k $ " + step[0] + "; " + step[1])
		c.Expect("JSON.GET k", step[2])
	}
}

func TestMalformedPathsAreSkippedWhereRedisDoes(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Expect(`JSON.SET k $ {"a":1}; JSON.GET k [ a; JSON.TYPE k [; JSON.OBJKEYS k [; JSON.MGET k [`, `+OK {"a":1} $-1 $-1 *1 $-1`)
}

func TestProjectionsAreRead(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Do(`JSON.SET k $ {"a":[1,2],"o":{"x":0}}; JSON.SET other $ 1`)
	c.Expect("JSON.GET k $.a.sum(); JSON.GET k a.length(); JSON.GET k -$.a[1] $.o~", `[3.0] [2] {"-$.a[1]":[-2],"$.o~":["x"]}`)
	c.Expect("JSON.MGET k other none length($.a); JSON.RESP k $.a.append(3)", "*3 [2] [] $-1 *3 :1 :2 :3")
}

func TestTheJournalGetsOnlyTheChange(t *testing.T) {
	e := enginetest.New(t, Commands())
	c := e.Client()
	c.Do("JSON.SET k $ [" + strings.Repeat(`{"n":1},`, 5000) + "0]")
	e.Effects()
	c.Expect("JSON.NUMINCRBY k [4000].n 1000; JSON.DEL k $.none; JSON.SET k $[0].n 1 NX", "1001 :0 $-1")
	if got := e.Effects(); got != "*4 JSON.NUMINCRBY k [4000].n 1000" {
		t.Errorf("the journal got %.200s", got)
	}
}

func BenchmarkCommands(b *testing.B) {
	const product = `{"id":123456,"name":"abcdefghijkl","price":1450.5,"tags":["abcde","fghij","klmno"],` +
		`"stock":{"north":10,"south":7},"coupons":[{"code":"abcdef","off":5},{"code":"ghijkl","off":10}]}`
	for i, command := range []string{
		"JSON.SET k $ " + product, "JSON.GET k", "JSON.GET k $.stock.south", "JSON.GET k $.coupons[?(@.off>5)].code", "JSON.NUMINCRBY k $.stock.south 0",
	} {
		b.Run(fmt.Sprint(i, strings.Fields(command)[0]), func(b *testing.B) {
			c := enginetest.New(b, Commands()).Client()
			c.Do(strings.Repeat("JSON.SET k $ "+product+";", 1000) + command)
			requests := enginetest.Requests(command)
			b.ReportAllocs()
			for b.Loop() {
				c.Send(requests)
			}
		})
	}
}

// BenchmarkEverChangingPaths edits wide containers at many places, so that each path has to be compiled.
func BenchmarkEverChangingPaths(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		for name, format := range map[string]string{
			"member":  "JSON.NUMINCRBY k $.counts.n%[1]d 1000; JSON.NUMINCRBY k $.counts.n%[1]d -1000;",
			"replace": "JSON.DEL k $.counts.n%[1]d; JSON.SET k $.counts.n%[1]d 1;",
			"insert":  `JSON.ARRINSERT k $.items %[1]d {"id":1}; JSON.ARRPOP k $.items %[1]d;`,
		} {
			b.Run(fmt.Sprint(size, name), func(b *testing.B) {
				e := enginetest.New(b, Commands())
				c, commands := e.Client(), ""
				c.Do(`JSON.SET k $ {"items":[],"counts":{}}`)
				for i := range size {
					c.Do(fmt.Sprintf(`JSON.ARRAPPEND k $.items {"id":%d,"name":"abcdefgh","price":1.5}; JSON.SET k $.counts.n%[1]d 1`, i))
				}
				for i := range 500 {
					commands += fmt.Sprintf(format, i*7919%size)
				}
				requests := enginetest.Requests(strings.TrimSuffix(commands, ";"))
				for b.Loop() {
					c.Send(requests)
				}
			})
		}
	}
}
