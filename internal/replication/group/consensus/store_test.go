package consensus

import (
	"io"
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
