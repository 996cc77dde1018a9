package evict

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
)

// The target is only a forecast: gaps and Go's heap may take more than it has left for them. So where
// a write still finds no room, a cache evicts beyond the target, for as long as that could be enough.

// makeRoom does what it can before a client's command, and sets the session's OutOfMemory. It may delay the command.
func (l *Limiter) makeRoom(c *engine.Call, m *limits) error {
	if c.Flags.Has(engine.AllowBusy) { // It may be outside the gate.
		c.Session.OutOfMemory = l.pool.Live() > m.maxMemory
		return nil
	}
	mayWrite := c.Flags.Has(engine.Write) || mayAddData(c)
	if !mayWrite && (!m.policy.evicts() || l.lastHunt.Load() != huntMaySucceed) {
		return nil // A read that could evict nothing takes no lock.
	}
	wanted := int64(c.Wanted())
	if wanted > m.target {
		wanted = 0 // No eviction would be enough.
	}
	end := l.evict(c, m, m.target-wanted, wanted > 0)
	if mayWrite && m.ceiling > 0 && m.policy.evicts() && l.lastHunt.Load() == huntMaySucceed {
		// Above the ceiling even a write that is not DenyOOM may be refused, and others add data before it runs.
		const leewayBytes = 1 << 20
		l.evict(c, m, m.ceiling-leewayBytes, true)
	}
	if !mayAddData(c) && wanted == 0 {
		return nil
	}
	for end != held {
		if end == exhausted && l.pool.Live() > m.maxMemory {
			c.Session.OutOfMemory = true
			return nil
		} else if wanted == 0 && !m.near {
			return nil
		}
		cache := end == evicting && m.isCache()
		missing, err := l.resident.makeRoom(c, wanted, cache)
		if missing == 0 {
			return err
		}
		if waits := wanted > 0 || c.Flags.Has(engine.DenyOOM); waits && m.isCache() && c.Session.Out != nil && l.awaitsCopy(missing) {
			return l.resident.delay()
		}
		if !cache || missing > l.engine.Memory.Freeable() {
			c.Session.OutOfMemory = wanted == 0 || !l.engine.Memory.HasRoom(sysmem.Data)
			return nil
		}
		end = l.evictMore(c, m, missing)
	}
	return l.admitWhileHeld(c, wanted)
}

// awaitsCopy reports whether a cache that has too little left to evict may yet get the room when a copy ends.
func (l *Limiter) awaitsCopy(missing int64) bool {
	return missing > l.pool.Live() && l.engine.IsCopying()
}

// evictMore evicts that much, whatever the target. Its steps are large enough to be worth a compaction soon.
func (l *Limiter) evictMore(c *engine.Call, m *limits, bytes int64) ending {
	used := l.pool.Live()
	end := l.evict(c, m, used-max(bytes, used/64), true)
	l.resident.restUntil.Store(0)
	return end
}

// admitWhileHeld is for a write to a full cache that may not evict just now. What keeps it from that stops the write too,
// but may end before its own guard is asked.
func (l *Limiter) admitWhileHeld(c *engine.Call, wanted int64) error {
	if err := engine.AdmitCommand(c); err != nil {
		return err
	}
	if wanted > 0 && c.Flags.Has(engine.Write) && c.Session.Out != nil {
		return l.resident.delay()
	}
	c.Session.OutOfMemory = !l.engine.Memory.DataFits(0) || !l.engine.Memory.HasRoom(sysmem.Brief)
	return nil
}

// evictForInput is Engine.EvictForInput.
func (l *Limiter) evictForInput(bytes int64) (admitted bool) {
	e := l.engine
	for m := l.limits.Load(); m.isCache(); m = l.limits.Load() {
		if l.resident.isWorthCompacting() {
			l.resident.compact(context.Background())
		}
		if admitted = e.Memory.Admit(sysmem.Brief, bytes); admitted {
			return true
		}
		end, missing := exhausted, bytes-e.Memory.Room(sysmem.Brief)
		if l.resident.isComingBack(missing) || l.awaitsCopy(missing) {
			time.Sleep(time.Millisecond)
			continue
		}
		if missing <= e.Memory.Freeable() {
			e.System(engine.ShardByShard, func(c *engine.Call) { end = l.evictMore(c, m, max(missing, 1)) })
		}
		if end == held && e.AdmitWrite(0) == engine.ErrDelayed {
			time.Sleep(time.Millisecond)
		} else if end != evicting {
			break
		}
	}
	return e.Memory.Admit(sysmem.Brief, bytes)
}
