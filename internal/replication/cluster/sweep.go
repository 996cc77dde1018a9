package cluster

import (
	"context"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// keysPerStep is about how many keys a walk visits while it holds a shard.
const keysPerStep = 512

// walk visits every key that is there throughout, with its shard locked; visit may delete it. Keys are
// not ordered by slot, so there is no shorter way to those of a range. With the lock still held,
// finished hears of each shard that is done. Between steps no lock is held, and pause may end the walk.
func (n *Node) walk(ctx context.Context, visit func(*engine.Call, keyspace.ShardID, *value.Cell),
	finished func(keyspace.ShardID), pause func() error,
) (err error) {
	var entries []value.Entry
	var cell value.Cell
	var cursor uint64
	pacer := pace.New(ctx)
	for next := 0; next < keyspace.Shards && err == nil; {
		id := keyspace.ShardID(next)
		n.engine.System(engine.ShardByShard, func(c *engine.Call) {
			c.Visit(id, func() {
				part := c.Part(0, id)
				for visited := 0; part != nil && visited < keysPerStep; visited += 1 + len(entries) {
					entries, cursor = part.Scan(cursor, entries[:0])
					for _, entry := range entries {
						part.Peek(&cell, entry)
						visit(c, id, &cell)
					}
					if cursor == 0 {
						break
					}
				}
				if part == nil || cursor == 0 {
					finished(id)
					next, cursor = next+1, 0
				}
			})
		})
		if err = pause(); !pacer.Step() {
			return ctx.Err()
		}
	}
	return err
}

// sweep deletes the keys that a move has left behind. No slots can arrive meanwhile.
func (n *Node) sweep(ctx context.Context, s state) {
	const deletionsPerCommit = 16384
	reign, deleted := n.member.Reign(), 0
	if s.Litter == 0 || reign == nil {
		return
	}
	err := n.walk(ctx, func(c *engine.Call, _ keyspace.ShardID, cell *value.Cell) {
		if r := n.routes.Load(); r.Litter != 0 && r.foreign(cell.Name()) && n.member.Reign() == reign {
			k := c.OpenEntry(0, cell, engine.Change)
			if deleted++; k.Exists() {
				k.Drop(0, "del") // The key lives on elsewhere, so there is no notification.
			}
			k.Close()
		}
	}, func(keyspace.ShardID) {}, func() error {
		if deleted < deletionsPerCommit {
			return nil
		}
		deleted = 0
		return reign.Barrier()
	})
	if err != nil {
		return
	}
	_, _ = n.update(func(_ *engine.Call, now *state) error {
		if now.Litter == s.Litter && n.member.Reign() == reign {
			now.Litter = 0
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
