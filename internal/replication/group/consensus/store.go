package consensus

// A member's files are in the folder "group" of its data directory:
//
//	state.json      its id, term and vote, the roster, and which of the files below count
//	snapshot-N.rdb  the data up to a committed entry
//	log-N/*.log     the entries after it, in package journal's format
//
// Replacing state.json is the one step that switches to a new snapshot or log.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/storage/history"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	folderName    = "group"
	stateName     = "state.json"
	snapshotStem  = "snapshot-"
	logStem       = "log-"
	formatVersion = 1

	damageAdvice = "If the rest of the group has the data, move this directory away and start with an empty one"
)

type state struct {
	Format         int
	ID, Term, Vote uint64
	// Commit is saved only as far as changes of membership need it.
	Commit uint64
	// Reached is a committed entry that the log has held. It shows the loss of the log's last file.
	Reached  uint64 `json:",omitempty"`
	Roster   *Roster
	Snapshot Snapshot
	Log      uint64 // its file number; zero until the member has joined
}

// A Snapshot is a file that holds the data up to a point in the log.
type Snapshot struct {
	journal.Point
	File  uint64
	Bytes int64
}

// A Store is a member's files. Its methods may be called concurrently, but Write by only one goroutine.
// The caller must have locked the data directory.
type Store struct {
	// WaitForRoom, if set, is called when Write finds the disk full, and reports whether to try again.
	WaitForRoom func() bool
	// Retire, if set, is shown the snapshot and the log before a new snapshot replaces them.
	Retire func(history.Span)
	// RecentLimit, if set, may lower how many bytes of the end of the log are also kept in memory.
	RecentLimit func() int64

	room     atomic.Int64
	stall    atomic.Pointer[error] // why Write is waiting
	fs       vfs.FS
	dir      string
	options  journal.Options
	lastFile atomic.Uint64
	commit   uint64        // the latest that Write has seen
	reached  atomic.Uint64 // the latest committed entry that it has stored

	saveMu sync.Mutex // is taken before mu, to change the state

	mu    sync.Mutex // Raft takes it for every message, so it is not held while waiting for the log
	state state
	log   atomic.Pointer[journal.Log] // changes under mu
	index
}

// Joined reports whether a data directory is that of a member of a group.
func Joined(fsys vfs.FS, dataDir string) (bool, error) {
	s, err := readState(fsys, filepath.Join(Folder(dataDir), stateName))
	if missing := errors.Is(err, fs.ErrNotExist); missing || err == nil && s.Log == 0 {
		return false, refuseOrphans(fsys, Folder(dataDir), missing)
	}
	return s.Log != 0, err
}

// Folder is where in a data directory a member's files are.
func Folder(dataDir string) string { return filepath.Join(dataDir, folderName) }

// refuseOrphans fails if a member whose state says that it has not joined has data, which would pass for leftovers.
// A crash while it joins leaves a state, and at most a snapshot that nothing has used and a log without entries.
func refuseOrphans(fsys vfs.FS, dir string, stateMissing bool) error {
	names, err := fsys.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		orphan := stateMissing && (strings.HasPrefix(name, snapshotStem) || strings.HasPrefix(name, logStem))
		if !orphan && strings.HasPrefix(name, logStem) {
			if orphan, err = journal.IsUsed(fsys, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if orphan {
			return fmt.Errorf("%s is missing or out of date, and %s is of no use without it\n%s", filepath.Join(dir, stateName), name, damageAdvice)
		}
	}
	return err
}

func readState(fsys vfs.FS, path string) (s state, err error) {
	f, err := fsys.Open(path)
	if err != nil {
		return s, err
	}
	if err := errors.Join(json.NewDecoder(vfs.NewReader(f)).Decode(&s), f.Close()); err != nil {
		return s, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if s.Format != formatVersion || s.ID == 0 || s.Roster == nil {
		return s, fmt.Errorf("%s is damaged, or not of format version %d", path, formatVersion)
	}
	return s, nil
}

// OpenStore opens a member's files. If there are none it starts them, for a member with the given id.
func OpenStore(fsys vfs.FS, dataDir string, newID uint64, options journal.Options) (_ *Store, err error) {
	if _, err := Joined(fsys, dataDir); err != nil {
		return nil, err
	}
	s := &Store{fs: fsys, dir: Folder(dataDir), options: options}
	s.room.Store(math.MaxInt64)
	if s.state, err = readState(fsys, filepath.Join(s.dir, stateName)); errors.Is(err, fs.ErrNotExist) {
		if err = vfs.EnsureDir(fsys, s.dir); err == nil {
			err = s.save(func(next *state) { *next = state{Format: formatVersion, ID: newID, Roster: new(Roster)} })
		}
	}
	if err != nil {
		return nil, err
	}
	s.lastFile.Store(max(s.state.Log, s.state.Snapshot.File))
	// The last process may have died before its state.json was durable.
	err = s.fs.SyncDir(s.dir)
	if err == nil && s.state.Log != 0 {
		err = s.openLog()
	}
	if err == nil { // Only now is it known that the state is not an old one, whose leftovers would be the data.
		err = s.removeLeftovers()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) openLog() error {
	snapshot, f, err := s.OpenSnapshot()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, damageAdvice)
	}
	size, err := f.Size()
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	} else if size != snapshot.Bytes {
		return fmt.Errorf("%s is not the file that %s names\n%s", s.snapshotPath(snapshot.File), stateName, damageAdvice)
	}
	options := s.options
	options.After, options.Existing, options.Reached = snapshot.Point, true, s.state.Reached
	log, _, err := journal.Open(s.fs, s.logPath(s.state.Log), options)
	if _, damaged := errors.AsType[*journal.Damage](err); damaged {
		return fmt.Errorf("%w\n%s", err, damageAdvice)
	} else if err != nil {
		return err
	}
	s.log.Store(log)
	return s.readIndex(log)
}

// saveReached does nothing if it fails, as a Reached that is behind only notices less.
func (s *Store) saveReached() {
	if reached := s.reached.Load(); reached > s.current().Reached {
		_ = s.save(func(next *state) { next.Reached = max(next.Reached, reached) })
	}
}

// Close closes the log.
func (s *Store) Close() error {
	if log := s.log.Load(); log != nil {
		s.saveReached()
		return log.Close()
	}
	return nil
}

func (s *Store) logPath(file uint64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s%d", logStem, file))
}

func (s *Store) snapshotPath(file uint64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s%d.rdb", snapshotStem, file))
}

func (s *Store) current() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// save changes the state durably.
func (s *Store) save(change func(*state)) error {
	s.saveMu.Lock()
	defer s.saveMu.Unlock()
	next := s.current()
	change(&next)
	return s.publish(next, func() {})
}

// publish writes a state, and makes it current together with what else changes. It needs saveMu.
func (s *Store) publish(next state, alongside func()) error {
	write := func() error {
		return vfs.Publish(s.fs, filepath.Join(s.dir, stateName), func(w io.Writer) error { return json.NewEncoder(w).Encode(next) })
	}
	err := write()
	if log := s.log.Load(); vfs.IsFull(err) && log != nil {
		log.Spare() // Without votes there would be no leader, and so no reads.
		err = write()
	}
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.state = next
		alongside()
	}
	return err
}

func (s *Store) removeLeftovers() error {
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		switch path := filepath.Join(s.dir, name); {
		case strings.HasPrefix(name, snapshotStem) && path != s.snapshotPath(s.state.Snapshot.File):
			err = errors.Join(err, s.fs.Remove(path))
		case strings.HasPrefix(name, logStem) && path != s.logPath(s.state.Log):
			err = errors.Join(err, s.removeLog(path))
		}
	}
	return err
}

func (s *Store) removeLog(dir string) error {
	names, err := s.fs.List(dir)
	for _, name := range names {
		err = errors.Join(err, s.fs.Remove(filepath.Join(dir, name)))
	}
	return errors.Join(err, s.fs.SyncDir(dir), s.fs.Remove(dir))
}

// Writable reports whether the log has room for a write of about that many bytes, after those that are queued.
func (s *Store) Writable(queued, bytes int64) error {
	if stall := s.stall.Load(); stall != nil {
		return *stall
	}
	if log := s.log.Load(); log != nil {
		return log.Writable(queued, bytes)
	}
	return nil
}

// Fits reports whether the log has room for that many bytes, if it uses up its reserve.
func (s *Store) Fits(bytes int64) error {
	if log := s.log.Load(); log != nil {
		return log.Fits(bytes)
	}
	return nil
}

// Room returns about how much more the log could take at the latest Upkeep.
func (s *Store) Room() int64 { return s.room.Load() }

// withRoom repeats a step of Write for as long as the disk is full and WaitForRoom agrees.
func (s *Store) withRoom(step func() error) error {
	for {
		err := step()
		log := s.log.Load()
		if !vfs.IsFull(err) || s.WaitForRoom == nil || log != nil && log.Err() != nil {
			if s.stall.Load() != nil {
				s.stall.Store(nil)
			}
			return err
		}
		s.stall.Store(new(err))
		if !s.WaitForRoom() {
			return err
		}
	}
}

// Upkeep looks for room on a disk that was full, and records how far the log is synced.
// If the log has not grown since the last call, it also frees the entries in memory.
func (s *Store) Upkeep() {
	s.mu.Lock()
	if s.idleAt == s.last {
		s.recent, s.recentSize = nil, 0
	}
	s.idleAt = s.last
	s.mu.Unlock()
	if log := s.log.Load(); log != nil {
		log.Reserve()
		if free, err := s.fs.Free(s.dir); err == nil {
			s.room.Store(max(free, free+log.Room())) // The sum may overflow.
		}
		_ = log.Seal() // The next Write reports a failed log.
		if _, beforeNewestFile := log.Synced(); s.current().Reached <= beforeNewestFile && beforeNewestFile < s.reached.Load() {
			s.saveReached()
		}
	}
}

// Secede makes the member the only one of its group, under a new id so that the
// others cannot reach it, and commits all of its log. No Node may be using the Store.
func (s *Store) Secede(newID uint64) (Peer, error) {
	old := s.current()
	self := Peer{ID: newID, Address: old.Roster.ByID(old.ID).Address}
	if self.Address == "" {
		return self, errors.New("the directory is not that of a current member of a group")
	}
	last := s.log.Load().End().Index
	return self, s.save(func(next *state) {
		next.ID, next.Term, next.Vote, next.Commit = newID, next.Term+1, 0, last
		next.Roster = &Roster{Group: old.Roster.Group, Branch: newID, Index: last, Peers: []Peer{self}}
	})
}
