package engine

import (
	"github.com/redstartdb/redstart/internal/config"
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

// ExpiresActively reports whether keys that nobody asks for should be deleted now.
func (e *Engine) ExpiresActively() bool { return e.activeExpiry.Load() && !e.ExpiryHeld() }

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
	c.worker.entryName = peeked.AppendName(c.worker.entryName[:0])
	return c.OpenNamed(db, c.worker.entryName, intent)
}
