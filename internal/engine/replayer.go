package engine

import (
	"cmp"
	"math"
	"sync"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// windowsPerRun bounds how long a Replayer stays inside the gate.
const windowsPerRun = 16

// A Replayer runs recorded commands as they ran where they were recorded: no guard is
// asked, nothing expires and nothing blocks. Use it through package apply.
//
// It works in runs. A run is whole commands and transactions, within one stay inside the
// gate. So whoever holds the gate exclusively finds the data at the end of a run.
type Replayer struct {
	ReplayOptions
	session *Session
	lanes   lanes
	stopped error // changes with the gate held exclusively

	// The open transaction takes this many bytes of the input, which have been queued.
	queued int
	// These are about the current call of Run.
	in                []byte
	applied, reported int
	db                int // selected where applied is
	inRun             bool

	mu sync.Mutex
	// failure ends Run after the current command or transaction. If that is void, nothing of it has had an effect.
	failure error
	void    bool
}

// ReplayOptions may change between calls of Run.
type ReplayOptions struct {
	// Live means that the commands are recent, so that their messages are delivered to subscribers.
	Live bool
	// AdmitWrite is Engine.AdmitWrite, or asks more than that.
	AdmitWrite func(bytes int) error
	// Memory is the line up to which data is added.
	Memory sysmem.Use
	// Failed is shown each error, and returns the one to stop with, or nil to go on.
	Failed func(c *Call, err error) error
	// TakeBack, if set, is called when c fails inside a transaction, and reports whether
	// it has undone the commands before c. If not, those after c run too, as in any transaction.
	TakeBack func(c *Call) bool
	// Runs, if set, is told of each run.
	Runs ReplayRuns
}

// ReplayRuns are told of a Replayer's progress, inside the gate.
type ReplayRuns interface {
	// BeginRun comes before the journal gets any effect of the run.
	BeginRun()
	// EndRun comes after the last, with the input that the run has applied and the database that is then selected.
	// Unless it is exact, a failure has left the data with more than that input gives.
	EndRun(applied []byte, db int, exact bool)
}

// NewReplayer takes over a session, which must not be fed otherwise.
func NewReplayer(s *Session, options ReplayOptions) *Replayer {
	r := &Replayer{ReplayOptions: options, session: s, db: s.DB}
	s.replayer, s.Unauthenticated = r, false
	s.parser.Unauthenticated, s.parser.MaxBulkBytes = false, math.MaxInt-1
	return r
}

// Replaying reports whether the session's commands are recorded ones.
func (s *Session) Replaying() bool { return s.replayer != nil }

// CatchingUp reports whether the session's commands are recorded ones, and no longer news.
func (s *Session) CatchingUp() bool { return s.replayer != nil && !s.replayer.Live }

// Stop makes Run fail with the reason, instead of changing anything more. It needs the gate exclusively.
func (r *Replayer) Stop(reason error) { r.stopped = cmp.Or(r.stopped, reason) }

// Run applies the whole commands and transactions at the start of in, and returns how many bytes they
// take. The next call must start with the rest. After a Shortage that may be tried again; other errors are final.
func (r *Replayer) Run(in []byte) (applied int, err error) {
	s := r.session
	w := s.Engine.takeWorker()
	defer w.release()
	w.serve(s)
	r.in, r.applied, r.reported = in, 0, 0
	for more := true; more && err == nil; {
		windows := windowsPerRun
		if r.mayUseLanes() {
			r.timed(w, r.lanes.throttle.TriedBatch, func() { err = r.runBatch(w) })
			windows = 1 // for what the batch has ended before
		}
		if err == nil {
			r.timed(w, r.lanes.throttle.RanSerially, func() { more, err = r.runSerially(w, windows) })
		}
	}
	if err != nil {
		w.system(s, ShardByShard, func(*Call) {
			s.Discard()
			s.DB = r.db
		})
		s.parser.Reset()
		r.queued = 0
	}
	r.in = nil
	r.lanes.plan.DropInput(in)
	if _, passing := err.(Shortage); passing {
		r.failure, r.void = nil, false
	}
	return r.applied, err
}

// timed does some work, leaves the gate, and notes how fast that was.
func (r *Replayer) timed(w *worker, note func(bytes int, ticks int64), work func()) {
	start, before := ticks.Now(), r.applied
	work()
	r.leaveGate(w)
	note(r.applied-before, ticks.Now()-start)
}

// A Shortage is why a recorded command cannot run yet: ErrOutOfMemory, or an error of AdmitWrite.
type Shortage struct{ Reason error }

func (s Shortage) Error() string { return s.Reason.Error() }

// runSerially runs some windows, and reports whether the input has more.
func (r *Replayer) runSerially(w *worker, windows int) (more bool, _ error) {
	s, win := r.session, &w.window
	for range windows {
		start := r.applied + r.queued
		r.parseWindow(w, r.in[start:])
		if win.batch.Size == 0 && win.batch.Err == nil {
			return false, nil
		}
		if err := r.passGate(w, false); err != nil {
			return false, err
		}
		w.prefetch(s)
		w.tick = ticks.Now()
		w.readClock()
		var admitted Flags
		for i := range win.requests {
			if err := r.runRequest(w, &win.requests[i], start, &admitted); err != nil {
				return false, err
			}
		}
		r.advance(start + win.batch.Size)
		if win.batch.Err != nil {
			return false, win.batch.Err
		}
	}
	return true, nil
}

func (r *Replayer) parseWindow(w *worker, in []byte) {
	e, win := w.engine, &w.window
	win.parse(e.Table, &r.session.parser, in, windowRequests)
	for i := range win.requests {
		if q := &win.requests[i]; !q.routine && q.err == nil {
			q.command = e.states.commandFor(q.command, q.Args)
		}
	}
}

// runRequest runs or queues a request of the window that begins at start.
// Admitted has the flags of the commands that the window has been found to have room for.
func (r *Replayer) runRequest(w *worker, q *request, start int, admitted *Flags) error {
	s := r.session
	c := w.push(s, FromClient, q, &s.Reply)
	ran, err := r.prepare(c, start+w.window.batch.Size-r.applied, admitted)
	if ran {
		_ = w.run(c) // Its failure is noted.
		s.Reply.Reset()
		err = r.failure
	}
	w.pop()
	if err == nil {
		r.advance(start + q.End)
	}
	if !ran {
		return err
	}
	r.beginRun()
	w.publish(s)
	if len(w.ready) > 0 || w.gate == exclusive {
		r.endRun() // The effects of blocked clients are no part of it.
	}
	w.finish(s)
	if err == nil && w.gate == exclusive {
		err = r.passGate(w, false)
	}
	return err
}

// prepare locks what a call needs, and reports whether it is to run now.
func (r *Replayer) prepare(c *Call, bytes int, admitted *Flags) (run bool, err error) {
	w, s, q := c.worker, c.Session, c.request
	s.LastCommand, s.ActiveAt = q.command, w.now
	if !q.routine || s.transaction != nil {
		if q.err == nil && q.command.FlagsFor != nil {
			c.Flags = q.command.FlagsFor(c)
		}
		if err := r.check(c); err != nil {
			w.countRejection(c.Command)
			if s.transaction != nil {
				s.transaction.failed = true
			}
			return false, r.Failed(c, err)
		}
		if s.transaction != nil && !c.Flags.Has(Immediate) {
			s.transaction.queue(c)
			return false, nil
		}
		if c.Flags.Has(Admin | Blocking) {
			r.endRun() // It may wait for the journal, which a run holds back.
		}
	}
	if needs := c.Flags & (Write | DenyOOM) &^ *admitted; needs != 0 {
		if err := r.admit(needs, bytes); err != nil {
			return false, err
		}
		*admitted |= needs
	}
	if !c.Flags.Has(Exclusive) {
		return true, w.lockFor(c) // A replay is patient, and so never refused.
	}
	err = r.passGate(w, true)
	c.Settings = w.settings
	return err == nil, err
}

// check finds what is wrong with a call before it runs, or before its transaction does.
func (r *Replayer) check(c *Call) error {
	switch {
	case c.request.err != nil || c.Session.transaction == nil:
		return c.request.err
	case c.Flags.Has(NoMulti):
		return errNoMulti
	case c.Command.Name == "select":
		if _, ok := c.Engine.databaseNumber(c.Args[1]); !ok {
			return ErrDBIndex
		}
	}
	return nil
}

func (e *Engine) databaseNumber(arg []byte) (_ int, ok bool) {
	db, ok := number.ParseInt(arg)
	return int(db), ok && db >= 0 && db < int64(e.Keyspace.Databases())
}

// admit asks the disk for commands that Write, and the budget for those that are DenyOOM.
func (r *Replayer) admit(flags Flags, bytes int) error {
	e := r.session.Engine
	if flags.Has(Write) {
		if err := r.AdmitWrite(bytes); err != nil {
			return Shortage{err}
		}
	}
	if !flags.Has(DenyOOM) {
		return nil
	}
	const journalCopies = 3 // in the record, the lane and the batch
	fits := e.Memory.HasRoom(r.Memory)
	if size := int64(bytes); fits && bytes >= sysmem.SmallBytes && e.Memory.Room(r.Memory) < (1+journalCopies)*size {
		fits = e.Memory.Admit(r.Memory, size) && (e.journal.Load() == nil || e.Memory.Admit(sysmem.Brief, journalCopies*size))
	}
	if !fits {
		return Shortage{ErrOutOfMemory}
	}
	return nil
}

// advance notes that the input has been run or queued up to an offset.
func (r *Replayer) advance(offset int) {
	if r.session.transaction == nil {
		r.applied, r.db = offset, r.session.DB
	}
	r.queued = offset - r.applied
}

// passGate goes on with the run, or starts another if that needs the gate in a different way.
func (r *Replayer) passGate(w *worker, alone bool) error {
	if alone || w.gate != inside {
		r.endRun()
		_ = w.passGate(alone, keyspace.WaitIfBusy) // The patient are never refused.
	}
	return cmp.Or(r.stopped, r.failure)
}

func (r *Replayer) leaveGate(w *worker) {
	r.endRun()
	w.leaveGate()
}

func (r *Replayer) beginRun() {
	if !r.inRun && r.Runs != nil {
		r.inRun = true
		r.Runs.BeginRun()
	}
}

func (r *Replayer) endRun() {
	if r.applied > r.reported {
		r.beginRun()
	}
	if r.inRun {
		r.inRun = false
		r.Runs.EndRun(r.in[r.reported:r.applied], r.db, r.failure == nil || r.void)
		r.reported = r.applied
	}
}

// mayRunNested keeps the rest of a transaction that has been taken back from running.
func (r *Replayer) mayRunNested() error {
	if r.void {
		return r.failure
	}
	return nil
}

// failed notes that a handler has returned an error, and so has changed nothing.
func (r *Replayer) failed(c *Call, err error) {
	if c.Origin == FromScript {
		return // The script decides, with redis.pcall.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return
	}
	var stop error
	if err != ErrOutOfMemory {
		if stop = r.Failed(c, err); stop == nil {
			return
		}
	}
	if c.Origin == FromTransaction {
		r.void = r.TakeBack != nil && r.TakeBack(c)
	} else {
		r.void = !r.lanes.running && !c.changed && !c.Command.Flags.Has(Scripting)
	}
	switch {
	case stop != nil:
		r.failure = stop
	case r.void:
		r.failure = Shortage{err}
	default:
		r.failure = cmp.Or(r.Failed(c, err), err)
	}
}
