package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// The groups of a cluster take their snapshots at different moments, so a slot that moves may be in two of them,
// in part, or in none. Each snapshot says which slots its group served at its cut. The first to have served a slot
// supplies it, and its keys are taken out of the others. The owners of slots that nobody supplied are asked again.

var (
	errBehind     = passing{errors.New("the member cannot reach a leader, so it may lack acknowledged writes; --rdb saves what it has")}
	errSlotsMove  = passing{errors.New("some slots were between two groups")}
	errResharding = errors.New("the cluster is being resharded, which only Redstart can back up")
	errHeaderRead = errors.New("the header has been read")
)

type backupJob struct {
	*fleet
	dir      string
	progress Progress

	mu       sync.Mutex
	missing  slot.Set
	manifest Manifest
	made     []string // paths
}

// TakeBackup saves a site's data in a directory that is new or empty. After an error it leaves nothing there.
func TakeBackup(ctx context.Context, site Site, dir string, progress Progress) (*Manifest, error) {
	f, err := openFleet(ctx, site)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if names, err := os.ReadDir(dir); err != nil {
		return nil, err
	} else if len(names) > 0 {
		return nil, fmt.Errorf("%s is not empty: give each backup a directory of its own", dir)
	}
	j := &backupJob{fleet: f, dir: dir, progress: progress, missing: slot.All(),
		manifest: Manifest{Format: manifestFormat, Kind: f.kind, Started: time.Now().UTC().Truncate(time.Second)}}
	if err := j.run(ctx); err != nil {
		for _, path := range j.made {
			_ = os.Remove(path) // Without a manifest it counts for nothing.
		}
		return nil, err
	}
	return &j.manifest, nil
}

func (j *backupJob) run(ctx context.Context) error {
	j.progress.Begin("Copying")
	entered := make(chan error, 1) // The directory's own name is synced while the servers are at work.
	go func() { entered <- vfs.OS.SyncDir(filepath.Dir(filepath.Clean(j.dir))) }()
	if err := cmp.Or(j.persevere(ctx, func() error { return j.copyMissing(ctx) }), <-entered); err != nil {
		return err
	}
	j.progress.Begin("Verifying")
	for i := range j.manifest.Files {
		if err := j.finish(ctx, &j.manifest.Files[i]); err != nil {
			return err
		}
	}
	return j.manifest.write(j.dir)
}

func (j *backupJob) copyMissing(ctx context.Context) error {
	missing := j.missing
	err := inParallel(len(j.shards), func(i int) error {
		s := j.shards[i]
		if s.slots.And(missing).IsEmpty() {
			return nil
		}
		if j.kind == Group { // The user may have chosen a follower, to spare the leader.
			s.addresses = append([]string{j.Address}, s.addresses...)
		}
		return j.copyShard(ctx, s)
	})
	if err == nil && !j.missing.IsEmpty() {
		return errSlotsMove
	}
	return err
}

// copyShard takes a snapshot from the first of a shard's servers that can be reached.
func (j *backupJob) copyShard(ctx context.Context, s shard) (first error) {
	for i, address := range s.addresses {
		c, err := j.connect(ctx, address)
		if err == nil {
			defer c.close()
			if err := j.copyFrom(ctx, c, address, s.slots, i == 0); err != nil {
				return fmt.Errorf("%s: %w", address, err)
			}
			return nil
		} else if first == nil {
			first = err
		}
	}
	return first
}

func (j *backupJob) copyFrom(ctx context.Context, c *conn, address string, listed slot.Set, isLeader bool) error {
	fields, err := c.info()
	_, inGroup := fields["group_id"]
	if err != nil {
		return err
	} else if !inGroup && !isLeader {
		return passing{errors.New("its master is down")}
	}
	if fields["redstart_version"] == "" { // Redis would otherwise write its dump file. Redstart then gives the size.
		_, _ = c.Do("REPLCONF", "capa", "eof") // A server that refuses these sends a snapshot all the same.
		_, _ = c.Do("REPLCONF", "version", rdb.ValkeyRelease)
	}
	_, _ = c.Do("REPLCONF", "rdb-only", "1")
	path := j.newPath()
	err = vfs.Publish(vfs.OS, path, func(w io.Writer) error {
		return ReceiveSnapshot(c.Conn, io.MultiWriter(w, meter{j.progress}), j.progress.Expect)
	})
	if err != nil {
		return err
	}
	served, err := servedAtCut(ctx, path, j.kind == Cluster && inGroup, listed)
	if err == nil && j.kind == Cluster && !inGroup {
		err = j.confirmSlots(ctx, address)
	}
	if err != nil || !j.claim(path, address, served) {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (j *backupJob) newPath() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	name := "dump.rdb"
	if j.kind == Cluster {
		name = fmt.Sprintf("part-%d.rdb", len(j.made)+1)
	}
	j.made = append(j.made, filepath.Join(j.dir, name))
	return filepath.Join(j.dir, name)
}

// claim lets a file supply those of its slots that no other does, and reports whether there are any.
func (j *backupJob) claim(path, source string, served slot.Set) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	slots := served.And(j.missing)
	if slots.IsEmpty() {
		return false
	}
	j.missing = j.missing.Without(slots)
	j.manifest.Files = append(j.manifest.Files, File{Name: filepath.Base(path), Source: source, Slots: slots.String()})
	return true
}

// confirmSlots is for Redis Cluster, whose snapshots do not say which slots they are for.
func (j *backupJob) confirmSlots(ctx context.Context, address string) error {
	now, err := Site{address, j.Dial}.discover(ctx, nil)
	if err == nil && (now.migrating || !now.sameSlots(j.deployment)) {
		return errResharding
	}
	return err
}

// servedAtCut reads a snapshot's first fields. With hasMap they say what the group served, and otherwise it is what was listed.
func servedAtCut(ctx context.Context, path string, hasMap bool, listed slot.Set) (slot.Set, error) {
	var state struct {
		Group string
		Map   *slotmap.Map
		Held  uint64
	}
	err := readFile(ctx, path, io.Discard, func(_ *rdb.Reader, record *rdb.Record) error {
		switch {
		case record.Kind != rdb.KindAux:
			return errHeaderRead
		case string(record.Key) == rdb.BehindField:
			return errBehind
		case string(record.Key) == rdb.SlotsField && hasMap:
			return json.Unmarshal(record.Data, &state)
		}
		return nil
	})
	switch {
	case err != nil && err != errHeaderRead:
		return slot.Set{}, err
	case !hasMap:
		return listed, nil
	case state.Map == nil:
		return slot.Set{}, nil
	}
	served := slot.SetOf(state.Map.Owners.Of(state.Group)...)
	if state.Map.Moving(state.Held) { // The other side may be serving them already.
		served = served.Without(slot.SetOf(state.Map.Move.Range))
	}
	return served, nil
}

// finish reads a file back, takes out the keys that it does not supply, and completes its entry in the manifest.
func (j *backupJob) finish(ctx context.Context, f *File) error {
	path := filepath.Join(j.dir, f.Name)
	slots, _ := slot.ParseSet(f.Slots)
	for filtered := false; ; filtered = true {
		size, err := sizeOf(path)
		if err != nil {
			return err
		}
		j.progress.Expect(size)
		c, err := inspect(ctx, path, j.progress)
		if err != nil || filtered || c.slots.Without(slots).IsEmpty() {
			f.Keys, f.Bytes, f.SHA256 = c.keys, c.bytes, c.sha256
			return err
		}
		if err := vfs.Publish(vfs.OS, path, func(w io.Writer) error { return filterFile(ctx, w, path, &slots) }); err != nil {
			return err
		}
	}
}

// filterFile copies a cluster's file, which has only database 0, with the keys of some slots.
func filterFile(ctx context.Context, w io.Writer, path string, slots *slot.Set) error {
	var version rdb.Version
	var digest rdb.Digest
	body := rdb.AppendSelect(nil, 0)
	flush := func() error {
		digest.Add(body)
		_, err := w.Write(body)
		body = body[:0]
		return err
	}
	err := readFile(ctx, path, io.Discard, func(r *rdb.Reader, record *rdb.Record) error {
		if version == 0 {
			if version = r.Version(); version == rdb.ValkeyVersion {
				return errResharding
			}
			if _, err := w.Write(rdb.AppendHeader(nil, version)); err != nil {
				return err
			}
		}
		switch {
		case record.Kind == rdb.KindAux:
			body = rdb.AppendAux(body, string(record.Key), string(record.Data))
		case record.Kind == rdb.KindFunction:
			body = rdb.AppendFunction(body, record.Data)
		case record.Kind == rdb.KindModuleAux:
			body = rdb.AppendModuleAux(body, string(record.Key), record.Data, record.Hidden)
		case record.Kind == rdb.KindKey && record.DB != 0:
			return errors.New("a cluster with keys outside database 0 cannot be backed up while it has keys of other slots")
		case record.Kind == rdb.KindKey && slots.Has(slot.Of(record.Key)):
			key, err := r.Raw()
			if err != nil {
				return damaged(path, err)
			}
			body = key.AppendRecord(body)
		}
		if len(body) < readBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		_, err = w.Write(rdb.AppendTrailer(nil, version, digest))
	}
	return err
}
