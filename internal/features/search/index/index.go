package index

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// DB is the only database that has indexes, as on Redis.
const DB = 0

// An Index is a Definition and the documents that it covers.
type Index struct {
	*schema.Definition
	// Uses counts queries.
	Uses atomic.Int64
	// Dialects has a bit for each dialect that a query has used.
	Dialects atomic.Uint32
	*store
}

// A store has the documents of an Index, and outlasts changes of its aliases and synonyms.
type store struct {
	layout
	documentFormat
	catalog *Catalog
	engine  *engine.Engine
	memory  *segment.Memory

	// unscanned says that there may be keys which the index has never seen.
	unscanned bool
	// ready is set once all keys have been walked, and starved while that has stopped for want of memory.
	ready, starved atomic.Bool
	// dropped is set with every shard owned.
	dropped atomic.Bool
	// dirty has a bit for each shard that has changed since the last cut. The shard's lock guards changes to it.
	dirty [len(keyspace.ShardSet{})]atomic.Uint64
	_     [mem.LineBytes]byte

	// users counts the catalog, views and background work. The last of them frees the store.
	users atomic.Int64
	// keyReaders counts the views that may read keys.
	keyReaders atomic.Int64
	counters
	// announced belongs to the indexer, and cutsTended to the merger.
	announced  bool
	cutsTended uint64
	// churned is the cost of what has been indexed since its garbage was last given back.
	churned atomic.Int64

	mu sync.Mutex
	queue
	snapshots

	editing sync.Mutex
	members

	_      [mem.LineBytes]byte
	shards [keyspace.Shards]shard
}

// A shard is what a store has for the keys of one shard, whose lock guards it.
type shard struct {
	log      log
	lastTick int64
	// cursor is how far the keys have been walked. Writes to later ones are left to the walk.
	cursor keyspace.Cursor
	twins  *twins
	saved  []*generation // the oldest first
	// fieldsExpire says that some field of a hash has had an expiry.
	fieldsExpire bool
	_            [mem.LineBytes / 2]byte
}

func newStore(t *Catalog, d *schema.Definition, scan bool) (*store, error) {
	pool := t.engine.Keyspace.Pool
	s := &store{catalog: t, engine: t.engine, unscanned: !scan}
	if err := s.compile(d, t.engine.Config.Load().ClusterEnabled); err != nil {
		return nil, err
	}
	s.layout, s.memory = newLayout(d, pool), segment.NewMemory(pool)
	s.fieldFailures = make([]failures, len(d.Fields))
	s.current = &snapshot{earliest: never}
	s.users.Store(1)
	s.markDirty(0) // so that queries await the journal's record of the definition
	if !scan {
		for id := range s.shards {
			s.shards[id].cursor = keyspace.EndCursor
		}
		s.ready.Store(true)
	}
	pool.Charge(storeBytes)
	return s, nil
}

var storeBytes = mem.SizeOf[store]() + mem.SizeOf[mem.Heap]()

// use keeps the store from being freed until release. It reports false if it is too late.
func (s *store) use() bool {
	for {
		users := s.users.Load()
		if users == 0 {
			return false
		}
		if s.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

func (s *store) release() {
	if s.users.Add(-1) == 0 {
		s.engine.Keyspace.Reclaimer.Later(0, s.free)
	}
}

func (s *store) drop() {
	s.dropped.Store(true)
	s.release()
}

func (s *store) free(heap *mem.Heap) {
	for id := range s.shards {
		sh := &s.shards[id]
		sh.log.free(s.memory)
		sh.twins.free(s.memory.Pool)
		if g := sh.openGeneration(); g != nil {
			g.free(heap)
		}
	}
	s.queue.free(s.memory, heap)
	s.members.free(s.memory)
	for _, g := range s.retired {
		g.free(heap)
	}
	for i := range s.fields {
		if vectors := s.fields[i].vectors; vectors != nil {
			vectors.Free()
		}
	}
	s.memory.Close()
	s.memory.Pool.Charge(-storeBytes)
}

// covers reports whether a key in the right database is a document, or would be but for its content.
func (s *store) covers(cell *value.Cell) bool {
	return cell.Type() == s.keyType && s.definition.Covers(cell.Name())
}

func (s *store) markDirty(id keyspace.ShardID) {
	if word, bit := &s.dirty[id/64], uint64(1)<<(id%64); word.Load()&bit == 0 {
		word.Or(bit)
	}
}

func (s *store) dirtyShards() (set keyspace.ShardSet) {
	for i := range set {
		set[i] = s.dirty[i].Load()
	}
	return set
}

// keyChanging and keyChanged are for keys that have one of the prefixes.
//
// The shard is marked before readers are looked for, who do the two in the other order.
// So either a reader's cut waits for this write, or the write knows of the reader.
func (s *store) keyChanging(k *engine.Key) {
	if k.Type() != s.keyType {
		return
	}
	id := keyspace.ShardOf(k.Hash())
	s.markDirty(id)
	if s.keyReaders.Load() > 0 {
		s.save(&s.shards[id], k)
	}
}

func (s *store) keyChanged(k *engine.Key) {
	was, is := k.WasType() == s.keyType, k.Type() == s.keyType
	id := keyspace.ShardOf(k.Hash())
	sh := &s.shards[id]
	if !was && !is || !sh.cursor.Passed(k.Hash()) {
		return
	}
	if !is {
		s.append(segment.Key{Shard: uint8(id), ID: sh.retire(k.Name(), k.Hash(), s.memory.Pool)}, nil, 0)
		return
	}
	// A field that is not indexed still matters if it may be the last to expire.
	mayMatter := k.SubkeyBits == 0 || k.SubkeyBits&s.subkeyBits != 0 || s.filter != nil || sh.fieldsExpire || k.FieldsExpire()
	if isNew := !was || s.unscanned; isNew || mayMatter {
		s.index(k.Call, &k.Cell, k.Hash(), isNew)
	}
}

// index logs a key that the store covers. Unless it may be new, the store has seen it before.
func (s *store) index(c *engine.Call, cell *value.Cell, hash uint64, mayBeNew bool) {
	id := keyspace.ShardOf(hash)
	sh := &s.shards[id]
	if mayBeNew {
		s.enroll(sh, c.Part(DB, id), cell.Name(), hash)
	}
	sh.fieldsExpire = sh.fieldsExpire || cell.FieldsExpire()
	r := readers.Get().(*reader)
	cost := r.read(s, cell)
	s.append(segment.Key{Shard: uint8(id), ID: sh.idOf(cell.Name(), hash)}, r.record, cost)
	r.release()
}
