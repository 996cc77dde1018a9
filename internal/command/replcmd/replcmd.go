// Package replcmd holds what a server without replicas says about replication.
package replcmd

import (
	"context"
	"errors"
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/resp"
)

// Install adds ROLE, WAIT and the replication section of INFO.
func Install(e *engine.Engine) {
	e.Table.Add(&engine.Command{
		Name: "role", Arity: 1, Group: "server", Categories: "admin dangerous", Run: role,
		Flags:   engine.NoScript | engine.Loading | engine.Stale | engine.Fast,
		Summary: "Says whether the server is a master or a replica.", Complexity: "O(1)",
	}, &engine.Command{
		Name: "wait", Syntax: "numreplicas timeout", Arity: 3, Group: "generic", Categories: "connection", Run: wait,
		Flags: engine.Blocking, Tips: "request_policy:all_shards response_policy:agg_min",
		Summary: "Waits until enough replicas have the connection's writes, and counts those that do.", Complexity: "O(1)",
	})
	id := engine.RandomID()
	e.AddInfo("replication", func(_ *engine.Call, info *engine.Info) {
		info.Text("role", "master")
		info.Int("connected_slaves", 0)
		info.Text("master_failover_state", "no-failover")
		info.Text("master_replid", id)
		info.Int("master_repl_offset", 0)
		info.Flag("repl_backlog_active", false)
	})
}

func role(c *engine.Call) error {
	c.Reply.Array(3)
	c.Reply.String("master")
	c.Reply.Int(0)
	c.Reply.Array(0)
	return nil
}

func wait(c *engine.Call) error {
	replicas, err := c.Int(1)
	if err != nil {
		return err
	}
	millis, err := c.TimeoutMillis(2)
	if err != nil {
		return err
	}
	if replicas <= 0 || !c.CanBlock() {
		c.Reply.Int(0)
		return nil
	}
	if millis == 0 {
		millis = math.MaxInt64
	}
	return c.Detach(func(ctx context.Context, reply *resp.Writer) error {
		engine.Sleep(ctx, engine.Timeout(millis))
		if unblocked, ok := errors.AsType[engine.Error](context.Cause(ctx)); ok {
			return unblocked
		}
		reply.Int(0)
		return nil
	})
}
