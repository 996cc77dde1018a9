// Package datadir knows which files a data directory holds, which of them is
// the truth, and how to replace them safely. It knows nothing of keys.
//
//	dump.rdb                   written by SAVE, BGSAVE and the save rules
//	journal/snapshot.rdb       the data up to a point in the log; its Label says which
//	journal/log-N/*.log        the log; N is the generation, which starts when journaling does
//	journal/ledger.json        which dump files the journal is newer than, and how far the log has come
//	journal/incomplete         present while the journal is being made or removed
//
// One rule covers them all: a server replaces or removes only files that it has
// loaded or written, or that its ledger lists. Any other may be the only copy of
// its data, and is loaded, stops the start (choose.go), or is renamed and kept.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/redstartdb/redstart/internal/storage/history"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// keptSuffix ends the name under which data that was not loaded makes way.
const keptSuffix = ".kept"

// A Dir is a data directory. Only NoteProgress may be called concurrently with its other methods.
type Dir struct {
	// LogOptions are for the logs that the Dir opens.
	LogOptions journal.Options
	// Log hears of data that is passed over or kept.
	Log *slog.Logger
	// Retire, if set, is shown the journal's snapshot and log before a new snapshot replaces them.
	Retire func(history.Span)

	fs   vfs.FS
	path string
	// lock is on the whole directory, and stands for its journal. nameLock is on the dump file's name.
	lock, nameLock io.Closer
	lockedName     string

	// label is what new snapshots carry. Its generation is the latest one in use.
	label Label
	// ownsJournal means that the data in memory comes from the journal on disk, or has gone into it.
	ownsJournal bool
	// passedOver is the lineage of a journal that this server's settings kept it from loading.
	passedOver string
	// memberFolder holds the ledger of a member of a group, who has no journal.
	memberFolder string
	// broughtData means that memory holds what Choose found, and not yet a group's data.
	broughtData bool

	mu     sync.Mutex
	ledger ledger
	live   *journal.Log // that of the ledger's generation, once it is in use
}

// New returns the directory at path, without touching it.
func New(fsys vfs.FS, path string) *Dir {
	return &Dir{fs: fsys, path: path, Log: slog.New(slog.DiscardHandler), label: Label{Lineage: rand.Text()}, ledger: newLedger()}
}

// Path is where the directory is.
func (d *Dir) Path() string { return d.path }

// Lock locks the directory's journal, unless it is locked already.
func (d *Dir) Lock() (err error) {
	if d.lock != nil {
		return nil
	}
	d.lock, err = d.fs.Lock(d.path)
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("the data directory %s is %w; give each its own with --dir", d.path, vfs.ErrLocked)
	}
	return err
}

// lockDump locks the name of a dump file, in place of any other.
func (d *Dir) lockDump(name string) error {
	if d.lockedName == name {
		return nil
	}
	path := filepath.Join(d.path, name)
	lock, err := d.fs.LockName(path)
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%s is %w; give each its own --dir or --dbfilename", path, vfs.ErrLocked)
	} else if err != nil {
		return err
	}
	err = release(&d.nameLock)
	d.nameLock, d.lockedName = lock, name
	return err
}

func release(lock *io.Closer) error {
	held := *lock
	if *lock = nil; held == nil {
		return nil
	}
	return held.Close()
}

// Close records how far the log has come, and unlocks the directory. It may be used again.
func (d *Dir) Close() error {
	d.noteProgress(true)
	d.setLive(nil)
	d.ownsJournal, d.lockedName = false, ""
	return errors.Join(release(&d.lock), release(&d.nameLock))
}

// keep renames a file or folder that is in the way.
func (d *Dir) keep(path string) error {
	kept, err := vfs.UnusedName(d.fs, path+keptSuffix)
	if err == nil {
		err = d.fs.Rename(path, kept)
	}
	if err != nil {
		return err
	}
	d.Log.Warn("set aside data that this server has not loaded; delete it if it is not needed", "was", path, "now", kept)
	return d.fs.SyncDir(d.path)
}

// ensure makes the directory if it is missing.
func (d *Dir) ensure() error {
	if _, err := d.fs.List(d.path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return vfs.EnsureDir(d.fs, d.path)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
