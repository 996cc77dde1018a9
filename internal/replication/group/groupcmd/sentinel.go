package groupcmd

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group"
)

// To a Sentinel client each member is both a sentinel and one of the servers that it watches.

const errNoSuchMaster engine.Error = "ERR No such master with that name"

func (h handlers) sentinelCommand() *engine.Command {
	about := func(name, summary string, flags engine.Flags, run func(*engine.Call) error) *engine.Command {
		return &engine.Command{Name: name, Syntax: "name", Arity: 3, Flags: flags, Summary: summary, Complexity: "O(N) for N members",
			Run: func(c *engine.Call) error {
				if string(c.Args[2]) != c.Settings.GroupName {
					return errNoSuchMaster
				}
				return run(c)
			}}
	}
	return &engine.Command{Name: "sentinel", Arity: -2, Summary: "Tells Sentinel clients where the leader is.", Subcommands: []*engine.Command{
		{Name: "get-master-addr-by-name", Syntax: "name", Arity: 3, Flags: query, Run: h.leaderAddress,
			Summary: "Returns the leader's host and port.", Complexity: "O(1)"},
		{Name: "masters", Arity: 2, Flags: query, Run: h.masters, Summary: "Describes the leader, in a list.", Complexity: "O(1)"},
		about("master", "Describes the leader.", query, h.describeMaster),
		about("replicas", "Describes the members besides the leader.", query, h.replicas),
		about("slaves", "Is the same as REPLICAS.", query, h.replicas),
		about("sentinels", "Describes the members besides this one.", query, h.sentinels),
		about("ckquorum", "Fails unless the group has a leader.", query, h.checkQuorum),
		about("failover", "Makes another member the leader.", change,
			func(c *engine.Call) error { return h.detach(c, h.HandOver, "") }),
		{Name: "myid", Arity: 2, Flags: query, Run: h.myID, Summary: "Returns this member's id.", Complexity: "O(1)"},
		engine.Help(),
	}}
}

// A location is where a Sentinel client is told to find a member.
type location struct{ host, port string }

func (l location) String() string { return l.host + " " + l.port }

func (l location) name() string { return net.JoinHostPort(l.host, l.port) }

func locate(c *engine.Call, view *group.View, p group.Peer) location {
	contact := view.Standing(p).Contact
	return location{cmp.Or(contact.Endpoint(c.Settings), contact.Host), strconv.Itoa(contact.Port)}
}

func locateSentinel(c *engine.Call, view *group.View, p group.Peer, onSentinelPort bool) location {
	at := locate(c, view, p)
	if onSentinelPort {
		at.port = strconv.Itoa(cmp.Or(view.Standing(p).SentinelPort, c.Settings.SentinelPort))
	}
	return at
}

func leaderIsDown(view *group.View) bool {
	return view.Leader.ID == 0 || view.Standing(view.Leader).Down
}

func replicaIsDown(view *group.View, p group.Peer) bool { return view.Standing(p).Down || p.Learner }

// leaderAddress names the last leader until there is another, as Sentinel does. A deposed leader
// does not name itself: it may be cut off, and only an error makes a client ask another member.
func (h handlers) leaderAddress(c *engine.Call) error {
	switch view := h.View(); {
	case string(c.Args[2]) != c.Settings.GroupName:
		c.Reply.NullArray()
	case view.LastLeader.ID == 0, view.Leader.ID == 0 && view.LastLeader.ID == view.Self.ID:
		return group.ErrNoLeader
	default:
		at := locate(c, view, view.LastLeader)
		c.Reply.Strings(at.host, at.port)
	}
	return nil
}

// describe replies with a member's fields, and more names and values in turn.
func describe(c *engine.Call, name string, p group.Peer, at location, flags string, more ...string) {
	fields := append([]string{"name", name, "ip", at.host, "port", at.port, "runid", p.HexID(), "flags", flags,
		"down-after-milliseconds", strconv.FormatInt(c.Settings.GroupElectionTimeout.Milliseconds(), 10)}, more...)
	c.Reply.Map(len(fields) / 2)
	for _, text := range fields {
		c.Reply.String(text)
	}
}

func flagsOf(role string, down bool) string {
	if down {
		return "s_down," + role + ",disconnected"
	}
	return role
}

func majority(view *group.View) int {
	voters := slices.DeleteFunc(slices.Clone(view.Members), func(p group.Peer) bool { return p.Learner })
	return len(voters)/2 + 1
}

func (h handlers) masters(c *engine.Call) error {
	c.Reply.Array(1)
	return h.describeMaster(c)
}

func (h handlers) describeMaster(c *engine.Call) error {
	view, role := h.View(), "master"
	if view.Leader.ID == 0 {
		role = "o_down,master"
	}
	others := strconv.Itoa(max(len(view.Members)-1, 0))
	describe(c, c.Settings.GroupName, view.LastLeader, locate(c, view, view.LastLeader), flagsOf(role, leaderIsDown(view)),
		"role-reported", "master", "config-epoch", strconv.FormatUint(view.Term, 10),
		"num-slaves", others, "num-other-sentinels", others, "quorum", strconv.Itoa(majority(view)))
	return nil
}

func membersBut(view *group.View, except group.Peer) []group.Peer {
	return slices.DeleteFunc(slices.Clone(view.Members), func(p group.Peer) bool { return p.ID == except.ID })
}

func (h handlers) replicas(c *engine.Call) error {
	view, status := h.View(), "ok"
	if leaderIsDown(view) {
		status = "err"
	}
	master, replicas := locate(c, view, view.LastLeader), membersBut(view, view.LastLeader)
	c.Reply.Array(len(replicas))
	for _, p := range replicas {
		at := locate(c, view, p)
		describe(c, at.name(), p, at, flagsOf("slave", replicaIsDown(view, p)), "role-reported", "slave",
			"master-link-status", status, "master-host", master.host, "master-port", master.port)
	}
	return nil
}

func (h handlers) sentinels(c *engine.Call) error {
	view := h.View()
	others := membersBut(view, view.Self)
	c.Reply.Array(len(others))
	for _, p := range others {
		describe(c, p.HexID(), p, locateSentinel(c, view, p, c.OnSentinelPort()), flagsOf("sentinel", view.Standing(p).Down))
	}
	return nil
}

func (h handlers) checkQuorum(c *engine.Call) error {
	if h.View().Leader.ID == 0 {
		return engine.Error("NOQUORUM The group has no leader")
	}
	c.Reply.Status("OK The group has a leader")
	return nil
}

func (h handlers) myID(c *engine.Call) error {
	c.Reply.String(h.View().Self.HexID())
	return nil
}
