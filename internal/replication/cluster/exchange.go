package cluster

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
)

// pollInterval is how often a group without slots asks the director for news. It may have been removed, and then is told none.
const pollInterval = time.Second

// membersOf returns where to ask for a group's leader.
func (n *Node) membersOf(m *slotmap.Map, id string) []string {
	if own := n.ownRoster(); own.ID == id {
		return own.Addresses()
	}
	return m.Group(id).Addresses()
}

// exchange gives a group this one's committed map, and takes in its own.
func (n *Node) exchange(ctx context.Context, addresses []string) error {
	s, err := n.inspect(nil)
	if err != nil {
		return err
	}
	theirs, err := group.Ask[*slotmap.Map](ctx, n.member, addresses, exchangeService, s.Map)
	if err == nil {
		_, err = n.answerExchange(ctx, theirs)
	}
	return err
}

// answerExchange takes in a map, and returns the committed one. Without news, it does not hold up any client.
func (n *Node) answerExchange(_ context.Context, theirs *slotmap.Map) (*slotmap.Map, error) {
	s, err := n.inspect(nil)
	if err == nil && !s.Map.Includes(theirs) {
		s, err = n.update(func(c *engine.Call, s *state) error { return s.learn(c, theirs) })
	}
	return s.Map, err
}

// An exchanger tells other groups what only this one can: its roster and, if it directs, the epoch.
type exchanger struct {
	*Node
	leadership *group.Leadership
	peers      map[string]*peer
}

// A peer is another group. Whoever has set busy owns the other fields.
type peer struct {
	busy  atomic.Bool
	told  news
	tried time.Time
}

type news struct{ epoch, version uint64 }

func (x *exchanger) run(ctx context.Context, s state) {
	if leadership := x.member.Leadership(); leadership != x.leadership {
		x.leadership, x.peers = leadership, map[string]*peer{}
	}
	var own news
	if s.joined() {
		if x.renewRoster(s) {
			return // The change wakes it again.
		}
		own.version = s.Map.Group(s.Group).Version + 1
	}
	if s.directs() {
		own.epoch = s.Map.Epoch
	}
	idle := len(s.Map.Owners.Of(s.Group)) == 0
	for _, r := range s.Map.Groups {
		if r.ID != s.Group {
			x.inform(ctx, r, own, idle && r.ID == s.Map.Director)
		}
	}
}

// renewRoster reports whether the map's account of this group was out of date.
func (x *exchanger) renewRoster(s state) bool {
	own, listed := x.ownRoster(), s.Map.Group(s.Group)
	if len(own.Members) == 0 || own.Leader == listed.Leader && slices.Equal(own.Members, listed.Members) {
		return false
	}
	_, _ = x.update(func(_ *engine.Call, s *state) error {
		if own := x.ownRoster(); s.joined() {
			own.Version = s.Map.Group(s.Group).Version + 1
			s.Map = s.Map.WithRosters(own)
		}
		return nil
	})
	return true
}

// inform starts an exchange if one is due. A group that does not answer holds up no other.
func (x *exchanger) inform(ctx context.Context, r slotmap.Roster, own news, poll bool) {
	p := x.peers[r.ID]
	if p == nil {
		p = new(peer)
		x.peers[r.ID] = p
	}
	if !p.busy.CompareAndSwap(false, true) {
		return
	}
	if p.told == own && (!poll || time.Since(p.tried) < pollInterval) {
		p.busy.Store(false)
		return
	}
	x.engine.Go(func(context.Context) {
		err := x.exchange(ctx, r.Addresses())
		p.tried = time.Now()
		if err == nil {
			p.told = own
		} else {
			x.engine.Log.Debug("cannot exchange slot maps", "group", r.ID, "error", err)
			engine.Sleep(ctx, tick)
		}
		p.busy.Store(false)
		x.wake()
	})
}
