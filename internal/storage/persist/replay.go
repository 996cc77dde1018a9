package persist

import (
	"errors"
	"fmt"

	"github.com/redstartdb/redstart/internal/engine"
)

const (
	// replayBytes is how much is gathered from small entries, so that their keys are prefetched together.
	replayBytes = 32 << 10
	// maxLoggedFailures is how many of a replay's failures get a line each.
	maxLoggedFailures = 100
)

// A replayer runs recorded commands. One that fails stops it, unless the setting
// replay-errors says otherwise: going on would give other data than was recorded.
type replayer struct {
	session *engine.Session
	pending []byte
	skipped int
}

func newReplayer(e *engine.Engine) *replayer {
	r := &replayer{session: e.NewSession()}
	r.session.Replay, r.session.Reply.Capture, r.session.Excuse = true, true, r.excuse
	return r
}

func (r *replayer) excuse(c *engine.Call, err error) bool {
	switch {
	case errors.Is(err, engine.ErrDBIndex): // What follows would land in another database.
		return false
	case c.Origin == engine.FromScript: // The script decides, with redis.pcall.
		return true
	case c.Is(0, "eval") || c.Is(0, "evalsha"): // Old Redis records a script whole, even if it failed after a write.
	case c.Settings.ReplayErrors != "skip":
		return false
	}
	if r.skipped++; r.skipped <= maxLoggedFailures {
		c.Engine.Log.Warn("a recorded command failed; going on", "command", string(engine.Quotable(c.Args[0])), "error", err)
	}
	return true
}

// add runs commands, now or by the next flush.
func (r *replayer) add(commands []byte) error {
	if len(r.pending)+len(commands) < replayBytes {
		r.pending = append(r.pending, commands...)
		return nil
	}
	if err := r.flush(); err != nil {
		return err
	}
	return r.run(commands)
}

func (r *replayer) flush() error {
	err := r.run(r.pending)
	r.pending = r.pending[:0]
	return err
}

// run runs whole commands.
func (r *replayer) run(commands []byte) error {
	for s := r.session; len(commands) > 0; s.Reply.Reset() {
		used, _ := s.Feed(commands)
		switch commands = commands[used:]; {
		case errors.Is(s.Failure, engine.ErrDBIndex):
			return fmt.Errorf("%w\nRaise the setting databases, which is %d", s.Failure, s.Engine.Keyspace.Databases())
		case s.Failure != nil:
			return fmt.Errorf("%w\nTo load the rest, start once with --replay-errors skip, which keeps the original files", s.Failure)
		case used == 0:
			return errors.New("a command is incomplete")
		}
	}
	return nil
}

func (r *replayer) close() {
	if r.skipped > 0 {
		r.session.Engine.Log.Warn("some recorded commands failed, so the data may differ from what was written", "commands", r.skipped)
	}
	r.session.Close()
}
