package concurrency

import (
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
)

// Otherwise one wait would make a VADD find its neighbours under the lock, and so make the next one wait.
func TestACommandThatHasWaitedForItsShardMayStillLetGoOfIt(t *testing.T) {
	s := newScene(t)
	s.engine = newEngine(t, time.Now, &engine.Command{
		Name: "keep", Arity: 2, Flags: engine.Write, Keys: engine.OneKey(1, engine.RW), Run: func(c *engine.Call) error {
			s.holding <- struct{}{}
			<-s.release
			c.Reply.OK()
			return nil
		},
	}, &engine.Command{
		Name: "letgo", Arity: 2, Flags: engine.Write, Keys: engine.OneKey(1, engine.RW), Run: func(c *engine.Call) error {
			if !c.MayUnlock() {
				return engine.Error("ERR may not unlock")
			}
			c.Unlocked(func() { s.connect().do("SET A 1", "+OK") })
			c.Reply.Bool(c.Open(1, 0).Exists())
			return nil
		},
	})
	kept := s.startHolding("KEEP A")
	waited := s.startWaiting("LETGO A")
	close(s.release)
	s.expect("KEEP", kept, "+OK")
	s.expect("LETGO", waited, ":1")
}
