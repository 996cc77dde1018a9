package server

import (
	"runtime"
	"time"

	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/server/poll"
)

// A load says how many workers are wanted, from how much they wait.
type load struct {
	wanted, cores int
	briefWaits    int // in a row

	// These cover the period since start, which is in ticks.
	start          int64
	idle           time.Duration
	polls, backlog int
}

const (
	loadPeriod = 4 * time.Millisecond
	// A wait is brief if sleeping in Go's poller would add much to it.
	briefWait = 200 * time.Microsecond
	// eventCost is about what the poller takes for each event, which is no idleness.
	eventCost = 500 * time.Nanosecond
)

// steady reports whether requests have been coming without a pause.
func (l *load) steady() bool { return l.briefWaits >= 16 }

// note counts a worker's call of the poller, after which that many connections are ready.
func (l *load) note(now int64, waited time.Duration, ready, workers int) {
	l.briefWaits++
	if waited > briefWait {
		l.briefWaits = 0
	}
	if waited > poll.LingerTime/2 {
		l.wanted = max(min(l.wanted, workers-1), 1)
	}
	l.idle += max(waited-time.Duration(ready)*eventCost, 0)
	l.polls++
	if ready > 1 {
		l.backlog++
	}
	if period := ticks.Duration(now - l.start).Abs(); period >= loadPeriod {
		l.cores = runtime.GOMAXPROCS(0)
		l.adjust(period)
		l.start, l.idle, l.polls, l.backlog = now, 0, 0, 0
	}
}

// adjust adds workers if connections mostly had to queue while the workers hardly waited. It drops those whose work the others could do.
func (l *load) adjust(period time.Duration) {
	switch spare := float64(l.idle) / float64(period); {
	case spare < min(0.05*float64(l.wanted), 0.5) && l.backlog*2 > l.polls:
		l.wanted += max(l.wanted/2, 1)
	case spare > 0.8:
		l.wanted -= max(int(spare), 1)
	}
	l.wanted = max(min(l.wanted, l.cores), 1)
}
