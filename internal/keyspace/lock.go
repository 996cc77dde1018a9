package keyspace

import (
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/ticks"
)

// A Lock is a readers-writer lock. Unlike sync.RWMutex it costs a writer no more
// than a mutex does, and a wait for it can be given up. The zero Lock is free.
//
// Whoever finds it free takes it, even if others sleep: handing it to a sleeper would
// leave it unused while that wakes. Only one that has waited long has it reserved.
type Lock struct {
	state    atomic.Uint32
	sleepers atomic.Pointer[sleepers] // made by the first
}

// A Mode is a way to hold a Lock. Its value is what that adds to the state.
type Mode uint32

// The modes.
const (
	Alone  Mode = 1
	Shared Mode = 16
)

// The rest of a Lock's state.
const (
	// asleep means that the first sleeper must be woken when the Lock is free.
	asleep = 2
	// wanted means that a writer spins, so readers must keep out.
	wanted = 4
	// reserved means that only the first sleeper may take the Lock.
	reserved = 8

	holders = ^uint32(asleep | wanted | reserved)
)

// reserveAfter is how long newcomers may overtake the first sleeper.
const reserveAfter = time.Millisecond

// sleepers queue for the turn, and the one who has it waits for the Lock itself.
type sleepers struct{ turn, wake chan struct{} }

// TryAlone takes a Lock that nobody holds or waits for.
func (l *Lock) TryAlone() bool { return l.state.CompareAndSwap(0, uint32(Alone)) }

// Try takes the Lock if that needs no wait.
func (l *Lock) Try(mode Mode) bool {
	if mode == Alone {
		return l.take(Alone, reserved)
	}
	return l.take(Shared, asleep|wanted|reserved)
}

// take takes the Lock unless its holders, or one of the given bits, forbid that.
func (l *Lock) take(mode Mode, forbidding uint32) bool {
	var satisfied uint32
	if mode == Alone {
		forbidding, satisfied = forbidding|holders, wanted
	}
	for {
		state := l.state.Load()
		if state&(forbidding|uint32(Alone)) != 0 {
			return false
		}
		if l.state.CompareAndSwap(state, state&^satisfied+uint32(mode)) {
			return true
		}
	}
}

// Spin tries to take the Lock for a limited time, without sleeping.
func (l *Lock) Spin(w *Waiter, mode Mode, limit time.Duration) bool {
	return l.Try(mode) || l.spin(w, mode, limit, l.Try)
}

func (l *Lock) spin(w *Waiter, mode Mode, limit time.Duration, try func(Mode) bool) bool {
	asked := false
	taken := w.spin(limit, func() bool {
		if state := l.state.Load(); mode == Alone && state >= uint32(Shared) && state&wanted == 0 {
			l.state.Or(wanted)
			asked = true
		}
		return try(mode)
	})
	if asked && !taken {
		l.state.And(^uint32(wanted))
	}
	return taken
}

// Sleep waits for the Lock and takes it, or reports false once giveUp is closed.
func (l *Lock) Sleep(w *Waiter, mode Mode, giveUp <-chan struct{}) bool {
	w.stall()
	if l.sleepers.Load() == nil {
		l.sleepers.CompareAndSwap(nil, &sleepers{make(chan struct{}, 1), make(chan struct{}, 1)})
	}
	queue, start := l.sleepers.Load(), ticks.Now()
	select {
	case queue.turn <- struct{}{}:
	case <-giveUp:
		return false
	}
	defer func() {
		l.state.And(^uint32(asleep | reserved))
		<-queue.turn
	}()
	takeFirst := func(mode Mode) bool { return l.take(mode, 0) }
	for {
		if since(start) > reserveAfter {
			l.state.Or(reserved)
		}
		l.state.Or(asleep)
		if takeFirst(mode) {
			return true
		}
		select {
		case <-queue.wake:
		case <-giveUp:
			return false
		}
		if l.spin(w, mode, SpinTime, takeFirst) {
			return true
		}
	}
}

// Unlock gives up the Lock, which is held in that mode.
func (l *Lock) Unlock(mode Mode) {
	if l.state.Add(-uint32(mode))&asleep != 0 {
		l.wake()
	}
}

func (l *Lock) wake() {
	if l.state.Load()&holders != 0 {
		return // The last of them will.
	}
	if l.state.And(^uint32(asleep))&asleep == 0 {
		return
	}
	select {
	case l.sleepers.Load().wake <- struct{}{}:
	default:
	}
}

// Awaited reports whether anyone waits for the Lock's readers to leave.
func (l *Lock) Awaited() bool { return l.state.Load()&^holders != 0 }
