package persist

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	readBytes      = 256 << 10
	largeLoadBytes = 8 << 20
)

var errNoJournal = errors.New("cannot start the journal")

// Recover loads the directory's data and starts the journal. After an error the
// directory holds what it held, and the server must stop.
func (m *Manager) Recover() error {
	j, err := m.begin(m.ctx, loading)
	if err != nil {
		return err
	}
	if err = j.load(j.loadDirectory); err == nil {
		j.exclusive(func(c *engine.Call) { c.ResetStats() })
	} else if errors.Is(err, errNoJournal) {
		err = fmt.Errorf("%w\nGive --dir a directory that can be written to, or go without the journal with --appendonly no", err)
	}
	return j.end(err)
}

// load fills the keyspace, which clients must be kept from, and then lets them in.
func (j *job) load(fill func() error) error {
	defer j.engine.HoldExpiry()()
	defer j.progress.startedAt.Store(0)
	if err := fill(); err != nil {
		return err
	}
	if j.progress.bytes.Load() > largeLoadBytes {
		j.engine.Go(func(context.Context) { debug.FreeOSMemory() }) // An idle server would keep its scratch memory for minutes.
	}
	j.update(func() { j.loaded = true })
	if err := j.switchJournal(); err != nil {
		return fmt.Errorf("%w: %w", errNoJournal, err)
	}
	j.exclusive(func(c *engine.Call) {
		c.StateLoaded()
		j.engine.SetGuard(engine.GuardLoading, nil)
		j.engine.ResumePostponed()
	})
	return nil
}

func (j *job) loadSource(source *datadir.Source) (err error) {
	if source.Kind == datadir.Empty {
		return nil
	}
	j.progress.begin(source.Bytes)
	switch source.Kind {
	case datadir.Journal:
		err = j.loadJournal(source)
	case datadir.Dump:
		err = j.loadFile(source.Files[0], dropExpired)
	case datadir.AppendOnly:
		err = j.loadAppendOnly(source.Files)
	}
	if err == nil {
		j.engine.Log.Info("DB loaded from disk", "from", source.String(), "bytes", j.progress.total.Load(), "took", since(j.started))
	}
	return err
}

func (j *job) loadFile(path string, expired expiredKeys) error {
	return datadir.Read(j.options.FS, path, func(f vfs.File, size int64) error {
		return j.loadRDB(j.newReader(vfs.NewReader(f)), size, expired)
	})
}

// newReader buffers r, and reports progress as it is read.
func (j *job) newReader(r io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(progressReader{r, j}, readBytes)
}

type progressReader struct {
	io.Reader
	job *job
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if cancelled := r.job.advance(n); cancelled != nil {
		return 0, cancelled
	}
	return n, err
}

func (j *job) loadJournal(source *datadir.Source) error {
	// Opening the log removes files, so it comes after the checksum has vouched for the label.
	end, readOnly := source.Label.Point, !j.wantsJournal()
	if err := j.loadFile(source.Files[0], keepExpired); err != nil {
		return err
	}
	log, report, err := j.dir.OpenLog(source.Label, readOnly)
	if _, damaged := errors.AsType[*journal.Damage](err); damaged {
		return fmt.Errorf("%w\nRun `redstart check --repair %s`, which keeps the writes before the damage and sets the original files aside. "+
			"Or, to load the dump file or a backup in its place, move %s away", err, j.dir.Path(), source)
	} else if err != nil {
		return err
	}
	if report.Torn != nil {
		j.engine.Log.Warn("dropped a torn write at the end of the journal", "file", report.Torn.Path, "offset", report.Torn.Offset)
	}
	j.progress.total.Add(report.Bytes)
	replay := j.newReplayer()
	err = j.replayLog(replay, log, end.Index)
	if replay.close(); err != nil || readOnly || replay.skipped > 0 {
		if !readOnly {
			err = errors.Join(err, log.Close())
		}
		if err == nil && replay.skipped > 0 {
			err = j.copyJournal(source.Label) // A new journal, without the failures, is about to replace it.
		}
		return err
	}
	j.exclusive(func(*engine.Call) { j.attach(log) })
	var replayed int64
	if report.End.Index > end.Index {
		replayed = log.SizeAfter(end.Index)
	}
	j.update(func() { j.live, j.logAtSnapshot, j.snapshotBytes = true, -replayed, source.Bytes })
	return nil
}

func (j *job) copyJournal(label datadir.Label) error {
	path, err := j.dir.CopyJournal(label)
	if err != nil {
		return fmt.Errorf("cannot keep a copy of the journal: %w", err)
	}
	j.engine.Log.Warn("kept the original journal", "as", path)
	return nil
}

// replayLog starts at a snapshot's cut, after which the log opens with a SELECT.
func (j *job) replayLog(replay *replayer, log *journal.Log, after uint64) (err error) {
	r, err := log.ReadAfter(after)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	for {
		entry, err := r.Next()
		if err == io.EOF {
			if err = replay.flush(); err != nil {
				err = fmt.Errorf("cannot replay the journal near its end: %w", err)
			}
			return err
		}
		if err == nil && entry.Kind == journal.Effects {
			if err = replay.add(entry.Data); err != nil {
				err = fmt.Errorf("cannot replay the journal near entry %d: %w", entry.Index, err)
			}
		}
		if err = errors.Join(err, j.advance(journal.EntryOverhead+len(entry.Data))); err != nil {
			return err
		}
	}
}

func (j *job) loadAppendOnly(paths []string) error {
	for i, path := range paths {
		replay := j.newReplayer()
		dropped, err := datadir.ReadAppendOnly(j.options.FS, path, i == len(paths)-1, j.newReader,
			func(in *bufio.Reader, size int64) error { return j.loadRDB(in, size, keepExpired) }, replay.run)
		if replay.close(); err != nil {
			return err
		}
		if dropped > 0 {
			j.engine.Log.Warn("dropped an unfinished command at the end of the append-only file", "file", path, "bytes", dropped)
		}
	}
	return nil
}

func (j *job) loadDirectory() error {
	choice, err := j.dir.Choose(j.engine.Config.Load())
	if err != nil {
		return err
	}
	defer j.forgetChanges()
	if err := j.loadSource(choice.Source); err != nil {
		return err
	}
	var log *journal.Log
	if live := j.Journal(); live != nil {
		log = live.Log()
	}
	return j.dir.Loaded(choice, log)
}

// forgetChanges keeps what was loaded from the directory from counting towards the save rules.
func (j *job) forgetChanges() {
	j.exclusive(func(c *engine.Call) {
		loaded := Changes(c)
		j.update(func() { j.savedChanges = loaded })
	})
}
