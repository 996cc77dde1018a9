package group

// Raft's messages go only between the leader and the rest. So each member also keeps a connection
// to each other one, on which that describes itself now and then. When it ends, the other is down.

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

const (
	profileService = "profile"
	// A member that is down is tried this often in an election timeout.
	triesPerTimeout = 5
	// A difference counts once this many profiles in a row have shown it, as a change of users takes a moment to spread.
	differingProfiles = 3
)

type profile struct {
	ID      uint64
	Contact Contact
	Mark    consensus.Mark
	// Settings are those that change what clients get after a failover.
	Settings map[string]string
}

// A Standing is what a member knows of another, or of itself.
type Standing struct {
	Contact
	Down bool
	// Differs lists the settings that matter and are not as this member's, separated by commas.
	Differs string
}

// standings holds them by id, for the next View.
type standings struct {
	mu   sync.Mutex
	byID map[uint64]Standing
}

func (m *Member) ownProfile() profile {
	s := m.engine.Config.Load()
	p := profile{Contact: m.ownContact(s), Settings: map[string]string{}}
	for name, value := range map[string]any{
		"databases": s.Databases, "maxmemory": s.MaxMemory, "maxmemory-policy": s.MaxMemoryPolicy, "proto-max-bulk-len": s.ProtoMaxBulkLen,
		"notify-keyspace-events": s.NotifyKeyspaceEvents, "cluster-enabled": s.ClusterEnabled,
		"group-name": s.GroupName, "group-election-timeout": s.GroupElectionTimeout,
	} {
		p.Settings[name] = fmt.Sprint(value)
	}
	if m.current.Load() {
		p.Settings["users"] = m.digestOfUsers()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p.ID, p.Mark = m.status.ID, m.node.Mark()
	return p
}

func (m *Member) digestOfUsers() string {
	digest := sha256.New()
	for _, user := range m.engine.ACL.Users() {
		digest.Write([]byte(user.String() + "\n"))
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func (p profile) differencesFrom(other profile) string {
	var names []string
	for name, value := range p.Settings {
		if theirs, known := other.Settings[name]; known && theirs != value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

func (m *Member) sendProfiles(ctx context.Context, c *link.Conn) {
	c.SetIdleTimeout(silentTimeouts * m.timeout)
	for c.WriteJSON(m.ownProfile()) == nil && engine.Sleep(ctx, m.timeout) {
	}
}

// keepWatching watches whoever is a member.
func (m *Member) keepWatching(ctx context.Context) {
	watched := map[uint64]context.CancelFunc{}
	for {
		status := m.Status()
		for _, p := range status.Roster.Peers {
			if watched[p.ID] == nil && p.ID != status.ID {
				watching, stop := context.WithCancel(ctx)
				watched[p.ID] = stop
				m.engine.Go(func(context.Context) { m.watch(watching, p) })
			}
		}
		for id, stop := range watched {
			if status.Roster.ByID(id).ID == 0 {
				stop()
				delete(watched, id)
			}
		}
		m.setStanding(status.ID, Standing{Contact: m.ownContact(m.engine.Config.Load())})
		if !engine.Sleep(ctx, m.timeout/triesPerTimeout) {
			return
		}
	}
}

func (m *Member) watch(ctx context.Context, peer Peer) {
	for standing, seen := (Standing{Contact: ContactAt(peer.Address)}), false; ; {
		lasted := 0
		connected := m.receiveProfiles(ctx, peer, func(p profile) {
			m.marks.note(p.ID, p.Mark)
			differs := m.ownProfile().differencesFrom(p)
			if differs == standing.Differs {
				lasted = 0
			} else if lasted++; lasted == differingProfiles {
				m.logDifferences(peer, differs)
				standing.Differs, lasted = differs, 0
			}
			standing.Contact, standing.Down, seen = p.Contact, false, true
			m.setStanding(peer.ID, standing)
		})
		// A leader that takes calls and has never described itself is left to Raft to judge.
		standing.Down = seen || !connected || m.Status().Leader != peer.ID
		m.setStanding(peer.ID, standing)
		if !engine.Sleep(ctx, m.timeout/triesPerTimeout) {
			return
		}
	}
}

func (m *Member) logDifferences(peer Peer, differs string) {
	if differs == "" {
		m.engine.Log.Info("a member's settings no longer differ from this one's", "address", peer.Address)
	} else {
		m.engine.Log.Warn("a member's settings differ from this one's, so a failover would change what clients get", "address", peer.Address, "settings", differs)
	}
}

// receiveProfiles returns when the member cannot be reached, or another answers in its place.
func (m *Member) receiveProfiles(ctx context.Context, peer Peer, visit func(profile)) (connected bool) {
	c, err := m.Port.Dial(ctx, peer.Address, profileService)
	if err != nil {
		return false
	}
	defer c.Close()
	c.SetIdleTimeout(silentTimeouts * m.timeout)
	for {
		var p profile
		if c.ReadJSON(&p) != nil || p.ID != peer.ID {
			return true
		}
		visit(p)
	}
}

func (m *Member) setStanding(id uint64, next Standing) {
	s := &m.standings
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[id] != next {
		s.byID = maps.Clone(s.byID) // A View has the old one.
		s.byID[id] = next
		m.viewChanged.raise()
	}
}

func (s *standings) all() map[uint64]Standing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID
}

// Standing returns what is known of a member, which may be the zero Peer.
func (v *View) Standing(p Peer) Standing {
	if s, known := v.standings[p.ID]; known {
		return s
	}
	return Standing{Contact: ContactAt(p.Address)}
}

// Differences lists the settings that matter and are not the same on all members, separated by commas.
func (v *View) Differences() string {
	var names []string
	for _, p := range v.Members {
		names = append(names, strings.FieldsFunc(v.Standing(p).Differs, func(r rune) bool { return r == ',' })...)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}
