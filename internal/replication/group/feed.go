package group

import (
	"context"

	"github.com/redstartdb/redstart/internal/storage/journal"
)

// What package bridge needs to join the group to servers outside it.

// MastersState is the piece of state that lists the masters which the group follows. It is empty if there are none.
const MastersState = "masters"

// Log returns the member's log, or nil until it has joined. Only entries up to Status().Applicable count.
// A snapshot from the leader closes it, and starts another.
func (m *Member) Log() *journal.Log { return m.store.Log() }

// AwaitApplied reports whether the data came to hold a committed entry before ctx ended.
func (m *Member) AwaitApplied(ctx context.Context, index uint64) bool {
	return m.await(ctx, func() bool { return m.status.Applicable >= index && (m.Leading() || m.applied.Load() >= index) })
}
