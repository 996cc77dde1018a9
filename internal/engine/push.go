package engine

// A pushQueue holds messages for other clients until the command's effects are in the journal.
type pushQueue struct {
	bytes   []byte
	pending []pendingPush
}

type pendingPush struct {
	to      *Session
	message []byte
}

// A Message is protocol text that Call.Push can send, valid until the command ends.
type Message []byte

// Stage copies protocol text so that it can be pushed to any number of sessions.
func (c *Call) Stage(text []byte) Message {
	q := &c.worker.pushes
	q.bytes = append(q.bytes, text...)
	return q.bytes[len(q.bytes)-len(text):]
}

// Push sends a connected session a message that is not a reply. It goes out when
// the command ends; to the command's own session, after the reply.
func (c *Call) Push(to *Session, message Message) {
	q := &c.worker.pushes
	q.pending = append(q.pending, pendingPush{to, message})
}

func (w *worker) deliverPushes(position uint64) {
	q := &w.pushes
	w.engine.pushMu.Lock()
	for _, p := range q.pending {
		p.to.Out.Push(p.message, position)
	}
	w.engine.pushMu.Unlock()
	clear(q.pending)
	q.bytes, q.pending = q.bytes[:0], q.pending[:0]
}
