package group

import "errors"

var errUncommitted = errors.New("the member has stopped leading, and its data holds writes that the group may not have")

// AwaitCommit implements persist.Delegate.
func (m *Member) AwaitCommit() (await func() error) {
	r := m.serving.Load()
	if r == nil {
		ahead := m.applied.Load() == 0 && m.joined()
		return func() error {
			if ahead {
				return errUncommitted
			}
			return nil
		}
	}
	position := r.records.Last()
	return func() error {
		if r.Wait(position) != nil {
			return errUncommitted
		}
		return nil
	}
}
