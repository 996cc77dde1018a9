// Package groupcmd holds the commands of a member of a group: GROUP, SENTINEL,
// and a group's answers to the commands about replication.
package groupcmd

import (
	"context"
	"errors"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
)

type handlers struct{ *group.Member }

const (
	query  = engine.NoScript | engine.Loading | engine.Stale
	change = query | engine.Admin | engine.NoMulti
)

// Commands declares GROUP and SENTINEL, and adds the member's fields of INFO.
func Commands(e *engine.Engine, m *group.Member, hub *pubsub.Hub, follow *engine.Command) []*engine.Command {
	h := handlers{m}
	e.AddInfo("replication", h.replicationInfo)
	e.AddInfo("replication", h.groupInfo)
	m.OnView(func(c *engine.Call, old, next *group.View) { publishEvents(c, hub, old, next) })
	return engine.InGroup("server", h.groupCommand(follow), h.sentinelCommand())
}

func (h handlers) groupCommand(follow *engine.Command) *engine.Command {
	return &engine.Command{Name: "group", Arity: -2, Summary: "Shows and changes the members of the group.", Subcommands: []*engine.Command{{
		Name: "members", Arity: 2, Flags: query, Run: h.members,
		Summary: "Lists the members and, on the leader, how far each has come.", Complexity: "O(N) for N members",
	}, {
		Name: "add", Syntax: "host:port", Arity: 3, Flags: change, Run: h.onLeader(h.Add),
		Summary: "Makes an empty server a member, which gets its vote when it has caught up.", Complexity: "O(1)",
	}, {
		Name: "remove", Syntax: "host:port", Arity: 3, Flags: change, Run: h.onLeader(h.Remove),
		Summary: "Takes a member out of the group.", Complexity: "O(1)",
	}, {
		Name: "handover", Syntax: "[host:port]", Arity: -2, Flags: change, Run: h.onLeader(h.HandOver),
		Summary: "Makes another member the leader.", Complexity: "O(1)",
	}, {
		Name: "setstate", Syntax: "name value", Arity: 4, Flags: change&^engine.NoMulti | engine.Exclusive, Run: refuseSetState,
		Summary: "Stands in the log for a change of the group's own state. Clients cannot use it.", Complexity: "O(1)",
	}, follow, engine.Help()}}
}

// onLeader returns a handler that does something to the member that the command names, if any.
func (h handlers) onLeader(work func(ctx context.Context, address string) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		switch len(c.Args) {
		case 2:
			return h.detach(c, work, "")
		case 3:
			return h.detach(c, work, string(c.Args[2]))
		}
		return c.SubcommandSyntaxError()
	}
}

func (h handlers) detach(c *engine.Call, work func(context.Context, string) error, address string) error {
	if !c.CanBlock() {
		return engine.Error("ERR This command needs a connection")
	}
	return c.Detach(func(ctx context.Context, reply *resp.Writer) error {
		switch err, leader := work(ctx, address), h.View().Leader; {
		case err == nil:
			reply.OK()
			return nil
		case !errors.Is(err, group.ErrNotLeader):
			return engine.Errorf("ERR %v", err)
		case leader.ID == 0:
			return group.ErrNoLeader
		default:
			return engine.Errorf("READONLY Only the leader can do that, and it is at %s.", leader.Address)
		}
	})
}

func refuseSetState(*engine.Call) error { return engine.Error("ERR GROUP SETSTATE is not for clients") }

func roleOf(p group.Peer, view *group.View) string {
	switch {
	case p.ID == view.Leader.ID:
		return "leader"
	case p.Learner:
		return "learner"
	}
	return "follower"
}

// progress returns what the member knows of the others, by id. Only the leader knows anything.
func (h handlers) progress() map[uint64]consensus.Follower {
	known := map[uint64]consensus.Follower{}
	for _, f := range h.Followers() {
		known[f.ID] = f
	}
	return known
}

func (h handlers) members(c *engine.Call) error {
	view, known := h.View(), h.progress()
	known[view.Self.ID] = consensus.Follower{Match: h.Status().Last, Reachable: true}
	c.Reply.Array(len(view.Members))
	for _, p := range view.Members {
		start, fields := c.Reply.Mark(), 3
		c.Reply.Field("address").String(p.Address)
		c.Reply.Field("id").String(p.HexID())
		c.Reply.Field("role").String(roleOf(p, view))
		if f, ok := known[p.ID]; ok {
			c.Reply.Field("reachable").Flag(f.Reachable)
			c.Reply.Field("last-entry").Int64(int64(f.Match))
			fields += 2
		}
		c.Reply.MapAt(start, fields)
	}
	return nil
}

func (h handlers) groupInfo(_ *engine.Call, info *engine.Info) {
	view, status := h.View(), h.Status()
	snapshot, log := h.Sizes()
	info.Text("group_id", view.Group)
	info.Text("group_role", roleOf(view.Self, view))
	info.Text("group_leader", view.Leader.Address)
	info.Int("group_members", len(view.Members))
	info.Text("group_differing_settings", view.Differences())
	info.Int64("group_term", int64(view.Term))
	info.Int64("group_last_term", int64(h.LastTerm()))
	info.Int64("group_last_entry", int64(status.Last))
	info.Int64("group_committed_entry", int64(status.Commit))
	info.Int64("group_applied_entry", int64(h.Applied()))
	info.Int64("group_snapshot_bytes", snapshot)
	info.Int64("group_log_bytes", log)
}
