package cluster

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
)

// stateName is the piece of the group's state that holds a state, in JSON.
const stateName = "cluster"

var (
	errMoveOver     = errors.New("the move has been called off, or a leader has changed")
	errOtherCluster = errors.New("it is in another cluster")
	errLeftovers    = errors.New("the group is still deleting the keys of an earlier move")
	errHasKeys      = errors.New("it holds keys, and only an empty group can join others")
)

// state is what a group keeps in its log about the cluster.
type state struct {
	Group string
	// Map is nil until the group joins. One that has left keeps it, to redirect clients.
	Map *slotmap.Map
	// Imported is the latest move that the group has begun to receive.
	Imported uint64
	// Held is the latest move in which the group has done its part. Until it ends, the group does not know who owns its slots.
	Held uint64
	// Leftovers is the latest epoch that left keys of other groups here, or zero once they are deleted.
	Leftovers uint64 `json:"Litter"`
}

func (s *state) joined() bool { return s.Map.Has(s.Group) }

func (s *state) directs() bool { return s.Map != nil && s.Map.Director == s.Group }

// inMove reports whether slots are moving from or to the group.
func (s *state) inMove() bool {
	return s.Map != nil && s.Map.Move != nil && (s.Map.Move.From == s.Group || s.Map.Move.To == s.Group)
}

// adopt replaces the map by a later one of the same cluster.
func (s *state) adopt(next *slotmap.Map) {
	if s.inMove() && !next.Moving(s.Map.Move.ID) && !next.Owners.Gives(s.Map.Move.First, s.Group) {
		s.Leftovers = next.Epoch
	}
	s.Map = next
}

// learn takes in a map from another group. It needs the gate exclusively.
func (s *state) learn(c *engine.Call, m *slotmap.Map) error {
	if err := m.Check(); err != nil {
		return err
	}
	switch {
	case s.Map != nil && s.Map.Cluster == m.Cluster:
		s.adopt(s.Map.Merge(m))
	case s.joined() || !m.Has(s.Group):
		return errOtherCluster
	case countKeys(c, engine.AllDatabases) > 0:
		return errHasKeys
	default:
		*s = state{Group: s.Group, Map: m}
	}
	return nil
}

// update lets the leader change the state, and returns the outcome once that is committed. After an error nothing changes.
func (n *Node) update(change func(*engine.Call, *state) error) (s state, err error) {
	err = n.member.Update(func(c *engine.Call) error {
		s = n.routes.Load().state
		s.Group = n.member.View().Group
		if err := change(c, &s); err != nil {
			return err
		}
		text, err := json.Marshal(s)
		if err == nil && string(text) != n.member.State(stateName) {
			n.member.SetState(c, stateName, string(text))
		}
		return err
	})
	return s, err
}

// inspect shows the leader's state and keys to look, which may be nil, and returns that state once it is committed.
func (n *Node) inspect(look func(*engine.Call)) (s state, err error) {
	var leadership *group.Leadership
	n.engine.System(engine.ShardByShard, func(c *engine.Call) {
		if s, leadership = n.routes.Load().state, n.member.Leadership(); leadership != nil && look != nil {
			look(c)
		}
	})
	if leadership == nil {
		return s, group.ErrNotLeader
	}
	return s, leadership.Barrier()
}

// stateChanged runs on every member, with the gate held exclusively.
func (n *Node) stateChanged(c *engine.Call, name, text string) {
	if name != stateName {
		return
	}
	var s state
	if err := json.Unmarshal([]byte(text), &s); text != "" && (err != nil || s.Map.Check() != nil) {
		n.engine.Log.Error("the group's slot map is unreadable, so no slot is served")
		s = state{}
	}
	old, next := n.routes.Load(), newRoutes(s)
	if next.holding && old.holding && next.Held == old.Held {
		next.holdUntil = old.holdUntil
	} else if next.holding {
		next.holdUntil = time.Now().Add(maxHold)
		n.engine.Go(n.endHold)
	}
	n.routes.Store(next)
	if old.losesSlotsTo(next) {
		c.Disown(func(name []byte) error { return next.redirect(c.Settings, slot.Of(name)) })
		n.hub.EndShardChannels(c, func(channel []byte) bool { return next.redirect(c.Settings, slot.Of(channel)) != nil })
	}
	n.engine.ResumePostponed()
	n.reconsider()
}

// RefuseState stops a member that is not in cluster mode if its group is in a cluster, as it would serve keys that are not its own.
func RefuseState(m *group.Member, fatal func(error)) {
	m.OnState(func(_ *engine.Call, name, text string) {
		if name == stateName && text != "" {
			fatal(errors.New("the group has joined a cluster: start with --cluster-enabled yes"))
		}
	})
}

// routes is a state in the form that commands need. It is never changed once it is in use.
type routes struct {
	state
	owners [slot.Count]int16 // indexes into Map.Groups
	self   int16             // likewise, or -1
	// While holding, commands for the slots of Map.Move wait, but not beyond holdUntil.
	holding   bool
	holdUntil time.Time
}

func newRoutes(s state) *routes {
	r := &routes{state: s, self: int16(s.Map.Index(s.Group)), holding: s.Map.Moving(s.Held)}
	if s.Map != nil {
		for _, span := range s.Map.Owners {
			owner := int16(s.Map.Index(span.Group))
			for i := span.First; i <= span.Last; i++ {
				r.owners[i] = owner
			}
		}
	}
	return r
}

func (r *routes) owns(s int) bool { return r.owners[s] == r.self }

func (r *routes) holds(s int) bool { return r.holding && r.Map.Move.Has(s) }

// foreign reports whether a key belongs to another group.
func (r *routes) foreign(name []byte) bool {
	return r.hasForeign() && !r.owns(slot.Of(name))
}

func (r *routes) hasForeign() bool { return r.Leftovers != 0 || r.Map.Moving(r.Imported) }

// nativeSlots returns those whose keys are not foreign, or nil if no key is.
func (r *routes) nativeSlots() *slot.Set {
	if !r.hasForeign() {
		return nil
	}
	var owned slot.Set
	for s := range slot.Count {
		if r.owns(s) {
			owned[s/64] |= 1 << (s % 64)
		}
	}
	return &owned
}

func (r *routes) losesSlotsTo(next *routes) bool {
	for s := range slot.Count {
		if r.owns(s) && !next.owns(s) {
			return true
		}
	}
	return false
}

// redirect returns where to go for a slot, or nil if the group owns it.
func (r *routes) redirect(settings *config.Settings, s int) error {
	switch {
	case r.owns(s):
		return nil
	case r.Map == nil:
		return errNotServed
	}
	owner := &r.Map.Groups[r.owners[s]]
	return moved(settings, s, contactOf(owner.LeaderFirst()[0]))
}
