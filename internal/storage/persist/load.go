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
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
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
	batchKeys     = table.MaxBurst
	maxBatchBytes = 16 << 10
	// Batches that are full wait for a worker, up to this many.
	maxWaitingBatches = 128
	// They are passed on when there are this many, or their bytes, as waking a worker costs about as much as storing one.
	batchesPerWake = 16
	// A larger value gets a batch to itself, or beyond maxLoneBytes is decoded as it is read.
	maxDeferredBytes = 256 << 10
	maxLoneBytes     = 16 << 20
	// loneRoomFactor allows for such a value's copies, and for what it expands to.
	loneRoomFactor = 64
	maxLoadWorkers = 8
	// minKeyBytes is about the least that a key takes in a file, which bounds how many it can claim to have.
	minKeyBytes = 8
	// streamClaimableKeys is that bound for a stream, whose size is not known.
	streamClaimableKeys = 8 << 20
)

// A loader reads an RDB file. It only finds where each key ends, and sorts them into a batch
// for each shard. Workers decode and store a batch at a time, with its shard in their cache.
type loader struct {
	*job
	expired    expiredKeys
	batchBytes int                        // at which one is full; less under a small limit, as each shard has one
	_          [mem.LineBytes]byte        // Workers read what is above for each key, while the reader writes what is below.
	filling    [keyspace.Shards]rdb.Batch // tagged with hashes
	ready      []rdb.Batch                // full, and not yet passed on
	readyBytes int
	dealtBytes int // in filling and ready
	full       chan loadBatch
	spare      chan rdb.Batch
	lone       chan rdb.Batch // has the lone batches that are not on their way, of one for each worker
	nextLone   rdb.Batch
	err        atomic.Pointer[error]
	queued     atomic.Int64 // bytes of the batches that wait for a worker, but for lone ones
	claimable  int64        // keys that the file has room for, and that no table has been sized for
	// wanted is the room below which values are compressed: the file's size, if that alone is too much.
	wanted int64
	// shrinkLarge is set while the reader decodes a large value.
	shrinkLarge func()

	libraries [][]byte
	modules   map[string][]byte
	fields    map[string]string
}

type loadBatch struct {
	rdb.Batch
	isLone bool // It has one large value.
}

// A loadWorker is what one goroutine needs to store batches.
type loadWorker struct {
	*loader
	batch  rdb.BatchReader
	cell   value.Cell
	hashes []uint64
}

// loadRDB adds the contents of an RDB file of at most size bytes, or of unknown size if that is zero.
func (j *job) loadRDB(in *bufio.Reader, size int64, expired expiredKeys) error {
	r, err := rdb.NewReader(in, size)
	if err != nil {
		return err
	}
	l := &loader{job: j, expired: expired, claimable: size / minKeyBytes, fields: map[string]string{}, modules: map[string][]byte{},
		full: make(chan loadBatch, maxWaitingBatches), spare: make(chan rdb.Batch, 2*maxWaitingBatches)}
	l.batchBytes = int(min(j.engine.Memory.QueueBytes()/keyspace.Shards, maxBatchBytes))
	r.Meter(l.admit)
	r.Expect(j.dialect)
	if size > j.engine.Memory.Last().Line(sysmem.Data) {
		l.wanted = size
	}
	if size == 0 {
		l.claimable = streamClaimableKeys
	}
	var running sync.WaitGroup
	l.lone = make(chan rdb.Batch, min(runtime.GOMAXPROCS(0), maxLoadWorkers))
	for range cap(l.lone) {
		l.lone <- rdb.Batch{}
		running.Go((&loadWorker{loader: l}).run)
	}
	l.stopFor(l.read(r))
	for _, b := range l.filling {
		if b.Len() > 0 {
			l.ready = append(l.ready, b)
		}
	}
	l.passOn()
	close(l.full)
	if running.Wait(); l.err.Load() != nil {
		return *l.err.Load()
	}
	j.exclusive(func(c *engine.Call) {
		err = j.restoreServerState(c, engine.SavedState{Fields: l.fields, Libraries: l.libraries, Modules: l.modules})
	})
	return err
}

func (j *job) restoreServerState(c *engine.Call, saved engine.SavedState) error {
	saved.Add, saved.Replace = j.reloading.NoFlush, j.reloading.Merge
	return c.LoadState(&saved)
}

// admit ends a load just before the system would end the process. It goes past the lines
// that commands keep to: data that a server once held must load again if it possibly can.
func (l *loader) admit(bytes int) error {
	const lastPercent = 97
	if l.shrinkLarge != nil {
		l.shrinkLarge()
	}
	bytes += l.dealtBytes + int(l.queued.Load()) // Those will be stored without asking.
	budget := l.engine.Memory
	fits := func() bool {
		r := budget.Measure()
		return r.Occupied+int64(bytes) <= r.Limit/100*lastPercent
	}
	if budget.Room(sysmem.Brief) >= int64(bytes) || fits() {
		return nil
	}
	l.engine.Keyspace.Reclaimer.Wait() // It may still have the data that this replaces.
	budget.MakeRoom(sysmem.Brief, int64(bytes))
	if !fits() {
		return errDataTooLarge
	}
	return nil
}

var errDataTooLarge = errors.New("the data does not fit in the memory that the process may use")

func (l *loader) stopFor(err error) {
	if err != nil {
		l.err.CompareAndSwap(nil, new(rdb.WithoutKey(err))) // It will be logged.
	}
}

func (l *loader) read(r *rdb.Reader) error {
	for dealt, databases := false, l.engine.Keyspace.Databases(); l.err.Load() == nil; {
		record, err := r.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if record.DB >= databases {
			return fmt.Errorf("it uses database %d, and the setting databases is %d", record.DB, databases)
		}
		switch record.Kind {
		case rdb.KindKey:
			dealt = true
			l.deal(r, record)
		case rdb.KindResize:
			l.reserve(record.DB, record.Keys)
		case rdb.KindFunction:
			l.libraries = append(l.libraries, bytes.Clone(record.Data))
		case rdb.KindAux:
			l.fields[string(record.Key)] = string(record.Data)
			if string(record.Key) == HistoryField && !dealt {
				l.expired = keepExpired
			}
		case rdb.KindModuleAux:
			if name := string(record.Key); l.engine.ReadsModule(name) {
				l.modules[name] = bytes.Clone(record.Data)
			} else {
				l.engine.Log.Warn("ignored a module's data outside the keyspace", "module", name)
			}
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
	hash := table.Hash(record.Key)
	id := keyspace.ShardOf(hash)
	b := &l.filling[id]
	before := b.Size()
	if !r.Defer(b, hash, maxDeferredBytes) {
		if dealt := l.dealLarge(r, record, hash); dealt {
			return
		}
		l.inShard(id, func(c *engine.Call) {
			cell := new(value.Cell)
			l.shrinkLarge = func() { l.engine.Compression.ShrinkValue(c, cell, l.wanted) }
			l.count(1, l.store(c, cell, record, hash))
			l.shrinkLarge = nil
		})
		l.engine.Compression.ShrinkKeys(l.ctx, l.wanted)
		return
	}
	l.dealtBytes += b.Size() - before
	if b.Len() == batchKeys || b.Size() >= l.batchBytes {
		l.ready, l.readyBytes = append(l.ready, *b), l.readyBytes+b.Size()
		select {
		case *b = <-l.spare:
		default:
			*b = rdb.NewBatch(min(b.Size(), l.batchBytes) * 5 / 4)
		}
		if len(l.ready) == batchesPerWake || l.readyBytes >= batchesPerWake*l.batchBytes {
			l.passOn()
		}
		l.engine.Compression.ShrinkKeys(l.ctx, l.wanted)
	}
}

func (l *loader) passOn() {
	for _, b := range l.ready {
		for l.queued.Load() > l.engine.Memory.QueueBytes() {
			time.Sleep(100 * time.Microsecond) // Under a small limit, the queue would take the room of the data.
		}
		l.dealtBytes -= b.Size()
		l.queued.Add(int64(b.Size()))
		l.full <- loadBatch{Batch: b}
	}
	clear(l.ready)
	l.ready, l.readyBytes = l.ready[:0], 0
}

// dealLarge gives a large collection to a worker, so that several are built at once, if there are cores and memory to spare.
// Building a string or the like is no more work than handing it over.
func (l *loader) dealLarge(r *rdb.Reader, record *rdb.Record, hash uint64) bool {
	workers, typ := int64(cap(l.lone)), record.Value.Type
	limit := min(l.engine.Memory.Room(sysmem.Data)/(loneRoomFactor*workers), maxLoneBytes)
	if workers == 1 || l.wanted > 0 || limit <= maxDeferredBytes || typ == value.String || rdb.CodecOf(typ).Flat {
		return false
	}
	b := loadBatch{l.nextLone, true}
	r.Reserve(int(limit)) // Only what is used of it takes pages.
	if !r.Defer(&b.Batch, hash, int32(limit)) {
		return false
	}
	l.nextLone = <-l.lone
	l.full <- b
	return true
}

func (l *loader) inShard(id keyspace.ShardID, work func(*engine.Call)) {
	l.engine.System(engine.ShardByShard, func(c *engine.Call) { c.Visit(id, func() { work(c) }) })
}

func (w *loadWorker) run() {
	for b := range w.full {
		if w.hashes = w.batch.Begin(&b.Batch, w.hashes[:0]); w.err.Load() == nil {
			w.inShard(keyspace.ShardOf(w.hashes[0]), w.storeBatch)
		}
		if b.isLone {
			if b.Reset(); w.engine.Memory.Room(sysmem.Data) < loneRoomFactor*maxLoneBytes/4 {
				w.batch, b.Batch = rdb.BatchReader{}, rdb.Batch{} // The reader still points into the value.
			}
			w.lone <- b.Batch
			continue
		}
		w.queued.Add(-int64(b.Size()))
		if b.Size() <= 4*w.batchBytes { // Otherwise every shard could end up with a batch that once held a large value.
			b.Reset()
			select {
			case w.spare <- b.Batch:
			default:
			}
		}
	}
}

func (w *loadWorker) storeBatch(c *engine.Call) {
	record, stored := w.batch.Next(), 0
	part := &w.engine.Keyspace.Database(record.DB)[keyspace.ShardOf(w.hashes[0])] // probably that of every key
	var probes [batchKeys]table.Probe
	for i, hash := range w.hashes {
		probes[i] = part.Probe(hash, new(value.Guess))
	}
	// A new key often finds its bucket full, and needs the next. Many more prefetches at once would be dropped.
	const burst, bucketBytes = 8, mem.LineBytes + 1
	mem.PrefetchEach(probes[:burst], bucketBytes)
	for i, hash := range w.hashes {
		if i%burst == 0 && i+burst < len(w.hashes) {
			mem.PrefetchEach(probes[i+burst:][:burst], bucketBytes)
		}
		stored += w.store(c, &w.cell, record, hash)
		record = w.batch.Next()
	}
	w.count(len(w.hashes), stored)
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
	part := &c.Engine.Keyspace.Database(record.DB)[keyspace.ShardOf(hash)]
	if part.OpenGuessing(cell, record.Key, hash, part.GuessMissing()); cell.Exists() && l.reloading.Merge {
		cell.Delete()
	} else if cell.Exists() {
		l.stopFor(fmt.Errorf("%w: a key occurs twice", rdb.ErrCorrupt))
		return 0
	}
	part.NewAccess = c.Access().Restored(record.IdleSeconds, record.Frequency)
	if l.stopFor(record.Value.Load(cell, record.ExpireAt, now)); !cell.Exists() {
		return 0
	}
	if cell.MayExpire() {
		part.NoteDeadline(hash, cell.Deadline())
	}
	return 1
}
