package engine

import (
	"runtime"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A scriptRun is what a Call needs to run a script's commands.
type scriptRun struct {
	request
	requestMemory
	commands int64
	turnAt   int64 // the tick at which it last let others run
	long     bool  // it has had more than one turn
}

// scriptTurn is how long a script may keep the last core from other clients.
const scriptTurn = time.Millisecond

// RunScript runs the script of a command, which may take long.
func (c *Call) RunScript(script func() error) error {
	wasLocked := c.worker.exposeSession()
	c.script.commands, c.script.turnAt, c.script.long = 0, ticks.Now(), false
	err := script()
	if c.script.long {
		c.Engine.longScripts.Add(-1)
	}
	c.worker.reclaimSession(wasLocked)
	c.Session.Commands += c.script.commands
	return err
}

// RunForScript runs a resolved command for the script that c is running, which is Reaching
// or has declared the command's keys. The guards do not see the waived flags; admitted says
// whether they let it run. It counts an error, but leaves it to the caller to show.
func (c *Call) RunForScript(cmd *Command, args [][]byte, waived Flags, reply *resp.Writer) (admitted bool, err error) {
	r := &c.script.request
	*r = request{Request: resp.Request{Args: args}, command: cmd}
	for _, arg := range args {
		r.End += len(arg) + len("$10\r\n\r\n")
	}
	c.script.reset()
	c.script.findKeys(r)
	c.takeTurns(c.worker.tick)
	c.worker.tick = ticks.Now()
	admitted, err = c.worker.runNested(c.Session, FromScript, c.DB, r, waived, reply)
	if admitted {
		c.script.commands++
	}
	return admitted, err
}

// RejectForScript counts a command that a script may not run. It is nil if it is unknown.
func (c *Call) RejectForScript(cmd *Command, err error) {
	c.worker.countRejection(cmd)
	c.Engine.Counters.CountError(err.Error())
}

// TakeTurns must be called often while a script computes. Go would let it keep its core for 10 ms at a time.
func (c *Call) TakeTurns() { c.takeTurns(ticks.Now()) }

func (c *Call) takeTurns(now int64) {
	if ticks.Duration(now-c.script.turnAt) < scriptTurn {
		return
	}
	if !c.script.long {
		c.script.long = true
		c.Engine.longScripts.Add(1)
		c.worker.stall()
	}
	if int(c.Engine.longScripts.Load()) >= runtime.GOMAXPROCS(0) {
		pace.Yield()
		runtime.Gosched() // What that has found may have been queued behind this goroutine.
	}
	c.script.turnAt = ticks.Now()
}
