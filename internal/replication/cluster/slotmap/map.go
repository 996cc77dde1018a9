// Package slotmap is what the groups of a cluster agree on: who is in it, who owns
// which slots, and what is to move. It does no I/O and reads no clock.
package slotmap

import (
	"errors"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
)

// MaxGroups is the most groups that a cluster can have.
const MaxGroups = 1000

// A Map describes a cluster. It is never changed, only replaced.
//
// Only the Director makes a new Epoch, so two Maps of one epoch agree on
// everything but the Rosters, each of which is its own group's to renew.
type Map struct {
	Cluster  string
	Epoch    uint64
	Director string
	Groups   []Roster
	// Leaving lists the groups that are dropped once they own nothing.
	Leaving []string `json:",omitempty"`
	// Owners is who serves the slots, and Goal who is to.
	Owners, Goal Layout
	Move         *Move `json:",omitempty"`
	// Problem is why the latest move was rolled back.
	Problem string `json:",omitempty"`
}

// A Roster says where a group is found.
type Roster struct {
	ID      string
	Version uint64
	Leader  string // an address, or empty
	Members []Member
}

// A Member is a server, under the address at which other members reach it.
type Member struct {
	ID, Address string
	// Clients are given these instead, if there is a Host.
	Host, Hostname string `json:",omitempty"`
	Port           int    `json:",omitempty"`
	Down           bool   `json:",omitempty"`
}

// A Move is one attempt to hand slots over. Its ID is the epoch in which it began.
type Move struct {
	ID uint64
	slot.Range
	From, To string
}

// Addresses lists the members, the leader first.
func (r Roster) Addresses() (addresses []string) {
	for _, m := range r.LeaderFirst() {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

// LeaderFirst lists the members.
func (r Roster) LeaderFirst() []Member {
	members := slices.Clone(r.Members)
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Address == r.Leader }); i > 0 {
		members[0], members[i] = members[i], members[0]
	}
	return members
}

// New returns the first Map of a cluster. The groups get equal shares, and the first directs.
func New(cluster string, groups []Roster) *Map {
	m := &Map{Cluster: cluster, Epoch: 1, Director: groups[0].ID, Groups: groups}
	m.Owners = Layout(nil).balanced(m.staying())
	m.Goal = m.Owners
	return m
}

// Index returns a group's place in Groups, or -1. The Map may be nil.
func (m *Map) Index(group string) int {
	if m == nil {
		return -1
	}
	return slices.IndexFunc(m.Groups, func(r Roster) bool { return r.ID == group })
}

// Has reports whether a group is in the cluster. The Map may be nil.
func (m *Map) Has(group string) bool { return m.Index(group) >= 0 }

// Group returns the roster of a group that the Map has.
func (m *Map) Group(id string) Roster { return m.Groups[m.Index(id)] }

// Find returns the id of the group that has the given id, or a member at the given address.
func (m *Map) Find(name string) (id string, found bool) {
	for _, r := range m.Groups {
		if r.ID == name || slices.Contains(r.Addresses(), name) {
			return r.ID, true
		}
	}
	return "", false
}

// Merge returns the newest of all that two Maps of one cluster say.
func (m *Map) Merge(other *Map) *Map {
	if other.Epoch > m.Epoch {
		m, other = other, m
	}
	return m.WithRosters(other.Groups...)
}

// Includes reports whether another Map has nothing to add to this one. Either may be nil.
func (m *Map) Includes(other *Map) bool {
	return m != nil && other != nil && m.Cluster == other.Cluster && m.Epoch >= other.Epoch &&
		!slices.ContainsFunc(other.Groups, func(r Roster) bool { return m.Has(r.ID) && r.Version > m.Group(r.ID).Version })
}

// WithRosters returns a Map in which the rosters have replaced older ones.
func (m *Map) WithRosters(rosters ...Roster) *Map {
	next := *m
	next.Groups = slices.Clone(m.Groups)
	for _, r := range rosters {
		if i := m.Index(r.ID); i >= 0 && r.Version > next.Groups[i].Version {
			next.Groups[i] = r
		}
	}
	return &next
}

// Check fails unless a Map that has arrived, which may be nil, is safe to use.
func (m *Map) Check() error {
	sound := m != nil && m.Has(m.Director) && len(m.Groups) <= MaxGroups && m.covers(m.Owners) && m.covers(m.Goal) &&
		m.rostersSound() && len(m.staying()) > 0 &&
		(m.Move == nil || m.Move.Valid() && m.Has(m.Move.From) && m.Has(m.Move.To))
	if !sound {
		return errors.New("the slot map is malformed")
	}
	return nil
}

func (m *Map) rostersSound() bool {
	for i, r := range m.Groups {
		if r.ID == "" || len(r.Members) == 0 || m.Index(r.ID) != i {
			return false
		}
	}
	return true
}

func (m *Map) covers(l Layout) bool {
	next := 0
	for _, span := range l {
		if span.First != next || !span.Valid() || !m.Has(span.Group) {
			return false
		}
		next = span.Last + 1
	}
	return next == slot.Count
}
