package tracking

import (
	"context"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A read is never refused for tracking's sake. Instead its key, or another,
// is invalidated though it has not changed, which costs a client only a miss.

const (
	// These are about what the table takes for a key beside its name, and for each of its readers.
	keyBytes, readerBytes = 96, 16
	// tableShare is the part of the memory limit that the table may take: one in this many.
	tableShare = 8
)

// remember notes that the command's session has read a key, whose shard is owned.
func (t *Tracker) remember(c *engine.Call, key []byte) {
	shard := keyspace.ShardOf(table.Hash(key))
	c.ReadListeners()
	t.remembering[shard].Lock()
	defer t.remembering[shard].Unlock()
	readers := t.readers[shard][string(key)]
	at, known := slices.BinarySearch(readers, c.Session.ID)
	if known {
		return
	}
	bytes := readerBytes
	if readers == nil {
		bytes += keyBytes + len(key)
	}
	if !t.makeRoom(c, shard, key, bytes) {
		tell(c, c.Session, []string{mem.String(key)})
		return
	}
	if t.readers[shard] == nil {
		t.readers[shard] = map[string][]int64{}
	}
	if readers == nil {
		t.keys.Add(1)
	}
	t.readers[shard][string(key)] = slices.Insert(readers, at, c.Session.ID)
	t.items.Add(1)
	t.bytes.Add(int64(bytes))
}

// makeRoom invalidates other keys of a shard while the table is over its share, and reports whether the bytes fit.
func (t *Tracker) makeRoom(c *engine.Call, shard keyspace.ShardID, spared []byte, bytes int) bool {
	most := t.engine.Memory.Last().Limit/tableShare - int64(bytes)
	if t.bytes.Load() > most && most > 0 {
		for key := range t.readers[shard] {
			if key != string(spared) {
				t.invalidate(c, shard, key, nil)
			}
			if t.bytes.Load() <= most {
				break
			}
		}
	}
	return t.bytes.Load() <= most && c.Keep(bytes) == nil
}

// invalidate tells the readers of a key, and forgets them. The author of a change, if any, may have asked not to be told.
func (t *Tracker) invalidate(c *engine.Call, shard keyspace.ShardID, key string, author *engine.Session) {
	readers := t.readers[shard][key]
	for _, id := range readers {
		if s := t.clients[id]; s != nil && !StateOf(s).Broadcast && (!StateOf(s).NoLoop || s != author) {
			tell(c, s, []string{key})
		}
	}
	delete(t.readers[shard], key)
	t.keys.Add(-1)
	t.items.Add(-int64(len(readers)))
	t.bytes.Add(-int64(keyBytes + len(key) + len(readers)*readerBytes))
}

func (t *Tracker) forgetAll() {
	clear(t.readers[:])
	t.keys.Store(0)
	t.items.Store(0)
	t.bytes.Store(0)
}

func (t *Tracker) hasTooManyKeys() bool {
	limit := int64(t.engine.Config.Load().TrackingTableMaxKeys)
	return limit > 0 && t.keys.Load() > limit
}

// trim invalidates keys at random until there are no more than tracking-table-max-keys.
func (t *Tracker) trim(context.Context) {
	if !t.hasTooManyKeys() {
		return
	}
	t.engine.System(engine.ShardByShard, func(c *engine.Call) {
		for id := keyspace.ShardID(c.Now); t.hasTooManyKeys(); id++ {
			c.Visit(id, func() { t.trimShard(c, id) })
		}
	})
}

func (t *Tracker) trimShard(c *engine.Call, id keyspace.ShardID) {
	c.ReadListeners()
	share := len(t.readers[id])/16 + 1
	for key := range t.readers[id] {
		if share--; share < 0 || !t.hasTooManyKeys() {
			break
		}
		t.invalidate(c, id, key, nil)
	}
}
