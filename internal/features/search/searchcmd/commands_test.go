package searchcmd_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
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
		FT.SEARCH c '@age:[20 29] @town:{Jakarta|Bandung} -@sex:{male}' => [1 c:1 [age 25 city Jakarta sex female]]
		FT.SEARCH c * SORTBY age DESC RETURN 0 LIMIT 1 1000000 => [3 c:2 c:1]
		FT.SEARCH c * SORTBY town LIMIT 0 1 WITHSORTKEYS => [3 c:2 $Bandung [town Bandung age 28 city Bandung sex male]]
		FT.SEARCH c @age>$a RETURN 5 town note AS n sex PARAMS 2 a 30 DIALECT 2 => [1 c:3 [town Jakarta n 7]]
		FT.SEARCH c * FILTER age (25 30 INKEYS 2 c:2 c:3 NOCONTENT => [1 c:2]
		EVAL 'return redis.call("FT.SEARCH", "c", "@age:[28 28]", "RETURN", 1, "sex")' 0 => [1 c:2 [sex male]]`)
}

func TestSortableTextsAreCaseFolded(t *testing.T) {
	n := start(t, "")
	n.replay(`
		FT.CREATE i SCHEMA t TEXT SORTABLE g TAG SORTABLE => OK
		HSET 1 t mast g mast => 2
		HSET 2 t Maß g maß => 2
		HSET 3 t MASS g mass => 2`)
	for range 2 {
		n.replay(`
			FT.SEARCH i * SORTBY t NOCONTENT WITHSORTKEYS LIMIT 0 1 => [3 2 $mass]
			FT.SEARCH i * SORTBY g DESC NOCONTENT LIMIT 0 1 => [3 1]
			FT.SEARCH i @g:{mass} NOCONTENT => [1 3]
			FT.AGGREGATE i * GROUPBY 2 @t @g REDUCE COUNT 0 AS n => [2 [t mast g mast n 1] [t mass g mass n 2]]`)
		n.do("HSET 2 t Maß")
		n.do("HSET 3 t MASS")
	}
}

func TestRepliesInRESP3(t *testing.T) {
	n := shop(t, "")
	n.do("HELLO 3")
	n.replay(`
		FT.SEARCH c @sex:{female} RETURN 2 age none => {attributes [] format STRING results [{id c:1 extra_attributes {age 25} values []}] total_results 1 warning []}
		FT.CONFIG SET MAXPREFIXEXPANSIONS 1 => OK
		FT.CONFIG GET maxexpansions => {MAXEXPANSIONS 1}
		FT.SEARCH c @sex:{*ale} LIMIT 0 0 => {attributes [] format STRING results [] total_results 1 warning [Max prefix expansions limit was reached]}
		FT.CREATE j ON JSON SCHEMA $.a AS a NUMERIC => OK
		JSON.SET j $ {"a":1,"b":[1.5,true,{"c":null}]} => OK
		FT.SEARCH j * RETURN 1 $.b FORMAT EXPAND => {attributes [] format EXPAND results [{id j extra_attributes {$.b [[1.5 1 {c nil}]]} values []}] total_results 1 warning []}`)
	if got := n.do("FT.INFO c").Get("Index Errors"); got.Get("indexing failures").Int != 1 || got.Get("last indexing error key").Text != "c:4" {
		t.Error(show(got))
	}
	profile := n.do("FT.PROFILE c SEARCH QUERY @town:{jakarta}")
	part := profile.Get("Profile").Get("Shards").At(0).Get("Iterators profile")
	if profile.Get("Results").Get("total_results").Int != 2 || part.Get("Number of reading operations").Int != 2 {
		t.Error(show(profile))
	}
}

func TestMarkup(t *testing.T) {
	start(t, "").replay(`
		FT.CREATE i SCHEMA t TEXT u TEXT => OK
		HSET a t 'Ferries sail  far, past many long and rather empty grey northern shores, until one ferry sinks' u 'No boats here at all' => 2
		FT.SEARCH i ferry HIGHLIGHT FIELDS 1 t TAGS < > SUMMARIZE FIELDS 2 t u LEN 2 FRAGS 1 => [1 a [t <Ferries> sail...  u No boats here at]]
		FT.SEARCH i ferry RETURN 1 t SUMMARIZE LEN 4 SEPARATOR | => [1 a [t Ferries sail far|until one ferry |]]`)
}

func TestRefusals(t *testing.T) {
	shop(t, "").replay(`
		FT.CREATE c SCHEMA a TAG => SEARCH_INDEX_EXISTS Index already exists
		FT.INFO d => SEARCH_INDEX_NOT_FOUND Index not found: d
		FT.DROPINDEX d => Unknown index name
		FT.SEARCH c '@age:[1 x]' => SEARCH_SYNTAX Syntax error at offset 8 near x
		FT.SEARCH c * LIMIT 0 => SEARCH_PARSE_ARGS LIMIT requires two arguments
		FT.SEARCH c * LIMIT 0 1000001 => SEARCH_LIMIT_OVER LIMIT exceeds maximum of 1000000
		FT.SEARCH c * PARAMS 1 a => SEARCH_ADD_ARGS Parameters must be specified in PARAM VALUE pairs
		FT.SEARCH c * SCORER best => SEARCH_QUERY_BAD No such scorer best
		FT.SEARCH c word LANGUAGE greek => SEARCH_QUERY_BAD There is no stemmer for greek. Set search-without-stemmer to search it by whole words
		FT.ALTER c SCHEMA ADD x TAG age TAG => SEARCH_QUERY_BAD Duplicate field in schema - age
		FT.SEARCH c @x:{y} DIALECT 2 => SEARCH_SYNTAX Unknown field at offset 0 near x
		FT.ALIASADD c c => SEARCH_ALIAS_CONFLICT Alias conflicts with an existing index name
		FT.ALIASDEL none => Alias does not exist
		SELECT 1 => OK
		FT.CREATE d SCHEMA a TAG => Cannot create index on db != 0
		FT._LIST => [c]`)
}

func TestDeprecatedDocumentCommands(t *testing.T) {
	n := start(t, t.TempDir())
	n.replay(`
		FT.CREATE i SCHEMA t TEXT n NUMERIC => OK
		FT.ALIASADD alias i => OK
		FT.ADD i a 0.5 PAYLOAD p FIELDS t word n 1 => OK
		FT.ADD i a 1 FIELDS t other => SEARCH_DOCUMENT_EXISTS Document already exists
		FT.ADD i a 0.5 REPLACE PARTIAL IF @n>1 FIELDS n 2 => NOADD
		FT.ADD i a 0.5 REPLACE PARTIAL IF @n==1 FIELDS n 3 => OK
		FT.ADD i b 1 FIELDS t gone n 1 => OK
		FT.ADD i b 1 REPLACE FIELDS t new => OK
		FT.GET i b => [t new]
		FT.ADD i c 1 FIELDS t gone n 1 => OK
		FT.ADD i c 1 REPLACE FIELDS t new => OK
		FT.DEL missing b => SEARCH_INDEX_NOT_FOUND Index not found: missing
		FT.DEL i b => 1`)
	n.restart()
	n.replay(`
		FT.MGET alias a b c => [[t word n 3] nil [t new]]
		FT.DEL i c => 1
		FT.SEARCH i word WITHSCORES WITHPAYLOADS SCORER DOCSCORE => [1 a 0.5 p [t word n 3]]
		FT.SEARCH i * WITHSCORES SCORER HAMMING PAYLOAD q NOCONTENT => [1 a 0.5]`)
}

func TestQueriesNeedEveryKeyOfTheIndex(t *testing.T) {
	const refusal = "NOPERM User does not have the required permissions to query the index"
	n := shop(t, "")
	for patterns, allowed := range map[string]bool{"%R~*": true, "%R~c*": true, "~x %R~?:*": true, "~c:": false, "~c:1*": false, "%W~c:*": false, "~[c]:\\*": false} {
		n.do("ACL SETUSER u reset on nopass +@search " + patterns)
		c := dial(t, n.server.Addr())
		c.do("AUTH u any")
		for _, command := range []string{"FT.SEARCH c *", "FT.PROFILE c SEARCH QUERY *", "FT.EXPLAIN c *", "FT.MGET c c:1", "FT.INFO c", "FT.ALIASUPDATE a c", "FT.SYNUPDATE c g x"} {
			if reply := c.send(split(command))[0]; allowed && reply.Err() != nil || !allowed && reply.Text != refusal {
				t.Errorf("%s with %s: %s", command, patterns, show(reply))
			}
		}
		c.replay("FT.DROPINDEX c DD => " + refusal)
	}
}

func TestAUserCannotHideTheAliasOfAnothersIndex(t *testing.T) {
	shop(t, "").replay(`
		FT.ALIASADD live c => OK
		ACL SETUSER u on nopass +@search ~u:* => OK
		AUTH u any => OK
		FT.CREATE live PREFIX 1 u: SCHEMA t TEXT => NOPERM User does not have the required permissions to query the index
		FT.CREATE own PREFIX 1 u: SCHEMA t TEXT => OK`)
}

func TestQueriesWaitForTheBuild(t *testing.T) {
	const records = 20_000
	n, writes := start(t, ""), make([][]string, records)
	for i := range writes {
		writes[i] = []string{"HSET", strconv.Itoa(i), "t", "x"}
	}
	n.send(writes...)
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

func TestLanguagesWithoutAStemmerAreSearchedOnlyOnRequest(t *testing.T) {
	start(t, "").replay(`
		FT.CREATE i LANGUAGE indonesian SCHEMA t TEXT g TAG => OK
		FT.CREATE z LANGUAGE chinese SCHEMA t TEXT g TAG => OK
		HSET a t membaca,数据 g x => 2
		FT.SEARCH i membaca NOCONTENT => SEARCH_QUERY_BAD There is no stemmer for indonesian. Set search-without-stemmer to search it by whole words
		FT.SEARCH i membaca NOCONTENT VERBATIM => [1 a]
		FT.SEARCH z 数据 NOCONTENT VERBATIM => SEARCH_QUERY_BAD There is no stemmer for chinese. Set search-without-stemmer to search it by whole words
		FT.SEARCH z @g:{x} NOCONTENT => [1 a]
		CONFIG SET search-without-stemmer yes => OK
		FT.SEARCH i membaca NOCONTENT => [1 a]
		FT.SEARCH z 数据 NOCONTENT => [1 a]`)
}

func TestAWriteReachesEachOfManyIndexesThatCoverIt(t *testing.T) {
	n := start(t, "")
	prefixes := [][]string{{""}, {"a"}, {"ab"}, {"ab", "a", "abc", "a"}, {"b", "abc"}, {"ba", "bb"}, {"long:prefix"}}
	keys := []string{"a", "ab", "abc", "abd", "b", "bb1", "c"}
	for i, list := range prefixes {
		n.send(slices.Concat(split(fmt.Sprintf("FT.CREATE %d PREFIX %d", i, len(list))), list, split("SCHEMA t TAG")))
	}
	for _, key := range keys {
		n.do("HSET " + key + " t x")
	}
	n.do("SET abd gone")
	n.do("FT.DROPINDEX 2")
	n.do("RENAME c bb2")
	n.replay(`
		FT.SEARCH 0 * NOCONTENT => [6 a ab abc b bb1 bb2]
		FT.SEARCH 1 * NOCONTENT => [3 a ab abc]
		FT.SEARCH 3 * NOCONTENT => [3 a ab abc]
		FT.SEARCH 4 * NOCONTENT => [4 abc b bb1 bb2]
		FT.SEARCH 5 * NOCONTENT => [2 bb1 bb2]
		FT.SEARCH 6 * NOCONTENT => [0]`)
}
