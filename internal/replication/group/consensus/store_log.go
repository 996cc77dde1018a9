package consensus

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/storage/journal"
)

// recentBytes is how much of the end of the log is also kept in memory.
const recentBytes = 16 << 20

// entryBytes is about what an entry takes in memory besides its data.
const entryBytes = 160

// An index is what a Store knows of its log without reading it.
type index struct {
	base, last uint64 // the log holds the entries after base, up to last
	terms      []termStart
	recent     []*pb.Entry // ends at last
	recentSize int
	idleAt     uint64 // what last was at the latest Upkeep
}

// A termStart is the first known entry of a term.
type termStart struct{ index, term uint64 }

func newIndex(start journal.Point) index {
	return index{base: start.Index, last: start.Index, terms: []termStart{{start.Index, start.Term}}}
}

func (x *index) extend(term uint64) {
	if x.last++; term != x.terms[len(x.terms)-1].term {
		x.terms = append(x.terms, termStart{x.last, term})
	}
}

func (x *index) add(entries []*pb.Entry, keptBytes int) {
	for _, e := range entries {
		x.extend(e.GetTerm())
		x.recent = append(x.recent, e)
		x.recentSize += entryBytes + len(e.Data)
	}
	for x.recentSize > keptBytes {
		x.recentSize -= entryBytes + len(x.recent[0].Data)
		x.recent[0], x.recent = nil, x.recent[1:]
	}
}

func (x *index) truncate(last uint64) {
	x.terms = slices.DeleteFunc(x.terms, func(t termStart) bool { return t.index > last })
	x.last, x.recent, x.recentSize = last, nil, 0
}

func (x *index) firstRecent() uint64 { return x.last + 1 - uint64(len(x.recent)) }

func (s *Store) readIndex(log *journal.Log) error {
	s.index = newIndex(log.Start())
	return scan(log, s.base, func(e journal.Entry) bool {
		s.extend(e.Term)
		return true
	})
}

// scan visits the entries after an index, for as long as visit wants more.
func scan(log *journal.Log, after uint64, visit func(journal.Entry) bool) error {
	r, err := log.ReadAfter(after)
	if err != nil {
		return err
	}
	for {
		e, err := r.Next()
		if err == io.EOF || err == nil && !visit(e) {
			return r.Close()
		} else if err != nil {
			return errors.Join(err, r.Close())
		}
	}
}

// On disk, a Control entry is a change of membership or, if empty, an entry without effects.

func toJournal(e *pb.Entry) journal.Entry {
	kind := journal.Control
	if len(effectsOf(e)) > 0 {
		kind = journal.Effects
	}
	return journal.Entry{Index: e.GetIndex(), Term: e.GetTerm(), Kind: kind, Data: e.Data}
}

func fromJournal(e journal.Entry) *pb.Entry {
	kind := pb.EntryNormal
	if e.Kind == journal.Control && len(e.Data) > 0 {
		kind = pb.EntryConfChange
	}
	return &pb.Entry{Index: new(e.Index), Term: new(e.Term), Type: kind.Enum(), Data: bytes.Clone(e.Data)}
}

// Write makes durable what a Node asked for, in order, with as few syncs as can be.
// After an error the member must stop.
func (s *Store) Write(writes []*pb.Message) error {
	unsynced := false
	for _, w := range writes {
		if err := s.write(w); err != nil {
			return err
		}
		unsynced = unsynced || len(w.Entries) > 0
	}
	log := s.log.Load()
	if unsynced {
		if err := log.Sync(); err != nil {
			return err
		}
	}
	if log != nil {
		s.reached.Store(min(s.commit, log.End().Index))
	}
	return nil
}

func (s *Store) write(w *pb.Message) error {
	if now := s.current(); w.Term != nil && (w.GetTerm() != now.Term || w.GetVote() != now.Vote) {
		vote := func(next *state) { next.Term, next.Vote = w.GetTerm(), w.GetVote() }
		if err := s.withRoom(func() error { return s.save(vote) }); err != nil {
			return err
		}
	}
	s.commit = max(s.commit, w.GetCommit())
	if w.Snapshot != nil {
		if err := s.withRoom(func() error { return s.installReceived(w.Snapshot) }); err != nil {
			return err
		}
	}
	from := 0
	for i, e := range w.Entries {
		if e.GetType() == pb.EntryConfChange {
			if err := s.append(w.Entries[from:i]); err != nil {
				return err
			}
			if err := s.saveCommit(min(s.commit, e.GetIndex()-1)); err != nil {
				return err
			}
			from = i
		}
	}
	return s.append(w.Entries[from:])
}

// saveCommit comes before a change of membership is stored. A member that
// restarted without knowing the previous change to be committed could be two
// rosters behind, and then its majority need not overlap that of the others.
func (s *Store) saveCommit(index uint64) error {
	if err := s.log.Load().Sync(); err != nil {
		return err
	}
	commit := func(next *state) { next.Commit = max(next.Commit, index) }
	return s.withRoom(func() error { return s.save(commit) })
}

// append adds entries, in place of any that have their indexes or later ones.
func (s *Store) append(entries []*pb.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	log := s.log.Load()
	if keep := entries[0].GetIndex() - 1; keep < log.End().Index {
		s.mu.Lock()
		s.truncate(keep)
		s.mu.Unlock()
		if err := log.Truncate(keep); err != nil {
			return err
		}
	}
	for len(entries) > 0 {
		stored := nextWrite(entries)
		if err := s.withRoom(func() error { return log.Append(stored...) }); err != nil {
			return err
		}
		s.mu.Lock()
		s.add(entries[:len(stored)], s.keptBytes())
		s.mu.Unlock()
		entries = entries[len(stored):]
	}
	return nil
}

func (s *Store) keptBytes() int {
	if s.RecentLimit == nil {
		return recentBytes
	}
	return int(min(recentBytes, s.RecentLimit()))
}

// nextWrite returns the first entries, up to about a full message. A write locks out the log's readers, and Raft is one.
func nextWrite(entries []*pb.Entry) (stored []journal.Entry) {
	size := 0
	for _, e := range entries {
		stored = append(stored, toJournal(e))
		size += len(e.Data)
		if size >= pieceBytes {
			break
		}
	}
	return stored
}

// Recent reports whether an entry is near enough to the end of the log to be in memory.
func (s *Store) Recent(index uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return index >= s.firstRecent()
}

// Entries implements raft.Storage. The error is raft.ErrCompacted if only the snapshot has entry lo.
func (s *Store) Entries(lo, hi, maxBytes uint64) (entries []*pb.Entry, err error) {
	var size uint64
	add := func(e *pb.Entry) (more bool) {
		size += uint64(entryBytes + len(e.Data))
		if size > maxBytes && len(entries) > 0 {
			return false
		}
		entries = append(entries, e)
		return e.GetIndex()+1 < hi
	}
	log, err := s.recentEntries(lo, hi, add)
	if log == nil {
		return entries, err
	}
	err = scan(log, lo-1, func(e journal.Entry) bool { return add(fromJournal(e)) })
	if first, _ := s.FirstIndex(); lo < first {
		return nil, raft.ErrCompacted // Meanwhile.
	}
	return entries, err
}

// recentEntries yields entries from memory, or else returns the log to read them from.
func (s *Store) recentEntries(lo, hi uint64, add func(*pb.Entry) bool) (*journal.Log, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case lo <= s.base:
		return nil, raft.ErrCompacted
	case hi > s.last+1:
		return nil, raft.ErrUnavailable
	case lo < s.firstRecent():
		return s.log.Load(), nil
	}
	slices.Values(s.recent[lo-s.firstRecent():])(add)
	return nil, nil
}

// Term implements raft.Storage.
func (s *Store) Term(index uint64) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case index < s.base:
		return 0, raft.ErrCompacted
	case index > s.last:
		return 0, raft.ErrUnavailable
	case index == 0:
		return 0, nil
	}
	return s.terms[sort.Search(len(s.terms), func(i int) bool { return s.terms[i].index > index })-1].term, nil
}

// LastTerm is the term of the last entry.
func (s *Store) LastTerm() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.terms) == 0 {
		return 0
	}
	return s.terms[len(s.terms)-1].term
}

// FirstIndex implements raft.Storage.
func (s *Store) FirstIndex() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.base + 1, nil
}

// LastIndex implements raft.Storage.
func (s *Store) LastIndex() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last, nil
}

// InitialState implements raft.Storage.
func (s *Store) InitialState() (*pb.HardState, *pb.ConfState, error) {
	now := s.current()
	return &pb.HardState{Term: &now.Term, Vote: &now.Vote, Commit: new(max(now.Commit, now.Snapshot.Index))}, now.Roster.confState(), nil
}
