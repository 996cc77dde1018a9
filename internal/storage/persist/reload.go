package persist

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Replace replaces all of the data with the RDB file that in is positioned at, as a replica's
// full sync does. Clients get LOADING if it takes long. The directory keeps the old data until the new
// has been loaded; after an error the old data is loaded from there, as at a restart.
func (m *Manager) Replace(ctx context.Context, in io.Reader) error {
	return m.reload(ctx, m.patientGuard(), nil, func(j *job) error {
		j.progress.begin(0)
		j.dialect = rdb.Direct
		defer func() { j.dialect = rdb.Common }() // The job goes on to write the directory's snapshot.
		return j.loadRDB(j.newReader(in), 0, keepExpired)
	})
}

// ReloadOptions vary what ReloadDump does.
type ReloadOptions struct {
	NoSave  bool // the dump file is loaded as it is
	NoFlush bool // its keys and functions are added to those in memory
	Merge   bool // they replace any of the same name, which is otherwise an error
}

// ErrDumpNotLoaded means that ReloadDump has gone back to what a restart would load.
var ErrDumpNotLoaded = errors.New("cannot load the dump file")

// ReloadDump saves the dump file, and replaces the data with its contents.
func (m *Manager) ReloadDump(ctx context.Context, options ReloadOptions) error {
	prepare := func(j *job) error {
		if j.reloading = options; options.NoSave {
			return nil
		}
		return j.save()
	}
	return m.reload(ctx, postponeWhileLoading, prepare, func(j *job) error {
		settings := j.engine.Config.Load()
		j.progress.begin(0)
		defer j.forgetChanges()
		if err := j.loadFile(settings.Path(settings.DBFilename), dropExpired); err != nil {
			return fmt.Errorf("%w: %w", ErrDumpNotLoaded, err)
		}
		return j.dir.NoteDumpLoaded(settings.DBFilename)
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
			err = j.restoreServerState(c, engine.SavedState{}) // It tells each State at once that the data is going.
		}
	})
	if err != nil {
		return j.end(err)
	}
	if err = j.refill(fill); err != nil {
		j.engine.Log.Warn("cannot load the new data; going back to what is on disk", "error", err)
		j.reloading = ReloadOptions{}
		if again := j.refill((*job).loadDirectory); again != nil {
			j.fail(again)
		}
	}
	return j.end(err)
}

func (j *job) refill(fill func(*job) error) (err error) {
	j.update(func() { j.loaded = false })
	j.exclusive(func(c *engine.Call) {
		if !j.reloading.NoFlush {
			c.Flush(engine.AllDatabases, true)
		}
		err = j.restoreServerState(c, engine.SavedState{})
	})
	if err != nil {
		return err
	}
	j.engine.Keyspace.Reclaimer.Wait()
	return j.load(func() error { return fill(j) })
}
