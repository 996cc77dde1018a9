package engine

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine/stats"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// An Engine is one server's data and commands.
type Engine struct {
	Keyspace *keyspace.Keyspace
	Config   *config.Store
	Log      *slog.Logger
	// Clock is the time that data sees: expiry, stream ids, idle times.
	Clock func() time.Time
	// Table has every command under its own name. Visible is what clients see, after rename-command.
	Table, Visible *Table
	// IsForeign is set in cluster mode. See Call.Foreign.
	IsForeign func(name []byte) bool
	// NativeSlots is set likewise. It returns the slots whose keys are not foreign, or nil if none is.
	NativeSlots func() *slot.Set
	Groups      Groups // likewise; see Call.Gather
	ACL         *acl.Registry
	// UsersChanged is set in a group. A command that has changed or deleted users calls it with their names.
	UsersChanged func(c *Call, names []string)
	// Compression does nothing until a feature sets it.
	Compression Compression
	// Follower is set on a member of a group that does not lead it.
	Follower atomic.Bool
	// Memory is what everything that a client can make large is charged to.
	Memory *sysmem.Budget
	// EvictForInput is for when Memory has refused a buffer for a request. It admits the buffer if a cache
	// can make room for it, which may take long. It must not be called from a handler.
	EvictForInput func(bytes int64) (admitted bool)

	journal      atomic.Pointer[Journal]
	disk         atomic.Pointer[Disk]
	guards       atomic.Pointer[guardList]
	observers    atomic.Pointer[observerLists]
	expiryHolds  atomic.Int32
	cuts         atomic.Int32
	activeExpiry atomic.Bool
	relaying     atomic.Bool
	slowNanos    atomic.Int64
	multicore    bool
	listeners    *keyspace.Gate
	lanes        int
	waits        [keyspace.Shards]shardWaits
	watches      [keyspace.Shards]shardWatches
	_            [mem.LineBytes]byte

	reach keyspace.Lock // see locks.go
	_     [mem.LineBytes]byte

	// SlowReplayBytes is how much more log would take as long to replay as the writes so far that are slow for their size.
	// Their handlers add to it, so that a snapshot can spare a restart the work.
	SlowReplayBytes atomic.Int64

	Counters    stats.Counters
	Stats       stats.Commands
	states      stateList
	sessions    registry
	reports     reports
	workers     sync.Pool
	longScripts atomic.Int32
	stopping    atomic.Int32 // see StopQueries
	nextLane    atomic.Int32
	pusher      pusher
	hooksMu     sync.Mutex // for changing guards and observers

	resuming   atomic.Bool // see resumeOnAdmission
	warnOfHTTP sync.Once

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// New returns an Engine without commands. Call SetCommands, and then Start.
func New(settings *config.Store, log *slog.Logger, clock func() time.Time) (*Engine, error) {
	ticks.Calibrate()
	lanes := 2 * max(runtime.GOMAXPROCS(0), 2)
	space, err := keyspace.New(settings.Load().Databases, lanes)
	if err != nil {
		return nil, err
	}
	e := &Engine{Keyspace: space, Config: settings, Log: log, Clock: clock, lanes: lanes, Stats: stats.NewCommands(lanes)}
	e.listeners = keyspace.NewGate(lanes)
	e.ACL = acl.New(e.aclCommands)
	e.Memory = sysmem.NewBudget(space.Pool, settings.Load().MaxResidentMemory)
	settings.OnChange(func(_, next *config.Settings) error {
		e.Memory.Configure(next.MaxResidentMemory)
		return nil
	})
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.multicore = runtime.GOMAXPROCS(0) > 1
	e.guards.Store(new(guardList))
	e.observers.Store(new(observerLists))
	e.activeExpiry.Store(true)
	e.Compression = noCompression{}
	e.EvictForInput = func(int64) bool { return false }
	e.SetSlowThreshold(-1)
	e.workers.New = func() any { return e.newWorker() }
	return e, nil
}

// Start starts the watch on the clocks.
func (e *Engine) Start() { e.Every(clockWatchInterval, newClockWatch(e).run) }

// Go runs a task in the background. Stop cancels its context and waits for it.
func (e *Engine) Go(task func(context.Context)) { e.tasks.Go(func() { task(e.ctx) }) }

// Every runs a task at intervals until Stop.
func (e *Engine) Every(interval time.Duration, task func(context.Context)) {
	e.Go(func(ctx context.Context) {
		for Sleep(ctx, interval) {
			task(ctx)
		}
	})
}

// Sleep is pace.Sleep as the condition of a loop: it reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool { return pace.Sleep(ctx, d) == nil }

// Interrupt tells the background tasks and any script to end, without waiting for them.
func (e *Engine) Interrupt() { e.stop() }

// Stop ends the background tasks.
func (e *Engine) Stop() {
	e.stop()
	e.tasks.Wait()
}

// Close stops the Engine and frees its data. Every Session must have been closed.
func (e *Engine) Close() {
	e.Stop()
	e.Keyspace.Close()
}

// A Scope is how much of the keyspace background work needs.
type Scope Flags

// The scopes.
const (
	// ShardByShard work reaches keys through Call.Visit.
	ShardByShard = Scope(Roaming)
	// BetweenScripts work is ShardByShard, and holds the reach lock. So no Exclusive command runs meanwhile, not even in a script.
	BetweenScripts = Scope(Reaching)
	// WholeKeyspace work holds the gate exclusively.
	WholeKeyspace = Scope(Exclusive)
)

// System runs work that no client asked for, as a command of its own. It must not be called from a handler.
func (e *Engine) System(scope Scope, work func(*Call)) {
	w := e.takeWorker()
	defer w.release()
	w.system(&w.systemSession, scope, work)
}

func (w *worker) system(s *Session, scope Scope, work func(*Call)) {
	_ = w.passGate(scope == WholeKeyspace, keyspace.WaitIfBusy) // The patient are never refused.
	w.readClock()
	c := w.push(s, FromSystem, &request{command: &systemCommand}, &w.systemSession.Reply)
	c.Flags = Flags(scope)
	if c.Flags.Has(Reaching | ChangesListeners) {
		_ = w.lockFor(c)
	}
	work(c)
	w.pop()
	w.finish(s)
	w.systemSession.Reply.Reset()
}

var systemCommand = Command{Name: "system", FullName: "system"}
