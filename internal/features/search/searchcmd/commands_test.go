package searchcmd_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func shop(t *testing.T, dir string) *node {
	n := start(t, dir)
	n.replay(`
		HSET c:1 age 25 city Jakarta sex female => 3
		HSET c:2 age 28 city Bandung sex male => 3
		FT.CREATE c ON HASH PREFIX 1 c: SCORE 1.0 SCHEMA age NUMERIC SORTABLE city AS town TAG sex TAG CASESENSITIVE => OK
		HSET c:3 age 41.5 city Jakarta note 7 => 3
		HSET c:4 age old city Medan => 2`)
	return n
}

func TestReplies(t *testing.T) {
	shop(t, "").replay(`
		FT._LIST => [c]
		FT.TAGVALS c town => [bandung jakarta]
		FT.SEARCH c '@age:[20 29] @town:{Jakarta|Bandung} -@sex:{male}' => [1 c:1 [age 25 city Jakarta sex female]]
		FT.SEARCH c * SORTBY town NOCONTENT LIMIT 0 1 => [3 c:2]
		FT.SEARCH c * SORTBY age DESC RETURN 0 LIMIT 1 9223372036854775807 => [3 c:2 c:1]
		FT.SEARCH c @age>$a RETURN 5 town note AS n sex PARAMS 2 a 30 DIALECT 2 => [1 c:3 [town Jakarta n 7]]
		FT.AGGREGATE c * GROUPBY 1 @town REDUCE COUNT 0 AS n SORTBY 2 @n DESC => [2 [town Jakarta n 2] [town Bandung n 1]]
		FT.AGGREGATE c * GROUPBY 0 REDUCE MIN 1 @age AS a REDUCE MAX 1 @age AS b REDUCE AVG 1 @age => [1 [a 25 b 41.5 __generated_aliasavgage 31.5]]
		FT.AGGREGATE c * GROUPBY 2 @town @sex GROUPBY 1 @town REDUCE COUNT 0 AS n SORTBY 1 @n MAX 1 => [2 [town Bandung n 1]]
		FT.AGGREGATE c * LOAD 4 @__key @note AS n SORTBY 2 @age DESC LIMIT 0 2 => [3 [__key c:3 n 7 age 41.5] [__key c:2 age 28]]
		FT.AGGREGATE c @age>30 LOAD * SORTBY 1 @age => [1 [age 41.5 city Jakarta note 7]]
		FT.AGGREGATE c * LOAD * GROUPBY 0 REDUCE SUM 1 @note AS s => [1 [s 7]]
		FT.FACETS c * FIELDS 2 town age LIMIT 2 => [total_results 3 facets [town [jakarta 2 bandung 1] age [25 1 28 1]]]
		EVAL 'return redis.call("FT.SEARCH", "c", "@age==28", "RETURN", 1, "sex")' 0 => [1 c:2 [sex male]]`)
}

func TestPagesOfGroupsFitTogether(t *testing.T) {
	const prices = 40
	n, seen := start(t, ""), map[string]bool{}
	n.do("FT.CREATE i SCHEMA price NUMERIC")
	for i := range prices {
		n.do("HSET " + strconv.Itoa(i) + " price " + strconv.Itoa(i) + ".1")
	}
	for i := range prices {
		seen[show(n.do("FT.AGGREGATE i * GROUPBY 1 @price REDUCE COUNT 0 AS n SORTBY 2 @n DESC LIMIT "+strconv.Itoa(i)+" 1"))] = true
	}
	if len(seen) != prices {
		t.Errorf("the pages show %d of %d groups", len(seen), prices)
	}
}

func TestRepliesInRESP3(t *testing.T) {
	n := shop(t, "")
	n.do("HELLO 3")
	n.replay(`
		FT.SEARCH c @age:[25] RETURN 1 age => {attributes [] format STRING results [{id c:1 extra_attributes {age 25} values []}] total_results 1 warning []}
		FT.SEARCH c @age:[25] NOCONTENT => {attributes [] format STRING results [{id c:1 values []}] total_results 1 warning []}
		FT.AGGREGATE c @age:[25] LOAD 1 age => {attributes [] format STRING results [{extra_attributes {age 25} values []}] total_results 1 warning []}
		FT.FACETS c @age:[25] FIELDS 1 sex => {total_results 1 facets {sex {female 1}}}`)
	if got := show(n.do("FT.INFO c").Get("Index Errors")); !strings.HasSuffix(got, "failures 1 last indexing error Invalid numeric value in field age last indexing error key c:4}") {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	shop(t, "").replay(`
		FT.CREATE c SCHEMA a TAG => Index already exists
		FT.CREATE d ON JSON SCHEMA a TAG => ERR ON JSON is not supported
		FT.CREATE d SCHEMA a text => ERR TEXT is not supported
		FT.CREATE d SCHEMA a TAG v VECTOR FLAT => ERR VECTOR is not supported
		FT.CREATE d SCHEMA a TAG INDEXEMPTY => ERR INDEXEMPTY is not supported
		FT.CREATE d SCHEMA a TAG b => ERR field "b" has no type
		FT.CREATE d SCHEMA a TAG b AS a TAG => ERR Duplicate field in schema - "a"
		FT.CREATE d SCHEMA a TAG SEPARATOR ab => ERR SEPARATOR takes a single byte
		FT.CREATE d PREFIX 999999999999 SCHEMA a TAG => ERR PREFIX has fewer than 999999999999 arguments
		FT.INFO d => Unknown index name
		FT.SEARCH d * => No such index d
		FT.SEARCH c '@age:[1 x]' => ERR Syntax error at offset 8 near "x]": expected a number
		FT.SEARCH c * LIMIT 0 => ERR LIMIT lacks an argument
		FT.SEARCH c * LIMIT -1 1 => ERR LIMIT takes a whole number that is not negative, not "-1"
		FT.SEARCH c * SORTBY note => ERR Property "note" not loaded nor in schema
		FT.SEARCH c * HIGHLIGHT => ERR HIGHLIGHT is not supported
		FT.SEARCH c * PARAMS 1 a => ERR PARAMS lacks an argument
		FT.AGGREGATE c * APPLY 1 AS a => ERR APPLY is not supported
		FT.AGGREGATE c * GROUPBY 0 REDUCE TOLIST 1 @age => ERR TOLIST is not supported
		FT.AGGREGATE c * GROUPBY 1 @sex SORTBY 1 @age => ERR Property "age" not loaded nor in pipeline
		FT.FACETS c * FIELDS 1 nope => ERR Property "nope" not loaded nor in schema
		FT.TAGVALS c age => Not a tag field
		SELECT 1 => OK
		FT.CREATE d SCHEMA a TAG => Cannot create index on db != 0
		FT._LIST => [c]`)
}

func TestDroppingAndFlushing(t *testing.T) {
	n := shop(t, t.TempDir())
	n.replay(`
		FT.DROPINDEX c DD => OK
		FT.CREATE d SCHEMA a TAG => OK`)
	n.restart()
	n.replay(`
		KEYS * => [c:4]
		FLUSHALL => OK
		FT.SEARCH d * => [0]
		FT.CREATE d SCHEMA b TAG => OK
		FT.CREATE d SCHEMA b TAG => Index already exists`)
	n.send([]string{"ECHO", "redstart-search\r\n*2\r\n$12\r\nFT.DROPINDEX\r\n$1\r\nd\r\n"})
	n.restart()
	n.replay(`
		FT._LIST => [d]
		FT.TAGVALS d b => []`)
}

func TestQueriesNeedEveryKeyOfTheIndex(t *testing.T) {
	const refusal = "NOPERM User does not have the required permissions to query the index"
	n := shop(t, "")
	for patterns, allowed := range map[string]bool{"%R~*": true, "%R~c*": true, "~x %R~?:*": true, "~c:": false, "~c:1*": false, "%W~c:*": false, "~[c]:\\*": false} {
		n.do("ACL SETUSER u reset on nopass +@search " + patterns)
		c := dial(t, n.server.Addr())
		c.do("AUTH u any")
		for _, command := range []string{"FT.SEARCH c *", "FT.AGGREGATE c *", "FT.FACETS c * FIELDS 1 age", "FT.TAGVALS c sex", "FT.INFO c"} {
			if reply := c.send(split(command))[0]; allowed && reply.Err() != nil || !allowed && reply.Text != refusal {
				t.Errorf("%s with %s: %s", command, patterns, show(reply))
			}
		}
		c.replay("FT.DROPINDEX c DD => " + refusal)
	}
}

func TestQueriesWaitForTheBuild(t *testing.T) {
	const records = 20_000
	n, serial := start(t, ""), 0
	n.send(repeat(records, func() []string {
		serial++
		return []string{"HSET", strconv.Itoa(serial), "t", "x"}
	})...)
	replies := n.send(split("MULTI"), split("FT.CREATE i SCHEMA t TAG"), split("FT.INFO i"), split("EXEC"), split("FT.SEARCH i * LIMIT 0 0"), split("FT.INFO i"))
	state := func(at int) string {
		info := replies[at]
		if at == 3 {
			info = info.At(1)
		}
		return info.Get("indexing").Text + " " + info.Get("percent_indexed").Text
	}
	if state(3) != "1 0" || replies[4].At(0).Int != records || state(5) != "0 1" {
		t.Errorf("got %s, %s, %s", state(3), show(replies[4]), state(5))
	}
	n.replay(`EVAL 'redis.call("FT.CREATE", "j", "SCHEMA", "t", "TAG") return redis.call("FT.SEARCH", "j", "*", "LIMIT", 0, 0)' 0 => [20000]`)
}

func TestRedisReadsADumpWithDefinitions(t *testing.T) {
	dir := t.TempDir()
	shop(t, dir).do("SAVE")
	if output, err := exec.Command(testpeer.Redis.Program(t, "check-rdb"), filepath.Join(dir, "dump.rdb")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	dial(t, testpeer.Redis.Start(t, "--dir", dir).Addr).replay("HGET c:3 age => 41.5")
}
