package persist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/rdb"
	"github.com/redstartdb/redstart/internal/rdb/rdbvalue"
	"github.com/redstartdb/redstart/internal/table"
	"github.com/redstartdb/redstart/internal/value"
)

// expiredKeys says what a load does with what is past its expiry. Commands that
// are replayed afterwards ran while it was there, and so need it kept.
type expiredKeys bool

const (
	keepExpired expiredKeys = true
	dropExpired expiredKeys = false
)

// HistoryField names the replication history that a snapshot is part of. Commands may
// follow such a snapshot, so its keys are loaded even if they have expired.
const HistoryField = "repl-id"

const (
	batchKeys  = table.MaxBurst
	batchBytes = 16 << 10
	// Batches that are full wait for a worker, up to this many.
	maxWaitingBatches = 32
	// A larger value is decoded as it is read, rather than held in a batch.
	maxDeferredBytes = 1 << 20
	maxLoadWorkers   = 8
	// minKeyBytes is about the least that a key takes in a file, which bounds how many it can claim to have.
	minKeyBytes = 8
	// streamClaimableKeys is that bound for a stream, whose size is not known.
	streamClaimableKeys = 8 << 20
)

// A loader reads an RDB file. It only finds where each key ends, and sorts them into a batch
// for each shard. Workers decode and store a batch at a time, with its shard in their cache.
type loader struct {
	*job
	expired   expiredKeys
	filling   [keyspace.Shards]*loadBatch
	full      chan *loadBatch
	spare     sync.Pool
	err       atomic.Pointer[error]
	claimable int64 // keys that the file has room for, and that no table has been sized for

	dealt     bool // whether any key has been read
	libraries [][]byte
	fields    map[string]string
}

type loadBatch struct {
	rdb.Batch
	hashes [batchKeys]uint64
	db     int // of its last key, and probably of all
}

// loadRDB adds the contents of an RDB file of at most size bytes, or of unknown size if that is zero.
func (j *job) loadRDB(in *bufio.Reader, size int64, expired expiredKeys) error {
	r, err := rdb.NewReader(in, size)
	if err != nil {
		return err
	}
	l := &loader{job: j, expired: expired, claimable: size / minKeyBytes, fields: map[string]string{},
		full: make(chan *loadBatch, maxWaitingBatches), spare: sync.Pool{New: func() any { return new(loadBatch) }}}
	if size == 0 {
		l.claimable = streamClaimableKeys
	}
	var running sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxLoadWorkers) {
		running.Go(l.work)
	}
	l.stopFor(l.read(r))
	for _, b := range l.filling {
		if b != nil && b.Len() > 0 {
			l.full <- b
		}
	}
	close(l.full)
	if running.Wait(); l.err.Load() != nil {
		return *l.err.Load()
	}
	j.exclusive(func(c *engine.Call) { err = j.restoreServerState(c, l.libraries, l.fields) })
	return err
}

func (j *job) restoreServerState(c *engine.Call, libraries [][]byte, fields map[string]string) (err error) {
	if j.reloading.NoFlush {
		err = j.engine.Functions.AddLibraries(libraries, j.reloading.Merge)
	} else {
		err = j.engine.Functions.SetLibraries(libraries)
	}
	for _, x := range j.extensions {
		err = errors.Join(err, x.Load(c, fields))
	}
	return err
}

func (l *loader) stopFor(err error) {
	if err != nil {
		l.err.CompareAndSwap(nil, new(err))
	}
}

func (l *loader) read(r *rdb.Reader) error {
	for l.err.Load() == nil {
		record, err := r.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if databases := l.engine.Keyspace.Databases(); record.DB >= databases {
			return fmt.Errorf("it uses database %d, and the setting databases is %d", record.DB, databases)
		}
		switch record.Kind {
		case rdb.KindKey:
			l.deal(r, record)
		case rdb.KindResize:
			l.reserve(record.DB, record.Keys)
		case rdb.KindFunction:
			l.libraries = append(l.libraries, bytes.Clone(record.Data))
		case rdb.KindAux:
			l.fields[string(record.Key)] = string(record.Data)
			if string(record.Key) == HistoryField && !l.dealt {
				l.expired = keepExpired
			}
		case rdb.KindModuleAux:
			l.engine.Log.Warn("ignored a module's data outside the keyspace", "module", string(record.Key))
		}
	}
	return nil
}

// reserve sizes a database's tables for the keys that the file announces.
func (l *loader) reserve(db, keys int) {
	keys = int(min(int64(keys), l.claimable))
	l.claimable -= int64(keys)
	if each := keys / keyspace.Shards; each > 0 {
		each += 2 * int(math.Sqrt(float64(each))) // Shards differ by chance.
		l.engine.System(engine.ShardByShard, func(c *engine.Call) {
			c.VisitAll(func(id keyspace.ShardID) { l.engine.Keyspace.Database(db)[id].Reserve(each) })
		})
	}
}

func (l *loader) deal(r *rdb.Reader, record *rdb.Record) {
	l.dealt = true
	hash := table.Hash(record.Key)
	id := keyspace.ShardOf(hash)
	if l.filling[id] == nil {
		l.filling[id] = l.spare.Get().(*loadBatch)
	}
	b := l.filling[id]
	if !r.Defer(&b.Batch, maxDeferredBytes) {
		l.inShard(id, func(c *engine.Call) { l.count(1, l.store(c, new(value.Cell), record, hash)) })
		return
	}
	if b.hashes[b.Len()-1], b.db = hash, record.DB; b.Len() == batchKeys || b.Size() >= batchBytes {
		l.full <- b
		l.filling[id] = nil
	}
}

func (l *loader) inShard(id keyspace.ShardID, work func(*engine.Call)) {
	l.engine.System(engine.ShardByShard, func(c *engine.Call) { c.Visit(id, func() { work(c) }) })
}

func (l *loader) work() {
	var cell value.Cell
	for b := range l.full {
		if l.err.Load() == nil {
			l.inShard(keyspace.ShardOf(b.hashes[0]), func(c *engine.Call) { l.storeBatch(c, &cell, b) })
		}
		// Otherwise every shard could end up with a batch that once held a large value.
		if b.Size() <= 4*batchBytes {
			b.Reset()
			l.spare.Put(b)
		}
	}
}

func (l *loader) storeBatch(c *engine.Call, cell *value.Cell, b *loadBatch) {
	hashes, stored := b.hashes[:b.Len()], 0
	part := &l.engine.Keyspace.Database(b.db)[keyspace.ShardOf(hashes[0])]
	var probes [batchKeys]table.Probe
	for i, hash := range hashes {
		probes[i] = part.Probe(hash, new(value.Guess))
	}
	const burst = 8
	mem.PrefetchEach(probes[:burst], mem.LineBytes+1) // A new key often finds its bucket full.
	for i, hash := range hashes {
		if i%burst == 0 && i+burst < len(hashes) {
			mem.PrefetchEach(probes[i+burst:][:burst], mem.LineBytes+1)
		}
		stored += l.store(c, cell, b.Next(), hash)
	}
	l.count(b.Len(), stored)
}

func (l *loader) count(keys, stored int) {
	l.progress.keys.Add(int64(stored))
	l.progress.expired.Add(int64(keys - stored))
}

// store adds a key to a shard that is owned, and returns 1, or 0 if nothing of it is left.
func (l *loader) store(c *engine.Call, cell *value.Cell, record *rdb.Record, hash uint64) int {
	now := c.Now
	if l.expired == keepExpired {
		now = 0
	}
	if record.ExpireAt != 0 && record.ExpireAt < now {
		return 0
	}
	part := &l.engine.Keyspace.Database(record.DB)[keyspace.ShardOf(hash)]
	if part.Open(cell, record.Key, hash); cell.Exists() && l.reloading.Merge {
		cell.Delete()
	} else if cell.Exists() {
		l.stopFor(fmt.Errorf("%w: key %q occurs twice", rdb.ErrCorrupt, engine.Quotable(record.Key)))
		return 0
	}
	part.NewAccess = accessOf(c.Access(), &record.Meta)
	if l.stopFor(rdbvalue.Load(cell, &record.Value, record.ExpireAt, now)); !cell.Exists() {
		return 0
	}
	if cell.MayExpire() {
		part.NoteDeadline(hash, engine.Deadline(cell))
	}
	return 1
}

func accessOf(clock *keyspace.AccessClock, meta *rdb.Meta) uint32 {
	switch {
	case clock.Frequency && meta.Frequency >= 0:
		return clock.WithFrequency(uint8(meta.Frequency))
	case !clock.Frequency && meta.IdleSeconds >= 0:
		return clock.WithIdle(meta.IdleSeconds)
	}
	return clock.Initial()
}
