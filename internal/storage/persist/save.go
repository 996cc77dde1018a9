package persist

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// The reasons why a job cannot start.
var (
	ErrSaving     = errors.New("a save is in progress")
	ErrCompacting = errors.New("a compaction is in progress")
	ErrBusy       = errors.New("another snapshot is in progress")
	errNotLoaded  = errors.New("the data has not been loaded")
)

// Save writes the dump file. Other clients are served meanwhile. It must not be called from a handler.
func (m *Manager) Save(ctx context.Context) error {
	j, err := m.begin(ctx, saving)
	if err != nil {
		return err
	}
	return j.end(j.save())
}

// CancelSnapshot is for FLUSHALL. It cancels a background save and, if FLUSHALL must
// write the dump file, any other snapshot in its way that no client has waited for.
func (m *Manager) CancelSnapshot() {
	j := m.current().job
	if j == nil || j.awaited && j.kind != streaming {
		return
	}
	if j.kind == saving || m.ReliesOnSaveRules() {
		j.cancel()
	}
}

// SaveIfPossible is Save for when nobody asked for one: a failure is logged, and does not stop writes.
func (m *Manager) SaveIfPossible(ctx context.Context) {
	if j, err := m.begin(ctx, saving); err == nil {
		j.optional = true
		_ = j.end(j.save())
	}
}

// ReliesOnSaveRules reports whether there are save rules, and no journal or Delegate that keeps newer data.
func (m *Manager) ReliesOnSaveRules() bool {
	state := m.current()
	return len(m.engine.Config.Load().Save) > 0 && state.loaded && !state.live && m.delegate == nil
}

// Saving reports whether the dump file is being written.
func (m *Manager) Saving() bool {
	j := m.current().job
	return j != nil && j.kind == saving
}

// BeginSave starts writing the dump file, with the data as it is now. It is for an Exclusive command.
func (m *Manager) BeginSave(c *engine.Call) error {
	j := m.tryBegin(saving)
	switch {
	case j == nil && m.Saving():
		return ErrSaving
	case j == nil:
		return ErrBusy
	}
	s := j.cutForDump(c)
	m.engine.Go(func(context.Context) { _ = j.end(j.writeDump(s)) }) // It is logged, and INFO shows it.
	return nil
}

// ScheduleSave has the dump file written as soon as can be.
func (m *Manager) ScheduleSave() { m.request(saving) }

// LastSave is when the dump file was last written, or else when the server started.
func (m *Manager) LastSave() time.Time { return m.current().savedAt }

func (j *job) save() error {
	if !j.current().loaded {
		return errNotLoaded
	}
	var s *snapshot
	j.exclusive(func(c *engine.Call) { s = j.cutForDump(c) })
	return j.writeDump(s)
}

func (j *job) cutForDump(c *engine.Call) *snapshot {
	if live := j.Journal(); live != nil {
		j.logEnd = live.Log().End().Index
	}
	if j.delegate != nil {
		j.awaitCommit = j.delegate.AwaitCommit()
	}
	return j.newSnapshot(c)
}

// awaitLog keeps a dump from showing writes that the log could yet lose.
func (j *job) awaitLog() error {
	if j.awaitCommit == nil {
		return j.syncJournal()
	}
	err := j.awaitCommit()
	j.optional = j.optional || err != nil // Nothing is wrong with the disk.
	return err
}

func (j *job) writeDump(s *snapshot) error {
	name := j.engine.Config.Load().DBFilename
	err := j.dir.PublishDump(name, j.current().live, j.logEnd, func(w io.Writer, label datadir.Label) error {
		if err := s.writeTo(w, label.Append(nil)); err != nil {
			return err
		}
		return j.awaitLog()
	})
	switch {
	case err == nil:
		j.update(func() { j.savedAt, j.savedChanges = j.engine.Clock(), s.changes })
		j.saveFailed.Store(false)
		j.engine.Log.Info("DB saved on disk", "file", name, "keys", s.keys, "bytes", s.out.bytes, "took", since(j.started))
	case j.ctx.Err() == nil:
		j.saveFailed.CompareAndSwap(false, !j.optional)
		j.engine.Log.Warn("cannot save the data", "error", err)
	}
	s.close()
	return err
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Millisecond) }

// Stream writes a snapshot to w as an RDB file. atCut runs at the moment that the snapshot
// shows, with the gate held exclusively, and returns the names and values of any further fields.
// Writes are postponed while w is too slow, and other snapshots wait for this one.
func (m *Manager) Stream(ctx context.Context, w io.Writer, atCut func(*engine.Call) (fields []string, err error)) error {
	return m.StreamWith(ctx, w, StreamOptions{}, atCut)
}

// StreamOptions vary what Stream writes.
type StreamOptions struct {
	Omit    func(field string) bool // names the fields of the server's state to leave out
	Dialect rdb.Dialect
}

// StreamWith is Stream with options.
func (m *Manager) StreamWith(ctx context.Context, w io.Writer, options StreamOptions, atCut func(*engine.Call) ([]string, error)) error {
	j, err := m.begin(ctx, streaming)
	if err != nil {
		return err
	}
	j.omitField, j.dialect = options.Omit, options.Dialect
	defer context.AfterFunc(ctx, j.cancel)()
	var s *snapshot
	var fields []string
	j.exclusive(func(c *engine.Call) {
		if err = errNotLoaded; j.current().loaded {
			fields, err = atCut(c)
		}
		if err == nil {
			s = j.newSnapshot(c)
		}
	})
	if err == nil {
		err = s.writeTo(w, appendFields(nil, fields))
		s.close()
	}
	return j.end(err)
}

// PrepareToStop does what SHUTDOWN does before the server stops. After an error
// the server can go on; otherwise it must stop, as it no longer runs commands on data.
func (m *Manager) PrepareToStop(ctx context.Context, flags config.ShutdownFlags) error {
	settings, state := m.engine.Config.Load(), m.current()
	wantsDump := flags.Save || !flags.NoSave && len(settings.Save) > 0
	wantsJournal := m.wantsJournal() && !state.live && !flags.NoSave
	wantsCompaction := !flags.NoSave && m.isSlowToReplay(&state, settings)
	if !state.loaded || !wantsDump && !wantsJournal && !wantsCompaction {
		return nil
	}
	j, err := m.preempt(ctx, saving)
	if err != nil {
		return err
	}
	j.exclusive(func(*engine.Call) {
		if wantsJournal && !j.current().live {
			err = j.compact()
		} else if wantsCompaction {
			_ = j.compact() // The log has everything even if this fails.
		}
		if wantsDump {
			failure := j.save()
			if !m.lacksDataToSave(failure) {
				err = errors.Join(err, failure)
			}
		}
		if flags.Force {
			err = nil
		}
		if err == nil {
			m.engine.SetGuard(engine.GuardLoading, postponeWhileLoading)
		}
	})
	return j.end(err)
}

// lacksDataToSave reports whether a save has failed only as a Delegate's data is ahead of its log,
// or is being replaced by Restore, which cancels the save. That log has all that counts.
func (m *Manager) lacksDataToSave(failure error) bool {
	return m.delegate != nil &&
		(errors.Is(failure, ErrUncommitted) || errors.Is(failure, context.Canceled) || errors.Is(failure, errNotLoaded))
}
