package engine

import (
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A worker is what a goroutine needs only while it runs commands: its locks and
// scratch memory. Workers are pooled, so an idle session has none, and each core
// tends to reuse the same one, with the same lane.
type worker struct {
	engine   *Engine
	space    *keyspace.Keyspace
	lane     int
	link     Link // of the session that the goroutine serves, if any
	settings *config.Settings

	gate gateState
	// It has locked either one shard, sole, or those in held, which are listed in locked.
	sole   *keyspace.Shard
	held   keyspace.ShardSet
	locked []*keyspace.Shard

	now         int64 // Unix milliseconds
	access      keyspace.AccessClock
	tick, nowAt int64 // counter readings: at the end of the last command, and when now was read

	window window
	frames []*Call // frames[:depth] are running
	depth  int
	keys   []*Key // keys[:open] are open
	open   int

	record  Record
	pushes  pushQueue
	ready   []*waitQueue
	samples samples

	kept sysmem.Meter // see Call.Keep

	entryName  []byte
	permission accessScratch

	systemSession Session
}

type gateState uint8

const (
	outside gateState = iota
	inside
	exclusive
)

func (e *Engine) newWorker() *worker {
	w := &worker{engine: e, space: e.Keyspace, lane: int(e.nextLane.Add(1)&0xffff) % len(e.lanes)}
	w.systemSession.Engine, w.systemSession.User = e, acl.Superuser()
	return w
}

func (e *Engine) takeWorker() *worker { return e.workers.Get().(*worker) }

// maxKeptItems bounds the scratch memory that one huge command leaves in a worker, and the input that stale arguments keep alive.
const maxKeptItems = 1 << 14

func (w *worker) release() {
	w.leaveGate()
	w.link = nil
	if max(w.window.batch.End(), w.window.mostBytes/256, len(w.keys), cap(w.record.buf)/64, cap(w.pushes.staged.Buf)/64) <= maxKeptItems {
		w.engine.workers.Put(w)
	}
}

// passGate enters the gate or takes it exclusively, unless the worker already has.
func (w *worker) passGate(alone bool, patience keyspace.Patience) error {
	if w.gate == inside && !alone {
		return nil
	}
	return w.changeGate(alone, patience)
}

func (w *worker) changeGate(alone bool, patience keyspace.Patience) error {
	if w.gate == exclusive && alone {
		w.readSettings()
		return nil
	}
	w.leaveGate()
	state, err := exclusive, error(nil)
	gate := w.engine.Keyspace.Gate
	if gate.Closed() {
		w.outwait(func() bool { return !gate.Closed() })
	}
	if alone {
		err = gate.Lock(patience)
	} else {
		state, err = inside, gate.Enter(w.lane, patience)
	}
	if err == nil {
		w.gate = state
	}
	w.tick = ticks.Now() // Waiting is not the command's time.
	w.readSettings()     // Commands change them only while holding the gate exclusively.
	return err
}

func (w *worker) leaveGate() {
	w.flushSamples()
	switch w.gate {
	case inside:
		w.engine.Keyspace.Gate.Leave(w.lane)
	case exclusive:
		w.engine.Keyspace.Gate.Unlock()
	}
	w.gate = outside
}

// lockHeld locks the shards in w.held.
func (w *worker) lockHeld() { w.locked = w.engine.Keyspace.Lock(&w.held, w.locked) }

func (w *worker) lockOne(id keyspace.ShardID) {
	w.sole = w.space.Shard(id)
	if !w.sole.TryLock() && !w.outwait(w.sole.TryLock) {
		w.sole.Lock()
	}
}

// outwait tries for a moment until it succeeds. Failing that, it warns the link of the wait that must follow.
func (w *worker) outwait(try func() bool) bool {
	const patience = 30 * time.Microsecond
	if w.link == nil {
		return false
	}
	for start := ticks.Now(); w.engine.multicore && ticks.Duration(ticks.Now()-start).Abs() < patience; {
		if try() {
			return true
		}
	}
	w.link.Stall()
	return false
}

func (w *worker) unlock() {
	if shard := w.sole; shard != nil {
		w.sole = nil
		shard.Unlock()
		return
	}
	for _, shard := range w.locked {
		shard.Unlock()
	}
	w.locked, w.held = w.locked[:0], keyspace.ShardSet{}
}

func (w *worker) holdsLocks() bool { return w.sole != nil || len(w.locked) > 0 }

func (w *worker) owns(id keyspace.ShardID) bool {
	return w.sole == w.space.Shard(id) || w.held.Has(id) || w.gate == exclusive
}

func (w *worker) readClock() {
	w.now = w.engine.Clock().UnixMilli()
	w.nowAt = w.tick
	w.access.Seconds = w.now / 1000
	w.readSettings()
}

func (w *worker) readSettings() {
	if s := w.engine.Config.Load(); s != w.settings {
		w.settings = s
		w.access.Frequency = strings.HasSuffix(s.MaxMemoryPolicy, "-lfu")
		w.access.OnlyChanges = strings.HasSuffix(s.MaxMemoryPolicy, "-lrm")
		w.access.LogFactor, w.access.DecayMinutes = s.LFULogFactor, s.LFUDecayTime
	}
}

// maxClockAgeTicks is at most a quarter of a millisecond, on counters of 1 GHz or more.
const maxClockAgeTicks = 250_000

// refresh keeps the time current without reading the clock for each command.
func (w *worker) refresh() {
	if uint64(w.tick-w.nowAt) > maxClockAgeTicks {
		w.readClock()
	}
}
