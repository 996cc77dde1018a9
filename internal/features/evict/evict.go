// Package evict keeps memory within maxmemory, by evicting keys or refusing writes.
// With none set, it refuses writes before the system would kill the process.
package evict

import (
	"context"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// maxEvictionTime bounds what one command spends evicting. The rest is left to later ones and to the background.
const maxEvictionTime = time.Millisecond

// A Limiter enforces one server's memory limit.
type Limiter struct {
	engine   *engine.Engine
	samplers sync.Pool
	ceiling  ceiling
}

// New returns a Limiter, which guards the engine while maxmemory is set or the system's memory is short.
func New(e *engine.Engine) *Limiter {
	l := &Limiter{engine: e, samplers: sync.Pool{New: func() any { return new(sampler) }}}
	l.ceiling.near.Store(isNear(e.Memory))
	l.follow(e.Config.Load())
	e.Config.OnChange(func(_, next *config.Settings) error {
		l.follow(next)
		return nil
	})
	e.Every(100*time.Millisecond, func(ctx context.Context) {
		l.watchCeiling()
		l.catchUp(ctx)
	})
	e.Every(5*time.Second, func(context.Context) { e.Memory.ReadLimit() })
	return l
}

func (l *Limiter) follow(settings *config.Settings) {
	if settings.MaxMemory > 0 {
		l.engine.SetGuard(engine.GuardMemory, l.guard)
	} else if l.ceiling.near.Load() {
		l.engine.SetGuard(engine.GuardMemory, l.guardCeiling)
	} else {
		l.engine.SetGuard(engine.GuardMemory, nil)
	}
}

// over is never true on a replica, which must hold whatever its master does.
func (l *Limiter) over(settings *config.Settings) bool {
	return settings.MaxMemory > 0 && settings.ReplicaOf.Host == "" && l.engine.Keyspace.Pool.Used() > settings.MaxMemory
}

func (l *Limiter) guard(c *engine.Call) error {
	s := c.Session
	if c.Origin == engine.FromClient {
		// Commands that are allowed while a script is busy may be outside the gate.
		s.OutOfMemory = l.over(c.Settings) && (c.Flags.Has(engine.AllowBusy) || !l.makeRoom(c))
	}
	return refuseIfOutOfMemory(c)
}

func refuseIfOutOfMemory(c *engine.Call) error {
	s := c.Session
	if !s.OutOfMemory {
		return nil
	}
	// Whatever is queued takes memory too.
	queued, _ := s.Queued()
	if c.Flags.Has(engine.DenyOOM) || c.Origin == engine.FromClient && queued >= 0 && !c.Flags.Has(engine.Immediate) {
		return engine.ErrOutOfMemory
	}
	return nil
}

// makeRoom evicts for a while, and reports false if memory is over the limit and nothing more can be done.
func (l *Limiter) makeRoom(c *engine.Call) bool {
	reclaimer := l.engine.Keyspace.Reclaimer
	policy := policyOf(c.Settings.MaxMemoryPolicy)
	sampler := l.samplers.Get().(*sampler)
	defer l.samplers.Put(sampler)
	var start time.Time
	for evicted := 1; l.over(c.Settings); evicted++ {
		if pending, _ := reclaimer.Jobs(); pending > 0 {
			if !c.Flags.Has(engine.DenyOOM) {
				return true
			}
			reclaimer.Wait() // What it frees may be enough.
			continue
		}
		if policy.score == nil || l.engine.ExpiryHeld() || !sampler.evictOne(c, policy) {
			return false
		}
		const evictionsPerClockReading = 16
		if evicted == evictionsPerClockReading {
			start = time.Now()
		} else if evicted%evictionsPerClockReading == 0 && time.Since(start) > maxEvictionTime {
			break
		}
	}
	return true
}

func (l *Limiter) catchUp(ctx context.Context) {
	for more := true; more && l.over(l.engine.Config.Load()); more = more && engine.Sleep(ctx, maxEvictionTime) {
		l.engine.System(engine.ShardByShard, func(c *engine.Call) { more = l.makeRoom(c) })
	}
}
