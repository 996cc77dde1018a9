package keyspace

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
)

func enter(t *testing.T, g *Gate) Pass {
	pass, err := g.Enter(new(Waiter), WaitIfBusy)
	if err != nil {
		t.Error(err)
	}
	return pass
}

func locking(g *Gate, patience Patience) func(*Waiter) error {
	return func(w *Waiter) error { return g.Lock(w, patience) }
}

func TestLongStayHoldsUpLockersButNobodyElse(t *testing.T) {
	g := NewGate(2)
	long := enter(t, g)
	first, second := inBackground(t, locking(g, WaitIfBusy)), inBackground(t, locking(g, WaitIfBusy))
	for range 100 {
		g.Leave(enter(t, g))
	}
	if len(first)+len(second) > 0 {
		t.Fatal("the Gate was locked with someone inside")
	}
	g.Leave(long)
	<-first
	g.Unlock()
	<-second
}

func TestOverlappingStaysDoNotStarveALocker(t *testing.T) {
	g := NewGate(1)
	earlier := enter(t, g)
	locker := inBackground(t, locking(g, WaitIfBusy))
	// Each stay ends once the next has begun, or has had to wait.
	for {
		waits, entered := make(chan struct{}), make(chan Pass)
		go func() {
			pass, _ := g.Enter(&Waiter{Stall: func() { close(waits) }}, WaitIfBusy)
			entered <- pass
		}()
		select {
		case pass := <-entered:
			g.Leave(earlier)
			earlier = pass
			continue
		case <-waits:
		}
		g.Leave(earlier)
		select {
		case earlier = <-entered:
		case <-locker:
			g.Unlock()
			<-entered
			return
		}
	}
}

func TestThoseWhoWaitToEnterPrecedeTheNextLocker(t *testing.T) {
	g := NewGate(1)
	_ = g.Lock(new(Waiter), WaitIfBusy)
	locker := inBackground(t, locking(g, WaitIfBusy))
	entrant := inBackground(t, func(w *Waiter) Pass {
		pass, _ := g.Enter(w, WaitIfBusy)
		return pass
	})
	g.Unlock()
	pass := <-entrant
	if len(locker) > 0 {
		t.Fatal("the locker came first")
	}
	g.Leave(pass)
	<-locker
}

func TestBusyGateSendsAwayOnlyTheImpatient(t *testing.T) {
	busy := errors.New("busy")
	for _, locked := range []bool{false, true} {
		g := NewGate(1)
		end := g.Unlock
		var impatient []<-chan error
		if locked {
			_ = g.Lock(new(Waiter), WaitIfBusy)
			impatient = append(impatient, inBackground(t, func(w *Waiter) error {
				_, err := g.Enter(w, GiveUpIfBusy)
				return err
			}))
		} else {
			pass := enter(t, g)
			end = func() { g.Leave(pass) }
		}
		impatient = append(impatient, inBackground(t, locking(g, GiveUpIfBusy)), inBackground(t, locking(g, GiveUpIfBusy)))
		patient := inBackground(t, locking(g, WaitIfBusy))
		becameBusy, _ := g.Busy()
		g.SetBusy(busy)
		<-becameBusy
		for _, outcome := range impatient {
			if err := <-outcome; err != busy {
				t.Errorf("a waiter got %v", err)
			}
		}
		if _, err := g.Enter(new(Waiter), GiveUpIfBusy); err != busy {
			t.Errorf("a newcomer got %v", err)
		}
		if !locked {
			g.Leave(enter(t, g))
		}
		g.SetBusy(nil)
		end()
		if err := <-patient; err != nil {
			t.Errorf("the patient locker got %v", err)
		}
		g.Unlock()
		if _, err := g.Enter(new(Waiter), GiveUpIfBusy); err != nil {
			t.Errorf("afterwards a newcomer got %v", err)
		}
	}
}

func TestGateUnderContention(t *testing.T) {
	g := NewGate(3)
	var o occupancy
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			w := &Waiter{Lane: i % 3, Spins: i%2 == 0}
			for range 2000 {
				switch patience := Patience(rand.IntN(2) == 0); rand.IntN(20) {
				case 0:
					g.SetBusy(errors.New("busy"))
					g.SetBusy(nil)
				case 1, 2:
					if g.Lock(w, patience) == nil {
						o.stay(t, true)
						g.Unlock()
					}
				default:
					if pass, err := g.Enter(w, patience); err == nil {
						o.stay(t, false)
						g.Leave(pass)
					}
				}
			}
		})
	}
	all.Wait()
	if !g.empty() || g.claimed {
		t.Error("the Gate is not left empty and open")
	}
}
