package keyspace

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/ticks"
)

// A Waiter is a goroutine that takes Locks and passes Gates.
type Waiter struct {
	// Lane is where it counts itself. Those on different cores should have different ones.
	Lane int
	// Spins says that there are other cores, on which what it waits for may end at any moment.
	Spins bool
	// Stall, if set, is called before it goes to sleep.
	Stall func()
}

// SpinTime is about what it costs to sleep and be woken.
const SpinTime = 30 * time.Microsecond

// spin tries until it succeeds, for a limited time.
func (w *Waiter) spin(limit time.Duration, try func() bool) bool {
	if !w.Spins {
		return try()
	}
	for start := ticks.Now(); !try(); {
		if since(start) > limit {
			return false
		}
	}
	return true
}

func (w *Waiter) stall() {
	if w.Stall != nil {
		w.Stall()
	}
}

func since(tick int64) time.Duration { return ticks.Duration(ticks.Now() - tick).Abs() }
