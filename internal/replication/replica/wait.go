package replica

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// A Safety is how a replica has a write.
type Safety int

// The safeties.
const (
	Applied Safety = iota
	Synced
)

// Following reports whether the server is a replica.
func (n *Node) Following() bool { return n.conditions.Load().following }

// Holders counts the replicas that have the journal's records up to a position.
// The channel is closed when the count may have changed.
func (n *Node) Holders(position uint64, safety Safety) (count int, news <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	offset, sent := n.backlog.offsetOf(position)
	for _, r := range n.replicas {
		if sent && r.state == online && (safety == Applied && r.acked >= offset || r.synced >= offset) {
			count++
		}
	}
	return count, n.news
}

// Hurry asks replicas to acknowledge the records up to a position without delay. It must not be called from a handler.
func (n *Node) Hurry(position uint64) {
	n.flush()
	var ask bool
	n.locked(func() {
		offset, _ := n.backlog.offsetOf(position)
		ask = len(n.replicas) > 0 && n.askedAt < offset
		if ask {
			n.askedAt = n.backlog.End()
		}
	})
	if ask {
		n.emit("REPLCONF", "GETACK", "*")
	}
}

// pauseStream ends the stream for now, with a request for acknowledgements if any is missing.
// It needs the gate exclusively.
func (n *Node) pauseStream(c *engine.Call) {
	n.reconcile()
	n.flush()
	if !n.allCaughtUp() {
		record(c, "REPLCONF", "GETACK", "*")
	}
}

// await waits until done, which runs with mu locked after each acknowledgement, is true, and reports false if ctx ends first.
func (n *Node) await(ctx context.Context, done func() bool) bool {
	for {
		var finished bool
		var news <-chan struct{}
		n.locked(func() { finished, news = done(), n.news })
		if finished {
			return true
		}
		select {
		case <-news:
		case <-time.After(tickInterval): // A replica may have left.
		case <-ctx.Done():
			return false
		}
	}
}

// Leave runs prepare, the last step before the server stops. On a master it first
// pauses writes and lets replicas catch up, and afterwards notes where the stream
// has ended, so that they can resume. If prepare fails the server goes on.
func (n *Node) Leave(ctx context.Context, flags config.ShutdownFlags, prepare func() error) error {
	var tapped bool
	n.locked(func() { tapped = n.tapped })
	if !tapped || n.scriptIsBusy() {
		return prepare()
	}
	n.exclusively(func(c *engine.Call) {
		n.leaving = true
		if n.tapped && !flags.Now {
			n.pauseStream(c)
		} else {
			n.reconcile()
		}
	})
	n.flush()
	if !flags.Now {
		ctx, cancel := context.WithTimeout(ctx, n.engine.Config.Load().ShutdownTimeout)
		defer cancel()
		if !n.await(ctx, n.allCaughtUp) {
			n.engine.Log.Warn("stopping before every replica has caught up")
		}
	}
	err := prepare()
	n.exclusively(func(*engine.Call) {
		n.leaving, n.sealed = err == nil, err == nil
		p, ok := n.here()
		n.reconcile()
		if ok && n.sealed {
			n.noteInJournal(p)
		}
	})
	return err
}

func (n *Node) scriptIsBusy() bool {
	_, reason := n.engine.Keyspace.Gate.Busy()
	return reason != nil
}

func (n *Node) allCaughtUp() bool {
	end := n.backlog.End()
	for _, r := range n.replicas {
		if r.state == online && !r.legacy && r.acked < end {
			return false
		}
	}
	return true
}
