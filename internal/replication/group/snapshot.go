package group

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// maxCutWait is how long replay stands still for a snapshot that waits for another to end.
const maxCutWait = 250 * time.Millisecond

var errNoData = errors.New("the data has not been loaded")

// A cut is the moment that a snapshot shows. A leader's is ahead of what is committed.
type cut struct {
	leadership      *Leadership
	position, index uint64
}

// take needs the gate exclusively, between two entries.
func (c *cut) take(m *Member) error {
	c.leadership, c.index = m.serving.Load(), m.applied.Load()
	if c.leadership != nil {
		c.position, c.index = c.leadership.submit()
	} else if c.index == 0 {
		return errNoData
	}
	return nil
}

// awaitCommit reports whether all that the cut shows is committed, and in this member's log.
func (c *cut) awaitCommit(ctx context.Context, m *Member) bool {
	if c.leadership != nil && c.leadership.Wait(c.position) != nil {
		return false
	}
	return m.await(ctx, func() bool { return m.status.Applicable >= c.index })
}

// stream writes the data as an RDB file. atCut runs between two entries, with the gate held exclusively.
func (m *Member) stream(ctx context.Context, w io.Writer, omit func(field string) bool, fields []string, atCut func() error) error {
	m.replaying.Lock()
	resume := sync.OnceFunc(m.replaying.Unlock)
	defer resume()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp := time.AfterFunc(maxCutWait, cancel)
	defer giveUp.Stop()
	return m.persist.StreamWith(ctx, w, persist.StreamOptions{Omit: omit}, func(*engine.Call) ([]string, error) {
		defer resume()
		if !giveUp.Stop() {
			return nil, context.Canceled
		}
		return fields, atCut()
	})
}

// isPrivate keeps the group's state, such as its users, from outsiders. They get the slot map, which says whose the keys are.
func isPrivate(field string) bool {
	return strings.HasPrefix(field, stateField) && field != rdb.SlotsField
}

// Snapshot writes the data as an RDB file for outsiders, with more auxiliary fields, and returns the entry that it ends at, once that is committed.
// Until then, and after an error, the file must be shown to nobody.
func (m *Member) Snapshot(ctx context.Context, w io.Writer, fields ...string) (index uint64, _ error) {
	if m.outOfRoom.Load() {
		return 0, errors.New("the member is out of memory, in the middle of an entry")
	}
	for {
		var at cut
		err := m.stream(ctx, w, isPrivate, fields, func() error { return at.take(m) })
		switch {
		case at.index == 0 && errors.Is(err, context.Canceled) && engine.Sleep(ctx, maxCutWait): // Another snapshot is being taken.
		case err != nil:
			return 0, err
		case !at.awaitCommit(ctx, m):
			return 0, ErrOutcomeUnknown
		default:
			return at.index, nil
		}
	}
}
