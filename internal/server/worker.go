package server

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/server/poll"
)

// A worker serves a batch of connections: it reads them all, prefetches their keys
// together, runs their commands, waits for the journal once, and writes the replies back to back.
//
// Running one connection's commands, and waiting for the journal, are steps that may be
// slow. During one, anybody may relieve the worker's goroutine: a new one then goes on with
// the rest of the batch, and the old one ends when it has finished with the step's connections.
type worker struct {
	loop *loop
	// step is zero between steps, and during one the tick at which it began. Whoever clears it owns the other fields.
	step     atomic.Int64
	lastStep int64

	// Of the batch, [:read] have been read, [:ran] have run, and [:sent] have had their turn.
	batch                    []*conn
	read, ran, sent          int
	replyBytes, requestBytes int // of batch[sent:ran]

	slowJournal   atomic.Bool // the last wait for it was a slow step
	leftWork      bool        // for another goroutine, which a client waits for
	takesLastCore bool
	yieldedAt     int64
	lookahead     engine.Lookahead
	events        poll.Events
}

const (
	// More input or replies than this would push each other out of the cache.
	maxBatchBytes = 128 << 10
	// Requests that have run wait in the journal's buffer, and are written with fewer calls the more there are.
	maxUnwrittenBytes = 512 << 10
)

func (w *worker) work() {
	for more := true; more; {
		more = w.serveBatch() && w.loop.next(w)
	}
}

func (w *worker) beginStep() int64 {
	step := max(ticks.Now(), w.lastStep+1)
	w.lastStep = step
	w.step.Store(step)
	return step
}

// endStep reports false if the goroutine has been relieved, and so must leave the worker alone.
func (w *worker) endStep(step int64) bool { return w.step.CompareAndSwap(step, 0) }

// relieve passes the worker to a new goroutine, unless the step is over.
func (w *worker) relieve(step int64) {
	if w.endStep(step) {
		w.leftWork = true
		w.loop.goroutines.Go(w.work)
	}
}

// serveBatch, like the methods that it calls, reports false if the goroutine has been relieved.
func (w *worker) serveBatch() bool {
	for w.ran < len(w.batch) {
		if w.ran == w.read {
			w.readAhead()
		}
		if !w.runNext() {
			return false
		}
		full := w.replyBytes >= maxBatchBytes || w.requestBytes >= maxUnwrittenBytes
		if full && !w.sendReplies() {
			return false
		}
	}
	if !w.sendReplies() {
		return false
	}
	clear(w.batch)
	w.batch, w.read, w.ran, w.sent = w.batch[:0], 0, 0, 0
	return true
}

func (w *worker) readAhead() {
	alone := w.read == len(w.batch)-1
	for bytes := 0; w.read < len(w.batch) && bytes < maxBatchBytes; w.read++ {
		c := w.batch[w.read]
		c.beginTurn()
		bytes += len(c.input.bytes())
		if !alone && c.runnable {
			w.lookahead.Add(c.session, c.input.bytes())
		}
	}
	w.lookahead.Prefetch()
}

func (w *worker) runNext() bool {
	i, c := w.ran, w.batch[w.ran]
	w.batch[i] = nil // If the goroutine is relieved, the connection stays with it.
	w.ran++
	c.worker = w
	c.step = w.beginStep()
	c.run()
	if !w.endStep(c.step) {
		c.finishTurn()
		return false
	}
	w.batch[i] = c
	w.replyBytes += len(c.replies)
	w.requestBytes += c.requestBytes
	w.leftWork = w.leftWork || c.sessionClosed || c.session.Detached()
	return true
}

var waitingLists = sync.Pool{New: func() any { return new([maxBatch]*conn) }}

// sendReplies ends the turns of the connections that have run. Those that need no wait for the journal go first.
func (w *worker) sendReplies() bool {
	var waiting []*conn
	for _, c := range w.batch[w.sent:w.ran] {
		switch {
		case c == nil:
		case c.server.Engine.JournalHolds(c.position):
			c.endTurn()
		case waiting == nil:
			waiting = append(waitingLists.Get().(*[maxBatch]*conn)[:0], c)
		default:
			waiting = append(waiting, c)
		}
	}
	w.sent, w.replyBytes, w.requestBytes = w.ran, 0, 0
	return waiting == nil || w.sendAfterJournal(waiting)
}

func (w *worker) sendAfterJournal(waiting []*conn) bool {
	step := w.beginStep()
	if w.slowJournal.Load() {
		w.relieve(step)
	}
	start := ticks.Now()
	waiting[0].awaitJournal()
	w.slowJournal.Store(ticks.Duration(ticks.Now()-start) > slowStep)
	for _, c := range waiting {
		c.finishTurn()
	}
	clear(waiting)
	waitingLists.Put((*[maxBatch]*conn)(waiting[:maxBatch]))
	return w.endStep(step)
}
