// Package observe remembers when a server was slow: the slowest calls, and
// spikes of latency. It reads no clock, and is safe for concurrent use.
package observe

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// SlowCall is an entry of the slow log.
type SlowCall struct {
	ID            int64
	At            time.Time
	Took          time.Duration
	Args          []string
	Address, Name string // the client's
}

// SlowLog keeps the latest slow calls.
type SlowLog struct {
	mu     sync.Mutex
	calls  []SlowCall // oldest first
	nextID int64
}

// Add gives a call its ID and records it, and drops those beyond the limit.
func (l *SlowLog) Add(call SlowCall, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	call.ID = l.nextID
	l.nextID++
	l.calls = append(l.calls, call)
	l.calls = l.calls[max(len(l.calls)-limit, 0):]
}

// Len is the number of calls in the log.
func (l *SlowLog) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.calls)
}

// Latest returns up to n calls, newest first.
func (l *SlowLog) Latest(n int) []SlowCall {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Latest(l.calls, n)
}

// Latest copies up to n items from the end of a log, the last first.
func Latest[T any](log []T, n int) []T {
	latest := slices.Clone(log[max(len(log)-n, 0):])
	slices.Reverse(latest)
	return latest
}

// Reset empties the log.
func (l *SlowLog) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = nil
}

// Abridge copies a request, cut to at most maxArgs arguments of maxBytes each,
// with notes of what was cut.
func Abridge(args [][]byte, maxArgs, maxBytes int) []string {
	kept := make([]string, min(len(args), maxArgs))
	for i := range kept {
		switch arg := args[i]; {
		case i == maxArgs-1 && len(args) > maxArgs:
			kept[i] = fmt.Sprintf("... (%d more arguments)", len(args)-i)
		case len(arg) > maxBytes:
			kept[i] = fmt.Sprintf("%s... (%d more bytes)", arg[:maxBytes], len(arg)-maxBytes)
		default:
			kept[i] = string(arg)
		}
	}
	return kept
}
