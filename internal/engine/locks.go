package engine

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A command keeps every shard that it uses until it ends, so what clients see is a serial order.
// One rule keeps that free of deadlock without ever undoing a change:
//
//	Only the holder of the reach lock sleeps while it holds a shard.
//
// It is for work that cannot name its keys beforehand, which takes each shard as it comes to it.
// Everyone else takes all of their locks before changing anything, and lets go of them all to wait for one.
// So a long script holds up only those who need a shard of its own, and they hold up nobody.

// locks are what a worker holds inside the gate.
type locks struct {
	// It has either one shard, sole, or those in held, which are listed in locked. Only sole may be shared.
	sole     *keyspace.Shard
	soleMode keyspace.Mode
	held     keyspace.ShardSet
	locked   []*keyspace.Shard
	// reaching means that it has the reach lock.
	reaching bool
}

const (
	// briefSpin outlasts an ordinary command. It is all that a worker spends on a
	// shard that it takes out of order, as the holder may be spinning for one of the worker's own.
	briefSpin = time.Microsecond
	// After so many attempts to get all locks at once, a worker takes the reach lock, so as not to starve.
	maxAttempts = 8
)

// lockFor takes all that a call needs. It fails, holding nothing, if it has to wait while the server is busy.
func (w *worker) lockFor(c *Call) error {
	r := c.request
	if len(r.keys) == 1 && (!c.Flags.Has(Reaching|ChangesListeners) || c.Flags.Has(Reaching) && !c.reaches()) {
		shard := w.space.Shard(keyspace.ShardOf(r.firstHash()))
		if shard != w.hot && shard.TryAlone() {
			w.sole, w.soleMode = shard, keyspace.Alone
			if !shard.HasWaiters && w.space.Census() == keyspace.NoCensus && (!c.Flags.Has(Scripting) || !w.engine.mayLink()) {
				return nil
			}
		} else if shared, err := w.share(c, shard); shared || err != nil {
			return err
		}
	}
	return w.lockMany(c)
}

func (w *worker) lockMany(c *Call) error {
	if c.Flags.Has(ChangesListeners) {
		return w.lockListeners(c.patience())
	}
	var need keyspace.ShardSet
	if c.Flags.Has(runsTransaction) {
		c.Session.addTransactionShards(&need)
	}
	c.request.addShards(&need)
	for reach := c.reaches(); ; {
		if err := w.acquire(&need, reach, c.patience()); err != nil {
			return err
		}
		w.addWaitersOf(c, &need)
		if !w.reaching && c.Flags.Has(runsTransaction|Scripting) && c.followsLinks() {
			reach = true
		} else if w.reaching || w.held.HasAll(&need) {
			break
		}
	}
	w.joinCensus()
	c.Now = w.now
	return nil
}

func (r *request) addShards(set *keyspace.ShardSet) {
	for _, i := range r.keys {
		set.Add(keyspace.ShardOf(r.hashes[i]))
	}
}

// reaches reports whether a call needs the reach lock.
func (c *Call) reaches() bool {
	if !c.Flags.Has(runsTransaction) {
		return c.request.reaches(c) || c.Origin == FromSystem && c.Flags.Has(Reaching)
	}
	requests := c.Session.transaction.requests
	for i := range requests {
		if requests[i].reaches(c) {
			return true
		}
	}
	return false
}

func (r *request) reaches(c *Call) bool {
	cmd := r.command
	return r.keysUnknown || cmd.Flags.Has(Reaching) && (cmd.Reaches == nil || cmd.Reaches(c, r.Args))
}

// MayReach reports whether the command may open keys that it does not declare.
func (c *Call) MayReach() bool { return c.worker.reaching || c.worker.gate == exclusive }

// patience is that of a call that has not begun, or only reads.
func (c *Call) patience() keyspace.Patience {
	return keyspace.Patience(c.Origin != FromClient || c.Flags.Has(AllowBusy) || c.Session.Replaying())
}

// acquire locks a set of shards, and the reach lock if asked to. What the worker holds
// must be part of that, and unchanged, as it is let go of meanwhile. Only the impatient can fail.
func (w *worker) acquire(need *keyspace.ShardSet, reach bool, patience keyspace.Patience) error {
	for attempts := 1; attempts < maxAttempts; attempts++ {
		if reach && !w.tryReach() {
			w.unlock()
			if err := w.takeReach(patience); err != nil {
				return err
			}
		}
		obstacle := w.extend(need)
		if obstacle == nil {
			return nil
		}
		w.unlock()
		if err := w.lockAnother(obstacle, patience); err != nil {
			return err
		}
	}
	w.unlock()
	return w.acquireReaching(need, reach, patience)
}

func (w *worker) acquireReaching(need *keyspace.ShardSet, keepReach bool, patience keyspace.Patience) error {
	if err := w.takeReach(patience); err != nil {
		return err
	}
	for id := range need.All {
		if err := w.lockAnother(w.space.Shard(id), patience); err != nil {
			w.unlock()
			return err
		}
	}
	if !keepReach {
		w.dropReach()
	}
	return nil
}

// extend adds a set of shards to those that the worker holds, without sleeping. It returns the first that it cannot get, or nil.
func (w *worker) extend(need *keyspace.ShardSet) (obstacle *keyspace.Shard) {
	if shard := w.sole; shard != nil {
		w.sole = nil
		w.note(shard)
	}
	ahead := len(w.locked) // of the shards that it had, how many come later in the order
	for id := range need.All {
		if w.held.Has(id) {
			ahead--
			continue
		}
		shard, limit := w.space.Shard(id), keyspace.SpinTime
		if ahead > 0 {
			limit = briefSpin
		}
		if !shard.TryAlone() && !shard.Spin(&w.waiter, keyspace.Alone, limit) {
			return shard
		}
		w.note(shard)
	}
	return nil
}

func (w *worker) note(shard *keyspace.Shard) {
	w.held.Add(shard.ID)
	w.locked = append(w.locked, shard)
}

// lockAnother is for a worker that holds no shard, or is reaching.
func (w *worker) lockAnother(shard *keyspace.Shard, patience keyspace.Patience) error {
	err := w.take(&shard.Lock, keyspace.Alone, patience)
	if err == nil {
		w.note(shard)
	}
	return err
}

// take waits for a lock. Only the impatient can fail.
func (w *worker) take(lock *keyspace.Lock, mode keyspace.Mode, patience keyspace.Patience) error {
	if lock.Spin(&w.waiter, mode, keyspace.SpinTime) {
		return nil
	}
	defer w.skipWait()
	defer w.reclaimSession(w.exposeSession())
	if patience == keyspace.WaitIfBusy {
		lock.Sleep(&w.waiter, mode, nil)
		return nil
	}
	for {
		becameBusy, reason := w.space.Gate.Busy()
		if reason != nil || lock.Sleep(&w.waiter, mode, becameBusy) {
			return reason
		}
	}
}

func (w *worker) waitFor(lock *keyspace.Lock, mode keyspace.Mode) {
	_ = w.take(lock, mode, keyspace.WaitIfBusy)
}

// skipWait keeps a wait from counting as the command's time. Within a transaction or script the clock stands still.
func (w *worker) skipWait() {
	w.tick = ticks.Now()
	if w.depth <= 1 {
		w.refresh()
	}
}

// tryReach takes the reach lock if it is free, and reports whether the worker has it.
func (w *worker) tryReach() bool {
	w.reaching = w.reaching || w.engine.reach.Try(keyspace.Alone)
	return w.reaching
}

// takeReach is for a worker that holds nothing.
func (w *worker) takeReach(patience keyspace.Patience) error {
	err := w.take(&w.engine.reach, keyspace.Alone, patience)
	w.reaching = err == nil
	return err
}

func (w *worker) dropReach() {
	w.engine.reach.Unlock(keyspace.Alone)
	w.reaching = false
}

// reachFor locks one more shard in the middle of a command. It reports false unless the worker is reaching.
func (w *worker) reachFor(id keyspace.ShardID) bool {
	if w.reaching && !w.owns(id) {
		shard := w.space.Shard(id)
		w.waitFor(&shard.Lock, keyspace.Alone)
		w.note(shard)
	}
	return w.reaching
}

const errNotReaching Error = "ERR Script accessed a key that it was found not to need"

// lockForScript takes what a script's command needs. One that is Exclusive gets every shard instead of the gate, which cannot be upgraded.
func (w *worker) lockForScript(c *Call) error {
	r := c.request
	if w.gate == exclusive {
		return nil
	}
	if !w.reaching && (c.Flags.Has(Exclusive|Roaming) || r.reaches(c)) {
		return errNotReaching
	}
	for id := 0; id < keyspace.Shards && c.Flags.Has(Exclusive); id++ {
		w.reachFor(keyspace.ShardID(id))
	}
	for _, i := range r.keys {
		if id := keyspace.ShardOf(r.hashes[i]); !w.owns(id) && !w.reachFor(id) {
			return errNotReaching
		}
	}
	return nil
}

func (w *worker) unlock() {
	if shard := w.sole; shard != nil {
		w.sole = nil
		shard.Unlock(w.soleMode)
		return
	}
	w.unlockMany()
}

func (w *worker) unlockMany() {
	for _, shard := range w.locked {
		shard.Unlock(keyspace.Alone)
	}
	w.locked, w.held = w.locked[:0], keyspace.ShardSet{}
	if w.reaching {
		w.dropReach()
	}
	if w.listeners == exclusive {
		w.unlockListeners()
	}
}

func (w *worker) holdsLocks() bool { return w.sole != nil || len(w.locked) > 0 }

func (w *worker) owns(id keyspace.ShardID) bool {
	return w.sole == w.space.Shard(id) || w.held.Has(id) || w.gate == exclusive
}

func (w *worker) ownsAll() bool { return w.gate == exclusive || len(w.locked) == keyspace.Shards }
