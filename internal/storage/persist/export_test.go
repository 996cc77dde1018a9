package persist

// NoteProgress is what a started Manager does after each sync.
func (m *Manager) NoteProgress() { m.noteProgress(m.ctx) }
