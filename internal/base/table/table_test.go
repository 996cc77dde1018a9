package table

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

// A fixture's records hold their own hash.
type fixture struct {
	Table
	heap   *mem.Heap
	rng    *rand.Rand
	hashes []uint64
}

func hashAt(r mem.Ref) uint64 { return *mem.As[uint64](r) }

func newFixture(t *testing.T, heap *mem.Heap) *fixture {
	f := &fixture{heap: heap, rng: rand.New(rand.NewPCG(1, 2))}
	f.Init(hashAt)
	t.Cleanup(func() { f.setLen(0) })
	return f
}

func (f *fixture) find(hash uint64) mem.Ref {
	return f.Find(hash, func(r mem.Ref) bool { return hashAt(r) == hash })
}

// setLen adds new records or removes random ones, and returns the hashes removed.
func (f *fixture) setLen(n int) (removed []uint64) {
	for len(f.hashes) < n {
		r, hash := f.heap.Alloc(8), f.rng.Uint64()
		*mem.As[uint64](r) = hash
		f.Insert(f.heap, hash, r)
		f.hashes = append(f.hashes, hash)
	}
	for len(f.hashes) > n {
		i, last := f.rng.IntN(len(f.hashes)), len(f.hashes)-1
		r := f.find(f.hashes[i])
		f.Remove(f.heap, f.hashes[i], r)
		f.heap.Free(r)
		removed = append(removed, f.hashes[i])
		f.hashes[i], f.hashes = f.hashes[last], f.hashes[:last]
	}
	return removed
}

func TestFindsWhatWasInsertedAtEverySize(t *testing.T) {
	pool, heap := memtest.New(t)
	f := newFixture(t, heap)
	f.Reserve(heap, 20_000)
	for _, n := range []int{1, 9, 10, 3, 500, 100_000, 99_000, 5000, 30_000, 2} {
		for _, hash := range f.setLen(n) {
			if f.find(hash) != 0 {
				t.Fatalf("at %d records, a removed one is found", n)
			}
		}
		pool.BeginCompaction()
		for cursor := f.Compact(heap, 0, heap.Relocate); cursor != 0; {
			cursor = f.Compact(heap, cursor, heap.Relocate)
		}
		pool.EndCompaction()
		for _, hash := range f.hashes {
			if f.find(hash) == 0 {
				t.Fatalf("at %d records, one is missing", n)
			}
		}
		count := 0
		for range f.All {
			count++
		}
		if count != n || f.Len() != n || f.find(hashAt(f.Random())) == 0 {
			t.Fatalf("at %d records, All yields %d and Len is %d", n, count, f.Len())
		}
		if n >= 30_000 && f.Size() > n*11 {
			t.Errorf("%d records take %d bytes", n, f.Size())
		}
	}
}

func TestScanIsExactAcrossGrowthAndShrinking(t *testing.T) {
	_, heap := memtest.New(t)
	f := newFixture(t, heap)
	for range 10 {
		f.setLen(20_000)
		due, seen := map[uint64]bool{}, map[uint64]bool{}
		for _, hash := range f.hashes {
			due[hash] = true
		}
		for cursor, step := uint64(0), 1; ; step++ {
			refs, next := f.Scan(cursor, nil)
			for _, r := range refs {
				hash := hashAt(r)
				if seen[hash] || Position(hash) < cursor || next != 0 && Position(hash) >= next {
					t.Fatalf("%x is repeated or out of order", hash)
				}
				seen[hash] = true
				delete(due, hash)
			}
			if cursor = next; cursor == 0 {
				break
			}
			if step%300 == 0 {
				for _, hash := range f.setLen(1000 << f.rng.IntN(7)) {
					delete(due, hash)
				}
			}
		}
		if len(due) > 0 {
			t.Fatalf("the scan missed %d records", len(due))
		}
	}
}

// Whoever trusts what a Probe found relies on this.
func TestProbesStayWithinTheirSegment(t *testing.T) {
	_, heap := memtest.New(t)
	f := newFixture(t, heap)
	for n := 1; n < 300; n++ {
		f.setLen(n)
		for _, hash := range f.hashes {
			s := f.segmentOf(hash)
			for p, further := f.Probe(hash), true; further; p = p.next() {
				if p.bucket() >= s.bucketRef(s.buckets()) {
					t.Fatalf("with %d records, a Probe left its segment", n)
				}
				_, further = p.step()
			}
		}
	}
}

func TestFollowingManyProbesIsLikeFollowingEach(t *testing.T) {
	_, heap := memtest.New(t)
	f := newFixture(t, heap)
	for _, n := range []int{0, 5, 300, 20_000} {
		f.setLen(n)
		probes := []Probe{0, mem.RefMask, 1<<64 - 1}
		for _, hash := range f.hashes {
			probes = append(probes, f.Probe(hash), f.Probe(f.rng.Uint64()))
		}
		stepped, twin, followed := slices.Clone(probes), slices.Clone(probes), slices.Clone(probes)
		stepEach(stepped)
		stepEachPortable(twin)
		FollowAll(followed, 1)
		for i, p := range probes {
			if stepped[i] != twin[i] || followed[i] != Probe(p.Follow(1)) {
				t.Fatalf("%x: a step gives %x and its twin %x; following all gives %x, and it alone %x", p, stepped[i], twin[i], followed[i], p.Follow(1))
			}
		}
	}
}
