package engine

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A blocked command that time alone may serve says when (Block.RetryAt), and its session's timer runs it again then.
// Until then it costs nothing. Whatever could bring that time forward must wake the key's waiters, so that they name a new one.

const (
	// refusedRetryMillis is how long a retry is put off when no command could run, as during a pause.
	refusedRetryMillis = 50
	// minClockJump is how far the clock must gain on the timers, as when it is set or after a suspend, for them to be set again.
	minClockJump = 20 * time.Millisecond
)

// retryBy never puts a retry off: one that comes too early costs less than waking every waiter to move its timer.
func (w *wait) retryBy(at int64) {
	if planned := w.retryAt.Load(); at != 0 && (planned == 0 || at < planned) {
		w.retryAt.Store(at)
		w.session.Link.Wake()
	}
}

func (w *wait) untilRetry() (left time.Duration, planned bool) {
	at := w.retryAt.Load()
	if at == 0 {
		return 0, false
	}
	return Timeout(max(at-w.session.Engine.Clock().UnixMilli(), 0)), true
}

// retry runs a blocked command again, unless a new one would be kept from running.
func (w *worker) retry(wt *wait) {
	wt.retryAt.Store(w.engine.Clock().UnixMilli() + refusedRetryMillis)
	if err := w.passGate(false, keyspace.GiveUpIfBusy); err != nil {
		return
	}
	w.readClock()
	c := w.push(wt.session, FromClient, &wt.request, &wt.reply)
	err := w.engine.guards.Load().ask(c)
	w.pop()
	if err == nil {
		err = w.acquire(&wt.shards, false, keyspace.GiveUpIfBusy)
	}
	if err == nil && !wt.done.Load() {
		wt.retryAt.Store(0)
		w.joinCensus()
		w.wake(wt)
	}
	w.finish(wt.session)
}

const clockWatchInterval = 100 * time.Millisecond

// A clockWatch wakes the sessions that have a retry planned when the clock has jumped ahead of their timers.
// It also keeps package ticks in step.
type clockWatch struct {
	engine    *Engine
	start     time.Time
	leastGain time.Duration // since the last jump
}

func newClockWatch(e *Engine) *clockWatch {
	x := &clockWatch{engine: e, start: time.Now()}
	x.leastGain = x.gain()
	return x
}

// gain is how far the clock is ahead of one that started from the system's time and cannot jump.
func (x *clockWatch) gain() time.Duration {
	return x.engine.Clock().Round(0).Sub(x.start.Round(0)) - time.Since(x.start)
}

func (x *clockWatch) run(ctx context.Context) {
	ticks.Calibrate()
	gain := x.gain()
	if gain < x.leastGain+minClockJump {
		x.leastGain = min(x.leastGain, gain)
		return
	}
	x.leastGain = gain
	_ = x.engine.WalkShards(pace.New(ctx), x.wakeShard, nil) // It fails only when the engine stops.
}

func (x *clockWatch) wakeShard(_ *Call, id keyspace.ShardID) (more bool) {
	for q := range x.engine.waits[id].all {
		for entry := q.first; entry != nil; entry = entry.next {
			if wt := entry.wait; wt.retryAt.Load() != 0 {
				wt.session.Link.Wake()
			}
		}
	}
	return false
}
