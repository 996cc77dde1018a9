package server

import (
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/server/poll"
)

// A conn moves bytes between a socket and its session. It has no goroutine: when
// it has news it is scheduled, and whoever then takes it from the loop owns it for one turn.
type conn struct {
	state   atomic.Uint32 // a connState
	next    *conn         // in the loop's queue
	server  *Server
	session *engine.Session

	// The rest is the owner's, but for what is atomic.
	news         connState // that has not been dealt with
	input        input
	requestBytes int  // that have run in this turn
	runnable     bool // the session has work, even if nothing more arrives
	readsInStep  bool // where the worker can be relieved
	starved      bool // of a buffer; the next turn reads in its step, where a cache may evict for one
	timeoutDue   bool // the sweep had found it idle before this turn's read
	// A connection ends in this order. It may skip the first.
	inputEnded, ending, sessionClosed bool

	worker *worker
	step   int64 // of the worker, in which it runs

	replies      []byte
	pinned       []resp.PinnedText // of the replies
	usualReplies usualSize
	position     uint64 // of the journal, that the replies could reveal

	timer    *time.Timer // for a blocked command's deadline
	deadline time.Time

	socket
	limits limits
}

// A connState holds the poll.News that no turn has seen yet, and more.
type connState uint32

const (
	readable = connState(poll.Readable)
	writable = connState(poll.Writable)
	hungUp   = connState(poll.HungUp)

	woken connState = 1 << 8
	// quiet says that nothing has arrived for a while.
	quiet connState = 1 << 9
	// scheduled means that the connection is queued or owned.
	scheduled connState = 1 << 10
	// crowded says that all clients together hold too much, and that this one is to drop the request that is arriving.
	crowded connState = 1 << 11
)

// newConn returns a connection that the caller owns until it calls start.
func newConn(s *Server, accepted net.Conn) *conn {
	c := &conn{server: s}
	c.accepted, c.loop = accepted, s.loop
	c.descriptor.Store(-1)
	c.state.Store(uint32(scheduled))
	c.session = s.Engine.Connect(c, c)
	c.session.Reply.MayGrow, c.session.Reply.MayPin = c.mayBuild, c.mayPin
	c.session.Reply.Pool = s.Engine.Keyspace.Pool
	return c
}

// start hands the connection to the loop, which ends it if there has been an error.
func (c *conn) start(err error) {
	if err == nil {
		err = c.detach()
	}
	if err == nil {
		err = c.server.loop.add(c)
	}
	if err != nil {
		c.Abort()
	}
	if c.cipher != nil {
		c.news |= readable // The handshake may have read too far.
	}
	c.release()
}

// mark notes news, and reports whether the caller must queue the connection.
func (c *conn) mark(news connState) bool {
	return connState(c.state.Or(uint32(news|scheduled)))&scheduled == 0
}

func (c *conn) notify(news connState) {
	if c.mark(news) {
		c.server.loop.enqueue(c)
	}
}

// release ends the caller's ownership. The connection is queued again if it has more to do.
func (c *conn) release() {
	more := c.runnable || c.wantsInput() || c.ending && !c.sessionClosed
	if more || !c.state.CompareAndSwap(uint32(scheduled), 0) {
		c.server.loop.enqueue(c)
	}
}

// Wake implements engine.Link and outbox.Socket.
func (c *conn) Wake() { c.notify(woken) }

// Stall implements engine.Link.
func (c *conn) Stall() { c.worker.relieve(c.step) }

// Parcel implements engine.ParcelLink.
func (c *conn) Parcel() *mem.Parcel { return c.input.parcel }

func (c *conn) newParcel(command []byte, bytes int) *mem.Parcel {
	return c.server.Engine.NewParcel(command, bytes)
}

// Abort implements outbox.Socket.
func (c *conn) Abort() {
	c.interrupt()
	c.Wake()
}

// TryWrite implements outbox.Socket.
func (c *conn) TryWrite(p []byte) (int, error) {
	n, err := c.tryWrite(p)
	c.session.BytesOut.Add(int64(n))
	return n, err
}

// TryWriteParts implements outbox.Gatherer.
func (c *conn) TryWriteParts(parts [][]byte) (int, error) {
	n, err := c.tryWriteParts(parts)
	c.session.BytesOut.Add(int64(n))
	return n, err
}

// WriteAll implements outbox.Socket.
func (c *conn) WriteAll(chunks net.Buffers) error {
	for _, chunk := range chunks {
		if err := c.stream(chunk); err != nil {
			return err
		}
		c.session.BytesOut.Add(int64(len(chunk)))
	}
	return nil
}

// beginTurn takes the news and, unless that may be slow, the input.
func (c *conn) beginTurn() {
	c.news |= connState(c.state.Swap(uint32(scheduled))) &^ scheduled
	if c.news&writable != 0 {
		c.noteRoom()
	}
	c.readsInStep, c.starved = c.input.isLarge() || c.starved, false
	if !c.readsInStep {
		c.takeInput()
	}
}

func (c *conn) takeInput() {
	if c.news&quiet != 0 {
		c.input.shrink()
	}
	if c.news&crowded != 0 && c.limits.droppableBytes.Load() > 0 {
		c.dropRequest()
	}
	c.timeoutDue = c.limits.timedOutAt.Load() != 0
	if c.patient && c.timeoutDue {
		c.news |= readable // The socket does not report a trickle.
	}
	c.ending = c.ending || c.aborted.Load()
	if !c.runnable && c.wantsInput() {
		c.read()
	}
	c.runnable = c.runnable || c.news&woken != 0 && (c.session.Parked() || c.input.buf != nil)
	c.news &= readable | hungUp
}

// wantsInput leaves the input of a client that the server has delayed in the socket, which slows the client down too.
func (c *conn) wantsInput() bool {
	return c.news&readable != 0 && !c.inputEnded && !c.ending && (len(c.input.bytes()) < pipelineBytes || !c.session.Delayed())
}

// maxReadBytes bounds the time that one huge request takes from a turn.
const maxReadBytes = 1 << 20

func (c *conn) read() {
	total := 0
	for c.wantsInput() && total < pipelineBytes {
		space := c.input.space(c)
		if space == nil && total == 0 {
			if c.starved = !c.readsInStep; !c.starved {
				c.refuseInput()
			}
			return
		} else if space == nil {
			break // Running what has been read may make room.
		}
		space = space[:min(len(space), maxReadBytes)]
		n, err := c.receive(space)
		switch {
		case err == syscall.EAGAIN:
			c.news &^= readable
		case n == 0:
			c.inputEnded = true
		case n < len(space) && c.news&hungUp == 0:
			c.news &^= readable // A short read has emptied the socket.
		}
		c.input.filled(n)
		total += n
	}
	c.input.advance(0)
	c.session.BytesIn.Add(int64(total))
	c.runnable = total > 0
}

// run runs the requests that have arrived, and collects the replies and pushes to send.
func (c *conn) run() {
	s := c.session
	if c.readsInStep {
		c.takeInput()
	}
	if c.runnable && !c.ending && !c.aborted.Load() {
		c.feed()
	} else {
		c.runnable = false
	}
	if !c.ending && s.Out.HasPushes() {
		var position uint64
		c.replies, position = s.Out.TakePushes(c.replies)
		c.position = max(c.position, position)
	}
	c.checkIdleTimeout()
	// A client that has sent its last is still owed the commands that the server has delayed.
	c.ending = c.ending || s.Quitting || c.aborted.Load() || c.inputEnded && !c.runnable && !s.Delayed()
	if c.ending && len(c.replies) == 0 && !c.sessionClosed {
		c.closeSession()
	}
}

func (c *conn) feed() {
	s := c.session
	s.Reply.Buf = c.usualReplies.borrow()
	used, again := s.Feed(c.input.bytes())
	c.requestBytes = used
	replyBytes := s.Reply.Len()
	c.replies, s.Reply.Buf, c.runnable = s.Reply.Buf, nil, again
	c.pinned = s.Reply.TakePinned()
	c.position = s.Position()
	if len(c.replies) > 0 {
		c.usualReplies.note(len(c.replies) + minReadBytes)
	}
	c.input.advance(used)
	c.awaitBytes(c.input.missing())
	c.noteReplies(replyBytes)
	c.checkInputLimit()
	if deadline := s.Deadline(); !deadline.Equal(c.deadline) {
		c.wakeAt(deadline)
	}
}

func (c *conn) wakeAt(deadline time.Time) {
	c.deadline = deadline
	switch {
	case deadline.IsZero():
		c.timer.Stop()
	case c.timer == nil:
		c.timer = time.AfterFunc(time.Until(deadline), c.Wake)
	default:
		c.timer.Reset(time.Until(deadline))
	}
}

// closeSession comes only after the last replies have passed the journal, as a deposed leader must find the session to withhold them.
func (c *conn) closeSession() {
	c.sessionClosed, c.runnable = true, false
	c.input.drop()
	if c.timer != nil {
		c.timer.Stop()
	}
	c.session.Close()
	c.limits.lingersSince.Store(time.Now().UnixNano())
}

func (c *conn) awaitJournal() {
	if c.server.Engine.AwaitJournal(c.position) != nil {
		c.Abort()
	}
}

// finishTurn is endTurn for replies that may yet have to wait for the journal.
func (c *conn) finishTurn() {
	c.awaitJournal()
	c.endTurn()
}

// endTurn sends the replies, and gives the connection up.
func (c *conn) endTurn() {
	out := c.session.Out
	if c.aborted.Load() {
		out.Abort()
	}
	var err error
	if c.pinned == nil {
		err = out.Send(c.replies)
	} else {
		err = out.SendPinned(c, c.replies, c.pinned)
	}
	c.replies, c.pinned, c.position, c.requestBytes = nil, nil, 0, 0
	c.server.boundBuffersIfDue()
	if err == nil {
		err = c.awaitRoom(out.Stuck())
	}
	if err != nil {
		c.Abort()
	}
	if c.sessionClosed && (err != nil || !out.Stuck()) {
		out.Discard()
		c.server.forget(c)
		return // It stays marked as scheduled, and so has no more turns.
	}
	c.release()
}
