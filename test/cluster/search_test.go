package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/test/grouptest"
)

const searchDocuments = 600

var searchSetUp = []string{
	"FT.CREATE items PREFIX 1 item: SCHEMA text TEXT n NUMERIC SORTABLE kind TAG SORTABLE v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2",
	"FT.ALIASADD shop items", "FT.SYNUPDATE items pots kettle cauldron", "FT.DICTADD words kettles",
	"FT.ALTER items SCHEMA ADD late TAG", "FT.CREATE gone SCHEMA a TAG", "FT.DROPINDEX gone",
}

var searchQuestions = []string{
	"FT.SEARCH shop cauldron SORTBY n DESC LIMIT 3 7",
	"FT.SEARCH items @n:[10,inf] SORTBY n WITHSORTKEYS RETURN 1 kind LIMIT 0 4",
	"FT.SEARCH items @kind:{k1} LIMIT 0 0",
	"FT.SEARCH items copper|iro*|unique WITHSCORES SORTBY n NOCONTENT",
	"FT.SEARCH items unique|copper LIMIT 0 1 WITHSCORES",
	"FT.AGGREGATE items kettle|pan ADDSCORES SCORER TFIDF GROUPBY 1 @__score REDUCE COUNT 0 SORTBY 1 @__score",
	"FT.MGET items item:1 item:2 item:3 item:none",
	"FT.AGGREGATE items * GROUPBY 1 @kind REDUCE COUNT 0 REDUCE AVG 1 @n REDUCE QUANTILE 2 @n 0.5 REDUCE COUNT_DISTINCT 1 @text SORTBY 1 @kind",
	"FT.AGGREGATE items kettle FILTER @n%3==0 SORTBY 2 @n DESC LIMIT 2 5 LOAD 2 @__key @text APPLY upper(@text) AS loud",
	"FT.SEARCH items @kind:{k1}=>[KNN,7,@v,$q,AS,d] PARAMS 2 q ///A SORTBY d RETURN 1 d DIALECT 2",
	"FT.HYBRID items SEARCH unique VSIM @v $q KNN 2 K 5 COMBINE RRF 2 CONSTANT 1 LOAD 2 @__score @n SORTBY 1 @n PARAMS 2 q ///A",
	"FT.FACETS items * FIELDS 1 kind LIMIT 3",
	"FT.TAGVALS items kind",
	"FT.AGGREGATE items *=>[KNN,5,@v,$q,AS,d] PARAMS 2 q ///A DIALECT 2 LOAD 1 @n",
	"3: FT.SEARCH items kettle SORTBY n LIMIT 1 2", "3: FT.AGGREGATE items * SORTBY 1 @n MAX 2", "3: FT.TAGVALS items kind",
	"FT.SPELLCHECK items kettlee TERMS INCLUDE words",
	"FT.SYNDUMP items", "FT.DICTDUMP words", "FT._LIST",
}

// ask uses RESP3 for a line that starts with "3:". A comma stands for a space within an argument.
func ask(m *grouptest.Member, line string) client.Value {
	conn := m.Dial()
	args := strings.Fields(line)
	if args[0] == "3:" {
		_, _ = conn.Do("HELLO", "3") // The command would fail too.
		args = args[1:]
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], ",", " ")
	}
	reply, _ := conn.Do(args...) // An error is in the reply, or leaves it empty.
	_ = conn.Close()
	if args[0] == "FT.HYBRID" && reply.Err() == nil {
		return reply.Get("results") // without the time that it took
	}
	return reply
}

func fillItems(t *testing.T, members []*grouptest.Member) {
	for _, line := range searchSetUp {
		check(t, ask(members[len(members)-1], line).Err())
	}
	stored := 0
	for _, m := range members {
		var commands [][]string
		for i := range searchDocuments {
			commands = append(commands, []string{"HSET", fmt.Sprint("item:", i), "n", fmt.Sprint(i), "kind", fmt.Sprint("k", i*i%11), "text", []string{"copper kettle", "iron pan", "kettle"}[i%7%3], "v", fmt.Sprintf("%03dA", i)})
		}
		commands[5][7] = "unique kettle"
		replies, err := m.Dial().Pipeline(commands...)
		check(t, err)
		for _, reply := range replies {
			stored += min(int(reply.Int), 1)
		}
	}
	if stored != searchDocuments {
		t.Fatalf("%d documents were stored", stored)
	}
}

// testSearch expects of a cluster the answers of one group with all the documents.
func testSearch(t *testing.T, p programs) {
	alone, c := p.start(t, 1), p.start(t, 1, 2)
	fillItems(t, alone.members())
	fillItems(t, c.members())
	want := map[string]string{}
	for _, question := range searchQuestions {
		reply := ask(alone.members()[0], question)
		check(t, reply.Err())
		want[question] = clienttest.Show(reply)
	}
	// Until a move is over, documents that two groups have count twice in the statistics behind scores.
	compare := func(when string, scores bool) {
		t.Helper()
		for _, m := range c.members() {
			for _, question := range searchQuestions {
				if !scores && (strings.Contains(question, "SCORES") || strings.Contains(question, "SPELL")) {
					continue
				}
				if got := clienttest.Show(ask(m, question)); got != want[question] {
					t.Fatalf("%s, %s\n got %s\nwant %s", when, question, got, want[question])
				}
			}
			if docs := clienttest.Show(ask(m, "FT.INFO shop").Get("num_docs")); docs != fmt.Sprint(searchDocuments) {
				t.Fatalf("%s, FT.INFO counts %s documents", when, docs)
			}
		}
	}
	compare("at first", true)

	late := p.startGroup(t, 1)
	c.manage("add-group", c.addrs()[0], late.Members[0].Addr)
	c.groups = append(c.groups, late)
	check(t, c.members()[0].Try("CLUSTER REBALANCE").Err())
	for moving := true; moving; moving = c.status().Get("slots-to-move").Int > 0 {
		compare("while slots move", false)
	}
	c.settle()
	late.Members[0].Terminate()
	late.Members[0].Start()
	late.Leader()
	compare("after a restart of the new group", false)

	for _, m := range c.groups[1].Members { // A follower leaves what follows a write to its leader.
		replies, err := m.Dial().Pipeline(strings.Fields("FT.DICTDEL words none"), strings.Fields("FT.AGGREGATE items * LOAD 1 @n WITHCURSOR COUNT 400"))
		check(t, err)
		rest := ask(m, "FT.CURSOR READ items "+replies[1].At(1).Text)
		if rows := len(replies[1].At(0).Elems) + len(rest.At(0).Elems) - 2; rows != searchDocuments || rest.At(1).Int != 0 {
			t.Errorf("a cursor has %d rows", rows)
		}
	}
	if profile := ask(c.members()[0], "FT.PROFILE items SEARCH QUERY kettle"); len(profile.At(1).Get("Shards").Elems) != len(c.groups) {
		t.Errorf("FT.PROFILE gives %s", clienttest.Show(profile))
	}
	if got := clienttest.Show(ask(c.members()[0], searchSetUp[0])); !strings.Contains(got, "Index already exists") {
		t.Errorf("a second FT.CREATE gives %s", got)
	}

	late.Members[0].Kill()
	if got := clienttest.Show(ask(c.members()[0], "FT.SEARCH items *")); !strings.HasPrefix(got, "CLUSTERDOWN") {
		t.Errorf("without a group, a query gives %s", got)
	}
}
