package scriptcmd

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const errKilled engine.Error = "ERR Script killed by user with SCRIPT KILL..."

// A run is the program that is running, and the script.Host that it sees. There is one at a time, so it is reused.
type run struct {
	*scripting
	readOnly bool
	slot     slotLimit

	// The script's own goroutine takes mu only to write these; the watchdog and the KILL commands also to read.
	mu            sync.Mutex
	program       *script.Program // nil between runs
	execution     *script.Execution
	call          *engine.Call
	startTick     int64
	wrote         bool
	busy, killed  bool
	watchdog      *time.Timer
	watchedPeriod time.Duration // zero while the watchdog is not set
}

func (r *run) execute(c *engine.Call, program *script.Program, keys int) error {
	onlyReads := c.Command.Flags.Has(engine.ReadOnly)
	if onlyReads && !program.Flags.Has(script.NoWrites|script.Undeclared) {
		return engine.Error("ERR Can not execute a script with write flag using *_ro command.")
	}
	if err := r.slot.reset(c, program.Flags, c.Args[3:3+keys]); err != nil {
		return err
	}
	r.readOnly = onlyReads || program.Flags.Has(script.NoWrites)
	execution := program.Start()
	r.begin(c, program, execution)
	err := execution.Run(r, c.Args[3:3+keys], c.Args[3+keys:], c.Reply)
	r.end()
	execution.Close()
	if failure, ok := errors.AsType[script.Error](err); ok && failure.Relayed {
		return engine.CountedError(failure.Text)
	}
	return err
}

// begin leaves a watchdog that is already set alone, so a stream of short scripts costs no timer operations.
func (r *run) begin(c *engine.Call, program *script.Program, execution *script.Execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.program, r.execution, r.call, r.startTick, r.wrote = program, execution, c, ticks.Now(), false
	if period := c.Settings.BusyReplyThreshold; period != r.watchedPeriod {
		if r.watchedPeriod = period; r.watchdog == nil {
			r.watchdog = time.AfterFunc(period, r.watch)
		} else {
			r.watchdog.Reset(period)
		}
	}
}

func (r *run) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy {
		r.engine.Keyspace.Gate.SetBusy(nil)
	}
	r.program, r.execution, r.call, r.busy, r.killed = nil, nil, nil, false, false
}

// elapsed needs mu.
func (r *run) elapsed() time.Duration {
	now := ticks.Now()
	r.startTick = min(r.startTick, now) // The counter may start again after the machine has slept.
	return ticks.Duration(now - r.startTick)
}

// watch sends away the clients that wait for a script that has run for too long.
func (r *run) watch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.program != nil && r.watchedPeriod > 0 {
		if left := r.watchedPeriod - r.elapsed(); left > 0 {
			r.watchdog.Reset(left)
			return
		}
		r.busy = true
		r.engine.Log.Warn("a script is slow, so other clients are answered BUSY", "script", r.program.Name, "elapsed", r.elapsed())
		r.engine.Keyspace.Gate.SetBusy(r.busyError())
	}
	r.watchedPeriod = 0
}

func (r *run) busyError() error {
	if r.program.IsFunction() {
		return engine.Error("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	}
	return engine.Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
}

// interruptAtEnd keeps a script from holding up a server that is stopping, and has stopped storing writes.
func (r *run) interruptAtEnd(ctx context.Context) {
	<-ctx.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watchdog != nil {
		r.watchdog.Stop() // Or it would keep the whole engine in memory until it fires.
	}
	if r.program != nil {
		r.busy, r.killed = true, true
		r.execution.Interrupt(string(errKilled))
	}
}

func (r *run) kill(c *engine.Call, function bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !r.busy:
		return engine.Error("NOTBUSY No scripts in execution right now.")
	case r.wrote:
		return engine.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
			"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
	case r.program.IsFunction() != function:
		return r.busyError()
	}
	r.killed = true
	r.execution.Interrupt(string(errKilled))
	c.Reply.OK()
	return nil
}

// Call runs a command for the script.
func (r *run) Call(args [][]byte, reply *resp.Writer) {
	cmd, err := r.admit(args)
	if err != nil {
		r.call.RejectForScript(cmd, err)
	} else {
		err = r.callAdmitted(cmd, args, reply)
	}
	if err != nil {
		reply.Error(asSeenByScript(err))
	}
}

func (r *run) admit(args [][]byte) (*engine.Command, error) {
	switch cmd, err := r.engine.Visible.Resolve(args); {
	case cmd == nil:
		return nil, engine.Error("ERR Unknown Redis command called from script")
	case err != nil:
		return cmd, engine.Error("ERR Wrong number of args calling Redis command from script")
	case cmd.Flags.Has(engine.NoScript):
		return cmd, engine.Error("ERR This Redis command is not allowed from script")
	case r.readOnly && cmd.Flags.Has(engine.Write|engine.MayReplicate):
		return cmd, engine.Error("ERR Write commands are not allowed from read-only scripts.")
	default:
		return cmd, r.slot.admit(cmd, args)
	}
}

func (r *run) callAdmitted(cmd *engine.Command, args [][]byte, reply *resp.Writer) error {
	// A script that has written must be able to finish, and one with flags was judged before it began.
	var waived engine.Flags
	if r.wrote || !r.program.Flags.Has(script.Undeclared) {
		waived = engine.DenyOOM
	}
	firstWrite := !r.wrote && cmd.Flags.Has(engine.Write)
	if firstWrite && !r.setWrote(true) {
		return errKilled
	}
	admitted, err := r.call.RunForScript(cmd, args, waived, reply)
	if reply.Overflowed {
		reply.Reset()
		reply.Overflowed, err = false, engine.ErrReplyTooLarge
	}
	if firstWrite && !admitted {
		r.setWrote(false)
	}
	return err
}

// setWrote fails if the script has been killed, as it must then leave the data as it is.
func (r *run) setWrote(wrote bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wrote = wrote && !r.killed
	return !r.killed
}

// asSeenByScript returns the wording that an error has in scripts.
func asSeenByScript(err error) string {
	if strings.HasPrefix(err.Error(), "MASTERDOWN ") {
		return "ERR Can not execute the command on a stale replica"
	}
	return err.Error()
}

// Permits answers redis.acl_check_cmd.
func (r *run) Permits(args [][]byte) (bool, error) {
	switch cmd, err := r.engine.Visible.Resolve(args); {
	case cmd == nil:
		return false, engine.Error("ERR Invalid command passed to redis.acl_check_cmd()")
	case err != nil:
		return false, engine.Error("ERR Wrong number of args for redis.acl_check_cmd()")
	default:
		return r.call.Permits(r.call.Session.User, cmd, args).Reason == acl.Allowed, nil
	}
}

// describe writes the running function for FUNCTION STATS, which cannot see a script.
func (r *run) describe(out *resp.Writer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.program == nil {
		out.Null()
		return nil
	}
	if !r.program.IsFunction() {
		return r.busyError()
	}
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
	return nil
}
