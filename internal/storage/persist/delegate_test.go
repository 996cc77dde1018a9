package persist_test

import (
	"bytes"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A watchfulDelegate admits and commits everything, and tells of a dump's cut.
type watchfulDelegate struct{ atCut func() }

func (watchfulDelegate) Admit(int, int) (bool, error) { return false, nil }
func (watchfulDelegate) Compact()                     {}

func (d watchfulDelegate) AwaitCommit() func() error {
	d.atCut()
	return func() error { return nil }
}

func TestRestoreDoesNotCallOffAShutdown(t *testing.T) {
	n := start(t, vfs.NewSim(), "--appendonly", "no", "--save", "3600 1", "--rdb-key-save-delay", "1000000000")
	n.do(t, "SET k v")
	snapshot, restored := n.dump(), make(chan error, 1)
	must(t, n.DelegateJournal(watchfulDelegate{func() {
		go func() { restored <- n.Restore(t.Context(), bytes.NewReader(snapshot), int64(len(snapshot))) }()
	}}, "/group", false))
	if err := n.PrepareToStop(t.Context(), config.ShutdownFlags{}); err != nil {
		t.Errorf("the shutdown gave %v", err)
	}
	must(t, <-restored)
}
