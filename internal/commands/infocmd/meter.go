package infocmd

import (
	"context"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
)

// A meter follows the figures that need a past: rates, and the peak of memory.
type meter struct {
	engine  *engine.Engine
	started time.Time
	runID   string
	// startBytes is the memory in use before any data was loaded.
	startBytes int64
	// freedBeforeReset changes with the gate held exclusively.
	freedBeforeReset int64

	mu            sync.Mutex
	older, latest reading
	peakBytes     int64
}

// A reading holds the totals at one time.
type reading struct {
	at                          time.Time
	commands, bytesIn, bytesOut int64
}

func newMeter(e *engine.Engine) *meter {
	m := &meter{engine: e, started: e.Clock(), runID: engine.RandomID(), startBytes: e.Keyspace.Pool.Used()}
	m.older.at, m.latest.at = time.Now(), time.Now()
	e.Every(time.Second, func(context.Context) {
		now := m.read()
		m.peak(e.Keyspace.Pool.Used())
		m.mu.Lock()
		defer m.mu.Unlock()
		m.older, m.latest = m.latest, now
	})
	e.OnResetStats(func() {
		now := m.read()
		_, m.freedBeforeReset = e.Keyspace.Reclaimer.Jobs()
		e.Counters.BytesIn.Add(-now.bytesIn)
		e.Counters.BytesOut.Add(-now.bytesOut)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.older, m.latest, m.peakBytes = reading{at: now.at}, reading{at: now.at}, 0
	})
	return m
}

func (m *meter) read() reading {
	e := m.engine
	r := reading{time.Now(), e.Stats.Calls(), e.Counters.BytesIn.Load(), e.Counters.BytesOut.Load()}
	for s := range e.EachSession {
		r.bytesIn += s.BytesIn.Load()
		r.bytesOut += s.BytesOut.Load()
	}
	return r
}

// peak notes the memory in use, and returns the most that has been seen.
func (m *meter) peak(usedBytes int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.peakBytes = max(m.peakBytes, usedBytes)
	return m.peakBytes
}

// rates returns the totals, and their growth per second over the last one to two seconds.
func (m *meter) rates() (total, perSecond reading) {
	total = m.read()
	m.mu.Lock()
	defer m.mu.Unlock()
	seconds := max(total.at.Sub(m.older.at).Seconds(), 0.1)
	rate := func(now, before int64) int64 { return int64(float64(max(now-before, 0)) / seconds) }
	return total, reading{
		commands: rate(total.commands, m.older.commands),
		bytesIn:  rate(total.bytesIn, m.older.bytesIn),
		bytesOut: rate(total.bytesOut, m.older.bytesOut),
	}
}
