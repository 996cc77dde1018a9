package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

var (
	errHandingOver    = errors.New("a handover is under way")
	errHandOverFailed = errors.New("no other member took over in time")
)

// Followers returns the other members, or nil if this one does not lead.
func (m *Member) Followers() []consensus.Follower {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.node.Followers()
}

// Await returns once done says so, or reports false if ctx ended first. It is asked again whenever the log moves.
func (m *Member) Await(ctx context.Context, done func(consensus.Status, []consensus.Follower) bool) bool {
	return m.await(ctx, func() bool { return done(m.status, m.node.Followers()) })
}

// Add makes the empty server at an address a member. It gets its vote when it has caught up.
func (m *Member) Add(ctx context.Context, address string) error {
	host, _, err := link.SplitAddress(address)
	switch {
	case err != nil:
		return err
	case m.Leadership() == nil:
		return ErrNotLeader
	case m.plan.security == nil && !isLoopback(host):
		return errors.New("a member off loopback needs group-secret or group-tls")
	}
	g, err := m.greet(ctx, address)
	switch {
	case err != nil:
		return err
	case m.Status().Roster.ByID(g.ID).ID != 0:
		return consensus.ErrMember
	case g.Joined || g.HasData:
		return fmt.Errorf("%s has data of its own: empty its directory first", address)
	}
	return m.changeMembers(ctx, func(n *consensus.Node) error { return n.Add(g.ID, address) })
}

// Remove takes the member at an address out of the group.
func (m *Member) Remove(ctx context.Context, address string) error {
	return m.changeMembers(ctx, func(n *consensus.Node) error { return n.Remove(n.Status().Roster.ByAddress(address).ID) })
}

// changeMembers proposes a change once any other is over, and waits until it is in force.
func (m *Member) changeMembers(ctx context.Context, propose func(*consensus.Node) error) error {
	r, err := m.Leadership(), ErrNotLeader
	if r == nil {
		return err
	}
	var index uint64
	m.await(ctx, func() bool {
		if err = propose(m.node); err == nil {
			m.proceed()
			index = m.status.Last
		}
		return !errors.Is(err, consensus.ErrChanging)
	})
	if err != nil {
		return err
	}
	if !m.await(ctx, func() bool { return r.over.Load() || m.status.Applicable >= index }) || r.over.Load() {
		return ErrOutcomeUnknown
	}
	m.engine.System(engine.WholeKeyspace, m.announce)
	return nil
}

// HandOver makes the member at an address the leader or, if that is empty, the one that is furthest.
// Commands wait meanwhile, so that none is left with an unknown outcome.
func (m *Member) HandOver(ctx context.Context, address string) error {
	r, successor := m.Leadership(), m.Status().Roster.ByAddress(address)
	switch {
	case r == nil:
		return ErrNotLeader
	case address != "" && successor.ID == 0:
		return consensus.ErrNoMember
	case address == m.plan.self:
		return nil
	case !m.handingOver.CompareAndSwap(false, true):
		return errHandingOver
	}
	defer m.engine.HoldExpiry()()
	defer m.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		m.handingOver.Store(false)
		m.announce(c)
	})
	m.engine.System(engine.WholeKeyspace, func(*engine.Call) {}) // The commands that are running end.
	if err := r.Barrier(); err != nil {
		return err
	}
	if err := m.try(func(n *consensus.Node) error { return n.HandOver(successor.ID) }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*m.timeout)
	defer cancel()
	if !m.await(ctx, func() bool { return m.status.Leader != 0 && m.status.Leader != m.status.ID }) {
		return errHandOverFailed
	}
	return nil
}

// Resign hands over before a shutdown. It waits only briefly, as a script may never give up the gate.
func (m *Member) Resign(ctx context.Context) {
	if m.Leadership() == nil || len(m.View().Members) == 1 {
		return
	}
	ctx, done := context.WithTimeout(ctx, silentTimeouts*m.timeout)
	defer done()
	m.engine.Go(func(context.Context) {
		defer done()
		if err := m.HandOver(ctx, ""); err != nil {
			m.engine.Log.Warn("cannot hand over before shutting down", "error", err)
		}
	})
	<-ctx.Done()
}
