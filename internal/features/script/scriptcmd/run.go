package scriptcmd

import (
	"errors"
	"strings"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A run is a program that is running, and the script.Host that it sees. It is reused for later ones.
type run struct {
	*scripting
	progress
	readOnly bool
	slot     slotLimit
}

func (s *scripting) execute(c *engine.Call, program *script.Program, keys int) error {
	r := s.takeRun()
	defer s.runs.idle.Put(r)
	return r.execute(c, program, keys)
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
	err := c.RunScript(func() error { return execution.Run(r, c.Args[3:3+keys], c.Args[3+keys:], c.Reply) })
	r.end()
	garbageBytes := execution.Close()
	if garbageBytes > 0 {
		c.Engine.Memory.Discarded(int64(garbageBytes))
	}
	if failure, ok := errors.AsType[script.Error](err); ok && failure.Relayed {
		return engine.CountedError(failure.Text)
	}
	return err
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

// TakeTurns lets other clients have the core, if the script has had it for long.
func (r *run) TakeTurns() { r.call.TakeTurns() }
