package forward

import (
	"bytes"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
)

// A Guest is the leader's session for a follower's client. It is that session's engine.Link.
type Guest struct {
	host    *Host
	wire    *wire
	id      int64 // on the follower
	address net.Addr
	inbox   chan message
	woken   chan struct{}
	gone    chan struct{}
	goOnce  sync.Once

	// The rest belongs to serve.
	session     *engine.Session
	user, name  string
	fieldsets   *string // that the session has yet to adopt
	batch       message
	stopped     bool        // by Admit
	waiting     bool        // for a blocked command
	end, latest int         // in the batch: of what is being fed, and the start of the latest command
	transaction batchOffset // where the latest starts
}

// A batchOffset is how far into a batch's input, and into its replies, a command starts.
type batchOffset struct{ input, replies int }

const (
	// guestBytes is about what a guest's session and goroutine take.
	guestBytes    = 16 << 10
	minReplyBytes = 2 << 10
)

func newGuest(h *Host, w *wire, introduction message) *Guest {
	g := &Guest{host: h, wire: w, id: introduction.session,
		inbox: make(chan message, 2), woken: make(chan struct{}, 1), gone: make(chan struct{})}
	address, _ := netip.ParseAddrPort(g.identify(introduction)) // One that is unknown is not local.
	g.address = net.TCPAddrFromAddrPort(address)
	return g
}

func (g *Guest) identify(introduction message) (address string) {
	var rest string
	g.user, rest, _ = strings.Cut(string(introduction.body), "\n")
	address, rest, _ = strings.Cut(rest, "\n")
	g.name, rest, _ = strings.Cut(rest, "\n")
	g.fieldsets = &rest
	mem.Return(introduction.body)
	return address
}

func (g *Guest) receive(m message) {
	select {
	case g.inbox <- m:
	default: // It holds an introduction and a batch, and a follower sends no more until that is answered.
		g.Abort()
	}
}

func (g *Guest) serve() {
	defer g.wire.send(message{kind: evict, session: g.id}, nil)
	e := g.host.Engine
	if !e.Memory.Admit(sysmem.Brief, guestBytes) {
		return
	}
	g.session = e.Connect(g, g)
	g.session.Reply.MayGrow = func(bytes int) bool { return fits(e.Memory, bytes) }
	defer g.session.Close()
	for ok := true; ok; {
		select {
		case <-g.gone:
			return
		case m := <-g.inbox:
			if m.kind == introduce {
				g.identify(m)
			} else {
				ok = g.run(m)
			}
		}
	}
}

// run runs a batch and answers it. It reports false if the guest must end.
func (g *Guest) run(batch message) bool {
	defer mem.Return(batch.body)
	s, user := g.session, g.host.Engine.ACL.User(g.user)
	refusal := batch.flags&noRoom | noUser.when(user == nil) | noDatabase.when(int(batch.db) >= s.Engine.Keyspace.Databases())
	if refusal != 0 {
		return g.wire.send(message{kind: ran, flags: refusal, session: g.id}, nil)
	}
	g.batch, g.stopped, g.transaction = batch, false, batchOffset{}
	s.Change(func() { g.adoptState(user) })
	s.Reply.Buf = mem.Borrow(minReplyBytes)
	defer func() {
		mem.Return(s.Reply.Buf)
		s.Reply.Buf, g.batch.body = nil, nil
	}()
	used, ok := g.feed()
	if ok && g.commandWaits() {
		used, ok = g.awaitCommand(used)
	}
	if !ok {
		return false
	}
	if queued, _ := s.Queued(); queued >= 0 {
		used, s.Reply.Buf = g.transaction.input, s.Reply.Buf[:g.transaction.replies]
	}
	s.Rewind()
	return g.answer(used, quitting.when(s.Quitting))
}

func (g *Guest) adoptState(user *acl.User) {
	s, state := g.session, g.batch.flags
	s.User, s.Unauthenticated, s.Name, s.DB = user, false, g.name, int(g.batch.db)
	s.Muted, s.NoTouch = state.has(muted), state.has(noTouch)
	s.SetRESP3(state.has(resp3))
	if g.fieldsets != nil {
		s.AdoptFieldsets(mem.StringBytes(*g.fieldsets))
		g.fieldsets = nil
	}
	if !state.has(watching) {
		s.Discard()
	} else if !s.HasWatches() {
		s.BreakWatches()
	}
	if state.has(inTransaction) {
		s.BeginTransaction()
	}
}

// feed runs the batch until it ends, a command waits or is turned down, or the replies are long enough to send.
func (g *Guest) feed() (used int, ok bool) {
	s, queued := g.session, g.batch.size
	for {
		queueing := used < queued
		g.end = len(g.batch.body)
		if queueing {
			g.end = queued
		}
		n, again := s.Feed(g.batch.body[used:g.end])
		used += n
		if queueing {
			s.Reply.Buf = s.Reply.Buf[:0]
		}
		switch {
		case g.stopped || s.Quitting:
			return used, true
		case s.Postponed():
			if !g.commit() || !g.sleep() {
				return used, false
			}
		case !queueing || !again && used < queued:
			return used, true
		}
	}
}

func (g *Guest) commandWaits() bool { return !g.session.Postponed() && g.session.Parked() }

// awaitCommand waits for the batch's latest command, which ends at used. One that only the change of leader has ended is given back.
func (g *Guest) awaitCommand(used int) (_ int, ok bool) {
	s, told := g.session, !g.session.Delayed()
	if told {
		if !g.answer(g.latest, blocked) {
			return 0, false
		}
		used -= g.latest
	}
	g.waiting = true
	defer func() { g.waiting = false }()
	for s.Parked() {
		if !g.sleep() {
			return 0, false
		}
		s.Feed(nil)
	}
	if told && bytes.HasPrefix(s.Reply.Buf, []byte("-"+g.host.Deposed.Error())) {
		used, s.Reply.Buf = 0, s.Reply.Buf[:0]
	}
	return used, true
}

// sleep waits until the session should be fed, and reports false if the guest must end.
func (g *Guest) sleep() bool {
	var timeout <-chan time.Time
	if deadline := g.session.Deadline(); !deadline.IsZero() {
		timeout = time.After(time.Until(deadline))
	}
	select {
	case <-g.woken:
	case <-timeout:
	case <-g.gone:
		return false
	}
	return true
}

// commit waits until the replies so far may leave. A deposed leader has ended the guests whose replies never may.
func (g *Guest) commit() bool {
	if g.host.Engine.AwaitJournal(g.session.Position()) != nil {
		return false
	}
	select {
	case <-g.gone:
		return false
	default:
		return true
	}
}

func (g *Guest) answer(used int, outcome flags) bool {
	if !g.commit() {
		return false
	}
	s := g.session
	m := message{kind: ran, flags: outcome | watching.when(s.HasWatches()), db: uint32(s.DB), session: g.id,
		size: used, entry: g.host.Committed(), body: s.Reply.Buf}
	s.Reply.Buf = s.Reply.Buf[:0]
	return g.wire.send(m, nil)
}

// Admit is a part of the leader's guard. It turns down a command that must be left to the follower.
func (g *Guest) Admit(c *engine.Call, route Route) error {
	if c.Origin != engine.FromClient || g.waiting {
		return nil
	}
	g.latest = g.end - len(c.Unread())
	if g.latest > g.batch.size && (route == Local || route == Leader && g.batch.flags.has(onlyReads)) {
		return g.TurnDown()
	}
	if route == Anywhere && c.Command.Name == "multi" {
		if queued, _ := c.Session.Queued(); queued < 0 {
			g.transaction = batchOffset{g.latest, len(c.Reply.Buf)}
		}
	}
	return nil
}

// TurnDown ends the batch before a client's command. The guard must return its error.
func (g *Guest) TurnDown() error {
	g.stopped = !g.waiting
	return engine.ErrPostponed
}

// Wake implements engine.Link and outbox.Socket.
func (g *Guest) Wake() {
	select {
	case g.woken <- struct{}{}:
	default:
	}
}

// Stall implements engine.Link. A guest has a goroutine of its own.
func (g *Guest) Stall() {}

// LocalAddr implements engine.Link.
func (g *Guest) LocalAddr() net.Addr { return g.wire.conn.LocalAddr() }

// RemoteAddr implements engine.Link. It is the address of the follower's client.
func (g *Guest) RemoteAddr() net.Addr { return g.address }

// Abort implements outbox.Socket.
func (g *Guest) Abort() { g.goOnce.Do(func() { close(g.gone) }) }

// TryWrite implements outbox.Socket, whose other methods refuse likewise: a guest gets nothing but replies.
func (g *Guest) TryWrite([]byte) (int, error) { return 0, net.ErrClosed }

// WriteAll implements outbox.Socket.
func (g *Guest) WriteAll(net.Buffers) error { return net.ErrClosed }

// MayHold implements outbox.Socket.
func (g *Guest) MayHold(_, _ int64) bool { return false }

// MayAllocate implements outbox.Socket.
func (g *Guest) MayAllocate(int) bool { return false }
