package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A blocked command is served by whoever changes its key: before unlocking, that
// worker runs the command again for it, oldest first. So nobody can take what was
// meant for a waiting client, and the waiter needs no lock to get its reply.

// A wait is a blocked command.
type wait struct {
	session  *Session
	request  request
	deadline time.Time    // zero for never
	retryAt  atomic.Int64 // the earliest RetryAt since the last retry

	// These back the request.
	requestMemory
	args [][]byte
	text []byte

	// For a wait on keys. Its places in their queues change only with all of shards owned.
	Block
	shards    keyspace.ShardSet
	places    []queueEntry
	heldBytes int64 // counted towards the session's memory
	again     bool  // its last run blocked again
	timedOut  bool

	// For a detached command.
	cancel  context.CancelCauseFunc
	certain bool // nothing that clients do cancels it

	muted bool // by CLIENT REPLY; only the session's goroutine looks

	// The outcome. The session reads it once done is set.
	reply    resp.Writer
	position uint64
	last     bool // the connection ends after the reply
	done     atomic.Bool
}

// waits holds those that have ended, with their memory.
var waits = sync.Pool{New: func() any { return new(wait) }}

// recycle comes after the session has taken the outcome.
func (w *wait) recycle() {
	const maxKeptBytes = 4 << 10
	if w.cancel != nil || w.heldBytes > maxKeptBytes || cap(w.reply.Buf) > maxKeptBytes {
		return
	}
	clear(w.places)
	w.reset()
	*w = wait{requestMemory: w.requestMemory, args: w.args[:0], text: w.text[:0], places: w.places[:0], reply: resp.Writer{Buf: w.reply.Buf[:0]}}
	waits.Put(w)
}

// Block says what a command waits for.
type Block struct {
	// The keys are the arguments from FirstKey to LastKey.
	FirstKey, LastKey int
	// The command runs again when one of them changes and has this type, or with WakeIfGone when it has not.
	Type       value.Type
	WakeIfGone bool
	// TimeoutMillis is zero for never. At the timeout the reply is a null array.
	TimeoutMillis int64
	// RunAtTimeout has the command run once more instead, and find that it has TimedOut.
	RunAtTimeout bool
	// RetryAt, unless zero, is when time alone may let the command succeed, in Unix milliseconds. It runs again then.
	RetryAt int64
}

// CanBlock reports whether the command may wait: not in a transaction, a script or a replay.
func (c *Call) CanBlock() bool {
	return c.Origin == FromWake || c.Origin == FromClient && c.Session.Link != nil && !c.Session.Replaying()
}

// TimedOut reports whether a command that was to RunAtTimeout must now reply.
func (c *Call) TimedOut() bool { return c.Origin == FromWake && c.Session.wait.timedOut }

// Block makes the command wait, or if it cannot, gives the reply of a timeout.
// The handler must have written no reply. It is run again with c.Args as they are
// now, so it may replace those, keeping the keys in place; if it blocks again, it keeps its turn.
func (c *Call) Block(b Block) error {
	if !c.CanBlock() {
		c.Reply.NullArray()
		return nil
	}
	if c.blocked = true; c.Origin == FromWake {
		c.Session.wait.again = true
		c.Session.wait.retryBy(b.RetryAt)
		return nil
	}
	held := mem.SizeOf[wait]() + 2*c.request.size() + len(c.Args)*parsedArgBytes + (b.LastKey-b.FirstKey+1)*nameOverheadBytes
	if err := c.Keep(held); err != nil {
		c.blocked = false
		return err
	}
	w := c.newWait(b.TimeoutMillis)
	w.Block, w.heldBytes = b, int64(held)
	c.Session.nameBytes.Add(w.heldBytes)
	w.retryAt.Store(b.RetryAt)
	w.request.addShards(&w.shards)
	w.places = slices.Grow(w.places, b.LastKey-b.FirstKey+1) // The queues point into it.
	for i := b.FirstKey; i <= b.LastKey; i++ {
		queue := c.Engine.queueFor(c.DB, w.request.Args[i], w.request.hashes[i])
		if queue.last == nil || queue.last.wait != w {
			w.places = append(w.places, queueEntry{wait: w, queue: queue})
			queue.add(&w.places[len(w.places)-1])
		}
	}
	return nil
}

func (c *Call) newWait(timeoutMillis int64) *wait {
	w := waits.Get().(*wait)
	w.reply.RESP3, w.reply.MayGrow = c.Reply.RESP3, c.worker.mayGrow
	w.text, w.args = slices.Grow(w.text, c.requestBytes()), slices.Grow(w.args, len(c.Args))
	for _, arg := range c.Args {
		w.text = append(w.text, arg...)
		w.args = append(w.args, slices.Clip(w.text[len(w.text)-len(arg):]))
	}
	w.session, w.request.command, w.request.Args = c.Session, c.Command, w.args
	w.findKeys(&w.request)
	if timeoutMillis > 0 {
		w.deadline = time.Now().Add(Timeout(timeoutMillis))
	}
	c.Session.wait = w
	c.Engine.Counters.BlockedClients.Add(1)
	return w
}

// Detach finishes a command that CanBlock on a goroutine of its own, with no lock
// held, while the session waits. The context ends when the client leaves or is
// unblocked; context.Cause then is the error that CLIENT UNBLOCK asked for, if any.
func (c *Call) Detach(finish func(ctx context.Context, reply *resp.Writer) error) error {
	w, e := c.newWait(0), c.Engine
	var ctx context.Context
	ctx, w.cancel = context.WithCancelCause(e.ctx)
	e.Go(func(context.Context) {
		defer w.cancel(nil)
		err := finish(ctx, &w.reply)
		if w.reply.Overflowed {
			err = ErrOutOfMemory
		}
		if err != nil {
			w.reply.Reset()
			w.reply.Error(err.Error())
			e.Counters.CountError(err.Error())
		}
		w.complete()
	})
	return nil
}

// DetachToEnd is Detach for a command that Redis runs without blocking: its context ends only with the server.
func (c *Call) DetachToEnd(finish func(ctx context.Context, reply *resp.Writer) error) error {
	err := c.Detach(finish)
	c.Session.wait.certain = true
	return err
}

// Await replies OK once work, which needs the gate, is done.
func (c *Call) Await(work func(context.Context) error) error {
	if !c.CanBlock() {
		return Error("ERR Command not allowed inside a transaction")
	}
	return c.DetachToEnd(func(ctx context.Context, reply *resp.Writer) error {
		if err := work(ctx); err != nil {
			return Errorf("ERR %v", err)
		}
		reply.OK()
		return nil
	})
}

// complete hands the outcome to the session.
func (w *wait) complete() {
	for i := range w.places {
		w.places[i].queue.remove(&w.places[i])
	}
	s := w.session
	s.Engine.Counters.BlockedClients.Add(-1)
	w.done.Store(true) // From here on it may be recycled.
	s.Link.Wake()
}

// Blocked reports whether the session is waiting for a command to finish.
func (s *Session) Blocked() bool { return s.wait != nil && !s.wait.done.Load() }

// CommandsRun is Commands, with a blocked command that has ended on another goroutine.
func (s *Session) CommandsRun() int64 {
	if wt := s.wait; wt != nil && wt.cancel == nil && wt.done.Load() {
		return s.Commands + 1
	}
	return s.Commands
}

// Deadline is when to call Feed even if nothing has arrived, or zero for never.
func (s *Session) Deadline() time.Time {
	if s.wait == nil {
		return time.Time{}
	}
	if left, planned := s.wait.untilRetry(); planned {
		if at := time.Now().Add(left); s.wait.deadline.IsZero() || at.Before(s.wait.deadline) {
			return at
		}
	}
	return s.wait.deadline
}

// Unblock ends another session's wait with an error, or as a timeout if that is
// nil. It is for Exclusive commands, and reports whether the session was blocked.
func (c *Call) Unblock(s *Session, reason error) bool {
	if !s.Blocked() || s.wait.certain {
		return false
	}
	c.worker.abandon(s.wait, reason)
	return true
}

// Dismiss is Unblock that also ends the connection, once it has been told the reason.
func (c *Call) Dismiss(s *Session, reason error) {
	if s.Blocked() {
		s.wait.last = true
		c.worker.abandon(s.wait, reason)
	}
}

// abandon ends a wait whose shards are owned.
func (w *worker) abandon(wt *wait, reason error) {
	if wt.cancel != nil {
		if !wt.certain {
			wt.cancel(reason)
		}
		return
	}
	if reason != nil {
		w.replyError(&wt.reply, reason)
	} else {
		wt.reply.NullArray()
	}
	c := w.push(wt.session, FromWake, &wt.request, &wt.reply)
	w.account(c, 0, reason != nil)
	w.report(c, 0)
	w.pop()
	wt.complete()
}

// resume takes the outcome of the session's wait, and reports false if there is none yet.
func (w *worker) resume(s *Session) bool {
	wt := s.wait
	if left, planned := wt.untilRetry(); planned && left == 0 {
		w.retry(wt)
	}
	if !wt.done.Load() && (wt.deadline.IsZero() || time.Now().Before(wt.deadline)) {
		return false
	}
	w.endWait(s)
	if s.Out != nil {
		s.takePushes() // Those that came before the reply.
		s.Out.Release()
	}
	switch {
	case wt.muted:
	case len(s.Reply.Buf) == 0 && len(wt.reply.Buf) > cap(s.Reply.Buf):
		s.Reply.Buf, wt.reply.Buf = wt.reply.Buf, nil
	default:
		s.Reply.Buf = append(s.Reply.Buf, wt.reply.Buf...)
	}
	s.position, s.Quitting = max(s.position, wt.position), s.Quitting || wt.last
	wt.recycle()
	return true
}

// endWait times the session's wait out unless it is over already.
func (w *worker) endWait(s *Session) {
	_ = w.passGate(false, keyspace.WaitIfBusy) // The patient are never refused.
	w.readClock()
	if wt := s.wait; !wt.done.Load() {
		_ = w.acquire(&wt.shards, false, keyspace.WaitIfBusy)
		switch {
		case wt.done.Load():
		case wt.RunAtTimeout:
			wt.timedOut = true
			w.joinCensus()
			w.wake(wt)
			w.serveWaiters()
		default:
			w.abandon(wt, nil)
		}
		w.unlock()
	}
	s.Commands = s.CommandsRun()
	s.nameBytes.Add(-s.wait.heldBytes)
	s.wait, s.ActiveAt = nil, w.now
}
