package scriptcmd

import (
	"context"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const errKilled engine.Error = "ERR Script killed by user with SCRIPT KILL..."

// runs knows every run, so that starting and ending one writes nothing that cores share.
type runs struct {
	idle sync.Pool

	mu   sync.Mutex // comes after that of a run
	made []weak.Pointer[run]
	busy []*run
}

func (s *scripting) takeRun() *run {
	if r, ok := s.runs.idle.Get().(*run); ok {
		return r
	}
	r := &run{scripting: s}
	s.runs.mu.Lock()
	defer s.runs.mu.Unlock()
	if made := s.runs.made; len(made) == cap(made) {
		made = slices.DeleteFunc(made, func(p weak.Pointer[run]) bool { return p.Value() == nil })
		s.runs.made = slices.Grow(made, len(made))
	}
	s.runs.made = append(s.runs.made, weak.Make(r))
	return r
}

// each yields every run, idle or not, with its mu held.
func (l *runs) each(yield func(*run) bool) {
	l.mu.Lock()
	made := slices.Clone(l.made)
	l.mu.Unlock()
	for _, p := range made {
		if r := p.Value(); r != nil {
			r.mu.Lock()
			more := yield(r)
			r.mu.Unlock()
			if !more {
				return
			}
		}
	}
}

// progress is what other goroutines know of a run. Its own takes mu only to write it; the others also to read.
type progress struct {
	mu            sync.Mutex
	program       *script.Program // nil while the run is idle
	execution     *script.Execution
	call          *engine.Call
	startTick     int64
	wrote         bool
	busy, killed  bool
	watchdog      *time.Timer
	watchedPeriod time.Duration // zero while the watchdog is not set
}

// begin leaves a watchdog that is already set alone, so a stream of short scripts costs no timer operations.
func (r *run) begin(c *engine.Call, program *script.Program, execution *script.Execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.program, r.execution, r.call, r.startTick, r.wrote = program, execution, c, ticks.Now(), false
	period := c.Settings.BusyReplyThreshold
	if period == r.watchedPeriod {
		return
	}
	r.watchedPeriod = period
	if r.watchdog == nil {
		r.watchdog = time.AfterFunc(period, r.watch)
	} else {
		r.watchdog.Reset(period)
	}
}

func (r *run) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy {
		r.setBusy(false)
	}
	r.program, r.execution, r.call, r.killed = nil, nil, nil, false
}

// setWrote fails if the script has been killed, as it must then leave the data as it is.
func (r *run) setWrote(wrote bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wrote = wrote && !r.killed
	return !r.killed
}

// elapsed needs mu.
func (r *run) elapsed() time.Duration {
	now := ticks.Now()
	r.startTick = min(r.startTick, now) // The counter may start again after the machine has slept.
	return ticks.Duration(now - r.startTick)
}

// watch has clients sent away while a script has run for too long.
func (r *run) watch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.program != nil && r.watchedPeriod > 0 && !r.busy {
		if left := r.watchedPeriod - r.elapsed(); left > 0 {
			r.watchdog.Reset(left)
			return
		}
		r.engine.Log.Warn("a script is slow, so other clients are answered BUSY", "script", r.program.Name, "elapsed", r.elapsed())
		r.setBusy(true)
	}
	r.watchedPeriod = 0
}

// setBusy needs mu. The server is busy for as long as any run is.
func (r *run) setBusy(busy bool) {
	l := &r.runs
	l.mu.Lock()
	defer l.mu.Unlock()
	r.busy = busy
	l.busy = slices.DeleteFunc(l.busy, func(other *run) bool { return other == r })
	if busy {
		l.busy = append(l.busy, r)
	}
	if len(l.busy) == 0 {
		r.engine.SetBusy(nil)
	} else {
		r.engine.SetBusy(l.busy[0].busyError())
	}
}

func (r *run) busyError() error {
	if r.program.IsFunction() {
		return engine.Error("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	}
	return engine.Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
}

// interrupt needs mu.
func (r *run) interrupt() {
	r.killed = true
	r.execution.Interrupt(string(errKilled))
}

// interruptAtEnd keeps scripts from holding up a server that is stopping, and has stopped storing writes.
func (l *runs) interruptAtEnd(ctx context.Context) {
	<-ctx.Done()
	for r := range l.each {
		if r.watchdog != nil {
			r.watchdog.Stop() // Or it would keep the whole engine in memory until it fires.
		}
		if r.program != nil {
			r.interrupt()
		}
	}
}

// kill stops every busy script, or function, that has not written. It fails if there is none.
func (l *runs) kill(c *engine.Call, functions bool) error {
	var refusal error = engine.Error("NOTBUSY No scripts in execution right now.")
	killed := false
	for r := range l.each {
		switch {
		case !r.busy:
		case r.wrote:
			refusal = engine.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
				"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
		case r.program.IsFunction() != functions:
			refusal = r.busyError()
		default:
			r.interrupt()
			killed = true
		}
	}
	if !killed {
		return refusal
	}
	c.Reply.OK()
	return nil
}

// describeBusy writes a busy function for FUNCTION STATS, which cannot see a script.
func (l *runs) describeBusy(out *resp.Writer) (err error) {
	for r := range l.each {
		if r.busy && r.program.IsFunction() {
			r.describe(out)
			return nil
		}
		if r.busy {
			err = r.busyError()
		}
	}
	out.Null()
	return err
}

func (r *run) describe(out *resp.Writer) {
	out.Map(3)
	out.String("name")
	out.String(r.program.Name)
	out.String("command")
	out.Array(len(r.call.Args))
	for _, arg := range r.call.Args {
		out.Bulk(arg)
	}
	out.String("duration_ms")
	out.Int64(r.elapsed().Milliseconds())
}
