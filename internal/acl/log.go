package acl

import (
	"slices"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/observe"
)

const (
	// A refusal is counted into a like one among the latest few, if that one
	// is recent.
	groupingDepth  = 10
	groupingWindow = time.Minute
	// maxLoggedBytes bounds what a stranger can make the log keep of a name.
	maxLoggedBytes = 4096
)

// Refusal is something that a client was not allowed to do.
type Refusal struct {
	Reason Reason
	// Context is toplevel, multi or lua.
	Context string
	// Object is the command, key or channel.
	Object string
	User   string
}

// Entry is a run of like refusals.
type Entry struct {
	Refusal
	ID               int64
	Count            int64
	Client           string // the latest, as CLIENT INFO describes it
	Created, Updated time.Time
}

// Log keeps the latest refusals, for ACL LOG. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
	nextID  int64
	totals  [DeniedChannel + 1]int64
}

// Add records a refusal, and drops entries beyond the limit.
func (l *Log) Add(r Refusal, client string, now time.Time, limit int) {
	r.Object, r.User = clip(r.Object), clip(r.User)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals[r.Reason]++
	entry := Entry{Refusal: r, ID: l.nextID, Created: now}
	if i := l.findLike(r, now); i >= 0 {
		entry = l.entries[i]
		l.entries = slices.Delete(l.entries, i, i+1)
	} else {
		l.nextID++
	}
	entry.Count++
	entry.Client, entry.Updated = client, now
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(len(l.entries)-limit, 0):]
}

func clip(s string) string {
	if len(s) > maxLoggedBytes {
		return s[:maxLoggedBytes] + "..."
	}
	return s
}

func (l *Log) findLike(r Refusal, now time.Time) int {
	for i := len(l.entries) - 1; i >= max(len(l.entries)-groupingDepth, 0); i-- {
		if e := &l.entries[i]; e.Refusal == r && now.Sub(e.Updated) <= groupingWindow {
			return i
		}
	}
	return -1
}

// Latest returns up to n entries, newest first.
func (l *Log) Latest(n int) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return observe.Latest(l.entries, n)
}

// Clear drops the entries, and keeps the totals.
func (l *Log) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

// Total counts the refusals for a reason since ResetTotals.
func (l *Log) Total(r Reason) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals[r]
}

// ResetTotals sets the totals to zero.
func (l *Log) ResetTotals() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.totals[:])
}
