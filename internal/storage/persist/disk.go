package persist

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	// defaultMaxSyncLag leaves a margin below the two seconds that appendfsync everysec may risk.
	defaultMaxSyncLag = 1750 * time.Millisecond
	// slowDiskLogInterval keeps a disk that is always slow from filling the log.
	slowDiskLogInterval = time.Minute
)

// keepJournal syncs the journal, and reacts to a slow, full or failed disk.
func (m *Manager) keepJournal(ctx context.Context) {
	ticker := time.NewTicker(journal.TickInterval)
	defer ticker.Stop()
	syncedAsOf := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		started := time.Now()
		if j := m.Journal(); j != nil {
			err := m.tick(j, syncedAsOf, started)
			if err != nil && !errors.Is(err, journal.ErrClosed) && m.current().live {
				m.fail(fmt.Errorf("cannot write the journal: %w", err))
				return
			}
		}
		syncedAsOf = started
	}
}

// tick has writers wait while the writes since syncedAsOf have been at risk for too long.
func (m *Manager) tick(j *journal.Journal, syncedAsOf, started time.Time) error {
	overdue := make(chan struct{})
	alarm := time.AfterFunc(m.options.MaxSyncLag-started.Sub(syncedAsOf), func() {
		defer close(overdue)
		if j.Unsynced() {
			m.delayedSyncs.Add(1)
			j.SetOverdue(true)
		}
	})
	err := j.Tick()
	if !alarm.Stop() {
		<-overdue
	}
	j.SetOverdue(j.Unsynced() && time.Since(started) >= m.options.MaxSyncLag)
	return err
}

// A diskWatch logs changes in what the disk admits.
type diskWatch struct {
	full       bool
	slowLogged time.Time
}

// diskState is "ok", or what stops writes: "full", "save-failed" or "slow".
func (m *Manager) diskState() (string, error) {
	var wait bool
	var err error
	if j := m.Journal(); j != nil {
		wait, err = j.Admit(0, 0)
	} else if m.delegate != nil {
		wait, err = m.delegate.Admit(0, 0)
	}
	switch {
	case vfs.IsFull(err):
		return "full", err
	case m.failedSaveStopsWrites(m.engine.Config.Load()):
		return "save-failed", nil
	case wait:
		return "slow", nil
	}
	return "ok", nil
}

func (w *diskWatch) report(log *slog.Logger, state string, err error) {
	switch {
	case state == "full" && !w.full:
		log.Warn("the disk is full; writes are refused until there is room", "error", err)
	case state != "full" && w.full:
		log.Warn("the disk has room again")
	case state == "slow" && time.Since(w.slowLogged) >= slowDiskLogInterval:
		w.slowLogged = time.Now()
		log.Warn("the disk is slow; writes wait until it has caught up")
	}
	w.full = state == "full"
}

func (m *Manager) watchDisk() func(context.Context) {
	var watch diskWatch
	return func(context.Context) {
		state, err := m.diskState()
		watch.report(m.engine.Log, state, err)
	}
}

func (m *Manager) noteProgress(context.Context) {
	var dir *datadir.Dir
	if m.update(func() { dir = m.dir }); dir != nil {
		dir.NoteProgress()
	}
}
