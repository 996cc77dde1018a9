package journal

// A log allocates disk space ahead of its end, so that it can refuse a write before that has run.
// Admitted writes fit into what is allocated, and leave a reserve for what cannot be foreseen.

import "github.com/redstartdb/redstart/internal/storage/vfs"

const (
	defaultReserveBytes = 1 << 20
	// Writable makes room for this much or more, rather than count on the reserve.
	largeWriteBytes = 64 << 10
	// spareBytes is enough for a few small files.
	spareBytes = 64 << 10
)

// Writable reports whether there is room for a write of about that many bytes, after
// those that are queued for the log. The error satisfies vfs.IsFull, or the log has failed.
func (l *Log) Writable(queued, bytes int64) error {
	if refusal := l.refusal.Load(); refusal != nil {
		return *refusal
	}
	if queued+bytes < largeWriteBytes || bytes < largeWriteBytes && queued+bytes <= l.room.Load() {
		return nil
	}
	return l.makeRoom(queued, bytes)
}

func (l *Log) makeRoom(queued, bytes int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	err := l.allocate(queued + bytes)
	switch {
	case err == nil && bytes >= largeWriteBytes:
		l.promised += bytes
		l.noteRoom()
	case err != nil && (bytes < largeWriteBytes || !vfs.IsFull(err)):
		return l.refuse(err)
	}
	return err
}

// Fits is Writable for what cannot be refused, but only put off: it may use up the reserve.
func (l *Log) Fits(bytes int64) error {
	if bytes <= l.room.Load()+l.options.ReserveBytes {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	defer l.noteRoom()
	s := l.active()
	if err := s.growTo(s.size + bytes); err != nil {
		return l.refuse(err)
	}
	return nil
}

// Room returns the bytes that are allocated for further writes, beyond the reserve.
func (l *Log) Room() int64 { return max(0, l.room.Load()) }

func (l *Log) noteRoom() {
	s := l.active()
	l.room.Store(s.allocated - s.size - l.promised - l.options.ReserveBytes)
}

// allocate sees that the active segment has room for the reserve and extra bytes.
func (l *Log) allocate(extra int64) error {
	defer l.noteRoom()
	s := l.active()
	need := s.size + l.promised + extra + l.options.ReserveBytes
	if need <= s.allocated {
		return nil
	}
	// Growing by more makes the calls rare, but must not be what fills the disk.
	err := s.growTo(need + max(l.options.ReserveBytes, min(s.size, l.options.SegmentBytes/8)))
	if vfs.IsFull(err) {
		err = s.growTo(need)
	}
	return err
}

func (s *segment) growTo(size int64) error {
	if size <= s.allocated {
		return nil
	}
	err := s.file.Allocate(s.allocated, size-s.allocated)
	if err == nil {
		s.allocated = size
	}
	return err
}

// SetSyncsOften changes that option.
func (l *Log) SetSyncsOften(often bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.options.SyncsOften = often
}

var zeros [256 << 10]byte

// fillAhead writes zeros after the end, now and then. Space that is only allocated is
// marked as unwritten, so each sync that reaches a new block would store metadata too.
func (s *segment) fillAhead(end int64) error {
	if end <= s.filled || end >= s.allocated {
		return nil
	}
	s.filled = min(end+int64(len(zeros)), s.allocated)
	_, err := s.file.WriteAt(zeros[:s.filled-end], end)
	return err
}

// reserve allocates, and sets what Writable says accordingly.
func (l *Log) reserve(extra int64) error {
	if l.err != nil {
		return l.err
	}
	if err := l.allocate(extra); err != nil {
		return l.refuse(err)
	}
	if l.refusal.Load() != nil {
		l.refusal.Store(nil)
	}
	return nil
}

// refuse handles a failure to add to the log.
func (l *Log) refuse(err error) error {
	if !vfs.IsFull(err) {
		return l.fail(err)
	}
	l.refusal.Store(new(err))
	return err
}

// Reserve looks for room again, so that the log becomes Writable once there is some.
func (l *Log) Reserve() {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Writes that were admitted may have changed nothing, but the latest may still be running.
	l.promised -= l.overdue
	l.overdue = l.promised
	var margin int64
	if l.refusal.Load() != nil {
		margin = min(2*largeWriteBytes, l.options.ReserveBytes) // Otherwise the next few writes would be refused again.
	}
	_ = l.reserve(margin) // Writable reports it.
}

// Spare gives a little of the reserve back to the file system, for a small file that must be written on a full disk.
func (l *Log) Spare() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.active(); l.err == nil {
		s.allocated = max(s.size, s.allocated-spareBytes)
		l.noteRoom()
		_ = l.fail(s.file.Truncate(s.allocated)) // The next write reports it.
	}
}
