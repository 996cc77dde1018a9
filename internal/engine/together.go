package engine

import "github.com/redstartdb/redstart/internal/keyspace"

// VisitTogether is Visit for reading shards at one moment, when which they are depends on what is found. It calls
// look with none, which may add to the set and report false. It is then called again with all of those owned.
func (c *Call) VisitTogether(look func(owned *keyspace.ShardSet) (done bool)) bool {
	w, need := c.worker, new(keyspace.ShardSet)
	if c.MayReach() {
		for !look(need) {
			for id := range need.All {
				w.reachFor(id)
			}
		}
		return true
	}
	w.stopSharing()
	if w.holdsLocks() {
		panic("engine: " + c.Command.FullName + " visits shards while it holds others")
	}
	defer w.unlock()
	for c.refused == nil && !look(need) {
		c.refused = w.acquire(need, false, c.patience())
	}
	return c.refused == nil
}

// Refusal is why a Visit reported false.
func (c *Call) Refusal() error { return c.refused }
