// Package history keeps the snapshots and logs that compaction has replaced, so that the data can be brought back to a past moment.
//
//	journal-history/LOG-INDEX/snapshot.rdb    the data up to an entry of a log
//	journal-history/LOG-INDEX/*.log           the entries from there to the next snapshot
//	journal-history/LOG-INDEX/span.json       which those are, and when they ended; written last
//
// The files are hard links, so keeping them copies nothing, and a crash cannot come between the journal and its past.
// No start reads them, and they may be deleted at any time. So the package goes past vfs, to the real file system.
package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	folderName   = "journal-history"
	snapshotName = "snapshot.rdb"
	spanName     = "span.json"
)

// ToEnd is the Until of a span that has all entries of its files.
const ToEnd = math.MaxUint64

var spanFolder = regexp.MustCompile(`^[0-9a-f]{6}-[0-9]+$`)

// A Span is a snapshot, and the entries of a log that follow it.
type Span struct {
	// Log is from LogName. Offsets mean something only within one log.
	Log   string
	After journal.Point
	Until uint64 // the last entry
	// InPieces means that it is a group's, whose entries may hold parts of commands.
	InPieces bool
	// Ended is zero for the span that is in use.
	Ended time.Time

	Snapshot, LogDir string `json:"-"`
}

// LogName makes a short name of what tells a log from others.
func LogName(identity ...any) string {
	return fmt.Sprintf("%06x", crc32.ChecksumIEEE(fmt.Append(nil, identity...))>>8)
}

// Keep adds a span to the history of a data directory, before its files are removed.
func Keep(dataDir string, s Span) error {
	root := filepath.Join(dataDir, folderName)
	dir := filepath.Join(root, fmt.Sprintf("%s-%d", s.Log, s.After.Index))
	if err := errors.Join(os.RemoveAll(dir), vfs.EnsureDir(vfs.OS, root), vfs.EnsureDir(vfs.OS, dir)); err != nil {
		return err
	}
	names, err := vfs.OS.List(s.LogDir)
	if err == nil {
		err = os.Link(s.Snapshot, filepath.Join(dir, snapshotName))
	}
	for _, name := range names {
		if err == nil && journal.IsSegment(name) {
			err = os.Link(filepath.Join(s.LogDir, name), filepath.Join(dir, name))
		}
	}
	if err == nil {
		err = vfs.Publish(vfs.OS, filepath.Join(dir, spanName), func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func folders(dataDir string) (dirs []string, _ error) {
	root := filepath.Join(dataDir, folderName)
	names, err := vfs.OS.List(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		if spanFolder.MatchString(name) {
			dirs = append(dirs, filepath.Join(root, name))
		}
	}
	return dirs, err
}

func readSpan(dir string) (Span, error) {
	s, path := Span{Snapshot: filepath.Join(dir, snapshotName), LogDir: dir}, filepath.Join(dir, spanName)
	text, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return s, nil
}

// Kept returns the spans in a directory's history, oldest first.
func Kept(dataDir string) (spans []Span, _ error) {
	dirs, err := folders(dataDir)
	for _, dir := range dirs {
		s, failure := readSpan(dir)
		if failure == nil {
			spans = append(spans, s)
		} else if !errors.Is(failure, fs.ErrNotExist) { // That one is being made or removed.
			return nil, failure
		}
	}
	slices.SortFunc(spans, func(a, b Span) int {
		if a.Log == b.Log && a.Ended.Equal(b.Ended) {
			return int(int64(a.After.Index - b.After.Index))
		}
		return a.Ended.Compare(b.Ended)
	})
	return spans, err
}

// Prune removes the spans that had ended by a time, and those that are unfinished. No Keep may run meanwhile.
func Prune(dataDir string, endedBy time.Time) error {
	dirs, err := folders(dataDir)
	for _, dir := range dirs {
		if s, unreadable := readSpan(dir); unreadable == nil && s.Ended.After(endedBy) || isOutage(unreadable) {
			continue
		}
		_ = os.Remove(filepath.Join(dir, spanName)) // It goes first, so that half a span is none.
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if len(dirs) > 0 {
		_ = os.Remove(filepath.Join(dataDir, folderName)) // It stays unless it is empty.
	}
	return err
}

// isOutage reports whether a file may yet turn out to be readable.
func isOutage(err error) bool { return vfs.IsFileError(err) && !errors.Is(err, fs.ErrNotExist) }
