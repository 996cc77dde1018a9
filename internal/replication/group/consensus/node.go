package consensus

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/redstartdb/redstart/internal/storage/journal"
)

// ElectionTicks is the silence after which a follower may campaign. It waits up to twice as long.
const ElectionTicks = 25

const (
	heartbeatTicks   = 3
	inflightMessages = 128
	inflightBytes    = 16 << 20
	// Raft reads committed entries a message at a time. After this many, other work gets its turn.
	appliesAtOnce = 16
)

// ErrNotLeader refuses what only a leader in its Leadership can do. Nothing has happened.
var ErrNotLeader = errors.New("this member is not the leader")

// Status is what a member knows of its group.
type Status struct {
	ID, Term uint64
	Leader   uint64 // zero if none is known
	Roster   *Roster
	// Last is the end of the log, Commit how far that is committed, and Applicable how far it is also in the Store.
	Last, Commit, Applicable uint64
}

// Output is the work that a Node has for its host.
type Output struct {
	// Messages are for other members, and may be lost. A MsgSnap needs its file sent along, and ReportSnapshot.
	Messages []*pb.Message
	// Writes are for Store.Write, and then for Written, in order.
	Writes []*pb.Message
	// Err means that the Store has failed, and the member must stop.
	Err error
}

// A Node is one member's part in the protocol. It is for one goroutine at a time.
type Node struct {
	store   *Store
	log     *slog.Logger
	raft    *raft.RawNode
	status  Status
	output  Output
	applies []*pb.Message

	ticks      uint64
	heardAt    map[uint64]uint64 // the tick of each member's last message
	leadership *Leadership
	changing   uint64 // the latest change of membership proposed in this leadership
	restored   uint64 // the file of the last snapshot that Raft accepted
}

// NewNode returns the Node of a Store. One that has not joined a group waits for a leader's snapshot, or for Found.
func NewNode(store *Store, log *slog.Logger) (*Node, error) {
	n := &Node{store: store, log: log, heardAt: map[uint64]uint64{}}
	return n, n.start()
}

func (n *Node) start() (err error) {
	saved := n.store.current()
	last, _ := n.store.LastIndex()
	if saved.Commit > last {
		return fmt.Errorf("the log in %s ends at entry %d, but entry %d was committed", n.store.dir, last, saved.Commit)
	}
	n.status = Status{ID: saved.ID, Term: saved.Term, Roster: saved.Roster,
		Last: last, Commit: max(saved.Commit, saved.Snapshot.Index), Applicable: saved.Snapshot.Index}
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID: saved.ID, Storage: n.store, Applied: saved.Snapshot.Index, Logger: raftLogger{n.log},
		ElectionTick: ElectionTicks, HeartbeatTick: heartbeatTicks,
		MaxSizePerMsg: uint64(pieceBytes), MaxInflightMsgs: inflightMessages, MaxInflightBytes: inflightBytes,
		AsyncStorageWrites: true, CheckQuorum: true, PreVote: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
	})
	if err == nil {
		n.advance()
	}
	return err
}

// Found starts a group whose data is the draft. The other members get it as a snapshot.
func (n *Node) Found(group string, peers []Peer, draft Snapshot) error {
	if n.status.Term > 0 {
		n.store.Discard(draft)
		return errors.New("a group has already claimed this member")
	}
	draft.Point = journal.Point{Index: 1, Term: 1}
	if err := n.store.install(manifest{draft, &Roster{Group: group, Index: 1, Peers: peers}}); err != nil {
		return err
	}
	if err := n.start(); err != nil {
		return err
	}
	defer n.advance()
	return n.raft.Campaign()
}

// Status returns what the member knows now.
func (n *Node) Status() Status { return n.status }

// TakeOutput returns the work that has come up since the last call.
func (n *Node) TakeOutput() Output {
	output := n.output
	n.output = Output{Err: output.Err}
	return output
}

// Tick moves time on.
func (n *Node) Tick() {
	n.ticks++
	n.raft.Tick()
	n.advance()
	n.tendRoster()
}

// Step takes a message from another member. It ignores one that is meant for somebody else.
func (n *Node) Step(m *pb.Message) {
	if m.GetType() != pb.MsgSnap {
		n.step(m)
	}
}

func (n *Node) step(m *pb.Message) {
	if m.GetTo() == n.status.ID && m.GetTerm() != 0 && !raft.IsLocalMsg(m.GetType()) {
		if m.GetType() == pb.MsgHeartbeat && m.GetTerm() >= n.status.Term && m.GetCommit() > n.status.Last {
			n.output.Err = ErrOldCopy // A heartbeat commits only what the member has acknowledged.
			return
		}
		n.heardAt[m.GetFrom()] = n.ticks
		_ = n.raft.Step(m) // It refuses answers from former members.
		n.advance()
	}
}

// StepSnapshot takes a MsgSnap, and the draft into which its file has been received.
func (n *Node) StepSnapshot(offer *pb.Message, draft Snapshot) {
	if m, err := parseManifest(offer.Snapshot); err == nil && m.Snapshot.Bytes == draft.Bytes {
		m.Snapshot.File = draft.File
		if m.Roster.Index < n.status.Roster.Index {
			m.Roster = n.status.Roster
		}
		offer = proto.CloneOf(offer)
		offer.Snapshot = m.message()
		n.step(offer)
	}
	if n.restored != draft.File {
		n.store.Discard(draft)
	}
}

// ReportSnapshot says whether a MsgSnap and its file have arrived.
func (n *Node) ReportSnapshot(to uint64, arrived bool) {
	status := raft.SnapshotFailure
	if arrived {
		status = raft.SnapshotFinish
	}
	n.raft.ReportSnapshot(to, status)
	n.advance()
}

// ReportUnreachable says that a message was not delivered.
func (n *Node) ReportUnreachable(to uint64) {
	n.raft.ReportUnreachable(to)
	n.advance()
}

// Written says that the Store has made writes durable.
func (n *Node) Written(writes []*pb.Message) {
	for _, w := range writes {
		n.status.Applicable = max(n.status.Applicable, w.GetSnapshot().GetMetadata().GetIndex())
		n.respond(w)
	}
	n.advance()
}

func (n *Node) respond(done *pb.Message) {
	for _, m := range done.Responses {
		if m.GetTo() == n.status.ID {
			_ = n.raft.Step(m) // It refuses the answers of a member that has been removed.
		} else {
			n.output.Messages = append(n.output.Messages, m)
		}
	}
}

// advance collects what Raft has to say.
func (n *Node) advance() {
	for applied := 0; n.output.Err == nil; applied++ {
		for n.raft.HasReady() {
			n.take(n.raft.Ready())
		}
		if len(n.applies) == 0 || applied == appliesAtOnce {
			return
		}
		n.output.Err = n.apply(n.applies[0])
		n.applies = slices.Delete(n.applies, 0, 1)
	}
}

func (n *Node) take(ready raft.Ready) {
	if ready.SoftState != nil {
		n.status.Leader = ready.Lead
	}
	if ready.HardState != nil {
		n.status.Term, n.status.Commit = ready.GetTerm(), ready.GetCommit()
	}
	if ready.Snapshot != nil {
		m, _ := parseManifest(ready.Snapshot) // StepSnapshot made it.
		n.status.Roster, n.status.Last, n.restored = m.Roster, m.Snapshot.Index, m.Snapshot.File
	}
	if len(ready.Entries) > 0 {
		n.status.Last = ready.Entries[len(ready.Entries)-1].GetIndex()
	}
	n.settle(ready.ReadStates)
	for _, m := range ready.Messages {
		switch m.GetTo() {
		case raft.LocalAppendThread:
			n.output.Writes = append(n.output.Writes, m)
		case raft.LocalApplyThread:
			n.applies = append(n.applies, m)
		default:
			n.output.Messages = append(n.output.Messages, m)
		}
	}
}

// apply passes committed entries, and acts on those that change the roster.
func (n *Node) apply(committed *pb.Message) error {
	for _, e := range committed.Entries {
		if e.GetType() == pb.EntryConfChange && e.GetIndex() > n.status.Roster.Index {
			if err := n.applyChange(e); err != nil {
				return err
			}
		}
		n.status.Applicable = max(n.status.Applicable, e.GetIndex())
	}
	n.respond(committed)
	return nil
}
