package engine

import (
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const errNoMulti Error = "ERR Command not allowed inside a transaction"

// dispatch runs, queues or refuses one request. It reports false if the request was postponed, or must be fed again.
func (w *worker) dispatch(s *Session, r *request) bool {
	c := w.push(s, FromClient, r, &s.Reply)
	queueing := s.transaction != nil && !c.Flags.Has(Immediate)
	err := w.admit(c, queueing)
	if err == nil && queueing {
		err = c.Keep(s.transaction.bytesToQueue(r))
	}
	if s.Out != nil && s.Out.HasPushes() {
		s.takePushes()
	}
	start := s.Reply.Mark()
	switch {
	case err == nil && queueing:
		s.transaction.queue(c)
		s.Reply.Status("QUEUED")
	case err == nil:
		err = w.run(c)
		if err == errNeedsRoom {
			w.pop()
			w.finish(s)
			return false
		} else if err != nil {
			w.replyError(c.Reply, err)
		}
	case w.turnAway(c, err):
		w.pop()
		w.finish(s) // An earlier guard may have evicted keys.
		return false
	}
	replyKept := c.replyKept
	w.pop()
	w.finish(s)
	if s.Muted || s.SkipReplies > 0 {
		if s.SkipReplies = max(s.SkipReplies-1, 0); !replyKept {
			s.Reply.Truncate(start)
		}
		if s.wait != nil {
			s.wait.muted = true
		}
	}
	return true
}

func (s *Session) takePushes() {
	var position uint64
	s.Reply.Buf, position = s.Out.TakePushes(s.Reply.Buf)
	s.position = max(s.position, position)
}

// admit passes the gate and the guards and, unless the command is only to be queued, locks its shards.
func (w *worker) admit(c *Call, queueing bool) error {
	r := c.request
	if r.err == nil && r.command.FlagsFor != nil {
		c.Flags = r.command.FlagsFor(c)
	}
	// Queueing one is Exclusive too, as its guards may look at what only that keeps still.
	alone := c.Flags.Has(Exclusive)
	busy := w.passGate(alone, keyspace.GiveUpIfBusy)
	if busy != nil && c.Flags.Has(AllowBusy) && len(r.keys) > 0 {
		busy = w.passGate(alone, keyspace.WaitIfBusy)
	}
	w.refresh()
	c.Now, c.Settings = w.now, w.settings
	if busy == nil {
		c.Session.LastCommand, c.Session.ActiveAt = r.command, w.now
	}
	switch {
	case c.Session.disconnected.Load():
		return ErrPostponed // for good, as its connection is ending
	case r.err != nil:
		return r.err
	case busy != nil && !c.Flags.Has(AllowBusy):
		return busy
	case queueing && c.Flags.Has(NoMulti):
		return errNoMulti
	}
	if err := c.askGuards(); err != nil || queueing || alone || busy != nil {
		return err
	}
	return w.lockFor(c)
}

// dropHTTP ends a connection that a web page has pointed at the server, before the request's body can run as commands.
func (c *Call) dropHTTP() {
	if s := c.Session; s.Out != nil && (c.Is(0, "post") || c.Is(0, "host:")) {
		c.Engine.warnOfHTTP.Do(func() {
			c.Engine.Log.Warn("dropping HTTP sent to the data port; this is logged once", "address", s.Link.RemoteAddr().String())
		})
		s.Quitting = true
		s.Kill()
	}
}

// turnAway postpones or rejects a command that was not admitted, and reports whether it postponed it.
func (w *worker) turnAway(c *Call, err error) (postponed bool) {
	if postponed = err == ErrPostponed || err == ErrDelayed; postponed {
		c.Session.delayed = err == ErrDelayed
		c.Session.postponed.Store(true)
	} else {
		w.reject(c, err)
	}
	return postponed
}

func (w *worker) reject(c *Call, err error) {
	if c.Command == nil {
		c.dropHTTP()
	}
	w.countRejection(c.Command)
	if t := c.Session.transaction; t != nil {
		t.failed = true
	}
	if c.Command != nil && c.Command.Name == "exec" {
		c.Session.Discard()
		err = abortedBy(err)
	}
	w.replyError(c.Reply, err)
}

func (w *worker) replyError(reply *resp.Writer, err error) {
	w.countError(err)
	reply.Error(err.Error())
}

func (w *worker) countError(err error) {
	if _, counted := err.(CountedError); !counted {
		w.engine.Counters.CountError(err.Error())
	}
}

// finish makes a command's changes known, and unlocks its shards.
func (w *worker) finish(s *Session) {
	w.publish(s)
	if len(w.ready) > 0 {
		w.refresh() // What a long transaction or script left for them may have expired.
		w.serveWaiters()
	}
	w.unlock()
}

// publish gives the journal and other clients what a command has left for them.
func (w *worker) publish(s *Session) {
	if w.hasUncommitted() {
		s.position = w.commit(s.position)
	}
}
