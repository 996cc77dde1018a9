package group

import (
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/forward"
)

// routesByName has the commands whose flags do not tell where they can run.
var routesByName = map[string]forward.Route{
	"ping": forward.Anywhere, "echo": forward.Anywhere, "select": forward.Anywhere,
	"multi": forward.Anywhere, "exec": forward.Anywhere, "discard": forward.Anywhere, "unwatch": forward.Anywhere,

	"function|list": forward.Read, "function|dump": forward.Read,

	"watch": forward.Leader, "wait": forward.Leader, "waitaof": forward.Leader,
	"script|load": forward.Leader, "script|exists": forward.Leader, "script|flush": forward.Leader,
	"acl|setuser": forward.Leader, "acl|deluser": forward.Leader, "acl|load": forward.Leader,
	"group|add": forward.Leader, "group|remove": forward.Leader, "group|handover": forward.Leader, "sentinel|failover": forward.Leader,
}

// routeOf says where a call can run.
func (m *Member) routeOf(c *engine.Call) forward.Route {
	route := m.routeOfCommand(c.Session, c.Command, c.Args, c.Flags, len(c.KeyIndexes()) > 0)
	if route == forward.Anywhere && c.Command.Name == "exec" {
		c.Session.EachQueued(func(cmd *engine.Command, args [][]byte, keys []int) {
			route = max(route, m.routeOfCommand(c.Session, cmd, args, cmd.Flags, len(keys) > 0))
		})
		if queued, _ := c.Session.Queued(); queued >= 0 && c.Session.HasWatches() {
			return forward.Leader
		}
	}
	return route
}

func (m *Member) routeOfCommand(s *engine.Session, cmd *engine.Command, args [][]byte, flags engine.Flags, hasKeys bool) forward.Route {
	isScript := cmd.Group == "scripting" && cmd.Parent == nil
	switch {
	case flags.Has(engine.Write), cmd.NeedsLeader != nil && cmd.NeedsLeader(args):
		return forward.Leader
	case isScript && (!s.ReadsFollower || !flags.Has(engine.ReadOnly) || cmd.Name == "evalsha_ro"):
		return forward.Leader // Its cache is the one that clients fill.
	case flags.Has(engine.ReadOnly) && flags.Has(engine.Blocking) && !s.ReadsFollower:
		return forward.Leader
	case flags.Has(engine.ReadOnly):
		return forward.Read
	case flags.Has(engine.PubSub):
		if cmd.Flags.Has(engine.MayReplicate) && !m.inCluster { // A message reaches the other members through the log.
			return forward.Leader
		}
		return forward.Local
	}
	if route, listed := routesByName[cmd.FullName]; listed {
		return route
	}
	if hasKeys {
		return forward.Read
	}
	return forward.Local
}

// usesData reports whether a command may read or change what the group stores.
func usesData(c *engine.Call) bool {
	switch {
	case c.Flags.Has(engine.Write | engine.ReadOnly):
		return true
	case c.Flags.Has(engine.PubSub):
		return false
	}
	return c.Flags.Has(engine.MayReplicate) || len(c.KeyIndexes()) > 0 || c.Command.Name == "exec" && !c.Flags.Has(engine.Stale) || changesUsers(c)
}

func changesUsers(c *engine.Call) bool {
	parent := c.Command.Parent
	return parent != nil && parent.Name == "acl" && routesByName[c.Command.FullName] == forward.Leader
}

// readsUsers reports whether a command's outcome depends on the group's users.
func readsUsers(c *engine.Call) bool {
	cmd := c.Command
	return cmd.Name == "auth" || cmd.Name == "hello" && len(c.Args) > 2 || cmd.Parent != nil && cmd.Parent.Name == "acl"
}

// queuesOwnConnection reports whether a transaction has a command about its connection, which the leader cannot run for it.
func queuesOwnConnection(s *engine.Session) (found bool) {
	s.EachQueued(func(cmd *engine.Command, _ [][]byte, _ []int) {
		_, travels := routesByName[cmd.FullName]
		about := cmd.Group == "connection" || cmd.Flags.Has(engine.ChangesListeners) || cmd.Name == "readonly" || cmd.Name == "readwrite" ||
			strings.HasPrefix(cmd.FullName, "himport|") && !cmd.Flags.Has(engine.Write)
		found = found || about && !travels
	})
	return found
}
