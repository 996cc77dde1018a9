package tracecmd

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// monitors are the sessions that have sent MONITOR. The list is replaced by
// commands that are ChangesListeners, and observes the engine only while it has any.
type monitors struct {
	sessions      atomic.Pointer[[]*engine.Session]
	stopObserving func()
}

func (m *monitors) command() *engine.Command {
	m.sessions.Store(new([]*engine.Session))
	return &engine.Command{
		Name: "monitor", Arity: 1, Flags: admin | engine.NoScript | engine.ChangesListeners, Run: m.join,
		Summary: "Streams every command that the server runs, but for administrative ones.", Complexity: "O(1)",
	}
}

func (m *monitors) join(c *engine.Call) error {
	s, sessions := c.Session, *m.sessions.Load()
	if !c.CanBlock() {
		return engine.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	if s.Monitoring {
		return nil
	}
	if len(sessions) == 0 {
		m.stopObserving = c.Engine.Observe(&engine.Observer{Starting: m.starting, Ran: m.ran})
	}
	s.Monitoring = true
	m.sessions.Store(new(append(slices.Clip(sessions), s)))
	s.OnReset(m.leave)
	c.Reply.OK()
	return nil
}

func (m *monitors) leave(c *engine.Call) {
	c.Session.Monitoring = false
	rest := slices.DeleteFunc(slices.Clone(*m.sessions.Load()), func(s *engine.Session) bool { return s == c.Session })
	if m.sessions.Store(&rest); len(rest) == 0 {
		m.stopObserving()
	}
}

// A script is shown before the commands that it runs. Anything else is shown
// once it has run, so that EXEC follows its commands.
func (m *monitors) starting(c *engine.Call) {
	if c.Flags.Has(engine.SkipMonitor) {
		m.show(c)
	}
}

func (m *monitors) ran(c *engine.Call, _ error) {
	if !c.Flags.Has(engine.SkipMonitor) {
		m.show(c)
	}
}

func (m *monitors) show(c *engine.Call) {
	if c.Flags.Has(engine.Admin) || c.Origin == engine.FromWake {
		return
	}
	c.ReadListeners()
	source, local := c.Session.Addresses()
	if c.Origin == engine.FromScript {
		source = "lua"
	} else if source == local {
		source = "unix:" + strings.TrimSuffix(source, ":0")
	}
	var message engine.Message // Without one, the monitors are closed.
	if c.Reserve(lineBytes(c.Args)) == nil {
		now := c.Engine.Clock()
		line := fmt.Appendf(nil, "%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, c.DB, source)
		for _, arg := range withoutSecrets(c) {
			line = append(append(line, ' '), config.Quote(mem.String(arg), true)...)
		}
		message = c.Stage(false, func(w *resp.Writer) {
			if w.Grow(len(line) + len("+\r\n")) {
				w.Status(mem.String(line))
			}
		})
	}
	for _, s := range *m.sessions.Load() {
		c.Push(s, message)
	}
}

// lineBytes is the most that building a command's line takes: a byte may be quoted as four, in two buffers that grow.
func lineBytes(args [][]byte) (bytes int) {
	const factor = 16
	for _, arg := range args {
		bytes += factor * (1 + len(arg))
	}
	return bytes
}
