package group

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

const (
	compactInterval   = 250 * time.Millisecond
	compactRetryDelay = time.Second
	// The delay doubles up to this, as each snapshot that does not fit takes the log's room while it lasts.
	maxCompactRetryDelay = time.Minute
)

// Compact implements persist.Delegate.
func (m *Member) Compact() { m.compactNow.raise() }

// Sizes returns the bytes in the member's snapshot, and in the log after it.
func (m *Member) Sizes() (snapshot, log int64) { return m.store.Sizes() }

func (m *Member) keepCompact(ctx context.Context) {
	ticker := time.NewTicker(compactInterval)
	defer ticker.Stop()
	var retryAt time.Time
	for asked, delay := false, compactRetryDelay; ; {
		select {
		case <-ctx.Done():
			return
		case <-m.compactNow:
			asked, retryAt = true, time.Time{}
		case <-ticker.C:
			m.store.Upkeep()
		}
		if !asked && !m.compactionIsDue() || m.applied.Load() == 0 || m.outOfRoom.Load() || time.Now().Before(retryAt) {
			continue
		}
		switch err := m.compact(ctx); {
		case err == nil:
			asked, delay = false, compactRetryDelay
		case errors.Is(err, context.Canceled):
			retryAt = time.Now().Add(compactRetryDelay)
		default:
			m.engine.Log.Warn("cannot write the group's snapshot", "error", err)
			retryAt, delay = time.Now().Add(delay), min(2*delay, maxCompactRetryDelay)
		}
	}
}

func (m *Member) compactionIsDue() bool {
	snapshot, log := m.store.Sizes()
	return persist.CompactionIsDue(m.engine.Config.Load(), snapshot, log) && m.Applied() > m.store.SnapshotIndex()
}

// compact takes a snapshot, and adopts it once all that it holds is committed.
func (m *Member) compact(ctx context.Context) error {
	if err := m.store.Roll(); err != nil {
		return err
	}
	var at cut
	draft, err := m.draft(ctx, func() error { return at.take(m) })
	if err != nil {
		return err
	}
	if !at.awaitCommit(ctx, m) {
		m.store.Discard(draft)
		return context.Canceled
	}
	index := at.index
	wanted := uint64(math.MaxUint64)
	for _, f := range m.Followers() {
		wanted = min(wanted, f.Match)
	}
	if err := m.store.Adopt(draft, index, wanted); err != nil {
		return err
	}
	m.engine.Log.Info("the group's log has a new snapshot", "entry", index, "bytes", draft.Bytes)
	return nil
}

// draft writes the data to a file. atCut runs between two entries, with the gate held exclusively.
func (m *Member) draft(ctx context.Context, atCut func() error) (consensus.Snapshot, error) {
	return m.store.Draft(func(w io.Writer) error { return m.stream(ctx, w, nil, nil, atCut) })
}
