package keyspace

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Gate is a readers-writer lock over the whole keyspace. It differs from
// sync.RWMutex in two ways: those who enter count themselves in separate lanes,
// so cores share no cache line; and its holder can declare itself busy, which
// sends away those who are waiting impatiently.
//
// It is never upgraded: leave it before locking it. Those who wait to enter get
// in before the next exclusive holder, so neither side starves the other.
type Gate struct {
	lanes  []gateLane
	closed atomic.Bool // changes only under mu
	_      [mem.LineBytes]byte

	mu                      sync.Mutex
	admitted, free, drained sync.Cond
	openings                uint64
	busy                    error
}

type gateLane struct {
	inside  atomic.Int32
	waiting int32 // under Gate.mu
	_       [2*mem.LineBytes - 8]byte
}

// Patience says what a waiter does when the holder is busy.
type Patience bool

// The kinds of Patience.
const (
	WaitIfBusy   Patience = true
	GiveUpIfBusy Patience = false
)

// NewGate returns an open Gate.
func NewGate(lanes int) *Gate {
	g := &Gate{lanes: make([]gateLane, lanes)}
	g.admitted.L, g.free.L, g.drained.L = &g.mu, &g.mu, &g.mu
	return g
}

// Enter passes the Gate alongside others. Its error is the one given to SetBusy.
func (g *Gate) Enter(lane int, patience Patience) error {
	l := &g.lanes[lane]
	if l.inside.Add(1); !g.closed.Load() {
		return nil
	}
	g.Leave(lane)
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed.Load() {
		l.inside.Add(1)
		return nil
	}
	l.waiting++
	for openings := g.openings; openings == g.openings; g.admitted.Wait() {
		if g.busy != nil && patience == GiveUpIfBusy {
			l.waiting--
			return g.busy
		}
	}
	return nil
}

// Closed reports whether someone holds the Gate exclusively, or is about to.
func (g *Gate) Closed() bool { return g.closed.Load() }

// Leave undoes Enter.
func (g *Gate) Leave(lane int) {
	if g.lanes[lane].inside.Add(-1) == 0 && g.closed.Load() {
		g.mu.Lock()
		g.drained.Signal()
		g.mu.Unlock()
	}
}

// Lock takes the Gate exclusively. Its error is the one given to SetBusy.
func (g *Gate) Lock(patience Patience) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for ; g.closed.Load(); g.free.Wait() {
		if g.busy != nil && patience == GiveUpIfBusy {
			return g.busy
		}
	}
	g.closed.Store(true)
	for i := range g.lanes {
		for g.lanes[i].inside.Load() != 0 {
			g.drained.Wait()
		}
	}
	return nil
}

// Unlock undoes Lock and SetBusy.
func (g *Gate) Unlock() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range g.lanes {
		if l := &g.lanes[i]; l.waiting > 0 {
			l.inside.Add(l.waiting)
			l.waiting = 0
		}
	}
	g.busy = nil
	g.openings++
	g.closed.Store(false)
	g.admitted.Broadcast()
	g.free.Signal()
}

// SetBusy makes impatient waiters give up with the reason, until it is set to
// nil or the Gate is unlocked. Call it only while the Gate is held exclusively.
func (g *Gate) SetBusy(reason error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy = reason
	g.admitted.Broadcast()
	g.free.Broadcast()
}
