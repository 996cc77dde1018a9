package cluster

import (
	"context"
	"strconv"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group"
)

// maxHold is how long a handover may keep commands waiting. After that they are refused until it ends.
const maxHold = 2 * time.Second

const (
	errCrossSlot engine.RoutingError = "CROSSSLOT Keys in request don't hash to the same slot"
	errNotServed engine.RoutingError = "CLUSTERDOWN Hash slot not served"
	errHeld      engine.RoutingError = "TRYAGAIN The slot is being handed over to another group"
	errNoFlush   engine.RoutingError = "TRYAGAIN A group cannot be flushed while slots move from or to it"
	errNonLocal  engine.Error        = "ERR Script attempted to access a non local key in a cluster node"
)

// moved writes the address as cluster clients expect it, which is without brackets around IPv6.
func moved(settings *config.Settings, s int, to group.Contact) error {
	return engine.RoutingError("MOVED " + strconv.Itoa(s) + " " + to.Endpoint(settings) + ":" + strconv.Itoa(to.Port))
}

// A demand is what a command or transaction needs of the cluster.
type demand struct {
	slot                               int
	hasSlot, crosses, hasKeys, flushes bool
}

func (d *demand) add(cmd *engine.Command, args [][]byte, keys []int) {
	if len(keys) == 0 {
		d.flushes = d.flushes || cmd.Name == "flushall" || cmd.Name == "flushdb"
		return
	}
	d.hasKeys = d.hasKeys || !cmd.Flags.Has(engine.PubSub)
	for _, i := range keys {
		s := slot.Of(args[i])
		d.crosses = d.crosses || d.hasSlot && s != d.slot
		d.slot, d.hasSlot = s, true
	}
}

// guard admits the commands whose keys are here. EXEC is judged by all that it will run, as slots may have moved since.
func (n *Node) guard(c *engine.Call) error {
	var d demand
	if c.Command.Name == "exec" {
		c.Session.EachQueued(d.add)
	} else {
		d.add(c.Command, c.Args, c.KeyIndexes())
	}
	r, inScript := n.routes.Load(), c.Origin == engine.FromScript
	switch {
	case d.flushes && r.inMove():
		return errNoFlush
	case !d.hasSlot:
		return nil
	case d.crosses && inScript:
		return engine.Errorf("ERR Command '%s' in script attempted to access keys that don't hash to the same slot", c.Command.FullName)
	case d.crosses:
		return errCrossSlot
	case inScript && (!r.owns(d.slot) || d.hasKeys && r.holds(d.slot)):
		return errNonLocal
	case d.hasKeys && r.holds(d.slot):
		if c.CanBlock() && time.Now().Before(r.holdUntil) {
			return engine.ErrDelayed
		}
		return errHeld
	case !r.owns(d.slot):
		return r.redirect(c.Settings, d.slot)
	case inScript || !d.hasKeys || n.member.Leading():
		return nil
	case c.Session.ReadsFollower && !c.Flags.Has(engine.Write), !c.Session.ReadsFollower && n.member.Forwards():
		return nil
	}
	// The client has taken this member for a replica, or may reach a leader that the member cannot.
	if view := n.member.View(); view.Leader.ID != 0 && view.Leader.ID != view.Self.ID {
		return moved(c.Settings, d.slot, view.Standing(view.Leader).Contact)
	}
	return nil // The group's own guard knows what to do without a leader.
}

// endHold gives the commands that still wait for a handover their error.
func (n *Node) endHold(ctx context.Context) {
	if engine.Sleep(ctx, maxHold) && n.routes.Load().holding {
		n.engine.System(engine.WholeKeyspace, func(*engine.Call) { n.engine.ResumePostponed() })
	}
}
