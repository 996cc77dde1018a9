package group

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

// The errors of work that needs the leader.
var (
	// ErrNotLeader means that nothing was done.
	ErrNotLeader = consensus.ErrNotLeader
	// ErrOutcomeUnknown means that the member stopped leading meanwhile. The work may yet be committed.
	ErrOutcomeUnknown = errors.New("the member stopped leading before a majority answered")
)

// maxRounds is how many rounds may await a majority. What arrives meanwhile shares the next one.
// It needs no limit of its own: a connection reads no more requests while its replies are held.
const maxRounds = 2

const errUnblocked engine.Error = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"

// A Leadership is a stretch of time in which the member leads. It is the engine's journal meanwhile.
type Leadership struct {
	records journal.Sequencer
	member  *Member
	safe    atomic.Uint64
	over    atomic.Bool
	isDue   signal

	submitting sync.Mutex // is taken before the member's lock, which is not held while effects are copied
	tap        func(effects []byte)

	// The member's lock guards the rest.
	protocol          *consensus.Leadership
	wanted, submitted uint64
	rounds            []round
	next              chan struct{} // of the round to come
}

// A round is the replies up to a position. Its channel is closed when they may leave, or the leadership is over.
type round struct {
	position uint64
	settled  chan struct{}
}

// Leadership returns the member's leadership, or nil if it does not lead.
func (m *Member) Leadership() *Leadership {
	if r := m.serving.Load(); r != nil && !r.over.Load() {
		return r
	}
	return nil
}

// Leading reports whether the engine's effects go to the group's log. It stands still for a command
// inside the gate, and a new view is announced as it changes. It outlasts a Leadership by a moment,
// in which effects are accepted but never acknowledged.
func (m *Member) Leading() bool { return m.serving.Load() != nil }

// claim starts a leadership, if the member can. It needs the member's lock.
func (m *Member) claim() *Leadership {
	protocol := m.node.Claim(m.applied.Load(), m.position)
	if protocol == nil {
		return nil
	}
	r := &Leadership{member: m, protocol: protocol, submitted: m.position, isDue: make(signal, 1), next: make(chan struct{})}
	r.records.StartAfter(m.position)
	r.safe.Store(m.position)
	m.leadership = r
	return r
}

// serve lets clients write, and submits their rounds, until the leadership is over.
func (r *Leadership) serve(ctx context.Context) {
	m := r.member
	m.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		m.serving.Store(r)
		m.engine.SetJournal(r)
		m.engine.SetDisk(m)
		m.engine.SetRelaying(true)
		m.releaseExpiry()
		m.current.Store(true)
		m.announce(c)
	})
	for r.isDue.wait(ctx) {
		m.mu.Lock()
		due := r.due()
		m.mu.Unlock()
		if r.over.Load() {
			m.engine.System(engine.WholeKeyspace, r.stepDown)
			return
		} else if due {
			r.submit()
		}
	}
}

// stepDown makes the member a follower again, whose clients have seen nothing but committed data.
func (r *Leadership) stepDown(c *engine.Call) {
	m := r.member
	unsubmitted := r.drain()
	m.mu.Lock()
	committed := len(unsubmitted.Data) == 0 && r.protocol.Committed()
	m.dataIsAt(r.protocol.Index)
	m.position = r.records.Advance()
	m.mu.Unlock()
	for _, s := range m.engine.Sessions() {
		r.dismiss(c, s)
	}
	m.serving.Store(nil)
	m.engine.SetJournal(nil)
	m.engine.SetDisk(nil)
	m.releaseExpiry = m.engine.HoldExpiry()
	if !committed {
		m.engine.Log.Warn("no longer the leader, with writes that the group may not have; reloading the data")
		m.forgetData()
	}
	m.announce(c)
}

// dismiss closes a connection whose outcome is unknown: an error would deny a write that may yet commit.
func (r *Leadership) dismiss(c *engine.Call, s *engine.Session) {
	waitsForKeys := s.Parked() && !s.Postponed() && s.LastCommand.Flags.Has(engine.Blocking)
	switch {
	case max(s.Position(), s.Out.Position()) > r.safe.Load(), waitsForKeys && !s.Blocked():
		c.Disconnect(s)
	case waitsForKeys:
		c.Unblock(s, errUnblocked)
	}
}

// Append implements engine.Journal.
func (r *Leadership) Append(lane int, after uint64, db, endDB int, effects []byte) uint64 {
	return r.records.Append(lane, after, db, endDB, effects)
}

// Holds implements engine.Journal.
func (r *Leadership) Holds(position uint64) bool { return r.safe.Load() >= position }

// Wait implements engine.Journal.
func (r *Leadership) Wait(position uint64) error {
	for r.safe.Load() < position {
		settled := r.roundOf(position)
		if settled != nil {
			<-settled
		} else if r.safe.Load() < position {
			return ErrOutcomeUnknown
		}
	}
	return nil
}

// Barrier returns once the effects so far are committed, and a majority has confirmed that the member still leads.
func (r *Leadership) Barrier() error { return r.Wait(r.records.Advance()) }

// Tap shows the effects of the commands from now on to tap, in order and before they are committed.
// A batch may be kept but not changed. The tap must not block or call the Member; a nil one ends it.
// Tap needs the gate exclusively.
func (r *Leadership) Tap(tap func(effects []byte)) {
	r.submit()
	r.submitting.Lock()
	defer r.submitting.Unlock()
	r.tap = tap
}

// roundOf sees that a position is submitted, and returns the channel of the earliest round
// that may cover it. It returns nil if the position is safe or never will be.
func (r *Leadership) roundOf(position uint64) <-chan struct{} {
	r.member.mu.Lock()
	defer r.member.mu.Unlock()
	if r.over.Load() || position <= r.safe.Load() {
		return nil
	}
	if i := slices.IndexFunc(r.rounds, func(round round) bool { return round.position >= position }); i >= 0 {
		return r.rounds[i].settled
	}
	r.want(position)
	return r.next
}

// want, due, proceed and end need the member's lock.

func (r *Leadership) want(position uint64) {
	r.wanted = max(r.wanted, position)
	if r.due() {
		r.isDue.raise()
	}
}

func (r *Leadership) due() bool { return r.wanted > r.submitted && r.protocol.Pending() < maxRounds }

// proceed lets go the replies of the rounds that have been answered.
func (r *Leadership) proceed() {
	r.safe.Store(r.protocol.Safe)
	for len(r.rounds) > 0 && r.rounds[0].position <= r.protocol.Safe {
		close(r.rounds[0].settled)
		r.rounds = r.rounds[1:]
	}
	if r.protocol.Over {
		r.end()
	} else if r.due() {
		r.isDue.raise()
	}
}

func (r *Leadership) end() {
	r.over.Store(true)
	r.member.leadership = nil
	for _, round := range r.rounds {
		close(round.settled)
	}
	close(r.next)
	r.isDue.raise()
}

// submit starts a round with all effects so far, and returns the position and the entry that they end at.
func (r *Leadership) submit() (position, index uint64) {
	r.submitting.Lock()
	defer r.submitting.Unlock()
	batch := r.drain()
	if r.tap != nil && len(batch.Data) > 0 {
		r.tap(batch.Data)
	}
	r.member.drive(func(n *consensus.Node) {
		n.Submit(r.protocol, batch.Position, batch.Data)
		index = r.protocol.Index
		if !r.over.Load() {
			r.rounds = append(r.rounds, round{batch.Position, r.next})
			r.submitted, r.next = batch.Position, make(chan struct{})
		}
	})
	r.records.Stored(batch) // The member's queue counts it now.
	return batch.Position, index
}

func (r *Leadership) drain() journal.Batch {
	r.records.Advance()
	r.records.Reselect() // Any round may be the first that a follower replays.
	return r.records.Drain(nil)
}
