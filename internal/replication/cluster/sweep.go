package cluster

import (
	"context"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// keysPerStep is about how many keys a walk visits while it holds a shard. Keys are
// not ordered by slot, so there is no shorter way to those of a range than through all.
const keysPerStep = 512

// sweep deletes the keys that a move has left behind. No slots can arrive meanwhile.
func (n *Node) sweep(ctx context.Context, s state) {
	const deletionsPerCommit = 16384
	leadership, deleted := n.member.Leadership(), 0
	if s.Leftovers == 0 || leadership == nil {
		return
	}
	var cursors [keyspace.Shards]keyspace.Cursor
	err := n.engine.WalkShards(pace.New(ctx), func(c *engine.Call, id keyspace.ShardID) bool {
		c.Part(0, id).Walk(&cursors[id], keysPerStep, func(cell *value.Cell) {
			if r := n.routes.Load(); r.Leftovers != 0 && r.foreign(cell.Name()) && n.member.Leadership() == leadership {
				k := c.OpenEntry(0, cell, engine.Change)
				if deleted++; k.Exists() {
					k.Drop(0, "del") // The key lives on elsewhere, so there is no notification.
				}
				k.Close()
			}
		})
		return cursors[id] != keyspace.EndCursor
	}, func() error {
		if err := n.engine.AwaitAdmission(ctx, 0); err != nil || deleted < deletionsPerCommit {
			return err
		}
		deleted = 0
		return leadership.Barrier()
	})
	if err != nil {
		return
	}
	_, _ = n.update(func(_ *engine.Call, now *state) error {
		if now.Leftovers == s.Leftovers && n.member.Leadership() == leadership {
			now.Leftovers = 0
		}
		return nil
	})
}

// countKeys counts the keys of a database, or of all.
func countKeys(c *engine.Call, db int) (keys int) {
	first, last := db, db
	if db == engine.AllDatabases {
		first, last = 0, c.Engine.Keyspace.Databases()-1
	}
	c.VisitAll(func(id keyspace.ShardID) {
		for db := first; db <= last; db++ {
			if part := c.Part(db, id); part != nil {
				keys += part.Len()
			}
		}
	})
	return keys
}
