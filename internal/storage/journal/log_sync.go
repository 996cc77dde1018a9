package journal

import (
	"errors"
	"slices"
)

// Sync makes the entries appended so far durable.
func (l *Log) Sync() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	return l.sync()
}

func (l *Log) sync() error {
	l.mu.Lock()
	first := len(l.segments) - 1
	for first > 0 && l.segments[first-1].file != nil {
		first--
	}
	open, index, dirDirty, err := l.segments[first:], l.end.Index, l.dirDirty, l.err
	l.dirDirty = false
	l.mu.Unlock()

	complete, active := open[:len(open)-1], open[len(open)-1]
	for _, s := range complete {
		if err == nil {
			err = s.finish()
		}
	}
	if err == nil {
		err = active.file.Sync()
	}
	if err == nil && dirDirty {
		err = l.fs.SyncDir(l.dir)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		return l.fail(err)
	}
	l.synced = index
	return nil
}

// finish gives back the space allocated ahead, syncs and closes.
func (s *segment) finish() error {
	return errors.Join(s.file.Truncate(s.size), s.file.Sync(), s.close())
}

func (s *segment) close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// Seal records in the log how far it is synced, as the next entry would. Damage
// before that point is then never taken for a torn tail.
func (l *Log) Seal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sealed < l.synced {
		_ = l.write([]Entry{{Kind: seal}}) // Lack of room is no loss, and other errors are final.
	}
	return l.err
}

// Close syncs the log and ends it.
func (l *Log) Close() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	err := l.sync()
	if err == nil {
		err = l.Seal()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		err = l.active().finish()
	}
	_ = l.fail(ErrClosed)
	for _, s := range l.segments {
		_ = s.close() // Only a failed log has any open, and err says why.
	}
	return err
}

// Trim removes the segments that hold nothing after an index and nothing pinned.
// What replaces their entries must be durable already.
func (l *Log) Trim(index uint64) error {
	l.syncMu.Lock()
	err := l.sync()
	l.mu.Lock()
	for pin := range l.pins {
		index = min(index, pin.after.Load())
	}
	n := 0
	for err == nil && n+1 < len(l.segments) && l.segments[n].file == nil && l.segments[n+1].start().Index <= index {
		if kept := l.kept.Load(); kept != 0 && l.segments[n+1].start().Offset >= kept {
			break
		}
		n++
	}
	old := l.segments[:n]
	l.segments = slices.Clone(l.segments[n:])
	l.mu.Unlock()
	l.syncMu.Unlock()
	for _, s := range old { // Removing large files is slow, so no lock is held.
		err = errors.Join(err, l.fs.Remove(s.path))
	}
	return err
}

// Truncate durably removes the entries after an index. Readers beyond it get ErrGone.
// No Append may run meanwhile.
func (l *Log) Truncate(index uint64) error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	r, err := l.ReadAfter(index)
	if err != nil {
		return err
	}
	if err := errors.Join(r.Close(), l.sync()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for pin := range l.pins {
		pin.cut = append(pin.cut, index)
	}
	return l.fail(l.cutBack(r.segment, r.at, r.point))
}

// cutBack makes byte size of segment s, which is at point end, the end of the log.
func (l *Log) cutBack(s *segment, size int64, end Point) (err error) {
	for l.active() != s {
		if err := errors.Join(l.active().close(), removeDurably(l.fs, l.active().path)); err != nil {
			return err
		}
		l.segments = l.segments[:len(l.segments)-1]
	}
	if s.file == nil {
		if s.file, err = l.fs.Edit(s.path); err != nil {
			return err
		}
	}
	s.size, s.allocated, s.filled = size, size, size
	l.noteRoom()
	s.landmarks = slices.DeleteFunc(s.landmarks, func(m landmark) bool { return m.at > size })
	l.end, l.synced, l.sealed = end, end.Index, min(l.sealed, end.Index)
	if err := s.file.Truncate(size); err != nil {
		return err
	}
	return s.file.Sync()
}
