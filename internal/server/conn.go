package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/server/logging"
)

// A conn moves bytes between a socket and its session.
//
// Its goroutine only ever waits in a read, even while a command is blocked, and
// so always notices a client that leaves. The read deadline serves as both the
// command's timeout and, set to the past, as the way to wake the goroutine.
type conn struct {
	net.Conn
	raw     syscall.RawConn
	fd      uintptr // valid until serve closes the socket
	cipher  *cipher // nil without TLS
	server  *Server
	session *engine.Session
	limits  limits

	input    input
	deadline time.Time
	solitude pace.Solitude // pipelines since letOthersRun found anyone
	reads    int
	ended    error

	aborted atomic.Bool
	// unconfirmed counts up, from one, the sweeps since the goroutine began to
	// wait without having seen the socket empty.
	unconfirmed atomic.Int32
}

var longAgo = time.Unix(1, 0)

// lingerTime is how long a connection that has ended may take to read its last replies.
const lingerTime = 10 * time.Second

func newConn(s *Server, socket net.Conn, tlsConfig *tls.Config) (c *conn, err error) {
	c = &conn{Conn: socket, server: s}
	if c.raw, err = socket.(syscall.Conn).SyscallConn(); err != nil {
		return nil, err
	}
	if err = c.raw.Control(func(fd uintptr) { c.fd = fd }); err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		c.cipher = newCipher(socket, c.fd, tlsConfig)
	}
	c.session = s.Engine.Connect(c, c)
	c.session.Reply.MayGrow = c.mayBuild
	return c, nil
}

// Setting a deadline fails only on a closed socket, which the next read or write reports.

// Descriptor is the number that CLIENT LIST shows.
func (c *conn) Descriptor() int { return int(c.fd) }

// Wake implements engine.Link.
func (c *conn) Wake() { _ = c.SetReadDeadline(longAgo) }

// Abort implements outbox.Socket.
func (c *conn) Abort() {
	c.aborted.Store(true)
	_ = c.SetDeadline(longAgo)
}

// TryWrite implements outbox.Socket.
func (c *conn) TryWrite(p []byte) (n int, err error) {
	if c.cipher == nil {
		n, err = trySend(c.fd, p)
	} else {
		n, err = c.cipher.tryWrite(p)
	}
	c.session.BytesOut.Add(int64(n))
	return n, err
}

// WriteAll implements outbox.Socket.
func (c *conn) WriteAll(chunks net.Buffers) (err error) {
	var n int64
	if c.cipher == nil {
		n, err = chunks.WriteTo(c.Conn)
	} else {
		n, err = c.cipher.writeAll(chunks)
	}
	c.session.BytesOut.Add(n)
	return err
}

func (c *conn) serve() {
	if c.cipher != nil {
		if c.ended = c.cipher.handshake(); c.ended != nil {
			c.server.log.Log(context.Background(), logging.Verbose, "a TLS handshake failed", "address", c.RemoteAddr().String(), "error", c.ended)
		}
	}
	readReady := c.readReady
	for c.ended == nil {
		// The deadline is set before the session is looked at, so that no Wake is lost.
		c.deadline = c.session.Deadline()
		_ = c.SetReadDeadline(c.deadline)
		if c.runInput(); !c.canGoOnReading() {
			continue
		}
		if c.timedOut() {
			c.Abort()
		} else if err := c.raw.Read(readReady); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.ended = err
		}
	}
	if c.ended == io.EOF {
		c.outlastDelays()
	}
	c.close()
}

// outlastDelays runs the rest of the input of a client that has sent its last. It polls, as there is no read to wake from.
func (c *conn) outlastDelays() {
	for c.ended = nil; c.ended == nil && c.session.Delayed(); c.runInput() {
		time.Sleep(time.Millisecond)
	}
}

func (c *conn) canGoOnReading() bool { return c.ended == nil && c.deadline.Equal(c.session.Deadline()) }

func (c *conn) close() {
	c.input.drop() // First, as closing the session may have to wait.
	c.session.Close()
	if _ = c.SetWriteDeadline(time.Now().Add(lingerTime)); c.aborted.Load() {
		c.session.Out.Abort()
		c.Abort()
	}
	if complete := c.session.Out.Drain(0); c.cipher != nil {
		c.cipher.end(complete)
	}
	_ = c.Close() // There is nobody left to tell.
}

func (c *conn) receive(fd uintptr, p []byte) (int, error) {
	if c.cipher != nil {
		return c.cipher.receive(p)
	}
	return receive(fd, p)
}

// readsToConfirm is how many of a connection's first reads are always followed by one that finds the socket empty.
const readsToConfirm = 4

// readReady is the callback of RawConn.Read, which waits for new data when it returns false.
//
// After a short read the socket is almost surely empty, and reading again just to
// be told so would cost a third system call for each request. The exception is an
// end of stream that arrived with the data. Short-lived connections, where that
// is common, always read again; for the others confirmOpen does, a moment later.
func (c *conn) readReady(fd uintptr) (done bool) {
	for streak := (streak{}); c.canGoOnReading(); streak.goOn() {
		space := c.input.space()
		n, err := c.receive(fd, space)
		switch {
		case err == syscall.EAGAIN:
			c.input.advance(0)
			c.unconfirmed.Store(0)
			return false
		case err != nil:
			c.ended = err
		case n == 0:
			c.ended = io.EOF
		default:
			c.received(n)
			if c.reads++; n < len(space) && c.reads > readsToConfirm && c.canGoOnReading() && !c.session.Parked() {
				c.unconfirmed.Store(1)
				return false
			}
		}
	}
	return true
}

// A streak is a connection's reads with no wait between. It could keep a core from others for as long as its client keeps up.
type streak struct {
	reads int
	since time.Time
}

func (s *streak) goOn() {
	if s.reads++; s.reads == 1 {
		s.since = time.Now()
	} else if time.Since(s.since) > 2*pace.Slice {
		pace.Yield()
		s.reads = 0
	}
}

// confirmOpen makes a connection that has gone quiet after a short read look at its socket again.
func (c *conn) confirmOpen() {
	if c.unconfirmed.Load() > 0 && c.unconfirmed.Add(1) > 2 {
		c.Wake()
	}
}

func (c *conn) received(n int) {
	c.input.filled(n)
	c.session.BytesIn.Add(int64(n))
	if in := c.input.bytes(); len(in) < pipelineBytes {
		c.session.AwaitCompany(in)
	}
	c.runInput()
}

var errQuit = errors.New("the session ended")

// runInput runs the requests that have arrived, and sends their replies.
func (c *conn) runInput() {
	s := c.session
	for again := len(c.input.bytes()) > 0 || s.Parked(); again && c.ended == nil && !c.aborted.Load(); {
		replies := replyBuffers.Get().(*[]byte)
		s.Reply.Buf = *replies
		s.Out.Hold()
		var used int
		used, again = s.Feed(c.input.bytes())
		c.input.advance(used)
		c.noteReplies()
		if used >= pipelineBytes && !again && len(s.Reply.Buf) < maxDeferredReplyBytes {
			c.letOthersRun()
		}
		c.ended = s.Out.Send(s.Reply.Buf, s.Position())
		if cap(s.Reply.Buf) <= maxPooledReplyBytes {
			*replies = s.Reply.Buf[:0]
		}
		s.Reply.Buf = nil
		replyBuffers.Put(replies)
		c.server.boundBuffersIfDue()
	}
	if s.Quitting || c.aborted.Load() {
		c.ended = errQuit
	}
	c.checkInputLimit()
}

const (
	// pipelineBytes is more than a plain command has. Less is not worth a turn of the scheduler.
	pipelineBytes = 96
	// Replies of this size would push each other out of the cache before they were written.
	maxDeferredReplyBytes = 128 << 10
)

// letOthersRun lets the connections that are ready run their commands before this one writes.
// Their writes then come back to back, so clients are woken less often and the kernel's code
// stays in the cache, which saves a tenth. A connection that finds nobody else seldom asks again.
func (c *conn) letOthersRun() {
	const retryEvery = 32
	turn := c.server.turns.Add(1)
	if !c.solitude.Try(retryEvery) {
		return
	}
	if runtime.Gosched(); c.server.turns.Load() != turn {
		c.solitude.End()
	}
}
