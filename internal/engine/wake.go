package engine

import (
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Serving a blocked command needs the shards of all of its keys. A writer takes them along with its own,
// before it changes anything, so that it never has to let go of a key that a waiter is owed.

// addWaitersOf adds the shards that serving the waiters of a call's keys could need, as far as
// those that the worker holds tell. It may leave the worker reaching instead.
func (w *worker) addWaitersOf(c *Call, need *keyspace.ShardSet) {
	const mayWrite = Write | MayReplicate
	if w.reaching || !c.Flags.Has(mayWrite) {
		return
	}
	requests := []request{*c.request}
	if c.Flags.Has(runsTransaction) {
		requests = c.Session.transaction.requests
	}
	for n := range requests {
		if r := &requests[n]; r.command.Flags.Has(mayWrite) {
			for _, i := range r.keys {
				w.addWaiters(r, i, need)
			}
		}
	}
	for _, q := range w.walked {
		q.walked = false
	}
	clear(w.walked)
	w.walked = w.walked[:0]
}

// Beyond these it is quicker to take the reach lock, and then only the shards of the waiters that are served.
const (
	maxWaitersShards = 16
	maxWalkedWaits   = 8
)

func (w *worker) addWaiters(r *request, key int, need *keyspace.ShardSet) {
	id := keyspace.ShardOf(r.hashes[key])
	if !w.held.Has(id) || !w.space.Shard(id).HasWaiters {
		return
	}
	for q := w.engine.waits[id].queues[r.hashes[key]]; q != nil; q = q.next {
		switch {
		case q.moving == 0 && q.shards.Len() <= maxWaitersShards:
		case q.walked:
		case q.len+len(w.walked) > maxWalkedWaits && w.tryReach():
		default:
			w.walkWaits(q, need)
		}
		need.AddAll(&q.shards)
	}
}

// walkWaits makes a queue's shards exact, and follows its waits to the keys that they move elements to.
func (w *worker) walkWaits(q *waitQueue, need *keyspace.ShardSet) {
	q.walked, q.shards, w.walked = true, keyspace.ShardSet{}, append(w.walked, q)
	for entry := q.first; entry != nil; entry = entry.next {
		wt := entry.wait
		q.shards.AddAll(&wt.shards)
		for _, i := range wt.request.keys {
			if i < wt.FirstKey || i > wt.LastKey {
				w.addWaiters(&wt.request, i, need)
			}
		}
	}
}

// A readyQueue is one whose key has changed. While its shard is let go of, it may be reused for another key there.
type readyQueue struct {
	*waitQueue
	shard keyspace.ShardID
}

func (w *worker) markReady(q *waitQueue) {
	if q != nil && (len(w.ready) == 0 || w.ready[len(w.ready)-1].waitQueue != q) {
		w.ready = append(w.ready, readyQueue{q, keyspace.ShardOf(q.hash)})
	}
}

// serveWaiters serves the clients that wait on changed keys.
func (w *worker) serveWaiters() {
	for i := 0; i < len(w.ready); i++ { // Serving one may make others ready.
		w.serveQueue(w.ready[i])
	}
	clear(w.ready)
	w.ready = w.ready[:0]
}

func (w *worker) serveQueue(q readyQueue) {
	var own keyspace.ShardSet
	own.Add(q.shard)
	w.lockToServe(own)
	for entry := q.first; entry != nil; {
		wt := entry.wait
		entry = entry.next
		c := w.push(wt.session, FromWake, &wt.request, &wt.reply)
		k := c.open(q.db, q.name, q.hash, value.Guess{}, 0)
		exists, wanted := k.Exists(), k.Type() == wt.Type || wt.WakeIfGone
		w.pop()
		switch {
		case !wanted && !exists && q.wakeIfGone == 0:
			entry = nil
		case !wanted:
		case w.lockToServe(wt.shards):
			w.wake(wt)
		default:
			entry = q.first
		}
	}
	w.commit(0) // Looking at the key may have expired it.
}

// lockToServe gets the worker a set of shards, and reports whether it has kept the others meanwhile.
// It has to let go only if a key has expired or been evicted, which leaves nothing to rob a waiter of.
func (w *worker) lockToServe(need keyspace.ShardSet) (kept bool) {
	kept = true
	for id := range need.All {
		kept = kept && (w.owns(id) || w.reachFor(id))
	}
	if !kept {
		w.commit(0)
		w.unlock()
		_ = w.acquire(&need, false, keyspace.WaitIfBusy)
		w.joinCensus()
	}
	return kept
}

func (w *worker) wake(wt *wait) {
	wt.again = false
	if _, err := w.runNested(wt.session, FromWake, wt.session.DB, &wt.request, 0, &wt.reply); err != nil {
		wt.reply.Error(err.Error())
	}
	if !wt.again && wt.session.Out != nil {
		wt.session.Out.Hold() // Until the session has taken this reply.
	}
	if wt.position = w.commit(0); !wt.again {
		wt.complete()
	}
}
