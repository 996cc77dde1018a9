package persist

import (
	"errors"
	"fmt"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

// maxLoggedFailures is how many of a replay's failures get a line each.
const maxLoggedFailures = 100

// A replayer applies the commands of a file. One that fails stops it, unless the setting replay-errors says otherwise.
type replayer struct {
	*job
	applier *apply.Applier
	skipped int
}

func (j *job) newReplayer() *replayer {
	r := &replayer{job: j}
	r.applier = apply.New(j.engine, apply.Options{Recovers: true, Skip: r.skip})
	return r
}

func (r *replayer) skip(f *apply.Failure) bool {
	switch {
	case f.Is(engine.ErrDBIndex): // What follows would land in another database.
		return false
	case f.Command == "EVAL" || f.Command == "EVALSHA": // Old Redis records a script whole, even if it failed after a write.
	case r.engine.Config.Load().ReplayErrors != "skip":
		return false
	}
	r.skipped++
	if r.skipped <= maxLoggedFailures {
		r.engine.Log.Warn("a recorded command failed; going on", "command", f.Command, "error", f.Reason())
	}
	return true
}

// add applies whole commands, now or by the next flush.
func (r *replayer) add(commands []byte) error { return r.advise(r.applier.Add(r.ctx, commands)) }

func (r *replayer) flush() error { return r.advise(r.applier.Flush(r.ctx)) }

// run applies whole commands now.
func (r *replayer) run(commands []byte) error { return r.advise(r.applier.Apply(r.ctx, commands)) }

// advise adds to an error what can be done about it.
func (r *replayer) advise(err error) error {
	switch f, failed := errors.AsType[*apply.Failure](err); {
	case !failed || f.Is(engine.ErrOutOfMemory):
		return err
	case f.Is(engine.ErrDBIndex):
		return fmt.Errorf("%w\nRaise the setting databases, which is %d", err, r.engine.Keyspace.Databases())
	}
	return fmt.Errorf("%w\nTo load the rest, start once with --replay-errors skip, which keeps the original files", err)
}

func (r *replayer) close() {
	r.applier.Close()
	if r.skipped > 0 {
		r.engine.Log.Warn("some recorded commands failed, so the data may differ from what was written", "commands", r.skipped)
	}
}
