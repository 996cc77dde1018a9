package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/replica/replcmd"
)

const (
	// stateName is the piece of the group's state that holds an order, in JSON.
	stateName    = group.MastersState
	orderService = "bridge-order"
)

var errPartial = errors.New("the group holds only a part of its master's data: wait for the copy, or give it up with GROUP FOLLOW and no arguments")

// A master is a server to follow, for all of its keys or, if it has Slots, for those.
type master struct {
	config.HostPort
	Slots []slot.Range `json:",omitempty"`
}

// An order says whom the group follows. Without Masters, it follows nobody.
type order struct {
	ID      string
	Masters []master
	// Partial means that the old data has gone, and not all of the new has come.
	Partial bool
}

// A request asks the leader for a new order.
type request struct {
	Masters []master
	// KeepsPartial lets the group stop following even in the middle of a copy.
	KeepsPartial bool
}

// ReplicaOf is REPLICAOF on any member.
func (f *Follower) ReplicaOf(c *engine.Call) error {
	address, err := replcmd.ParseReplicaOf(c)
	switch {
	case err != nil:
		return err
	case address.Host == "":
		return f.submit(c, request{})
	case c.Settings.ClusterEnabled:
		return engine.Error("ERR REPLICAOF not allowed in cluster mode.")
	}
	return f.submit(c, request{Masters: []master{{HostPort: address}}})
}

// Subcommand declares GROUP FOLLOW.
func (f *Follower) Subcommand() *engine.Command {
	return &engine.Command{
		Name: "follow", Syntax: "[host port slots [host port slots ...]]", Arity: -2, Run: f.follow,
		Flags:   engine.NoScript | engine.Loading | engine.Stale | engine.Admin | engine.NoMulti,
		Summary: "Replaces the data with that of some masters' slots, and follows them. Without arguments, it stops following.", Complexity: "O(1)",
	}
}

func (f *Follower) follow(c *engine.Call) error {
	if (len(c.Args)-2)%3 != 0 {
		return engine.ErrSyntax
	}
	var masters []master
	var taken slot.Set
	for i := 2; i < len(c.Args); i += 3 {
		address, err := replcmd.ParseMaster(c, i)
		if err != nil {
			return err
		}
		slots, ok := slot.ParseSet(string(c.Args[i+2]))
		if !ok || slots.IsEmpty() || !slots.And(taken).IsEmpty() {
			return engine.Error("ERR Each master needs slots of its own, such as 0-99,200")
		}
		masters, taken = append(masters, master{address, slots.Ranges()}), taken.Or(slots)
	}
	return f.submit(c, request{Masters: masters, KeepsPartial: true})
}

func (f *Follower) submit(c *engine.Call, r request) error {
	return c.Await(func(ctx context.Context) error {
		_, err := askLeader(ctx, f.member, orderService, f.obey, r)
		return err
	})
}

// obey runs on the leader. The same order again changes nothing, unless following has stopped.
func (f *Follower) obey(_ context.Context, r request) (none struct{}, _ error) {
	own := f.member.View().Members
	for _, m := range r.Masters {
		for _, p := range own {
			if p.Address == m.Address() {
				return none, fmt.Errorf("%s is a member of this group", p.Address)
			}
		}
	}
	return none, f.member.Update(func(c *engine.Call) error {
		old := f.order.Load()
		same := slices.EqualFunc(old.Masters, r.Masters, func(a, b master) bool { return a.HostPort == b.HostPort && slices.Equal(a.Slots, b.Slots) })
		switch {
		case same && !f.hasStopped():
		case len(r.Masters) > 0:
			f.store(c, order{ID: engine.RandomID(), Masters: r.Masters, Partial: old.Partial})
		case old.Partial && !r.KeepsPartial:
			return errPartial
		default:
			f.member.SetState(c, stateName, "")
		}
		return nil
	})
}

func (f *Follower) store(c *engine.Call, o order) {
	text, _ := json.Marshal(o) // Its types cannot fail.
	f.member.SetState(c, stateName, string(text))
}
