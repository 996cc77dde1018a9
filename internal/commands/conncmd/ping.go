// Package conncmd holds the commands on connections: logging in, PING and CLIENT.
package conncmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/engine"
)

// PingCommands declares PING, ECHO and QUIT.
func PingCommands() []*engine.Command {
	return engine.InGroup("connection", []*engine.Command{{
		Name: "ping", Syntax: "[message]", Arity: -1, Run: ping,
		Flags: engine.Fast | engine.WhileSubscribed, Tips: engine.TipEveryShard,
		Summary: "Answers PONG, or with the message.", Complexity: "O(1)",
	}, {
		Name: "echo", Syntax: "message", Arity: 2, Run: echo,
		Flags:   engine.Loading | engine.Stale | engine.Fast,
		Summary: "Answers with the message.", Complexity: "O(1)",
	}, {
		Name: "quit", Arity: -1, Run: quit,
		Flags: engine.NoScript | engine.Loading | engine.Stale | engine.Fast | engine.NoAuth | engine.AllowBusy |
			engine.Immediate | engine.WhileSubscribed,
		Summary: "Closes the connection once the replies so far are sent.", Complexity: "O(1)",
	}}...)
}

func ping(c *engine.Call) error {
	if len(c.Args) <= 2 && c.Session.Subscribed && !c.Reply.RESP3 {
		// A subscriber expects only arrays.
		c.Reply.Strings("pong", string(bytes.Join(c.Args[1:], nil)))
		return nil
	}
	switch len(c.Args) {
	case 1:
		c.Reply.Status("PONG")
	case 2:
		return echo(c)
	default:
		return c.Command.ArityError()
	}
	return nil
}

func echo(c *engine.Call) error {
	c.Reply.Bulk(c.Args[1])
	return nil
}

func quit(c *engine.Call) error {
	c.Session.Quitting = true
	c.Reply.OK()
	return nil
}
