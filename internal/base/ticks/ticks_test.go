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
