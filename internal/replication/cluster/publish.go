package cluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

// Messages go straight from the member that was given them to each other member, as frames
// of PUBLISH and SPUBLISH commands. Each frame is answered by an empty one. As on Redis,
// a message arrives at most once, and those from one member arrive in order. One that follows
// a write, in its transaction, script or connection, leaves only once that is committed.

const (
	// maxUnsentBytes bounds the messages that wait for one member. Further ones are dropped.
	maxUnsentBytes = 32 << 20
	// queueIdleTime is how long an unused connection is kept.
	queueIdleTime = time.Minute
)

// outgoing holds the messages for other members.
type outgoing struct {
	mu        sync.Mutex
	byAddress map[string]*messageQueue
}

type messageQueue struct {
	wake chan struct{}
	// outgoing.mu guards these.
	unsent []byte
	after  *group.Leadership // whose writes so far must be committed before the messages leave
}

// Forward takes a PUBLISH to the other members of the cluster, and an SPUBLISH to those of the group.
func (n *Node) Forward(c *engine.Call) {
	if c.Session.Replaying() {
		return
	}
	var groups []slotmap.Roster
	if r := n.routes.Load(); c.Command.Name == "publish" && r.joined() {
		groups = r.Map.Groups
	}
	command := resp.AppendCommand(nil, []byte(c.Command.Name), c.Args[1], c.Args[2])
	switch leadership := n.member.Leadership(); {
	case leadership == nil && n.member.Leading(): // Whatever came before it is in doubt.
	case leadership != nil && c.Origin != engine.FromClient:
		c.BeforePushing(func() { n.forward(command, groups, leadership) })
	case leadership != nil && !leadership.Holds(c.Session.Position()):
		n.forward(command, groups, leadership)
	default:
		n.forward(command, groups, nil)
	}
}

// forward queues a command for the rest of this group, and for other groups.
func (n *Node) forward(command []byte, groups []slotmap.Roster, after *group.Leadership) {
	view := n.member.View()
	n.outgoing.mu.Lock()
	defer n.outgoing.mu.Unlock()
	for _, p := range view.Members {
		if p.ID != view.Self.ID {
			n.queue(p.Address, command, after)
		}
	}
	for _, r := range groups {
		if r.ID != view.Group {
			for _, m := range r.Members {
				n.queue(m.Address, command, after)
			}
		}
	}
}

func (n *Node) queue(address string, command []byte, after *group.Leadership) {
	q := n.outgoing.byAddress[address]
	if q == nil {
		q = &messageQueue{wake: make(chan struct{}, 1)}
		n.outgoing.byAddress[address] = q
		n.engine.Go(func(ctx context.Context) { n.sendQueued(ctx, address, q) })
	}
	if len(q.unsent) < maxUnsentBytes {
		q.unsent, q.after = append(q.unsent, command...), cmp.Or(q.after, after)
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// sendQueued sends a member its messages, until there have been none for a while.
func (n *Node) sendQueued(ctx context.Context, address string, q *messageQueue) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var conn *link.Conn
	for idle := false; !idle; {
		select {
		case <-ctx.Done():
			return
		case <-q.wake:
		case <-time.After(queueIdleTime):
			idle = true
		}
		n.outgoing.mu.Lock()
		frame, after := q.unsent, q.after
		q.after = nil
		if q.unsent, idle = nil, idle && len(frame) == 0; idle {
			delete(n.outgoing.byAddress, address)
		}
		n.outgoing.mu.Unlock()
		if after != nil && after.Barrier() != nil {
			continue
		}
		if len(frame) > 0 {
			conn = n.deliver(ctx, conn, address, frame)
			if conn == nil {
				engine.Sleep(ctx, tick)
			}
		}
	}
}

// deliver sends a frame, and returns the connection for the next, if there is one.
func (n *Node) deliver(ctx context.Context, conn *link.Conn, address string, frame []byte) *link.Conn {
	used, err := conn != nil, error(nil)
	if !used {
		if conn, err = n.member.Port.Dial(ctx, address, publishService); err != nil {
			return nil
		}
	}
	conn.SetTimeout(group.LeaderTimeout)
	if err = conn.WriteFrame(frame); err == nil {
		_, err = conn.ReadFrame(0)
	}
	if err == nil {
		return conn
	}
	conn.Close()
	if used && !errors.Is(err, os.ErrDeadlineExceeded) {
		return n.deliver(ctx, nil, address, frame) // The member has restarted since the last one.
	}
	return nil
}

func (n *Node) receiveMessages(ctx context.Context, from *link.Conn) {
	applier := apply.New(n.engine, apply.Options{})
	defer applier.Close()
	applier.SetLive(true)
	from.SetIdleTimeout(2 * queueIdleTime)
	for {
		frame, err := from.ReadFrame(n.maxFrameBytes())
		if err == nil {
			err = applier.Apply(ctx, frame)
		}
		if err == nil {
			err = from.WriteFrame(nil)
		}
		if err != nil {
			return
		}
	}
}
