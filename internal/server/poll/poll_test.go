package poll

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

// TestSleepMissesNoWake races a Wake with the first Sleep after a stretch of steady work.
func TestSleepMissesNoWake(t *testing.T) {
	if runtime.GOMAXPROCS(0) == 1 {
		t.Skip("the race takes two cores")
	}
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	var sleeps atomic.Int64
	const rounds = 10_000
	done := make(chan struct{})
	go func() {
		defer close(done)
		events := new(Events)
		for round := range rounds {
			for range round % 2 * 20 {
				p.Poll(events)
			}
			sleeps.Add(1)
			p.Sleep(events)
		}
	}()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range int64(rounds) {
		for giveUp := time.Now().Add(20 * time.Second); sleeps.Load() == round; runtime.Gosched() {
			if time.Now().After(giveUp) {
				t.Fatalf("wake %d was lost", round)
			}
		}
		for start, delay := time.Now(), time.Duration(random.IntN(2000)); time.Since(start) < delay; {
		}
		p.Wake()
	}
	<-done
	if err := p.Close(); err != nil {
		t.Error(err)
	}
}

func TestLingeringEndsWithoutEvents(t *testing.T) {
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	events := new(Events)
	for _, wait := range []func(*Events){p.LingerAlone, p.LingerAlone, p.Linger, p.Poll, p.LingerAlone} {
		p.Wake()
		p.LingerAlone(events) // It leaves its timer running.
		wait(events)
		for i := range events.Len {
			if fd, _ := events.At(i); fd >= 0 {
				t.Errorf("an event for descriptor %d", fd)
			}
		}
	}
	if err := p.Close(); err != nil {
		t.Error(err)
	}
}
