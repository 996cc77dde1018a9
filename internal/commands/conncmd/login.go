package conncmd

import (
	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/engine"
)

// LoginCommands declares AUTH, HELLO and RESET.
func LoginCommands() []*engine.Command {
	const flags = engine.NoScript | engine.Loading | engine.Stale | engine.Fast | engine.NoAuth | engine.AllowBusy
	return engine.InGroup("connection", []*engine.Command{{
		Name: "auth", Syntax: "[username] password", Arity: -2, Flags: flags, Run: auth, Secret: engine.SecretFrom(1),
		Summary: "Logs in, as the default user unless another is named.", Complexity: "O(N) for a user with N passwords",
	}, {
		Name: "hello", Syntax: "[protover [AUTH username password] [SETNAME clientname]]", Arity: -1, Flags: flags,
		Run: hello, Secret: helloSecret,
		Summary: "Chooses the protocol, logs in if asked to, and describes the server.", Complexity: "O(1)",
	}, {
		Name: "reset", Arity: 1, Flags: flags | engine.Immediate | engine.WhileSubscribed, Run: reset, FlagsFor: resetFlags,
		Summary: "Makes the connection as it was when it opened.", Complexity: "O(1)",
	}}...)
}

func auth(c *engine.Call) error {
	name := acl.DefaultUser
	switch {
	case len(c.Args) > 3:
		return engine.ErrSyntax
	case len(c.Args) == 3:
		name = string(c.Args[1])
	case c.Engine.ACL.Default().NoPassword():
		return engine.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if err := logIn(c, name, c.Args[len(c.Args)-1]); err != nil {
		return err
	}
	c.Reply.OK()
	return nil
}

func logIn(c *engine.Call, name string, password []byte) error {
	user := c.Engine.ACL.Authenticate(name, password)
	if user == nil {
		c.LogRefusal(acl.DeniedAuth, string(c.Args[0]), name)
		return engine.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.Session.User, c.Session.Unauthenticated = user, false
	return nil
}

// helloSecret hides all but the words known to be harmless, so that a request
// with a mistake in it gives no password away.
func helloSecret(args [][]byte, i int) bool {
	if i == 1 {
		return len(args[1]) > 1
	}
	option := 2
	for option < i {
		switch {
		case engine.Is(args[option], "auth"):
			option += 3
		case engine.Is(args[option], "setname") && option+1 == i:
			return false
		case engine.Is(args[option], "setname"):
			option += 2
		default:
			return true
		}
	}
	return option > i || !engine.Is(args[i], "auth") && !engine.Is(args[i], "setname")
}

type helloOptions struct {
	resp3             bool
	authAt, setNameAt int // zero if absent
}

func parseHello(c *engine.Call) (o helloOptions, err error) {
	if o.resp3 = c.Session.Reply.RESP3; len(c.Args) > 1 {
		protocol, ok := number.ParseInt(c.Args[1])
		if !ok {
			return o, engine.Error("ERR Protocol version is not an integer or out of range")
		}
		if o.resp3 = protocol == 3; protocol != 2 && protocol != 3 {
			return o, engine.Error("NOPROTO unsupported protocol version")
		}
	}
	for i := 2; i < len(c.Args) && err == nil; {
		switch {
		case c.Is(i, "auth") && i+2 < len(c.Args):
			o.authAt, i = i, i+3
		case c.Is(i, "setname") && i+1 < len(c.Args):
			err = checkName(c, c.Args[i+1])
			o.setNameAt, i = i, i+2
		default:
			err = engine.Errorf("ERR Syntax error in HELLO option '%s'", engine.Quotable(c.Args[i]))
		}
	}
	return o, err
}

func hello(c *engine.Call) error {
	o, err := parseHello(c)
	if err == nil && o.authAt != 0 {
		err = logIn(c, string(c.Args[o.authAt+1]), c.Args[o.authAt+2])
	}
	if err != nil {
		return err
	}
	s := c.Session
	if s.Unauthenticated && c.Engine.NeedsLogin() {
		return engine.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> " +
			"AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	if o.setNameAt != 0 {
		s.Name = string(c.Args[o.setNameAt+1])
	}
	s.SetRESP3(o.resp3)
	describeServer(c)
	return nil
}

func describeServer(c *engine.Call) {
	w, protocol, role := c.Reply, 2, "master"
	if w.RESP3 {
		protocol = 3
	}
	if c.Settings.ReplicaOf.Host != "" || c.Engine.Follower.Load() {
		role = "replica"
	}
	w.Map(7)
	w.Field("server").String("redis")
	w.Field("version").String(version.Redis)
	w.Field("proto").Int(protocol)
	w.Field("id").Int64(c.Session.ID)
	w.Field("mode").String(c.Mode())
	w.Field("role").String(role)
	c.Engine.Table.WriteModules(w.Field("modules"))
}

func resetFlags(c *engine.Call) engine.Flags {
	if c.Session.HasResetWork() {
		return c.Flags&^engine.AllowBusy | engine.ChangesListeners
	}
	return c.Flags
}

func reset(c *engine.Call) error {
	if c.Session.Replica || c.Session.Master {
		return engine.Error("ERR can only reset normal client connections")
	}
	c.Reset()
	c.Reply.Status("RESET")
	return nil
}
