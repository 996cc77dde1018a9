package consensus

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
)

// A Peer is one member of a group.
type Peer struct {
	// ID is drawn at random with each new data directory. A member that has lost
	// its files, and with them its votes, can therefore never pass for its old self.
	ID      uint64
	Address string // where clients reach it
	Learner bool   `json:",omitempty"` // it is catching up, and has no vote yet
}

// HexID is the id in the form of Redis's. Tools show only its first characters, so those are random too.
func (p Peer) HexID() string {
	digest := sha256.Sum256(binary.BigEndian.AppendUint64(nil, p.ID))
	return hex.EncodeToString(digest[:20])
}

// A Roster is the members of a group, oldest first. It is never changed, only replaced.
type Roster struct {
	Group string // drawn when the group is founded
	// Branch is drawn when a member goes on alone, whose log may then differ from what the group had committed.
	Branch uint64 `json:",omitempty"`
	// Index is the entry that made this roster. It is committed, but may be
	// beyond the log, as a snapshot comes with its sender's newest roster.
	Index uint64
	Peers []Peer
}

// History names the committed log, in the form of a replication id. The same name and offset mean the same data.
func (r *Roster) History() string {
	if r.Branch == 0 {
		return r.Group
	}
	return fmt.Sprintf("%.24s%016x", r.Group, r.Branch)
}

// ByID returns a member, or the zero Peer.
func (r *Roster) ByID(id uint64) Peer {
	if i := slices.IndexFunc(r.Peers, func(p Peer) bool { return p.ID == id }); i >= 0 {
		return r.Peers[i]
	}
	return Peer{}
}

// ByAddress returns the newest member at an address, or the zero Peer.
func (r *Roster) ByAddress(address string) Peer {
	for _, p := range slices.Backward(r.Peers) {
		if p.Address == address {
			return p
		}
	}
	return Peer{}
}

func (r *Roster) confState() *pb.ConfState {
	state := new(pb.ConfState)
	for _, p := range r.Peers {
		if p.Learner {
			state.Learners = append(state.Learners, p.ID)
		} else {
			state.Voters = append(state.Voters, p.ID)
		}
	}
	return state
}

// after returns the roster that the change in an entry makes.
func (r *Roster) after(change *pb.ConfChange, index uint64) *Roster {
	next := &Roster{Group: r.Group, Branch: r.Branch, Index: index, Peers: slices.Clone(r.Peers)}
	i := slices.IndexFunc(r.Peers, func(p Peer) bool { return p.ID == change.GetNodeId() })
	switch change.GetType() {
	case pb.ConfChangeAddLearnerNode:
		next.Peers = append(next.Peers, Peer{ID: change.GetNodeId(), Address: string(change.GetContext()), Learner: true})
	case pb.ConfChangeAddNode:
		next.Peers[i].Learner = false
	case pb.ConfChangeRemoveNode:
		next.Peers = slices.Delete(next.Peers, i, i+1)
	}
	return next
}
