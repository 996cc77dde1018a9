package groupcmd

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/pubsub"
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
		about("failover", "Makes another member the leader. It is for the leader.", change,
			func(c *engine.Call) error { return h.detach(c, h.HandOver, "") }),
		{Name: "myid", Arity: 2, Flags: query, Run: h.myID, Summary: "Returns this member's id.", Complexity: "O(1)"},
		engine.Help(),
	}}
}

func announceSwitch(c *engine.Call, hub *pubsub.Hub, old, next *group.View) {
	if from, to := old.LastLeader, next.LastLeader; from.ID != 0 && from.Address != to.Address {
		oldHost, oldPort := hostPort(from)
		host, port := hostPort(to)
		hub.Publish(c, []byte("+switch-master"), fmt.Appendf(nil, "%s %s %d %s %d", c.Settings.GroupName, oldHost, oldPort, host, port))
	}
}

func (h handlers) leaderAddress(c *engine.Call) error {
	switch leader := h.View().Leader; {
	case string(c.Args[2]) != c.Settings.GroupName:
		c.Reply.NullArray()
	case leader.ID == 0:
		return group.ErrNoLeader
	default:
		host, port := hostPort(leader)
		c.Reply.Strings(host, strconv.Itoa(port))
	}
	return nil
}

// describe replies with a member's fields, and more names and values in turn.
func describe(c *engine.Call, name string, p group.Peer, flags string, more ...string) {
	host, port := hostPort(p)
	fields := append([]string{"name", name, "ip", host, "port", strconv.Itoa(port), "runid", p.HexID(), "flags", flags}, more...)
	c.Reply.Map(len(fields) / 2)
	for _, text := range fields {
		c.Reply.String(text)
	}
}

const down = ",s_down,disconnected"

func majority(view *group.View) int {
	voters := slices.DeleteFunc(slices.Clone(view.Members), func(p group.Peer) bool { return p.Learner })
	return len(voters)/2 + 1
}

func (h handlers) masters(c *engine.Call) error {
	c.Reply.Array(1)
	return h.describeMaster(c)
}

func (h handlers) describeMaster(c *engine.Call) error {
	view, flags := h.View(), "master"
	if view.Leader.ID == 0 {
		flags += down + ",o_down"
	}
	others := strconv.Itoa(max(len(view.Members)-1, 0))
	describe(c, c.Settings.GroupName, view.LastLeader, flags, "role-reported", "master",
		"config-epoch", strconv.FormatUint(view.Term, 10), "num-slaves", others, "num-other-sentinels", others,
		"quorum", strconv.Itoa(majority(view)), "down-after-milliseconds", strconv.FormatInt(c.Settings.GroupElectionTimeout.Milliseconds(), 10))
	return nil
}

// eachMemberBut replies with a list, and gives the flags that each member has besides its role.
func (h handlers) eachMemberBut(c *engine.Call, except group.Peer, visit func(p group.Peer, flags string)) {
	known := h.progress()
	members := slices.DeleteFunc(slices.Clone(h.View().Members), func(p group.Peer) bool { return p.ID == except.ID })
	c.Reply.Array(len(members))
	for _, p := range members {
		if f, ok := known[p.ID]; ok && !f.Reachable || p.Learner {
			visit(p, down)
		} else {
			visit(p, "")
		}
	}
}

func (h handlers) replicas(c *engine.Call) error {
	view, status := h.View(), "ok"
	if view.Leader.ID == 0 {
		status = "err"
	}
	host, port := hostPort(view.LastLeader)
	h.eachMemberBut(c, view.LastLeader, func(p group.Peer, flags string) {
		describe(c, p.Address, p, "slave"+flags, "role-reported", "slave",
			"master-link-status", status, "master-host", host, "master-port", strconv.Itoa(port))
	})
	return nil
}

func (h handlers) sentinels(c *engine.Call) error {
	h.eachMemberBut(c, h.View().Self, func(p group.Peer, flags string) { describe(c, p.HexID(), p, "sentinel"+flags) })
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
