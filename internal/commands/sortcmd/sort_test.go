package sortcmd

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/types/list/listcmd"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
)

func start(t *testing.T) enginetest.Client {
	return enginetest.New(t, slices.Concat(Commands(), listcmd.Commands(), stringcmd.Commands())).Client()
}

func TestPatternsAreFetchedInOrder(t *testing.T) {
	c := start(t)
	c.Do("RPUSH l 2 3 1; MSET v1 one v2 two")
	c.Expect("SORT l GET v* GET #", "*6 one 1 two 2 $-1 3")
	c.Expect("SORT l DESC LIMIT 1 2 GET v* STORE l; LRANGE l 0 -1", ":2 *2 two one")
}

func TestARefusedReplyIsNotGathered(t *testing.T) {
	const elements, valueBytes = 500, 100_000
	c := start(t)
	c.Do("RPUSH l" + strings.Repeat(" 1", elements) + "; SET v1 " + strings.Repeat("x", valueBytes))
	c.Reply.MayGrow = func(int) bool { return false }
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.Do("SORT l GET v*")
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > elements*valueBytes/10 {
		t.Errorf("SORT allocated %d bytes", taken)
	}
}
