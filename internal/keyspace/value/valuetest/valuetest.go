// Package valuetest gives the tests of value types a store that reports leaks.
package valuetest

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Store is emptied when the test ends. The test fails if memory is then still allocated.
type Store struct {
	value.Store
	Pool      *mem.Pool
	reclaimer *value.Reclaimer
}

// New returns an empty Store.
func New(t memtest.T) *Store {
	pool, heap := memtest.New(t)
	s, reclaimer := &Store{Pool: pool}, value.NewReclaimer(pool)
	s.reclaimer = reclaimer
	s.Init(heap, reclaimer)
	s.Join(value.NewCommon(new(atomic.Bool), nil))
	t.Cleanup(func() {
		s.Free(heap)
		reclaimer.Wait()
	})
	return s
}

// Cell opens a key.
func (s *Store) Cell(key string) *value.Cell {
	c := new(value.Cell)
	s.Open(c, []byte(key), table.Hash([]byte(key)))
	return c
}

// Compact runs a whole compaction, after which open cells are stale.
func (s *Store) Compact() {
	s.reclaimer.Wait()
	s.Pool.BeginCompaction()
	defer s.Pool.EndCompaction()
	for cursor := s.CompactKeys(0); cursor != 0; {
		cursor = s.CompactKeys(cursor)
	}
	for i, cursor, more := 0, uint64(0), true; more; {
		if cursor, more = s.CompactObject(i, cursor); cursor == 0 {
			i++
		}
	}
}
