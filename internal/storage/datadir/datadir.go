// Package datadir knows which files a data directory holds, which of them is
// the truth, and how to replace them safely. It knows nothing of keys.
//
//	dump.rdb                   written by SAVE, BGSAVE and the save rules
//	journal/snapshot.rdb       the data up to a point in the log; its Label says which
//	journal/log-N/*.log        the log; N is the generation, which starts when journaling does
//	journal/incomplete         present while the journal is being made or removed
//
// Whenever journal/snapshot.rdb exists, it and its log are the newest data,
// whatever appendonly says. That holds because a save without the journal
// removes the journal before it reports success.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	journalName  = "journal"
	snapshotName = "snapshot.rdb"
	markerName   = "incomplete"
	logPrefix    = "log-"
)

// A Dir is a data directory. It is not safe for concurrent use.
type Dir struct {
	fs   vfs.FS
	path string
	lock io.Closer

	// label is what new snapshots carry. Its generation is the latest one in use.
	label Label
	// LogOptions are for the logs that the Dir opens.
	LogOptions journal.Options
}

// New returns the directory at path, without touching it.
func New(fsys vfs.FS, path string) *Dir {
	return &Dir{fs: fsys, path: path, label: Label{Lineage: rand.Text()}}
}

// Path is where the directory is.
func (d *Dir) Path() string { return d.path }

func (d *Dir) inJournal(name string) string { return filepath.Join(d.path, journalName, name) }

func (d *Dir) logDir(generation uint64) string {
	return d.inJournal(fmt.Sprintf("%s%d", logPrefix, generation))
}

// Claim locks the directory, unless it is locked already. A server that has
// neither read nor written any data leaves it unlocked, so caches can share one.
func (d *Dir) Claim() (err error) {
	if d.lock != nil {
		return nil
	}
	if err := d.Lock(); err != nil {
		return err
	}
	found, err := vfs.Exists(d.fs, d.inJournal(snapshotName))
	if found {
		err = fmt.Errorf("another server has left a journal in %s since this one started", d.path)
	}
	if err != nil {
		return errors.Join(err, d.Close())
	}
	return nil
}

// Lock locks the directory, whatever it holds.
func (d *Dir) Lock() (err error) {
	if d.lock == nil {
		if d.lock, err = d.fs.Lock(d.path); errors.Is(err, vfs.ErrLocked) {
			err = fmt.Errorf("the data directory %s is %w; give each its own with --dir", d.path, vfs.ErrLocked)
		}
	}
	return err
}

// Close unlocks the directory.
func (d *Dir) Close() error {
	lock := d.lock
	if d.lock = nil; lock == nil {
		return nil
	}
	return lock.Close()
}

// OpenLog opens the log that continues a journal's snapshot.
func (d *Dir) OpenLog(snapshot Label, readOnly bool) (*journal.Log, journal.Report, error) {
	options := d.LogOptions
	options.After, options.ReadOnly = snapshot.Point, readOnly
	log, report, err := journal.Open(d.fs, d.logDir(snapshot.Generation), options)
	if err == nil && !readOnly {
		if err = d.tidy(); err != nil {
			return nil, report, errors.Join(err, log.Close())
		}
	}
	return log, report, err
}

// BeginLog starts a new generation of the log. It counts for nothing, and any
// earlier journal stays the truth, until PublishSnapshot has given it a snapshot.
func (d *Dir) BeginLog(start journal.Point) (*journal.Log, error) {
	if err := d.Claim(); err != nil {
		return nil, err
	}
	d.label.Generation++
	dir := d.logDir(d.label.Generation)
	if err := vfs.EnsureDir(d.fs, d.inJournal("")); err != nil {
		return nil, err
	}
	if err := d.mark(); err != nil {
		return nil, err
	}
	if err := d.removeLog(dir); err != nil {
		return nil, err
	}
	if err := vfs.EnsureDir(d.fs, dir); err != nil {
		return nil, err
	}
	options := d.LogOptions
	options.After = start
	log, _, err := journal.Open(d.fs, dir, options)
	return log, err
}

// PublishSnapshot replaces the journal's snapshot with one that ends at a point
// of the latest generation. Before fill returns, the log must be synced up to there.
func (d *Dir) PublishSnapshot(end journal.Point, fill func(io.Writer, Label) error) error {
	label := d.label
	label.Point = end
	if err := vfs.Publish(d.fs, d.inJournal(snapshotName), func(w io.Writer) error { return fill(w, label) }); err != nil {
		return err
	}
	return d.tidy()
}

// PublishDump replaces the dump file. Unless the journal is live, it then removes that.
func (d *Dir) PublishDump(name string, journalIsLive bool, fill func(io.Writer, Label) error) error {
	if err := d.Claim(); err != nil {
		return err
	}
	label := Label{Lineage: d.label.Lineage, Supersedes: d.label.Supersedes}
	if err := vfs.Publish(d.fs, filepath.Join(d.path, name), func(w io.Writer) error { return fill(w, label) }); err != nil || journalIsLive {
		return err
	}
	return d.removeJournal()
}

// CopyJournal copies a journal that is not being written to a folder beside it, and returns that.
func (d *Dir) CopyJournal(snapshot Label) (copied string, err error) {
	logDir := d.logDir(snapshot.Generation)
	names, err := d.fs.List(logDir)
	if err != nil {
		return "", err
	}
	if copied, err = vfs.UnusedName(d.fs, d.inJournal("")+journal.DamagedSuffix); err != nil {
		return "", err
	}
	copiedLog := filepath.Join(copied, filepath.Base(logDir))
	err = errors.Join(vfs.EnsureDir(d.fs, copied), vfs.EnsureDir(d.fs, copiedLog))
	for _, name := range names {
		if err == nil && journal.IsSegment(name) {
			err = vfs.Copy(d.fs, filepath.Join(logDir, name), filepath.Join(copiedLog, name))
		}
	}
	if err != nil {
		return "", err
	}
	return copied, vfs.Copy(d.fs, d.inJournal(snapshotName), filepath.Join(copied, snapshotName))
}

// mark records that logs without a snapshot are leftovers, and not the remains of lost data.
func (d *Dir) mark() error {
	return vfs.Publish(d.fs, d.inJournal(markerName), func(io.Writer) error { return nil })
}

func (d *Dir) removeJournal() error {
	if found, err := vfs.Exists(d.fs, d.inJournal(snapshotName)); !found {
		return err
	}
	if err := d.mark(); err != nil {
		return err
	}
	if err := d.fs.Remove(d.inJournal(snapshotName)); err != nil {
		return err
	}
	if err := d.fs.SyncDir(d.inJournal("")); err != nil {
		return err
	}
	d.label.Generation++ // Now none is in use.
	if err := d.tidy(); err != nil {
		return err
	}
	_ = d.fs.Remove(d.inJournal("")) // It stays if it holds anything else.
	return nil
}

// tidy removes other generations, an unfinished snapshot and, last, the marker.
func (d *Dir) tidy() error {
	names, err := d.fs.List(d.inJournal(""))
	for _, name := range names {
		if path := d.inJournal(name); err == nil && strings.HasPrefix(name, logPrefix) && path != d.logDir(d.label.Generation) {
			err = d.removeLog(path)
		}
	}
	for _, name := range []string{snapshotName + vfs.DraftSuffix, markerName} {
		if err == nil {
			err = ignoreMissing(d.fs.Remove(d.inJournal(name)))
		}
	}
	if err != nil {
		return err
	}
	return d.fs.SyncDir(d.inJournal(""))
}

// removeLog durably removes a generation's segments. Files that a repair kept stay.
func (d *Dir) removeLog(dir string) error {
	names, err := d.fs.List(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	for _, name := range names {
		if journal.IsSegment(name) {
			err = errors.Join(err, d.fs.Remove(filepath.Join(dir, name)))
		}
	}
	if err = errors.Join(err, d.fs.SyncDir(dir)); err == nil {
		_ = d.fs.Remove(dir)
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
