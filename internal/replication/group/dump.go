package group

import "github.com/redstartdb/redstart/internal/storage/persist"

// AwaitCommit implements persist.Delegate.
func (m *Member) AwaitCommit() (await func() error) {
	r := m.serving.Load()
	if r == nil {
		ahead := m.applied.Load() == 0 && m.joined()
		// Data that is still being rebuilt from the log may be older than the dump that it would replace.
		rebuilding := !m.current.Load() && m.read.Load() < m.Status().Applicable
		return func() error {
			if ahead || rebuilding {
				return persist.ErrUncommitted
			}
			return nil
		}
	}
	position := r.records.Last()
	return func() error {
		if r.Wait(position) != nil {
			return persist.ErrUncommitted
		}
		return nil
	}
}
