// Package persist keeps an engine's data on disk. It recovers the data at the
// start, attaches the journal, takes snapshots without forking, and compacts.
//
// Which files exist is package datadir's business, and their formats are those
// of packages journal and rdb. Everything that reads or writes the whole
// keyspace is a job (job.go), and one job runs at a time.
package persist

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Options are what a Manager needs from its host.
type Options struct {
	FS vfs.FS
	// Log sizes the journal's files.
	Log journal.Options
	// MaxSyncLag is how long writes may be unsynced under appendfsync everysec before writers wait. Zero means the default.
	MaxSyncLag time.Duration
	// Fatal is called when memory and disk may differ, so that the server must stop without saving.
	Fatal func(error)
}

// A Manager is the persistence of one engine.
type Manager struct {
	engine   *engine.Engine
	options  Options
	delegate Delegate
	ctx      context.Context // ends at Stop
	stop     context.CancelFunc

	// These change with the gate held exclusively.
	journal  atomic.Pointer[journal.Journal]
	effects  atomic.Pointer[journal.Journal]
	snapshot atomic.Pointer[snapshot]
	trailer  *journal.Trailer
	tap      journal.Tap
	position uint64 // the last of earlier journals

	closed       atomic.Pointer[journal.Journal] // by Stop
	saveFailed   atomic.Bool
	delayedSyncs atomic.Int64
	progress     progress

	slot chan struct{} // full while a job runs
	kick chan struct{} // makes the scheduler look again

	// These belong to the running job.
	dir  *datadir.Dir // changes under mu
	dirs map[string]*datadir.Dir

	historyMu  sync.Mutex // is held while the history changes
	pruneFails bool

	mu sync.Mutex
	state
}

// state is what the scheduler and INFO go by.
type state struct {
	job *job
	// loaded means that memory holds all of the data, and so may be saved.
	loaded bool
	// live means that the journal has its snapshot, and so protects writes.
	live           bool
	logAtSnapshot  int64 // what Log.Appended was, or would have been, where the snapshot ends
	slowAtSnapshot int64 // Engine.SlowReplayBytes, likewise
	snapshotBytes  int64

	savedAt      time.Time
	savedChanges int64
	tallies      [jobKinds]tally
}

// New returns the Manager of an engine, which answers LOADING until Recover has succeeded.
func New(e *engine.Engine, options Options) *Manager {
	options.MaxSyncLag = cmp.Or(options.MaxSyncLag, defaultMaxSyncLag)
	m := &Manager{engine: e, options: options, slot: make(chan struct{}, 1), kick: make(chan struct{}, 1), dirs: map[string]*datadir.Dir{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.savedAt = e.Clock()
	e.SetGuard(engine.GuardLoading, refuseWhileLoading)
	e.Config.OnChange(m.settingsChanged)
	e.AddInfo("persistence", m.info)
	e.OnResetStats(m.resetStats)
	return m
}

// Journal returns the journal, or nil while it is off.
func (m *Manager) Journal() *journal.Journal { return m.journal.Load() }

// Start starts the syncs, save rules and compactions that need no command.
func (m *Manager) Start() {
	m.engine.Go(m.keepJournal)
	m.engine.Go(m.schedule)
	m.engine.Every(scheduleInterval, m.watchDisk())
	m.engine.Every(journal.TickInterval, m.noteProgress)
	m.engine.Every(pruneInterval, m.pruneHistory)
}

// Stop cancels any job, and syncs and closes the journal: no later write is
// stored or acknowledged. It does not need the gate, which a script may hold.
func (m *Manager) Stop() error {
	m.stop()
	if j := m.Journal(); j != nil && m.closed.Swap(j) != j {
		// A full sync that is under way may have closed it.
		if err := j.Close(); !errors.Is(err, journal.ErrClosed) {
			return err
		}
	}
	return nil
}

// Close gives up the directory. Call it after the engine has stopped.
func (m *Manager) Close() error {
	err := m.Stop()
	if m.dir != nil {
		err = errors.Join(err, m.dir.Close())
	}
	return err
}

func (m *Manager) fail(err error) {
	m.update(func() { m.loaded = false })
	if m.ctx.Err() == nil {
		m.options.Fatal(err)
	}
}

func (m *Manager) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *Manager) current() state {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

func (m *Manager) settingsChanged(old, next *config.Settings) error {
	if next.Dir != old.Dir {
		if err := m.mayMoveTo(next); err != nil {
			return err
		}
	}
	if j := m.Journal(); j != nil {
		j.SetPolicy(syncPolicy(next))
	}
	return nil
}

func (m *Manager) mayMoveTo(next *config.Settings) error {
	if m.delegate != nil {
		return errDelegated
	}
	if _, err := m.options.FS.List(next.Dir); err != nil {
		return config.Refusal{Setting: "dir", Reason: engine.FileErrorText(err)}
	}
	if next.AppendOnly || m.Journal() != nil {
		return errors.New("the journal is in use; set appendonly to no first")
	}
	return nil
}

func syncPolicy(settings *config.Settings) journal.SyncPolicy {
	switch settings.AppendFsync {
	case "always":
		return journal.SyncAlways
	case "no":
		return journal.SyncNever
	}
	return journal.SyncEverySecond
}
