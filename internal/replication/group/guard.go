package group

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/tracking"
	"github.com/redstartdb/redstart/internal/replication/group/forward"
)

// ErrNoLeader is the reply of a member that cannot serve a command, and knows of none that could.
const ErrNoLeader engine.Error = "CLUSTERDOWN The group has no leader: an election is under way, or too few members are reachable"

const (
	errReadOnly   engine.Error = "READONLY You can't write against a read only replica."
	errCatchingUp engine.Error = "LOADING This member is catching up with its group"
	errConnection engine.Error = "ERR On a follower, a transaction cannot both write and have a command about its connection"

	// patientTimeouts is for how many election timeouts clients wait for a leader. That allows for three elections.
	patientTimeouts = 8
)

// openForwarding lets the member forward commands, and run those that others forward.
func (m *Member) openForwarding() {
	m.forwarder = forward.New(forward.Options{Engine: m.engine, Port: m.Port, Period: m.timeout, Patience: patientTimeouts * m.timeout, Applied: m.applied.Load})
	host := &forward.Host{Engine: m.engine, Period: m.timeout, Committed: m.committed.Load, ReadIndex: m.readIndex, Deposed: errUnblocked}
	m.Port.Handle(forward.Service, host.Serve)
}

// readIndex returns an entry that holds all that has been acknowledged, or zero if the member does not lead.
func (m *Member) readIndex() uint64 {
	if r := m.Leadership(); r == nil || r.Barrier() != nil {
		return 0
	}
	return m.committed.Load()
}

// Forwards reports whether a follower takes every command: it reaches the leader, or has not waited long for one.
func (m *Member) Forwards() bool { return !m.forwarder.GaveUp() }

// guard admits the commands that the member can answer correctly, and sends the others to the leader.
func (m *Member) guard(c *engine.Call) error {
	r, uses := m.Leadership(), usesData(c)
	if guest, forwarded := c.Session.Link.(*forward.Guest); forwarded && c.Origin == engine.FromClient {
		if r == nil || m.handingOver.Load() {
			return guest.TurnDown()
		}
		if err := guest.Admit(c, m.routeOf(c)); err != nil {
			return err
		}
	} else if m.handingOver.Load() && (uses || c.Flags.Has(engine.MayReplicate)) && c.CanBlock() {
		return engine.ErrDelayed
	}
	if r == nil {
		return m.guardFollower(c, uses)
	}
	if uses { // Even a read waits for a round that starts after it arrived, as another member may lead by now.
		c.Session.Reveal(r.records.Upcoming())
	}
	return nil
}

func (m *Member) guardFollower(c *engine.Call, uses bool) error {
	s := c.Session
	queued, _ := s.Queued()
	switch {
	case !c.CanBlock() || s.Parked():
		return m.guardWithoutWaiting(c, uses)
	case s.Subscribed && !s.RESP3(), s.TransactionFailed(), queued >= 0 && c.Command.Name != "exec":
		return nil // It will be refused, or only queued.
	}
	route := m.routeOf(c)
	if route == forward.Read && s.HasWatches() && !tracking.StateOf(s).TracksReads() {
		route = forward.Leader
	}
	switch {
	case route < forward.Read && readsUsers(c):
		return m.awaitUsers(c)
	case route < forward.Read:
		return nil
	case m.Leading(): // It is about to step down.
		return engine.ErrDelayed
	case route == forward.Leader && queuesOwnConnection(s):
		return errConnection
	}
	err := forward.ErrBehind
	if route == forward.Read {
		err = m.awaitData(c)
	}
	if err == forward.ErrBehind {
		if route == forward.Read && queuesOwnConnection(s) {
			return errCatchingUp
		}
		err = m.forwarder.Forward(c, route)
	}
	if err == forward.ErrNoUplink {
		return m.awaitLeader(c)
	}
	return err
}

// awaitData returns nil once the member's own data will do for a read.
func (m *Member) awaitData(c *engine.Call) error {
	s := c.Session
	switch stale := s.ReadsFollower && !s.HasWatches(); {
	case !m.current.Load() && !m.forwarder.Connected():
		return forward.ErrNoUplink
	case !m.current.Load():
		return forward.ErrBehind
	case stale:
		return m.forwarder.AwaitOwnWrites(c)
	case m.outOfRoom.Load() || m.store.Writable(0, 0) != nil:
		return forward.ErrBehind
	}
	return m.forwarder.AwaitReadIndex(c)
}

// awaitUsers has a login see the latest change of users if it can. Without a leader the operator must still get in.
func (m *Member) awaitUsers(c *engine.Call) error {
	if _, busy := m.engine.Keyspace.Gate.Busy(); busy != nil {
		return nil
	}
	if err := m.forwarder.AwaitReadIndex(c); err == engine.ErrDelayed {
		return err
	}
	return nil
}

func (m *Member) awaitLeader(c *engine.Call) error {
	switch view := m.View(); {
	case view.Group == "": // It has yet to join.
		return ErrNoLeader
	case !m.forwarder.GaveUp():
		return m.forwarder.AwaitLeader(c)
	case view.Leader.ID == 0 || view.Leader.ID == view.Self.ID:
		return ErrNoLeader
	default:
		return engine.Errorf("READONLY This member is a follower, and cannot forward commands to its leader at %s.", view.Leader.Address)
	}
}

// guardWithoutWaiting is for the commands of a script that has been admitted, and for others that cannot be forwarded.
func (m *Member) guardWithoutWaiting(c *engine.Call, uses bool) error {
	switch {
	case !uses:
		return nil
	case m.Leading():
		return ErrNoLeader
	case c.Flags.Has(engine.Write) || changesUsers(c):
		return errReadOnly
	case !m.current.Load():
		return errCatchingUp
	case c.Session.ReadsFollower:
		return nil
	}
	return errReadOnly
}
