package journal

import (
	"bytes"
	"errors"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func TestRestartStoresWhatAFailedSyncLeftInTheCache(t *testing.T) {
	for unsynced := 1; unsynced < 20; unsynced++ {
		sim := vfs.NewSim()
		l, entry := open(t, sim, Point{}), Entry{Kind: Effects, Data: bytes.Repeat([]byte("x"), 400)}
		must(t, errors.Join(l.Append(entry, entry), l.Sync()))
		for range unsynced {
			must(t, l.Append(entry))
		}
		sim.SetFault(func(op, _ string) error {
			if op == "sync" {
				return syscall.EIO
			}
			return nil
		})
		if l.Sync() == nil {
			t.Fatal("the sync did not fail")
		}
		sim = sim.AfterKill()
		l = open(t, sim, Point{})
		must(t, errors.Join(l.Append(entry), l.Sync()))
		if got := open(t, sim.AfterPowerCut(0), Point{}).End(); got != l.End() {
			t.Fatalf("the log ends at %v, and was synced to %v", got, l.End())
		}
	}
}

func TestRoomStaysPromisedToARunningWrite(t *testing.T) {
	const large = 100_000
	sim := vfs.NewSim()
	l := open(t, sim, Point{})
	sim.SetCapacity(large * 3 / 2)
	must(t, l.Writable(0, large))
	if l.Reserve(); !vfs.IsFull(l.Writable(0, large)) {
		t.Error("the same room was promised twice")
	}
	l.Reserve() // The first write has changed nothing.
	must(t, l.Writable(0, large))
}

func TestPowerCutAfterARollIsNoDamage(t *testing.T) {
	sim := vfs.NewSim()
	l := open(t, sim, Point{})
	must(t, errors.Join(l.Append(Entry{Kind: Effects, Data: []byte("x")}), l.Sync(), l.Roll()))
	for seed := range uint64(50) {
		_, _, err := Open(sim.AfterPowerCut(seed), "/", Options{After: l.End(), Existing: true, Reached: l.End().Index})
		must(t, err)
	}
}
