package engine

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Guard may refuse a command before it runs or is queued. It is called inside
// the gate, for commands from clients and from scripts. It reaches keys through Call.TryVisit.
type Guard func(*Call) error

// A GuardSlot is a place in the order of guards, which is Redis's order of checks.
type GuardSlot int

// The slots. Access is checked before them all, and only access is checked again
// when EXEC runs a command. A blocked one that wakes also asks the disk again.
const (
	GuardRouting GuardSlot = iota
	GuardLeadership
	GuardMemory
	GuardDisk
	GuardRole
	GuardSubscribed
	GuardLoading
	GuardPause
	GuardIndexes
	guardSlots
)

// ErrPostponed, from a Guard, parks a client's command until Engine.ResumePostponed.
var ErrPostponed = errors.New("postponed")

// ErrDelayed is ErrPostponed for a moment, where Redis would run the command at once. See Session.Delayed.
var ErrDelayed = errors.New("delayed")

type guardList struct {
	bySlot [guardSlots]Guard
	active []Guard
}

// SetGuard fills a slot, or empties it if guard is nil.
func (e *Engine) SetGuard(slot GuardSlot, guard Guard) {
	e.hooksMu.Lock()
	defer e.hooksMu.Unlock()
	next := &guardList{bySlot: e.guards.Load().bySlot}
	next.bySlot[slot] = guard
	next.active = slices.DeleteFunc(slices.Clone(next.bySlot[:]), func(g Guard) bool { return g == nil })
	e.guards.Store(next)
}

func (c *Call) askGuards() error {
	if r := c.Session.replayer; r != nil {
		return r.mayRunNested()
	}
	if s := c.Session; s.Unauthenticated || !s.User.Unrestricted() {
		if err := c.checkAccess(); err != nil {
			return err
		}
	}
	switch c.Origin {
	case FromTransaction:
		return nil
	case FromWake:
		return AdmitCommand(c)
	}
	return c.Engine.guards.Load().ask(c)
}

func (l *guardList) ask(c *Call) error {
	for _, guard := range l.active {
		if err := guard(c); err != nil {
			return err
		}
	}
	return nil
}

// An Event names a change, as keyspace notifications do.
type Event struct {
	Class config.KeyspaceEvents
	Name  string
}

// An Observer is told what happens, with the locks of the command still held,
// and on many goroutines at once. Any of its functions may be nil.
type Observer struct {
	// Starting comes before a handler runs, and Ran after. Slow comes after Ran
	// if the command took as long as SetSlowThreshold says.
	Starting func(*Call)
	Ran      func(c *Call, err error)
	Slow     func(c *Call, elapsed time.Duration)
	// Measured gets the costs of one or more commands, before their replies are sent, but maybe without their locks.
	// A script counts as one command, and a transaction as its commands.
	Measured func(last *Call, costs []Cost)
	// Refused is a command, key, channel or login that a user was denied.
	Refused func(*Call, acl.Refusal)

	// Storing comes before a request that may add data, and returns the bytes that the observer would store for its arguments.
	Storing func(c *Call, requestBytes int) int
	// Arriving is Storing for a whole value that is about to be moved or copied to a key.
	Arriving func(*Key, *value.Cell) int

	// Missed is a read of a key that does not exist.
	Missed func(*Key)
	// Changing comes before a key may be changed, created or deleted, for any reason but a flush.
	Changing func(*Key)
	// Changed comes after each event. One command may raise several on a key.
	Changed func(*Key, Event)

	// Flushing comes before a database is emptied, or all if db is AllDatabases.
	Flushing func(c *Call, db int)
	// Swapping comes before two databases are exchanged.
	Swapping func(c *Call, a, b int)
}

// observerLists holds, for each function of an Observer, those that have it.
type observerLists struct {
	all                                                     []*Observer
	starting, storing, ran, slow, measured, refused         []*Observer
	missed, arriving, changing, changed, flushing, swapping []*Observer
	// surround means that some are called before or after every handler.
	surround bool
}

// Observe adds an observer, and returns the function that removes it. To see
// all of a command or none of it, call both while holding the gate exclusively.
func (e *Engine) Observe(o *Observer) (stop func()) {
	e.editObservers(func(all []*Observer) []*Observer { return append(all, o) })
	return func() {
		e.editObservers(func(all []*Observer) []*Observer {
			return slices.DeleteFunc(all, func(other *Observer) bool { return other == o })
		})
	}
}

func (e *Engine) editObservers(edit func([]*Observer) []*Observer) {
	e.hooksMu.Lock()
	defer e.hooksMu.Unlock()
	l := &observerLists{all: edit(slices.Clone(e.observers.Load().all))}
	for _, o := range l.all {
		for list, has := range map[*[]*Observer]bool{
			&l.starting: o.Starting != nil, &l.ran: o.Ran != nil, &l.slow: o.Slow != nil, &l.refused: o.Refused != nil,
			&l.measured: o.Measured != nil, &l.missed: o.Missed != nil, &l.changing: o.Changing != nil, &l.changed: o.Changed != nil,
			&l.flushing: o.Flushing != nil, &l.swapping: o.Swapping != nil, &l.storing: o.Storing != nil, &l.arriving: o.Arriving != nil,
		} {
			if has {
				*list = append(*list, o)
			}
		}
	}
	l.surround = len(l.starting)+len(l.storing)+len(l.ran) > 0
	e.observers.Store(l)
}

// SetSlowThreshold says from what duration on commands are reported as Slow. A negative one means never.
func (e *Engine) SetSlowThreshold(d time.Duration) {
	if d < 0 {
		d = math.MaxInt64
	}
	e.slowNanos.Store(int64(d))
}
