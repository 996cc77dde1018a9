package datadir

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// PublishDump replaces the dump file. If the journal is live, logEnd is the last entry of its log that
// the file is sure to hold. Otherwise a journal that the data came from is now out of date, and is removed.
func (d *Dir) PublishDump(name string, journalIsLive bool, logEnd uint64, fill func(io.Writer, Label) error) error {
	if err := d.lockDump(name); err != nil {
		return err
	}
	label := Label{Lineage: d.label.Lineage, Supersedes: d.label.Supersedes}
	d.remember(func(l *ledger) {
		l.Serial++
		label.Serial = l.Serial
	})
	var fresh knownDump
	announce := func(draft string) error {
		written, err := d.inspectDump(draft)
		if err != nil {
			return err
		}
		if fresh = written.known(); journalIsLive {
			fresh.Generation, fresh.Index = d.label.Generation, logEnd
		}
		replaced, err := d.makeWayForDump(name)
		if err != nil {
			return err
		}
		announced := fresh
		announced.Announced = true
		return d.record(func(l *ledger) { l.Dumps[name] = append(replaced, announced) })
	}
	err := vfs.PublishAfter(d.fs, filepath.Join(d.path, name), func(w io.Writer) error { return fill(w, label) }, announce)
	if err != nil {
		return err
	}
	// From now on the file that it replaced is a backup like any other.
	if err := d.record(func(l *ledger) { l.Dumps[name] = []knownDump{fresh} }); err != nil || journalIsLive {
		return err
	}
	return d.removeJournal()
}

// makeWayForDump keeps a file under that name if its data may exist nowhere else. It returns the file that is left.
func (d *Dir) makeWayForDump(name string) ([]knownDump, error) {
	path := filepath.Join(d.path, name)
	old, err := d.inspectDump(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, d.keep(path)
	} else if err != nil {
		return nil, ignoreMissing(err)
	}
	var known knownDump
	var ok bool
	d.remember(func(l *ledger) { known, ok = l.find(name, old.fingerprint) })
	if ok && !known.Unloaded {
		return []knownDump{known}, nil
	}
	return nil, d.keep(path)
}

// NoteDumpLoaded says that the data in memory has been replaced with that of a dump file.
func (d *Dir) NoteDumpLoaded(name string) error {
	loaded, err := d.inspectDump(filepath.Join(d.path, name))
	if err == nil {
		d.remember(func(l *ledger) { l.Dumps[name] = []knownDump{loaded.known()} })
	}
	return err
}

func (d *Dir) inspectDump(path string) (s *Source, err error) {
	s = &Source{Kind: Dump, Files: []string{path}}
	if s.modified, err = d.fs.Modified(path); err != nil {
		return nil, err
	}
	if s.Label, err = readLabel(d.fs, path); vfs.IsFileError(err) { // If the file is needed, loading it reports what else is wrong.
		return nil, err
	}
	s.fingerprint, s.Bytes, err = fingerprint(d.fs, s.Files)
	return s, err
}

func (s *Source) known() knownDump {
	return knownDump{Fingerprint: s.fingerprint, Modified: s.modified}
}
