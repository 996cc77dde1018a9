package group

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// A server that has not joined asks all that are listed who they are. If any is in a
// group, it waits to be added. A new group is founded only when every one of them
// answers that it is in none: a majority would not do, as the absent one may be
// the one with the data. That one founds it, or else the first in the list.

const (
	helloService  = "hello"
	rejoinService = "rejoin"
	joinInterval  = 50 * time.Millisecond
	// A reason to wait is logged once it has lasted this long.
	joinPatience = time.Second
)

// A greeting is what a server says of itself.
type greeting struct {
	Peer
	Joined  bool
	HasData bool
	// Leaderless means that the group has no leader.
	Leaderless bool `json:",omitempty"`
	Listed     []string
}

func (m *Member) hello(context.Context, struct{}) (greeting, error) {
	g := greeting{Peer: Peer{ID: m.Status().ID, Address: m.plan.self}, Listed: m.plan.listed, Leaderless: m.Status().Leader == 0}
	g.Joined = m.joined()
	if !g.Joined {
		m.engine.System(engine.WholeKeyspace, func(c *engine.Call) { g.HasData = c.HasData() })
	}
	return g, nil
}

func (m *Member) greet(ctx context.Context, address string) (greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, silentTimeouts*m.timeout)
	defer cancel()
	g, err := link.Call[greeting](ctx, m.Port, address, helloService, struct{}{})
	switch {
	case err != nil:
		return greeting{}, fmt.Errorf("cannot reach %s: %w", address, err)
	case g.Address != address:
		return greeting{}, fmt.Errorf("the server at %s calls itself %q", address, g.Address)
	}
	return g, nil
}

// InService reports whether the server at an address, in any group, answers and has a leader.
func (m *Member) InService(ctx context.Context, address string) bool {
	g, err := m.greet(ctx, address)
	return err == nil && !g.Leaderless
}

func (m *Member) join(ctx context.Context) {
	for logAt, rest := time.Now().Add(joinPatience), joinPatience; !m.joined(); {
		if err := m.tryToJoin(ctx); err != nil && time.Now().After(logAt) && ctx.Err() == nil {
			m.engine.Log.Warn("waiting to join the group", "reason", err)
			rest = min(2*rest, time.Minute)
			logAt = time.Now().Add(rest)
		}
		if !engine.Sleep(ctx, joinInterval) {
			return
		}
	}
}

func (m *Member) tryToJoin(ctx context.Context) error {
	var peers []Peer
	var withData, joined []string
	var obstacle error
	for _, address := range m.plan.listed {
		g, err := m.hello(ctx, struct{}{})
		if address != m.plan.self {
			g, err = m.greet(ctx, address)
		}
		switch peers = append(peers, g.Peer); {
		case err != nil:
			obstacle = fmt.Errorf("a new group needs all of its members: %w", err)
		case g.Joined:
			joined = append(joined, address)
		case !slices.Equal(g.Listed, m.plan.listed):
			obstacle = fmt.Errorf("%s has another list of members: %s", address, strings.Join(g.Listed, ","))
		case g.HasData:
			withData = append(withData, address)
		}
	}
	switch founder := append(withData, m.plan.listed[0])[0]; {
	case len(joined) > 0:
		_, err := Ask[struct{}](ctx, m, joined, rejoinService, m.plan.self)
		return err
	case obstacle != nil:
		return obstacle
	case len(withData) > 1:
		return fmt.Errorf("%s each have data, and only one may bring any: empty the others' directories", strings.Join(withData, " and "))
	case founder != m.plan.self:
		return fmt.Errorf("%s is to found it", founder)
	}
	return m.found(ctx, peers)
}

func (m *Member) found(ctx context.Context, peers []Peer) error {
	draft, err := m.draft(ctx, func() error { return nil })
	if err != nil {
		return err
	}
	return m.try(func(n *consensus.Node) error {
		if err := n.Found(engine.RandomID(), peers, draft); err != nil {
			return err
		}
		m.dataIsAt(n.Status().Applicable)
		m.engine.Log.Info("founded the group", "bytes", draft.Bytes)
		return nil
	})
}

// rejoin lets a member that has lost its files take its own place again.
func (m *Member) rejoin(ctx context.Context, address string) (none struct{}, _ error) {
	switch {
	case m.Leadership() == nil:
		return none, ErrNotLeader
	case m.Status().Roster.ByAddress(address).ID == 0:
		return none, fmt.Errorf("the group exists without this server: send GROUP ADD %s to its leader at %s", address, m.plan.self)
	}
	return none, m.Add(ctx, address)
}
