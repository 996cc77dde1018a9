package engine

import "github.com/redstartdb/redstart/internal/keyspace/value"

// What a cluster needs, in which a server serves only some keys.

// A RoutingError says that a command has come to the wrong server, or at the
// wrong moment. Clients act on its first word, so EXEC passes it on as it is.
type RoutingError string

func (e RoutingError) Error() string { return string(e) }

// Foreign reports whether a key met on a walk is on its way to or from another
// server. Such a key must not be shown, expired or evicted.
func (c *Call) Foreign(cell *value.Cell) bool {
	return c.Engine.IsForeign != nil && c.Engine.IsForeign(cell.Name())
}

// EachQueued visits the commands that EXEC would run, with the indexes of their keys.
func (s *Session) EachQueued(visit func(cmd *Command, args [][]byte, keys []int)) {
	if t := s.transaction; t != nil {
		for i := range t.requests {
			visit(t.requests[i].command, t.requests[i].Args, t.requests[i].keys)
		}
	}
}

// Disown ends every wait and watch on the names for which
// redirect returns an error. Blocked clients get that error. It needs the gate exclusively.
func (c *Call) Disown(redirect func(name []byte) error) {
	for _, s := range c.Engine.Sessions() {
		if s.Blocked() && len(s.wait.places) > 0 {
			if err := redirect(s.wait.places[0].queue.name); err != nil {
				c.Unblock(s, err)
			}
		}
	}
	for id := range c.Engine.watches {
		c.Engine.watches[id].disown(redirect)
	}
}

func (w *shardWatches) disown(redirect func(name []byte) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range w.keys {
		if redirect(key.name) != nil {
			key.changed(false, false)
		}
	}
}
