package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Replayer that has fallen behind runs a batch on several cores, out of order (see plan). It
// holds the gate exclusively meanwhile and makes the batch one run, so nobody sees the order.
// Having readers follow each lane's progress instead would cost every read, and every idle replica.

const (
	// A smaller batch is not worth stopping readers for, and a larger one would stop them for over a millisecond.
	minBatchBytes, maxBatchBytes = 64 << 10, 512 << 10
	maxReplayLanes               = 16
	// After a batch that was not worthwhile, up to this much is run on one core before the next try.
	maxBackoffBytes = 32 << 20
	judgedBytes     = 16 * maxBatchBytes
	// A batch starts only with room for it to grow by this factor, as it cannot stop halfway.
	batchGrowth = 128
)

// lanes are what a Replayer needs to use several cores.
type lanes struct {
	plan     plan
	sessions []*Session
	// serialBytes are to be run on one core before the next try, and backoffBytes was their number at first.
	serialBytes, backoffBytes int
	running                   bool
	serial, parallel          speed
}

// A speed is how much has lately been applied, and in what time.
type speed struct{ bytes, ticks float64 }

func (s *speed) add(bytes int, ticks int64) {
	if s.bytes > maxBackoffBytes {
		s.bytes, s.ticks = s.bytes/2, s.ticks/2
	}
	s.bytes, s.ticks = s.bytes+float64(bytes), s.ticks+float64(ticks)
}

// judge gives the lanes a rest if they have been slower than one core, as when other programs keep the rest busy.
func (l *lanes) judge() {
	if l.parallel.bytes < judgedBytes {
		return
	}
	if l.parallel.ticks*l.serial.bytes > l.serial.ticks*l.parallel.bytes {
		l.serialBytes = maxBackoffBytes
	}
	l.parallel = speed{}
}

// dropInput lets go of a large input, which the plan would keep alive.
func (l *lanes) dropInput(in []byte) {
	if cap(in) > 8*maxBatchBytes {
		l.plan = plan{}
	}
}

// mayUseLanes decides by what can be known without the gate.
func (r *Replayer) mayUseLanes() bool {
	e := r.session.Engine
	return e.multicore && len(r.in)-r.applied >= minBatchBytes && r.lanes.serialBytes <= 0 && r.queued < minBatchBytes &&
		r.TakeBack == nil && (r.Runs != nil || e.journal.Load() == nil) && // Only a run keeps a transaction's effects together.
		e.Memory.Room(sysmem.Lasting) > batchGrowth*maxBatchBytes && r.AdmitWrite(maxBatchBytes) == nil
}

// showsOrder reports whether a client could tell the order of commands as they run. It needs the gate exclusively.
func (w *worker) showsOrder() bool {
	e := w.engine
	for id := range keyspace.Shards {
		if len(e.waits[id].queues) > 0 {
			return true
		}
	}
	return w.settings.NotifyKeyspaceEvents != 0 || len(e.observers.Load().starting) > 0
}

// runBatch runs the start of the input in lanes, if that is worthwhile.
func (r *Replayer) runBatch(w *worker) error {
	e, l, p := w.engine, &r.lanes, &r.lanes.plan
	in := r.in[r.applied:]
	if len(in) > maxBatchBytes+minBatchBytes { // Otherwise the rest would be too small for a batch.
		in = in[:maxBatchBytes]
	}
	cores := min(runtime.GOMAXPROCS(0), maxReplayLanes)
	pieces := p.cut(in)
	inParallel(cores, len(pieces), func(i int) { pieces[i].parse(e, in) })
	p.deal(pieces, cores, r.db)
	if !p.worthwhile() {
		l.backOff()
		return nil
	}
	if err := r.passGate(w, true); err != nil {
		return err
	}
	if w.showsOrder() {
		l.backOff()
		return nil
	}
	for len(l.sessions) < cores {
		s := e.NewSession()
		s.replayer, s.Master = r, r.session.Master
		l.sessions = append(l.sessions, s)
	}
	r.session.Discard() // What it has queued is in the batch.
	r.session.parser.Reset()
	r.beginRun()
	l.running = true
	inParallel(cores, cores, func(i int) { r.runTasks(l.sessions[i], in, p.lanes[i]) })
	r.runTasks(r.session, in, p.tail)
	l.running = false
	r.endBatch(w)
	return r.failure
}

func (l *lanes) backOff() {
	l.backoffBytes = min(max(2*l.backoffBytes, minBatchBytes), maxBackoffBytes)
	l.serialBytes = l.backoffBytes
}

// endBatch makes the Replayer's session look as if it had run the batch.
func (r *Replayer) endBatch(w *worker) {
	s, l, p := r.session, &r.lanes, &r.lanes.plan
	for _, lane := range l.sessions {
		s.Reveal(lane.position)
		s.Commands, lane.Commands = s.Commands+lane.Commands, 0
	}
	for _, cmd := range p.controls {
		s.Commands++
		w.samples.add(sample{command: int32(cmd.ID)})
		if w.samples.full() {
			w.flushSamples()
		}
	}
	w.readClock()
	s.DB, s.ActiveAt, l.backoffBytes = p.db, w.now, 0
	if r.failure == nil {
		r.advance(r.applied + p.size)
	}
}

// runTasks runs tasks in order, while the Replayer holds the gate for it. It goes on after
// a failure, so that the data lacks only that command, unless memory has run out.
func (r *Replayer) runTasks(s *Session, in []byte, tasks []task) {
	w := s.Engine.takeWorker()
	defer w.release()
	w.gate = inside
	defer func() { w.gate = outside }()
	w.window.batch.Begin(&s.parser, in, 0, 0)
	for len(tasks) > 0 {
		s.DB = tasks[0].db
		tasks = tasks[w.window.fill(s.Engine.Table, tasks):]
		w.prefetch(s)
		w.tick = ticks.Now()
		w.readClock()
		hasRoom := s.Engine.Memory.HasRoom(sysmem.Brief)
		for i := range w.window.requests {
			c := w.push(s, FromClient, &w.window.requests[i], &s.Reply)
			if hasRoom {
				_ = w.lockFor(c) // A replay is patient, and so never refused.
				_ = w.run(c)     // Its failure is noted.
			} else {
				r.failed(c, ErrOutOfMemory)
			}
			s.Reply.Reset()
			w.pop()
			w.finish(s)
		}
	}
}

// fill makes a window of the first tasks that are in one database, and returns how many it has taken.
func (win *window) fill(commands *Table, tasks []task) (n int) {
	win.reset()
	win.probes = win.probes[:0]
	for ; n < min(len(tasks), windowRequests) && tasks[n].db == tasks[0].db; n++ {
		s, r := tasks[n].step, &win.requestArray[n]
		r.Request = resp.Request{Args: s.args, Start: int(s.start), End: int(s.end), Strict: s.strict}
		if s.kind == oneKey && s.command.soleKey == 1 {
			r.command, r.err, r.routine, r.firstGuess = s.command, nil, true, len(win.probes)
			r.setFirstKey(s.hash)
			win.probes = append(win.probes, table.Probe(s.hash))
		} else {
			win.resolve(commands, r)
		}
	}
	win.requests = win.requestArray[:n]
	return n
}

// inParallel does each of so many jobs, on up to that many goroutines.
func inParallel(goroutines, jobs int, do func(job int)) {
	var next atomic.Int32
	var working sync.WaitGroup
	for range min(goroutines, jobs) {
		working.Go(func() {
			for job := int(next.Add(1)) - 1; job < jobs; job = int(next.Add(1)) - 1 {
				do(job)
			}
		})
	}
	working.Wait()
}
