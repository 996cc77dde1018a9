package persist

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

const (
	errLoading    engine.Error = "LOADING Redis is loading the dataset in memory"
	errSaveFailed engine.Error = "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. " +
		"Commands that may modify the data set are disabled, because this instance is configured to report errors during writes " +
		"if RDB snapshotting fails (stop-writes-on-bgsave-error option). Please check the Redis logs for details about the RDB error."
)

func refuseWhileLoading(c *engine.Call) error {
	if c.Flags.Has(engine.Loading) {
		return nil
	}
	return errLoading
}

// postponeWhileLoading keeps clients from the data for a moment, without an error.
func postponeWhileLoading(c *engine.Call) error {
	err := refuseWhileLoading(c)
	if err != nil && c.CanBlock() {
		return engine.ErrPostponed
	}
	return err
}

// QuietLoadTime is how long clients wait for data that is loading, before they are told so.
const QuietLoadTime = 250 * time.Millisecond

// patientGuard returns a guard that postpones clients for QuietLoadTime from now, and then refuses them.
func (m *Manager) patientGuard() engine.Guard {
	var late atomic.Bool
	m.engine.Go(func(ctx context.Context) {
		if engine.Sleep(ctx, QuietLoadTime) {
			m.engine.System(engine.WholeKeyspace, func(*engine.Call) {
				late.Store(true)
				m.engine.ResumePostponed()
			})
		}
	})
	return func(c *engine.Call) error {
		if late.Load() {
			return refuseWhileLoading(c)
		}
		return postponeWhileLoading(c)
	}
}

// updateGuard installs guardWrites only while it has something to guard. The running job calls it.
func (m *Manager) updateGuard() {
	if m.Journal() != nil || m.delegate != nil || m.snapshot.Load() != nil || m.saveFailed.Load() {
		m.engine.SetGuard(engine.GuardDisk, m.guardWrites)
	} else {
		m.engine.SetGuard(engine.GuardDisk, nil)
	}
}

// guardWrites refuses a write that could not be stored, and postpones one that the disk or a snapshot is not ready for.
func (m *Manager) guardWrites(c *engine.Call) error {
	if !c.Flags.Has(engine.Write | engine.MayReplicate) {
		return nil
	}
	if m.snapshotIsBehind() && c.CanBlock() && !c.Flags.Has(engine.ReadOnly|engine.PubSub) {
		return engine.ErrDelayed
	}
	if err := engine.AdmitCommand(c); err != nil {
		return err
	}
	if c.Flags.Has(engine.Write) && m.failedSaveStopsWrites(c.Settings) {
		return errSaveFailed
	}
	return nil
}

func (m *Manager) failedSaveStopsWrites(settings *config.Settings) bool {
	return m.saveFailed.Load() && settings.StopWritesOnBgsaveError && len(settings.Save) > 0
}

func (m *Manager) snapshotIsBehind() bool {
	s := m.snapshot.Load()
	return s != nil && s.backlog.isFull()
}

// AdmitWrite is Engine.AdmitWrite that also says ErrDelayed while a snapshot's file has fallen behind.
func (m *Manager) AdmitWrite(bytes int) error {
	err := m.engine.AdmitWrite(bytes)
	if err == nil && m.snapshotIsBehind() {
		return engine.ErrDelayed
	}
	return err
}
