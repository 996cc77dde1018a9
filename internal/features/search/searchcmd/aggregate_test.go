package searchcmd_test

import (
	"strings"
	"testing"
)

const shelf = `
	FT.CREATE i PREFIX 1 d: SCHEMA t TEXT u TEXT n NUMERIC SORTABLE g TAG SORTABLE => OK
	HSET d:1 t 'hello help' u held n 1.50 g Ash => 4
	HSET d:2 t hello n 2 g ash,elm => 3
	HSET d:3 t yellow n 3 => 2`

func TestAggregationsReadColumnsAndKeys(t *testing.T) {
	start(t, "").replay(shelf + `
		FT.AGGREGATE i * GROUPBY 1 @g REDUCE SUM 1 @n AS s => [3 [g ash s 1.5] [g ash,elm s 2] [g nil s 3]]
		FT.AGGREGATE i hello LOAD 3 @g @__key @u => [2 [g Ash __key d:1 u held] [g ash,elm __key d:2]]
		FT.AGGREGATE i * APPLY @n*2 AS m FILTER @m>5 LOAD * => [1 [n 3 m 6 t yellow]]
		FT.AGGREGATE i * FILTER @n>1 LIMIT 0 1 => [1 [n 1.5]]
		FT.AGGREGATE i * WITHCOUNT FILTER @n>1 LIMIT 0 1 => [3 [n 1.5]]
		FT.AGGREGATE i hel* APPLY matched_terms(1) AS m LIMIT 1 1 => [2 [m [hello]]]
		FT.AGGREGATE i * APPLY upper(@g) => SEARCH_VALUE_NOT_FOUND Could not find the value for a parameter name, consider using EXISTS if applicable for g
		FT.CREATE j ON JSON PREFIX 1 j: SCHEMA $.tags[*] AS tag TAG $.w AS w NUMERIC SORTABLE => OK
		JSON.SET j:1 $ {"tags":["a","b"],"w":2.5} => OK
		FT.AGGREGATE j * LOAD 1 @tag APPLY upper(@tag) AS up APPLY @w*2 AS w => [1 [tag a up A w 5]]
		FT.AGGREGATE j * LOAD 1 @tag APPLY upper(@tag) AS up DIALECT 3 => [1 [tag ["a","b"] up A]]
		FT.AGGREGATE j * LOAD * => [1 [$ {"tags":["a","b"],"w":2.5}]]`)
}

func TestACursorHoldsTheRowsOfOneMoment(t *testing.T) {
	n := start(t, "", "--search-index-cursor-limit", "1")
	n.replay(shelf)
	const open = "FT.AGGREGATE i * LOAD 1 @t WITHCURSOR COUNT 1"
	id := n.do(open).At(1).Text
	n.replay(strings.ReplaceAll(`
		DEL d:2 => 1
		`+open+` => SEARCH_LIMIT_OVER INDEX_CURSOR_LIMIT of 1 has been reached for an index
		FT.CURSOR READ i ID => [[3 [t hello]] ID]
		FT.CURSOR READ i ID COUNT 5 => [[3 [t yellow]] 0]
		FT.CURSOR READ i ID => Cursor not found, id: ID
		FT.CURSOR DEL i ID => Cursor does not exist`, "ID", id))
	n.replay("FT.CURSOR DEL i " + n.do(open).At(1).Text + " => OK")

	id = n.do(open).At(1).Text
	n.do("FT.DROPINDEX i")
	n.do("FT.CREATE i SCHEMA t TEXT")
	n.replay("FT.CURSOR READ i " + id + " => Cursor not found, id: " + id)

	n.do(open + " MAXIDLE 1")
	eventually(t, "the cursor is gone", func() bool { return n.do("FT.INFO i").Get("cursor_stats").Get("index_total").Int == 0 })
}

func TestACursorIsItsUsersWhileTheyMayReadTheIndex(t *testing.T) {
	n := start(t, "")
	n.replay(shelf)
	n.do("ACL SETUSER ann on nopass +@all ~d:*")
	ann := dial(t, n.server.Addr())
	ann.do("AUTH ann x")
	id := ann.do("FT.AGGREGATE i * WITHCURSOR COUNT 1").At(1).Text
	n.replay("FT.CURSOR READ i " + id + " => Cursor not found, id: " + id)
	n.do("ACL SETUSER ann resetkeys")
	ann.replay("FT.CURSOR READ i " + id + " => NOPERM User does not have the required permissions to query the index")
}

func TestSpellChecksUseTheIndexAndDictionariesThatAreStored(t *testing.T) {
	n := start(t, t.TempDir())
	n.replay(shelf + `
		FT.DICTADD known helo Helm helm zebra => 4
		FT.DICTADD brief x => 1
		SAVE => OK
		FT.DICTDEL known zebra none => 1
		FT.DICTDEL brief x => 1
		DEL d:3 => 1`)
	n.restart()
	n.replay(`
		FT.DICTDUMP known => [Helm helm helo]
		FT.SPELLCHECK i 'hello helo' => [[TERM helo [[1 hello] [0.5 held] [0.5 help]]]]
		FT.SPELLCHECK i '@u:helx @g:{asx}' TERMS INCLUDE known => [[TERM helx [[0.5 held] [0 Helm] [0 helm] [0 helo]]]]
		FT.SPELLCHECK i 'helo hxllx' TERMS EXCLUDE known DISTANCE 2 => [[TERM hxllx [[1 hello]]]]
		FT.SPELLCHECK i helo TERMS INCLUDE brief => Dict does not exist: brief
		FLUSHALL => OK`)
	n.restart()
	n.replay("FT.DICTDUMP known => []")
}
