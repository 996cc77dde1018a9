package group

import (
	"context"

	"github.com/redstartdb/redstart/internal/storage/journal"
)

// What those need who read the committed log from outside the group: see package bridge.

// Log returns the member's log, or nil until it has joined. Only entries up to Status().Applicable count.
// A snapshot from the leader closes it, and starts another.
func (m *Member) Log() *journal.Log { return m.store.Log() }

// AwaitApplied reports whether the data came to hold a committed entry before ctx ended.
func (m *Member) AwaitApplied(ctx context.Context, index uint64) bool {
	return m.await(ctx, func() bool { return m.status.Applicable >= index && (m.Leading() || m.applied.Load() >= index) })
}
