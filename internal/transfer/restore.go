package transfer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A batch is sent whole before its replies are read, so those must fit into the socket's buffer.
const (
	batchBytes = 4 << 20
	batchKeys  = 4096
)

// A restoreJob sends each key as a RESTORE that may be repeated, so it goes on through failovers and moves of slots.
type restoreJob struct {
	*fleet
	backup   *Backup
	progress Progress

	commands []byte
	batch    []queued

	mu      sync.Mutex
	evicted map[string]int64 // by run id, when the server was first seen
}

// queued is one key's command.
type queued struct {
	slot, db   int
	typ        value.Type
	start, end int
	done       bool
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
	for _, path := range j.backup.paths {
		if err == nil {
			err = j.loadFile(ctx, path)
		}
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

func (j *restoreJob) loadFile(ctx context.Context, path string) error {
	err := readFile(ctx, path, meter{j.progress}, func(r *rdb.Reader, record *rdb.Record) error {
		if record.Kind != rdb.KindKey {
			return nil
		}
		key, err := r.Raw()
		if err != nil {
			return damaged(path, err)
		}
		start := len(j.commands)
		j.commands = key.AppendRestore(j.commands)
		j.batch = append(j.batch, queued{slot: slot.Of(key.Key), db: key.DB, typ: key.Value.Type, start: start, end: len(j.commands)})
		if len(j.commands) < batchBytes && len(j.batch) < batchKeys {
			return nil
		}
		return j.flush(ctx)
	})
	if err != nil {
		return err
	}
	return j.flush(ctx)
}

func (j *restoreJob) flush(ctx context.Context) error {
	err := j.everywhere(ctx, func(i int, c *conn) error {
		var own []*queued
		for k := range j.batch {
			if q := &j.batch[k]; j.shards[i].slots.Has(q.slot) && !q.done {
				own = append(own, q)
			}
		}
		return j.send(c, own)
	})
	j.commands, j.batch = j.commands[:0], j.batch[:0]
	return err
}

// send marks the keys that the server has taken, and returns the gravest refusal.
func (j *restoreJob) send(c *conn, keys []*queued) error {
	selects := func(i int) bool { return j.kind != Cluster && (i == 0 || keys[i].db != keys[i-1].db) }
	out := bufio.NewWriterSize(c, readBytes) // Its first error sticks.
	for i, q := range keys {
		if selects(i) {
			_, _ = out.Write(resp.AppendCommand(nil, "SELECT", strconv.Itoa(q.db)))
		}
		_, _ = out.Write(j.commands[q.start:q.end])
	}
	if err := out.Flush(); err != nil {
		return err
	}
	var refusal error
	for i, q := range keys {
		if selects(i) {
			if reply, err := c.Receive(); err != nil || reply.Kind == client.Error {
				return cmp.Or(err, reply.Err())
			}
		}
		reply, err := c.Receive()
		switch q.done = err == nil && reply.Kind != client.Error; {
		case err != nil:
			return cmp.Or(refusal, err)
		case !q.done && (refusal == nil || mayPass(refusal)):
			text, _, _ := strings.Cut(reply.Text, ", with args beginning with")
			refusal = fmt.Errorf("it refuses a key of type %v: %w", q.typ, client.ReplyError(text))
		}
	}
	return refusal
}
