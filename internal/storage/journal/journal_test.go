package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func stream(t *testing.T, l *Log) (data []byte) {
	for _, e := range readAll(t, l, 0) {
		data = append(data, e.Data...)
	}
	return data
}

func TestOrderOfShardsAndLanesIsKept(t *testing.T) {
	const writers, records = 8, 3000
	j := New(open(t, vfs.NewSim(), Point{}), 0)
	var gate sync.RWMutex
	var shards [16]struct {
		sync.Mutex
		position uint64
		count    int
	}
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for n := range records {
				id := rand.IntN(len(shards))
				shard := &shards[id]
				record := func() []byte { shard.count++; return fmt.Appendf(nil, "%d %d %d %d\n", writer, n, id, shard.count-1) }
				var position uint64
				if n%100 == 0 {
					gate.Lock()
					position = j.Append(writer/2, Everything, 0, 0, record())
					gate.Unlock()
				} else {
					gate.RLock()
					shard.Lock()
					position = j.Append(writer/2, shard.position, 0, 0, record())
					shard.position = position
					shard.Unlock()
					gate.RUnlock()
				}
				if rand.IntN(40) == 0 {
					if err := j.Wait(position); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	group.Wait()
	must(t, j.Tick())
	var byWriter [writers]int
	var byShard [len(shards)]int
	for line := range strings.Lines(string(bytes.TrimPrefix(stream(t, j.Log()), appendSelect(nil, 0)))) {
		var writer, n, shard, count int
		if _, err := fmt.Sscan(line, &writer, &n, &shard, &count); err != nil || n != byWriter[writer] || count != byShard[shard] {
			t.Fatalf("%q is out of order: %v", line, err)
		}
		byWriter[writer]++
		byShard[shard]++
	}
	for writer, n := range byWriter {
		if n != records {
			t.Errorf("writer %d has %d records", writer, n)
		}
	}
}

func TestDatabasesAreSelected(t *testing.T) {
	j := New(open(t, vfs.NewSim(), Point{}), 0)
	j.Append(0, 0, 3, 3, []byte("a"))
	must(t, j.Wait(j.Append(0, 0, 3, 12, []byte("b"))))
	j.Append(1, 0, 12, 12, []byte("c"))
	j.Append(1, 0, 0, 0, []byte("d"))
	_, err := j.Cut()
	must(t, err)
	must(t, j.Wait(j.Append(1, 0, 0, 0, []byte("e"))))
	want := fmt.Sprintf("%sabc%[2]sd%[2]se", appendSelect(nil, 3), "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n")
	if got := stream(t, j.Log()); string(got) != want || readAll(t, j.Log(), 1)[0].DB != 12 {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitKeepsItsPromise(t *testing.T) {
	sim := vfs.NewSim()
	j := New(open(t, sim, Point{}), 0)
	holds := func(fsys vfs.FS, record string) {
		t.Helper()
		if !bytes.HasSuffix(stream(t, open(t, fsys, Point{})), []byte(record)) {
			t.Fatalf("%q is lost", record)
		}
	}
	for seed := range uint64(10) {
		j.SetPolicy(SyncEverySecond)
		must(t, j.Wait(j.Append(0, 0, 0, 0, []byte("written"))))
		holds(sim.AfterKill(), "written")
		must(t, j.Tick())
		holds(sim.AfterPowerCut(seed), "written")
		j.SetPolicy(SyncAlways)
		must(t, j.Wait(j.Append(0, 0, 0, 0, []byte("synced"))))
		holds(sim.AfterPowerCut(seed), "synced")
	}
}

func TestWaitersShareAWriteAndASync(t *testing.T) {
	sim := vfs.NewSim()
	l, _, err := Open(sim, "/", Options{})
	must(t, err)
	j := New(l, 0)
	j.SetPolicy(SyncAlways)
	must(t, j.Wait(j.Append(0, 0, 0, 0, []byte("first")))) // It also writes zeros ahead.
	var calls atomic.Int64
	sim.SetFault(func(string, string) error { calls.Add(1); return nil })
	var positions []uint64
	for lane := range 64 {
		positions = append(positions, j.Append(lane, 0, 0, 0, []byte("x")))
	}
	var group sync.WaitGroup
	for _, position := range positions {
		group.Go(func() {
			if err := j.Wait(position); err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); calls.Load() != 2 {
		t.Errorf("%d file operations", calls.Load())
	}
}

func TestFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	sim := vfs.NewSim()
	sim.SetCapacity(20_000)
	j := New(open(t, sim, Point{}), 0)
	if err := j.log.Writable(0, 1<<20); !vfs.IsFull(err) {
		t.Fatalf("a large write: %v", err)
	}
	record, count := bytes.Repeat([]byte("x"), 100), 0
	for ; j.log.Writable(0, int64(len(record))) == nil; count++ {
		must(t, j.Wait(j.Append(0, 0, 0, 0, record)))
	}
	if err := j.log.Writable(0, 1); count < 50 || !vfs.IsFull(err) {
		t.Fatalf("after %d records: %v", count, err)
	}
	// A write that was admitted and does not fit waits for room.
	refusals := 0
	sim.SetFault(func(string, string) error {
		if refusals++; refusals == 8 {
			sim.SetCapacity(0)
		}
		return nil
	})
	must(t, j.Wait(j.Append(0, 0, 0, 0, bytes.Repeat(record, 100))))
	must(t, errors.Join(j.Tick(), j.log.Writable(0, 1), j.Close()))
	if got := bytes.Count(stream(t, open(t, sim, Point{})), record); got != count+100 {
		t.Errorf("%d records, want %d", got, count+100)
	}
}

func TestIOErrorIsFinal(t *testing.T) {
	for _, failing := range []string{"writeat", "sync"} {
		sim := vfs.NewSim()
		j := New(open(t, sim, Point{}), 0)
		j.SetPolicy(SyncAlways)
		sim.SetFault(func(op, _ string) error {
			if op != failing {
				return nil
			}
			sim.SetFault(nil)
			return syscall.EIO
		})
		for range 2 {
			if err := j.Wait(j.Append(0, 0, 0, 0, []byte("x"))); !errors.Is(err, syscall.EIO) || j.log.Writable(0, 1) == nil {
				t.Errorf("after a failed %s: %v", failing, err)
			}
		}
	}
}

var setCommand = []byte("*3\r\n$3\r\nSET\r\n$11\r\nkey:1234567\r\n$32\r\n01234567890123456789012345678901\r\n")

func TestWritingDoesNotAllocate(t *testing.T) {
	l, _, err := Open(vfs.OS, t.TempDir(), Options{})
	must(t, err)
	j := New(l, 0)
	if n := testing.AllocsPerRun(500, func() { must(t, j.Wait(j.Append(0, 0, 0, 0, setCommand))) }); n > 0 {
		t.Errorf("%v allocations a record", n)
	}
	must(t, j.Close())
}

// BenchmarkAppend is the journal's share of a pipelined SET: 32 connections, 32 commands a batch.
func BenchmarkAppend(b *testing.B) {
	l, _, err := Open(vfs.OS, b.TempDir(), Options{})
	must(b, err)
	j := New(l, 0)
	var lanes atomic.Int32
	b.SetParallelism(max(1, 32/runtime.GOMAXPROCS(0)))
	b.RunParallel(func(pb *testing.PB) {
		lane := int(lanes.Add(1))
		for n := 1; pb.Next(); n++ {
			if position := j.Append(lane, 0, 0, 0, setCommand); n%32 == 0 {
				if err := j.Wait(position); err != nil {
					b.Error(err)
				}
			}
		}
	})
	b.StopTimer()
	must(b, j.Close())
}
