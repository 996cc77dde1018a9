package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// The member that an operator talks to does the asking around. A leader is left only a quick decision.

var errNoCluster = errors.New("this group is in no cluster; see redstart-cli --cluster create")

// An order asks a leader for one change. Carrying it out twice does no harm.
type order struct {
	Create    *slotmap.Map    `json:",omitempty"`
	Add       *slotmap.Roster `json:",omitempty"`
	Remove    string          `json:",omitempty"`
	Rebalance bool            `json:",omitempty"`
	// Assign's group, like Remove, is an id or the address of a member.
	Assign *slotmap.Span `json:",omitempty"`
}

// A survey is a leader's account of its group.
type survey struct {
	Map                 *slotmap.Map
	Keys, KeysElsewhere int // in database 0, and in the others
	Libraries           [][]byte
	// Shared is the state that every group has, such as the definitions of indexes.
	Shared map[string][]byte `json:",omitempty"`
}

func (n *Node) tellRoster(context.Context, struct{}) (slotmap.Roster, error) {
	r := n.ownRoster()
	if len(r.Members) == 0 || r.Leader == "" {
		return r, group.ErrNotLeader
	}
	return r, nil
}

func (n *Node) survey(_ context.Context, withState bool) (answer survey, err error) {
	s, err := n.inspect(func(c *engine.Call) {
		answer.Keys = countKeys(c, 0)
		answer.KeysElsewhere = max(countKeys(c, engine.AllDatabases)-countKeys(c, 0), 0)
		if withState {
			answer.Libraries = c.SaveState(engine.FunctionState).Libraries
			answer.Shared = c.ExportState()
		}
	})
	answer.Map = s.Map
	return answer, err
}

// installFunctions gives a group without functions those of the cluster that it is about to join.
func (n *Node) installFunctions(_ context.Context, libraries [][]byte) (struct{}, error) {
	return struct{}{}, n.member.Update(func(c *engine.Call) error {
		if len(libraries) == 0 || len(c.SaveState(engine.FunctionState).Libraries) > 0 {
			return nil
		}
		if err := c.LoadState(&engine.SavedState{Libraries: libraries}, engine.FunctionState); err != nil {
			return err
		}
		for _, source := range libraries {
			c.Effect("FUNCTION").String("LOAD").Bytes(source)
		}
		c.ChangedServer()
		return nil
	})
}

func (n *Node) adoptState(_ context.Context, shared map[string][]byte) (struct{}, error) {
	return struct{}{}, n.member.Update(func(c *engine.Call) error { return c.AdoptState(shared) })
}

// shareState gives a group the shared state of this one.
func (n *Node) shareState(ctx context.Context, to slotmap.Roster) error {
	own, err := group.Ask[survey](ctx, n.member, n.ownRoster().Addresses(), surveyService, true)
	if err != nil {
		return err
	}
	other, err := group.Ask[survey](ctx, n.member, to.Addresses(), surveyService, true)
	if err == nil && !maps.EqualFunc(own.Shared, other.Shared, bytes.Equal) {
		_, err = group.Ask[struct{}](ctx, n.member, to.Addresses(), adoptService, own.Shared)
	}
	return err
}

// examine finds the group of the member at an address.
func (n *Node) examine(ctx context.Context, address string) (r slotmap.Roster, s survey, err error) {
	if _, _, err = link.SplitAddress(address); err != nil {
		return r, s, err
	}
	if r, err = group.Ask[slotmap.Roster](ctx, n.member, []string{address}, rosterService, struct{}{}); err != nil {
		return r, s, fmt.Errorf("%w; it needs --group, --cluster-enabled yes and the same group-secret or group-tls", err)
	}
	s, err = group.Ask[survey](ctx, n.member, r.Addresses(), surveyService, false)
	return r, s, err
}

// create makes a cluster of this group and those of the addresses. A group that is alone may bring keys.
func (n *Node) create(ctx context.Context, addresses []string) error {
	var groups []slotmap.Roster
	var withKeys string
	for _, address := range append([]string{n.member.View().Self.Address}, addresses...) {
		r, s, err := n.examine(ctx, address)
		switch {
		case err != nil:
			return err
		case s.Map.Has(r.ID):
			return fmt.Errorf("the group of %s is in a cluster already", address)
		case s.KeysElsewhere > 0:
			return fmt.Errorf("the group of %s has keys outside database 0, which is the only one in a cluster", address)
		case s.Keys > 0:
			withKeys = address
		}
		if !slices.ContainsFunc(groups, func(other slotmap.Roster) bool { return other.ID == r.ID }) {
			groups = append(groups, r)
		}
	}
	if withKeys != "" && len(groups) > 1 {
		return fmt.Errorf("the group of %s holds keys: create a cluster of it alone, then add the others and rebalance", withKeys)
	}
	for _, r := range groups[1:] {
		if err := n.shareState(ctx, r); err != nil {
			return err
		}
	}
	m, err := group.Ask[*slotmap.Map](ctx, n.member, groups[0].Addresses(), orderService, order{Create: slotmap.New(rand.Text(), groups)})
	for _, r := range groups[1:] {
		if err == nil {
			_, err = group.Ask[*slotmap.Map](ctx, n.member, r.Addresses(), exchangeService, m)
		}
	}
	return err
}

// addGroup adds the group of an address, without slots.
func (n *Node) addGroup(ctx context.Context, address string) error {
	own, err := group.Ask[survey](ctx, n.member, n.ownRoster().Addresses(), surveyService, true)
	if err != nil {
		return err
	} else if own.Map == nil {
		return errNoCluster
	}
	r, s, err := n.examine(ctx, address)
	switch returning := s.Map != nil && s.Map.Cluster == own.Map.Cluster; {
	case err != nil:
		return err
	case own.Map.Has(r.ID) && !slices.Contains(own.Map.Leaving, r.ID):
		return errors.New("that group is in the cluster already")
	case !returning && s.Map.Has(r.ID):
		return fmt.Errorf("the group of %s cannot join: %w", address, errOtherCluster)
	case !returning && s.Keys+s.KeysElsewhere > 0:
		return fmt.Errorf("the group of %s cannot join: %w", address, errHasKeys)
	}
	if _, err := group.Ask[struct{}](ctx, n.member, r.Addresses(), functionsService, own.Libraries); err != nil {
		return err
	}
	if err := n.shareState(ctx, r); err != nil {
		return err
	}
	m, err := n.command(ctx, order{Add: &r})
	if err == nil {
		_, err = group.Ask[*slotmap.Map](ctx, n.member, r.Addresses(), exchangeService, m)
	}
	if err == nil { // What changed while it was not yet in the map has passed it by.
		err = n.shareState(ctx, r)
	}
	return err
}

// command gives the director an order, and returns the map that follows from it.
func (n *Node) command(ctx context.Context, o order) (*slotmap.Map, error) {
	own, err := group.Ask[survey](ctx, n.member, n.ownRoster().Addresses(), surveyService, false)
	if err != nil {
		return nil, err
	}
	for m := own.Map; m != nil; {
		director := n.membersOf(m, m.Director)
		decided, err := group.Ask[*slotmap.Map](ctx, n.member, director, orderService, o)
		if err == nil { // So that what the operator asks next shows the order.
			_, _ = group.Ask[*slotmap.Map](ctx, n.member, n.ownRoster().Addresses(), exchangeService, decided)
		}
		if !errors.Is(err, errNotDirector) {
			return decided, err
		}
		// Either that group has passed the role on, or it has yet to learn that it has it.
		if m, err = group.Ask[*slotmap.Map](ctx, n.member, director, exchangeService, m); err != nil {
			return nil, err
		}
	}
	return nil, errNoCluster
}

func (n *Node) obey(_ context.Context, o order) (*slotmap.Map, error) {
	if o.Create == nil {
		return n.decide(o.plan)
	}
	s, err := n.update(func(_ *engine.Call, s *state) error {
		switch {
		case !s.joined() && s.Leftovers != 0:
			return errLeftovers
		case !s.joined():
			*s = state{Group: s.Group, Map: o.Create}
			return o.Create.Check()
		case s.Map.Cluster != o.Create.Cluster:
			return errors.New("this group is in a cluster already")
		}
		return nil
	})
	return s.Map, err
}

func (o order) plan(m *slotmap.Map) (*slotmap.Map, error) {
	name := o.Remove
	switch {
	case o.Rebalance:
		return m.Rebalance(), nil
	case o.Add != nil && len(o.Add.Members) > 0:
		return m.Add(*o.Add)
	case o.Assign != nil:
		name = o.Assign.Group
	}
	id, found := m.Find(name)
	switch {
	case !found:
		return nil, fmt.Errorf("no group of the cluster has the id or member %q", engine.Quotable([]byte(name)))
	case o.Assign == nil:
		return m.Remove(id)
	case !o.Assign.Valid():
		return nil, fmt.Errorf("slots are from 0 to %d, and the first must not be after the last", slot.Count-1)
	}
	return m.Assign(o.Assign.Range, id)
}
