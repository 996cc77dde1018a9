package consensus

import (
	"encoding/json"
	"io"
	"path/filepath"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// INFO asks for the sizes. If that kept Raft from the Store, a slow write would cost an election.
func TestRaftDoesNotWaitForASlowWrite(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	fs := vfs.NewSim()
	store, err := OpenStore(fs, "/", 1, journal.Options{})
	must(err)
	draft, err := store.Draft(func(io.Writer) error { return nil })
	must(err)
	draft.Point = journal.Point{Index: 1, Term: 1}
	must(store.install(manifest{draft, new(Roster)}))

	writing, goOn := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(writing)
		<-goOn
	})
	fs.SetFault(func(string, string) error {
		stall()
		return nil
	})
	var running sync.WaitGroup
	defer running.Wait()
	defer close(goOn)
	running.Go(func() {
		if err := store.Write([]*pb.Message{{Entries: []*pb.Entry{{Index: new(uint64(2)), Term: new(uint64(1))}}}}); err != nil {
			t.Error(err)
		}
	})
	<-writing
	running.Go(func() { store.Sizes() })
	answered := make(chan struct{})
	running.Go(func() {
		defer close(answered)
		for range 20 { // Meanwhile Sizes gets as far as it can.
			time.Sleep(time.Millisecond)
			store.LastTerm()
		}
	})
	select {
	case <-answered:
	case <-time.After(time.Minute):
		t.Error("the Store does not answer")
	}
}

func TestStoreWithALostOrOldFileChangesNothing(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	const statePath = "/group/state.json"
	fs, options := vfs.NewSim(), journal.Options{SegmentBytes: 200, ReserveBytes: 256}
	var oldStates []state
	store, err := OpenStore(fs, "/", 1, options)
	must(err)
	draft := func() Snapshot {
		oldStates = append(oldStates, store.current())
		draft, err := store.Draft(func(io.Writer) error { return nil })
		must(err)
		draft.Point = journal.Point{Index: 1, Term: 1}
		return draft
	}
	must(store.install(manifest{draft(), new(Roster)}))
	for index := uint64(2); index < 10; index++ {
		must(store.Write([]*pb.Message{{Commit: &index, Entries: []*pb.Entry{{Index: &index, Term: new(uint64(1)), Data: make([]byte, 100)}}}}))
	}
	must(store.Adopt(draft(), 3, 3))
	must(store.Close())

	expectRefusal := func(what string, tamper func(*vfs.Sim) error) {
		broken := fs.AfterKill()
		must(tamper(broken))
		broken.SetFault(func(op, name string) error {
			if op == "remove" || op == "rename" || op == "writeat" {
				t.Errorf("with %s, the start does %s %s", what, op, name)
			}
			return nil
		})
		if _, err := OpenStore(broken, "/", 2, options); err == nil {
			t.Errorf("with %s, the store opens", what)
		}
	}
	logDir := store.logPath(store.current().Log)
	segments, err := fs.List(logDir)
	must(err)
	for _, path := range []string{statePath, store.snapshotPath(store.current().Snapshot.File),
		filepath.Join(logDir, segments[len(segments)-2]), filepath.Join(logDir, segments[len(segments)-1])} {
		expectRefusal("no "+path, func(fs *vfs.Sim) error { return fs.Remove(path) })
	}
	for _, old := range oldStates {
		expectRefusal("an old state", func(fs *vfs.Sim) error {
			return vfs.Publish(fs, statePath, func(w io.Writer) error { return json.NewEncoder(w).Encode(old) })
		})
	}
}
