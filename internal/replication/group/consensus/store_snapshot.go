package consensus

import (
	"encoding/json"
	"errors"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A manifest is the Data of a snapshot in Raft's messages. The file travels beside it.
type manifest struct {
	Snapshot Snapshot
	Roster   *Roster
}

func (m manifest) message() *pb.Snapshot {
	data, _ := json.Marshal(m) // Its types cannot fail.
	return &pb.Snapshot{Data: data,
		Metadata: &pb.SnapshotMetadata{Index: &m.Snapshot.Index, Term: &m.Snapshot.Term, ConfState: m.Roster.confState()}}
}

func parseManifest(snapshot *pb.Snapshot) (m manifest, err error) {
	if err = json.Unmarshal(snapshot.GetData(), &m); err == nil && m.Roster == nil {
		err = errors.New("a snapshot came without a roster")
	}
	return m, err
}

// Snapshot implements raft.Storage.
func (s *Store) Snapshot() (*pb.Snapshot, error) {
	now := s.current()
	return manifest{now.Snapshot, now.Roster}.message(), nil
}

// Sizes returns the bytes in the snapshot, and in the log after it.
func (s *Store) Sizes() (snapshot, log int64) {
	s.mu.Lock()
	from, current := s.state.Snapshot, s.log.Load()
	s.mu.Unlock()
	if current == nil {
		return 0, 0
	}
	end := current.End()
	return from.Bytes, int64(end.Offset - from.Offset + (end.Index-from.Index)*journal.EntryOverhead)
}

// SnapshotIndex is the last entry that the snapshot holds.
func (s *Store) SnapshotIndex() uint64 { return s.current().Snapshot.Index }

// OpenSnapshot opens the current snapshot.
func (s *Store) OpenSnapshot() (Snapshot, vfs.File, error) {
	s.mu.Lock() // It is not removed before it is open.
	defer s.mu.Unlock()
	f, err := s.fs.Open(s.snapshotPath(s.state.Snapshot.File))
	return s.state.Snapshot, f, err
}

// OpenOffered opens the file that a MsgSnap offers. It fails if that has been replaced since.
func (s *Store) OpenOffered(offer *pb.Message) (Snapshot, vfs.File, error) {
	m, err := parseManifest(offer.Snapshot)
	if err != nil {
		return m.Snapshot, nil, err
	}
	f, err := s.fs.Open(s.snapshotPath(m.Snapshot.File))
	return m.Snapshot, f, err
}

// Draft writes a snapshot's file, which counts for nothing until Adopt, Node.Found or Node.StepSnapshot takes it.
func (s *Store) Draft(fill func(io.Writer) error) (draft Snapshot, err error) {
	draft.File = s.lastFile.Add(1)
	if err := vfs.Publish(s.fs, s.snapshotPath(draft.File), fill); err != nil {
		return draft, err
	}
	f, err := s.fs.Open(s.snapshotPath(draft.File))
	if err != nil {
		return draft, err
	}
	draft.Bytes, err = f.Size()
	return draft, errors.Join(err, f.Close())
}

// Discard removes a snapshot's file.
func (s *Store) Discard(unwanted Snapshot) {
	_ = s.fs.Remove(s.snapshotPath(unwanted.File)) // Otherwise the next start does.
}

// Roll starts a new file of the log, so that a snapshot taken now can free the older ones.
func (s *Store) Roll() error { return s.log.Load().Roll() }

// Adopt makes a draft of the data up to an Applicable index the snapshot. For
// slow followers it keeps the entries after wanted, though none from before the old snapshot.
func (s *Store) Adopt(draft Snapshot, index, wanted uint64) error {
	s.saveMu.Lock()
	next, log := s.current(), s.log.Load()
	old := next.Snapshot
	if index <= old.Index {
		s.saveMu.Unlock()
		s.Discard(draft)
		return nil
	}
	keepAfter := max(old.Index, min(index, wanted))
	r, err := log.ReadAfter(index)
	if err == nil {
		s.retire(next, index)
		draft.Point = r.Point()
		next.Snapshot = draft
		err = errors.Join(r.Close(), s.publish(next, func() { s.base = keepAfter }))
	}
	s.saveMu.Unlock()
	if err != nil {
		return err
	}
	s.Discard(old)
	if err := log.Trim(keepAfter); s.log.Load() == log {
		return err
	}
	return nil // A snapshot from the leader has replaced that log.
}

func (s *Store) installReceived(snapshot *pb.Snapshot) error {
	m, err := parseManifest(snapshot)
	if err != nil {
		return err
	}
	return s.install(m)
}

// install replaces the snapshot, the roster and the whole log.
func (s *Store) install(m manifest) error {
	file, options := s.lastFile.Add(1), s.options
	options.After = m.Snapshot.Point
	if err := vfs.EnsureDir(s.fs, s.logPath(file)); err != nil {
		return err
	}
	log, _, err := journal.Open(s.fs, s.logPath(file), options)
	if err != nil {
		_ = s.removeLog(s.logPath(file)) // Otherwise the next start does.
		return err
	}
	s.saveMu.Lock()
	old, oldLog := s.current(), s.log.Load()
	s.retire(old, s.reached.Load())
	next := old
	next.Snapshot, next.Roster, next.Log, next.Term = m.Snapshot, m.Roster, file, max(old.Term, m.Snapshot.Term)
	err = s.publish(next, func() {
		s.log.Store(log)
		s.index = newIndex(m.Snapshot.Point)
	})
	s.saveMu.Unlock()
	if err != nil {
		return errors.Join(err, log.Close())
	}
	if oldLog != nil {
		s.Discard(old.Snapshot)
		_, _ = oldLog.Close(), s.removeLog(s.logPath(old.Log)) // The next start removes what is left.
	}
	return nil
}
