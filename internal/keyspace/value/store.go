package value

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A Store holds the keys of one database in one shard. It is not safe for
// concurrent use, but for Probe.
type Store struct {
	table table.Table
	// version rises after each change to the table. It starts at random, so no two Stores share one.
	version atomic.Uint64
	heap    *mem.Heap
	// Common is nil for a Store that is in no database. Join sets it.
	Common *Common

	// NewAccess is the access bits that new keys get.
	NewAccess uint32
	marked    meta // the value of markBit in marked entries
	// Vacant marks a Store that stands in for one that does not exist yet, and stays empty. See Cell.Occupy.
	Vacant bool

	objects       []Object
	vacantObjects []uint32
	loans         map[Object]*Loan

	reclaimer *Reclaimer

	expirySeconds                int64 // the sum over expiring keys
	expiringKeys, expiringHashes int32
}

// Init readies a Store.
func (s *Store) Init(heap *mem.Heap, reclaimer *Reclaimer) {
	s.heap, s.reclaimer = heap, reclaimer
	s.table.Init(plainHashOf)
	s.version.Store(rand.Uint64())
}

// Join makes an empty Store part of a database.
func (s *Store) Join(common *Common) {
	s.Common = common
	s.table.Init(common.hasher)
}

// Len is the number of keys.
func (s *Store) Len() int { return s.table.Len() }

// Reserve sizes an empty Store for n keys.
func (s *Store) Reserve(n int) {
	s.table.Reserve(s.heap, n)
	s.version.Add(1)
}

// TableSize is the bytes that the table takes, without the entries.
func (s *Store) TableSize() int { return s.table.Size() }

// Expiring returns the number of keys with an expiry, and the sum of those in Unix seconds.
func (s *Store) Expiring() (keys int, sumSeconds int64) { return int(s.expiringKeys), s.expirySeconds }

// ExpiringHashes returns the number of values in which some field has an expiry.
func (s *Store) ExpiringHashes() int { return int(s.expiringHashes) }

func (s *Store) countExpiry(old, fresh int64) {
	const farFuture = 1 << 43 // keeps the sum from overflowing
	if old != 0 {
		s.expiringKeys--
	}
	if fresh != 0 {
		s.expiringKeys++
	}
	s.expirySeconds += min(fresh, farFuture)/1000 - min(old, farFuture)/1000
}

// A Guess is the entry that a Probe led to. If the Store still has the version
// that it had before the Probe, nothing changed under that, and the entry is one of its own.
type Guess struct {
	Entry   mem.Ref
	version uint64
}

// Probe starts a lookup, whose result goes in the Guess. It needs no lock.
func (s *Store) Probe(hash uint64, g *Guess) table.Probe {
	g.version = s.version.Load()
	return s.table.Probe(hash)
}

// GuessMissing returns the Guess for a key that is probably not there.
func (s *Store) GuessMissing() Guess { return Guess{version: s.version.Load()} }

// Open points c at a key. The key's bytes must outlive the use of c.
func (s *Store) Open(c *Cell, key []byte, hash uint64) { s.OpenGuessing(c, key, hash, Guess{}) }

// OpenGuessing is Open, and saves the lookup if the Guess is right.
func (s *Store) OpenGuessing(c *Cell, key []byte, hash uint64, g Guess) {
	c.store, c.key, c.hash = s, key, hash
	entry := g.Entry
	if g.version != s.version.Load() {
		entry = s.table.Likely(hash)
	}
	if entry != 0 {
		// This is isNamed, written out to save a call and a second look at the header.
		name, size := nameIn(entry)
		if size.coded() && s.Common.patterns.Equal(name.Bytes(int(-size)), key) || !size.coded() && table.SameKey(name.Bytes(int(size)), key) {
			c.load(entry, name, size)
			return
		}
	}
	if entry = s.table.Find(hash, func(r mem.Ref) bool { return s.isNamed(r, key) }); entry == 0 {
		c.Hide()
		return
	}
	name, size := nameIn(entry)
	c.load(entry, name, size)
}

// An Entry is a key met on a walk. It is valid until that key changes.
type Entry = mem.Ref

// Find returns a key that match accepts, or zero. Only the top bits of the hash need be right (see table.Table.Find).
func (s *Store) Find(hash uint64, match func(Entry) bool) Entry { return s.table.Find(hash, match) }

// Peek points c at an entry, for reading only: its name may point into the entry, and it has no hash.
func (s *Store) Peek(c *Cell, e Entry) {
	name, size := nameIn(e)
	c.store = s
	c.load(e, name, size)
	c.peekName()
}

// PeekGuess is Peek for a Guess that found an entry, which is nearly always the key that was sought. It reports
// false if the Guess is stale, or the value is compressed and so not worth a look ahead.
func (s *Store) PeekGuess(c *Cell, g Guess) bool {
	fresh := g.version == s.version.Load()
	if fresh {
		s.Peek(c, g.Entry)
	}
	return fresh && !c.IsCompressed()
}

// Scan is table.Table.Scan over the keys.
func (s *Store) Scan(cursor uint64, dst []Entry) (_ []Entry, next uint64) {
	return s.table.Scan(cursor, dst)
}

// All yields every key. None may be added, removed or resized meanwhile.
func (s *Store) All(yield func(Entry) bool) { s.table.All(yield) }

// Random returns a key of a Store that is not empty.
func (s *Store) Random() Entry { return s.table.Random() }

// UnmarkAll unmarks every key at once, by swapping the meaning of the bit. Every
// key must be marked at that point. Resizing or replacing a value marks its key.
func (s *Store) UnmarkAll() { s.marked ^= markBit }

// CompactKeys is table.Table.Compact over the entries.
func (s *Store) CompactKeys(cursor uint64) (next uint64) {
	defer s.version.Add(1)
	return s.table.Compact(s.heap, cursor, s.heap.Relocate)
}

// CompactObject is Object.Compact for the i-th object. It reports false if there are not that many.
func (s *Store) CompactObject(i int, cursor uint64) (next uint64, ok bool) {
	if i < len(s.objects) && s.objects[i] != nil && s.loanOf(s.objects[i]) == nil {
		next = s.objects[i].Compact(s.heap, cursor)
	}
	return next, i < len(s.objects)
}

// Free removes every key, using a heap that need not be the Store's own.
func (s *Store) Free(heap *mem.Heap) {
	for _, o := range s.objects {
		if o != nil {
			o.Free(heap)
		}
	}
	var cell Cell
	for entry := range s.table.All {
		if mem.As[header](entry).meta.extended() {
			s.Peek(&cell, entry)
			cell.releaseBlock()
		}
		heap.Free(entry)
	}
	s.table.Free(heap)
	s.version.Add(1)
	s.objects, s.vacantObjects, s.expiringKeys, s.expirySeconds, s.expiringHashes = nil, nil, 0, 0, 0
}

func (s *Store) adopt(o Object) (index uint32) {
	if last := len(s.vacantObjects) - 1; last >= 0 {
		index, s.vacantObjects = s.vacantObjects[last], s.vacantObjects[:last]
		s.objects[index] = o
		return index
	}
	s.objects = append(s.objects, o)
	return uint32(len(s.objects) - 1)
}

func (s *Store) disown(index uint32) Object {
	o := s.objects[index]
	if indexed, ok := o.(Indexed); ok {
		indexed.Leave(s.heap)
	}
	s.objects[index] = nil
	s.vacantObjects = append(s.vacantObjects, index)
	return o
}
