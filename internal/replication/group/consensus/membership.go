package consensus

import (
	"errors"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"
)

// The reasons to refuse a change of members or of leader.
var (
	ErrChanging     = errors.New("another change of members is under way")
	ErrMember       = errors.New("it is a member already")
	ErrNoMember     = errors.New("it is not a member")
	ErrRemoveLeader = errors.New("it is the leader; hand over first")
	ErrNoMajority   = errors.New("too few of the other members are reachable")
	ErrNoSuccessor  = errors.New("no such member is reachable and has a vote")
)

// promotionLag is how many entries a learner may be behind when it gets its vote.
const promotionLag = 64

// A Follower is another member, as the leader sees it.
type Follower struct {
	Peer
	Match     uint64 // it has synced the log up to here
	Reachable bool
}

// Followers returns the other members, or nil if this one does not lead.
func (n *Node) Followers() (followers []Follower) {
	if n.status.Leader != n.status.ID {
		return nil
	}
	match := map[uint64]uint64{}
	n.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { match[id] = p.Match })
	for _, p := range n.status.Roster.Peers {
		if at, heard := n.heardAt[p.ID]; p.ID != n.status.ID {
			followers = append(followers, Follower{p, match[p.ID], heard && n.ticks-at < ElectionTicks})
		}
	}
	return followers
}

// Add proposes a member. It joins as a learner, and gets its vote when it has
// caught up. An older member at the same address is then known to be gone, and is removed.
func (n *Node) Add(id uint64, address string) error {
	if n.status.Roster.ByID(id).ID != 0 {
		return ErrMember
	}
	return n.propose(pb.ConfChangeAddLearnerNode, Peer{ID: id, Address: address})
}

// Remove proposes to remove a member, unless the rest could not go on.
func (n *Node) Remove(id uint64) error {
	voters, reachable := 1, 1
	for _, f := range n.Followers() {
		if !f.Learner && f.ID != id {
			if voters++; f.Reachable {
				reachable++
			}
		}
	}
	switch {
	case n.leadership == nil:
		return ErrNotLeader
	case n.status.Roster.ByID(id).ID == 0:
		return ErrNoMember
	case id == n.status.ID:
		return ErrRemoveLeader
	case reachable <= voters/2:
		return ErrNoMajority
	}
	return n.propose(pb.ConfChangeRemoveNode, Peer{ID: id})
}

func (n *Node) propose(kind pb.ConfChangeType, p Peer) error {
	switch {
	case n.leadership == nil:
		return ErrNotLeader
	case n.changing > n.status.Applicable:
		return ErrChanging
	case n.raft.ProposeConfChange(&pb.ConfChange{Type: kind.Enum(), NodeId: &p.ID, Context: []byte(p.Address)}) != nil:
		return ErrNotLeader // It is handing over.
	}
	n.changing = n.status.Last + 1
	n.advance()
	return nil
}

// tendRoster finishes what Add began. A step that is refused is tried again at the next tick.
func (n *Node) tendRoster() {
	roster := n.status.Roster
	if n.leadership == nil || !slices.ContainsFunc(roster.Peers, func(p Peer) bool { return p.Learner }) {
		return
	}
	followers := n.Followers()
	for _, f := range followers {
		if roster.ByAddress(f.Address).ID != f.ID {
			_ = n.Remove(f.ID)
			return
		}
	}
	for _, f := range followers {
		if f.Learner && f.Reachable && f.Match > 0 && f.Match+promotionLag >= n.status.Commit {
			_ = n.propose(pb.ConfChangeAddNode, f.Peer)
			return
		}
	}
}

// applyChange saves the new roster before anything can depend on it.
func (n *Node) applyChange(e *pb.Entry) error {
	change := new(pb.ConfChange)
	if err := proto.Unmarshal(e.Data, change); err != nil {
		return err
	}
	roster := n.status.Roster.after(change, e.GetIndex())
	err := n.store.save(func(next *state) { next.Roster, next.Commit = roster, max(next.Commit, roster.Index) })
	if err != nil {
		return err
	}
	n.status.Roster = roster
	n.raft.ApplyConfChange(change)
	if r := n.leadership; r != nil && len(r.rounds) > 0 {
		n.confirm(r.rounds[len(r.rounds)-1].position) // The answer that it awaits may be a former member's.
	}
	return nil
}

// HandOver asks a member to take over or, if id is zero, the one that is furthest.
// Effects that are submitted meanwhile end the Leadership.
func (n *Node) HandOver(id uint64) error {
	if n.status.Leader != n.status.ID {
		return ErrNotLeader
	}
	var successor Follower
	for _, f := range n.Followers() {
		if !f.Learner && f.Reachable && (id == 0 || id == f.ID) && f.Match >= successor.Match {
			successor = f
		}
	}
	if successor.ID == 0 {
		return ErrNoSuccessor
	}
	n.raft.TransferLeader(successor.ID)
	n.advance()
	return nil
}
