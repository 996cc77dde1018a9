package journal

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
)

// Everything, as Append's after, orders a record after all that came before it
// and before all that follow. It is for callers that hold the whole keyspace.
const Everything = math.MaxUint64

const (
	laneCount = 64 // the bits of Sequencer.busy
	// A lane gives up a buffer larger than this once it is drained.
	laneKeepBytes = 128 << 10
	// countStepBytes is how much a lane gathers before it touches the shared count.
	countStepBytes = 12 << 10
)

// cacheLinePad keeps neighbouring fields from sharing a cache line, or a prefetched pair of lines.
type cacheLinePad [128]byte

// A Sequencer puts concurrent records in one order. Its zero value is ready.
//
// Taking a position from a shared counter for each record would move a cache
// line between cores for each command, which costs about as much as the command.
// So a lane takes one position for a whole run of records, and starts a new run
// only when a record must follow one with a later position. Runs in position
// order then keep the order of every lane and of every shard, which is all that
// replay can tell. Batches end between runs, so no record precedes one it follows.
type Sequencer struct {
	// floor is the lowest position whose run may still grow. It is read for every record and seldom written.
	floor atomic.Uint64
	// queued is the bytes that are not stored yet. Each lane adds its own in steps of countStepBytes.
	queued atomic.Int64
	_      cacheLinePad
	last   atomic.Uint64 // the latest position taken
	busy   atomic.Uint64 // lanes that hold runs, or are about to
	_      cacheLinePad
	lanes  [laneCount]lane

	// The rest belongs to the caller of Drain.
	drained [laneCount]runs
	taken   uint64 // the lanes that drained has runs of
	order   []run
	merged  []byte // borrowed, for a batch that is lent
	db      int    // selected at the end of the last batch
	dbKnown bool   // whether readers can be relied on to know that
}

type lane struct {
	mu sync.Mutex
	runs
	lastBytes int // of data, when it was last drained
	_         cacheLinePad
}

// grow makes room for n more bytes. If a buffer is spare that would have held the last batch, this one need not move again.
func (l *lane) grow(n int) {
	if len(l.data) == 0 && n < l.lastBytes {
		if spare := mem.BorrowSpare(l.lastBytes); spare != nil {
			mem.Return(l.data)
			l.data = spare
		}
	}
	l.data = bulk.Grow(l.data, n)
}

type runs struct {
	data    []byte
	list    []run
	counted int // of data, in Sequencer.queued
}

// A run is consecutive records of one lane.
type run struct {
	position   uint64
	start, end int // in the lane's data
	lane       int
	db, endDB  int
}

// Append adds one atomic record, and returns its position. The effects are RESP
// commands that start in database db and leave endDB selected; they are copied.
//
// The record follows earlier ones of its lane, and those at or before position after.
// So the caller holds the locks of the shards that the effects read or write,
// passes the latest position of those shards, and stores the result in each.
// Any lane is correct, provided a connection keeps to one.
func (s *Sequencer) Append(laneID int, after uint64, db, endDB int, effects []byte) uint64 {
	laneID &= laneCount - 1
	l := &s.lanes[laneID]
	l.mu.Lock()
	n := len(l.list)
	if n == 0 {
		s.busy.Or(1 << laneID) // Before taking a position, so that Drain cannot miss it.
	}
	if n == 0 || l.list[n-1].position < max(after, s.floor.Load()) || l.list[n-1].endDB != db {
		l.list = append(l.list, run{position: s.last.Add(1), start: len(l.data), lane: laneID, db: db})
		n++
	}
	if len(effects) > cap(l.data)-len(l.data) {
		l.grow(len(effects))
	}
	l.data = bulk.Append(l.data, effects)
	r := &l.list[n-1]
	r.end, r.endDB = len(l.data), endDB
	position := r.position
	if r.end-l.counted >= countStepBytes {
		s.queued.Add(int64(r.end - l.counted))
		l.counted = r.end
	}
	l.mu.Unlock()
	if after == Everything {
		s.raiseFloor(position)
	}
	return position
}

// Last returns a position at or after that of every record appended so far.
func (s *Sequencer) Last() uint64 { return s.last.Load() }

// Queued returns about how many bytes have been appended, and not been reported as Stored.
func (s *Sequencer) Queued() int64 { return s.queued.Load() }

// Stored says that a batch is no longer waiting for the disk, or is counted elsewhere.
func (s *Sequencer) Stored(batch Batch) {
	if batch.counted > 0 {
		s.queued.Add(-batch.counted)
	}
}

// StartAfter makes an unused Sequencer's positions lie beyond a given one.
func (s *Sequencer) StartAfter(position uint64) {
	s.last.Store(position)
	s.floor.Store(position + 1)
}

// Advance takes a position that has no record, after that of every record so far.
func (s *Sequencer) Advance() uint64 { return s.last.Add(1) }

// Upcoming returns a position that no finished Drain has covered, and that the next
// covers if Advance comes first. Unlike Advance, it moves no cache line between cores.
func (s *Sequencer) Upcoming() uint64 { return s.floor.Load() }

func (s *Sequencer) raiseFloor(to uint64) {
	for floor := s.floor.Load(); floor < to && !s.floor.CompareAndSwap(floor, to); {
		floor = s.floor.Load()
	}
}

// A Batch is the records up to a position, in order.
type Batch struct {
	Position uint64
	DB       int // selected where Data starts
	Data     []byte
	counted  int64 // in Sequencer.queued
}

// Drain removes the records appended so far, and merges them into buf[:0] with
// a SELECT wherever the database changes. Calls must not overlap.
func (s *Sequencer) Drain(buf []byte) Batch {
	batch := s.collect()
	batch.Data = s.merge(slices.Grow(buf[:0], s.mergedBytes()))
	s.release()
	return batch
}

// lend is Drain, with Data that is valid until release. As one lane usually has all of it, it is seldom copied.
func (s *Sequencer) lend() Batch {
	batch := s.collect()
	if s.needsMerging() {
		s.merged = s.merge(mem.Borrow(s.mergedBytes()))
		batch.Data = s.merged
	} else if n := len(s.order); n > 0 {
		last := s.order[n-1]
		batch.Data, s.db = s.drained[last.lane].data[:last.end], last.endDB
	}
	return batch
}

// collect takes the runs of the next batch from the lanes, and puts them in order.
func (s *Sequencer) collect() Batch {
	batch := Batch{Position: s.last.Load(), DB: s.db}
	s.raiseFloor(batch.Position + 1)
	s.taken, s.order = s.busy.Swap(0), s.order[:0]
	for rest := s.taken; rest != 0; rest &= rest - 1 {
		laneID := bits.TrailingZeros64(rest)
		s.order = append(s.order, s.take(laneID, batch.Position)...)
		batch.counted += int64(s.drained[laneID].counted)
	}
	slices.SortFunc(s.order, func(a, b run) int { return cmp.Compare(a.position, b.position) })
	return batch
}

// needsMerging reports whether the batch is more than the start of one lane's data.
func (s *Sequencer) needsMerging() bool {
	db := s.db
	for _, r := range s.order {
		if r.lane != s.order[0].lane || r.db != db || !s.dbKnown {
			return true
		}
		db = r.endDB
	}
	return false
}

// mergedBytes is what merge appends, unless the database changes often.
func (s *Sequencer) mergedBytes() (bytes int) {
	const selectBytes = 32
	for _, r := range s.order {
		bytes += r.end - r.start
	}
	if bytes > 0 {
		bytes += selectBytes
	}
	return bytes
}

func (s *Sequencer) merge(buf []byte) []byte {
	for _, r := range s.order {
		if r.db != s.db || !s.dbKnown {
			buf = appendSelect(buf, r.db)
		}
		buf = bulk.Append(buf, s.drained[r.lane].data[r.start:r.end])
		s.db, s.dbKnown = r.endDB, true
	}
	return buf
}

// release gives up the large buffers of the last batch, so that idle lanes hold little.
func (s *Sequencer) release() {
	mem.Return(s.merged)
	s.merged = nil
	for rest := s.taken; rest != 0; rest &= rest - 1 {
		if d := &s.drained[bits.TrailingZeros64(rest)]; cap(d.data) > laneKeepBytes {
			mem.Return(d.data)
			*d = runs{}
		}
	}
}

// Reselect makes the next batch open with a SELECT, for readers that start there.
// It must not overlap Drain.
func (s *Sequencer) Reselect() { s.dbKnown = false }

// take moves a lane's runs up to a position into s.drained, and returns them.
func (s *Sequencer) take(laneID int, position uint64) []run {
	l, taken := &s.lanes[laneID], &s.drained[laneID]
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs, *taken = runs{data: taken.data[:0], list: taken.list[:0]}, l.runs
	l.lastBytes = len(taken.data)
	n := len(taken.list)
	for n > 0 && taken.list[n-1].position > position {
		n--
	}
	for _, r := range taken.list[n:] { // These began after Drain did.
		start := len(l.data)
		l.data = bulk.Extend(l.data, taken.data[r.start:r.end])
		r.start, r.end = start, len(l.data)
		l.list = append(l.list, r)
		s.busy.Or(1 << laneID)
	}
	return taken.list[:n]
}

func appendSelect(b []byte, db int) []byte {
	var scratch [20]byte
	digits := strconv.AppendInt(scratch[:0], int64(db), 10)
	b = append(b, "*2\r\n$6\r\nSELECT\r\n$"...)
	b = strconv.AppendInt(b, int64(len(digits)), 10)
	b = append(b, "\r\n"...)
	return append(append(b, digits...), "\r\n"...)
}
