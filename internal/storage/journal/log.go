package journal

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// ErrClosed is the error of a log that was closed.
var ErrClosed = errors.New("the journal is closed")

// Options configure a Log. Zero sizes mean the defaults.
type Options struct {
	// After is where the caller's snapshot ends. A new log starts there, and an old one must reach it.
	After Point
	// Existing says that the log has been started, so that having no file is damage.
	Existing bool
	// Reached is an entry that is known to have been synced, so that ending before it is damage.
	Reached uint64
	// ID, unless it is zero, tells the log's files from those of others.
	ID uint32
	// ReadOnly leaves the files as they are, and gives a log that is closed: it can only be read.
	ReadOnly bool
	// SegmentBytes is the size at which a new file is started.
	SegmentBytes int64
	// SyncsOften says that nearly every write is followed by a sync.
	SyncsOften bool
	// ReserveBytes is the least space allocated ahead. Without it, the log is not Writable.
	ReserveBytes int64
}

const (
	defaultSegmentBytes = 64 << 20
	// Data of this size or more is written from where it is, by a call of its own.
	directWriteBytes = 256 << 10
)

// A Log is a sequence of entries on disk. Its methods may be called concurrently.
//
// An error that satisfies vfs.IsFull leaves the log as it was. Any other failure
// to write or sync is final, as the state of the file is then unknown: see Failed.
type Log struct {
	refusal  atomic.Pointer[error] // why Writable says no
	_        cacheLinePad
	room     atomic.Int64 // allocated, and neither promised nor in the reserve
	appended atomic.Int64
	// kept is one more than the stream offset from which on Trim removes nothing, or zero.
	kept atomic.Uint64

	fs      vfs.FS
	dir     string
	options Options

	// syncMu is taken before mu, to sync or close files. Appends go on during a sync.
	syncMu sync.Mutex

	mu       sync.Mutex
	segments []*segment // never empty
	end      Point
	synced   uint64 // index
	sealed   uint64 // the highest synced index that a frame records
	dirDirty bool
	promised int64 // to large writes that have not arrived yet
	overdue  int64 // of that, what was promised before the last Reserve
	scratch  []byte
	pins     map[*Pin]struct{}
	err      error
}

func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }

// fail makes err final, and returns the log's first error.
func (l *Log) fail(err error) error {
	if err != nil && l.err == nil {
		l.err = err
		l.refusal.Store(new(err))
	}
	return l.err
}

// Err returns the error that ended the log, if any.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Start returns the point before the oldest entry.
func (l *Log) Start() Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments[0].start()
}

// End returns the point after the newest entry.
func (l *Log) End() Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Synced returns the last entry that is durable, and the last one before the newest file.
func (l *Log) Synced() (index, beforeNewestFile uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced, l.active().start().Index
}

// Appended returns the bytes of the entries appended since Open. Unlike the other methods, it never waits for a write.
func (l *Log) Appended() int64 { return l.appended.Load() }

// SizeAfter returns the bytes in the segments that hold entries after an index.
func (l *Log) SizeAfter(index uint64) (bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := len(l.segments) - 1; i >= 0; i-- {
		if bytes += l.segments[i].size; l.segments[i].start().Index <= index {
			break
		}
	}
	return bytes
}

// Append writes entries, unsynced. It assigns their offsets. An Index of zero
// means the next one, and a Term of zero the current one.
func (l *Log) Append(entries ...Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range entries {
		if e, want := &entries[i], l.end.Index+1+uint64(i); e.Kind == seal || e.Index != 0 && e.Index != want {
			return fmt.Errorf("journal: entry %d of kind %d cannot be appended as entry %d", e.Index, e.Kind, want)
		}
	}
	if l.active().size >= l.options.SegmentBytes {
		_ = l.roll(l.Room()) // Without room the old segment serves on, and write reports any other failure.
	}
	return l.write(entries)
}

func (l *Log) write(entries []Entry) error {
	if l.err != nil {
		return l.err
	}
	s, end := l.active(), l.end
	var total int64
	for i := range entries {
		total += frameHeaderSize + int64(len(entries[i].Data))
	}
	l.promised, l.overdue = max(0, l.promised-total), max(0, l.overdue-total)
	// Heavy traffic has more writes under way when the disk fills, so it keeps more in reserve.
	if err := l.reserve(total + min(4*total, 16*l.options.ReserveBytes)); l.err != nil {
		return l.err
	} else if err != nil {
		if err := s.growTo(s.size + total); err != nil {
			return l.refuse(err)
		}
	}
	at, buf := s.size, l.scratch[:0]
	var err error
	put := func(data []byte) {
		if err == nil && len(data) > 0 {
			_, err = s.file.WriteAt(data, at)
			at += int64(len(data))
		}
	}
	for _, e := range entries {
		e.Index, e.Term, e.Offset = end.Index+1, cmp.Or(e.Term, end.Term), end.Offset
		buf = appendFrameHeader(buf, s.salt, &e, l.synced)
		if len(buf)+len(e.Data) < directWriteBytes {
			buf = append(buf, e.Data...)
		} else {
			put(buf)
			put(e.Data)
			buf = buf[:0]
		}
		if e.Kind != seal {
			end = e.End()
		}
	}
	if put(buf); err == nil && l.options.SyncsOften && total < largeWriteBytes {
		err = s.fillAhead(at)
	}
	if err != nil {
		return l.undoWrite(err)
	}
	if end != l.end {
		l.appended.Add(total)
	}
	l.scratch, l.end, l.sealed = buf, end, l.synced
	s.extend(at, end)
	l.noteRoom()
	return nil
}

// undoWrite removes what a failed write left. Allocated space does not
// prevent a full disk on file systems that copy on write.
func (l *Log) undoWrite(err error) error {
	if s := l.active(); vfs.IsFull(err) {
		s.allocated = s.size
		if err := s.file.Truncate(s.size); err != nil {
			return l.fail(err)
		}
	}
	return l.refuse(err)
}

// Roll starts a new segment, so that Trim can remove every entry so far.
func (l *Log) Roll() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.roll(0)
}

// roll syncs nothing, or writers would stall: recovery treats a tear in any segment alike.
// The new segment gets extra room, for writes that were admitted to the old one.
func (l *Log) roll(extra int64) error {
	if l.err != nil || l.active().start().Index == l.end.Index {
		return l.err
	}
	err := l.addSegment(l.options.ReserveBytes + l.promised + extra)
	if err != nil && !vfs.IsFull(err) {
		return l.fail(err)
	}
	return err
}

func (l *Log) addSegment(room int64) (err error) {
	s := newSegment(filepath.Join(l.dir, segmentName(l.end.Index+1)), rand.Uint32(), l.end)
	if s.file, err = l.fs.Create(s.path); err != nil {
		return err
	}
	s.allocated = s.size + room
	if err = s.file.Allocate(0, s.allocated); err == nil {
		_, err = s.file.WriteAt(segmentHeader{s.salt, l.options.ID, l.end}.append(nil), 0)
	}
	if err != nil {
		// If this file came back after a power cut, it would contradict the entries that the old segment gets instead.
		if err := errors.Join(s.file.Close(), l.fs.Remove(s.path), l.fs.SyncDir(l.dir)); err != nil {
			return l.fail(err)
		}
		return err
	}
	l.segments, l.dirDirty = append(l.segments, s), true
	l.noteRoom()
	return nil
}
