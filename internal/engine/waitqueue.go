package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// appendKeyID appends what identifies a key across databases.
func appendKeyID(dst []byte, db int, name []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(db)), name...)
}

// shardWaits holds the clients that wait on one shard's keys, under the shard's lock.
type shardWaits struct {
	shard *keyspace.Shard
	// queues has a chain for each hash, over all databases, as a writer may not know yet which it will use.
	queues map[uint64]*waitQueue

	// A job queue gains and loses its waiters with every job, so their memory is kept if it is small.
	spareQueue *waitQueue
	mostQueues int
	_          [mem.LineBytes - 32]byte
}

const (
	maxSpareQueues    = 8
	maxSpareNameBytes = 256
)

// A waitQueue holds the clients that wait on one key, oldest first.
type waitQueue struct {
	home *shardWaits
	next *waitQueue // with the same hash
	hash uint64
	db   int
	name []byte

	first, last *queueEntry
	len         int

	// shards has those of all its waits, and perhaps of some that have ended.
	shards     keyspace.ShardSet
	moving     int // waits that write to a key which they do not wait on, and so may wake others
	wakeIfGone int
	walked     bool // see addWaiters
}

// A queueEntry is a wait's place in one queue.
type queueEntry struct {
	wait           *wait
	queue          *waitQueue
	previous, next *queueEntry
}

func (s *shardWaits) find(db int, name []byte, hash uint64) *waitQueue {
	q := s.queues[hash]
	for q != nil && (q.db != db || !bytes.Equal(q.name, name)) {
		q = q.next
	}
	return q
}

func (s *shardWaits) all(yield func(*waitQueue) bool) {
	for _, q := range s.queues {
		for ; q != nil; q = q.next {
			if !yield(q) {
				return
			}
		}
	}
}

func (e *Engine) queueFor(db int, name []byte, hash uint64) *waitQueue {
	s := &e.waits[keyspace.ShardOf(hash)]
	if q := s.find(db, name, hash); q != nil {
		return q
	}
	if s.queues == nil {
		s.shard, s.queues = e.Keyspace.Shard(keyspace.ShardOf(hash)), map[uint64]*waitQueue{}
	}
	q := s.spareQueue
	if q == nil {
		q = new(waitQueue)
	}
	s.shard.HasWaiters, s.spareQueue = true, nil
	*q = waitQueue{home: s, next: s.queues[hash], hash: hash, db: db, name: append(q.name[:0], name...)}
	s.queues[hash] = q
	s.mostQueues = max(s.mostQueues, len(s.queues))
	return q
}

func (s *shardWaits) drop(q *waitQueue) {
	switch before := s.queues[q.hash]; {
	case before != q:
		for before.next != q {
			before = before.next
		}
		before.next = q.next
	case q.next != nil:
		s.queues[q.hash] = q.next
	default:
		delete(s.queues, q.hash)
	}
	if cap(q.name) <= maxSpareNameBytes {
		s.spareQueue = q
	}
	if len(s.queues) > 0 {
		return
	}
	s.shard.HasWaiters = false
	if s.mostQueues > maxSpareQueues {
		s.queues, s.mostQueues = nil, 0
	}
}

// add puts an entry, which has its wait and queue, at the end.
func (q *waitQueue) add(e *queueEntry) {
	q.count(e.wait, 1)
	q.shards.AddAll(&e.wait.shards)
	if q.last == nil {
		q.first = e
	} else {
		q.last.next = e
	}
	e.previous, q.last = q.last, e
}

func (q *waitQueue) remove(e *queueEntry) {
	q.count(e.wait, -1)
	if e.previous == nil {
		q.first = e.next
	} else {
		e.previous.next = e.next
	}
	if e.next == nil {
		q.last = e.previous
	} else {
		e.next.previous = e.previous
	}
	if q.len == 0 {
		q.home.drop(q)
	}
}

func (q *waitQueue) count(w *wait, delta int) {
	q.len += delta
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
