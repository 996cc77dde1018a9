package forward

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// A Route says where a command can run.
type Route uint8

// The routes. A transaction takes the greatest of its commands'.
const (
	// Anywhere is for a command that needs only such state of its session as travels with a batch.
	Anywhere Route = iota
	// Local is for a command about the member or the connection.
	Local
	// Read is for a command that needs current data.
	Read
	// Leader is for a command that may write, or needs state that only the leader has.
	Leader
)

// Options are what a Forwarder needs of its member.
type Options struct {
	Engine *engine.Engine
	Port   *link.Port
	// Period is how often each end shows that it is there, and how long a read waits for entries.
	Period time.Duration
	// Patience is how long clients wait for a leader.
	Patience time.Duration
	// Applied returns the last entry that the member's data holds.
	Applied func() uint64
}

// A Forwarder is a follower's way to its leader.
type Forwarder struct {
	Options
	// current is nil while there is no leader to send to.
	current atomic.Pointer[uplink]
	lostAt  atomic.Pointer[time.Time] // when there last was one
	changed chan struct{}

	mu       sync.Mutex
	leader   string
	leading  bool
	latest   *uplink
	sleepers map[*proxy]alarm
}

// An alarm ends a session's sleep at a time, or once a round is settled.
type alarm struct {
	at    time.Time
	round *round
}

// A round is one request for a read index. All reads that arrived before it was sent share it.
type round struct {
	uplink *uplink
	entry  atomic.Uint64 // zero until it is answered
	failed atomic.Bool
}

// retryDelay comes before another try to reach a leader, or to have one take what it has turned down.
const retryDelay = 10 * time.Millisecond

// New returns a Forwarder that knows no leader.
func New(options Options) *Forwarder {
	f := &Forwarder{Options: options, changed: make(chan struct{}, 1), sleepers: map[*proxy]alarm{}}
	f.lostAt.Store(new(time.Now()))
	return f
}

// Follow names the leader, which is "" while none is known or this member is leading.
func (f *Forwarder) Follow(leader string, leading bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if leading || f.leading {
		f.lostAt.Store(new(time.Now()))
	}
	f.leader, f.leading = leader, leading
	f.chooseUplink()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// chooseUplink needs mu.
func (f *Forwarder) chooseUplink() {
	next := f.latest
	if next != nil && next.address != f.leader {
		next = nil
	}
	if f.current.Swap(next) == next {
		return
	}
	f.lostAt.Store(new(time.Now()))
	for p := range f.sleepers {
		p.session.Link.Wake()
	}
	clear(f.sleepers)
}

// Connected reports whether there is a leader to send to.
func (f *Forwarder) Connected() bool { return f.current.Load() != nil }

// GaveUp reports whether the member has been without a leader to send to for longer than clients wait.
func (f *Forwarder) GaveUp() bool { return !f.Connected() && time.Since(*f.lostAt.Load()) > f.Patience }

// Run keeps an uplink to whoever leads, until ctx ends.
func (f *Forwarder) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if leader := f.leaderToDial(); leader != "" {
			f.dial(ctx, leader)
			delay := retryDelay
			if f.GaveUp() {
				delay = f.Period
			}
			retry = time.After(delay)
		}
		select {
		case <-f.changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// leaderToDial retires the uplink to a former leader, and returns the leader if there is none to it.
func (f *Forwarder) leaderToDial() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if u := f.latest; u != nil && u.address != f.leader && (f.leader != "" || f.leading) {
		time.AfterFunc(f.Period, u.hangUp) // One that has handed over still answers what it was sent.
		f.latest = nil
	}
	if f.latest != nil {
		return ""
	}
	return f.leader
}

// Tick wakes the sessions whose time has come. Call it often, and whenever Applied has moved.
func (f *Forwarder) Tick() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wakeSleepers()
}

// wakeSleepers needs mu.
func (f *Forwarder) wakeSleepers() {
	if len(f.sleepers) == 0 {
		return
	}
	now, applied := time.Now(), f.Applied()
	for p, a := range f.sleepers {
		if now.After(a.at) || a.round.settled(applied) {
			delete(f.sleepers, p)
			p.session.Link.Wake()
		}
	}
}

func (r *round) settled(applied uint64) bool {
	return r != nil && (r.failed.Load() || r.reached(applied))
}

func (r *round) reached(applied uint64) bool {
	entry := r.entry.Load()
	return entry != 0 && applied >= entry
}

// sleep has a command tried again when the alarm goes off, or the uplink is no longer u.
func (f *Forwarder) sleep(c *engine.Call, u *uplink, a alarm) error {
	p := f.proxyOf(c.Session)
	f.mu.Lock()
	defer f.mu.Unlock()
	if a.round.settled(f.Applied()) || u != f.current.Load() {
		c.Session.Link.Wake()
	} else {
		f.sleepers[p] = a
	}
	return c.AwaitProxy()
}

// AwaitLeader is for a guard. It has a command tried again when there is a leader to send to, or the member has given up.
func (f *Forwarder) AwaitLeader(c *engine.Call) error {
	return f.sleep(c, nil, alarm{at: f.lostAt.Load().Add(f.Patience)})
}
