package persist

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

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
	if m.Journal() != nil || m.snapshot.Load() != nil || m.saveFailed.Load() {
		m.engine.SetGuard(engine.GuardDisk, m.guardWrites)
	} else {
		m.engine.SetGuard(engine.GuardDisk, nil)
	}
}

// guardWrites refuses a write that could not be stored, and postpones one that a snapshot has no room for.
func (m *Manager) guardWrites(c *engine.Call) error {
	if !c.Flags.Has(engine.Write | engine.MayReplicate) {
		return nil
	}
	if s := m.snapshot.Load(); s != nil && c.CanBlock() && s.backlog.isFull() {
		return engine.ErrDelayed
	}
	if !c.Flags.Has(engine.Write) {
		return nil
	}
	if j := m.Journal(); j != nil {
		if err := j.Writable(requestBytes(c)); err != nil {
			return journalRefusal(err)
		}
	}
	if m.saveFailed.Load() && c.Settings.StopWritesOnBgsaveError && len(c.Settings.Save) > 0 {
		return errSaveFailed
	}
	return nil
}

// CheckRoom refuses a write that a Delegate's log has no room for.
func CheckRoom(c *engine.Call, log interface{ Writable(bytes int) error }) error {
	if err := log.Writable(requestBytes(c)); err != nil {
		return journalRefusal(err)
	}
	return nil
}

func requestBytes(c *engine.Call) (bytes int) {
	for _, arg := range c.Args {
		bytes += len(arg)
	}
	return bytes
}

func journalRefusal(err error) error {
	return engine.Errorf("MISCONF Errors writing to the AOF file: %s", cause(err))
}

// cause words a failure of the file system as Redis does: capitalised, and without the file's path.
func cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		text := errno.Error()
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return err.Error()
}
