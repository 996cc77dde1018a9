package group

import (
	"maps"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

// stateField starts the names of a snapshot's fields that hold state.
const stateField = "redstart-state:"

func (m *Member) registerState() {
	m.stored = engine.State{Name: "group", Save: m.saveState, Load: m.loadState, Replay: m.replayState, Words: [2]string{"group", "setstate"}, Args: 2}
	m.engine.AddState(&m.stored)
}

// State returns a named piece of the group's state, or "". It is to the log what a key is, and is meant to be small.
func (m *Member) State(name string) string { return (*m.state.Load())[name] }

// OnState registers work for each change of state, on every member, whether by SetState, replay or
// the load of a snapshot. It runs with the gate held exclusively. Call it before Start.
func (m *Member) OnState(work func(c *engine.Call, name, value string)) {
	m.onState = append(m.onState, work)
}

// SetState changes a piece of state, atomically with the other effects of an exclusive call
// on the leader. An empty value deletes it. As with Call.Effect, the call's command is not itself recorded.
func (m *Member) SetState(c *engine.Call, name, value string) {
	m.stored.Record(c, name, value)
	c.ChangedServer()
	m.putState(c, name, value)
}

func (m *Member) putState(c *engine.Call, name, value string) {
	next := map[string]string{}
	maps.Copy(next, *m.state.Load())
	if next[name] = value; value == "" {
		delete(next, name)
	}
	m.state.Store(&next)
	for _, work := range m.onState {
		work(c, name, value)
	}
}

// Update runs work on the leader with the gate held exclusively, and returns once
// what it saw and did is committed. It must not be called from a handler.
func (m *Member) Update(work func(*engine.Call) error) (err error) {
	var r *Leadership
	m.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		r = m.Leadership()
		if r != nil && !m.handingOver.Load() {
			err = work(c)
		} else {
			r = nil
		}
	})
	if r == nil {
		return ErrNotLeader
	}
	if unknown := r.Barrier(); unknown != nil {
		return unknown
	}
	return err
}

func (m *Member) replayState(c *engine.Call, args [][]byte) error {
	m.putState(c, string(args[0]), string(args[1]))
	return nil
}

func (m *Member) saveState(_ *engine.Call, to *engine.SavedState) {
	for name, value := range *m.state.Load() {
		to.Fields[stateField+name] = value
	}
}

func (m *Member) loadState(c *engine.Call, from *engine.SavedState) error {
	if !m.joined() {
		return nil // A dump file brings keys to a new group, and not the state of an old one.
	}
	for name := range *m.state.Load() {
		if from.Fields[stateField+name] == "" {
			m.putState(c, name, "")
		}
	}
	for field, value := range from.Fields {
		if name, ok := strings.CutPrefix(field, stateField); ok {
			m.putState(c, name, value)
		}
	}
	return nil
}
