// Package keyspace splits the databases into shards, and says who may touch what.
//
// Everyone first passes the Gate. Whoever has entered it may lock shards, by the
// rules in package engine; whoever holds it exclusively owns every shard without
// locking. A key's shard depends only on its hash, so it is the same in all databases.
package keyspace

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// Shards is the number of shards.
const Shards = 256

// A ShardID numbers a shard.
type ShardID = uint8

// ShardOf returns the shard of a key, from bits of its hash that tables ignore.
func ShardOf(hash uint64) ShardID { return ShardID(hash) }

// A Keyspace is all the data of a server.
type Keyspace struct {
	shards    [Shards]Shard
	databases []atomic.Pointer[Database]
	vacant    *Database // stands in for those that do not exist
	// These change only with every shard owned.
	cuts    []*Cut
	flushed []flushedDatabase // that a Cut needs

	censuses  censuses
	used      usedList
	Gate      *Gate
	Pool      *mem.Pool
	Reclaimer *value.Reclaimer
	Library   *cold.Library
	Patterns  *pattern.Fund
	// HasLinks says that some value has been value.Linked to another.
	HasLinks atomic.Bool
}

// A usedList holds numbers of databases. It only grows, so readers need no lock.
type usedList struct {
	numbers atomic.Pointer[[]int]
	mu      sync.Mutex
	has     map[int]bool
}

func (l *usedList) add(db int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.has[db] {
		l.has[db] = true
		l.numbers.Store(new(append(*l.numbers.Load(), db)))
	}
}

// A Shard is a lock, and what it guards besides the shard's Part of each database.
type Shard struct {
	Lock
	Heap *mem.Heap
	// Position is that of the last journal record that involved the shard.
	Position uint64
	// Changes counts writes to keys, for the save rules.
	Changes int64
	// counted is its number of keys in the last Census that has come by.
	counted int
	census  Census
	ID      ShardID
	// HasWaiters says that clients are blocked on its keys. It is here so that commands need no other cache line.
	HasWaiters bool
	_          [mem.LineBytes - 58]byte
}

// A Database is what SELECT chooses.
type Database [Shards]Part

var databaseBytes = mem.SizeOf[Database]() + mem.SizeOf[value.Common]()

// A Part holds the keys of one database in one shard.
type Part struct {
	value.Store
	due dueIndex
	// Hand is the cursor at which eviction goes on. It fills the last cache line, so that a lookup needs only the first.
	Hand uint64
}

// New returns an empty Keyspace.
func New(databases, lanes int) (*Keyspace, error) {
	pool, err := mem.NewPool()
	if err != nil {
		return nil, err
	}
	k := &Keyspace{
		databases: make([]atomic.Pointer[Database], databases),
		Gate:      NewGate(lanes),
		Patterns:  pattern.NewFund(pool),
		Pool:      pool,
		Reclaimer: value.NewReclaimer(pool),
		Library:   cold.NewLibrary(pool),
	}
	k.used.has = map[int]bool{}
	k.used.numbers.Store(new([]int))
	for i := range k.shards {
		k.shards[i].ID, k.shards[i].Heap = ShardID(i), pool.NewHeap()
	}
	k.vacant = k.newDatabase()
	for i := range k.vacant {
		k.vacant[i].Vacant = true
	}
	pool.Charge(mem.SizeOf[Keyspace]() + mem.SizeOf[mem.Pool]() + Shards*mem.SizeOf[mem.Heap]())
	return k, nil
}

// Close frees all data. Nothing may use the Keyspace meanwhile or afterwards.
func (k *Keyspace) Close() {
	k.Reclaimer.Wait()
	k.Library.Close()
	k.Pool.Close()
}

// Shard returns a shard.
func (k *Keyspace) Shard(id ShardID) *Shard { return &k.shards[id] }

// Databases is the number of databases.
func (k *Keyspace) Databases() int { return len(k.databases) }

// Used lists the databases that have ever existed, in order of first use, for work that recurs: there may be millions of others.
func (k *Keyspace) Used() []int { return *k.used.numbers.Load() }

// Existing returns a database, or nil if it has not been used since it was last flushed.
func (k *Keyspace) Existing(db int) *Database { return k.databases[db].Load() }

// Database returns a database.
func (k *Keyspace) Database(db int) *Database {
	if d := k.databases[db].Load(); d != nil {
		return d
	}
	return k.create(db)
}

// PartOrVacant returns a shard's part of a database, or if that does not exist, one that is Vacant.
func (k *Keyspace) PartOrVacant(db int, id ShardID) *Part {
	if d := k.databases[db].Load(); d != nil {
		return &d[id]
	}
	return &k.vacant[id]
}

func (k *Keyspace) create(db int) *Database {
	k.used.add(db)
	if k.databases[db].CompareAndSwap(nil, k.newDatabase()) {
		k.Pool.Charge(databaseBytes)
	}
	return k.databases[db].Load()
}

func (k *Keyspace) newDatabase() *Database {
	d, common := new(Database), value.NewCommon(&k.HasLinks, k.Patterns)
	for i := range d {
		d[i].Init(k.shards[i].Heap, k.Reclaimer)
		d[i].Join(common)
	}
	return d
}

// Flush empties a database at once, and frees its memory then or in the background. Every shard must be owned.
func (k *Keyspace) Flush(db int, inBackground bool) {
	if d := k.databases[db].Swap(nil); d != nil {
		if k.neededByCut(d) {
			k.retain(d)
		} else {
			k.free(d, inBackground)
		}
	}
}

// free frees a database that has been flushed.
func (k *Keyspace) free(d *Database, inBackground bool) {
	k.Pool.Charge(-databaseBytes)
	d[0].Common.Close()
	if inBackground {
		k.Reclaimer.Later(d.Len(), d.Free)
		return
	}
	heap := k.Pool.NewHeap()
	d.Free(heap)
	heap.Flush()
}

// Len is the number of keys. Every shard must be owned.
func (d *Database) Len() (keys int) {
	for i := range d {
		keys += d[i].Len()
	}
	return keys
}

// Free frees the keys of a database that is no longer in a Keyspace.
func (d *Database) Free(heap *mem.Heap) {
	for i := range d {
		d[i].Free(heap)
	}
}

// Swap exchanges two databases. Every shard must be owned.
func (k *Keyspace) Swap(a, b int) {
	if k.Existing(a) == nil && k.Existing(b) == nil {
		return
	}
	k.used.add(a)
	k.used.add(b)
	k.databases[a].Store(k.databases[b].Swap(k.databases[a].Load()))
}
