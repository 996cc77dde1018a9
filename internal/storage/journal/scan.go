package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Damage is a fault in a log that no crash explains.
type Damage struct {
	Path   string
	Offset int64
	Reason string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", d.Path, d.Offset, d.Reason)
}

// A Report says what a log's files hold.
type Report struct {
	Segments int   // sound ones, wholly or in part
	Bytes    int64 // in them
	End      Point // of the entries that can be used
	// Torn, if not nil, is where a write that a crash interrupted begins.
	Torn *Damage
}

// A survey is the result of reading all of a log's files.
//
// Reading stops at the first bad frame. That is a torn tail if nothing sound
// follows it. It also is if what follows does not say that the bad frame was
// synced, and the frame has a blank sector, as the disk may write sectors in any
// order. Anything else is damage.
type survey struct {
	Report
	fs       vfs.FS
	logID    uint32
	synced   uint64   // the highest index that a frame says was synced
	obsolete []string // wholly covered by the snapshot
	segments []*segment
	rest     []string // after the last sound segment
	damage   *Damage

	flaw  *Damage // the first thing wrong
	blank bool    // whether unwritten sectors explain it
}

func scan(fsys vfs.FS, dir string, options Options) (*survey, error) {
	names, err := fsys.List(dir)
	if err != nil && (!options.Existing || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	after := options.After
	v := &survey{fs: fsys, logID: options.ID, synced: after.Index, Report: Report{End: after}}
	for _, name := range names {
		if first, ok := parseSegmentName(name); ok {
			if first <= after.Index+1 {
				v.obsolete, v.rest = append(v.obsolete, v.rest...), nil
			}
			v.rest = append(v.rest, filepath.Join(dir, name))
		}
	}
	for len(v.rest) > 0 && v.flaw == nil {
		if err := v.withFile(v.rest[0], v.readSegment); err != nil {
			return nil, err
		}
	}
	if v.flaw != nil {
		if err := v.judge(); err != nil {
			return nil, err
		}
	}
	switch reached := max(after.Index, options.Reached); {
	case v.damage != nil:
	case len(v.segments) == 0 && (v.End.Index < reached || options.Existing && len(v.obsolete) == 0):
		// Obsolete files stay until the next is synced, so beside them a crash may have left that one blank.
		v.damage, v.Torn = &Damage{dir, 0, "the log's first file is missing or empty"}, nil
	case v.End.Index < reached:
		last := v.segments[len(v.segments)-1]
		v.damage, v.Torn = &Damage{last.path, last.size,
			fmt.Sprintf("the log ends before entry %d, which had been stored; a file may be missing, or be an older copy", reached)}, nil
	}
	return v, nil
}

func (v *survey) withFile(path string, read func(path string, w *window) error) error {
	file, err := v.fs.Open(path)
	if err != nil {
		return err
	}
	size, err := file.Size()
	if err == nil {
		err = read(path, &window{file: file, limit: size})
	}
	return errors.Join(err, file.Close())
}

func readSegmentHeader(path string, w *window) (h segmentHeader, err error) {
	header, err := w.read(0, segmentHeaderSize)
	if err == nil {
		h, err = parseSegmentHeader(header)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return h, err
}

// readSegment reads the first of v.rest up to its end, or to a flaw.
func (v *survey) readSegment(path string, w *window) error {
	h, err := readSegmentHeader(path, w)
	salt, start := h.salt, h.start
	if errors.Is(err, errBadFrame) {
		v.flaw = &Damage{path, 0, "bad file header"}
		v.blank, err = w.hasBlankSector(0, segmentHeaderSize)
		return err
	} else if err != nil {
		return err
	}
	if h.logID != 0 && v.logID != 0 && h.logID != v.logID {
		v.flaw = &Damage{path, 0, "it belongs to another journal"}
		return nil
	}
	if start != v.End && (len(v.segments) > 0 || start.Index >= v.End.Index) || filepath.Base(path) != segmentName(start.Index+1) {
		v.flaw, v.blank = &Damage{path, 0, fmt.Sprintf("it does not follow entry %d; a file may be missing", v.End.Index)}, len(v.segments) > 0
		return nil
	}
	s := newSegment(path, salt, start)
	v.segments, v.rest, v.End = append(v.segments, s), v.rest[1:], start
	f, err := w.frame(s.size, salt, v.End)
	for ; err == nil; f, err = w.frame(s.size, salt, v.End) {
		if f.Kind != seal {
			v.End = f.End()
		}
		v.synced = max(v.synced, f.synced)
		s.extend(s.size+f.size(), v.End)
	}
	v.Segments, v.Bytes = v.Segments+1, v.Bytes+s.size
	if !errors.Is(err, errBadFrame) {
		return err
	}
	if used, err := w.skipZeros(s.size); err != nil || used == w.limit {
		return err
	}
	v.flaw = &Damage{path, s.size, errBadFrame.Error()}
	v.blank, err = w.hasBlankSector(s.size, frameHeaderSize+min(f.length, uint64(w.limit)))
	return err
}

// judge decides whether the flaw is a torn tail or damage.
func (v *survey) judge() error {
	paths := v.rest
	if v.flaw.Offset > 0 {
		paths = append([]string{v.flaw.Path}, paths...)
	}
	// A file's header is written in one piece, and only the first can lack a predecessor.
	damaged := v.flaw.Offset == 0 && !v.blank
	for _, path := range paths {
		if damaged {
			break
		}
		err := v.withFile(path, func(path string, w *window) (err error) {
			damaged, err = v.contradictsTear(path, w)
			return err
		})
		if err != nil {
			return err
		}
	}
	if damaged {
		v.damage = v.flaw
	} else {
		v.Torn = v.flaw
	}
	return nil
}

// contradictsTear searches a file, beyond the flaw, for a frame that shows the flaw to be damage.
func (v *survey) contradictsTear(path string, w *window) (bool, error) {
	h, err := readSegmentHeader(path, w)
	if errors.Is(err, errBadFrame) {
		return false, nil
	}
	at := int64(segmentHeaderSize)
	if path == v.flaw.Path {
		at = max(at, v.flaw.Offset+1)
	}
	for ; err == nil && at+frameHeaderSize <= w.limit; at++ {
		var header []byte
		if header, err = w.read(at, frameHeaderSize); err != nil {
			break
		}
		if f, ok := parseFrameHeader(header, h.salt); ok {
			if !v.blank || f.synced > v.End.Index {
				return true, nil
			}
			at += frameHeaderSize + int64(min(f.length, uint64(w.limit))) - 1
		}
	}
	return false, err
}

// skipZeros returns the offset of the first byte from at on that is not zero, or the limit.
func (w *window) skipZeros(at int64) (int64, error) {
	for at < w.limit {
		chunk, err := w.read(at, uint64(min(readAheadBytes, w.limit-at)))
		if err != nil {
			return 0, err
		}
		rest := bytes.TrimLeft(chunk, "\x00")
		if at += int64(len(chunk) - len(rest)); len(rest) > 0 {
			break
		}
	}
	return at, nil
}

// hasBlankSector reports whether a range runs beyond the file, or meets a sector that is zero from there to its end.
func (w *window) hasBlankSector(at int64, length uint64) (bool, error) {
	end := at + int64(length)
	if end > w.limit {
		return true, nil
	}
	for at < end {
		next := min((at/vfs.SectorSize+1)*vfs.SectorSize, w.limit)
		part, err := w.read(at, uint64(next-at))
		if err != nil || len(bytes.TrimLeft(part, "\x00")) == 0 {
			return true, err
		}
		at = next
	}
	return false, nil
}

// IsUsed reports whether anything has been appended to the log in a directory.
func IsUsed(fsys vfs.FS, dir string) (used bool, err error) {
	names, err := fsys.List(dir)
	v := survey{fs: fsys}
	for _, name := range names {
		if err == nil && !used && IsSegment(name) {
			err = v.withFile(filepath.Join(dir, name), func(_ string, w *window) error {
				at, err := w.skipZeros(segmentHeaderSize)
				used = at < w.limit
				return err
			})
		}
	}
	return used, err
}
