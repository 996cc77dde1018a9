package persist

import (
	"errors"

	"github.com/redstartdb/redstart/internal/engine"
)

// replayBytes is how much is gathered from small entries, so that their keys are prefetched together.
const replayBytes = 32 << 10

// A replayer runs recorded commands. One that fails stops it: going on would give other data than was recorded.
type replayer struct {
	session *engine.Session
	pending []byte
}

func newReplayer(e *engine.Engine) *replayer {
	s := e.NewSession()
	s.Replay, s.Reply.Capture = true, true
	return &replayer{session: s}
}

// add runs, now or by the next flush, the commands that follow the earlier ones and start in a database.
func (r *replayer) add(db int, commands []byte) error {
	if len(r.pending) == 0 {
		if db >= r.session.Engine.Keyspace.Databases() {
			return engine.ErrDBIndex
		}
		r.session.DB = db
	}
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
	for reply := &r.session.Reply; len(commands) > 0; reply.Reset() {
		used, _ := r.session.Feed(commands)
		for _, token := range reply.Tokens {
			if token.Kind == '-' {
				return engine.Error(reply.Text(token))
			}
		}
		if commands = commands[used:]; used == 0 {
			return errors.New("a command is incomplete")
		}
	}
	return nil
}

func (r *replayer) close() { r.session.Close() }
