package engine

import (
	"time"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Cost is what a command has taken, for Observer.Measured.
type Cost struct {
	request *request
	Elapsed time.Duration
	// Bytes are those of the request and the reply.
	Bytes int
}

// Keys is the number of its keys.
func (c *Cost) Keys() int { return len(c.request.keys) }

// KeyName returns one of them, counting from zero.
func (c *Cost) KeyName(n int) []byte { return c.request.Args[c.request.keys[n]] }

// KeyHash is the hash of KeyName.
func (c *Cost) KeyHash(n int) uint64 { return c.request.hashes[c.request.keys[n]] }

// noteCost puts off the report within a run of routine requests, which stay valid until that ends.
func (w *worker) noteCost(c *Call, elapsed time.Duration, start resp.Mark) {
	if c.Origin == FromScript || c.Origin == FromSystem || c.Flags.Has(runsTransaction) {
		return
	}
	w.costs = append(w.costs, Cost{c.request, elapsed, c.request.size() + c.Reply.LenSince(start)})
	if c != w.routineCall {
		w.reportCosts(c)
	}
}

func (w *worker) reportCosts(last *Call) {
	for _, o := range w.engine.observers.Load().measured {
		o.Measured(last, w.costs)
	}
	clear(w.costs)
	w.costs = w.costs[:0]
}
