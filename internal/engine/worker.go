package engine

import (
	"strings"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine/stats"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A worker is what a goroutine needs only while it runs commands: its locks and
// scratch memory. Workers are pooled, so an idle session has none, and each core
// tends to reuse the same one, with the same lane.
type worker struct {
	engine   *Engine
	space    *keyspace.Keyspace
	session  *Session // that the goroutine serves, if any
	settings *config.Settings

	gate, listeners     gateState
	hasSession          bool
	pass, listenersPass keyspace.Pass
	waiter              keyspace.Waiter
	locks
	hot    *keyspace.Shard // where it last met another reader
	peeked value.Cell

	now         int64 // Unix milliseconds
	access      keyspace.AccessClock
	tick, nowAt int64 // counter readings: at the end of the last command, and when now was read

	window window
	frames []*Call // frames[:depth] are running
	depth  int
	keys   []*Key // keys[:open] are open
	open   int

	revisits revisits

	record  Record
	pushes  pushQueue
	ready   []readyQueue
	walked  []*waitQueue
	samples stats.Samples
	costs   []Cost
	// routineCall is the one that runRoutine is using, if any.
	routineCall *Call

	kept sysmem.Meter // see Call.Keep

	mayGrow    func(bytes int) bool // Engine.mayGrow, bound once
	entryName  []byte
	permission accessScratch

	systemSession Session
}

func (e *Engine) newWorker() *worker {
	w := &worker{engine: e, space: e.Keyspace, mayGrow: e.mayGrow}
	w.waiter = keyspace.Waiter{Lane: int(e.nextLane.Add(1)&0xffff) % e.lanes, Spins: e.multicore, Stall: w.stall}
	// A smaller array could share its cache line with another core's.
	w.locked, w.ready = make([]*keyspace.Shard, 0, 16), make([]readyQueue, 0, 8)
	w.systemSession.Engine, w.systemSession.User = e, acl.Superuser()
	return w
}

func (e *Engine) takeWorker() *worker { return e.workers.Get().(*worker) }

// maxKeptItems bounds the scratch memory that one huge command leaves in a worker, and the input that stale arguments keep alive.
const maxKeptItems = 1 << 14

func (w *worker) release() {
	w.leaveGate()
	w.session, w.peeked = nil, value.Cell{}
	if max(w.window.batch.End(), w.window.mostBytes/256, len(w.keys), cap(w.record.buf)/64, cap(w.pushes.staged.Buf)/64) <= maxKeptItems {
		w.engine.workers.Put(w)
	}
}

func (w *worker) flushSamples() { w.engine.Stats.Flush(w.waiter.Lane, &w.samples) }

func (w *worker) countRejection(cmd *Command) {
	if cmd != nil {
		w.engine.Stats.CountRejection(w.waiter.Lane, cmd.ID)
	}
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
