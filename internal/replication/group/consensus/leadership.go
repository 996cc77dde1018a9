package consensus

import (
	"encoding/binary"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// A Leadership is a stretch of one term in which the host executes commands ahead of
// the log. The host numbers its replies with rising positions, and submits a round
// for all of them up to one. They may leave once a majority has answered that round
// in this term: that commits what they wrote or saw, and shows that no other
// member had taken over when their requests arrived.
//
// It belongs to its Node's goroutine.
type Leadership struct {
	// Safe is the position up to which replies may leave.
	Safe uint64
	// Index is the last entry whose effects the host's data holds.
	Index uint64
	// Over means that no more rounds will be answered. The outcome of the others is unknown.
	Over bool

	term      uint64
	rounds    []round
	confirmed uint64 // the position of the last round without effects that a majority has answered
	dropped   bool   // some effects never reached the log
}

type round struct {
	position uint64
	index    uint64 // where its effects end; zero if it has none
}

// Pending is the number of rounds that await an answer.
func (r *Leadership) Pending() int { return len(r.rounds) }

// Committed reports whether all effects that were submitted are. If not, the
// host's data is ahead of the log, and must be rebuilt once the Leadership is over.
func (r *Leadership) Committed() bool {
	return !r.dropped && !slices.ContainsFunc(r.rounds, func(r round) bool { return r.index != 0 })
}

// Claim starts a Leadership whose positions are beyond a given one. It returns nil unless the member
// leads, and the host has applied the whole log, which then ends with an entry of this term.
func (n *Node) Claim(applied, position uint64) *Leadership {
	if s := &n.status; n.leadership != nil || s.Leader != s.ID || applied != s.Last || s.Applicable != s.Last {
		return nil
	}
	n.leadership, n.changing = &Leadership{Safe: position, Index: applied, term: n.status.Term}, 0
	return n.leadership
}

// Submit starts a round. The effects, which may be none, then belong to the Node.
func (n *Node) Submit(r *Leadership, position uint64, effects []byte) {
	switch {
	case r.Over:
		r.dropped = r.dropped || len(effects) > 0
	case len(effects) == 0:
		r.rounds = append(r.rounds, round{position: position})
		n.confirm(position)
	default:
		n.proposeEffects(position, cutIntoPieces(effects))
	}
	n.advance()
}

func (n *Node) proposeEffects(position uint64, pieces []*pb.Entry) {
	r := n.leadership
	if n.raft.Step(&pb.Message{Type: pb.MsgProp.Enum(), From: new(n.status.ID), Entries: pieces}) != nil {
		r.dropped = true
		n.endLeadership()
		return
	}
	r.Index = n.status.Last + uint64(len(pieces))
	r.rounds = append(r.rounds, round{position, r.Index})
}

func (n *Node) confirm(position uint64) {
	n.raft.ReadIndex(binary.LittleEndian.AppendUint64(nil, position))
}

func (n *Node) endLeadership() { n.leadership.Over, n.leadership = true, nil }

// settle notes the rounds that have been answered.
func (n *Node) settle(confirmations []raft.ReadState) {
	r := n.leadership
	if r == nil {
		return
	}
	if n.status.Leader != n.status.ID || n.status.Term != r.term {
		n.endLeadership() // Whatever is committed from now on may be another leader's.
		return
	}
	for _, c := range confirmations {
		r.confirmed = max(r.confirmed, binary.LittleEndian.Uint64(c.RequestCtx))
	}
	answered := 0
	for i, round := range r.rounds {
		if round.index > n.status.Commit {
			break
		}
		if round.index != 0 || round.position <= r.confirmed {
			answered, r.Safe = i+1, round.position
		}
	}
	r.rounds = slices.Delete(r.rounds, 0, answered)
}
