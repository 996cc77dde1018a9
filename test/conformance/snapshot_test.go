package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/test/workload"
)

// load returns what a new server makes of a dump file.
func load(t testing.TB, file []byte) workload.Contents {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "dump.rdb"), file, 0o600))
	return start(t, dir).readAll()
}

// A busyFile lets the test work whenever a snapshot writes to it.
type busyFile struct {
	bytes []byte
	work  func()
}

func (f *busyFile) Write(p []byte) (int, error) {
	f.bytes = append(f.bytes, p...)
	f.work()
	return len(p), nil
}

func TestSnapshotUnderWrites(t *testing.T) {
	eachSample(t, func(n *node, s subject, _ workload.Contents) {
		for _, key := range []string{"untouched", "deleted", "renamed", "replaced"} {
			n.do("COPY", "k", key)
		}
		want, writes := n.readAll(), uint64(0)
		file := &busyFile{work: func() {
			writes++
			for _, key := range []string{"k", "deleted", "renamed", "elsewhere"} {
				n.run(s.Changes(key, writes, 30))
			}
			if writes == 2 {
				n.do("DEL", "deleted")
				n.try("RENAME", "renamed", "elsewhere")
				n.do("SET", "replaced", "x")
			}
		}}
		check(n.t, n.server.Persistence.Stream(n.t.Context(), file, func(*engine.Call) ([]string, error) { return nil, nil }))
		expectSame(n.t, "in the snapshot", want, load(n.t, file.bytes))
	})
}

// A snapshot takes many steps between two writes to its file. This changes the value between any two.
func TestFrozenValuesUnderWrites(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		n.do("COPY", "k", "twin")
		record, steps := n.saveInPieces(func(step int) (goOn bool) {
			changes := min(200/(1+step), 10) + 1
			n.run(append(s.Changes("k", uint64(step), changes), s.Changes("twin", uint64(step), changes)...))
			return true
		})
		if record == nil {
			return
		}
		var digest rdb.Digest
		digest.Add(record)
		file := rdb.AppendTrailer(append(rdb.AppendHeader(nil, rdb.MaxVersion), record...), rdb.MaxVersion, digest)
		expectSame(n.t, "as it was frozen", original, load(n.t, file).Of(0, "k"))
		expectSame(n.t, "changed while frozen", n.read("twin"), n.read("k"))

		// One that is given up must free what it holds.
		n.saveInPieces(func(step int) bool {
			n.run(s.Changes("k", uint64(step), 20))
			return step < min(steps/2, 3)
		})
	})
}

// saveInPieces returns the record of "k" and how many steps it took, or nil if that cannot be frozen. It calls between before each step.
func (n *node) saveInPieces(between func(step int) (goOn bool)) (record []byte, steps int) {
	var loan *value.Loan
	var pieces *rdb.Pieces
	n.exclusive(func(c *engine.Call) {
		if k := c.OpenNamed(0, []byte("k"), 0); k.Exists() && rdb.CanFreeze(&k.Cell) {
			loan = k.Lend(k.Hash())
			pieces, _ = rdb.Common.BeginPieces(nil, &k.Cell)
		}
	})
	for more := pieces != nil; more; steps++ {
		goOn := between(steps)
		n.exclusive(func(*engine.Call) {
			more = goOn && pieces.Step(loan.Heap())
			record, pieces.Buf = append(record, pieces.Buf...), pieces.Buf[:0]
			if !more {
				pieces.Thaw(loan.Heap())
				loan.Return()
			}
		})
	}
	return record, steps
}

func TestSomeSampleIsSavedInPieces(t *testing.T) {
	const hugeBytes = 128 << 10
	eachType(t, func(t *testing.T, s subject) {
		n, largest := start(t, t.TempDir(), "--value-compression", "no"), 0
		for _, sample := range s.Samples {
			n.mustRun(sample.Build(sample.Name))
			largest = max(largest, n.number("MEMORY", "USAGE", sample.Name))
		}
		if s.description.RDB.Freeze != nil && largest < hugeBytes {
			t.Errorf("the largest sample has %d bytes, and snapshots freeze only from %d", largest, hugeBytes)
		}
	})
}
