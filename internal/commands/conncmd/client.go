package conncmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
)

// ClientCommand declares CLIENT, with the subcommands of other features.
func ClientCommand(others ...*engine.Command) *engine.Command {
	const (
		own      = engine.NoScript | engine.Loading | engine.Stale
		anyone   = own | engine.Admin | engine.Exclusive
		variable = "nondeterministic_output"
	)
	p := new(pause)
	return &engine.Command{Name: "client", Arity: -2, Group: "connection", Summary: "Inspects and controls connections.", Subcommands: slices.Concat([]*engine.Command{{
		Name: "id", Arity: 2, Flags: own, Run: clientID,
		Summary: "Returns the connection's number.", Complexity: "O(1)",
	}, {
		Name: "info", Arity: 2, Flags: own, Tips: variable, Run: clientInfo,
		Summary: "Describes this connection.", Complexity: "O(1)",
	}, {
		Name: "getname", Arity: 2, Flags: own, Run: getName,
		Summary: "Returns the connection's name.", Complexity: "O(1)",
	}, {
		Name: "setname", Syntax: "name", Arity: 3, Flags: own, Tips: engine.TipEveryNode, Run: setName,
		Summary: "Names the connection.", Complexity: "O(1)",
	}, {
		Name: "setinfo", Syntax: "<LIB-NAME name | LIB-VER version>", Arity: 4, Flags: own, Tips: engine.TipEveryNode, Run: setInfo,
		Summary: "Records which client library the connection comes from.", Complexity: "O(1)",
	}, {
		Name: "capa", Syntax: "capability [capability ...]", Arity: -3, Flags: own, Run: acceptCapabilities,
		Summary: "Accepts the capabilities that Valkey's clients announce. None changes how the server answers.", Complexity: "O(1)",
	}, {
		Name: "reply", Syntax: "<ON | OFF | SKIP>", Arity: 3, Flags: own, Run: setReplies,
		Summary: "Turns replies on or off, or drops the next one.", Complexity: "O(1)",
	}, {
		Name: "no-touch", Syntax: "<ON | OFF>", Arity: 3, Flags: own,
		Run:     func(c *engine.Call) error { return setSwitch(c, &c.Session.NoTouch) },
		Summary: "Keeps the connection's commands from counting as a use of their keys.", Complexity: "O(1)",
	}, {
		Name: "no-evict", Syntax: "<ON | OFF>", Arity: 3, Flags: own | engine.Admin,
		Run:     func(c *engine.Call) error { return setSwitch(c, &c.Session.NoEvict) },
		Summary: "Exempts the connection from being closed for maxmemory-clients.", Complexity: "O(1)",
	}, {
		Name: "list", Syntax: "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | ID id [id ...]]", Arity: -2, Flags: own | engine.Admin | engine.Roaming, Tips: variable, Run: listClients,
		Summary: "Describes the connections.", Complexity: "O(N) for N connections",
	}, {
		Name: "kill", Arity: -3, Flags: own | engine.Admin | engine.Roaming, Run: killClients,
		Syntax: "[ID id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] [ADDR ip:port] [LADDR ip:port] " +
			"[SKIPME <YES | NO>] [MAXAGE seconds]",
		Summary: "Closes the connections that pass every filter, or the one from a lone address.", Complexity: "O(N) for N connections",
	}, {
		Name: "unblock", Syntax: "id [TIMEOUT | ERROR]", Arity: -3, Flags: anyone, Run: unblockClient,
		Summary: "Ends the wait of a blocked connection.", Complexity: "O(1)",
	}, {
		Name: "pause", Syntax: "milliseconds [WRITE | ALL]", Arity: -3, Flags: anyone, Run: p.begin,
		Summary: "Holds back all commands, or only writes, for a time.", Complexity: "O(1)",
	}, {
		Name: "unpause", Arity: 2, Flags: anyone, Run: p.cancel,
		Summary: "Ends a pause.", Complexity: "O(N) for N connections",
	}}, others, []*engine.Command{engine.Help()})}
}

func clientID(c *engine.Call) error {
	c.Reply.Int64(c.Session.ID)
	return nil
}

func acceptCapabilities(c *engine.Call) error {
	c.Reply.OK()
	return nil
}

func clientInfo(c *engine.Call) error {
	return replyDescriptions(c, []*engine.Session{c.Session}, nil)
}

func getName(c *engine.Call) error {
	if c.Session.Name == "" {
		c.Reply.Null()
	} else {
		c.Reply.String(c.Session.Name)
	}
	return nil
}

// checkLabel keeps CLIENT LIST splittable at spaces, and asks for the memory of a long label.
func checkLabel(c *engine.Call, what string, label []byte) error {
	if slices.ContainsFunc(label, func(c byte) bool { return c < '!' || c > '~' }) {
		return engine.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	const usualBytes = 1 << 10 // Clients send these as they connect, which must work on a full server too.
	if len(label) > usualBytes {
		return c.Keep(len(label))
	}
	return nil
}

func checkName(c *engine.Call, name []byte) error { return checkLabel(c, "Client names", name) }

func setName(c *engine.Call) error {
	if err := checkName(c, c.Args[2]); err != nil {
		return err
	}
	c.Session.Name = string(c.Args[2])
	c.Reply.OK()
	return nil
}

func setInfo(c *engine.Call) error {
	field := &c.Session.LibraryName
	if c.Is(2, "lib-ver") {
		field = &c.Session.LibraryVersion
	} else if !c.Is(2, "lib-name") {
		return engine.Errorf("ERR Unrecognized option '%s'", engine.Quotable(c.Args[2]))
	}
	if err := checkLabel(c, string(c.Args[2]), c.Args[3]); err != nil {
		return err
	}
	*field = string(c.Args[3])
	c.Reply.OK()
	return nil
}

func setReplies(c *engine.Call) error {
	switch s := c.Session; {
	case c.Is(2, "on"):
		s.Muted, s.SkipReplies = false, 0
	case c.Is(2, "off"):
		s.Muted = true
	case !c.Is(2, "skip"):
		return engine.ErrSyntax
	case !s.Muted:
		s.SkipReplies = 2
	}
	c.Reply.OK()
	return nil
}

func setSwitch(c *engine.Call, on *bool) error {
	if !c.Is(2, "on") && !c.Is(2, "off") {
		return engine.ErrSyntax
	}
	*on = c.Is(2, "on")
	c.Reply.OK()
	return nil
}
