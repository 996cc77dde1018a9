// Package tracecmd holds the commands that show what a server runs and how long
// that takes: MONITOR, SLOWLOG and LATENCY.
package tracecmd

import (
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// Commands declares the family, and has the engine report the calls that are slow enough for it.
func Commands(e *engine.Engine) []*engine.Command {
	slow, latency := new(slowLog), &latencyMonitor{engine: e}
	e.OnLatency(latency.note)
	e.Observe(&engine.Observer{Slow: func(c *engine.Call, elapsed time.Duration) {
		slow.consider(c, elapsed)
		if c.Flags.Has(engine.Fast) {
			latency.note("fast-command", elapsed)
		} else {
			latency.note("command", elapsed)
		}
	}})
	follow := func(_, s *config.Settings) error {
		threshold := s.SlowlogLogSlowerThan
		if spike := s.LatencyMonitorThreshold; spike > 0 && (threshold < 0 || spike < threshold) {
			threshold = spike
		}
		e.SetSlowThreshold(threshold)
		return nil
	}
	_ = follow(nil, e.Config.Load()) // It never fails.
	e.Config.OnChange(follow)
	return engine.InGroup("server", new(monitors).command(), slow.command(), latency.command())
}

const admin = engine.Admin | engine.Loading | engine.Stale

var redacted = []byte("(redacted)")

// withoutSecrets returns a call's arguments as others may see them.
func withoutSecrets(c *engine.Call) [][]byte {
	if c.Command.Secret == nil {
		return c.Args
	}
	args := slices.Clone(c.Args)
	for i := 1; i < len(args); i++ {
		if c.Command.Secret(c.Args, i) {
			args[i] = redacted
		}
	}
	return args
}
