package consensus

import (
	"path/filepath"

	"github.com/redstartdb/redstart/internal/storage/history"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// CurrentSpan describes a member's snapshot and the log after it, whose end may not be committed. It changes nothing.
func CurrentSpan(fsys vfs.FS, dataDir string) (history.Span, error) {
	s := &Store{fs: fsys, dir: Folder(dataDir)}
	now, err := readState(fsys, filepath.Join(s.dir, stateName))
	if err != nil {
		return history.Span{}, err
	}
	return s.span(now, history.ToEnd), nil
}

func (s *Store) span(of state, until uint64) history.Span {
	return history.Span{Log: history.LogName(of.Roster.Group), After: of.Snapshot.Point, Until: until, InPieces: true,
		Snapshot: s.snapshotPath(of.Snapshot.File), LogDir: s.logPath(of.Log)}
}

// retire offers a state's snapshot, and its log up to a committed entry, before they are replaced. It needs saveMu.
func (s *Store) retire(old state, until uint64) {
	if s.Retire != nil && old.Log != 0 && until > old.Snapshot.Index {
		s.Retire(s.span(old, until))
	}
}
