package zsetcmd

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

// Replies are held to Redis's by the differential test. These tests cover what it cannot see.

// fill gives a key the members m0 and on, each scored by its number.
func fill(c enginetest.Client, key string, n int) {
	for i := range n {
		c.Expect(fmt.Sprintf("ZADD %s %d m%d", key, i, i), ":1")
	}
}

func TestBlockedPopsAreServedInOrderAndJournaledAsPlainPops(t *testing.T) {
	e := enginetest.New(t, Commands())
	first, second, third, writer := e.Client(), e.Client(), e.Client(), e.Client()
	first.Expect("BZPOPMAX z 0", "")
	second.Expect("BZMPOP 0 2 other z MIN COUNT 2", "")
	third.Expect("BZPOPMIN z 0", "")
	writer.Expect("ZADD z 1 a 2 b 3 c; ZCARD z", ":3 :0")
	for client, want := range map[enginetest.Client]string{first: "*3 z c 3", second: "*2 z *2 *2 a 1 *2 b 2", third: ""} {
		if got := enginetest.Words(client.Send(nil)); got != want {
			t.Errorf("a waiter got %q, want %q", got, want)
		}
	}
	if got, want := e.Effects(), "*8 ZADD z 1 a 2 b 3 c *3 zpopmax z 1 *3 zpopmin z 2"; got != want {
		t.Errorf("the journal got %q, want %q", got, want)
	}
}

func TestCommandsThatChangeNothingAreNotJournaled(t *testing.T) {
	e := enginetest.New(t, Commands())
	c := e.Client()
	fill(c, "z", 2)
	e.Effects()
	c.Expect("ZADD z 1 m1; ZADD z GT 0 m1; ZADD none XX 1 a; ZINCRBY z 0 m1; ZREM z x", ":0 :0 :0 1 :0")
	c.Expect("ZPOPMIN z 0; ZREMRANGEBYSCORE z 5 9; ZINTERSTORE none 2 z missing", "*0 :0 :0")
	if got := e.Effects(); got != "" {
		t.Errorf("the journal got %q", got)
	}
}

func TestRandomMembersCoverTheSet(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	for _, n := range []int{20, 200} {
		key := fmt.Sprint("z", n)
		fill(c, key, n)
		for _, count := range []int{n / 2, -n / 2} {
			seen := map[string]bool{}
			for range 100 {
				drawn := map[string]bool{}
				for _, member := range strings.Fields(c.Do(fmt.Sprint("ZRANDMEMBER ", key, " ", count)))[1:] {
					drawn[member], seen[member] = true, true
				}
				if count > 0 && len(drawn) != count {
					t.Fatalf("a count of %d gave %d distinct members", count, len(drawn))
				}
			}
			if len(seen) != n {
				t.Errorf("counts of %d reached %d of %d members", count, len(seen), n)
			}
		}
	}
}

func TestPipelinedCommandsDoNotAllocate(t *testing.T) {
	e := enginetest.New(t, Commands())
	c := e.Client()
	fill(c, "small", 100)
	fill(c, "large", 5000)
	for _, key := range []string{"small", "large"} {
		requests := enginetest.Requests(strings.ReplaceAll("ZINCRBY k 2.5 m7; ZADD k CH 3 m7 1 new; ZRANK k m9; ZSCORE k m9;"+
			"ZRANGE k 9 +inf BYSCORE LIMIT 0 10 WITHSCORES; ZREVRANGE k 0 9; ZREM k new; ZCOUNT k 1 (50", " k ", " "+key+" "))
		fewest := math.Inf(1) // Under the race detector, pools drop some of what they are given.
		for range 50 {
			fewest = min(fewest, testing.AllocsPerRun(1, func() { c.Send(requests) }))
		}
		if fewest > 0 {
			t.Errorf("%v allocations on the %s set", fewest, key)
		}
	}
}
