package engine

import (
	"container/list"
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// appendKeyID appends what identifies a key across databases.
func appendKeyID(dst []byte, db int, name []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(db)), name...)
}

// shardWaits holds the clients that wait on one shard's keys, under the shard's lock.
type shardWaits struct {
	queues map[string]*waitQueue
}

// A waitQueue holds the clients that wait on one key, oldest first.
type waitQueue struct {
	home  *shardWaits
	id    string
	db    int
	name  []byte
	waits list.List

	spanning   int // waits that need more than this key
	wakeIfGone int
}

func (s *shardWaits) find(db int, name []byte) *waitQueue {
	var id [64]byte
	return s.queues[string(appendKeyID(id[:0], db, name))]
}

func (s *shardWaits) queueFor(db int, name []byte) *waitQueue {
	q := s.find(db, name)
	if q == nil {
		q = &waitQueue{home: s, id: string(appendKeyID(nil, db, name)), db: db, name: name}
		if s.queues == nil {
			s.queues = map[string]*waitQueue{}
		}
		s.queues[q.id] = q
	}
	return q
}

func (q *waitQueue) add(w *wait) *list.Element {
	q.count(w, 1)
	return q.waits.PushBack(w)
}

func (q *waitQueue) remove(element *list.Element) {
	q.count(q.waits.Remove(element).(*wait), -1)
	if q.waits.Len() > 0 {
		return
	}
	if delete(q.home.queues, q.id); len(q.home.queues) == 0 {
		q.home.queues = nil
	}
}

func (q *waitQueue) count(w *wait, delta int) {
	if len(w.request.keys) > 1 {
		q.spanning += delta
	}
	if w.WakeIfGone {
		q.wakeIfGone += delta
	}
}

// BlockingKeys counts the keys of an owned shard that clients wait on, and those that wake them by going away.
func (c *Call) BlockingKeys(id keyspace.ShardID) (keys, wakeIfGone int) {
	for _, q := range c.Engine.waits[id].queues {
		wakeIfGone += min(q.wakeIfGone, 1)
	}
	return len(c.Engine.waits[id].queues), wakeIfGone
}

// canServeWaiters reports whether the clients that wait on a request's keys need no other key.
func (w *worker) canServeWaiters(db int, r *request) bool {
	for _, i := range r.keys {
		if s := &w.engine.waits[keyspace.ShardOf(r.hashes[i])]; len(s.queues) > 0 {
			if q := s.find(db, r.Args[i]); q != nil && q.spanning > 0 {
				return false
			}
		}
	}
	return true
}

func (w *worker) markReady(q *waitQueue) {
	if q != nil && (len(w.ready) == 0 || w.ready[len(w.ready)-1] != q) {
		w.ready = append(w.ready, q)
	}
}

// serveWaiters serves the clients that wait on changed keys. It leaves in
// w.ready the queues for which it would have to hold the gate exclusively.
func (w *worker) serveWaiters() {
	left := 0
	for i := 0; i < len(w.ready); i++ { // Serving one may make others ready.
		q := w.ready[i]
		if w.gate == exclusive || w.owns(keyspace.ShardOf(table.Hash(q.name))) && q.spanning == 0 {
			w.serveQueue(q)
		} else {
			w.ready[left] = q
			left++
		}
	}
	clear(w.ready[left:])
	w.ready = w.ready[:left]
}

func (w *worker) serveQueue(q *waitQueue) {
	for element := q.waits.Front(); element != nil; {
		wt := element.Value.(*wait)
		element = element.Next()
		c := w.push(wt.session, FromWake, &wt.request, &wt.reply)
		k := c.OpenNamed(q.db, q.name, 0)
		exists, wanted := k.Exists(), k.Type() == wt.Type || wt.WakeIfGone
		if w.pop(); wanted {
			w.wake(wt)
		} else if !exists && q.wakeIfGone == 0 {
			break
		}
	}
	w.commit(0) // Looking at the key may have expired it.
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
