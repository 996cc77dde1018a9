package engine

import "github.com/redstartdb/redstart/internal/keyspace"

// Who listens to what (channels, cached keys, MONITOR) is under a gate of its own, inside the main one.
// A command enters it when it first looks, and stays until its pushes have been delivered. One that
// ChangesListeners locks it, and holds nothing else. So no message is on its way while a subscription
// begins or ends, and a listener gets all of a transaction's messages or none. Commands that send nothing go on.

// ReadListeners comes before each look at who listens. That then stays as it is until the command, or its Visit, ends.
func (c *Call) ReadListeners() {
	if w := c.worker; w.listeners == outside && w.gate != exclusive {
		// This may sleep while holding shards, but not for long: a gate that does not empty opens again.
		w.listenersPass, _ = w.engine.listeners.Enter(&w.waiter, keyspace.WaitIfBusy)
		w.listeners = inside
	}
}

func (w *worker) leaveListeners() {
	if w.listeners == inside {
		w.engine.listeners.Leave(w.listenersPass)
		w.listeners = outside
	}
}

func (w *worker) lockListeners(patience keyspace.Patience) error {
	w.leaveListeners()
	defer w.reclaimSession(w.exposeSession())
	err := w.engine.listeners.Lock(&w.waiter, patience)
	if err == nil {
		w.listeners = exclusive
	}
	w.skipWait()
	return err
}

func (w *worker) unlockListeners() {
	w.engine.listeners.Unlock()
	w.listeners = outside
}
