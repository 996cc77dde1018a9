package engine

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A query only reads, but may stay inside the gate for as long as its user likes. Exclusive work waits for it,
// so what is meant to end it must reach it from outside.

// queryGrace is how long a query may run while the server is stopping.
const queryGrace = time.Second

const (
	errQueryKilled Error = "ERR The client of the query was killed"
	errStopping    Error = "ERR The query was ended because the server is shutting down"
)

// RunQuery is RunScript for a query, which must call QueryStopped often.
func (c *Call) RunQuery(query func() error) error {
	// Part of a transaction or script must run to its end.
	c.Session.querying.Store(!c.MayReach())
	defer c.Session.querying.Store(false)
	return c.RunScript(query)
}

// QueryStopped returns why a query that began at a tick must end, or nil.
func (c *Call) QueryStopped(began int64) error {
	switch {
	case !c.Session.querying.Load():
	case c.Session.disconnected.Load():
		return errQueryKilled
	case c.Engine.stopping.Load() > 0 && ticks.Duration(ticks.Now()-began) > queryGrace:
		return errStopping
	}
	return nil
}

// StopQueries ends long queries, until resume is called.
func (e *Engine) StopQueries() (resume func()) {
	e.stopping.Add(1)
	return func() { e.stopping.Add(-1) }
}

// ExcludeOthers makes a Roaming command Exclusive, and ends long queries for that. It fails if the server is busy.
func (c *Call) ExcludeOthers() error {
	defer c.Engine.StopQueries()()
	return c.worker.passGate(true, keyspace.GiveUpIfBusy)
}

// KillClients disconnects the chosen clients and counts them. It is for a Roaming command, and takes the gate
// exclusively only once it has dealt with those who are in a query.
func (c *Call) KillClients(chosen func(*Session) bool) (killed int, err error) {
	kill := func(s *Session) {
		if chosen(s) {
			c.Disconnect(s)
			killed++
		}
	}
	var querying []*Session
	for s := range c.Engine.EachSession {
		if s.querying.Load() {
			querying = append(querying, s)
		}
	}
	err = c.Inspect(querying, func(s *Session) error {
		if s.querying.Load() { // So it is not blocked, and cannot become so during the inspection.
			kill(s)
		}
		return nil
	})
	if err == nil {
		err = c.worker.passGate(true, c.patience())
	}
	if err != nil {
		return 0, err
	}
	for _, s := range c.Engine.Sessions() {
		kill(s)
	}
	return killed, nil
}
