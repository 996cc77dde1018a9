package engine

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// shardWatches holds the watchers of one shard's keys. It has a lock of its own,
// so that a session can stop watching while a script holds the keyspace.
type shardWatches struct {
	count atomic.Int32 // of keys; it grows only under the shard's lock too
	mu    sync.Mutex
	keys  map[string]*watchedKey
}

type watchedKey struct {
	id   string
	db   int
	name []byte
	hash uint64
	// The watchers, each with whether the key had expired but was not yet deleted
	// when it began. To those, its deletion is no change.
	watchers map[*Session]bool
}

func watchKeys(c *Call) error {
	s := c.Session
	if s.transaction != nil {
		return Error("ERR WATCH inside MULTI is not allowed")
	}
	if err := c.KeepNames(c.Args[1:]); err != nil {
		return err
	}
	var cell value.Cell
	for _, i := range c.KeyIndexes() {
		hash := c.request.hashes[i]
		id := keyspace.ShardOf(hash)
		c.Engine.Keyspace.PartOrVacant(c.DB, id).Open(&cell, c.Args[i], hash)
		c.Engine.watches[id].add(s, c.DB, &cell, c.Expired(&cell))
	}
	c.Reply.OK()
	return nil
}

func unwatchKeys(c *Call) error {
	c.Session.unwatch()
	c.Reply.OK()
	return nil
}

func (w *shardWatches) add(s *Session, db int, cell *value.Cell, expired bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := appendKeyID(nil, db, cell.Name())
	key := w.keys[string(id)]
	if key == nil {
		key = &watchedKey{string(id), db, id[len(id)-len(cell.Name()):], cell.Hash(), map[*Session]bool{}}
		if w.keys == nil {
			w.keys = map[string]*watchedKey{}
		}
		w.keys[key.id] = key
		w.count.Add(1)
	}
	if _, already := key.watchers[s]; !already {
		key.watchers[s] = expired
		s.HoldName(key.id)
		if s.watches = append(s.watches, key); len(s.watches) == 1 {
			s.Engine.Counters.WatchingClients.Add(1)
		}
	}
}

func (s *Session) unwatch() {
	if len(s.watches) == 0 {
		if s.watchBroken.Load() { // by BreakWatches
			s.watchBroken.Store(false)
		}
		return
	}
	for _, key := range s.watches {
		s.DropName(key.id)
		w := &s.Engine.watches[keyspace.ShardOf(key.hash)]
		w.mu.Lock()
		if delete(key.watchers, s); len(key.watchers) == 0 {
			delete(w.keys, key.id)
			w.count.Add(-1)
		}
		w.mu.Unlock()
	}
	s.watches = nil
	s.Engine.Counters.WatchingClients.Add(-1)
	s.watchBroken.Store(false)
}

// WatchedKeys is the number of keys that any session watches.
func (e *Engine) WatchedKeys() (keys int) {
	for i := range e.watches {
		keys += int(e.watches[i].count.Load())
	}
	return keys
}

func (w *shardWatches) keyChanged(k *Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var id [64]byte
	if key := w.keys[string(appendKeyID(id[:0], k.DB, k.Name()))]; key != nil {
		key.changed(!k.Exists(), false)
	}
}

// changed tells the watchers of a change, after which the key is gone, or there but expired, or neither.
func (key *watchedKey) changed(gone, expired bool) {
	for s, wasExpired := range key.watchers {
		if wasExpired && (gone || expired) {
			key.watchers[s] = expired
		} else {
			s.watchBroken.Store(true)
		}
	}
}

func (w *shardWatches) databaseReplaced(c *Call, db int, old, fresh *keyspace.Database) {
	if w.count.Load() == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range w.keys {
		if key.db != db {
			continue
		}
		switch before, after := key.in(old), key.in(fresh); {
		case before.Exists() || after.Exists() && !c.Expired(after):
			key.changed(!after.Exists(), c.Expired(after))
		case after.Exists():
			for s := range key.watchers {
				key.watchers[s] = true
			}
		}
	}
}

func (key *watchedKey) in(d *keyspace.Database) *value.Cell {
	cell := new(value.Cell)
	if d != nil {
		d[keyspace.ShardOf(key.hash)].Open(cell, key.name, key.hash)
	}
	return cell
}

// watchesHold reports whether no watched key has changed or expired. Their shards are owned.
func (c *Call) watchesHold() bool {
	for _, key := range c.Session.watches {
		w := &c.Engine.watches[keyspace.ShardOf(key.hash)]
		c.worker.involve(c.Engine.Keyspace.Shard(keyspace.ShardOf(key.hash)))
		w.mu.Lock()
		wasExpired := key.watchers[c.Session]
		w.mu.Unlock()
		if !wasExpired && c.Expired(key.in(c.Engine.Keyspace.Existing(key.db))) {
			return false
		}
	}
	return !c.Session.watchBroken.Load()
}

// Watching returns how many keys the session watches, and whether one of them has changed.
func (s *Session) Watching() (keys int, changed bool) { return len(s.watches), s.watchBroken.Load() }

// BreakWatches fails the transactions that watch the key, as Redis does whenever a module opens one for writing.
func (k *Key) BreakWatches() {
	if watches := &k.Call.Engine.watches[keyspace.ShardOf(k.Hash())]; watches.count.Load() > 0 {
		watches.keyChanged(k)
	}
}
