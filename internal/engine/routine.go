package engine

import "github.com/redstartdb/redstart/internal/keyspace"

// Most of what dispatch decides is about the session, and cannot change while that stays inside
// the gate and runs commands that work only on their keys. For a run of those it is decided once.

// isOrdinary reports whether the session's commands run and reply at once.
func (s *Session) isOrdinary() bool {
	return s.transaction == nil && !s.Muted && s.SkipReplies == 0 &&
		!s.Unauthenticated && !s.disconnected.Load()
}

// runRoutine runs the routine requests at the start, and returns how many it has run. It may stop at any.
func (w *worker) runRoutine(s *Session, requests []request) (n int) {
	if !requests[0].routine || w.passGate(false, keyspace.GiveUpIfBusy) != nil || !s.isOrdinary() {
		return 0
	}
	c := w.push(s, FromClient, &requests[0], &s.Reply)
	w.routineCall = c
	restricted := !s.User.Unrestricted()
	for r := &requests[0]; w.runNext(c, r, restricted); {
		n++
		if n >= len(requests) {
			break
		}
		r = &requests[n]
		if !r.routine || len(w.ready) > 0 || s.wait != nil || s.hasLongReplies() {
			break
		}
		w.open = c.firstKey
		if w.hasUncommitted() {
			w.publish(s)
		}
		if !w.sharing() || !w.keepsSharing(r) {
			w.unlock()
		}
	}
	s.LastCommand, s.ActiveAt, w.routineCall = c.Command, w.now, nil
	if len(w.costs) > 0 {
		w.reportCosts(c)
	}
	w.pop()
	w.finish(s)
	return n
}

// runNext runs or rejects a request. It reports false if that is postponed, or must be fed again.
func (w *worker) runNext(c *Call, r *request, restricted bool) bool {
	w.refresh()
	c.begin(r)
	c.Now = w.now
	var err error
	if restricted {
		c.Session.LastCommand, c.Session.ActiveAt = c.Command, c.Now // The log of a refusal describes the client.
		err = c.checkAccess()
	}
	if err == nil {
		err = w.engine.guards.Load().ask(c)
	}
	if err == nil {
		err = w.lockFor(c)
	}
	if s := c.Session; s.Out != nil && s.Out.HasPushes() {
		s.takePushes()
	}
	if err != nil {
		return !w.turnAway(c, err)
	}
	if err = w.run(c); err != nil {
		if err == errNeedsRoom {
			return false
		}
		w.replyError(c.Reply, err)
	}
	return true
}
