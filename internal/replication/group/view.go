package group

import (
	"context"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
)

// A Peer is one member of a group.
type Peer = consensus.Peer

// A View is who is in the group and who leads it. It is never changed, only replaced.
type View struct {
	Group string // empty until the member has joined
	Term  uint64
	Self  Peer
	// Leader is the zero Peer while none is known. LastLeader then is the one before.
	Leader, LastLeader Peer
	Members            []Peer

	standings map[uint64]Standing
}

// View returns the member's view. It stands still for a command inside the gate.
func (m *Member) View() *View { return m.view.Load() }

// OnView registers work for each new view. It runs with the gate held exclusively. Call it before Start.
func (m *Member) OnView(work func(c *engine.Call, old, next *View)) {
	m.onView = append(m.onView, work)
}

func (m *Member) nextView(old *View) *View {
	s := m.Status()
	v := &View{Group: s.Roster.Group, Term: s.Term, Self: s.Roster.ByID(s.ID), Members: s.Roster.Peers, LastLeader: old.LastLeader,
		standings: m.standings.all()}
	if v.Self.ID == 0 { // It has not joined, or has been removed.
		v.Self = Peer{ID: s.ID, Address: m.plan.self}
	} else if v.Leader = s.Roster.ByID(s.Leader); v.Leader.ID != 0 {
		v.LastLeader = v.Leader
	}
	return v
}

func (m *Member) keepView(ctx context.Context) {
	for m.viewChanged.wait(ctx) {
		m.engine.System(engine.WholeKeyspace, m.announce)
	}
}

// announce brings the view up to date, and lets the commands that waited for a change try again.
func (m *Member) announce(c *engine.Call) {
	old := m.View()
	next := m.nextView(old)
	m.view.Store(next)
	m.engine.Follower.Store(!m.Leading())
	if next.Leader.ID == next.Self.ID {
		m.forwarder.Follow("", true)
	} else {
		m.forwarder.Follow(next.Leader.Address, false)
	}
	m.logChanges(old, next)
	for _, work := range m.onView {
		work(c, old, next)
	}
	m.engine.ResumePostponed()
}

func (m *Member) logChanges(old, next *View) {
	log := m.engine.Log
	if next.Leader != old.Leader && next.Leader.ID != 0 {
		log.Info("the group has a leader", "address", next.Leader.Address, "term", next.Term)
	} else if next.Leader != old.Leader {
		log.Warn("the group has no leader", "term", next.Term)
	}
	if len(next.Members) != len(old.Members) {
		log.Info("the group's members have changed", "members", addressesOf(next.Members))
	}
}

func addressesOf(peers []Peer) (addresses []string) {
	for _, p := range peers {
		addresses = append(addresses, p.Address)
	}
	return addresses
}
