package engine

import (
	"runtime"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/engine/replayplan"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Replayer that has fallen behind runs a batch on several cores, out of order (see replayplan). It
// holds the gate exclusively meanwhile and makes the batch one run, so nobody sees the order.
// Having readers follow each lane's progress instead would cost every read, and every idle replica.

const (
	maxReplayLanes = 16
	// A batch starts only with room for it to grow by this factor, as it cannot stop halfway.
	batchGrowth = 128
)

// lanes are what a Replayer needs to use several cores.
type lanes struct {
	plan     replayplan.Plan
	throttle replayplan.Throttle
	sessions []*Session
	running  bool
}

// plannedCommands are the replayplan.Commands of an Engine.
type plannedCommands struct{ *Engine }

func (e plannedCommands) Classify(s *replayplan.Step) {
	if cmd := e.Table.Lookup(s.Args[0]); cmd != nil && cmd.Flags.Has(Linking) && (e.mayLink() || cmd.storesLinks(s.Args)) {
		return // A link that is made within the batch has named both of its keys, and so has put them in the tail.
	} else if cmd != nil && cmd.soleKey == 1 && cmd.routine && cmd.takes(len(s.Args)) {
		s.Command, s.Kind, s.Hash = int32(cmd.ID), replayplan.OneKey, table.Hash(s.Args[1])
		return
	}
	cmd, err := e.Table.Resolve(s.Args)
	if err != nil || e.states.commandFor(cmd, s.Args) != cmd {
		return
	}
	s.Command = int32(cmd.ID)
	switch cmd.FullName {
	case "multi":
		s.Kind = replayplan.BeginsTransaction
	case "exec":
		s.Kind = replayplan.EndsTransaction
	case "select":
		if db, ok := e.databaseNumber(s.Args[1]); ok {
			s.Kind, s.Hash = replayplan.Selects, uint64(db)
		}
	case "ping", "publish", "spublish", "replconf":
		s.Kind = replayplan.Keyless
	default:
		var room [8]int
		switch keys, ok := cmd.KeyIndexes(s.Args, room[:0]); {
		case !ok || !cmd.routine || len(keys) == 0:
		case len(keys) == 1:
			s.Kind, s.Hash = replayplan.OneKey, table.Hash(s.Args[keys[0]])
		default:
			s.Kind = replayplan.ManyKeys
		}
	}
}

func (e plannedCommands) KeyIndexes(s *replayplan.Step, dst []int) []int {
	keys, _ := e.Table.byID[s.Command].KeyIndexes(s.Args, dst) // Classify has found them valid.
	return keys
}

// mayUseLanes decides by what can be known without the gate.
func (r *Replayer) mayUseLanes() bool {
	e := r.session.Engine
	return e.multicore && len(r.in)-r.applied >= replayplan.MinBatchBytes && r.lanes.throttle.Allows() && r.queued < replayplan.MinBatchBytes &&
		r.TakeBack == nil && (r.Runs != nil || e.journal.Load() == nil) && // Only a run keeps a transaction's effects together.
		e.Memory.Room(sysmem.Lasting) > batchGrowth*replayplan.MaxBatchBytes && r.AdmitWrite(replayplan.MaxBatchBytes) == nil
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
	cores := min(runtime.GOMAXPROCS(0), maxReplayLanes)
	worthwhile := p.Make(plannedCommands{e}, in, cores, r.db)
	if !worthwhile {
		l.throttle.BackOff()
		return nil
	}
	if err := r.passGate(w, true); err != nil {
		return err
	}
	if w.showsOrder() {
		l.throttle.BackOff()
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
	p.RunLanes(func(lane int, tasks []replayplan.Task) { r.runTasks(l.sessions[lane], in, tasks) })
	r.runTasks(r.session, in, p.Tail)
	l.running = false
	r.endBatch(w)
	return r.failure
}

// endBatch makes the Replayer's session look as if it had run the batch.
func (r *Replayer) endBatch(w *worker) {
	s, l, p := r.session, &r.lanes, &r.lanes.plan
	for _, lane := range l.sessions {
		s.Reveal(lane.position)
		s.Commands, lane.Commands = s.Commands+lane.Commands, 0
	}
	for _, id := range p.Controls {
		s.Commands++
		w.samples.Add(int(id), false, 0)
		if w.samples.Full() {
			w.flushSamples()
		}
	}
	w.readClock()
	s.DB, s.ActiveAt = p.DB, w.now
	if r.failure == nil {
		r.advance(r.applied + p.Size)
	}
}

// runTasks runs tasks in order, while the Replayer holds the gate for it. It goes on after
// a failure, so that the data lacks only that command, unless memory has run out.
func (r *Replayer) runTasks(s *Session, in []byte, tasks []replayplan.Task) {
	w := s.Engine.takeWorker()
	defer w.release()
	w.gate = inside
	defer func() { w.gate = outside }()
	w.window.batch.Parse(&s.parser, in, 0, 0) // The tasks are parsed, but the journal takes their text from here.
	for len(tasks) > 0 {
		s.DB = tasks[0].DB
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
func (win *window) fill(commands *Table, tasks []replayplan.Task) (n int) {
	win.begin(windowRequests)
	for ; n < min(len(tasks), windowRequests) && tasks[n].DB == tasks[0].DB; n++ {
		s, r := tasks[n].Step, &win.requestArray[n]
		r.Request = resp.Request{Args: s.Args, Start: int(s.Start), End: int(s.End), Strict: s.Strict}
		if cmd := commands.byID[s.Command]; s.Kind == replayplan.OneKey && cmd.firstKeyRoutine {
			win.resolveTo(r, cmd, s.Hash)
		} else {
			win.resolveAny(commands, r)
		}
	}
	win.requests = win.requestArray[:n]
	return n
}
