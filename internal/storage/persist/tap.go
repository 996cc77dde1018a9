package persist

import "github.com/redstartdb/redstart/internal/storage/journal"

// SetTap has the engine's effects shown to tap from now on, whether or not the journal is on.
// A nil tap ends that. It needs the gate exclusively, and a journal that is Writable or off.
func (m *Manager) SetTap(tap journal.Tap) {
	if j := m.Effects(); j != nil {
		_, _ = j.Cut() // A journal that fails stops the server.
	}
	m.tap = tap
	m.connect(m.Journal())
}

// SetTrailer has each entry of the journal end with t. Call it before Recover.
func (m *Manager) SetTrailer(t *journal.Trailer) { m.trailer = t }

// Effects returns where the engine's effects go: the journal, or one without a log for the tap alone, or nil.
func (m *Manager) Effects() *journal.Journal { return m.effects.Load() }

// connect sends the engine's effects to j or, if that is nil, to any tap. It needs the gate exclusively.
func (m *Manager) connect(j *journal.Journal) {
	after := m.flushEffects()
	if j == nil && m.tap != nil {
		j = journal.New(nil, after)
	}
	if m.effects.Store(j); j == nil {
		m.engine.SetJournal(nil)
		return
	}
	j.SetTap(m.tap)
	j.SetTrailer(m.trailer)
	m.engine.SetJournal(j)
}

// flushEffects passes on the effects so far, and returns the position that the next journal must start beyond.
func (m *Manager) flushEffects() uint64 {
	if j := m.Effects(); j != nil {
		m.position = j.Last()
		_ = j.Write(m.position) // Only a log can fail, and that is reported where it is kept.
	}
	return m.position
}
