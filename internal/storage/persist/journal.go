package persist

import (
	"context"
	"errors"
	"io"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

// attach sends the engine's effects to a log. It needs the gate exclusively.
func (j *job) attach(log *journal.Log) {
	fresh := journal.New(log, j.flushEffects())
	fresh.QueueLimit = j.engine.Memory.QueueBytes
	fresh.SetPolicy(syncPolicy(j.engine.Config.Load()))
	j.journal.Store(fresh)
	j.connect(fresh)
	j.engine.SetDisk(fresh)
	j.updateGuard()
}

// detach syncs and closes the journal, if there is one.
func (j *job) detach() error {
	old := j.Journal()
	if old == nil {
		return nil
	}
	err := old.Sync(old.Last()) // Most of the waiting happens outside the gate.
	j.exclusive(func(*engine.Call) {
		if err = errors.Join(err, old.Close()); err != nil && j.current().live {
			j.fail(err) // It stays attached, so that nothing unwritten is acknowledged.
			return
		}
		j.update(func() { j.live = false })
		j.journal.Store(nil)
		j.connect(nil)
		j.engine.SetDisk(nil)
		j.updateGuard()
	})
	return err
}

func (m *Manager) syncJournal() error {
	if j := m.Journal(); j != nil {
		return j.Sync(j.Last())
	}
	return nil
}

// BeginCompaction gives the journal a new snapshot in the background, and removes what that makes obsolete.
// If another kind of job is running, it follows that, and returns ErrBusy.
func (m *Manager) BeginCompaction() error {
	if j := m.tryBegin(compacting); j != nil {
		m.engine.Go(func(context.Context) { _ = j.end(j.rewrite()) }) // It is logged, and INFO shows it.
		return nil
	}
	if j := m.current().job; j != nil && j.kind == compacting {
		return ErrCompacting
	}
	m.ScheduleCompaction()
	return ErrBusy
}

// ScheduleCompaction has the journal compacted as soon as can be.
func (m *Manager) ScheduleCompaction() { m.request(compacting) }

// rewrite compacts the journal. Without one, the dump file is what a restart would load, so it writes that.
func (j *job) rewrite() error {
	if j.delegate != nil {
		j.delegate.Compact()
		return nil
	}
	if j.wantsJournal() {
		return j.compact()
	}
	if err := j.detach(); err != nil {
		return err
	}
	return j.save()
}

// compact gives the journal a new snapshot, first starting the journal if it is off.
func (j *job) compact() error {
	if !j.current().loaded {
		return errNotLoaded
	}
	err := j.replaceSnapshot()
	if err != nil && !j.current().live {
		_ = j.detach() // A log without a snapshot holds nothing of use.
	}
	if err != nil && j.ctx.Err() == nil {
		j.engine.Log.Warn("cannot write the journal's snapshot", "error", err)
	}
	return err
}

func (j *job) replaceSnapshot() (err error) {
	j.dir.Retire = j.Retire
	var fresh *journal.Log
	if j.Journal() == nil {
		if fresh, err = j.dir.BeginLog(j.engine.Config.Load().DBFilename); err != nil {
			return err
		}
	} else if _, err := j.Journal().Admit(0, 0); err != nil {
		return err // The cut could wait for room, and would hold the gate meanwhile.
	}
	var s *snapshot
	var end journal.Point
	var appended, slow int64
	j.exclusive(func(c *engine.Call) {
		if fresh != nil {
			j.attach(fresh)
		}
		if end, err = j.Journal().Cut(); err == nil {
			err = j.Journal().Log().Roll()
		}
		if err == nil {
			s, appended, slow = j.newSnapshot(c), j.Journal().Log().Appended(), j.engine.SlowReplayBytes.Load()
		}
	})
	if err != nil {
		return err
	}
	err = j.dir.PublishSnapshot(j.Journal().Log(), end, func(w io.Writer, label datadir.Label) error {
		if err := s.writeTo(w, label.Append(nil)); err != nil {
			return err
		}
		return j.syncJournal()
	})
	s.close()
	if err != nil {
		return err
	}
	j.update(func() { j.live, j.logAtSnapshot, j.slowAtSnapshot, j.snapshotBytes = true, appended, slow, s.out.bytes })
	j.engine.Log.Info("the journal has a new snapshot", "keys", s.keys, "bytes", s.out.bytes, "took", since(j.started))
	return j.Journal().Log().Trim(end.Index)
}

// Switch starts or stops the journal, as appendonly says. Once it has started,
// the journal holds all of the data. It must not be called from a handler.
func (m *Manager) Switch(ctx context.Context) error {
	j, err := m.begin(ctx, compacting)
	if err != nil {
		return err
	}
	return j.end(j.switchJournal())
}

// mustSwitch reports whether the journal is not as appendonly says.
func (m *Manager) mustSwitch() bool {
	state := m.current()
	return state.loaded && state.live != m.wantsJournal()
}

func (j *job) switchJournal() error {
	switch {
	case !j.mustSwitch():
		return nil
	case j.current().live:
		return j.detach()
	}
	return j.compact()
}

// Sync reports whether the writes up to a position would survive a power cut.
// With force, and unless appendfsync is no, it first syncs them.
func (m *Manager) Sync(position uint64, force bool) bool {
	j := m.Journal()
	if j == nil || !m.current().live {
		return false
	}
	if force && syncPolicy(m.engine.Config.Load()) != journal.SyncNever {
		return j.Sync(position) == nil
	}
	return j.Synced() >= position
}
