package transfer

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// A restoreJob sends each key as a command that may be repeated, so it goes on through failovers and moves of slots.
type restoreJob struct {
	*fleet
	backup   *Backup
	progress Progress

	mu      sync.Mutex
	evicted map[string]int64 // by run id, when the server was first seen
}

// Restore loads the backup into a site. Unless told to replace what is there, it fails with ErrHasData if there is anything.
func (b *Backup) Restore(ctx context.Context, site Site, replace bool, progress Progress) (err error) {
	f, err := openFleet(ctx, site)
	if err != nil {
		return err
	}
	defer f.close()
	limits := &raisedLimits{bytes: b.longest}
	defer func() { err = errors.Join(err, limits.putBack(ctx, site)) }()
	f.prepare = limits.raise
	j := &restoreJob{fleet: f, backup: b, progress: progress, evicted: map[string]int64{}}
	if err := j.checkTarget(ctx, replace); err != nil {
		return err
	}
	if err := j.load(ctx, replace); err != nil {
		return fmt.Errorf("%w\nThe target may hold a part of the backup. Remove the cause, and restore again with --replace", err)
	}
	return nil
}

func (j *restoreJob) checkTarget(ctx context.Context, replace bool) error {
	if b := j.backup; j.kind == Cluster && b.lastDB > 0 {
		return fmt.Errorf("the backup uses database %d, and a cluster has only database 0", b.lastDB)
	}
	return j.everywhere(ctx, func(_ int, c *conn) error {
		h, err := c.holdings()
		switch {
		case err != nil:
			return err
		case h.followsMaster():
			return errors.New("it follows a master, and takes no writes")
		case !h.hasSearch && len(j.backup.search) > 0 && !j.backup.searchHidden:
			return errors.New("it has no search, and the backup has indexes or dictionaries: back up with search-export-definitions no to leave them out")
		case !replace:
			err = h.refuseIfAny()
		}
		return errors.Join(err, c.requireDatabase(j.backup.lastDB), j.checkEvictions(h.info))
	})
}

// checkEvictions fails if a server has evicted keys since it was first seen.
func (j *restoreJob) checkEvictions(fields info) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	id, now := fields["run_id"], fields.number("evicted_keys")
	if before, seen := j.evicted[id]; seen && now > before {
		return fmt.Errorf("it has evicted %d keys meanwhile, as the backup does not fit its maxmemory", now-before)
	}
	j.evicted[id] = now
	return nil
}

func (j *restoreJob) load(ctx context.Context, replace bool) error {
	j.progress.Begin("Restoring")
	j.progress.Expect(j.backup.bytes)
	if replace {
		if err := j.persevere(ctx, func() error { return j.erase(ctx) }); err != nil {
			return err
		}
	}
	err := j.everywhere(ctx, func(_ int, c *conn) (err error) {
		for _, library := range j.backup.libraries {
			if err == nil {
				_, err = c.Do("FUNCTION", "LOAD", "REPLACE", library)
			}
		}
		return err
	})
	if err == nil {
		j.close() // The connections would be idle for long.
		err = j.loadKeys(ctx)
	}
	if err != nil {
		return err
	}
	return j.everywhere(ctx, func(_ int, c *conn) error { return j.finish(c) })
}

// erase fails if slots have moved meanwhile, as their keys may have gone to a group that had been emptied.
func (j *restoreJob) erase(ctx context.Context) error {
	if err := j.onEach(ctx, func(_ int, c *conn) error { return c.erase() }); err != nil {
		return err
	}
	now, err := j.discover(ctx, j.deployment)
	if err == nil && !now.sameSlots(j.deployment) {
		return errSlotsMove
	}
	return err
}

func (j *restoreJob) finish(c *conn) error {
	if _, err := c.Do("SELECT", "0"); err != nil {
		return err
	}
	h, err := c.holdings()
	for _, command := range j.backup.search {
		if err == nil && h.hasSearch {
			_, err = c.Do(command...)
		}
	}
	if err != nil {
		return err
	}
	return j.checkEvictions(h.info)
}
