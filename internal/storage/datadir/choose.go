package datadir

import (
	"errors"
	"fmt"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A Choice is the data to load, and what else was there.
type Choice struct {
	*Source
	found *survey
	// restores means that the operator has put a dump file in place of the journal's data.
	restores            bool
	cache, wantsJournal bool
}

// Choose takes the locks that the settings need, and returns what to load. It changes no file. Call Loaded afterwards.
func (d *Dir) Choose(settings *config.Settings) (*Choice, error) {
	member := d.memberFolder != ""
	if !isCache(settings, member) {
		if err := d.ensure(); err != nil {
			return nil, err
		}
	}
	journalInUse, err := d.lockFor(settings, member)
	if err != nil {
		return nil, err
	}
	found, err := d.survey(settings)
	if err != nil {
		return nil, err
	}
	found.journalInUse = journalInUse
	c := &Choice{Source: found.journal, found: found}
	if !d.ownsJournal || found.journal == nil { // A running server goes back to its own, whatever has appeared beside it.
		if c, err = found.choose(settings, member); err != nil {
			return nil, err
		}
	}
	d.adopt(c)
	if c.restores {
		return c, nil
	}
	return c, d.unlockUnused(c)
}

// isCache reports whether the server stores nothing unless told to, and so could never bring a log up to date.
func isCache(settings *config.Settings, member bool) bool {
	return !member && !settings.AppendOnly && len(settings.Save) == 0
}

// lockFor locks what the server is going to write, and any journal that it might load.
func (d *Dir) lockFor(settings *config.Settings, member bool) (journalInUse bool, err error) {
	if settings.AppendOnly {
		err = d.Lock()
	} else if d.mayLoadJournal(settings.DBFilename) {
		err = d.Lock()
		if journalInUse = errors.Is(err, vfs.ErrLocked); journalInUse {
			err = nil
		}
	}
	if err == nil && !isCache(settings, member) {
		err = d.lockDump(settings.DBFilename)
	}
	return journalInUse, err
}

// mayLoadJournal spares another server's journal a lock, which could keep that server from starting.
func (d *Dir) mayLoadJournal(dumpName string) bool {
	present, _ := vfs.Exists(d.fs, d.inJournal("")) // The survey reports what cannot be read.
	stored, _ := readLedger(d.fs, d.inJournal(ledgerName))
	return present && (stored == nil || stored.hasHad(dumpName))
}

// choose is the rule of which data a server loads.
func (v *survey) choose(settings *config.Settings, member bool) (*Choice, error) {
	c := &Choice{Source: &Source{}, found: v, cache: isCache(settings, member), wantsJournal: settings.AppendOnly}
	journalOff := !settings.AppendOnly
	switch {
	case !v.hasJournal(), journalOff && v.journalIsAnothers():
		return c, c.chooseBesideJournal(settings)
	case journalOff && (v.dumpIsNews() && v.canTellDumpFromOwn() || v.dumpMayBeRestored()):
		c.Source, c.restores = v.dump, true
		return c, nil
	case c.cache:
		return c, c.chooseBesideJournal(settings)
	case v.journalErr != nil:
		return nil, v.journalErr
	case v.dumpIsNews():
		return nil, v.unknownDump()
	case v.appendOnlyErr != nil:
		return nil, v.appendOnlyErr
	case v.appendOnly != nil && !v.journal.supersedes(v.appendOnly):
		return nil, fmt.Errorf("there is data in both %s and %s, and no telling which is newer; move away what you do not want", v.journal, v.appendOnly)
	}
	c.Source = v.journal
	return c, nil
}

// chooseBesideJournal chooses between the dump file and Redis's append-only files.
func (c *Choice) chooseBesideJournal(settings *config.Settings) error {
	switch v := c.found; {
	case v.appendOnlyErr != nil && !c.cache:
		return v.appendOnlyErr
	case c.cache || v.appendOnly == nil || v.dump != nil && v.dump.supersedes(v.appendOnly):
	case v.dump == nil || settings.AppendOnly && settings.Explicit("appendonly"):
		c.Source = v.appendOnly
		return nil
	case settings.AppendOnly:
		return fmt.Errorf("there is data in both %[1]s and %[2]s, and no telling which is newer; "+
			"start with --appendonly yes to load %[1]s, or --appendonly no to load %[2]s", v.appendOnly, v.dump)
	}
	if c.found.dump != nil {
		c.Source = c.found.dump
	}
	return nil
}

// journalIsAnothers reports whether the journal belongs to another server that shares the directory.
func (v *survey) journalIsAnothers() bool {
	return v.journalInUse || v.ledger != nil && !v.ledger.hasHad(v.dumpName)
}

// dumpIsNews reports whether there is a dump file that the journal does not account for.
func (v *survey) dumpIsNews() bool {
	switch {
	case v.dump == nil:
		return false
	case v.ledger != nil:
		_, known := v.ledger.find(v.dumpName, v.dump.fingerprint)
		return !known || v.dumpPutBack
	case v.journal == nil:
		return true
	}
	return !v.journal.supersedes(v.dump) && (!v.dump.Label.isOfFirstRelease() || v.dump.Label.Lineage != v.journal.Label.Lineage)
}

// dumpMayBeRestored reports whether a dump file passes for the journal's own, but looks as if it had been put back.
func (v *survey) dumpMayBeRestored() bool { return v.dumpTouched && !v.dumpIsNews() }

// canTellDumpFromOwn reports whether the ledger can be trusted to list the journal's own dump file.
func (v *survey) canTellDumpFromOwn() bool {
	return !v.mixed && !v.ledgerIsBehindDump() && !vfs.IsFileError(v.journalErr)
}

// ledgerIsBehindDump reports whether the dump file may be the journal's own, and the ledger what is missing or old.
func (v *survey) ledgerIsBehindDump() bool {
	label := v.dump.Label
	return v.journal != nil && label.Lineage == v.journal.Label.Lineage && (v.ledger == nil || label.Serial > v.ledger.Serial)
}

func (v *survey) unknownDump() error {
	problem, restore := "is not the dump file that this server wrote last, or has been put back since", "start once with --appendonly no, or move"
	if v.ledgerIsBehindDump() {
		problem, restore = "is newer than the journal's "+ledgerName+", or that is missing", "move"
	}
	return fmt.Errorf("%[1]s %[2]s, and %[3]s holds data too.\nTo load %[1]s, %[4]s %[3]s away. To load %[3]s, move %[1]s away",
		v.dump, problem, v.journalPath, restore)
}

// adopt makes the chosen data this server's, in memory.
func (d *Dir) adopt(c *Choice) {
	v := c.found
	d.setLive(nil)
	d.ownsJournal, d.label.Supersedes = c.Kind == Journal, nil
	if v.appendOnly != nil && (!c.cache || c.Kind == Dump && c.supersedes(v.appendOnly)) {
		d.label.Supersedes = []string{v.appendOnly.fingerprint}
	}
	if c.Kind == Journal {
		d.adoptLedger(v)
		return
	}
	if v.journal != nil && !v.journalIsAnothers() {
		d.passedOver = v.journal.Label.Lineage
	}
	if v.dump != nil {
		known := v.dump.known()
		known.Unloaded = c.Kind != Dump
		d.remember(func(l *ledger) { l.Dumps[v.dumpName] = []knownDump{known} })
	}
}

// adoptLedger continues the journal's line, with a new ledger if it has none.
func (d *Dir) adoptLedger(v *survey) {
	if v.journal == nil {
		return
	}
	d.label.Lineage, d.label.Generation = v.journal.Label.Lineage, v.journal.Label.Generation
	d.remember(func(l *ledger) {
		if *l = newLedger(); v.ledger != nil {
			*l = *v.ledger
		}
		l.Lineage = d.label.Lineage
		if v.dump == nil {
			l.Dumps[v.dumpName] = nil
		} else if !v.dumpIsNews() {
			known, listed := l.find(v.dumpName, v.dump.fingerprint)
			if !listed {
				known = knownDump{Fingerprint: v.dump.fingerprint, Generation: d.label.Generation, Index: unknownIndex, Unloaded: true}
			}
			known.Modified, known.Announced, known.Unloaded = v.dump.modified, false, known.Unloaded || v.dumpTouched
			l.Dumps[v.dumpName] = []knownDump{known}
		}
	})
}

// Loaded acts on a choice whose data is now in memory. log is the journal's, if that goes on being written.
func (d *Dir) Loaded(c *Choice, log *journal.Log) (err error) {
	d.reportPassedOver(c)
	d.broughtData = c.Kind != Empty
	switch {
	case c.restores:
		// Otherwise the next start with appendonly yes would have to ask again.
		err = d.keep(c.found.journalPath)
		if err != nil && c.cache { // Its directory may be read-only.
			d.Log.Warn("cannot set the journal aside", "error", err)
			err = nil
		}
	case log != nil:
		if err = d.recordJournal(log); vfs.IsFull(err) {
			err = nil // A full disk must not keep the data from being read, and the next save stores the ledger.
		}
	}
	if d.memberFolder != "" && err == nil {
		return d.record(func(*ledger) {})
	}
	return errors.Join(err, d.unlockUnused(c))
}

func (d *Dir) unlockUnused(c *Choice) error {
	if d.ownsJournal || c.wantsJournal || d.memberFolder != "" {
		return nil
	}
	return release(&d.lock)
}

func (d *Dir) reportPassedOver(c *Choice) {
	v := c.found
	report := func(what string) {
		d.Log.Warn("passed over data in the directory, because of the settings appendonly, save and dbfilename", "not_loaded", what)
	}
	if v.hasJournal() && c.Kind != Journal && !c.restores && !v.journalInUse {
		report(v.journalPath)
	}
	if v.appendOnly != nil && c.Kind != AppendOnly && !c.supersedes(v.appendOnly) {
		report(v.appendOnly.String())
	}
	if v.dump != nil && c.Kind == AppendOnly || v.dumpTouched && c.Kind == Journal {
		report(v.dump.String())
	}
}
