package engine

import (
	"container/list"
	"encoding/binary"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace"
)

// Serving a blocked command needs the shards of all of its keys. A writer takes them along with its own,
// before it changes anything, so that it never has to let go of a key that a waiter is owed.

// appendKeyID appends what identifies a key across databases.
func appendKeyID(dst []byte, db int, name []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(db)), name...)
}

// shardWaits holds the clients that wait on one shard's keys, under the shard's lock.
type shardWaits struct {
	// queues has each name's queues in all databases, as a writer may not know yet which it will use. It is nil if it is empty.
	queues map[string][]*waitQueue
}

// A waitQueue holds the clients that wait on one key, oldest first.
type waitQueue struct {
	home  *shardWaits
	shard keyspace.ShardID
	db    int
	name  []byte
	waits list.List

	// shards has those of all its waits, and perhaps of some that have ended.
	shards     keyspace.ShardSet
	moving     int // waits that write to a key which they do not wait on, and so may wake others
	wakeIfGone int
	walked     bool // see addWaiters
}

func (s *shardWaits) find(db int, name []byte) *waitQueue {
	for _, q := range s.queues[string(name)] {
		if q.db == db {
			return q
		}
	}
	return nil
}

func (s *shardWaits) all(yield func(*waitQueue) bool) {
	for _, queues := range s.queues {
		slices.Values(queues)(yield)
	}
}

func (e *Engine) queueFor(db int, name []byte, hash uint64) *waitQueue {
	s := &e.waits[keyspace.ShardOf(hash)]
	q := s.find(db, name)
	if q == nil {
		q = &waitQueue{home: s, shard: keyspace.ShardOf(hash), db: db, name: name}
		if s.queues == nil {
			s.queues = map[string][]*waitQueue{}
		}
		s.queues[string(name)] = append(s.queues[string(name)], q)
	}
	return q
}

func (q *waitQueue) add(w *wait) *list.Element {
	q.count(w, 1)
	q.shards.AddAll(&w.shards)
	return q.waits.PushBack(w)
}

func (q *waitQueue) remove(element *list.Element) {
	q.count(q.waits.Remove(element).(*wait), -1)
	if q.waits.Len() > 0 {
		return
	}
	s := q.home
	if others := slices.DeleteFunc(s.queues[string(q.name)], func(other *waitQueue) bool { return other == q }); len(others) > 0 {
		s.queues[string(q.name)] = others
		return
	}
	delete(s.queues, string(q.name))
	if len(s.queues) == 0 {
		s.queues = nil
	}
}

func (q *waitQueue) count(w *wait, delta int) {
	if len(w.request.keys) > w.LastKey-w.FirstKey+1 {
		q.moving += delta
	}
	if w.WakeIfGone {
		q.wakeIfGone += delta
	}
}

// BlockingKeys counts the keys of an owned shard that clients wait on, and those that wake them by going away.
func (c *Call) BlockingKeys(id keyspace.ShardID) (keys, wakeIfGone int) {
	for q := range c.Engine.waits[id].all {
		keys++
		wakeIfGone += min(q.wakeIfGone, 1)
	}
	return keys, wakeIfGone
}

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
	if !w.held.Has(id) || w.engine.waits[id].queues == nil {
		return
	}
	for _, q := range w.engine.waits[id].queues[string(r.Args[key])] {
		switch {
		case q.moving == 0 && q.shards.Len() <= maxWaitersShards:
		case q.walked:
		case q.waits.Len()+len(w.walked) > maxWalkedWaits && w.tryReach():
		default:
			w.walkWaits(q, need)
		}
		need.AddAll(&q.shards)
	}
}

// walkWaits makes a queue's shards exact, and follows its waits to the keys that they move elements to.
func (w *worker) walkWaits(q *waitQueue, need *keyspace.ShardSet) {
	q.walked, q.shards, w.walked = true, keyspace.ShardSet{}, append(w.walked, q)
	for element := q.waits.Front(); element != nil; element = element.Next() {
		wt := element.Value.(*wait)
		q.shards.AddAll(&wt.shards)
		for _, i := range wt.request.keys {
			if i < wt.FirstKey || i > wt.LastKey {
				w.addWaiters(&wt.request, i, need)
			}
		}
	}
}

func (w *worker) markReady(q *waitQueue) {
	if q != nil && (len(w.ready) == 0 || w.ready[len(w.ready)-1] != q) {
		w.ready = append(w.ready, q)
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

func (w *worker) serveQueue(q *waitQueue) {
	var own keyspace.ShardSet
	own.Add(q.shard)
	w.lockToServe(own)
	for element := q.waits.Front(); element != nil; {
		wt := element.Value.(*wait)
		element = element.Next()
		c := w.push(wt.session, FromWake, &wt.request, &wt.reply)
		k := c.OpenNamed(q.db, q.name, 0)
		exists, wanted := k.Exists(), k.Type() == wt.Type || wt.WakeIfGone
		w.pop()
		switch {
		case !wanted && !exists && q.wakeIfGone == 0:
			element = nil
		case !wanted:
		case w.lockToServe(wt.shards):
			w.wake(wt)
		default:
			element = q.waits.Front()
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
