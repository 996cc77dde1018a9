package conncmd

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

// A filter chooses sessions.
type filter func(*engine.Session) bool

func allOf(filters []filter) filter {
	return func(s *engine.Session) bool {
		return !slices.ContainsFunc(filters, func(passes filter) bool { return !passes(s) })
	}
}

func ofType(name []byte) (filter, error) {
	wanted := strings.ToLower(string(name))
	switch wanted {
	case "slave":
		wanted = "replica"
	case "primary": // as Valkey calls it
		wanted = "master"
	case "normal", "master", "replica", "pubsub":
	default:
		return nil, engine.Errorf("ERR Unknown client type '%s'", engine.Quotable(name))
	}
	return func(s *engine.Session) bool { return s.Type() == wanted }, nil
}

func fromAddress(address []byte) filter {
	return func(s *engine.Session) bool {
		remote, _ := s.Addresses()
		return remote == string(address)
	}
}

func listClients(c *engine.Call) error {
	var sessions []*engine.Session
	var passes filter
	switch {
	case len(c.Args) == 2:
		sessions = c.Engine.Sessions()
	case len(c.Args) == 4 && c.Is(2, "type"):
		f, err := ofType(c.Args[3])
		if err != nil {
			return err
		}
		sessions, passes = c.Engine.Sessions(), f
	case len(c.Args) > 3 && c.Is(2, "id"):
		for i := 3; i < len(c.Args); i++ {
			id, err := c.Int(i)
			if err != nil {
				return engine.Error("ERR Invalid client ID")
			}
			if s := c.Engine.SessionByID(id); s != nil {
				sessions = append(sessions, s)
			}
		}
	default:
		return engine.ErrSyntax
	}
	return replyDescriptions(c, sessions, passes)
}

func killClients(c *engine.Call) error {
	if len(c.Args) == 3 {
		killed, err := c.KillClients(fromAddress(c.Args[2]))
		if err == nil && killed == 0 {
			return engine.Error("ERR No such client")
		}
		c.Reply.OK()
		return err
	}
	// A filter that is given again replaces the earlier one.
	filters := map[string]filter{"skipme": func(s *engine.Session) bool { return s != c.Session }}
	for i := 2; i < len(c.Args); i += 2 {
		if i+1 == len(c.Args) {
			return engine.ErrSyntax
		}
		name := strings.ToLower(string(c.Args[i]))
		f, err := killFilter(c, name, i+1)
		if err != nil {
			return err
		}
		filters[name] = f
	}
	killed, err := c.KillClients(allOf(slices.Collect(maps.Values(filters))))
	c.Reply.Int(killed)
	return err
}

// killFilter makes a filter whose value is argument i.
func killFilter(c *engine.Call, name string, i int) (filter, error) {
	value := c.Args[i]
	switch name {
	case "id":
		id, err := c.IntBetween(i, 1, math.MaxInt64, engine.Error("ERR client-id should be greater than 0"))
		return func(s *engine.Session) bool { return s.ID == id }, err
	case "maxage":
		seconds, err := c.Int(i)
		if err != nil {
			err = engine.Error("ERR maxage is not an integer or out of range")
		} else if seconds <= 0 {
			err = engine.Error("ERR maxage should be greater than 0")
		}
		return func(s *engine.Session) bool { return (c.Now-s.CreatedAt)/1000 >= seconds }, err
	case "type":
		return ofType(value)
	case "addr":
		return fromAddress(value), nil
	case "laddr":
		return func(s *engine.Session) bool {
			_, local := s.Addresses()
			return local == string(value)
		}, nil
	case "user":
		if user := c.Engine.ACL.User(string(value)); user != nil {
			return func(s *engine.Session) bool { return s.User == user }, nil
		}
		return nil, engine.Errorf("ERR No such user '%s'", engine.Quotable(value))
	case "skipme":
		if skip := c.Is(i, "yes"); skip || c.Is(i, "no") {
			return func(s *engine.Session) bool { return !skip || s != c.Session }, nil
		}
	}
	return nil, engine.ErrSyntax
}

func unblockClient(c *engine.Call) error {
	var reason error
	switch {
	case len(c.Args) > 4:
		return c.SubcommandSyntaxError()
	case c.Is(3, "error"):
		reason = engine.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	case len(c.Args) == 4 && !c.Is(3, "timeout"):
		return engine.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := c.Int(2)
	if err != nil {
		return err
	}
	s := c.Engine.SessionByID(id)
	c.Reply.Flag(s != nil && c.Unblock(s, reason))
	return nil
}
