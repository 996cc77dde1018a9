package value

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Frozen reads an Object in pieces, as it was at one moment, while it goes on
// changing. Each type's Freeze takes a visitor, which sees every element once:
// in a Step or, if the type has no order, perhaps during the change that would lose it.
//
// The Object must be on Loan until the Thaw, and both methods need its shard.
type Frozen interface {
	// Step visits a few elements, and reports whether there may be more.
	Step(*mem.Heap) (more bool)
	// Thaw ends the reading, finished or not.
	Thaw(*mem.Heap)
}

// A Loan keeps an Object from being freed or compacted, whatever happens to its key.
type Loan struct {
	object        Object
	store         *Store
	hash          atomic.Uint64
	dropped       bool
	retainedBytes int64 // once it is dropped
}

// Lend starts a Loan of the Object under a key, whose hash is given.
func (c *Cell) Lend(hash uint64) *Loan {
	l := &Loan{object: c.Object()}
	c.store.holdLoan(l, hash)
	return l
}

func (s *Store) holdLoan(l *Loan, hash uint64) {
	if s.loans == nil {
		s.loans = map[Object]*Loan{}
	}
	s.loans[l.object], l.store = l, s
	l.hash.Store(hash)
}

// HasLoans reports whether the Store must outlive a Loan.
func (s *Store) HasLoans() bool { return len(s.loans) > 0 }

// Hash is that of the Object's latest key, and so names its shard. It may be
// read without a lock, and stays true once that shard is locked.
func (l *Loan) Hash() uint64 { return l.hash.Load() }

// Heap is that of the Object's shard.
func (l *Loan) Heap() *mem.Heap { return l.store.heap }

// Return ends the Loan, and frees the Object if no key has it any more.
func (l *Loan) Return() {
	if delete(l.store.loans, l.object); l.dropped {
		l.store.reclaimer.discard(l.store.heap, l.object, maxDeletedAtOnce)
		l.store.heap.Settle()
		l.store.heap.Pool().Retain(-l.retainedBytes)
	}
}

func (s *Store) loanOf(o Object) *Loan {
	if !s.HasLoans() {
		return nil
	}
	return s.loans[o]
}

// discard frees an Object that has lost its key, unless it is on Loan.
func (s *Store) discard(o Object, maxAtOnce int) {
	if l := s.loanOf(o); l != nil {
		l.dropped, l.retainedBytes = true, int64(o.Size())
		s.heap.Pool().Retain(l.retainedBytes)
	} else {
		s.reclaimer.discard(s.heap, o, maxAtOnce)
	}
}

// moveLoan follows an Object to another key.
func (s *Store) moveLoan(o Object, to *Cell) {
	if l := s.loanOf(o); l != nil {
		delete(s.loans, o)
		to.store.holdLoan(l, to.hash)
	}
}
