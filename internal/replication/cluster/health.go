package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
)

// A group's leader says in the map which of its members are down. A group without
// a leader says nothing, so each member also calls the others' leaders, one at a time.

// probeInterval is the least time between two calls to one group.
const probeInterval = time.Second

// unanswered holds the addresses of the leaders that did not answer the latest call.
type unanswered struct{ sync.Map }

func (u *unanswered) has(address string) bool {
	_, found := u.Load(address)
	return found
}

func (n *Node) probeLeaders(ctx context.Context) {
	for engine.Sleep(ctx, probeInterval) {
		s := n.routes.Load().state
		if s.Map == nil {
			continue
		}
		leaders := map[any]bool{}
		for _, r := range s.Map.Groups {
			if r.ID != s.Group && engine.Sleep(ctx, tick) {
				leader := r.Addresses()[0]
				leaders[leader] = true
				if n.member.InService(ctx, leader) {
					n.unanswered.Delete(leader)
				} else {
					n.unanswered.Store(leader, true)
				}
			}
		}
		for address := range n.unanswered.Range {
			if !leaders[address] {
				n.unanswered.Delete(address)
			}
		}
	}
}

// isDown reports whether a member of a group is known to be out of service.
func (n *Node) isDown(r slotmap.Roster, m slotmap.Member) bool {
	if view := n.member.View(); r.ID == view.Group {
		return m.Down || m.Address == r.Leader && view.Leader.ID == 0 && m.Address != view.Self.Address
	}
	return m.Down || n.unanswered.has(m.Address)
}
