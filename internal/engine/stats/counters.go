// Package stats holds the figures of a server, in forms that cost a command next to nothing, and formats them for INFO.
package stats

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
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

// maxErrorCodes bounds the codes that are told apart, as scripts can invent them.
const maxErrorCodes = 128

// CountError counts an error reply. The engine calls it for every error that a handler returns.
func (c *Counters) CountError(text string) {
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
func (c *Counters) ErrorCounts() map[string]int64 {
	c.errorsMu.Lock()
	defer c.errorsMu.Unlock()
	return maps.Clone(c.errors)
}

// Reset zeroes the figures that count events, but for the bytes, which are only a part of their totals.
func (c *Counters) Reset() {
	for _, counter := range []*atomic.Int64{
		&c.ExpiredKeys, &c.EvictedKeys, &c.ExpiredFields, &c.ErrorReplies,
		&c.Connections, &c.RejectedConnections, &c.InputOverruns, &c.OutputOverruns, &c.EvictedClients,
	} {
		counter.Store(0)
	}
	c.errorsMu.Lock()
	defer c.errorsMu.Unlock()
	c.errors = nil
}
