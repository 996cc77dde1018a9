package engine

import (
	"context"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// WalkShards does long work on one shard after another, in slices. It calls step with the shard
// owned, until that has no more to do there. After each step it calls between, unless that is nil,
// with no lock held. An error from that, or the end of the pacer's work, ends the walk. It must not be called from a handler.
func (e *Engine) WalkShards(pacer *pace.Pacer, step func(*Call, keyspace.ShardID) (more bool), between func() error) error {
	for next := 0; next < keyspace.Shards; {
		id := keyspace.ShardID(next)
		e.System(ShardByShard, func(c *Call) {
			c.Visit(id, func() {
				if more := step(c, id); !more {
					next++
				}
			})
		})
		if between != nil {
			if err := between(); err != nil {
				return err
			}
		}
		if !pacer.Step() {
			return context.Canceled
		}
	}
	return nil
}

// ObserveCut has every writer show its keys to a Cut first, until end is called, which also ends the Cut. Both need the gate exclusively.
func (e *Engine) ObserveCut(cut *keyspace.Cut) (end func()) {
	unobserve := e.Observe(&Observer{Changing: func(k *Key) { cut.WillChange(k.DB, &k.Cell) }})
	e.cuts.Add(1)
	return func() {
		unobserve()
		cut.End()
		e.Memory.Discarded(e.Memory.QueueBytes()) // Its reader's buffers, or enough of them to be worth a collection.
		e.cuts.Add(-1)
	}
}

// IsCopying reports whether a snapshot or a move of slots is reading a Cut, and so holds buffers that it will give up.
func (e *Engine) IsCopying() bool { return e.cuts.Load() > 0 }
