package server

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/ticks"
)

const (
	// slowStep is how long one connection may hold up the others of its worker, plus up to watchInterval.
	slowStep      = time.Millisecond
	watchInterval = 2 * time.Millisecond
)

// startWatching counts a batch, and wakes the watchdog if it rests. It needs mu.
func (l *loop) startWatching() {
	l.batches++
	if !l.watched && !l.closed {
		l.watched = true
		l.watchdogAlarm <- struct{}{}
	}
}

// watch relieves the workers that are in a slow step. It rests while the server is idle.
func (l *loop) watch() {
	for range l.watchdogAlarm {
		for seen, busy := uint64(0), true; busy; {
			time.Sleep(watchInterval)
			seen, busy = l.relieveSlowWorkers(seen)
		}
	}
}

func (l *loop) relieveSlowWorkers(seen uint64) (batches uint64, busy bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.workers {
		if step := w.step.Load(); step != 0 && ticks.Duration(ticks.Now()-step).Abs() > slowStep {
			w.relieve(step)
		}
	}
	l.watched = l.batches != seen || l.waiting < len(l.workers)
	return l.batches, l.watched
}
