package table

import (
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

// load fills an empty fixture in bulk.
func (f *fixture) load(hashes []uint64) {
	var records []mem.Ref
	for _, hash := range hashes {
		r := f.heap.Alloc(8)
		*mem.As[uint64](r) = hash
		records = append(records, r)
	}
	f.Load(f.heap, hashes, records)
	f.hashes = hashes
}

func TestWalkerFindsAllCommonRecords(t *testing.T) {
	_, heap := memtest.New(t)
	var w Walker
	for _, tc := range []struct{ grown, step int }{{1, 1}, {50, 2}, {3500, 1}, {14_200, 1}, {14_200, 3}, {60_000, 20}} {
		grown, loaded := newFixture(t, heap), newFixture(t, heap)
		grown.setLen(tc.grown)
		var hashes []uint64
		for i := 0; i < tc.grown; i += tc.step {
			hashes = append(hashes, grown.hashes[i], grown.hashes[i]^1<<30)
		}
		loaded.load(hashes)
		seen := map[uint64]bool{}
		w.Batches(&loaded.Table, func(batch []mem.Ref) bool {
			for _, r := range batch {
				seen[hashAt(r)] = true
			}
			return true
		})
		if len(seen) != len(hashes) || loaded.Len() != len(hashes) {
			t.Errorf("%v: walked %d of %d records", tc, len(seen), len(hashes))
		}
		for _, pair := range [][2]*fixture{{grown, loaded}, {loaded, grown}} {
			common := 0
			w.Join(&pair[0].Table, &pair[1].Table, func(inA, inB []mem.Ref) bool {
				for i, r := range inA {
					if hash := hashAt(r); hash == hashAt(inB[i]) && pair[0].find(hash) == r {
						common++
					}
				}
				return true
			})
			if common != len(hashes)/2 {
				t.Errorf("%v: joined %d of %d common records", tc, common, len(hashes)/2)
			}
		}
	}
}
