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
	// Rival is other data that may be newer, and that the setting appendonly decided against.
	Rival *Source

	fingerprint string
}

// supersedes reports whether s is known to be at least as new as other.
func (s *Source) supersedes(other *Source) bool {
	return s != other && (slices.Contains(s.Label.Supersedes, other.fingerprint) ||
		s.Kind == Journal && s.Label.Lineage == other.Label.Lineage)
}

// Sources returns all the data in the directory.
func (d *Dir) Sources(settings *config.Settings) (sources []*Source, err error) {
	snapshot, dump := d.inJournal(snapshotName), filepath.Join(d.path, settings.DBFilename)
	switch label, err := readLabel(d.fs, snapshot); {
	case err == nil && label.Generation == 0:
		return nil, fmt.Errorf("%s is not a journal's snapshot; to load an RDB file, name it %s and move %s away", snapshot, dump, d.inJournal(""))
	case err == nil:
		sources = append(sources, &Source{Kind: Journal, Files: []string{snapshot}, Label: label})
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	default:
		if err := d.refuseOrphanedLog(); err != nil {
			return nil, err
		}
	}
	if found, err := vfs.Exists(d.fs, dump); err != nil {
		return nil, err
	} else if found {
		label, _ := readLabel(d.fs, dump) // If the file is needed, loading it reports what is wrong.
		sources = append(sources, &Source{Kind: Dump, Files: []string{dump}, Label: label})
	}
	files, err := aof.Find(d.fs, d.path, settings.AppendDirname, settings.AppendFilename)
	if len(files) > 0 {
		sources = append(sources, &Source{Kind: AppendOnly, Files: files})
	}
	for _, s := range sources {
		if err == nil {
			s.fingerprint, s.Bytes, err = fingerprint(d.fs, s.Files)
		}
	}
	return sources, err
}

func (d *Dir) refuseOrphanedLog() error {
	names, err := d.fs.List(d.inJournal(""))
	if err != nil || slices.Contains(names, markerName) {
		return ignoreMissing(err)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, logPrefix) {
			continue
		}
		if files, err := d.fs.List(d.inJournal(name)); err != nil {
			return err
		} else if slices.ContainsFunc(files, journal.IsSegment) {
			return fmt.Errorf("%s is missing, and %s is of no use without it; restore it, or move %s away",
				d.inJournal(snapshotName), name, d.inJournal(""))
		}
	}
	return nil
}

// Choose locks the directory if the server will read or write it, and returns what to load.
func (d *Dir) Choose(settings *config.Settings) (*Source, error) {
	sources, err := d.Sources(settings)
	if len(sources) == 0 && err == nil && !settings.AppendOnly && len(settings.Save) == 0 {
		return &Source{}, nil
	}
	if _, err := d.fs.List(d.path); errors.Is(err, fs.ErrNotExist) {
		if err := vfs.EnsureDir(d.fs, d.path); err != nil {
			return nil, err
		}
	}
	if err := d.Lock(); err != nil {
		return nil, err
	}
	if sources, err = d.Sources(settings); err != nil || len(sources) == 0 { // Now nothing can change.
		return &Source{}, err
	}
	chosen, err := choose(sources, settings)
	if err != nil {
		return nil, err
	}
	d.label.Generation, d.label.Supersedes = sources[0].Label.Generation, nil
	if chosen.Label.Lineage != "" {
		d.label.Lineage = chosen.Label.Lineage
	}
	for _, s := range sources {
		if s.Kind != Journal && s.Label.Lineage != d.label.Lineage {
			d.label.Supersedes = append(d.label.Supersedes, s.fingerprint)
		}
	}
	return chosen, nil
}

func choose(sources []*Source, settings *config.Settings) (*Source, error) {
	var rivals []*Source
	for _, s := range sources {
		if !slices.ContainsFunc(sources, func(other *Source) bool { return other.supersedes(s) }) {
			rivals = append(rivals, s)
		}
	}
	if len(rivals) == 1 {
		return rivals[0], nil
	}
	advice := "move away what you do not want"
	if len(rivals) == 2 && (rivals[0].Kind == Dump || rivals[1].Kind == Dump) {
		dump, log := rivals[0], rivals[1]
		if log.Kind == Dump {
			dump, log = log, dump
		}
		switch dump.Rival, log.Rival = log, dump; {
		case !settings.Explicit("appendonly"):
			advice = fmt.Sprintf("start with --appendonly yes to load %s, or --appendonly no to load %s", log, dump)
		case settings.AppendOnly:
			return log, nil
		default:
			return dump, nil
		}
	}
	return nil, fmt.Errorf("there is data in each of %s, and no telling which is newer; %s", rivals, advice)
}

// String returns the file or folder that holds the data.
func (s *Source) String() string {
	if s.Kind == Journal || len(s.Files) > 1 {
		return filepath.Dir(s.Files[0])
	}
	return s.Files[0]
}
