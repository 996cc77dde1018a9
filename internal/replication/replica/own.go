package replica

import (
	"maps"
	"sync"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A sample of ownKeys has this many. Another follows at once if a quarter of it was due.
const sampleKeys = 1024

// ownKeys are those with an expiry that clients have written to a replica.
// Its master knows nothing of them, and so would never have them deleted.
type ownKeys struct {
	mu        sync.Mutex
	expireAt  map[ownKey]int64
	unobserve func()
}

type ownKey struct {
	db   int
	name string
}

// track notes keys while a replica is writable, and remembers them as long as it is a replica.
func (o *ownKeys) track(e *engine.Engine, following, writable bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !following {
		o.expireAt = nil
	}
	if wanted := following && writable; wanted && o.unobserve == nil {
		o.unobserve = e.Observe(&engine.Observer{Changed: o.changed, Flushing: o.flushing})
	} else if !wanted && o.unobserve != nil {
		o.unobserve()
		o.unobserve = nil
	}
}

func (o *ownKeys) changed(k *engine.Key, _ engine.Event) {
	if k.Call.Session.Replay {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	key := ownKey{k.DB, string(k.Name())}
	if !k.Exists() || k.ExpireAt() == 0 {
		delete(o.expireAt, key)
		return
	}
	if o.expireAt == nil {
		o.expireAt = map[ownKey]int64{}
	}
	o.expireAt[key] = k.ExpireAt()
}

func (o *ownKeys) flushing(_ *engine.Call, db int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.expireAt, func(key ownKey, _ int64) bool { return db == key.db || db == engine.AllDatabases })
}

// expire deletes most of the keys that are due.
func (o *ownKeys) expire(e *engine.Engine) {
	for more := true; more; {
		due := o.takeDue(e.Clock().UnixMilli())
		for key, at := range due {
			e.System(engine.ShardByShard, func(c *engine.Call) { key.expire(c, at) })
		}
		more = len(due) >= sampleKeys/4
	}
}

// takeDue removes and returns what is due in a random sample.
func (o *ownKeys) takeDue(now int64) map[ownKey]int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	due, seen := map[ownKey]int64{}, 0
	for key, at := range o.expireAt {
		if at < now {
			due[key] = at
			delete(o.expireAt, key)
		}
		if seen++; seen == sampleKeys {
			break
		}
	}
	return due
}

// expire leaves a key alone if it has another expiry by now, as that is the master's.
func (key ownKey) expire(c *engine.Call, at int64) {
	name := []byte(key.name)
	hash := table.Hash(name)
	id := keyspace.ShardOf(hash)
	c.Visit(id, func() {
		var cell value.Cell
		if part := c.Part(key.db, id); part != nil {
			if part.Open(&cell, name, hash); cell.Exists() && cell.ExpireAt() == at {
				c.OpenNamed(key.db, name, engine.Change) // That deletes it, in spite of the hold on expiry.
			}
		}
	})
}
