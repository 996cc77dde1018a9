package journal

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Open verifies the log in an existing directory, or starts one there. It drops
// a torn tail, and the segments that options.After makes obsolete. If it finds
// damage it changes nothing, and the error is a *Damage.
func Open(fsys vfs.FS, dir string, options Options) (*Log, Report, error) {
	options.SegmentBytes = cmp.Or(options.SegmentBytes, defaultSegmentBytes)
	options.ReserveBytes = cmp.Or(options.ReserveBytes, defaultReserveBytes)
	v, err := scan(fsys, dir, options)
	if err != nil {
		return nil, Report{}, err
	}
	if v.damage != nil {
		return nil, v.Report, v.damage
	}
	l := &Log{fs: fsys, dir: dir, options: options, pins: map[*Pin]struct{}{},
		segments: v.segments, end: v.End, dirDirty: true}
	if options.ReadOnly {
		if len(l.segments) == 0 {
			l.segments = []*segment{newSegment("", 0, l.end)}
		}
		_ = l.fail(ErrClosed)
		return l, v.Report, nil
	}
	if err := l.resume(v); err != nil {
		for _, s := range l.segments {
			err = errors.Join(err, s.close())
		}
		return nil, v.Report, err
	}
	return l, v.Report, nil
}

// resume makes the sound part of the log, and only that, durable and ready for appends.
func (l *Log) resume(v *survey) (err error) {
	for _, path := range slices.Backward(v.rest) {
		if err := removeDurably(l.fs, path); err != nil {
			return err
		}
	}
	for i, s := range l.segments { // The last process may have died before it synced them.
		if s.file, err = l.fs.Edit(s.path); err != nil {
			return err
		}
		if s == l.active() || l.segments[i+1].start().Index > v.synced {
			// A full disk that copies on write cannot do this, and must not keep the data from being read.
			if err := s.rewriteAfter(v.synced); err != nil && !vfs.IsFull(err) {
				return err
			}
		}
		if s != l.active() {
			if err := s.finish(); err != nil {
				return err
			}
		}
	}
	if len(l.segments) == 0 {
		err = l.addSegment(0)
	} else {
		err = l.cutBack(l.active(), l.active().size, l.end)
	}
	if err == nil {
		err = l.sync()
	}
	for _, path := range v.obsolete {
		if err == nil {
			err = l.fs.Remove(path)
		}
	}
	if err != nil {
		return err
	}
	l.Reserve()
	return l.err
}

// rewriteAfter writes the entries after an index again. If a sync of them
// has failed, they are only in the system's cache, which takes them for stored.
func (s *segment) rewriteAfter(index uint64) error {
	var at int64
	if s.start().Index < index {
		at = s.landmarks[s.lastLandmark(func(p Point) bool { return p.Index >= index })].at
	}
	_, err := io.CopyBuffer(io.NewOffsetWriter(s.file, at), io.NewSectionReader(s.file, at, s.size-at), make([]byte, min(s.size, readAheadBytes)))
	return err
}

// removeDurably is for removing segments from the end: if a later one outlived an earlier, the gap would be damage.
func removeDurably(fsys vfs.FS, path string) error {
	if err := fsys.Remove(path); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(path))
}

// DamagedSuffix ends the name under which an original is kept.
const DamagedSuffix = ".damaged"

// Repair cuts a damaged log off before the damage. Every file that it changes
// or removes is kept as it was, under one of the names that it returns.
func Repair(fsys vfs.FS, dir string, options Options) (kept []string, err error) {
	v, err := scan(fsys, dir, options)
	if err != nil || v.damage == nil {
		return nil, err
	}
	if v.End.Index < options.After.Index { // The snapshot is ahead of all that is left.
		for _, s := range slices.Backward(v.segments) {
			v.rest = slices.Insert(v.rest, 0, s.path)
		}
		v.segments = nil
	}
	keep := func(path string, how func(from, to string) error) error {
		name, err := vfs.UnusedName(fsys, path+DamagedSuffix)
		if err == nil {
			err = how(path, name)
		}
		if err != nil {
			return err
		}
		kept = append(kept, name)
		return fsys.SyncDir(dir)
	}
	for _, path := range slices.Backward(v.rest) {
		if err := keep(path, fsys.Rename); err != nil {
			return kept, err
		}
	}
	if len(v.segments) == 0 {
		return kept, startEmpty(fsys, dir, options)
	}
	if n := len(v.segments); v.segments[n-1].path == v.damage.Path {
		if err := keep(v.damage.Path, func(from, to string) error { return vfs.Copy(fsys, from, to) }); err != nil {
			return kept, err
		}
		s := v.segments[n-1]
		if s.file, err = fsys.Edit(s.path); err == nil {
			err = s.finish()
		}
	}
	return kept, err
}

func startEmpty(fsys vfs.FS, dir string, options Options) error {
	if err := vfs.EnsureDir(fsys, dir); err != nil {
		return err
	}
	options.Existing, options.Reached, options.ReadOnly = false, 0, false
	l, _, err := Open(fsys, dir, options)
	if err != nil {
		return err
	}
	return l.Close()
}
