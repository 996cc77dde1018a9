// Package clustercmd declares the cluster commands. On a server that is not in
// cluster mode they give the answers of a standalone Redis, which client libraries use
// to find out what they are talking to. In cluster mode, package cluster supplies the handlers.
package clustercmd

import (
	"cmp"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

const (
	query  = engine.Loading | engine.Stale
	change = engine.Admin | engine.Stale | engine.NoAsyncLoading
	manage = query | engine.Admin | engine.NoScript | engine.NoMulti
	walk   = engine.Stale | engine.Roaming

	perNode  = "O(N) for N servers"
	perGroup = "O(N) for N groups"
	perKey   = "O(N) for all N keys of the group, whatever their slots"
	varies   = "nondeterministic_output"
)

func subcommands() []*engine.Command {
	return []*engine.Command{
		{Name: "info", Arity: 2, Flags: query, Tips: varies, Summary: "Sums up the state of the cluster.", Complexity: perGroup},
		{Name: "slots", Arity: 2, Flags: query, Tips: varies, Summary: "Lists the ranges of slots, each with its servers.", Complexity: "O(N) for N ranges"},
		{Name: "shards", Arity: 2, Flags: query, Tips: varies, Summary: "Lists the groups, each with its slots and servers.", Complexity: perNode},
		{Name: "nodes", Arity: 2, Flags: query, Tips: varies, Summary: "Describes each server on a line.", Complexity: perNode},
		{Name: "replicas", Syntax: "node-id", Arity: 3, Flags: query | engine.Admin, Tips: varies, Summary: "Describes the followers of a leader.", Complexity: perNode},
		{Name: "slaves", Syntax: "node-id", Arity: 3, Flags: query | engine.Admin, Tips: varies, Summary: "Is an older name of CLUSTER REPLICAS.", Complexity: perNode},
		{Name: "myid", Arity: 2, Flags: query, Summary: "Returns the id of this server."},
		{Name: "myshardid", Arity: 2, Flags: query, Tips: varies, Summary: "Returns the id of this server's group."},
		{Name: "keyslot", Syntax: "key", Arity: 3, Flags: query, Summary: "Returns the slot of a key.", Complexity: "O(N) for a key of N bytes"},
		{Name: "countkeysinslot", Syntax: "slot", Arity: 3, Flags: walk, Summary: "Counts the keys that this server has in a slot.", Complexity: perKey},
		{Name: "getkeysinslot", Syntax: "slot count", Arity: 4, Flags: walk, Tips: varies, Summary: "Lists keys that this server has in a slot.", Complexity: perKey},
		{Name: "create", Syntax: "[host:port [host:port ...]]", Arity: -2, Flags: manage, Summary: "Shares the slots among this group and those of the given members.", Complexity: perGroup},
		{Name: "addgroup", Syntax: "host:port", Arity: 3, Flags: manage, Summary: "Adds the empty group of a member, without slots.", Complexity: perGroup},
		{Name: "removegroup", Syntax: "group", Arity: 3, Flags: manage, Summary: "Starts moving all slots off a group, which then leaves.", Complexity: perGroup},
		{Name: "rebalance", Arity: 2, Flags: manage, Summary: "Starts moving slots until the groups have equal shares.", Complexity: perGroup},
		{Name: "moveslots", Syntax: "first last group", Arity: 5, Flags: manage, Summary: "Starts moving a range of slots to a group.", Complexity: perGroup},
		{Name: "status", Arity: 2, Flags: manage, Summary: "Asks every group how it is, and shows what has yet to move.", Complexity: perGroup},
		{Name: "help", Arity: 2, Flags: query, Summary: "Lists the subcommands."},
	}
}

// busCommands belong to Redis's own way of running a cluster.
var busCommands = []struct {
	name  string
	arity int
	flags engine.Flags
}{
	{"links", 2, query}, {"slot-stats", -4, query}, {"count-failure-reports", 3, query | engine.Admin},
	{"addslots", -3, change}, {"addslotsrange", -4, change}, {"delslots", -3, change}, {"delslotsrange", -4, change},
	{"flushslots", 2, change}, {"setslot", -4, change}, {"migration", -4, change}, {"syncslots", -3, change},
	{"meet", -4, change}, {"forget", 3, change}, {"replicate", 3, change}, {"failover", -2, change},
	{"bumpepoch", 2, change}, {"set-config-epoch", 3, change}, {"saveconfig", 2, change},
	{"reset", -2, engine.Admin | engine.NoScript | engine.Stale},
}

// Commands declares CLUSTER, READONLY, READWRITE and ASKING, and adds the cluster section of INFO.
// handlers has the subcommands of CLUSTER by name, and is nil outside a cluster.
func Commands(e *engine.Engine, handlers map[string]engine.Handler) []*engine.Command {
	e.AddInfo("cluster", func(c *engine.Call, info *engine.Info) { info.Flag("cluster_enabled", c.Settings.ClusterEnabled) })
	subs := subcommands()
	for _, sub := range busCommands {
		subs = append(subs, &engine.Command{Name: sub.name, Arity: sub.arity, Flags: sub.flags, Summary: "Fails, as there is no Redis Cluster bus."})
	}
	for _, sub := range subs {
		sub.Complexity, sub.Run = cmp.Or(sub.Complexity, "O(1)"), handlers[sub.Name]
		if sub.Run == nil {
			sub.Run = refuse
		}
	}
	return engine.InGroup("cluster", []*engine.Command{{
		Name: "cluster", Arity: -2, Summary: "Shows and manages a cluster.", Subcommands: subs,
	}, {
		Name: "readonly", Arity: 1, Flags: query | engine.Fast, Categories: "connection", Run: chooseReads,
		Summary: "Lets a follower in a group serve this connection's reads.", Complexity: "O(1)",
	}, {
		Name: "readwrite", Arity: 1, Flags: query | engine.Fast, Categories: "connection", Run: chooseReads,
		Summary: "Undoes READONLY.", Complexity: "O(1)",
	}, {
		Name: "asking", Arity: 1, Flags: engine.Fast, Categories: "connection", Run: asking,
		Summary: "Does nothing in a cluster, which never replies ASK.", Complexity: "O(1)",
	}}...)
}

const errDisabled engine.Error = "ERR This instance has cluster support disabled"

func refuse(c *engine.Call) error {
	if !c.Settings.ClusterEnabled {
		return errDisabled
	}
	return engine.Errorf("ERR CLUSTER %s is not supported: manage a Redstart cluster with redstart-cli --cluster", strings.ToUpper(c.Command.Name))
}

func chooseReads(c *engine.Call) error {
	if c.Settings.Group == "" {
		return errDisabled
	}
	c.Session.ReadsFollower = c.Command.Name == "readonly"
	c.Reply.OK()
	return nil
}

func asking(c *engine.Call) error {
	if !c.Settings.ClusterEnabled {
		return errDisabled
	}
	c.Reply.OK()
	return nil
}
