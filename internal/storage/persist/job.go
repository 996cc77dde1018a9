package persist

import (
	"context"
	"runtime"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

type jobKind int

const (
	saving     jobKind = iota // writes the dump file
	compacting                // gives the journal a new snapshot, starts it or stops it
	streaming                 // writes a snapshot for a caller
	loading
	jobKinds
)

// A tally is the history of one kind of job.
type tally struct {
	scheduled bool
	count     int64
	failures  int64 // in a row
	endedAt   time.Time
	took      time.Duration
}

// A job has the directory and the keyspace's one Cut to itself.
type job struct {
	*Manager
	kind    jobKind
	ctx     context.Context
	cancel  context.CancelFunc
	started time.Time
	// held is set while the job keeps the gate exclusively, and so must not ask for it.
	held        *engine.Call
	pacer       *pace.Pacer
	reloading   ReloadOptions          // zero but in ReloadDump
	optional    bool                   // see SaveIfPossible
	logEnd      uint64                 // the last entry that the log had at a save's cut
	omitField   func(name string) bool // see StreamOptions
	dialect     rdb.Dialect            // of a snapshot that is streamed, out or in
	awaitCommit func() error           // from a Delegate, at that cut
	awaited     bool                   // it does not run in the background
}

// begin waits for the running job to end, and starts one.
func (m *Manager) begin(ctx context.Context, kind jobKind) (*job, error) {
	select {
	case m.slot <- struct{}{}:
		return m.newJob(kind, true), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// tryBegin starts a job, or returns nil if one is running.
func (m *Manager) tryBegin(kind jobKind) *job {
	select {
	case m.slot <- struct{}{}:
		return m.newJob(kind, false)
	default:
		return nil
	}
}

// preempt cancels the running job, and starts one.
func (m *Manager) preempt(ctx context.Context, kind jobKind) (*job, error) {
	for {
		select {
		case m.slot <- struct{}{}:
			return m.newJob(kind, true), nil
		default:
		}
		if running := m.current().job; running != nil {
			running.cancel()
		}
		if !engine.Sleep(ctx, time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

func (m *Manager) newJob(kind jobKind, awaited bool) *job {
	j := &job{Manager: m, kind: kind, awaited: awaited, started: time.Now()}
	j.ctx, j.cancel = context.WithCancel(m.ctx)
	j.pacer = pace.New(j.ctx)
	m.enterDirectory(m.engine.Config.Load().Dir)
	m.update(func() { m.job, m.tallies[kind].scheduled = j, false })
	return j
}

// enterDirectory follows the setting dir. A directory that is entered again still knows the server's own files.
func (m *Manager) enterDirectory(path string) {
	if m.dir != nil && m.dir.Path() == path {
		return
	}
	if m.dir != nil {
		_ = m.dir.Close() // Only its locks are open.
	}
	dir := m.dirs[path]
	if dir == nil {
		dir = datadir.New(m.options.FS, path)
		dir.LogOptions, dir.Log = m.options.Log, m.engine.Log
		m.dirs[path] = dir
	}
	m.update(func() { m.dir = dir })
}

// end records the job's outcome, and returns it.
func (j *job) end(err error) error {
	cancelled := j.ctx.Err() != nil
	j.cancel()
	j.update(func() {
		t := &j.tallies[j.kind]
		switch j.job = nil; {
		case err == nil:
			t.count, t.failures = t.count+1, 0
		case cancelled:
			return
		default:
			t.failures++
		}
		t.endedAt, t.took = j.engine.Clock(), time.Since(j.started)
	})
	<-j.slot
	j.wake()
	return err
}

// exclusive runs work with the gate held exclusively.
func (j *job) exclusive(work func(*engine.Call)) {
	if j.held != nil {
		work(j.held)
		return
	}
	j.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		j.held = c
		work(c)
		j.held = nil
	})
}

// visit runs one short step of work with a shard locked.
func (j *job) visit(id keyspace.ShardID, work func()) {
	if j.held != nil {
		work()
		return
	}
	j.engine.System(engine.ShardByShard, func(c *engine.Call) { c.Visit(id, work) })
	if runtime.GOMAXPROCS(0) == 1 && j.kind != loading {
		j.pacer.Step()
	}
}

// delayFor waits until the job has taken rdb-key-save-delay for each of so many keys. The setting may change meanwhile.
func (j *job) delayFor(keys int64) {
	for keys > 0 {
		delay := j.engine.Config.Load().RDBKeySaveDelay
		if delay <= 0 || time.Since(j.started)/time.Duration(keys) >= delay || !engine.Sleep(j.ctx, time.Millisecond) {
			return
		}
	}
}

// Changes counts all changes to the data so far.
func Changes(c *engine.Call) (n int64) {
	c.VisitAll(func(id keyspace.ShardID) { n += c.Engine.Keyspace.Shard(id).Changes })
	return n
}
