package searchcmd_test

import (
	"fmt"
	"strings"
	"testing"
)

// slowSteps take most of a second for each row, which must have the property n.
var slowSteps = " APPLY `format(\"%s" + strings.Repeat("X", 200_000) + "\", @n)` AS s" +
	strings.Repeat(" APPLY lower(upper(@s)) AS s", 1000) + " GROUPBY 1 @s"

// startEndlessQuery returns the ID of a client whose query would run for many minutes.
func startEndlessQuery(n *node) (id string) {
	n.do("FT.CREATE i SCHEMA n NUMERIC SORTABLE")
	key := 0
	n.send(repeat(2000, func() []string { key++; return split(fmt.Sprintf("HSET %d n %d", key, key)) })...)
	searcher := dial(n.t, n.server.Addr())
	id = searcher.do("CLIENT ID").Text
	searcher.Send(split("FT.AGGREGATE i *" + slowSteps)...)
	must(n.t, searcher.Flush())
	eventually(n.t, "the query runs", func() bool { return strings.Contains(n.do("CLIENT LIST ID "+id).Text, "cmd=ft.aggregate") })
	return id
}

func TestKillingAClientEndsItsQuery(t *testing.T) {
	n := start(t, "")
	n.replay("CLIENT KILL ID " + startEndlessQuery(n) + " => 1\nFT.DROPINDEX i => OK")
}

func TestQueriesDoNotHoldUpAShutdown(t *testing.T) {
	n := start(t, t.TempDir())
	startEndlessQuery(n)
	n.Send("SHUTDOWN", "SAVE")
	must(t, n.Flush())
	if reply, err := n.Receive(); err == nil {
		t.Errorf("SHUTDOWN gave %s", show(reply))
	}
}

func TestTheStepsAfterAMergeKeepToTheTimeout(t *testing.T) {
	n := start(t, "")
	n.do("FT.CREATE i SCHEMA t TEXT n NUMERIC v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2")
	n.do("HSET a t red n 1 v abcd")
	reply := n.send(split("FT.HYBRID i SEARCH red VSIM @v $q LOAD 1 @n" + slowSteps + " PARAMS 2 q abcd TIMEOUT 10"))[0]
	if !strings.HasPrefix(reply.Text, "SEARCH_TIMEOUT") {
		t.Errorf("slow steps gave %s", show(reply))
	}
}

func TestAQueryWithoutATimeoutEndsAtTheTimeLimit(t *testing.T) {
	n := start(t, "", "--search-time-limit", "10")
	n.do("FT.CREATE i SCHEMA n NUMERIC SORTABLE")
	n.do("HSET a n 1")
	if reply := n.send(split("FT.AGGREGATE i *" + slowSteps))[0]; !strings.HasPrefix(reply.Text, "SEARCH_TIMEOUT") {
		t.Errorf("slow steps gave %.80s", show(reply))
	}
}
