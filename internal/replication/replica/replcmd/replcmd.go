// Package replcmd holds the commands that set up replication, carry it, and wait for it.
package replcmd

import (
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

type handlers struct {
	*replica.Node
	store *persist.Manager
}

// Handlers are those of the commands that a member of a group answers in its own way.
type Handlers struct {
	ReplicaOf, Failover, Role, PSync, Sync, Wait, WaitAOF engine.Handler
}

// NodeHandlers returns the Handlers of a server that is in no group.
func NodeHandlers(node *replica.Node, store *persist.Manager) Handlers {
	h := handlers{node, store}
	return Handlers{ReplicaOf: h.replicaOf, Failover: h.failover, Role: h.role, PSync: h.psync, Sync: h.sync, Wait: h.wait, WaitAOF: h.waitForSync}
}

// Commands declares the family.
func Commands(node *replica.Node, store *persist.Manager, h Handlers) []*engine.Command {
	const (
		admin   = engine.Admin | engine.NoScript
		follows = admin | engine.Stale | engine.NoAsyncLoading | engine.Exclusive
		syncs   = admin | engine.NoAsyncLoading | engine.NoMulti | engine.Exclusive
		waits   = "request_policy:all_shards response_policy:agg_min"
	)
	linking := engine.InGroup("server", []*engine.Command{{
		Name: "replicaof", Syntax: "<host port | NO ONE>", Arity: 3, Flags: follows, Run: h.ReplicaOf,
		Summary: "Makes the server a replica of another, or a master.", Complexity: "O(1)",
	}, {
		Name: "slaveof", Syntax: "<host port | NO ONE>", Arity: 3, Flags: follows, Run: h.ReplicaOf,
		Summary: "An older name for REPLICAOF.", Complexity: "O(1)",
	}, {
		Name: "failover", Syntax: "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]", Arity: -1, Run: h.Failover,
		Flags:   admin | engine.Stale | engine.Exclusive,
		Summary: "Changes places with a replica, once that has every write.", Complexity: "O(1)",
	}, {
		Name: "role", Arity: 1, Categories: "admin dangerous", Run: h.Role, Flags: engine.NoScript | engine.Loading | engine.Stale | engine.Fast,
		Summary: "Says whether the server is a master or a replica, and how far replication has got.", Complexity: "O(N) for N replicas",
	}, {
		Name: "psync", Syntax: "replicationid offset", Arity: -3, Flags: syncs, Run: h.PSync,
		Summary: "Asks for the stream of changes from an offset, or else for all data first. Replicas send it.", Complexity: "O(N) for N keys if all are sent",
	}, {
		Name: "sync", Arity: 1, Flags: syncs, Run: h.Sync,
		Summary: "Asks for all data, and then the stream of changes.", Complexity: "O(N) for N keys",
	}, {
		Name: "replconf", Arity: -1, Flags: admin | engine.Loading | engine.Stale | engine.AllowBusy, Run: handlers{node, store}.configure,
		Summary: "Carries what a master and its replica tell each other about their link.", Complexity: "O(1)",
	}}...)
	waiting := engine.InGroup("generic", []*engine.Command{{
		Name: "wait", Syntax: "numreplicas timeout", Arity: 3, Categories: "connection", Flags: engine.Blocking, Tips: waits, Run: h.Wait,
		Summary: "Waits until enough replicas have the connection's writes, and counts those that do.", Complexity: "O(1)",
	}, {
		Name: "waitaof", Syntax: "numlocal numreplicas timeout", Arity: 4, Categories: "connection", Flags: engine.Blocking, Tips: waits, Run: h.WaitAOF,
		Summary: "Waits until the connection's writes have been synced to disk, here and on enough replicas.", Complexity: "O(1)",
	}}...)
	return append(linking, waiting...)
}

// isHost reports whether text could name a host, and so is safe in INFO and the configuration file.
func isHost(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`,="'\`, c) })
}

// ParseMaster reads a host at argument i, and a port after it.
func ParseMaster(c *engine.Call, i int) (master config.HostPort, _ error) {
	port, err := c.IntBetween(i+1, 0, math.MaxUint16, engine.Error("ERR Invalid master port"))
	if err != nil {
		return master, err
	}
	if master = (config.HostPort{Host: string(c.Args[i]), Port: int(port)}); !isHost(master.Host) {
		return master, engine.Error("ERR Invalid master host")
	}
	return master, nil
}

// ParseReplicaOf reads the arguments of REPLICAOF. NO ONE is the zero address.
func ParseReplicaOf(c *engine.Call) (config.HostPort, error) {
	switch {
	case c.Is(1, "no") && c.Is(2, "one"):
		return config.HostPort{}, nil
	case c.Session.Replica:
		return config.HostPort{}, engine.Error("ERR Command is not valid when client is a replica.")
	}
	return ParseMaster(c, 1)
}

func (h handlers) replicaOf(c *engine.Call) error {
	master, err := ParseReplicaOf(c)
	if err != nil {
		return err
	}
	switch changed, err := h.Follow(c, master); {
	case err != nil:
		return err
	case !changed && master.Host != "":
		c.Reply.Status("OK Already connected to specified master")
	default:
		c.Reply.OK()
	}
	return nil
}

func (h handlers) role(c *engine.Call) error {
	h.WriteRole(c.Reply)
	return nil
}

func (h handlers) failover(c *engine.Call) (err error) {
	if len(c.Args) == 2 && c.Is(1, "abort") {
		err = h.AbortFailover(c)
	} else if handover, invalid := parseHandover(c); invalid != nil {
		return invalid
	} else {
		err = h.Failover(c, handover)
	}
	c.Reply.OK()
	return err
}

func parseHandover(c *engine.Call) (h replica.Handover, _ error) {
	for i := 1; i < len(c.Args); i++ {
		switch more := len(c.Args) - 1 - i; {
		case c.Is(i, "timeout") && more >= 1 && h.Timeout == 0:
			millis, err := c.Int(i + 1)
			if err != nil {
				return h, err
			} else if millis <= 0 {
				return h, engine.Error("ERR FAILOVER timeout must be greater than 0")
			}
			h.Timeout, i = engine.Timeout(millis), i+1
		case c.Is(i, "to") && more >= 2 && h.To.Host == "" && len(c.Args[i+1]) > 0:
			port, err := c.Int(i + 2)
			if err != nil {
				return h, err
			}
			h.To, i = config.HostPort{Host: string(c.Args[i+1]), Port: int(port)}, i+2
		case c.Is(i, "force") && !h.Force:
			h.Force = true
		default:
			return h, engine.ErrSyntax
		}
	}
	return h, nil
}
