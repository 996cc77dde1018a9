package persist

import (
	"context"
	"errors"
	"io"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A Delegate keeps the log and its snapshots in the journal's place, as a group does.
// It takes snapshots with Stream and loads them with Restore. The Manager still writes the dump file.
type Delegate interface {
	engine.Disk
	// Compact asks for a new snapshot, and does not wait for it.
	Compact()
}

var errDelegated = errors.New("a member of a group keeps the group's data")

// DelegateJournal turns the journal off for good, and locks the data directory for d. Call it before Start.
func (m *Manager) DelegateJournal(d Delegate) error {
	m.delegate = d
	m.updateGuard()
	j, err := m.begin(m.ctx, loading)
	if err != nil {
		return err
	}
	if err = vfs.EnsureDir(m.options.FS, j.dir.Path()); err == nil {
		err = j.dir.Lock()
	}
	return j.end(err)
}

func (m *Manager) wantsJournal() bool { return m.delegate == nil && m.engine.Config.Load().AppendOnly }

// Restore cancels any job, and replaces the data with a Delegate's snapshot.
// Clients get LOADING meanwhile. After an error the server must stop.
func (m *Manager) Restore(ctx context.Context, in io.Reader, size int64) error {
	j, err := m.preempt(ctx, loading)
	if err != nil {
		return err
	}
	j.exclusive(func(*engine.Call) { j.engine.SetGuard(engine.GuardLoading, refuseWhileLoading) })
	return j.end(j.refill(func(j *job) error {
		j.progress.begin(size)
		defer j.forgetChanges()
		return j.loadRDB(j.newReader(in), size, keepExpired)
	}))
}
