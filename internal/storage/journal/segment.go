package journal

import (
	"errors"
	"hash/crc32"
	"io"
	"sort"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	landmarkSpacing = 128 << 10
	readAheadBytes  = 256 << 10
	windowKeepBytes = 4 << 20
)

// A segment is what is kept in memory of one file.
type segment struct {
	path      string
	salt      uint32
	size      int64      // up to the end of the last frame
	allocated int64      // the size of the file
	filled    int64      // how far zeros have been written ahead
	landmarks []landmark // the first is the segment's start
	file      vfs.File   // open until the segment is complete and synced
}

// A landmark says where in the file the frames after a point begin.
type landmark struct {
	Point
	at int64
}

func newSegment(path string, salt uint32, start Point) *segment {
	return &segment{path: path, salt: salt, size: segmentHeaderSize, landmarks: []landmark{{start, segmentHeaderSize}}}
}

func (s *segment) start() Point { return s.landmarks[0].Point }

// extend notes that the frames now reach to byte size, and the entries to end.
func (s *segment) extend(size int64, end Point) {
	s.size, s.allocated = size, max(s.allocated, size)
	if size-s.landmarks[len(s.landmarks)-1].at >= landmarkSpacing {
		s.landmarks = append(s.landmarks, landmark{end, size})
	}
}

// lastLandmark returns the number of the last landmark that is not beyond the target. The start must not be.
func (s *segment) lastLandmark(beyond func(Point) bool) int {
	return sort.Search(len(s.landmarks), func(i int) bool { return beyond(s.landmarks[i].Point) }) - 1
}

// A window reads a file through a buffer, never beyond limit.
type window struct {
	file  vfs.File
	limit int64
	at    int64 // of buf
	buf   []byte
}

// read returns bytes that stay valid until the next call, or errBadFrame if the file is too short.
func (w *window) read(at int64, length uint64) ([]byte, error) {
	if at > w.limit || length > uint64(w.limit-at) {
		return nil, errBadFrame
	}
	if at < w.at || at+int64(length) > w.at+int64(len(w.buf)) {
		size := int(min(max(int64(length), readAheadBytes), w.limit-at))
		if size > cap(w.buf) || cap(w.buf) > max(2*size, windowKeepBytes) {
			w.buf = make([]byte, size)
		}
		w.at, w.buf = at, w.buf[:size]
		if _, err := w.file.ReadAt(w.buf, at); err != nil {
			w.buf = w.buf[:0]
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF // The file has shrunk.
			}
			return nil, err
		}
	}
	return w.buf[at-w.at:][:length], nil
}

// frame reads and verifies the frame at a byte offset, which must follow the point prev.
// If only its data is bad, the header's fields come back with errBadFrame.
func (w *window) frame(at int64, salt uint32, prev Point) (frame, error) {
	header, err := w.read(at, frameHeaderSize)
	if err != nil {
		return frame{}, err
	}
	f, ok := parseFrameHeader(header, salt)
	if !ok || f.Index != prev.Index+1 || f.Offset != prev.Offset {
		return frame{}, errBadFrame
	}
	if f.Data, err = w.read(at+frameHeaderSize, f.length); err == nil && crc32.Checksum(f.Data, castagnoli) != f.checksum {
		err = errBadFrame
	}
	return f, err
}

func (f *frame) size() int64 { return frameHeaderSize + int64(f.length) }
