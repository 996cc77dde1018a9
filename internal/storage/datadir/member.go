package datadir

import (
	"fmt"
	"path/filepath"
)

// OpenAsMember locks the directory for a member of a group, whose files are in a folder of it.
// One that has joined loads nothing else, so a dump file that is not its own is an error.
func (d *Dir) OpenAsMember(folder, dumpName string, joined bool) error {
	d.memberFolder = folder
	if err := d.ensure(); err != nil {
		return err
	}
	if err := d.Lock(); err != nil {
		return err
	}
	if err := d.lockDump(dumpName); err != nil || !joined {
		return err
	}
	stored, err := readLedger(d.fs, d.ledgerPath())
	if err != nil {
		return err
	}
	dump, err := d.inspectDump(filepath.Join(d.path, dumpName))
	if ignoreMissing(err) != nil {
		return err
	}
	if stored != nil {
		d.ledger = *stored
	}
	switch {
	case dump == nil:
	case stored == nil:
		known := dump.known()
		known.Unloaded = !dump.Label.isOfFirstRelease()
		d.ledger.Dumps[dumpName] = []knownDump{known}
	default:
		if _, ok := stored.find(dumpName, dump.fingerprint); !ok {
			return fmt.Errorf("%s is not the dump file that this member wrote last, and a member loads only its group's data.\n"+
				"To restore it, start a new group with it in an empty directory; otherwise move it away", dump)
		}
	}
	return nil
}

// Disown says that a group's data is about to replace any that the server has loaded, whose files must then be kept.
func (d *Dir) Disown() {
	if !d.broughtData {
		return
	}
	d.broughtData, d.ownsJournal = false, false
	_ = d.record(func(l *ledger) { // Memory has it, and the next save stores it.
		for _, known := range l.Dumps {
			for i := range known {
				known[i].Unloaded = true
			}
		}
	})
}
