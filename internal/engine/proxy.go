package engine

import "github.com/redstartdb/redstart/internal/keyspace"

// What a group needs, in which one server has another run some of a client's commands.

// A Proxy works for a session whose command a guard has parked with Call.AwaitProxy. It wakes the session when it has news.
type Proxy interface {
	// Collect adds any replies to the session's, and returns how many bytes of the input they answer.
	// It runs on the session's goroutine, as a call of that session.
	Collect(*Call) (used int, state ProxyState)
	// Close says that the session has ended.
	Close()
}

// A ProxyState says whether a session may go on.
type ProxyState uint8

// The states. Busy is as ErrDelayed, and Blocked as a blocked command, which ends when the client's input does.
const (
	ProxyDone ProxyState = iota
	ProxyBusy
	ProxyBlocked
)

// AwaitProxy returns the error with which a guard parks a client's command until the session's Proxy is done.
// The session then goes on from where the Proxy has come to, which may be this command still.
func (c *Call) AwaitProxy() error {
	c.Session.awaitsProxy = true
	return ErrDelayed
}

// Unread is the input of a client's command from that command on, and Following the input after it.
func (c *Call) Unread() []byte { return c.worker.window.batch.Input()[c.request.Start:] }

// Following is explained at Unread.
func (c *Call) Following() []byte { return c.worker.window.batch.Input()[c.request.End:] }

// collect takes the Proxy's news, and returns how much of the input is done with.
func (w *worker) collect(s *Session) (used int) {
	var state ProxyState
	w.system(s, ShardByShard, func(c *Call) { used, state = s.Proxy.Collect(c) })
	s.awaitsProxy, s.delayed = state != ProxyDone, state == ProxyBusy
	s.postponed.Store(s.awaitsProxy)
	return used
}

// Change lets the session's own goroutine change its fields between commands.
func (s *Session) Change(change func()) {
	w := s.Engine.takeWorker()
	defer w.release()
	w.serve(s)
	_ = w.passGate(false, keyspace.WaitIfBusy) // The patient are never refused.
	change()
}

// Rewind makes the session ready for other input: it forgets a postponed command, part of a request, and a transaction but for its watches.
func (s *Session) Rewind() {
	s.parser.Reset()
	s.postponed.Store(false)
	if s.transaction != nil {
		s.Change(func() { s.transaction = nil })
	}
}

// BeginTransaction does as MULTI does.
func (s *Session) BeginTransaction() {
	s.transaction = transactions.Get().(*transaction)
	s.transaction.common = ^Flags(0)
}

// TransactionFailed reports whether EXEC would refuse to run what is queued.
func (s *Session) TransactionFailed() bool { return s.transaction != nil && s.transaction.failed }

// HasWatches reports whether the next EXEC depends on a WATCH.
func (s *Session) HasWatches() bool { return len(s.watches) > 0 || s.watchBroken.Load() }

// BreakWatches makes the next EXEC fail, as if a watched key had changed.
func (s *Session) BreakWatches() { s.watchBroken.Store(true) }
