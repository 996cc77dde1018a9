package cluster

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// try sends a command to the group that has its key.
func (c *cluster) try(script string) string {
	for {
		for _, g := range c.groups {
			if reply := clienttest.Show(g.Members[0].Try(script)); !strings.HasPrefix(reply, "MOVED") && !strings.HasPrefix(reply, "TRYAGAIN") {
				return reply
			}
		}
	}
}

func testQuestionsToAllGroups(t *testing.T, p programs) {
	const sources = 40
	c := p.start(t, 3, 1, 1)
	for i := range sources {
		c.try(fmt.Sprintf("TS.CREATE {%d}s LABELS kind raw; TS.CREATE {%[1]d}d LABELS kind sum; TS.CREATERULE {%[1]d}s {%[1]d}d AGGREGATION sum 10", i))
		expectText(t, c.try(fmt.Sprintf("TS.ADD {%d}s 0 1", i)), "0")
	}
	const counted = "TS.MRANGE 0 0 FILTER kind=raw GROUPBY kind REDUCE sum"
	want := fmt.Sprintf("[[kind=raw [] [[0 %d]]]]", sources)
	for _, m := range c.members() {
		expect(t, m.Try(counted), want)
	}
	last := c.groups[2].Members[0]
	expectText(t, c.try("TS.CREATERULE {0}s {1}d AGGREGATION sum 10"), "CROSSSLOT")
	expectText(t, clienttest.Show(last.Try("MULTI; "+counted+"; EXEC")), "Can not run multi sharded command")
	check(t, last.Try("ACL SETUSER few on nopass ~{1}* +@all").Err())
	expectText(t, clienttest.Show(last.Try("AUTH few x; "+counted)), "NOPERM")
	expect(t, last.Try("AUTH few x; TS.QUERYLABELS VALUES kind"), "[raw sum]")

	// Each series counts once while its slot moves, and its rule goes on from the middle of a bucket.
	var users sync.WaitGroup
	var moved atomic.Bool
	added := 1
	for _, m := range []*grouptest.Member{c.groups[0].Others(c.groups[0].Leader())[0], last} {
		users.Go(func() {
			for !moved.Load() {
				if got := clienttest.Show(m.Try(counted)); got != want {
					t.Errorf("got %s, want %s", got, want)
					return
				}
			}
		})
	}
	users.Go(func() {
		for ; !moved.Load(); added++ {
			for i := range sources {
				c.try(fmt.Sprintf("TS.ADD {%d}s %d 1", i, added))
			}
		}
	})
	for _, to := range []int{1, 0, 2} {
		check(t, c.order(3000, 13000, c.groups[to]).Err())
		c.settle()
	}
	moved.Store(true)
	users.Wait()
	expect(t, last.Try("TS.MRANGE - + LATEST AGGREGATION sum 1000000000 FILTER kind=sum GROUPBY kind REDUCE sum"),
		fmt.Sprintf("[[kind=sum [] [[0 %d]]]]", sources*added))

	c.groups[0].Leader().Kill()
	awaitText(t, last, counted, want)
}

func testQuestionToALostGroup(t *testing.T, p programs) {
	testpeer.SkipUnlessThorough(t)
	c := p.start(t, 1, 1)
	c.groups[1].Members[0].Kill()
	expectText(t, clienttest.Show(do(t, c.groups[0].Members[0].Dial(), "TS.QUERYINDEX", "a=b")), "CLUSTERDOWN")
	c.groups[1].Members[0].Start()
	awaitText(t, c.groups[0].Members[0], "TS.QUERYINDEX a=b", "[]")
}
