package hotkeys_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func start(t *testing.T, now *time.Time) enginetest.Client {
	e := enginetest.Bare(t, func() time.Time { return *now })
	if err := commands.Install(e, commands.Mode{}); err != nil {
		t.Fatal(err)
	}
	return enginetest.NewClient(t, e)
}

func TestTrackingFromStartToReset(t *testing.T) {
	c := start(t, new(time.Unix(1000, 0)))
	c.Expect("HOTKEYS GET; HOTKEYS STOP; HOTKEYS START METRICS 1 NET COUNT 2", "$-1 $-1 +OK")
	c.Expect("HOTKEYS START METRICS 1 CPU", "-ERR hotkey tracking session already in progress")
	c.Expect("HOTKEYS RESET", "-ERR hotkey tracking session in progress, stop tracking first")
	c.Do("SET a 1; MGET a b; EXISTS c; HOTKEYS STOP; SET c " + strings.Repeat("x", 200))
	if got := c.Do("HOTKEYS GET"); !strings.HasPrefix(got, "*1 *18 tracking-active :0") || !strings.HasSuffix(got, "by-net-bytes *4 a :54 c :27") {
		t.Error(got)
	}
	c.Expect("HOTKEYS RESET; HOTKEYS GET", "+OK $-1")
}

func TestBadOptionsStartNothing(t *testing.T) {
	c := start(t, new(time.Unix(1000, 0)))
	for options, want := range map[string]string{
		"COUNT 1":                  "METRICS parameter is required",
		"METRICS 2 CPU":            "METRICS count does not match number of metric types provided",
		"METRICS 2 net net":        "METRICS NET defined more than once!",
		"METRICS 1 disk":           "METRICS no valid metrics passed. Supported: CPU|NET",
		"METRICS 1 CPU COUNT 65":   "COUNT must be between 1 and 64",
		"METRICS 1 CPU SAMPLE":     "syntax error",
		"METRICS 1 CPU SLOTS 1 99": "SLOTS parameter cannot be used in non-cluster mode",
	} {
		c.Expect("HOTKEYS START "+options+"; HOTKEYS GET", "-ERR "+want+" $-1")
	}
}
