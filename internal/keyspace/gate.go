package keyspace

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Gate is a readers-writer lock for what all cores read and few change. It differs from sync.RWMutex in three ways:
//
//   - Those who enter count themselves in separate lanes, so cores share no cache line.
//   - Someone who stays inside for long holds up those who want to lock it, but not those who want to
//     enter. If the Gate does not empty soon, it opens again until all who were inside have left.
//     Each further attempt keeps it closed for longer, so overlapping stays cannot starve a locker.
//   - It can be declared busy, which sends away those who are impatient.
//
// It is never upgraded: leave it before locking it. Those who wait to enter get in before the next locker.
type Gate struct {
	lanes []gateLane
	state atomic.Uint32 // changes only under mu
	_     [mem.LineBytes]byte

	mu                      sync.Mutex
	admitted, free, drained sync.Cond
	claimed                 bool // someone has locked it, or is next to
	openings                uint64
	busy                    error
	becameBusy              chan struct{}
}

// A Gate's state.
const (
	// generation says which of a lane's counts newcomers use, so that those who came earlier can be waited for.
	generation = 1 << iota
	closed
	isBusy
	// watched means that a locker sleeps until a count is zero.
	watched
)

type gateLane struct {
	inside  [2]atomic.Int32
	waiting [2]int32 // under Gate.mu
	_       [2*mem.LineBytes - 16]byte
}

// A Pass is the proof of having entered a Gate.
type Pass *atomic.Int32

// Patience says what a waiter does when the Gate is busy.
type Patience bool

// The kinds of Patience.
const (
	WaitIfBusy   Patience = true
	GiveUpIfBusy Patience = false
)

const (
	firstClosure  = 500 * time.Microsecond
	closureGrowth = 4
)

// NewGate returns an open Gate.
func NewGate(lanes int) *Gate {
	g := &Gate{lanes: make([]gateLane, lanes), becameBusy: make(chan struct{})}
	g.admitted.L, g.free.L, g.drained.L = &g.mu, &g.mu, &g.mu
	return g
}

// Enter passes the Gate alongside others. Its error is the one given to SetBusy.
func (g *Gate) Enter(w *Waiter, patience Patience) (Pass, error) {
	count := &g.lanes[w.Lane].inside[g.state.Load()&generation]
	count.Add(1)
	if g.state.Load()&(closed|isBusy) == 0 {
		return count, nil
	}
	g.Leave(count)
	return g.enterSlowly(w, patience)
}

func (g *Gate) enterSlowly(w *Waiter, patience Patience) (Pass, error) {
	w.spin(SpinTime, func() bool { return g.state.Load()&closed == 0 })
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refuses(patience) {
		return nil, g.busy
	}
	lane, state := &g.lanes[w.Lane], g.state.Load()
	count, waiting := &lane.inside[state&generation], &lane.waiting[state&generation]
	if state&closed == 0 {
		count.Add(1)
		return count, nil
	}
	w.stall()
	*waiting++
	for openings := g.openings; openings == g.openings; g.admitted.Wait() {
		if g.refuses(patience) {
			*waiting--
			return nil, g.busy
		}
	}
	return count, nil
}

func (g *Gate) refuses(patience Patience) bool { return g.busy != nil && patience == GiveUpIfBusy }

// Leave undoes Enter.
func (g *Gate) Leave(pass Pass) {
	if (*atomic.Int32)(pass).Add(-1) == 0 && g.state.Load()&watched != 0 {
		g.mu.Lock()
		g.drained.Signal()
		g.mu.Unlock()
	}
}

// Lock takes the Gate exclusively. Its error is the one given to SetBusy.
func (g *Gate) Lock(w *Waiter, patience Patience) error {
	w.spin(SpinTime, func() bool { return g.state.Load()&closed == 0 })
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.claimed && !g.refuses(patience) {
		w.stall()
		g.free.Wait()
	}
	if g.refuses(patience) {
		return g.busy
	}
	g.claimed = true
	for closure := firstClosure; !g.refuses(patience); closure *= closureGrowth {
		g.state.Or(closed)
		if w.spin(SpinTime, g.empty) {
			return nil
		}
		w.stall()
		if g.drain(closure, patience) {
			return nil
		}
		earlier := g.state.Load() & generation
		g.state.Store(g.state.Load() ^ generation)
		g.open()
		g.sleepUntil(func() bool { return g.gone(earlier) || g.refuses(patience) })
	}
	g.unclaim()
	return g.busy
}

// drain waits a limited time for the Gate to empty, and reports whether it has.
func (g *Gate) drain(limit time.Duration, patience Patience) (empty bool) {
	late := false
	timer := time.AfterFunc(limit, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		late = true
		g.drained.Signal()
	})
	defer timer.Stop()
	g.sleepUntil(func() bool {
		empty = g.empty()
		return empty || late || g.refuses(patience)
	})
	return empty
}

func (g *Gate) sleepUntil(done func() bool) {
	g.state.Or(watched)
	for !done() {
		g.drained.Wait()
	}
	g.state.And(^uint32(watched))
}

func (g *Gate) empty() bool { return g.gone(0) && g.gone(1) }

func (g *Gate) gone(generation uint32) bool {
	for i := range g.lanes {
		if g.lanes[i].inside[generation].Load() != 0 {
			return false
		}
	}
	return true
}

// open lets in those who wait.
func (g *Gate) open() {
	for i := range g.lanes {
		lane := &g.lanes[i]
		for generation, waiting := range lane.waiting {
			if waiting > 0 {
				lane.inside[generation].Add(waiting)
				lane.waiting[generation] = 0
			}
		}
	}
	g.openings++
	g.state.And(^uint32(closed))
	g.admitted.Broadcast()
}

func (g *Gate) unclaim() {
	g.claimed = false
	g.free.Signal()
}

// Unlock undoes Lock.
func (g *Gate) Unlock() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open()
	g.unclaim()
}

// SetBusy makes the impatient give up with the reason, until it is set to nil.
func (g *Gate) SetBusy(reason error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case reason != nil && g.busy == nil:
		g.state.Or(isBusy)
		close(g.becameBusy)
	case reason == nil && g.busy != nil:
		g.state.And(^uint32(isBusy))
		g.becameBusy = make(chan struct{})
	}
	g.busy = reason
	g.admitted.Broadcast()
	g.free.Broadcast()
	g.drained.Signal()
}

// Busy returns a channel that is closed once the Gate is busy, and the reason if it already is.
func (g *Gate) Busy() (<-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.becameBusy, g.busy
}
