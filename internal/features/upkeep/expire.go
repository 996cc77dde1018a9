package upkeep

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// An expirer deletes expired keys that nobody asks for. Each round it works for
// a short while, and for longer only as long as it keeps finding many.
type expirer struct {
	engine  *engine.Engine
	turn    int // in Keyspace.Used
	db      int
	shard   keyspace.ShardID
	entries []value.Entry

	visited, due int
	// fieldsLeft is set when a pass over a shard left a value unfinished.
	fieldsLeft bool
}

const (
	minExpiryWork  = 2 * time.Millisecond
	minExpiryYield = 16 // one in this many visited keys must be due for the work to go on
	fieldsPerVisit = 512

	foreignRecheckMillis = 1000
)

func (x *expirer) run(ctx context.Context) {
	e := x.engine
	pacer := pace.New(ctx)
	x.visited, x.due = 0, 0
	used := e.Keyspace.Used()
	for range used {
		x.db = used[x.turn]
		if d := e.Keyspace.Existing(x.db); d != nil && !x.sweepDatabase(d, pacer) {
			return
		}
		x.turn = (x.turn + 1) % len(used)
	}
}

// sweepDatabase goes on to the last shard, and reports false if it had to stop before.
func (x *expirer) sweepDatabase(d *keyspace.Database, pacer *pace.Pacer) bool {
	e := x.engine
	for now := e.Clock().UnixMilli(); ; {
		for more := d[x.shard].MayBeDue(now); more; {
			if !e.ExpiresActively() || !pacer.Step() ||
				pacer.Worked() > minExpiryWork && x.due*minExpiryYield < x.visited {
				return false
			}
			e.System(engine.ShardByShard, func(c *engine.Call) {
				start := time.Now()
				c.Visit(x.shard, func() { more = x.sweepRange(c) })
				e.NoteLatency("expire-cycle", time.Since(start))
			})
			if !more {
				more, x.fieldsLeft = x.fieldsLeft, false
			}
		}
		if x.shard++; x.shard == 0 {
			return true
		}
	}
}

func (x *expirer) sweepRange(c *engine.Call) bool {
	part := c.Part(x.db, x.shard)
	var cell value.Cell
	return part != nil && part.Sweep(c.Now, &x.entries, func(entry value.Entry) int64 {
		x.visited++
		part.Peek(&cell, entry)
		if cell.Deadline() >= c.Now {
			return cell.Deadline()
		}
		if c.Foreign(&cell) {
			return c.Now + foreignRecheckMillis
		}
		x.due++
		k := c.OpenEntry(x.db, &cell, 0)
		defer k.Close()
		if !k.Exists() && c.Engine.ExpiryHeld() {
			return c.Now // It may only be hidden.
		}
		if expired := k.ExpireDueFields(fieldsPerVisit); expired == fieldsPerVisit {
			x.due, x.fieldsLeft = x.due+expired, true
		}
		return k.Deadline()
	})
}
