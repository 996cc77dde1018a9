package server

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/server/poll"
	"github.com/redstartdb/redstart/internal/server/splice"
)

// A loop gives connections their turns, in the order in which they had news.
//
// One worker serves them all for as long as it keeps up, so requests run in the order
// of their arrival and no other core is woken. More join while there is a backlog (load.go).
// A worker that is held up by one command passes its other connections on (worker.go).
type loop struct {
	poller  *poll.Poller
	splicer splice.Sender
	// sharesProcess means that the goroutines of a host program want the cores too.
	sharesProcess bool
	goroutines    sync.WaitGroup
	watchdogAlarm chan struct{}

	mu      sync.Mutex
	conns   []*conn // by descriptor
	ready   queue
	workers []*worker
	waiting int // workers that are in the poller, with nothing to do
	woken   bool
	load    load
	batches uint64
	watched bool
	closed  bool
}

// maxBatch is about as many connections as stay in the cache between their reads and their writes.
const maxBatch = 64

func newLoop(sharesProcess bool) (*loop, error) {
	poller, err := poll.New()
	if err != nil {
		return nil, err
	}
	l := &loop{poller: poller, sharesProcess: sharesProcess, watchdogAlarm: make(chan struct{}, 1)}
	l.load = load{wanted: 1, cores: runtime.GOMAXPROCS(0)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addWorker()
	l.goroutines.Go(l.watch)
	return l, nil
}

// close ends the workers. Every connection must have ended.
func (l *loop) close() error {
	l.mu.Lock()
	l.closed = true
	close(l.watchdogAlarm)
	l.mu.Unlock()
	l.poller.Wake()
	l.goroutines.Wait()
	l.splicer.Close()
	return l.poller.Close()
}

// addWorker needs mu.
func (l *loop) addWorker() {
	w := &worker{loop: l}
	l.workers = append(l.workers, w)
	l.goroutines.Go(w.work)
}

// add starts to watch a connection's socket.
func (l *loop) add(c *conn) error {
	l.mu.Lock()
	for len(l.conns) <= c.fd {
		l.conns = append(l.conns, nil)
	}
	l.conns[c.fd] = c
	l.mu.Unlock()
	return l.poller.Add(c.fd)
}

// remove comes before the socket is closed. A late event may still reach the next connection with that descriptor, which does no harm.
func (l *loop) remove(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.fd < len(l.conns) {
		l.conns[c.fd] = nil
	}
}

// enqueue gives a turn to a connection that is marked as scheduled.
func (l *loop) enqueue(c *conn) {
	l.mu.Lock()
	l.ready.push(c)
	if l.waiting == len(l.workers) && !l.woken {
		l.woken = true
		l.poller.Wake() // Once mu is free, the connection may end and the poller be closed.
	}
	l.mu.Unlock()
}

// A wait is a way to ask the poller for news.
type wait uint8

const (
	noWait wait = iota
	linger
	lingerAlone
	sleep
)

// next fills a worker's batch, or reports false if the worker must end.
func (l *loop) next(w *worker) bool {
	for len(w.batch) == 0 {
		how, stay := l.beginWait(w)
		if !stay {
			return false
		}
		start := ticks.Now()
		slept := false
		switch how {
		case noWait:
			l.poller.Poll(&w.events)
		case linger:
			l.poller.Linger(&w.events)
		case lingerAlone:
			l.poller.LingerAlone(&w.events)
		case sleep:
			slept = l.poller.Sleep(&w.events)
		}
		now := ticks.Now()
		if slept {
			w.yieldedAt = now
		}
		l.endWait(w, how, now, ticks.Duration(now-start))
	}
	return true
}

// yieldInterval is how long the workers may keep every core from Go's other goroutines.
const yieldInterval = 2 * pace.Slice

func (l *loop) beginWait(w *worker) (_ wait, stay bool) {
	if w.takesLastCore && ticks.Duration(ticks.Now()-w.yieldedAt).Abs() > yieldInterval {
		pace.Yield()
		w.yieldedAt = ticks.Now()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || len(l.workers) > l.load.wanted {
		l.retire(w)
		return noWait, false
	}
	if l.ready.len > 0 {
		return noWait, true
	}
	l.waiting++
	if l.load.cores == 1 && (l.sharesProcess || w.leftWork) {
		w.leftWork, l.load.briefWaits = false, 0 // Lingering would keep the only core from that work.
	}
	switch {
	case len(l.workers) > 1:
		return linger, true
	case l.load.steady():
		return lingerAlone, true
	}
	return sleep, true
}

func (l *loop) retire(w *worker) {
	l.workers = slices.DeleteFunc(l.workers, func(other *worker) bool { return other == w })
	if l.ready.len > 0 || l.closed {
		l.poller.Wake()
	}
}

func (l *loop) endWait(w *worker, how wait, now int64, waited time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if how == noWait {
		waited = 0
	} else {
		l.waiting--
	}
	l.woken = false
	for i := range w.events.Len {
		fd, news := w.events.At(i)
		if fd >= 0 && l.conns[fd] != nil && l.conns[fd].mark(connState(news)) {
			l.ready.push(l.conns[fd])
		}
	}
	l.load.note(now, waited, l.ready.len, len(l.workers))
	for len(l.workers) < l.load.wanted && !l.closed {
		l.addWorker()
	}
	w.takesLastCore = len(l.workers) >= l.load.cores
	share := (l.ready.len + len(l.workers) - 1) / len(l.workers)
	for range min(share, maxBatch) {
		w.batch = append(w.batch, l.ready.pop())
	}
	if l.ready.len > 0 && l.waiting > 0 {
		l.poller.Wake()
	}
	if len(w.batch) > 0 {
		l.startWatching()
	}
}

// A queue holds connections, first in and first out. Each is in it at most once.
type queue struct {
	first, last *conn
	len         int
}

func (q *queue) push(c *conn) {
	if q.len == 0 {
		q.first = c
	} else {
		q.last.next = c
	}
	q.last = c
	q.len++
}

func (q *queue) pop() *conn {
	c := q.first
	q.first, c.next = c.next, nil
	q.len--
	if q.len == 0 {
		q.last = nil
	}
	return c
}
