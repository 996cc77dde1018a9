package datadir

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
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

func (d *Dir) inJournal(name string) string { return filepath.Join(d.path, journalName, name) }

func (d *Dir) logDir(generation uint64) string {
	return d.inJournal(fmt.Sprintf("%s%d", logPrefix, generation))
}

// logOptions are for the log that continues a snapshot.
func (d *Dir) logOptions(snapshot Label) journal.Options {
	options := d.LogOptions
	options.After, options.ID, options.Existing = snapshot.Point, snapshot.logID(), true
	d.remember(func(l *ledger) {
		if l.Generation == snapshot.Generation {
			options.Reached = l.Reached
		}
	})
	return options
}

// OpenLog opens the log that continues a journal's snapshot.
func (d *Dir) OpenLog(snapshot Label, readOnly bool) (*journal.Log, journal.Report, error) {
	options := d.logOptions(snapshot)
	options.ReadOnly = readOnly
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
func (d *Dir) BeginLog(dumpName string) (*journal.Log, error) {
	if err := d.claimJournal(); err != nil {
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
	err := d.record(func(l *ledger) {
		l.Lineage = d.label.Lineage
		l.Dumps[dumpName] = slices.Clip(l.Dumps[dumpName]) // The name counts even without a file.
	})
	if err != nil {
		return nil, err
	}
	if err := d.removeLog(dir); err != nil {
		return nil, err
	}
	if err := vfs.EnsureDir(d.fs, dir); err != nil {
		return nil, err
	}
	options := d.LogOptions
	options.ID = d.label.logID()
	log, _, err := journal.Open(d.fs, dir, options)
	return log, err
}

// claimJournal sees that journal/ holds no data but this server's.
func (d *Dir) claimJournal() error {
	if d.ownsJournal {
		return nil
	}
	if err := d.Lock(); err != nil {
		return err
	}
	found, err := d.inspectJournal()
	switch {
	case vfs.IsFileError(err):
	case found != nil && found.Label.Lineage == d.passedOver:
		err = d.keep(d.inJournal(""))
	case found != nil || err != nil:
		err = fmt.Errorf("%s holds data that this server has not loaded; move it away first", d.inJournal(""))
	}
	if err != nil {
		return errors.Join(err, release(&d.lock))
	}
	d.ownsJournal = true
	return nil
}

// PublishSnapshot replaces the journal's snapshot with one that ends at a point of log,
// which is the latest generation. Before fill returns, the log must be synced up to there.
func (d *Dir) PublishSnapshot(log *journal.Log, end journal.Point, fill func(io.Writer, Label) error) error {
	label := d.label
	label.Point = end
	retire := func(string) error {
		d.retire(label)
		return nil
	}
	if err := vfs.PublishAfter(d.fs, d.inJournal(snapshotName), func(w io.Writer) error { return fill(w, label) }, retire); err != nil {
		return err
	}
	if err := d.recordJournal(log); err != nil {
		return err
	}
	return d.tidy()
}

// recordJournal brings the ledger up to date with the snapshot and its log, which is nil unless it is being written.
func (d *Dir) recordJournal(log *journal.Log) error {
	modified, err := d.fs.Modified(d.inJournal(snapshotName))
	if err != nil {
		return err
	}
	return d.record(func(l *ledger) {
		if l.Generation != d.label.Generation {
			l.Generation, l.Reached = d.label.Generation, 0
		}
		l.SnapshotModified, d.live = modified, log
	})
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

// removeJournal removes one that the data came from. The snapshot goes first, which makes the rest leftovers.
func (d *Dir) removeJournal() error {
	if !d.ownsJournal {
		return nil
	}
	if found, err := vfs.Exists(d.fs, d.inJournal(snapshotName)); !found {
		return err
	}
	d.setLive(nil)
	if err := d.mark(); err != nil {
		return err
	}
	if err := d.fs.Remove(d.inJournal(snapshotName)); err != nil {
		return err
	}
	d.ownsJournal = false
	if err := d.fs.SyncDir(d.inJournal("")); err != nil {
		return err
	}
	if err := errors.Join(ignoreMissing(d.fs.Remove(d.inJournal(ledgerName))), d.fs.SyncDir(d.inJournal(""))); err != nil {
		return err
	}
	d.label.Generation++ // Now none is in use.
	if err := d.tidy(); err != nil {
		return err
	}
	_ = d.fs.Remove(d.inJournal("")) // It stays if it holds anything else.
	if d.memberFolder != "" {
		return nil
	}
	return release(&d.lock)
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
