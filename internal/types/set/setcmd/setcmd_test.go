package setcmd

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func fill(c enginetest.Client, key, format string, n int) {
	for i := range n {
		c.Do("SADD " + key + " " + fmt.Sprintf(format, i))
	}
}

func TestTheJournalGetsWhatWasPopped(t *testing.T) {
	e := enginetest.New(t, Commands())
	c := e.Client()
	fill(c, "s", "m%d", 200)
	e.Effects()
	expect := func(want string) {
		t.Helper()
		if got := e.Effects(); got != want {
			t.Errorf("effects: got %q, want %q", got, want)
		}
	}
	expect("*3 SREM s " + c.Do("SPOP s"))
	expect("*5 SREM s " + strings.TrimPrefix(c.Do("SPOP s 3"), "*3 "))
	c.Expect("SPOP s 0; SPOP missing", "*0 $-1")
	expect("")
	c.Do("SPOP s 500")
	expect("*2 DEL s")
}

func TestAbsurdRepliesAreRefused(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Expect("SADD small a; SADD big "+strings.Repeat("x", 10_000), ":1 :1")
	for _, command := range []string{"small -9223372036854775807", "small -400000000", "big -100000"} {
		c.Expect("SRANDMEMBER "+command, "-"+string(engine.ErrReplyTooLarge))
	}
	c.Expect("SRANDMEMBER small -3; SRANDMEMBER small 9223372036854775807; SRANDMEMBER missing -400000000", "*3 a a a *1 a *0")
}

func TestTheDestinationMayBeASource(t *testing.T) {
	for _, format := range []string{"%d", "0%d", "1%018d"} {
		c := enginetest.New(t, Commands()).Client()
		fill(c, "a", format, 3000)
		fill(c, "b", format, 1000)
		c.Expect("SDIFFSTORE a a b; SINTERCARD 2 a b; SUNIONSTORE b a b; SINTERSTORE b b a b; SDIFFSTORE a a a; SCARD a",
			":2000 :0 :3000 :2000 :0 :0")
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	fill(c, "ids", "%d", 1000)
	fill(c, "names", "u%d", 1000)
	requests := enginetest.Requests("SISMEMBER ids 7; SREM ids 7; SADD ids 7; SISMEMBER names u7; SREM names u7; SADD names u7")
	if n := testing.AllocsPerRun(1000, func() { c.Send(requests) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAUnionTakesMemoryForItsResult(t *testing.T) {
	const members, repeats = 2000, 1000
	for _, format := range []string{"m%d", "%d000000"} {
		c := enginetest.New(t, Commands()).Client()
		fill(c, "s", format, members)
		requests := enginetest.Requests("SUNIONSTORE d" + strings.Repeat(" s", repeats))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		c.Send(requests)
		runtime.ReadMemStats(&after)
		c.Expect("SCARD d", fmt.Sprint(":", members))
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 2*members*repeats {
			t.Errorf("a union of %q allocated %d bytes", format, taken)
		}
	}
}

func TestAUnionOutgrowsItsFirstRoom(t *testing.T) {
	for _, format := range []string{"m%d", "%d000000"} {
		c := enginetest.New(t, Commands()).Client()
		union := "SUNIONSTORE d"
		for set := range 30 {
			for i := range 200 {
				c.Do(fmt.Sprintf("SADD s%d "+format, set, 100*set+i+1))
			}
			union += fmt.Sprint(" s", set)
		}
		c.Expect(union+"; SINTERCARD 2 d s0; SINTERCARD 2 d s29", ":3100 :200 :200")
	}
}
