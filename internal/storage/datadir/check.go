package datadir

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/aof"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// ErrUnsound is the result of a Check that has reported a problem.
var ErrUnsound = errors.New("the directory has problems")

// Check reads all the data in the directory, and reports to out what it finds.
// With repair, it cuts a damaged log off before the damage.
func (d *Dir) Check(settings *config.Settings, repair bool, out func(format string, args ...any)) (err error) {
	if err := d.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	found, err := d.survey(settings)
	if err != nil {
		return err
	}
	d.adoptLedger(found)
	problems := []error{found.journalErr, found.appendOnlyErr}
	for _, s := range []*Source{found.journal, found.dump, found.appendOnly} {
		if s != nil {
			problems = append(problems, d.checkSource(s, repair, out))
		}
	}
	if problem := errors.Join(problems...); problem != nil {
		out("%v", problem)
		return ErrUnsound
	}
	if found, err = d.survey(settings); err != nil { // A repair may have changed it.
		return err
	}
	switch chosen, conflict := found.choose(settings, false); {
	case conflict != nil:
		out("%v", conflict)
	case chosen.Kind == Empty:
		out("a server would load nothing from %s", d.path)
	default:
		out("a server would load %s", chosen)
	}
	return nil
}

// CheckFile reads a lone RDB file, and reports to out what it finds.
func CheckFile(fsys vfs.FS, path string, out func(format string, args ...any)) error {
	return New(fsys, "").checkSource(&Source{Kind: Dump, Files: []string{path}}, false, out)
}

func (d *Dir) checkSource(s *Source, repair bool, out func(string, ...any)) error {
	for i, path := range s.Files {
		var keys, dropped int
		var err error
		countKeys := func(in *bufio.Reader, size int64) (err error) {
			keys, err = checkRDB(in, size)
			return err
		}
		if s.Kind == AppendOnly {
			dropped, err = ReadAppendOnly(d.fs, path, i == len(s.Files)-1, bufio.NewReader, countKeys, func([]byte) error { return nil })
		} else {
			err = Read(d.fs, path, func(f vfs.File, size int64) error { return countKeys(bufio.NewReader(vfs.NewReader(f)), size) })
		}
		switch {
		case err != nil:
			return err
		case dropped > 0:
			out("%s: sound, but for %d bytes of an unfinished command, which a server will drop", path, dropped)
		case s.Kind == AppendOnly:
			out("%s: sound", path)
		default:
			out("%s: sound, %d keys", path, keys)
		}
	}
	if s.Kind != Journal {
		return nil
	}
	return d.checkLog(s.Label, repair, out)
}

// checkRDB loads each value in turn, and so finds all that a start would.
func checkRDB(in *bufio.Reader, size int64) (keys int, err error) {
	scratch, err := value.NewScratch()
	if err != nil {
		return 0, err
	}
	defer scratch.Close()
	r, err := rdb.NewReader(in, size)
	for err == nil {
		var record *rdb.Record
		if record, err = r.Next(); err == io.EOF {
			return keys, nil
		} else if err == nil && record.Kind == rdb.KindKey {
			keys++
			err = record.Value.Load(scratch.Cell(), 0, 0)
		}
	}
	return keys, err
}

func (d *Dir) checkLog(label Label, repair bool, out func(string, ...any)) error {
	dir := d.logDir(label.Generation)
	_, report, err := d.OpenLog(label, true)
	if _, damaged := errors.AsType[*journal.Damage](err); damaged && !repair {
		return fmt.Errorf("%w\n--repair keeps the %d entries before the damage, and drops all after it", err, entriesAfter(label, report))
	} else if damaged {
		out("%v", err)
		kept, err := journal.Repair(d.fs, dir, d.logOptions(label))
		for _, path := range kept {
			out("kept the original as %s", path)
		}
		if err == nil {
			err = d.noteRepair(label, report.End.Index)
		}
		if err != nil {
			return err
		}
		return d.checkLog(label, false, out)
	} else if err != nil {
		return err
	}
	out("%s: sound, %d entries in %d bytes", dir, entriesAfter(label, report), report.Bytes)
	if report.Torn != nil {
		out("%s: a torn write at offset %d, which a server will drop", report.Torn.Path, report.Torn.Offset)
	}
	return nil
}

func entriesAfter(label Label, report journal.Report) uint64 {
	return max(report.End.Index, label.Point.Index) - label.Point.Index
}

// ReadAppendOnly reads one of Redis's append-only files through a buffer: any RDB
// preamble, then the commands. It returns the size of an unfinished end, which only the last file may have.
func ReadAppendOnly(fsys vfs.FS, path string, last bool, buffer func(io.Reader) *bufio.Reader,
	preamble func(in *bufio.Reader, size int64) error, commands func([]byte) error) (dropped int, err error) {
	err = Read(fsys, path, func(f vfs.File, size int64) error {
		file := io.NewSectionReader(f, 0, size)
		in := buffer(file)
		if start, _ := in.Peek(rdb.HeaderSize); rdb.HasHeader(start) {
			if err := preamble(in, size); err != nil {
				return err
			}
		}
		read, err := file.Seek(0, io.SeekCurrent)
		if err == nil {
			dropped, err = aof.ReadCommands(in, read-int64(in.Buffered()), commands)
		}
		if err == nil && dropped > 0 && !last {
			err = io.ErrUnexpectedEOF
		}
		return err
	})
	return dropped, err
}
