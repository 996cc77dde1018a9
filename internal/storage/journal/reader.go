package journal

import (
	"errors"
	"io"
	"slices"
	"sort"
	"sync/atomic"
)

// ErrGone reports that the log does not hold the place asked for.
var ErrGone = errors.New("the journal does not hold that entry")

// A Pin keeps Trim from removing the entries after an index.
type Pin struct {
	log   *Log
	after atomic.Uint64
	cut   []uint64 // the indexes of truncations that its reader has yet to notice; guarded by log.mu
}

func (l *Log) pin(after uint64) *Pin {
	p := &Pin{log: l}
	p.after.Store(after)
	l.pins[p] = struct{}{}
	return p
}

// Release ends the pin.
func (p *Pin) Release() {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	delete(p.log.pins, p)
}

// KeepFrom is a pin by stream offset, of which a log has one. It takes no lock. The largest offset ends it.
func (l *Log) KeepFrom(offset uint64) { l.kept.Store(offset + 1) }

// A Reader follows a log, and pins what it has yet to read. It is for one goroutine.
type Reader struct {
	log     *Log
	pin     *Pin
	segment *segment
	window  window
	at      int64 // of the next frame
	point   Point
}

// ReadAfter returns a reader whose first entry is the one after index.
func (l *Log) ReadAfter(index uint64) (*Reader, error) {
	return l.seek(func(p Point) uint64 { return p.Index }, index)
}

// ReadOffset returns a reader whose first entry holds the stream's byte after
// the first offset ones. That entry may start earlier: see its Offset.
func (l *Log) ReadOffset(offset uint64) (*Reader, error) {
	return l.seek(func(p Point) uint64 { return p.Offset }, offset)
}

// seek returns a reader at the last point whose measure is not beyond the target.
func (l *Log) seek(measure func(Point) uint64, target uint64) (*Reader, error) {
	beyond := func(p Point) bool { return measure(p) > target }
	l.mu.Lock()
	i := sort.Search(len(l.segments), func(i int) bool { return beyond(l.segments[i].start()) }) - 1
	if i < 0 || target > measure(l.end) {
		l.mu.Unlock()
		return nil, ErrGone
	}
	s := l.segments[i]
	mark := s.landmarks[s.lastLandmark(beyond)]
	r := &Reader{log: l, pin: l.pin(mark.Index), segment: s, at: mark.at, point: mark.Point}
	l.mu.Unlock()
	for {
		f, err := r.peek()
		switch {
		case err == io.EOF || err == nil && beyond(f.End()):
			return r, nil
		case err != nil:
			return nil, errors.Join(err, r.Close())
		}
		r.pass(&f)
	}
}

// Point returns the point before the next entry.
func (r *Reader) Point() Point { return r.point }

// Next returns the next entry, or io.EOF if there is none yet. The entry's Data is valid until the next call.
func (r *Reader) Next() (Entry, error) {
	f, err := r.peek()
	if err != nil {
		return Entry{}, err
	}
	r.pass(&f)
	return f.Entry, nil
}

func (r *Reader) pass(f *frame) {
	r.at, r.point = r.at+f.size(), f.End()
	r.pin.after.Store(f.Index)
}

// peek tries again if Truncate came between finding the frame and reading it, which reads ahead into what is cut off.
func (r *Reader) peek() (frame, error) {
	for {
		f, err := r.readFrame()
		if err == nil || err == io.EOF || err == ErrGone || !r.hasMissedCut() {
			return f, err
		}
	}
}

func (r *Reader) hasMissedCut() bool {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return len(r.pin.cut) > 0
}

func (r *Reader) readFrame() (frame, error) {
	if err := r.refresh(); err != nil {
		return frame{}, err
	}
	for {
		f, err := r.window.frame(r.at, r.segment.salt, r.point)
		if errors.Is(err, errBadFrame) {
			err = &Damage{Path: r.segment.path, Offset: r.at, Reason: err.Error()}
		}
		if err != nil || f.Kind != seal {
			return f, err
		}
		r.at += f.size()
		if err := r.refresh(); err != nil {
			return frame{}, err
		}
	}
}

// refresh points the window at the next frame, or returns io.EOF.
func (r *Reader) refresh() (err error) {
	s, limit, err := r.locate()
	if err != nil {
		return err
	}
	if s != r.segment {
		if err := r.closeFile(); err != nil {
			return err
		}
		r.segment, r.at = s, segmentHeaderSize
	}
	if r.window.limit = limit; r.window.file == nil {
		r.window.file, err = r.log.fs.Open(s.path)
	}
	return err
}

// locate returns the segment that holds the next entry, and its size.
func (r *Reader) locate() (*segment, int64, error) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(r.pin.cut) > 0 {
		if slices.Min(r.pin.cut) < r.point.Index {
			return nil, 0, ErrGone
		}
		r.pin.cut, r.window.buf = nil, nil
	}
	if r.point.Index == l.end.Index {
		return nil, 0, io.EOF
	}
	i := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].start().Index > r.point.Index }) - 1
	return l.segments[i], l.segments[i].size, nil
}

func (r *Reader) closeFile() error {
	file := r.window.file
	if r.window = (window{buf: r.window.buf[:0]}); file == nil {
		return nil
	}
	return file.Close()
}

// Close releases the reader's file and pin.
func (r *Reader) Close() error {
	r.pin.Release()
	return r.closeFile()
}
