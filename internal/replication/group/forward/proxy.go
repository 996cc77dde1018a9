package forward

import (
	"errors"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/tracking"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// The reasons why a follower cannot serve a command now.
var (
	ErrNoUplink = errors.New("there is no leader to send to")
	ErrBehind   = errors.New("the member's data is behind")
)

const (
	errNoUser     engine.Error = "NOPERM The group's leader does not have this user"
	errNoDatabase engine.Error = "ERR The group's leader does not have this database"

	// followingBytes is how much of the input after a command goes with it.
	followingBytes = 64 << 10
)

// A proxy is a follower's part of one session. It is that session's engine.Proxy.
type proxy struct {
	*Forwarder
	session *engine.Session

	// These belong to the session's goroutine.
	user        *acl.User // and name, as the leader knows them
	name        string
	fieldsets   int   // their version
	batch       flags // of the latest
	queuedBytes int   // that it starts with, which are not of the input
	mayRead     bool  // its first command
	waits       bool  // for a blocked command
	refusal     error // of the command that the batch started with
	notUntil    time.Time
	// The requests that end within the first covered bytes of the input may read once round is reached.
	round   *round
	covered int64
	giveUp  time.Time
	written round // holds the session's writes

	// The Forwarder's lock guards these.
	uplink        *uplink
	sent, evicted bool
	answers       []message
}

func (f *Forwarder) proxyOf(s *engine.Session) *proxy {
	if s.Proxy == nil {
		s.Proxy = &proxy{Forwarder: f, session: s}
	}
	return s.Proxy.(*proxy)
}

// AwaitReadIndex is for a guard. It returns nil once the data holds all that was acknowledged before the command arrived.
func (f *Forwarder) AwaitReadIndex(c *engine.Call) error {
	p, u, arrived := f.proxyOf(c.Session), f.current.Load(), c.Session.BytesIn.Load()
	r := p.round
	if r != nil && arrived-int64(len(c.Following())) > p.covered {
		r = nil
	}
	switch {
	case r != nil && r.reached(f.Applied()):
		return nil
	case u == nil:
		return ErrNoUplink
	case r != nil && r.failed.Load():
		p.round = nil
		return f.sleep(c, u, alarm{at: time.Now().Add(retryDelay)})
	case r == nil || r.uplink != u:
		p.round, p.covered, p.giveUp = f.joinRound(u), arrived, time.Now().Add(f.Period)
	case time.Now().After(p.giveUp) && r.entry.Load() != 0:
		return ErrBehind
	case time.Now().After(p.giveUp):
		p.giveUp = time.Now().Add(f.Period)
	}
	return f.sleep(c, u, alarm{p.giveUp, p.round})
}

// AwaitOwnWrites is for a guard. It returns nil once the data holds what the session has had the leader do.
func (f *Forwarder) AwaitOwnWrites(c *engine.Call) error {
	p, _ := c.Session.Proxy.(*proxy)
	switch {
	case p == nil || f.Applied() >= p.written.entry.Load():
		return nil
	case time.Now().After(p.giveUp):
		return ErrBehind
	}
	return f.sleep(c, f.current.Load(), alarm{p.giveUp, &p.written})
}

// Forward is for a guard. It sends a command to the leader, with those that follow it. For EXEC that includes what was queued.
func (f *Forwarder) Forward(c *engine.Call, route Route) error {
	s, p, u := c.Session, f.proxyOf(c.Session), f.current.Load()
	switch refusal := p.refusal; {
	case refusal != nil:
		p.refusal = nil
		return refusal
	case u == nil:
		return ErrNoUplink
	case !p.notUntil.IsZero() && time.Now().Before(p.notUntil):
		return f.sleep(c, u, alarm{at: p.notUntil})
	}
	queued, queuedBytes := s.Queued()
	if !fits(f.Engine.Memory, queuedBytes) {
		return engine.ErrOutOfMemory
	}
	m := message{kind: run, session: s.ID, db: uint32(s.DB)}
	m.flags = resp3.when(s.RESP3()) | muted.when(s.Muted || s.SkipReplies > 0) | noTouch.when(s.NoTouch) | watching.when(s.HasWatches()) |
		inTransaction.when(queued >= 0) | onlyReads.when(route == Read)
	p.mayRead = mayRead(c.Command)
	s.EachQueued(func(cmd *engine.Command, args [][]byte, _ []int) {
		m.body, p.mayRead = resp.AppendCommand(m.body, args...), p.mayRead || mayRead(cmd)
	})
	m.size = len(m.body)
	input, left := c.Unread(), len(c.Following())
	if s.SkipReplies == 0 && !tracking.StateOf(s).TracksUnasked() {
		left = max(left-followingBytes, 0)
	}
	if err := p.send(u, m, input[:len(input)-left]); err != nil {
		return err
	}
	return c.AwaitProxy()
}

func mayRead(cmd *engine.Command) bool {
	return cmd.Flags.Has(engine.ReadOnly) || cmd.Group == "scripting"
}

func (p *proxy) send(u *uplink, batch message, input []byte) error {
	s := p.session
	p.mu.Lock()
	defer p.mu.Unlock()
	if u.closed {
		return ErrNoUplink
	}
	if p.uplink != u || p.user != s.User || p.name != s.Name || p.fieldsets != s.FieldsetsVersion() {
		address, _ := s.Addresses()
		if s.OnUnixSocket() {
			address = "127.0.0.1:0"
		}
		body := []byte(s.User.Name() + "\n" + address + "\n" + s.Name)
		if fieldsets := s.AppendFieldsets(nil); fieldsets != nil {
			body = append(append(body, '\n'), fieldsets...)
		}
		if !u.send(message{kind: introduce, session: s.ID, body: body}, nil) {
			return engine.ErrOutOfMemory
		}
		if p.uplink != u {
			p.leave()
		}
		u.proxies[s.ID], p.uplink, p.user, p.name, p.fieldsets = p, u, s.User, s.Name, s.FieldsetsVersion()
	}
	if !u.send(batch, input) {
		return engine.ErrOutOfMemory
	}
	p.batch, p.queuedBytes, p.sent, p.notUntil = batch.flags, batch.size, true, time.Time{}
	return nil
}

// leave, evict and loseUplink need mu.

func (p *proxy) leave() {
	if u := p.uplink; u != nil {
		delete(u.proxies, p.session.ID)
		u.send(message{kind: leave, session: p.session.ID}, nil)
		p.uplink = nil
	}
}

// evict ends the client's connection, once it has had the answers that have come.
func (p *proxy) evict() {
	if len(p.answers) == 0 {
		p.session.Kill()
	}
	p.evicted = true
}

func (p *proxy) loseUplink() {
	if p.sent && !p.batch.has(onlyReads) {
		p.evict()
		return
	}
	p.uplink, p.sent = nil, false
	p.session.Link.Wake()
}

// Close implements engine.Proxy.
func (p *proxy) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sleepers, p)
	p.leave()
}

// Collect implements engine.Proxy.
func (p *proxy) Collect(c *engine.Call) (used int, state engine.ProxyState) {
	var answers [2]message
	p.mu.Lock()
	n, sent, evicted := copy(answers[:], p.answers), p.sent, p.evicted
	clear(p.answers)
	p.answers = p.answers[:0]
	p.mu.Unlock()
	for _, m := range answers[:n] {
		used += p.take(c, m)
	}
	p.session.Quitting = p.session.Quitting || evicted
	switch {
	case !sent:
		return used, engine.ProxyDone
	case p.waits:
		return used, engine.ProxyBlocked
	}
	return used, engine.ProxyBusy
}

// take gives the session the outcome of a batch, or of its first part.
func (p *proxy) take(c *engine.Call, m message) (used int) {
	s := p.session
	p.waits = m.flags.has(blocked)
	switch {
	case m.flags.has(noRoom) && m.size > 0: // It is the replies that were dropped.
		s.Quitting = true
	case m.flags.has(noRoom):
		p.refusal = engine.ErrOutOfMemory
	case m.flags.has(noUser):
		p.refusal = errNoUser
	case m.flags.has(noDatabase):
		p.refusal = errNoDatabase
	case m.size == 0:
		p.notUntil = time.Now().Add(retryDelay)
	default:
		p.adoptState(m)
		tracking.RanElsewhere(c, p.mayRead)
		used = m.size - p.queuedBytes
		p.queuedBytes = 0
	}
	if len(s.Reply.Buf) == 0 && len(m.body) > cap(s.Reply.Buf) {
		s.Reply.Buf, m.body = m.body, s.Reply.Buf
	} else {
		s.Reply.Buf = bulk.Append(s.Reply.Buf, m.body)
	}
	mem.Return(m.body)
	s.Quitting = s.Quitting || m.flags.has(quitting)
	return used
}

func (p *proxy) adoptState(m message) {
	s := p.session
	s.DB, s.SkipReplies = int(m.db), max(s.SkipReplies-1, 0)
	s.Discard()
	if m.flags.has(watching) {
		s.BreakWatches() // They hold only on that leader.
	}
	p.written.entry.Store(max(m.entry, p.written.entry.Load()))
	p.round, p.giveUp = nil, time.Now().Add(p.Period)
}
