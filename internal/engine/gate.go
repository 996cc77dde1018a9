package engine

import (
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A gateState says where a worker stands with a gate.
type gateState uint8

const (
	outside gateState = iota
	inside
	exclusive
)

// serve says whose commands the worker runs. It has that session's lock from passing the gate until leaving it.
func (w *worker) serve(s *Session) { w.session = s }

// stall comes before the worker sleeps, so that it holds up nobody else meanwhile.
func (w *worker) stall() {
	switch s := w.session; {
	case s == nil:
	case s.Replaying():
		s.replayer.endRun() // A run holds the journal back.
	case s.Link != nil:
		s.Link.Stall()
	}
}

// passGate enters the gate or takes it exclusively, unless the worker already has. Only the impatient can fail.
func (w *worker) passGate(alone bool, patience keyspace.Patience) error {
	if w.gate == inside && !alone {
		return nil
	}
	return w.changeGate(alone, patience)
}

func (w *worker) changeGate(alone bool, patience keyspace.Patience) error {
	if w.gate == exclusive && alone {
		w.readSettings()
		return nil
	}
	w.leaveGate()
	state, err := exclusive, error(nil)
	if alone {
		err = w.space.Gate.Lock(&w.waiter, patience)
	} else {
		state = inside
		w.pass, err = w.space.Gate.Enter(&w.waiter, patience)
	}
	if err == nil {
		w.gate = state
	}
	w.lockSession()      // A command that is allowed while busy runs even so.
	w.tick = ticks.Now() // Waiting is not the command's time.
	w.readSettings()     // Commands change them only while holding the gate exclusively.
	return err
}

func (w *worker) leaveGate() {
	w.flushSamples()
	w.unlockSession()
	switch w.gate {
	case inside:
		w.space.Gate.Leave(w.pass)
	case exclusive:
		w.space.Gate.Unlock()
	}
	w.gate = outside
}

func (w *worker) lockSession() {
	if s := w.session; s != nil && !s.lock.TryAlone() {
		w.waitFor(&s.lock, keyspace.Alone)
	}
	w.hasSession = w.session != nil
}

func (w *worker) unlockSession() {
	if w.hasSession {
		w.session.lock.Unlock(keyspace.Alone)
		w.hasSession = false
	}
}

// exposeSession lets others inspect the session during a long stretch in which it does not change. Give the result to reclaimSession.
func (w *worker) exposeSession() (wasLocked bool) {
	wasLocked = w.hasSession
	w.unlockSession()
	return wasLocked
}

func (w *worker) reclaimSession(wasLocked bool) {
	if wasLocked {
		w.lockSession()
	}
}

// Inspect shows sessions for reading, one at a time and each while it does not change. Only a Roaming command may ask for others than its own.
func (c *Call) Inspect(sessions []*Session, read func(*Session) error) error {
	w := c.worker
	if len(sessions) == 1 && sessions[0] == c.Session {
		return read(c.Session)
	}
	defer w.reclaimSession(w.exposeSession()) // Or two such commands could wait for each other.
	for _, s := range sessions {
		if err := w.take(&s.lock, keyspace.Shared, c.patience()); err != nil {
			return err
		}
		err := read(s)
		s.lock.Unlock(keyspace.Shared)
		if err != nil {
			return err
		}
	}
	return nil
}

// SetBusy has clients' commands refused with the reason, both new ones and those that wait for a lock, until it is set to nil.
func (e *Engine) SetBusy(reason error) {
	e.Keyspace.Gate.SetBusy(reason)
	e.listeners.SetBusy(reason)
}
