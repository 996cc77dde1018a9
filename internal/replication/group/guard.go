package group

import (
	"github.com/redstartdb/redstart/internal/engine"
)

// ErrNoLeader is the reply of a member that cannot serve a command, and knows of none that could.
const ErrNoLeader engine.Error = "CLUSTERDOWN The group has no leader: an election is under way, or too few members are reachable"

const (
	errReadOnly   engine.Error = "READONLY You can't write against a read only replica."
	errCatchingUp engine.Error = "LOADING This member is catching up with its group"
)

// usesData reports whether a command may read or change keys.
func usesData(c *engine.Call) bool {
	switch {
	case c.Flags.Has(engine.Write | engine.ReadOnly):
		return true
	case c.Flags.Has(engine.PubSub):
		return false
	}
	return c.Flags.Has(engine.MayReplicate) || len(c.KeyIndexes()) > 0 || c.Command.Name == "exec" && !c.Flags.Has(engine.Stale)
}

// guard admits the commands that the member can answer correctly.
func (m *Member) guard(c *engine.Call) error {
	uses := usesData(c)
	if m.handingOver.Load() && (uses || c.Flags.Has(engine.MayReplicate)) && c.CanBlock() {
		return engine.ErrDelayed
	}
	if !uses {
		return nil
	}
	r := m.Leadership()
	if r == nil {
		return m.guardFollower(c)
	}
	// Even a read waits for a round that starts after it arrived, as another member may lead by now.
	c.Session.Reveal(r.records.Upcoming())
	return nil
}

func (m *Member) guardFollower(c *engine.Call) error {
	view, write := m.View(), c.Flags.Has(engine.Write)
	changingRole := view.Leader.ID == view.Self.ID || m.Leading()
	switch {
	case changingRole && c.CanBlock():
		return engine.ErrDelayed
	case changingRole:
		return ErrNoLeader
	case !write && c.Session.ReadsFollower && m.current.Load():
		return nil
	case view.Leader.ID == 0:
		return ErrNoLeader
	case write:
		return errReadOnly
	case c.Session.ReadsFollower:
		return errCatchingUp
	}
	return engine.Errorf("READONLY This member is a follower: read from the leader at %s, or send READONLY first.", view.Leader.Address)
}
