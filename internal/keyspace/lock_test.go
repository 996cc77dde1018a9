package keyspace

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/ticks"
)

func init() { ticks.Calibrate() }

// inBackground starts a wait. It returns once that has gone to sleep, and then gives its outcome.
func inBackground[T any](t *testing.T, wait func(*Waiter) T) <-chan T {
	t.Helper()
	asleep, outcome := make(chan struct{}), make(chan T, 1)
	go func() { outcome <- wait(&Waiter{Stall: sync.OnceFunc(func() { close(asleep) })}) }()
	select {
	case <-asleep:
	case got := <-outcome:
		t.Fatalf("got %v without waiting", got)
	}
	return outcome
}

func until(done func() bool) {
	for !done() {
		runtime.Gosched()
	}
}

func TestShardFillsOneCacheLine(t *testing.T) {
	if size := mem.SizeOf[Shard](); size != mem.LineBytes {
		t.Errorf("a Shard has %d bytes", size)
	}
}

func TestLockAdmitsReadersTogetherAndWritersAlone(t *testing.T) {
	for _, held := range []Mode{Alone, Shared} {
		for _, wanted := range []Mode{Alone, Shared} {
			var l Lock
			l.Try(held)
			if got := l.Spin(&Waiter{Spins: true}, wanted, time.Microsecond); got != (held == Shared && wanted == Shared) {
				t.Errorf("held in mode %d, taking it in mode %d gives %v", held, wanted, got)
			} else if got {
				l.Unlock(wanted)
			}
			l.Unlock(held)
			if !l.TryAlone() {
				t.Errorf("modes %d and %d have left a trace", held, wanted)
			}
		}
	}
}

func TestSleepingWriterKeepsNewReadersOut(t *testing.T) {
	var l Lock
	l.Try(Shared)
	writer := inBackground(t, func(w *Waiter) bool { return l.Sleep(w, Alone, nil) })
	until(l.Awaited)
	if l.Try(Shared) {
		t.Fatal("a reader has overtaken the writer")
	}
	l.Unlock(Shared)
	<-writer
}

func TestSleepersCanGiveUp(t *testing.T) {
	var l Lock
	l.Try(Alone)
	giveUp := make(chan struct{})
	first := inBackground(t, func(w *Waiter) bool { return l.Sleep(w, Alone, giveUp) })
	second := inBackground(t, func(w *Waiter) bool { return l.Sleep(w, Shared, giveUp) })
	patient := inBackground(t, func(w *Waiter) bool { return l.Sleep(w, Alone, nil) })
	close(giveUp)
	if <-first || <-second {
		t.Fatal("a sleeper has got a Lock that is held")
	}
	l.Unlock(Alone)
	<-patient
	l.Unlock(Alone)
	if !l.TryAlone() {
		t.Error("the sleepers have left a trace")
	}
}

func TestSleeperIsNotStarved(t *testing.T) {
	var l Lock
	l.Try(Alone)
	sleeper := inBackground(t, func(w *Waiter) bool { return l.Sleep(w, Alone, nil) })
	for retaken := true; retaken; retaken = l.Try(Alone) {
		time.Sleep(reserveAfter / 4)
		l.Unlock(Alone)
	}
	<-sleeper
}

// An occupancy checks that a writer is alone. The race detector checks value.
type occupancy struct {
	readers, writers atomic.Int32
	value            int
}

func (o *occupancy) stay(t *testing.T, writes bool) {
	count := &o.readers
	if writes {
		count = &o.writers
		o.value++
	}
	count.Add(1)
	if rand.IntN(16) == 0 {
		runtime.Gosched()
	}
	if writers := o.writers.Load(); writers > 1 || writers == 1 && (!writes || o.readers.Load() > 0) || o.value < 0 {
		t.Error("a writer has company")
	}
	count.Add(-1)
}

func TestLockUnderContention(t *testing.T) {
	var l Lock
	var o occupancy
	var all sync.WaitGroup
	closed := make(chan struct{})
	close(closed)
	for i := range 8 {
		all.Go(func() {
			w := &Waiter{Spins: i%2 == 0}
			for range 3000 {
				mode, giveUp := []Mode{Alone, Shared, Shared}[rand.IntN(3)], []chan struct{}{nil, nil, closed}[rand.IntN(3)]
				if l.Spin(w, mode, time.Microsecond) || l.Sleep(w, mode, giveUp) {
					o.stay(t, mode == Alone)
					l.Unlock(mode)
				}
			}
		})
	}
	all.Wait()
	if !l.TryAlone() {
		t.Errorf("the Lock is left in state %b", l.state.Load())
	}
}
