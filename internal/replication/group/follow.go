package group

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/apply"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// replayBytes is how much of the log is read at a time.
const replayBytes = 1 << 20

// A follower is where the engine's data stands in the log, outside a leadership.
type follower struct {
	// applied is the last entry that the data holds, or zero if it must be loaded from the snapshot.
	applied atomic.Uint64
	// read is beyond applied while the assembler, which belongs to keepData, holds part of a round.
	read      atomic.Uint64
	assembler consensus.Assembler
	// current means that the data has caught up with a leader since it was loaded.
	current atomic.Bool
	// replaying is held while the data is in the middle of an entry.
	replaying sync.Mutex
	applier   *apply.Applier // belongs to keepData
	// outOfRoom means that the data has been in the middle of an entry for long, for want of memory.
	outOfRoom atomic.Bool
}

func (f *follower) dataIsAt(index uint64) {
	f.applied.Store(index)
	f.read.Store(index)
}

func (f *follower) forgetData() {
	f.dataIsAt(0)
	f.current.Store(false)
}

// Applied returns the last committed entry that the member's data holds.
func (m *Member) Applied() uint64 {
	if m.Leadership() != nil {
		return m.Status().Commit
	}
	return m.applied.Load()
}

// keepData is the one goroutine that decides what changes the data: the log, a snapshot, or clients.
func (m *Member) keepData(ctx context.Context) {
	m.applier = apply.New(m.engine, apply.Options{AdmitWrite: m.persist.AdmitWrite, Wait: m.awaitRoom})
	defer m.applier.Close()
	for {
		var leadership *Leadership
		var upTo uint64
		if !m.await(ctx, func() bool {
			upTo = m.status.Applicable
			if upTo > m.read.Load() {
				return true
			}
			m.noteCaughtUp()
			leadership = m.claim()
			return leadership != nil
		}) || ctx.Err() != nil {
			return
		}
		if leadership != nil {
			leadership.serve(ctx)
		} else if err := m.follow(ctx, upTo); err != nil {
			m.fail(ctx, "cannot apply the group's log", err)
			return
		}
		m.forwarder.Tick()
	}
}

func (m *Member) noteCaughtUp() {
	if applied := m.applied.Load(); !m.current.Load() && applied > 0 && m.status.Leader != 0 {
		term, _ := m.store.Term(applied)
		if term == m.status.Term {
			m.current.Store(true)
			m.viewChanged.raise()
		}
	}
}

// follow brings the data nearer to an entry.
func (m *Member) follow(ctx context.Context, upTo uint64) error {
	entries, err := m.store.Entries(m.read.Load()+1, upTo+1, replayBytes)
	if errors.Is(err, raft.ErrCompacted) {
		return m.restore(ctx)
	} else if err != nil {
		return err
	}
	return m.replay(ctx, entries)
}

func (m *Member) restore(ctx context.Context) error {
	m.forgetData()
	m.assembler = consensus.Assembler{}
	snapshot, f, err := m.store.OpenSnapshot()
	if err != nil {
		return err
	}
	if err := errors.Join(m.persist.Restore(ctx, vfs.NewReader(f), snapshot.Bytes), f.Close()); err != nil {
		return fmt.Errorf("its snapshot: %w", err)
	}
	m.engine.Log.Info("loaded the group's snapshot", "entry", snapshot.Index, "bytes", snapshot.Bytes)
	m.dataIsAt(snapshot.Index)
	return nil
}

func (m *Member) replay(ctx context.Context, entries []*pb.Entry) error {
	m.replaying.Lock()
	defer m.replaying.Unlock()
	m.applier.SetLive(m.current.Load())
	applied, read := m.applied.Load(), m.read.Load()
	for _, e := range entries {
		effects, whole := m.assembler.Add(e)
		read = e.GetIndex()
		if err := m.applier.Add(ctx, effects); err != nil {
			return fmt.Errorf("near entry %d: %w", read, err)
		}
		if whole {
			applied = read
		}
	}
	if err := m.applier.Flush(ctx); err != nil {
		return fmt.Errorf("near entry %d: %w", read, err)
	}
	m.read.Store(read)
	m.applied.Store(applied)
	if m.outOfRoom.Swap(false) {
		m.engine.Log.Info("this member applies the group's writes again")
	}
	return nil
}

// awaitRoom has a follower wait for memory however long it takes, as it can skip nothing.
func (m *Member) awaitRoom(reason error, waited time.Duration) bool {
	if waited > time.Second && !m.outOfRoom.Swap(true) {
		m.engine.Log.Error("this member has stopped applying the group's writes, and is falling behind", "reason", reason)
	}
	return true
}

// passLeadIfOutOfRoom keeps a member that cannot apply the log from leading, as it would never serve. It needs mu.
func (m *Member) passLeadIfOutOfRoom(n *consensus.Node) {
	if !m.outOfRoom.Load() || m.status.Leader != m.status.ID {
		return
	}
	if others := n.Followers(); len(others) > 0 {
		_ = n.HandOver(others[rand.IntN(len(others))].ID) // The next tick tries another.
	}
}

// AdmitWrite is persist.Manager.AdmitWrite.
func (m *Member) AdmitWrite(bytes int) error { return m.persist.AdmitWrite(bytes) }

// keepsUp reports whether the data is near enough to the end of the log for the member to take
// over at short notice. While it is not, it accepts no more entries, which slows the leader down.
// One that is out of memory would stop the leader for good, so it goes on storing them.
func (m *Member) keepsUp() bool {
	read := m.read.Load()
	return !m.current.Load() || m.outOfRoom.Load() || read >= m.status.Applicable || m.Leading() || m.store.Recent(read+1)
}
