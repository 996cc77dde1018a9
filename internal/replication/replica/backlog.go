package replica

import (
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

const (
	chunkBytes     = 16 << 10
	maxSpareChunks = 64
	maxMarks       = 1024
	// trimBytes is how much of a large batch is added before older chunks are freed.
	trimBytes = maxSpareChunks * chunkBytes
)

// A backlog holds the end of the stream in memory: repl-backlog-size of it, and
// whatever a cursor has yet to read and the journal's files do not hold, as far as memory allows.
type backlog struct {
	settings *config.Store
	memory   *sysmem.Budget

	keptReaders atomic.Int32
	briefReader sync.Mutex // is held by a cursor that reads the journal without keeping a reader

	mu         sync.Mutex
	chunks     [][]byte // all but the last are full
	spare      [][]byte
	start, end int64
	disk       archive
	cursors    []*cursor
	marks      []mark // of the latest batches
}

// An archive is a log whose newer part is the stream.
type archive struct {
	log   *journal.Log
	from  int64 // the first offset in the stream that it may hold
	shift int64 // what to add to an offset in the stream to get one in the log
}

func (a archive) holds(offset int64) bool { return a.log != nil && offset >= a.from }

// A mark says that the journal's records up to a position end at an offset.
type mark struct {
	position uint64
	offset   int64
}

// End is the offset after the last byte.
func (b *backlog) End() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.end
}

// span returns the offsets that memory holds.
func (b *backlog) span() (start, end int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.start, b.end
}

// reset empties the backlog, and makes it go on from an offset.
func (b *backlog) reset(offset int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setArchive(archive{})
	for _, c := range b.cursors {
		c.fail(errNewHistory)
	}
	b.chunks, b.spare, b.cursors, b.marks, b.start, b.end = nil, nil, nil, nil, offset, offset
}

// beginTap says that the journal's records after a position will be tapped.
func (b *backlog) beginTap(position uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setArchive(archive{})
	b.marks = append(b.marks[:0], mark{position, b.end})
}

// tap is the journal.Tap of a master.
func (b *backlog) tap(batch journal.Batch, log *journal.Log) {
	b.mu.Lock()
	defer b.mu.Unlock()
	end := b.end + int64(len(batch.Data))
	if log == nil {
		b.setArchive(archive{})
	} else if log != b.disk.log {
		b.setArchive(archive{log, b.end, int64(log.End().Offset) - end})
	}
	if len(b.marks) == 2*maxMarks {
		b.marks = slices.Delete(b.marks, 0, maxMarks)
	}
	b.marks = append(b.marks, mark{batch.Position, end})
	b.add(batch.Data)
}

// relay adds bytes that a replica has applied.
func (b *backlog) relay(data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setArchive(archive{})
	b.add(data)
}

// offsetOf returns an offset that includes the records up to a position, and reports false if those are yet to be tapped.
func (b *backlog) offsetOf(position uint64) (_ int64, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if position == 0 {
		return 0, true
	}
	if i := sort.Search(len(b.marks), func(i int) bool { return b.marks[i].position >= position }); i < len(b.marks) {
		return b.marks[i].offset, true
	}
	return 0, false
}

func (b *backlog) setArchive(a archive) {
	if b.disk.log == a.log {
		return
	}
	if b.disk.log != nil {
		b.disk.log.KeepFrom(math.MaxUint64)
	}
	b.disk = a
	b.dropCursors(func(c *cursor) error {
		if c.offset < b.start {
			return errJournalGone
		}
		return nil
	})
}

// dropCursors fails those that judge finds fault with, and pins what the others need.
func (b *backlog) dropCursors(judge func(*cursor) error) {
	b.cursors = slices.DeleteFunc(b.cursors, func(c *cursor) bool {
		err := judge(c)
		if err != nil {
			c.fail(err)
		}
		return err != nil
	})
	b.pin()
}

// pin keeps compaction from removing what a cursor has yet to read.
func (b *backlog) pin() {
	if b.disk.log == nil {
		return
	}
	from := uint64(math.MaxUint64)
	for _, c := range b.cursors {
		from = min(from, uint64(max(c.offset, b.disk.from)+b.disk.shift))
	}
	b.disk.log.KeepFrom(from)
}

func (b *backlog) add(data []byte) {
	for piece := range slices.Chunk(data, trimBytes) {
		b.append(piece)
		b.trim(int64(len(piece)))
	}
	for _, c := range b.cursors {
		signal(c.grown)
	}
}

func (b *backlog) append(data []byte) {
	b.end += int64(len(data))
	for len(data) > 0 {
		if n := len(b.chunks); n == 0 || len(b.chunks[n-1]) == chunkBytes {
			b.chunks = append(b.chunks, b.newChunk())
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(data), chunkBytes-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (b *backlog) newChunk() []byte {
	if n := len(b.spare); n > 0 {
		chunk := b.spare[n-1]
		b.spare = b.spare[:n-1]
		return chunk
	}
	return make([]byte, 0, chunkBytes)
}

// trim frees what is no longer wanted, now that some bytes have been added.
func (b *backlog) trim(added int64) {
	settings := b.settings.Load()
	share := b.memory.Last().ClientBytes()
	keep := b.end - min(settings.ReplBacklogSize, share)
	if b.start+chunkBytes > keep {
		return
	}
	short := sync.OnceValue(func() bool { return !b.memory.Admit(sysmem.Lasting, added) })
	b.dropCursors(func(c *cursor) error {
		if b.end-c.offset > share && !b.disk.holds(c.offset) && short() {
			return errOverBudget
		}
		return c.checkLag(settings)
	})
	for _, c := range b.cursors {
		if !b.disk.holds(c.offset) {
			keep = min(keep, c.offset)
		}
	}
	for ; b.start+chunkBytes <= keep; b.start += chunkBytes {
		if len(b.spare) < maxSpareChunks {
			b.spare = append(b.spare, b.chunks[0][:0])
		}
		b.chunks[0], b.chunks = nil, b.chunks[1:]
	}
}

// copyFrom fills p from an offset that memory holds, as far as it can.
func (b *backlog) copyFrom(offset int64, p []byte) (n int) {
	for n < len(p) && offset+int64(n) < b.end {
		at := offset + int64(n) - b.start
		n += copy(p[n:], b.chunks[at/chunkBytes][at%chunkBytes:])
	}
	return n
}
