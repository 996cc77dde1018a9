package engine

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Expired reports whether a key met on a walk is past its expiry.
func (c *Call) Expired(cell *value.Cell) bool {
	at := cell.ExpireAt()
	return at != 0 && at < c.Now && !c.Session.Replaying()
}

// AlreadyDue reports whether giving something this expiry should delete it at once instead.
func (c *Call) AlreadyDue(at int64) bool { return at <= c.Now && !c.Session.Replaying() }

// HoldExpiry keeps expired keys from being deleted, as a replica or a paused
// server must. They read as missing. Holds add up; each is ended by its function.
func (e *Engine) HoldExpiry() (release func()) {
	e.expiryHolds.Add(1)
	return func() { e.expiryHolds.Add(-1) }
}

// ExpiryHeld reports whether the server must not delete keys on its own account:
// during a hold, and while the disk admits no writes.
func (e *Engine) ExpiryHeld() bool { return e.expiryHolds.Load() > 0 || e.AdmitWrite(0) != nil }

// SetActiveExpiry says whether keys that nobody asks for are expired too.
func (e *Engine) SetActiveExpiry(on bool) { e.activeExpiry.Store(on) }

// expire only hides a key during a hold, unless a write depends on it, as a replay of that would find it.
func (k *Key) expire(forWrite bool) {
	switch e := k.Call.Engine; {
	case !k.Call.Expired(&k.Cell):
	case !forWrite && (e.expiryHolds.Load() > 0 || k.Call.admit(0) != nil):
		k.Hide()
	default:
		k.Drop(config.EventExpired, "expired")
		e.Counters.ExpiredKeys.Add(1)
	}
}

// OpenEntry opens a key that was met on a walk of a part of a database. Close it before the next.
func (c *Call) OpenEntry(db int, peeked *value.Cell, intent Intent) *Key {
	// The name must outlive the entry.
	c.worker.entryName = append(c.worker.entryName[:0], peeked.Name()...)
	return c.OpenNamed(db, c.worker.entryName, intent)
}

// An expirer deletes expired keys that nobody asks for. Each round it works for
// a short while, and for longer only as long as it keeps finding many.
type expirer struct {
	engine  *Engine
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
			if !e.activeExpiry.Load() || e.ExpiryHeld() || !pacer.Step() ||
				pacer.Worked() > minExpiryWork && x.due*minExpiryYield < x.visited {
				return false
			}
			e.System(ShardByShard, func(c *Call) {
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

func (x *expirer) sweepRange(c *Call) bool {
	part := c.Part(x.db, x.shard)
	var cell value.Cell
	return part != nil && part.Sweep(c.Now, &x.entries, func(entry value.Entry) int64 {
		x.visited++
		if part.Peek(&cell, entry); cell.Deadline() >= c.Now {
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
