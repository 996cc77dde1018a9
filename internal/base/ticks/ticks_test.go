package ticks

import (
	"testing"
	"time"
)

func TestCounterAgreesWithThePortableClock(t *testing.T) {
	// Being descheduled between two readings spoils an attempt, so any of several may pass.
	for range 50 {
		start, portableStart := Now(), portableNow()
		for portableNow()-portableStart < int64(5*time.Millisecond) {
			Calibrate()
		}
		got, want := Duration(Now()-start), time.Duration(portableNow()-portableStart)
		if (got - want).Abs() < want/20 {
			return
		}
	}
	t.Error("the counter and the clock disagree")
}

func TestRateOutlivesJumps(t *testing.T) {
	const second, ticksPerSecond = int64(time.Second), 4e9
	for name, jump := range map[string]reading{
		"the counter runs while the clock stops": {0, 3600 * ticksPerSecond},
		"the clock runs while the counter stops": {3600 * second, 0},
		"the counter starts again":               {0, -10 * ticksPerSecond},
		"the clock goes back":                    {-5 * second, 0},
	} {
		var c calibration
		var now reading
		for i := range 30 {
			now = reading{now.nanos + second, now.ticks + ticksPerSecond}
			if i == 10 || i == 12 {
				now = reading{now.nanos + jump.nanos, now.ticks + jump.ticks}
			}
			c.add(now)
			if i >= len(c.rates) && c.rate() != 0.25 {
				t.Fatalf("%s: after %d s a tick takes %v ns", name, i, c.rate())
			}
		}
	}
}

func TestHugeDurationsDoNotWrap(t *testing.T) {
	defer Calibrate()
	nanosPerTick.Store(40 << 32)
	if got := Duration(1 << 62); got < 100*365*24*time.Hour {
		t.Errorf("got %v", got)
	}
}
