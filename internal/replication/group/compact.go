package group

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

const (
	compactInterval   = 250 * time.Millisecond
	compactRetryDelay = time.Second
	// The delay doubles up to this, as each snapshot that does not fit takes the log's room while it lasts.
	maxCompactRetryDelay = time.Minute
	// maxCutWait is how long replay stands still for a snapshot that waits for another to end.
	maxCutWait = 250 * time.Millisecond
)

var errNoData = errors.New("the data has not been loaded")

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
	var leadership *Leadership
	var position, index uint64
	if err := m.store.Roll(); err != nil {
		return err
	}
	draft, err := m.draft(ctx, func() error {
		if leadership, index = m.serving.Load(), m.applied.Load(); leadership != nil {
			position, index = leadership.submit()
		} else if index == 0 {
			return errNoData
		}
		return nil
	})
	if err != nil {
		return err
	}
	if leadership != nil && leadership.Wait(position) != nil || !m.await(ctx, func() bool { return m.status.Applicable >= index }) {
		m.store.Discard(draft)
		return context.Canceled
	}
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
	return m.store.Draft(func(w io.Writer) error {
		m.replaying.Lock()
		resume := sync.OnceFunc(m.replaying.Unlock)
		defer resume()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		giveUp := time.AfterFunc(maxCutWait, cancel)
		defer giveUp.Stop()
		return m.persist.Stream(ctx, w, func(*engine.Call) ([]string, error) {
			giveUp.Stop()
			defer resume()
			return nil, atCut()
		})
	})
}
