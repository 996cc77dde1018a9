package persist

import "context"

// NoteProgress is what a started Manager does after each sync.
func (m *Manager) NoteProgress() { m.noteProgress(m.ctx) }

// Compact is BeginCompaction that waits for its end.
func (m *Manager) Compact(ctx context.Context) error {
	j, err := m.begin(ctx, compacting)
	if err != nil {
		return err
	}
	return j.end(j.rewrite())
}
