package searchcmd_test

import (
	"fmt"
	"strings"
	"testing"
)

// startEndlessQuery returns the ID of a client whose query would run for many minutes.
func startEndlessQuery(n *node) (id string) {
	n.do("FT.CREATE i SCHEMA n NUMERIC SORTABLE")
	key := 0
	n.send(repeat(2000, func() []string { key++; return split(fmt.Sprintf("HSET %d n %d", key, key)) })...)
	query := "FT.AGGREGATE i * APPLY `format(\"%s" + strings.Repeat("X", 200_000) + "\", @n)` AS s" +
		strings.Repeat(" FILTER strlen(lower(@s))+strlen(upper(@s))", 1000) + " GROUPBY 0"
	searcher := dial(n.t, n.server.Addr())
	id = searcher.do("CLIENT ID").Text
	searcher.Send(split(query)...)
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
