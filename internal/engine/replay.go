package engine

import "fmt"

// Progress says how far a Replay session has got through its input.
//
// It changes only inside the gate, together with the data. So whoever holds the
// gate exclusively knows which byte of the stream the data stands at, and can
// stop the session there with Halt.
type Progress struct {
	// Applied counts the bytes fed so far that have taken effect. An open transaction has not.
	Applied int64
	// Failure is why the session has stopped: its first error, as going on would give other data than was recorded.
	Failure error
	// Excuse, if set, is shown each error first, and may let the session go on.
	Excuse func(c *Call, err error) bool

	fed int64 // before the current window
}

// Follow makes s a Replay session that drops its replies. Feed it a stream of effects, and check Failure after each call.
func (s *Session) Follow() {
	s.Replay, s.Muted, s.Unauthenticated = true, true, false
}

// Halt keeps a Replay session from running anything more. Others than its owner need the gate exclusively.
func (s *Session) Halt(reason error) {
	if s.Failure == nil {
		s.Failure = reason
	}
}

// failed notes that a command has ended in an error.
func (c *Call) failed(err error) {
	if s := c.Session; s.Replay && s.Failure == nil && (s.Excuse == nil || !s.Excuse(c, err)) {
		s.Halt(fmt.Errorf("%q: %w", Quotable(c.Args[0]), err))
	}
}

// noteApplied runs after a request, before its shards are unlocked.
func (s *Session) noteApplied(r *request) {
	if s.Failure != nil {
		s.Quitting = true
	} else if s.transaction == nil {
		s.Applied = s.fed + int64(r.End)
	}
}

// SetRelaying says whether replicas read the journal, which must then get published messages too.
func (e *Engine) SetRelaying(on bool) { e.relaying.Store(on) }

// Relay passes a command that changes no data on to replicas, if there are any and the journal has room.
func (c *Call) Relay() {
	if c.Engine.relaying.Load() && c.AdmitEffects(c.requestBytes()) == nil {
		c.changed = true
	}
}
