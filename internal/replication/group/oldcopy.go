package group

// A member that is started on an old copy of its directory has forgotten votes and entries that the
// others count on. They remember how far it had come, so it asks them before it takes part.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	markService = "mark"
	// marksName is a file in the member's folder. Without it the member only notices less.
	marksName     = "others.json"
	marksInterval = 5 * time.Second
)

// marks holds how far the other members have come, by id.
type marks struct {
	path string

	mu      sync.Mutex
	byID    map[uint64]consensus.Mark
	unsaved bool
}

func (k *marks) note(id uint64, mark consensus.Mark) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if mark = mark.Max(k.byID[id]); mark != k.byID[id] {
		k.byID[id], k.unsaved = mark, true
	}
}

func (m *Member) loadMarks(dir string) {
	m.marks.path, m.marks.byID = filepath.Join(consensus.Folder(dir), marksName), map[uint64]consensus.Mark{}
	f, err := m.options.FS.Open(m.marks.path)
	if err != nil {
		return
	}
	var saved map[uint64]consensus.Mark
	if errors.Join(json.NewDecoder(vfs.NewReader(f)).Decode(&saved), f.Close()) == nil {
		maps.Copy(m.marks.byID, saved)
	}
}

func (m *Member) keepMarks(ctx context.Context) {
	for running := true; running; {
		running = engine.Sleep(ctx, marksInterval)
		roster, k := m.Status().Roster, &m.marks
		k.mu.Lock()
		maps.DeleteFunc(k.byID, func(id uint64, _ consensus.Mark) bool { return roster.ByID(id).ID == 0 })
		byID, unsaved := maps.Clone(k.byID), k.unsaved
		k.unsaved = false
		k.mu.Unlock()
		if unsaved { // A full disk is reported elsewhere.
			_ = vfs.Publish(m.options.FS, k.path, func(w io.Writer) error { return json.NewEncoder(w).Encode(byID) })
		}
	}
}

// tellMark returns how far another member is known to have come.
func (m *Member) tellMark(_ context.Context, id uint64) (consensus.Mark, error) {
	committed := m.Status().Commit
	for _, f := range m.Followers() {
		m.marks.note(f.ID, consensus.Mark{Entry: min(f.Match, committed)})
	}
	m.marks.mu.Lock()
	defer m.marks.mu.Unlock()
	return m.marks.byID[id], nil
}

// isOldCopy asks the members that are up. It comes before the member starts.
func (m *Member) isOldCopy() bool {
	ctx, cancel := context.WithTimeout(context.Background(), m.timeout)
	defer cancel()
	var asking sync.WaitGroup
	known := make([]consensus.Mark, len(m.status.Roster.Peers))
	for i, p := range m.status.Roster.Peers {
		if p.ID != m.status.ID {
			asking.Go(func() { known[i], _ = link.Call[consensus.Mark](ctx, m.Port, p.Address, markService, m.status.ID) }) // One that is down knows nothing.
		}
	}
	asking.Wait()
	var furthest consensus.Mark
	for _, mark := range known {
		furthest = furthest.Max(mark)
	}
	return !m.node.Reaches(furthest)
}

// setAside moves the member's files away, and gives it new ones with a new id.
func (m *Member) setAside(dir string) error {
	store, folder := m.store, consensus.Folder(dir)
	aside := fmt.Sprintf("%s.old-%d", folder, time.Now().UnixMilli())
	m.store, m.setAsideCopy = nil, true
	if err := store.Close(); err != nil {
		return err
	}
	if err := m.options.FS.Rename(folder, aside); err != nil {
		return fmt.Errorf("%s is an old copy, and cannot be moved away: %w", folder, err)
	}
	m.engine.Log.Warn("this directory is an old copy, as other members have seen this one further on; rejoining as a new member", "moved-to", aside)
	return m.openStore(dir)
}
