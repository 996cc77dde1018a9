package group

import "github.com/redstartdb/redstart/internal/storage/persist"

// AwaitCommit implements persist.Delegate.
func (m *Member) AwaitCommit() (await func() error) {
	r := m.serving.Load()
	if r == nil {
		ahead := m.applied.Load() == 0 && m.joined()
		return func() error {
			if ahead {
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
