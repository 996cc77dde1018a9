package persist

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/redstartdb/redstart/internal/datadir"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/journal"
	"github.com/redstartdb/redstart/internal/vfs"
)

const (
	readBytes      = 256 << 10
	largeLoadBytes = 8 << 20
)

// Recover loads the directory's data and starts the journal. After an error the
// directory holds what it held, and the server must stop.
func (m *Manager) Recover() error {
	j, err := m.begin(m.ctx, loading)
	if err != nil {
		return err
	}
	if err = j.load(j.loadDirectory); err == nil {
		j.exclusive(func(c *engine.Call) { c.ResetStats() })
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
		return fmt.Errorf("cannot start the journal: %w", err)
	}
	j.exclusive(func(c *engine.Call) {
		for _, x := range j.extensions {
			if x.Loaded != nil {
				x.Loaded(c)
			}
		}
		j.engine.SetGuard(engine.GuardLoading, nil)
		j.engine.ResumePostponed()
	})
	return nil
}

func (j *job) loadSource(source *datadir.Source) (err error) {
	if source.Kind == datadir.Empty {
		return nil
	}
	if source.Rival != nil {
		j.engine.Log.Warn("the setting appendonly decides which data is loaded", "loading", source.String(), "ignoring", source.Rival.String())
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
		return fmt.Errorf("%w\nRestore a backup, or run `redstart check --repair %s`, which keeps the writes before the damage and sets the original files aside", err, j.dir.Path())
	} else if err != nil {
		return err
	}
	if report.Torn != nil {
		j.engine.Log.Warn("dropped a torn write at the end of the journal", "file", report.Torn.Path, "offset", report.Torn.Offset)
	}
	j.progress.total.Add(report.Bytes)
	switch err = j.replayLog(log, end.Index); {
	case readOnly:
		return err
	case err != nil:
		return errors.Join(err, log.Close())
	}
	j.exclusive(func(*engine.Call) { j.attach(log) })
	j.update(func() { j.live, j.snapshotEnd, j.snapshotBytes = true, end, source.Bytes })
	return nil
}

func (j *job) replayLog(log *journal.Log, after uint64) (err error) {
	r, err := log.ReadAfter(after)
	if err != nil {
		return err
	}
	replay := newReplayer(j.engine)
	defer func() { err = errors.Join(err, r.Close()) }()
	defer replay.close()
	for {
		entry, err := r.Next()
		if err == io.EOF {
			if err = replay.flush(); err != nil {
				err = fmt.Errorf("cannot replay the journal near its end: %w", err)
			}
			return err
		}
		if err == nil && entry.Kind == journal.Effects {
			if err = replay.add(entry.DB, entry.Data); err != nil {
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
		replay := newReplayer(j.engine)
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

// Replace replaces all of the data with the RDB file that in is positioned at, as a replica's
// full sync does. Clients get LOADING if it takes long. The directory keeps the old data until the new
// has been loaded; after an error the old data is loaded from there, as at a restart.
func (m *Manager) Replace(ctx context.Context, in io.Reader) error {
	return m.reload(ctx, m.patientGuard(), nil, func(j *job) error {
		j.progress.begin(0)
		return j.loadRDB(j.newReader(in), 0, keepExpired)
	})
}

// ReloadDump replaces the data with that of the dump file, after saving that if asked to.
func (m *Manager) ReloadDump(ctx context.Context, save bool) error {
	prepare := func(j *job) error {
		if save {
			return j.save()
		}
		return nil
	}
	return m.reload(ctx, postponeWhileLoading, prepare, func(j *job) error {
		settings := j.engine.Config.Load()
		j.progress.begin(0)
		defer j.forgetChanges()
		return j.loadFile(settings.Path(settings.DBFilename), dropExpired)
	})
}

// ReloadJournal replaces the data with what a restart would load.
func (m *Manager) ReloadJournal(ctx context.Context) error {
	return m.reload(ctx, postponeWhileLoading, nil, (*job).loadDirectory)
}

// reload empties the keyspace and fills it again. Prepare, if not nil, runs first, once the data stands still.
func (m *Manager) reload(ctx context.Context, guard engine.Guard, prepare, fill func(*job) error) error {
	if m.delegate != nil {
		return errDelegated
	}
	j, err := m.begin(ctx, loading)
	if err != nil {
		return err
	}
	defer j.engine.HoldExpiry()()
	j.exclusive(func(c *engine.Call) {
		if !j.current().loaded {
			err = errNotLoaded
		} else if err = ctx.Err(); err == nil && prepare != nil {
			err = prepare(j)
		}
		if err == nil {
			err = j.detach()
		}
		if err == nil {
			j.engine.SetGuard(engine.GuardLoading, guard)
			err = j.restoreServerState(c, nil, nil) // It tells extensions at once that the data is going.
		}
	})
	if err != nil {
		return j.end(err)
	}
	if err = j.refill(fill); err != nil {
		j.engine.Log.Warn("cannot load the new data; going back to what is on disk", "error", err)
		if again := j.refill((*job).loadDirectory); again != nil {
			j.fail(again)
		}
	}
	return j.end(err)
}

func (j *job) refill(fill func(*job) error) (err error) {
	j.update(func() { j.loaded = false })
	j.exclusive(func(c *engine.Call) {
		c.Flush(engine.AllDatabases, true)
		err = j.restoreServerState(c, nil, nil)
	})
	if err != nil {
		return err
	}
	j.engine.Keyspace.Reclaimer.Wait()
	return j.load(func() error { return fill(j) })
}

func (j *job) loadDirectory() error {
	source, err := j.dir.Choose(j.engine.Config.Load())
	if err != nil {
		return err
	}
	defer j.forgetChanges()
	return j.loadSource(source)
}

// forgetChanges keeps what was loaded from the directory from counting towards the save rules.
func (j *job) forgetChanges() {
	j.exclusive(func(c *engine.Call) {
		loaded := Changes(c)
		j.update(func() { j.savedChanges = loaded })
	})
}
