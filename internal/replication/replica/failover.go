package replica

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// A Handover says how a master is to change places with a replica.
type Handover struct {
	// To is the replica, or zero for the first that catches up.
	To config.HostPort
	// Timeout, unless zero, bounds the wait for that. Then it is called off or, with Force, done anyway.
	Timeout time.Duration
	Force   bool
}

// A failover pauses writes, waits for a replica to have them all, and then follows it with a PSYNC that promotes it.
type failover struct {
	Handover
	cancel context.CancelFunc
}

// Failover starts a Handover, for an Exclusive command.
func (n *Node) Failover(c *engine.Call, h Handover) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	target := slices.IndexFunc(n.replicas, h.names)
	switch {
	case n.failover != nil:
		return engine.Error("ERR FAILOVER already in progress.")
	case n.link != nil:
		return engine.Error("ERR FAILOVER is not valid when server is a replica.")
	case len(n.replicas) == 0:
		return engine.Error("ERR FAILOVER requires connected replicas.")
	case h.Force && (h.Timeout == 0 || h.To.Host == ""):
		return engine.Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")
	case target < 0:
		return engine.Error("ERR FAILOVER target HOST and PORT is not a replica.")
	case h.To.Host != "" && n.replicas[target].state != online:
		return engine.Error("ERR FAILOVER target replica is not online.")
	}
	ctx, cancel := context.WithCancel(context.Background())
	f := &failover{h, cancel}
	n.failover = f
	n.pauseStream(c)
	n.engine.Go(func(server context.Context) {
		defer context.AfterFunc(server, cancel)()
		n.runFailover(ctx, f)
	})
	return nil
}

func (h Handover) names(r *replica) bool {
	return h.To.Host == "" || h.To.Port == r.Address.Port && strings.EqualFold(h.To.Host, r.Address.Host)
}

func (n *Node) runFailover(ctx context.Context, f *failover) {
	patience := ctx
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	n.exclusively(func(*engine.Call) { n.here() }) // FAILOVER has ended, and its stream is whole.
	successor := f.To
	caughtUp := n.await(patience, func() bool {
		end := n.backlog.End()
		i := slices.IndexFunc(n.replicas, func(r *replica) bool {
			return f.names(r) && r.state == online && r.Address.Port != 0 && r.acked == end
		})
		if i >= 0 {
			successor = n.replicas[i].Address
		}
		return i >= 0
	})
	n.exclusively(func(c *engine.Call) {
		switch {
		case ctx.Err() != nil:
		case !caughtUp && !f.Force:
			n.abortFailover(c, "no replica caught up in time")
		case n.changeMaster(c, successor) != nil:
			n.abortFailover(c, "the replica's address cannot be followed")
		}
	})
}

// AbortFailover calls a Handover off, for an Exclusive command.
func (n *Node) AbortFailover(c *engine.Call) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.failover == nil {
		return engine.Error("ERR No failover in progress.")
	}
	n.abortFailover(c, "FAILOVER ABORT")
	return nil
}

func (n *Node) abortFailover(c *engine.Call, reason string) {
	n.engine.Log.Warn("the failover is called off", "reason", reason)
	if n.link != nil {
		_ = n.changeMaster(c, config.HostPort{}) // The setting always takes the empty address.
	}
	n.endFailover()
}

func (n *Node) endFailover() {
	n.failover.cancel()
	n.failover = nil
	n.reconcile()
}

// linkAccepted completes a failover once the successor has answered as a master.
func (n *Node) linkAccepted(l *link) {
	n.duringFailover(l, func(*engine.Call) { n.endFailover() })
}

func (n *Node) linkFailed(l *link) {
	n.duringFailover(l, func(c *engine.Call) { n.abortFailover(c, "the replica did not take over") })
}

func (n *Node) duringFailover(l *link, work func(*engine.Call)) {
	if n.conditions.Load().paused {
		n.exclusively(func(c *engine.Call) {
			if n.failover != nil && n.link == l {
				work(c)
			}
		})
	}
}
