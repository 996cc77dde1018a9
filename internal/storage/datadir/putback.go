package datadir

// The contents of a dump file do not always tell whether the operator has put it in place: the backup may be
// the very file that the server wrote last, as after SAVE, FLUSHALL and kill -9, and release 0.1.0 did not
// record which that was. Then the files' times are the evidence. Copying the whole directory changes all of them.

import (
	"path/filepath"
	"slices"

	"github.com/redstartdb/redstart/internal/storage/journal"
)

// examineDump sets dumpPutBack and dumpTouched.
func (d *Dir) examineDump(v *survey, wantsJournal bool) {
	if v.dump == nil || v.journal == nil {
		return
	}
	if v.ledger == nil {
		v.dumpTouched = d.dumpChangedAfterLog(v)
		return
	}
	known, ok := v.ledger.find(v.dumpName, v.dump.fingerprint)
	if !ok && wantsJournal { // Without that, it may be another server, which starts from a copy.
		d.recognizeRenamedDump(v)
	}
	if !ok || v.journal.modified != v.ledger.SnapshotModified {
		return
	}
	rewritten := v.dump.modified > known.Modified // An archive may round a time down.
	if (rewritten || !known.Announced && d.dumpChangedAfterLedger(v)) && !d.holdsWholeLog(v.journal, known) {
		v.dumpPutBack, v.dumpTouched = rewritten, !rewritten
	}
}

// recognizeRenamedDump lists a file of an earlier dbfilename under the new one, if loading it would make no difference.
func (d *Dir) recognizeRenamedDump(v *survey) {
	for name := range v.ledger.Dumps {
		if known, ok := v.ledger.find(name, v.dump.fingerprint); ok && d.holdsWholeLog(v.journal, known) {
			v.ledger.Dumps[v.dumpName] = []knownDump{known}
			return
		}
	}
}

func (d *Dir) holdsWholeLog(source *Source, dump knownDump) bool {
	label := source.Label
	_, report, err := journal.Open(d.fs, d.logDir(label.Generation), journal.Options{After: label.Point, Existing: true, ReadOnly: true})
	return err == nil && dump.Generation == label.Generation && dump.Index == report.End.Index
}

// dumpChangedAfterLedger notices a copy that has preserved the time of the contents. The server stores the ledger after both other files.
func (d *Dir) dumpChangedAfterLedger(v *survey) bool {
	stored, err := d.fs.Modified(d.inJournal(ledgerName))
	return err == nil && d.changed(v.journal.Files[0]) <= stored && stored < d.changed(v.dump.Files[0])
}

// dumpChangedAfterLog is true of a server's own dump file too, if nothing has been written since.
func (d *Dir) dumpChangedAfterLog(v *survey) bool {
	dir := d.logDir(v.journal.Label.Generation)
	names, _ := d.fs.List(dir) // Loading reports what is wrong.
	names = slices.DeleteFunc(names, func(name string) bool { return !journal.IsSegment(name) })
	if len(names) == 0 {
		return false
	}
	written := d.changed(filepath.Join(dir, slices.Max(names)))
	return d.changed(v.journal.Files[0]) < written && written < d.changed(v.dump.Files[0])
}

// changed is zero for a file that cannot be examined.
func (d *Dir) changed(path string) int64 {
	at, _ := d.fs.Changed(path)
	return at
}
