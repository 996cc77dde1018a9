package group

// A member whose disk is full stays in the group: it takes no more entries until it has room,
// and tells the leader. Reads wait for the writes before them, so the leader admits only
// those that it and a majority have room for, and only as fast as its own disk stores them.

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	// reserveBytes is larger than a single server's, as the leader learns of a follower's full disk a round late.
	reserveBytes = 4 << 20
	// electionBytes of the reserve are never given to entries with data. They are for votes, and each term's empty entry.
	electionBytes = 256 << 10
	// maxUnwrittenBytes may wait for the disk, if memory allows. Beyond that a leader's writers wait, and a follower takes no entries.
	maxUnwrittenBytes = 32 << 20
	// writeOverhead is about the memory of a write, or of an entry in it, besides its data.
	writeOverhead = 256
	roomRetry     = 50 * time.Millisecond
)

// A sign is the byte that a member sends back to those who send it messages. Beyond
// these two, it says that there is little room: at least leastRoomBytes, doubled for each step.
const (
	signHasRoom byte = iota
	signFull
	signLittleRoom
)

const (
	// leastRoomBytes fit into the reserve of any member that is not full.
	leastRoomBytes = 1 << 20
	ampleRoomBytes = 1 << 34
)

func roomOf(sign byte) int64 {
	switch sign {
	case signHasRoom:
		return ampleRoomBytes
	case signFull:
		return 0
	}
	return leastRoomBytes << (sign - signLittleRoom)
}

var errFollowersFull = fmt.Errorf("too few followers have room: %w", syscall.ENOSPC)

// A diskQueue is the writes that Raft has asked for.
type diskQueue struct {
	unwritten atomic.Int64 // bytes, including those being written
	// shortfall is how much less than ampleRoomBytes fits on a majority.
	shortfall atomic.Int64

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
	if r := m.Leadership(); r != nil {
		queued += r.records.Queued()
		room, size := ampleRoomBytes-m.disk.shortfall.Load(), int64(recorded+bytes)
		if room == 0 || size > leastRoomBytes && queued+size > room {
			return false, errFollowersFull
		}
	}
	return queued > m.unwrittenLimit(), m.store.Writable(queued+int64(recorded), int64(bytes))
}

func (m *Member) unwrittenLimit() int64 { return min(maxUnwrittenBytes, m.engine.Memory.QueueBytes()) }

// takesEntries reports whether a follower is ready for more of the log. It needs mu.
func (m *Member) takesEntries() bool {
	return m.disk.unwritten.Load() <= m.unwrittenLimit() && m.keepsUp()
}

// awaitDiskRoom holds back a message until its entries fit, and reports false if ctx ends first.
// Raft's writes are stored in order, so one that waited for room would hold up every later vote.
func (m *Member) awaitDiskRoom(ctx context.Context, message *pb.Message) bool {
	if !slices.ContainsFunc(message.Entries, func(e *pb.Entry) bool { return len(e.Data) > 0 }) {
		return true
	}
	bytes := sizeOf([]*pb.Message{message}) + electionBytes
	for {
		err := m.store.Fits(m.disk.unwritten.Load() + bytes)
		if !vfs.IsFull(err) || message.GetTerm() < m.Status().Term { // Raft ignores a former term's entries.
			return true
		}
		if !engine.Sleep(ctx, roomRetry) {
			return false
		}
	}
}

func (m *Member) sign() byte {
	if m.store.Writable(0, 0) != nil {
		return signFull
	}
	if room := m.store.Room(); room < ampleRoomBytes {
		return signLittleRoom + byte(bits.Len64(uint64(room/leastRoomBytes/2)))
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
	m.disk.shortfall.Store(ampleRoomBytes - m.majorityRoom())
}

// majorityRoom is how much fits on a majority of the voters, with this one. It needs mu.
func (m *Member) majorityRoom() int64 {
	var rooms []int64 // of the voters that can be reached
	voters := 0
	for _, p := range m.status.Roster.Peers {
		if p.Learner {
			continue
		}
		voters++
		if latest, reachable := m.disk.signs[laneID{p.Address, false}]; reachable || p.ID == m.status.ID {
			rooms = append(rooms, min(roomOf(latest), roomOf(m.disk.signs[laneID{p.Address, true}])))
		}
	}
	if len(rooms) <= voters/2 {
		return ampleRoomBytes // It is not room that is lacking.
	}
	slices.Sort(rooms)
	return rooms[len(rooms)-1-voters/2]
}
