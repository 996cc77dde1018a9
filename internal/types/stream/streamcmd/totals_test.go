package streamcmd_test

import (
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/types/stream/streamcmd"
)

func TestLimitsOnAWholeReply(t *testing.T) {
	c := enginetest.New(t, streamcmd.Commands()).Client()
	for _, key := range []string{"a", "b"} {
		c.Do(strings.Repeat("XADD "+key+" 1-* field "+strings.Repeat("v", 100)+";", 5) + "XGROUP CREATE " + key + " g 0")
	}
	for _, test := range []struct {
		command          string
		streams, entries int
	}{
		{"XREAD MAXCOUNT 4 STREAMS a b 0 0", 1, 4},
		{"XREAD MAXCOUNT 5 STREAMS a b 0 0", 1, 5},
		{"XREAD COUNT 3 MAXCOUNT 4 STREAMS a b 0 0", 2, 4},
		{"XREAD MAXSIZE 1 STREAMS a b 0 0", 1, 1},
		{"XREAD MAXSIZE 1000 STREAMS a b 0 0", 2, 7},
		{"XREAD MAXSIZE 1000 MAXCOUNT 2 STREAMS a b 0 0", 1, 2},
		{"XREADGROUP GROUP g c MAXSIZE 400 STREAMS a b > >", 1, 2},
		{"XREADGROUP GROUP g c MAXCOUNT 4 STREAMS a b > >", 2, 4},
		{"XREADGROUP GROUP g c STREAMS a b 0 0", 2, 6}, // What was left out is not pending.
		{"XREADGROUP GROUP g c MAXCOUNT 3 STREAMS a b 0 0", 1, 3},
		{"XREADGROUP GROUP g d CLAIM 0 MAXCOUNT 7 STREAMS a b > >", 2, 7},
		{"XREADGROUP GROUP g c STREAMS a b > >", 1, 3},
	} {
		reply := c.Do(test.command)
		if reply[1] != byte('0'+test.streams) || strings.Count(reply, "field") != test.entries {
			t.Errorf("%s: got %s", test.command, strings.ReplaceAll(reply, "v", ""))
		}
	}
	c.Expect("XREAD MAXCOUNT 0 STREAMS a 0; XREAD MAXSIZE -1 STREAMS a 0; XREAD COUNT 3 MAXCOUNT 2 STREAMS a 0",
		"-ERR MAXCOUNT must be a positive integer -ERR MAXSIZE must be a positive integer -ERR MAXCOUNT must be greater than or equal to COUNT")
}
