package groupcmd

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/replica/replcmd"
)

// In these replies the leader is the master, the followers are its replicas, and offsets count entries.

// ReplicationHandlers returns a member's answers to the commands about replication. Replicas outside the group are the node's to serve.
func ReplicationHandlers(m *group.Member, node replcmd.Handlers, replicaOf engine.Handler) replcmd.Handlers {
	h := handlers{m}
	return replcmd.Handlers{Role: h.role, Wait: h.wait, WaitAOF: h.waitAOF, ReplicaOf: replicaOf, Failover: refuse, PSync: node.PSync, Sync: node.Sync}
}

func refuse(c *engine.Call) error {
	return engine.Errorf("ERR '%s' is not available on a member of a group. Try GROUP HELP.", c.Command.Name)
}

// hostPort is where clients find a member. It gives "?" and 0 for the zero Peer.
func (h handlers) hostPort(p group.Peer) (string, int) {
	contact := h.View().Standing(p).Contact
	return contact.Host, contact.Port
}

func (h handlers) reachableFollowers() (reachable []consensus.Follower) {
	for _, f := range h.Followers() {
		if f.Reachable {
			reachable = append(reachable, f)
		}
	}
	return reachable
}

// master returns the member that this one follows, if any.
func (h handlers) master() group.Peer {
	if view := h.View(); view.Leader.ID != view.Self.ID {
		return view.Leader
	}
	return group.Peer{}
}

func (h handlers) role(c *engine.Call) error {
	if c.OnSentinelPort() {
		c.Reply.Array(2)
		c.Reply.String("sentinel")
		c.Reply.Strings(c.Settings.GroupName)
		return nil
	}
	if h.Leadership() == nil {
		master, state := h.master(), "connected"
		if master.ID == 0 {
			state = "connect"
		}
		host, port := h.hostPort(master)
		c.Reply.Array(5)
		c.Reply.String("slave")
		c.Reply.String(host)
		c.Reply.Int(port)
		c.Reply.String(state)
		c.Reply.Int64(int64(h.Applied()))
		return nil
	}
	followers := h.reachableFollowers()
	c.Reply.Array(3)
	c.Reply.String("master")
	c.Reply.Int64(int64(h.Applied()))
	c.Reply.Array(len(followers))
	for _, f := range followers {
		host, port := h.hostPort(f.Peer)
		c.Reply.Strings(host, strconv.Itoa(port), strconv.FormatUint(f.Match, 10))
	}
	return nil
}

func linkStatus(master group.Peer) string {
	if master.ID == 0 {
		return "down"
	}
	return "up"
}

func (h handlers) replicationInfo(_ *engine.Call, info *engine.Info) {
	if h.Leadership() != nil {
		info.Text("role", "master")
	} else {
		host, port := h.hostPort(h.master())
		info.Text("role", "slave")
		info.Text("master_host", host)
		info.Int("master_port", port)
		info.Text("master_link_status", linkStatus(h.master()))
		info.Int64("slave_repl_offset", int64(h.Applied()))
		info.Flag("slave_read_only", true)
	}
	followers := h.reachableFollowers()
	info.Int("connected_slaves", len(followers))
	for i, f := range followers {
		host, port := h.hostPort(f.Peer)
		info.Text("slave"+strconv.Itoa(i), fmt.Sprintf("ip=%s,port=%d,state=online,offset=%d", host, port, f.Match))
	}
	info.Text("master_replid", h.View().Group)
	info.Int64("master_repl_offset", int64(h.Applied()))
}

// copies counts who has synced the log up to an entry.
type copies struct{ local, followers int }

func (h handlers) wait(c *engine.Call) error {
	followers, err := c.Int(1)
	if err != nil {
		return err
	}
	return h.awaitCopies(c, copies{followers: int(followers)}, func(reply *resp.Writer, have copies) { reply.Int(have.followers) })
}

func (h handlers) waitAOF(c *engine.Call) error {
	local, err := c.IntBetween(1, 0, 1, nil)
	if err != nil {
		return err
	}
	followers, err := c.Count(2)
	if err != nil {
		return err
	}
	return h.awaitCopies(c, copies{int(local), int(followers)}, func(reply *resp.Writer, have copies) {
		reply.Array(2)
		reply.Int(have.local)
		reply.Int(have.followers)
	})
}

// awaitCopies answers once the session's writes have the wanted copies, or the timeout in the last argument is over.
func (h handlers) awaitCopies(c *engine.Call, want copies, answer func(*resp.Writer, copies)) error {
	millis, err := c.TimeoutMillis(len(c.Args) - 1)
	leadership, position := h.Leadership(), c.Session.Position()
	switch {
	case err != nil:
		return err
	case leadership == nil:
		return engine.Errorf("ERR '%s' cannot be used on a follower", c.Command.Name)
	case !c.CanBlock():
		answer(c.Reply, copies{}) // The effects of a transaction or script have yet to leave.
		return nil
	}
	return c.Detach(func(ctx context.Context, reply *resp.Writer) error {
		if err := leadership.Wait(position); err != nil {
			return engine.Errorf("ERR %v", err)
		}
		if millis > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, engine.Timeout(millis))
			defer cancel()
		}
		have := h.countCopies(ctx, h.Status().Commit, want)
		if unblocked, ok := errors.AsType[engine.Error](context.Cause(ctx)); ok {
			return unblocked
		}
		answer(reply, have)
		return nil
	})
}

func (h handlers) countCopies(ctx context.Context, entry uint64, want copies) (have copies) {
	h.Await(ctx, func(status consensus.Status, followers []consensus.Follower) bool {
		have = copies{}
		if status.Applicable >= entry {
			have.local = 1
		}
		for _, f := range followers {
			if f.Match >= entry {
				have.followers++
			}
		}
		return have.local >= want.local && have.followers >= want.followers
	})
	return have
}
