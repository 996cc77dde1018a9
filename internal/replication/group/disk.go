package group

// A member whose disk is full stays in the group: it takes no more entries until it has room,
// and tells the leader. Reads wait for the writes before them, so the leader admits only
// those that it and a majority have room for, and only as fast as its own disk stores them.

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
)

const (
	// reserveBytes is larger than a single server's, as the leader learns of a follower's full disk a round late.
	reserveBytes = 4 << 20
	// maxUnwrittenBytes may wait for the disk. Beyond that a leader's writers wait, and a follower takes no entries.
	maxUnwrittenBytes = 32 << 20
	// writeOverhead is about the memory of a write, or of an entry in it, besides its data.
	writeOverhead = 256
	roomRetry     = 50 * time.Millisecond
)

// The signs of life that a member sends to those who send it messages.
const (
	signHasRoom byte = iota
	signFull
)

var errFollowersFull = fmt.Errorf("too few followers have room: %w", syscall.ENOSPC)

// A diskQueue is the writes that Raft has asked for.
type diskQueue struct {
	unwritten     atomic.Int64 // bytes, including those being written
	followersFull atomic.Bool

	// The member's lock guards these.
	writes []*pb.Message
	signs  map[laneID]byte // the latest of each connected lane
}

func sizeOf(writes []*pb.Message) (bytes int64) {
	for _, w := range writes {
		bytes += writeOverhead
		for _, e := range w.Entries {
			bytes += writeOverhead + int64(len(e.Data))
		}
	}
	return bytes
}

// queueWrites needs mu.
func (m *Member) queueWrites(writes []*pb.Message) {
	m.disk.writes = append(m.disk.writes, writes...)
	m.disk.unwritten.Add(sizeOf(writes))
	m.hasWrites.raise()
}

// keepDisk stores entries while heartbeats go on, so that a slow disk does not cause an election.
func (m *Member) keepDisk(ctx context.Context) {
	m.store.WaitForRoom = func() bool { return engine.Sleep(ctx, roomRetry) }
	for m.hasWrites.wait(ctx) {
		m.mu.Lock()
		writes := m.disk.writes
		m.disk.writes = nil
		m.mu.Unlock()
		if err := m.store.Write(writes); err != nil {
			m.fail(ctx, "cannot write the group's log", err)
			return
		}
		m.disk.unwritten.Add(-sizeOf(writes))
		m.drive(func(n *consensus.Node) { n.Written(writes) })
	}
}

// Admit implements engine.Disk.
func (m *Member) Admit(recorded, bytes int) (wait bool, err error) {
	queued := m.disk.unwritten.Load()
	if r := m.Reign(); r != nil {
		if m.disk.followersFull.Load() {
			return false, errFollowersFull
		}
		queued += r.records.Queued()
	}
	return queued > maxUnwrittenBytes, m.store.Writable(queued+int64(recorded), int64(bytes))
}

// takesEntries reports whether a follower is ready for more of the log. It needs mu.
func (m *Member) takesEntries() bool {
	return m.disk.unwritten.Load() <= maxUnwrittenBytes && m.keepsUp()
}

func (m *Member) sign() byte {
	if m.store.Writable(0, 0) != nil {
		return signFull
	}
	return signHasRoom
}

// noteSign records what has come back on a lane, or that its connection has ended.
func (m *Member) noteSign(id laneID, sign byte, connected bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if connected {
		m.disk.signs[id] = sign
	} else {
		delete(m.disk.signs, id)
	}
	voters, full, withRoom := 0, 0, 0
	for _, p := range m.status.Roster.Peers {
		if p.Learner {
			continue
		}
		voters++
		latest, reachable := m.disk.signs[laneID{p.Address, false}]
		switch {
		case latest == signFull || m.disk.signs[laneID{p.Address, true}] == signFull:
			full++
		case reachable || p.ID == m.status.ID:
			withRoom++
		}
	}
	m.disk.followersFull.Store(full > 0 && withRoom <= voters/2)
}
