package persist

import (
	"context"
	"errors"
	"io"

	"github.com/redstartdb/redstart/internal/engine"
)

// A Delegate keeps the log and its snapshots in the journal's place, as a group does.
// It takes snapshots with Stream and loads them with Restore. The Manager still writes the dump file.
type Delegate interface {
	engine.Disk
	// Compact asks for a new snapshot, and does not wait for it.
	Compact()
	// AwaitCommit is called at the cut of a dump, with the gate held exclusively. The function
	// that it returns waits until all that the dump holds is committed, or returns ErrUncommitted.
	AwaitCommit() (await func() error)
}

// ErrUncommitted refuses to save data that is ahead of a Delegate's log, or is being rebuilt from it.
var ErrUncommitted = errors.New("the member's data holds writes that the group may not have, or is being rebuilt from the group's log")

var errDelegated = errors.New("a member of a group keeps the group's data")

// DelegateJournal turns the journal off for good, and locks the data directory for d, whose files are in folder.
// One that has joined its group will not call Recover. Call it before Start.
func (m *Manager) DelegateJournal(d Delegate, folder string, joined bool) error {
	m.delegate = d
	m.updateGuard()
	j, err := m.begin(m.ctx, loading)
	if err != nil {
		return err
	}
	return j.end(j.dir.OpenAsMember(folder, m.engine.Config.Load().DBFilename, joined))
}

func (m *Manager) wantsJournal() bool { return m.delegate == nil && m.engine.Config.Load().AppendOnly }

// Restore cancels any job, and replaces the data with a Delegate's snapshot.
// Clients get LOADING meanwhile. After an error the server must stop.
func (m *Manager) Restore(ctx context.Context, in io.Reader, size int64) error {
	j, err := m.preempt(ctx, loading)
	if err != nil {
		return err
	}
	j.dir.Disown()
	j.exclusive(func(*engine.Call) { j.engine.SetGuard(engine.GuardLoading, refuseWhileLoading) })
	return j.end(j.refill(func(j *job) error {
		j.progress.begin(size)
		defer j.forgetChanges()
		return j.loadRDB(j.newReader(in), size, keepExpired)
	}))
}
