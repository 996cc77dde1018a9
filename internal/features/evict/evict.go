// Package evict keeps the data within maxmemory and within what the memory budget
// leaves for it: by compressing values, by evicting keys, by compacting, and at last by refusing writes.
package evict

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/compress"
)

// maxEvictionTime bounds what one command spends evicting. The rest is left to later ones and to the background.
const maxEvictionTime = time.Millisecond

// A Limiter enforces one server's limits on data.
type Limiter struct {
	engine      *engine.Engine
	pool        *mem.Pool
	compression *compress.Policy
	limits      atomic.Pointer[limits]

	mu       sync.Mutex // for making new limits
	settings *config.Settings

	resident resident
	samplers sync.Pool
	turn     atomic.Uint32 // the shard to sample next
	lastHunt atomic.Uint32 // a hunt
	// usedAtFailure is the data when a hunt last failed. Whatever has changed that may have brought keys that can go.
	usedAtFailure atomic.Int64
}

// limits are what the guard goes by, in bytes that the pool has allocated.
type limits struct {
	policy    policy
	maxMemory int64 // beyond which writes are refused, if nothing can be evicted
	target    int64 // beyond which keys are evicted
	ceiling   int64 // that no command may pass, or zero
	near      bool  // the budget could run out soon
}

const none = math.MaxInt64

// A hunt says how the last search for a key to evict ended. A vain one looks at every shard, so it is not repeated needlessly.
const (
	huntMaySucceed uint32 = iota
	huntFailedBeforeWrite
	huntFailed
)

// New returns a Limiter, which guards the engine while maxmemory is set or the budget is short.
func New(e *engine.Engine, compression *compress.Policy) *Limiter {
	l := &Limiter{engine: e, pool: e.Keyspace.Pool, compression: compression, samplers: sync.Pool{New: func() any { return new(sampler) }}}
	l.resident.init(e)
	e.EvictForInput = l.evictForInput
	l.limits.Store(new(limits))
	l.update(e.Config.Load())
	e.Config.OnChange(func(_, next *config.Settings) error {
		l.update(next)
		return nil
	})
	// Measuring has a task of its own, as it must not wait for the gate.
	e.Every(100*time.Millisecond, func(context.Context) { l.update(nil) })
	e.Every(100*time.Millisecond, l.catchUp)
	e.Every(5*time.Second, func(context.Context) { e.Memory.ReadLimit() })
	e.Go(l.resident.compactOnDemand)
	return l
}

// update measures, and makes the limits anew: from new settings, unless those are nil.
func (l *Limiter) update(settings *config.Settings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, changed := l.limits.Load(), settings != nil && (l.settings == nil || settings.MaxMemory != l.settings.MaxMemory)
	if settings != nil {
		l.settings = settings
	}
	next := &limits{policy: policyOf(l.settings.MaxMemoryPolicy), maxMemory: none, target: none}
	var roomForData int64
	roomForData, next.near = l.resident.measure()
	// A replica must hold whatever its master does.
	if l.settings.ReplicaOf.Host == "" {
		if l.settings.MaxMemory > 0 {
			next.maxMemory, next.ceiling = l.settings.MaxMemory, ceilingFor(l.settings.MaxMemory, l.pool.Live())
		}
		if next.target = next.maxMemory; next.policy.evicts() {
			next.target = min(next.target, roomForData)
		}
	}
	if !changed && old.ceiling > 0 {
		next.ceiling = min(next.ceiling, old.ceiling)
	}
	l.limits.Store(next)
	l.lastHunt.Store(huntMaySucceed)
	l.engine.Memory.LimitData(next.ceiling)
	switch wanted := next.guarded(); {
	case wanted == old.guarded():
	case wanted:
		l.engine.SetGuard(engine.GuardMemory, l.guard)
	default:
		l.engine.SetGuard(engine.GuardMemory, nil)
	}
}

func (m *limits) guarded() bool { return m.near || m.ceiling > 0 }

func (m *limits) isCache() bool { return m.policy.evicts() && m.target != none }

// ceilingFor leaves a margin, as in Redis a command that starts below maxmemory may end above it.
// Data that was there when maxmemory was set does not count against the margin.
func ceilingFor(maxMemory, used int64) int64 {
	const minMarginBytes = 4 << 20
	return min(max(maxMemory, used), none/2) + max(maxMemory/4, minMarginBytes)
}

func (l *Limiter) guard(c *engine.Call) error {
	s := c.Session
	if c.Origin == engine.FromClient {
		s.OutOfMemory = false
		if m := l.limits.Load(); l.pool.Live() > m.target || c.Wanted() > 0 || m.near && l.resident.isShort(c) {
			if err := l.makeRoom(c, m); err != nil {
				return err
			}
			c.GiveUpWanted()
		}
	}
	if s.OutOfMemory && (c.Flags.Has(engine.DenyOOM) || l.cannotQueue(c)) {
		return engine.ErrOutOfMemory
	}
	return nil
}

// cannotQueue goes by the process's memory and not by maxmemory, so that transactions can still read and delete.
func (l *Limiter) cannotQueue(c *engine.Call) bool {
	return c.Origin == engine.FromClient && isQueued(c) && !l.engine.Memory.HasRoom(sysmem.Lasting)
}

// isQueued reports whether the command is only to be queued, which takes memory too.
func isQueued(c *engine.Call) bool {
	queued, _ := c.Session.Queued()
	return queued >= 0 && !c.Flags.Has(engine.Immediate)
}

func mayAddData(c *engine.Call) bool {
	return c.Flags.Has(engine.DenyOOM) || mayWriteUnannounced(c) || isQueued(c)
}

// mayWriteUnannounced reports whether the command's flags need not tell what it does, as those of a script do not.
func mayWriteUnannounced(c *engine.Call) bool {
	return c.Flags.Has(engine.Exclusive|engine.MayReplicate) && !c.Flags.Has(engine.PubSub)
}

// runsOthers reports whether the command is a script or part of a transaction.
func runsOthers(c *engine.Call) bool {
	queued, _ := c.Session.Queued()
	return queued >= 0 || c.Command.Flags.Has(engine.Scripting)
}

// An ending says how an eviction ended.
type ending uint8

const (
	evicting  ending = iota // It has reached its goal, or left the rest for later.
	held                    // No key may go for now.
	exhausted               // There is no key that may go.
)

// evict evicts until the data is down to goal. Unless it is to go all the way, it stops when its time is up.
func (l *Limiter) evict(c *engine.Call, m *limits, goal int64, allTheWay bool) ending {
	if l.pool.Live() <= goal {
		return evicting
	}
	// Going a little further lets keys go in batches.
	const maxSlackBytes = 4 << 10
	slack := min(m.target>>13, maxSlackBytes)
	reclaimer := l.engine.Keyspace.Reclaimer
	var start time.Time
	for round := 1; l.pool.Live() > goal; round++ {
		if pending, _ := reclaimer.Jobs(); pending > 0 {
			if !c.Flags.Has(engine.DenyOOM) && !allTheWay {
				return evicting
			}
			reclaimer.Wait() // What it frees may be enough.
			continue
		}
		if !m.policy.evicts() {
			return exhausted
		} else if l.engine.ExpiryHeld() {
			return held
		}
		if evicted := l.evictBatch(c, m.policy, goal-slack, allTheWay); !evicted {
			return exhausted
		}
		if round == 2 {
			start = time.Now()
		} else if round > 2 && !allTheWay && time.Since(start) > maxEvictionTime {
			break
		}
	}
	return evicting
}

// evictBatch compresses values instead if it can. It reports false if there is no key that may go.
func (l *Limiter) evictBatch(c *engine.Call, p policy, goal int64, insist bool) bool {
	if relieved := l.compression.Relieve(c); relieved {
		l.resident.reliefs.Add(1)
		return true
	}
	last := l.lastHunt.Load()
	if last == huntMaySucceed || insist || mayAddData(c) && (last == huntFailedBeforeWrite || l.pool.Live() != l.usedAtFailure.Load()) {
		s := l.samplers.Get().(*sampler)
		defer l.samplers.Put(s)
		if s.sample(c, p, &l.turn) {
			s.evict(c, p, goal)
			if last != huntMaySucceed {
				l.lastHunt.Store(huntMaySucceed)
			}
			return true
		}
		if len(s.taken) > 0 {
			return (insist || mayAddData(c)) && c.AwaitShard(s.taken[0]) == nil
		}
		last = huntFailed
		l.usedAtFailure.Store(l.pool.Live())
	}
	// What is not refused may give a key an expiry.
	if (c.Flags.Has(engine.Write) || mayWriteUnannounced(c)) && !c.Flags.Has(engine.DenyOOM) {
		last = huntFailedBeforeWrite
	}
	if last != l.lastHunt.Load() {
		l.lastHunt.Store(last)
	}
	return false
}

func (l *Limiter) catchUp(ctx context.Context) {
	for more := true; more && l.pool.Live() > l.limits.Load().target; more = more && engine.Sleep(ctx, maxEvictionTime) {
		l.engine.System(engine.ShardByShard, func(c *engine.Call) {
			m := l.limits.Load()
			more = l.evict(c, m, m.target, false) == evicting
		})
	}
}
