package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const ledgerName = "ledger.json"

// A ledger is what a server knows of the files beside its journal. It holds no data: without it, a start
// may stop to ask. A server without a journal has it in memory only, and release 0.1.0 had none.
type ledger struct {
	Format  int
	Lineage string
	// The log of Generation has been synced up to the entry Reached, at least.
	Generation, Reached uint64
	// SnapshotModified tells a directory that was copied as a whole from one whose dump file was put back.
	SnapshotModified int64
	// Serial is that of the latest dump file.
	Serial uint64
	// Dumps has an entry for each dbfilename that the server has had. It
	// holds the file under that name, or two while one replaces the other.
	Dumps map[string][]knownDump
}

// A knownDump is a dump file that the server's data takes the place of.
type knownDump struct {
	Fingerprint string
	Modified    int64
	// The file holds the log of Generation up to the entry Index.
	Generation, Index uint64
	// Unloaded means that its data was passed over, so that it must be kept.
	Unloaded bool `json:",omitempty"`
	// Announced means that the ledger was stored before the file got its name, which then changes the file's times.
	Announced bool `json:",omitempty"`
}

// unknownIndex is the Index of a dump file that may hold any part of the log.
const unknownIndex = math.MaxUint64

func newLedger() ledger { return ledger{Format: formatVersion, Dumps: map[string][]knownDump{}} }

func (l *ledger) find(name, fingerprint string) (_ knownDump, ok bool) {
	i := slices.IndexFunc(l.Dumps[name], func(k knownDump) bool { return k.Fingerprint == fingerprint })
	if i < 0 {
		return knownDump{}, false
	}
	return l.Dumps[name][i], true
}

func (d *Dir) ledgerPath() string {
	if d.memberFolder != "" {
		return filepath.Join(d.memberFolder, ledgerName)
	}
	return d.inJournal(ledgerName)
}

// readLedger returns nil if there is none that can be understood.
func readLedger(fsys vfs.FS, path string) (*ledger, error) {
	var text []byte
	err := Read(fsys, path, func(f vfs.File, _ int64) (err error) {
		text, err = io.ReadAll(vfs.NewReader(f))
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := new(ledger)
	switch err := json.Unmarshal(text, l); {
	case l.Format > formatVersion:
		return nil, fmt.Errorf("%s has format version %d, and this release reads only version %d", path, l.Format, formatVersion)
	case err != nil || l.Dumps == nil:
		return nil, nil
	}
	return l, nil
}

// remember changes the ledger in memory.
func (d *Dir) remember(change func(*ledger)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.ledger)
}

// record changes the ledger, and stores it if there is a place for it.
func (d *Dir) record(change func(*ledger)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.ledger)
	if !d.ownsJournal && d.memberFolder == "" {
		return nil
	}
	return d.storeLedger()
}

// storeLedger needs mu.
func (d *Dir) storeLedger() error {
	next := d.ledger
	if d.live != nil {
		synced, _ := d.live.Synced()
		next.Reached = max(next.Reached, synced)
	}
	err := vfs.Publish(d.fs, d.ledgerPath(), func(w io.Writer) error { return json.NewEncoder(w).Encode(next) })
	if err == nil {
		d.ledger.Reached = next.Reached
	}
	return err
}

func (d *Dir) setLive(log *journal.Log) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.live = log
}

// NoteProgress records that the log has gone on into a new file, whose loss the files before it would not show.
func (d *Dir) NoteProgress() { d.noteProgress(false) }

func (d *Dir) noteProgress(final bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.live == nil {
		return
	}
	synced, beforeNewestFile := d.live.Synced()
	unrecordedFile := beforeNewestFile < synced && d.ledger.Reached <= beforeNewestFile
	if unrecordedFile || final && d.ledger.Reached < synced {
		_ = d.storeLedger() // A ledger that is behind only notices less.
	}
}

// noteRepair records that the log now ends at an entry. A dump file that may hold more is then for the operator to judge.
func (d *Dir) noteRepair(snapshot Label, end uint64) error {
	d.ownsJournal = true
	return d.record(func(l *ledger) {
		end = max(end, snapshot.Point.Index)
		l.Generation, l.Reached = snapshot.Generation, end
		for name, known := range l.Dumps {
			l.Dumps[name] = slices.DeleteFunc(known, func(k knownDump) bool { return k.Generation == snapshot.Generation && k.Index > end })
		}
	})
}

// hasHad reports whether the ledger's server has used a dbfilename.
func (l *ledger) hasHad(dumpName string) bool {
	_, found := l.Dumps[dumpName]
	return found
}
