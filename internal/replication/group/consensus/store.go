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
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	folderName    = "group"
	stateName     = "state.json"
	snapshotStem  = "snapshot-"
	logStem       = "log-"
	formatVersion = 1
)

type state struct {
	Format         int
	ID, Term, Vote uint64
	// Commit is saved only as far as changes of membership need it.
	Commit   uint64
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

	stall    atomic.Pointer[error] // why Write is waiting
	fs       vfs.FS
	dir      string
	options  journal.Options
	lastFile atomic.Uint64
	commit   uint64 // the latest that Write has seen

	saveMu sync.Mutex // is taken before mu, to change the state

	mu    sync.Mutex // Raft takes it for every message, so it is not held while waiting for the log
	state state
	log   atomic.Pointer[journal.Log] // changes under mu
	index
}

// Joined reports whether a data directory is that of a member of a group.
func Joined(fsys vfs.FS, dataDir string) (bool, error) {
	s, err := readState(fsys, filepath.Join(dataDir, folderName, stateName))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return s.Log != 0, err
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
	s := &Store{fs: fsys, dir: filepath.Join(dataDir, folderName), options: options}
	if s.state, err = readState(fsys, filepath.Join(s.dir, stateName)); errors.Is(err, fs.ErrNotExist) {
		if err = vfs.EnsureDir(fsys, s.dir); err == nil {
			err = s.save(func(next *state) { *next = state{Format: formatVersion, ID: newID, Roster: new(Roster)} })
		}
	}
	if err != nil {
		return nil, err
	}
	s.lastFile.Store(max(s.state.Log, s.state.Snapshot.File))
	if err := s.removeLeftovers(); err != nil || s.state.Log == 0 {
		return s, err
	}
	options.After = s.state.Snapshot.Point
	log, _, err := journal.Open(fsys, s.logPath(s.state.Log), options)
	if err != nil {
		return nil, err
	}
	s.log.Store(log)
	if err := s.readIndex(log); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the log.
func (s *Store) Close() error {
	if log := s.log.Load(); log != nil {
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
	// The last process may have died before its state.json was durable.
	if err := s.fs.SyncDir(s.dir); err != nil {
		return err
	}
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
		_ = log.Seal() // The next Write reports a failed log.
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
		next.Roster = &Roster{Group: old.Roster.Group, Index: last, Peers: []Peer{self}}
	})
}
