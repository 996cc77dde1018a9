package value

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A Scratch holds one value at a time, outside any keyspace.
type Scratch struct {
	pool  *mem.Pool
	store Store
	cell  Cell
}

// NewScratch returns a Scratch, which must be closed.
func NewScratch() (*Scratch, error) {
	pool, err := mem.NewPool()
	if err != nil {
		return nil, err
	}
	s := &Scratch{pool: pool}
	s.store.Init(pool.NewHeap(), NewReclaimer(pool))
	s.store.Open(&s.cell, nil, table.Hash(nil))
	return s, nil
}

// Cell frees the last value, and returns a missing key.
func (s *Scratch) Cell() *Cell {
	s.cell.delete(math.MaxInt)
	return &s.cell
}

// Close frees everything.
func (s *Scratch) Close() {
	s.store.reclaimer.Wait()
	s.pool.Close()
}
