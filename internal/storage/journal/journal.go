package journal

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A SyncPolicy says when the journal is synced.
type SyncPolicy int32

// The values of appendfsync.
const (
	SyncEverySecond SyncPolicy = iota // by Tick
	SyncAlways                        // before Wait returns
	SyncNever                         // when the operating system likes
)

// TickInterval is how often to call Tick, so that writes are synced within a second.
const TickInterval = 500 * time.Millisecond

const (
	// Writers wait while more than the larger of these is queued for the log, and never for the smaller.
	maxQueuedBytes, harmlessQueuedBytes = 32 << 20, 1 << 20

	fullRetryDelay = 50 * time.Millisecond
)

// A Journal writes a Sequencer's batches to a Log. There is no writer goroutine:
// a connection that needs its record written writes everyone's.
type Journal struct {
	Sequencer
	// QueueLimit, if set before the first use, makes writers wait for a shorter queue than maxQueuedBytes.
	QueueLimit func() int64

	log     *Log
	policy  atomic.Int32
	overdue atomic.Bool
	trailer atomic.Pointer[Trailer]
	tap     atomic.Pointer[Tap]
	_       cacheLinePad

	writes, syncs stage
	abandoned     atomic.Bool
}

// A stage is work that one goroutine at a time does for all who wait for it.
type stage struct {
	done atomic.Uint64 // position

	mu      sync.Mutex
	changed sync.Cond
	running bool
	err     error
}

// reach returns once position is done. If nobody else is at it, it runs work, which says how far it got.
// The first failure is final.
func (s *stage) reach(position uint64, work func() (uint64, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.done.Load() < position {
		switch {
		case s.err != nil:
			return s.err
		case s.running:
			s.changed.Wait()
		default:
			s.running = true
			s.mu.Unlock()
			reached, err := work()
			s.mu.Lock()
			if s.running, s.err = false, err; err == nil {
				s.done.Store(reached)
			}
			s.changed.Broadcast()
		}
	}
	return nil
}

// A Tap sees each batch, in order, once it is the last entry of log. The batch's Data is valid until it returns.
type Tap func(batch Batch, log *Log)

// SetTap sets or, with nil, removes the tap. Call it when every record has been written.
func (j *Journal) SetTap(tap Tap) { j.tap.Store(&tap) }

// New returns a journal that writes to log, and whose positions are beyond after.
// With a nil log it serves only its tap, and offers only Append, Wait, Write and Cut.
func New(log *Log, after uint64) *Journal {
	j := &Journal{log: log}
	j.last.Store(after)
	j.writes.done.Store(after)
	j.syncs.done.Store(after)
	j.writes.changed.L, j.syncs.changed.L = &j.writes.mu, &j.syncs.mu
	return j
}

// Log returns the log that the journal writes to.
func (j *Journal) Log() *Log { return j.log }

// SetPolicy changes when the journal is synced.
func (j *Journal) SetPolicy(policy SyncPolicy) {
	if old := j.policy.Swap(int32(policy)); old != int32(policy) {
		j.log.SetSyncsOften(policy == SyncAlways)
	}
}

// Admit fails if there is no room for a write of about that many bytes, after recorded bytes
// that are about to be appended: the error satisfies vfs.IsFull, or the log has failed.
// Otherwise it says whether the write should wait for the disk to catch up.
func (j *Journal) Admit(recorded, bytes int) (wait bool, err error) {
	queued := j.Queued()
	return j.overdue.Load() || queued > harmlessQueuedBytes && j.isTooLong(queued), j.log.Writable(queued+int64(recorded), int64(bytes))
}

func (j *Journal) isTooLong(queued int64) bool {
	return queued > maxQueuedBytes || j.QueueLimit != nil && queued > j.QueueLimit()
}

// Unsynced reports whether records rely on Tick to sync them.
func (j *Journal) Unsynced() bool {
	return SyncPolicy(j.policy.Load()) == SyncEverySecond && j.Synced() < j.Last()
}

// SetOverdue says whether Tick has fallen so far behind that writers must wait.
func (j *Journal) SetOverdue(overdue bool) { j.overdue.Store(overdue) }

// Syncing reports whether the log is being synced.
func (j *Journal) Syncing() bool {
	j.syncs.mu.Lock()
	defer j.syncs.mu.Unlock()
	return j.syncs.running
}

// Wait returns once the records up to position are as safe as the policy
// demands. After an error, memory is ahead of the disk: no reply may leave.
func (j *Journal) Wait(position uint64) error {
	if SyncPolicy(j.policy.Load()) == SyncAlways {
		return j.Sync(position)
	}
	return j.Write(position)
}

// Holds reports whether Wait would succeed at once.
func (j *Journal) Holds(position uint64) bool {
	if SyncPolicy(j.policy.Load()) == SyncAlways {
		return j.Synced() >= position
	}
	return j.writes.done.Load() >= position
}

// Write returns once the records up to position are in the log.
func (j *Journal) Write(position uint64) error {
	if j.writes.done.Load() >= position {
		return nil
	}
	return j.writes.reach(position, j.writeBatch)
}

// Sync returns once the records up to position would survive a power cut.
func (j *Journal) Sync(position uint64) error {
	if j.Synced() >= position {
		return nil
	}
	return j.syncs.reach(position, func() (uint64, error) {
		// What arrives during a sync is written by the next, with one call.
		if err := j.Write(j.Last()); err != nil {
			return 0, err
		}
		written := j.writes.done.Load()
		return written, j.log.Sync()
	})
}

// Synced returns the position up to which records would survive a power cut.
func (j *Journal) Synced() uint64 { return j.syncs.done.Load() }

func (j *Journal) writeBatch() (uint64, error) {
	batch := j.nextBatch()
	defer j.release()
	if err := j.store(batch); err != nil {
		return 0, err
	}
	j.Stored(batch)
	if tap := j.tap.Load(); tap != nil && *tap != nil {
		(*tap)(batch, j.log)
	}
	return batch.Position, nil
}

func (j *Journal) store(batch Batch) error {
	for j.log != nil {
		err := j.log.Append(Entry{Kind: Effects, DB: batch.DB, Data: batch.Data})
		if !vfs.IsFull(err) || j.log.Err() != nil || j.abandoned.Load() {
			return err
		}
		// Writes that were admitted outgrew the space allocated ahead. They
		// have run and cannot be refused, so their replies wait for room.
		time.Sleep(fullRetryDelay)
	}
	return nil
}

// Tick writes the records that nobody waits for, syncs as the policy says, and looks for room if the disk was full.
func (j *Journal) Tick() error {
	last := j.Last()
	idle := j.Synced() == last
	j.log.Reserve()
	switch {
	case SyncPolicy(j.policy.Load()) == SyncNever:
		return errors.Join(j.Write(last), j.log.Err())
	case idle:
		return j.log.Seal()
	default:
		return j.Sync(last)
	}
}

// Cut writes every record, and returns the point after them. What follows
// opens with a SELECT. The caller keeps all others from appending meanwhile.
func (j *Journal) Cut() (Point, error) {
	if err := j.Write(j.Last()); err != nil {
		return Point{}, err
	}
	if j.Reselect(); j.log == nil {
		return Point{}, nil
	}
	return j.log.End(), nil
}

// Abandon makes writes that wait for room on the disk fail, so that the server can stop.
func (j *Journal) Abandon() { j.abandoned.Store(true) }

// Close writes and syncs every record, and closes the log.
func (j *Journal) Close() error {
	j.Abandon()
	err := j.Sync(j.Last())
	if closeErr := j.log.Close(); err == nil {
		err = closeErr
	}
	return err
}
