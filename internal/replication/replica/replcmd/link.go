package replcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const maxHostBytes = 255

func (h handlers) sync(c *engine.Call) error { return h.Serve(c, replica.Request{Legacy: true}) }

func (h handlers) psync(c *engine.Call) error {
	next, err := c.Int(2)
	if err != nil {
		return err
	}
	return h.Serve(c, replica.Request{ID: string(c.Args[1]), Offset: max(next, 0) - 1, Failover: c.Is(3, "failover")})
}

// configure is REPLCONF. The forms that travel on an open link get no reply.
func (h handlers) configure(c *engine.Call) error {
	s := c.Session
	switch {
	case len(c.Args)%2 == 0:
		return engine.ErrSyntax
	case c.Is(1, "ack"):
		h.acknowledge(c)
	case c.Is(1, "getack"):
		replica.AcknowledgeSoon(s)
	default:
		var err error
		status := "OK"
		h.Introduce(s, func(about *replica.Introduction) {
			for i := 1; i < len(c.Args) && err == nil; i += 2 {
				err = introduce(c, i, about)
			}
			if about.SameKind {
				status += " " + replica.SameKind
			}
		})
		c.Reply.Status(status)
		return err
	}
	return nil
}

func (h handlers) acknowledge(c *engine.Call) {
	applied, err := c.Int(2)
	synced := int64(-1)
	if err == nil && c.Is(3, "fack") {
		synced, err = c.Int(4)
	}
	if err == nil {
		h.Acknowledge(c.Session, applied, synced)
	}
}

// introduce takes the option at argument i.
func introduce(c *engine.Call, i int, about *replica.Introduction) error {
	switch value := string(c.Args[i+1]); {
	case c.Is(i, "listening-port"):
		port, err := c.Int(i + 1)
		about.Address.Port = int(port)
		return err
	case c.Is(i, "ip-address") && len(value) > maxHostBytes:
		return engine.Errorf("ERR REPLCONF ip-address provided by replica instance is too long: %d bytes", len(value))
	case c.Is(i, "ip-address") && !isHost(value):
		return engine.Error("ERR REPLCONF ip-address is not a host name or an address")
	case c.Is(i, "ip-address"):
		about.Address.Host = value
	case c.Is(i, "capa"):
		about.TakesMark = about.TakesMark || c.Is(i+1, "eof")
		about.TakesNewID = about.TakesNewID || c.Is(i+1, "psync2")
		about.SameKind = about.SameKind || c.Is(i+1, replica.SameKind)
		about.TakesAnyVersion = about.TakesAnyVersion || c.Is(i+1, replica.AnyVersion)
		if c.Is(i+1, rdb.DirectCapability) {
			about.Dialect = rdb.Direct
		}
	case c.Is(i, "rdb-only"):
		only, err := c.IntBetween(i+1, 0, 1, nil)
		about.SnapshotOnly = only == 1
		return err
	case c.Is(i, "rdb-filter-only"):
		about.NoKeys, about.NoFunctions = true, !c.Is(i+1, "functions")
		if about.NoFunctions && value != "" {
			return engine.Errorf("ERR Unsupported rdb-filter-only option: %s", engine.Quotable(c.Args[i+1]))
		}
	case c.Is(i, "rdb-no-compress"), c.Is(i, "rdb-no-checksum"):
		_, err := c.IntBetween(i+1, 0, 1, nil) // They allow what they name, and do not demand it.
		return err
	default:
		return engine.Errorf("ERR Unrecognized REPLCONF option: %s", engine.Quotable(c.Args[i]))
	}
	return nil
}
