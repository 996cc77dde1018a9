package rig

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

type interval struct{ start, end time.Time }

// WorstWait repeats a command while something happens, and returns the longest that a reply took.
// Time in which this process could not run either, as when a virtual machine is paused, does not count.
func (s *Server) WorstWait(command func(i int) []string, happen func() error) (worst time.Duration, err error) {
	conn, err := s.Dial()
	if err != nil {
		return 0, err
	}
	var over atomic.Bool
	var watchers sync.WaitGroup
	var waits, pauses []interval
	var probeErr error
	watchers.Go(func() {
		for i := 0; probeErr == nil && !over.Load(); i++ {
			time.Sleep(100 * time.Microsecond)
			start := time.Now()
			_, probeErr = conn.Do(command(i)...)
			waits = append(waits, interval{start, time.Now()})
		}
	})
	watchers.Go(func() {
		const nap, slack = time.Millisecond, 2 * time.Millisecond
		for !over.Load() {
			due := time.Now().Add(nap)
			if time.Sleep(nap); time.Since(due) > slack {
				pauses = append(pauses, interval{due, time.Now()})
			}
		}
	})
	err = happen()
	over.Store(true)
	watchers.Wait()
	for _, wait := range waits {
		worst = max(worst, wait.without(pauses))
	}
	return worst, errors.Join(err, probeErr, conn.Close())
}

func (i interval) without(pauses []interval) time.Duration {
	whole := i.end.Sub(i.start)
	left := whole
	for _, p := range pauses {
		left -= max(min(whole, p.end.Sub(i.start))-max(0, p.start.Sub(i.start)), 0)
	}
	return left
}
