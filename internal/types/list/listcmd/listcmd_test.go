package listcmd

import (
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestWaitersAreServedInTurnBeforeTheNextCommand(t *testing.T) {
	e := enginetest.New(t, Commands())
	waiters := []struct {
		command, want string
		client        enginetest.Client
	}{
		{"BLPOP other jobs 0", "*2 jobs a", e.Client()},
		{"BLMOVE jobs taken RIGHT LEFT 0", "d", e.Client()},
		{"BLMPOP 0 1 jobs LEFT COUNT 5", "*2 jobs *2 b c", e.Client()},
		{"BRPOP taken 0", "*2 taken d", e.Client()},
		{"BRPOP jobs 0", "", e.Client()},
	}
	for _, w := range waiters {
		w.client.Expect(w.command, "")
	}
	e.Client().Expect("RPUSH jobs a b c d; LPOP jobs", ":4 $-1")
	for _, w := range waiters {
		if got := enginetest.Words(w.client.Send(nil)); got != w.want {
			t.Errorf("%s: got %q, want %q", w.command, got, w.want)
		}
	}
	const want = "*6 rpush jobs a b c d *2 lpop jobs *5 lmove jobs taken right left *3 lpop jobs 2 *2 rpop taken"
	if got := strings.ToLower(e.Effects()); got != want {
		t.Errorf("effects: got %q, want %q", got, want)
	}
}

func TestNothingWaitsInATransaction(t *testing.T) {
	enginetest.New(t, Commands()).Client().Expect(
		"MULTI; BLPOP a 0; BRPOPLPUSH a b 0; BLMPOP 0 1 a LEFT; EXEC", "+OK +QUEUED +QUEUED +QUEUED *3 *-1 $-1 *-1")
}

func TestExtremeIndexes(t *testing.T) {
	const least, most = "-9223372036854775808", "9223372036854775807"
	c := enginetest.New(t, Commands()).Client()
	c.Expect("RPUSH l a b; LRANGE l "+least+" "+most, ":2 *2 a b")
	c.Expect("LRANGE l "+most+" "+least+"; LINDEX l "+least+"; LMPOP "+most+" l LEFT", "*0 $-1 -ERR syntax error")
	c.Expect("LTRIM l "+least+" "+least+"; LLEN l", "+OK :0")
}

func TestACappedFeedDoesNotAllocate(t *testing.T) {
	e := enginetest.New(t, Commands())
	c, requests := e.Client(), enginetest.Requests("LPUSH feed an-item-of-the-feed; LTRIM feed 0 99; LRANGE feed 0 9; LMOVE feed feed LEFT LEFT")
	if n := testing.AllocsPerRun(1000, func() { c.Send(requests) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	c.Expect("LLEN feed", ":100")
}
