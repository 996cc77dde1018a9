package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/aof"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A Kind is a form in which a directory can hold data.
type Kind int

// The kinds.
const (
	Empty      Kind = iota
	Journal         // a snapshot, and the log that its label names
	Dump            // an RDB file
	AppendOnly      // Redis's append-only files
)

// A Source is one set of data in a directory.
type Source struct {
	Kind  Kind
	Files []string
	Bytes int64
	Label Label

	fingerprint string
	modified    int64
}

// String returns the file or folder that holds the data.
func (s *Source) String() string {
	if s.Kind == Journal || len(s.Files) > 1 {
		return filepath.Dir(s.Files[0])
	}
	return s.Files[0]
}

func (s *Source) supersedes(other *Source) bool {
	return slices.Contains(s.Label.Supersedes, other.fingerprint)
}

// A survey is all that a directory holds. What is absent is nil.
type survey struct {
	journalPath, dumpName     string
	journal, dump, appendOnly *Source
	// journalErr and appendOnlyErr say what is wrong with a source, which matters only if it would be loaded.
	journalErr, appendOnlyErr error
	// journalInUse means that another server is writing it.
	journalInUse bool
	ledger       *ledger
	// mixed means that the snapshot and the ledger are of different servers.
	mixed bool
	// dumpPutBack means that the dump file is known, but has been written again by somebody else while the journal holds more.
	dumpPutBack bool
	// dumpTouched is weaker: that may have happened, or only a chmod. The settings then decide, and both are kept.
	dumpTouched bool
}

func (d *Dir) survey(settings *config.Settings) (v *survey, err error) {
	v = &survey{journalPath: d.inJournal(""), dumpName: settings.DBFilename}
	v.journal, v.journalErr = d.inspectJournal()
	if v.hasJournal() && !vfs.IsFileError(v.journalErr) {
		if v.ledger, err = readLedger(d.fs, d.inJournal(ledgerName)); err != nil {
			return nil, err
		}
	}
	if v.journal != nil && v.ledger != nil && v.ledger.Lineage != v.journal.Label.Lineage {
		v.journalErr = fmt.Errorf("%s and %s belong to different servers; put the right one back, or move %s away",
			v.journal.Files[0], d.inJournal(ledgerName), v.journalPath)
		v.journal, v.mixed = nil, true
	}
	if v.dump, err = d.inspectDump(filepath.Join(d.path, v.dumpName)); ignoreMissing(err) != nil {
		return nil, err
	}
	v.appendOnly, v.appendOnlyErr = d.inspectAppendOnly(settings)
	d.examineDump(v, settings.AppendOnly)
	return v, nil
}

func (v *survey) hasJournal() bool { return v.journal != nil || v.journalErr != nil }

func (d *Dir) inspectJournal() (*Source, error) {
	snapshot := d.inJournal(snapshotName)
	label, err := readLabel(d.fs, snapshot)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, d.refuseOrphans()
	case err != nil:
		return nil, err
	case label.Generation == 0:
		return nil, fmt.Errorf("%s is not a journal's snapshot; to load an RDB file, put it in place as the dump file and move %s away", snapshot, d.inJournal(""))
	}
	s := &Source{Kind: Journal, Files: []string{snapshot}, Label: label}
	if s.modified, err = d.fs.Modified(snapshot); err != nil {
		return nil, err
	}
	if _, s.Bytes, err = fingerprint(d.fs, s.Files); err != nil {
		return nil, err
	}
	return s, nil
}

// refuseOrphans fails if the journal's folder shows that it has had a snapshot.
func (d *Dir) refuseOrphans() error {
	names, err := d.fs.List(d.inJournal(""))
	if err != nil || slices.Contains(names, markerName) {
		return ignoreMissing(err)
	}
	for _, name := range names {
		orphan := name == ledgerName
		if strings.HasPrefix(name, logPrefix) {
			files, err := d.fs.List(d.inJournal(name))
			if err != nil {
				return err
			}
			orphan = slices.ContainsFunc(files, journal.IsSegment)
		}
		if orphan {
			return fmt.Errorf("%s is missing, and %s is of no use without it; restore it, or move %s away",
				d.inJournal(snapshotName), name, d.inJournal(""))
		}
	}
	return nil
}

func (d *Dir) inspectAppendOnly(settings *config.Settings) (*Source, error) {
	files, err := aof.Find(d.fs, d.path, settings.AppendDirname, settings.AppendFilename)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	s := &Source{Kind: AppendOnly, Files: files}
	if s.fingerprint, s.Bytes, err = fingerprint(d.fs, files); err != nil {
		return nil, err
	}
	return s, nil
}
