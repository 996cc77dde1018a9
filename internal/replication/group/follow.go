package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// replayBytes is how much of the log is read at a time.
const replayBytes = 1 << 20

// A follower is where the engine's data stands in the log, outside a reign.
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
	if m.Reign() != nil {
		return m.Status().Commit
	}
	return m.applied.Load()
}

// keepData is the one goroutine that decides what changes the data: the log, a snapshot, or clients.
func (m *Member) keepData(ctx context.Context) {
	for {
		var reign *Reign
		var upTo uint64
		if !m.await(ctx, func() bool {
			if upTo = m.status.Applicable; upTo > m.read.Load() {
				return true
			}
			m.noteCaughtUp()
			reign = m.claim()
			return reign != nil
		}) || ctx.Err() != nil {
			return
		}
		if reign != nil {
			reign.serve(ctx)
		} else if err := m.follow(ctx, upTo); err != nil {
			m.fail(ctx, "cannot apply the group's log", err)
			return
		}
	}
}

func (m *Member) noteCaughtUp() {
	if applied := m.applied.Load(); !m.current.Load() && applied > 0 && m.status.Leader != 0 {
		term, _ := m.store.Term(applied)
		m.current.Store(term == m.status.Term)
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
	return m.replay(entries)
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

func (m *Member) replay(entries []*pb.Entry) error {
	m.replaying.Lock()
	defer m.replaying.Unlock()
	s := m.engine.NewSession()
	defer s.Close()
	s.Follow()
	s.Master = m.current.Load() // Only then are published messages news.
	for _, e := range entries {
		effects, whole := m.assembler.Add(e)
		for len(effects) > 0 {
			used, _ := s.Feed(effects)
			if effects = effects[used:]; used == 0 {
				s.Halt(errors.New("a command is incomplete"))
			}
			if s.Failure != nil {
				return fmt.Errorf("entry %d: %w", e.GetIndex(), s.Failure)
			}
		}
		if m.read.Store(e.GetIndex()); whole {
			m.applied.Store(e.GetIndex())
		}
	}
	return nil
}

// keepsUp reports whether the data is near enough to the end of the log for the member to take
// over at short notice. While it is not, it accepts no more entries, which slows the leader down.
func (m *Member) keepsUp() bool {
	read := m.read.Load()
	return !m.current.Load() || read >= m.status.Applicable || m.Leading() || m.store.Recent(read+1)
}
