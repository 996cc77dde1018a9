package streamcmd

import (
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestBlockedClaimWakesOnlyWhenAnEntryCanBeDue(t *testing.T) {
	const block = "XREADGROUP GROUP g waiter CLAIM 3600000 BLOCK 0 STREAMS s >"
	e := enginetest.New(t, Commands())
	now := time.Now()
	e.Clock = func() time.Time { return now }
	c, waiter := e.Client(), e.Client()
	expectRetryIn := func(want time.Duration) {
		t.Helper()
		at := waiter.Deadline()
		if at.IsZero() != (want == 0) || want != 0 && (want-time.Until(at)).Abs() > time.Minute {
			t.Errorf("it runs again at %v, want in %v", at, want)
		}
	}
	c.Do("XADD s 1 a 1; XADD s 2 a 2; XGROUP CREATE s g $")
	waiter.Expect(block, "")
	expectRetryIn(0)
	c.Do("XGROUP SETID s g 1; XREADGROUP GROUP g other STREAMS s >")
	expectRetryIn(time.Hour)
	c.Do("XCLAIM s g other 0 1 IDLE 1800000 FORCE")
	expectRetryIn(time.Hour / 2)
	c.Do("XNACK s g FAIL IDS 1 2")
	if got := enginetest.Words(waiter.Send(nil)); !strings.Contains(got, "2-0") {
		t.Errorf("after a release it got %q", got)
	}
	// An idle entry that has left the stream can never be claimed.
	c.Do("XACK s g 2; XCLAIM s g other 0 1 IDLE 7200000; XDEL s 1")
	waiter.Expect(block, "")
	expectRetryIn(0)
}
