package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/group"
	"github.com/redstartdb/redstart/internal/group/link"
)

const (
	// answerTimeout is how long one member gets to answer before the next is asked.
	answerTimeout = time.Second
	// leaderTimeout is how long a group gets to answer, which allows for an election.
	leaderTimeout = 5 * time.Second
	// pollInterval is how often a group without slots asks the director for news. It may have been removed, and then is told none.
	pollInterval = time.Second
)

// ask calls a service of whichever of the addresses leads, until one answers or ctx ends. The request may arrive more than once.
func ask[Answer any](ctx context.Context, n *Node, addresses []string, service string, request any) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	for {
		var answer Answer
		err := errors.New("it has no members")
		for _, address := range addresses {
			attempt, cancel := context.WithTimeout(ctx, answerTimeout)
			answer, err = link.Call[Answer](attempt, n.member.Port, address, service, request)
			if cancel(); isFinal(err) {
				return answer, err
			}
		}
		if !engine.Sleep(ctx, tick) {
			return answer, fmt.Errorf("no leader answers for %v: %s", addresses, err.Error())
		}
	}
}

// isFinal reports whether the outcome of a call came from a leader.
func isFinal(err error) bool {
	_, refused := errors.AsType[link.Refusal](err)
	return err == nil || refused && !errors.Is(err, group.ErrNotLeader) && !errors.Is(err, group.ErrOutcomeUnknown)
}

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
	theirs, err := ask[*slotmap.Map](ctx, n, addresses, exchangeService, s.Map)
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
	reign *group.Reign
	peers map[string]*peer
}

// A peer is another group. Whoever has set busy owns the other fields.
type peer struct {
	busy  atomic.Bool
	told  news
	tried time.Time
}

type news struct{ epoch, version uint64 }

func (x *exchanger) run(ctx context.Context, s state) {
	if reign := x.member.Reign(); reign != x.reign {
		x.reign, x.peers = reign, map[string]*peer{}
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
		if p.tried = time.Now(); err == nil {
			p.told = own
		} else {
			x.engine.Log.Debug("cannot exchange slot maps", "group", r.ID, "error", err)
			engine.Sleep(ctx, tick)
		}
		p.busy.Store(false)
		x.wake()
	})
}
