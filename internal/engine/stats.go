package engine

import (
	"maps"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Counters are the figures that change too seldom to need a lane or a shard.
type Counters struct {
	BlockedClients, WatchingClients atomic.Int64 // now, not since a reset

	ExpiredKeys, EvictedKeys         atomic.Int64
	ExpiredFields                    atomic.Int64
	ErrorReplies                     atomic.Int64
	Connections, RejectedConnections atomic.Int64
	// These count the clients that were closed for their own buffers, and for those of all.
	InputOverruns, OutputOverruns, EvictedClients atomic.Int64
	// BytesIn and BytesOut, added to those of the connected sessions, make the totals.
	BytesIn, BytesOut atomic.Int64

	errorsMu sync.Mutex
	errors   map[string]int64
}

// CommandStats are the figures of one command.
type CommandStats struct {
	Calls, Rejected, Failed int64
	Elapsed                 time.Duration
	Latencies               Histogram
}

// A Histogram counts durations in buckets that are at most an eighth wide.
type Histogram [256]int64

const histogramUnit = 16 * time.Nanosecond

func histogramBucket(d time.Duration) uint8 {
	units := uint64(d) / uint64(histogramUnit)
	shift := bits.Len64(units|15) - 4
	return uint8(min(uint64(shift*8)+units>>(shift&63), 255))
}

// Bound returns the duration that everything in bucket i is below.
func (*Histogram) Bound(i int) time.Duration {
	shift := max(i/8-1, 0)
	return time.Duration(i-shift*8+1) << shift * histogramUnit
}

// A lane holds the figures that one core tends to write.
type lane struct {
	mu       sync.Mutex
	commands []*CommandStats // by ID
	lookups  Lookups
	_        [2*mem.LineBytes - 48]byte
}

// Lookups counts the reads of keys that existed, and of those that did not.
type Lookups struct{ Hits, Misses int64 }

func (l *Lookups) add(other Lookups) { l.Hits, l.Misses = l.Hits+other.Hits, l.Misses+other.Misses }

// Lookups returns the figures of all cores.
func (c *Call) Lookups() (sum Lookups) {
	c.worker.flushSamples()
	for i := range c.Engine.lanes {
		l := &c.Engine.lanes[i]
		l.mu.Lock()
		sum.add(l.lookups)
		l.mu.Unlock()
	}
	return sum
}

// A sample is a finished command. A worker adds its samples to its lane in batches.
type sample struct {
	command int32
	failed  bool
	elapsed time.Duration
}

type samples struct {
	lookups Lookups
	len     uint
	items   [maxSamples]sample
}

const maxSamples = 256

func (s *samples) full() bool { return s.len == maxSamples }

func (s *samples) add(item sample) {
	s.items[s.len%maxSamples] = item
	s.len++
}

func (l *lane) statsOf(id int) *CommandStats {
	for len(l.commands) <= id {
		l.commands = append(l.commands, nil)
	}
	if l.commands[id] == nil {
		l.commands[id] = new(CommandStats)
	}
	return l.commands[id]
}

func (w *worker) flushSamples() {
	if w.samples.len == 0 && w.samples.lookups == (Lookups{}) {
		return
	}
	l := &w.engine.lanes[w.waiter.Lane]
	l.mu.Lock()
	for rest := w.samples.items[:w.samples.len]; len(rest) > 0; {
		rest = rest[l.statsOf(int(rest[0].command)).addRun(rest):]
	}
	l.lookups.add(w.samples.lookups)
	l.mu.Unlock()
	w.samples.len, w.samples.lookups = 0, Lookups{}
}

// addRun adds the samples at the start that are of one command, and returns how many there are.
func (s *CommandStats) addRun(run []sample) (n int) {
	for ; n < len(run) && run[n].command == run[0].command; n++ {
		s.Elapsed += run[n].elapsed
		s.Latencies[histogramBucket(run[n].elapsed)]++
		if run[n].failed {
			s.Failed++
		}
	}
	s.Calls += int64(n)
	return n
}

func (w *worker) countRejection(cmd *Command) {
	if cmd != nil {
		l := &w.engine.lanes[w.waiter.Lane]
		l.mu.Lock()
		l.statsOf(cmd.ID).Rejected++
		l.mu.Unlock()
	}
}

// FlushStats counts the commands that came before this one in its batch.
func (c *Call) FlushStats() { c.worker.flushSamples() }

// CommandsRun counts the calls of all commands.
func (e *Engine) CommandsRun() (calls int64) {
	for i := range e.lanes {
		l := &e.lanes[i]
		l.mu.Lock()
		for _, stats := range l.commands {
			if stats != nil {
				calls += stats.Calls
			}
		}
		l.mu.Unlock()
	}
	return calls
}

// CommandStats returns the figures of the commands that have any, by ID.
func (c *Call) CommandStats() map[int]*CommandStats {
	c.worker.flushSamples()
	sums := map[int]*CommandStats{}
	for i := range c.Engine.lanes {
		l := &c.Engine.lanes[i]
		l.mu.Lock()
		for id, stats := range l.commands {
			if stats == nil {
				continue
			}
			if sums[id] == nil {
				sums[id] = new(CommandStats)
			}
			sums[id].add(stats)
		}
		l.mu.Unlock()
	}
	return sums
}

func (s *CommandStats) add(other *CommandStats) {
	s.Calls += other.Calls
	s.Rejected += other.Rejected
	s.Failed += other.Failed
	s.Elapsed += other.Elapsed
	for i, n := range other.Latencies {
		s.Latencies[i] += n
	}
}

// maxErrorCodes bounds the codes that are told apart, as scripts can invent them.
const maxErrorCodes = 128

// CountError counts an error reply. The engine calls it for every error that a handler returns.
func (e *Engine) CountError(text string) {
	c := &e.Counters
	c.ErrorReplies.Add(1)
	code, _, found := strings.Cut(text[:min(len(text), 32)], " ")
	if !found {
		code = "ERR"
	}
	c.errorsMu.Lock()
	defer c.errorsMu.Unlock()
	if c.errors == nil {
		c.errors = map[string]int64{}
	}
	if _, known := c.errors[code]; known || len(c.errors) < maxErrorCodes {
		c.errors[strings.Clone(code)]++
	}
}

// ErrorCounts returns the number of error replies by code.
func (e *Engine) ErrorCounts() map[string]int64 {
	e.Counters.errorsMu.Lock()
	defer e.Counters.errorsMu.Unlock()
	return maps.Clone(e.Counters.errors)
}

// ResetStats zeroes the engine's figures, for a command that is Exclusive.
func (c *Call) ResetStats() {
	e := c.Engine
	c.worker.flushSamples()
	for i := range e.lanes {
		e.lanes[i].mu.Lock()
		e.lanes[i].commands, e.lanes[i].lookups = nil, Lookups{}
		e.lanes[i].mu.Unlock()
	}
	e.Counters.ExpiredKeys.Store(0)
	e.Counters.ExpiredFields.Store(0)
	e.Counters.EvictedKeys.Store(0)
	e.Counters.ErrorReplies.Store(0)
	e.Counters.Connections.Store(0)
	e.Counters.RejectedConnections.Store(0)
	e.Counters.InputOverruns.Store(0)
	e.Counters.OutputOverruns.Store(0)
	e.Counters.EvictedClients.Store(0)
	e.ACL.Log.ResetTotals()
	for _, reset := range e.reports.resets {
		reset()
	}
	e.Counters.errorsMu.Lock()
	e.Counters.errors = nil
	e.Counters.errorsMu.Unlock()
}
