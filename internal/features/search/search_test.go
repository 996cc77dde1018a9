package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

// newHeap returns a heap that must be empty again when the test ends.
func newHeap(t *testing.T) *mem.Heap {
	pool, err := mem.NewPool()
	if err != nil {
		t.Fatal(err)
	}
	heap := pool.NewHeap()
	t.Cleanup(func() {
		if heap.Settle(); pool.Used() != 0 {
			t.Errorf("%d bytes are left", pool.Used())
		}
		pool.Close()
	})
	return heap
}

func TestColumnsKeepAndCompareAnyNumbers(t *testing.T) {
	heap := newHeap(t)
	scaled := func(most int64, by float64) *rapid.Generator[float64] {
		return rapid.Map(rapid.Int64Range(0, most), func(n int64) float64 { return float64(n) / by })
	}
	kinds := []*rapid.Generator[float64]{scaled(126, 1), scaled(300, 1), scaled(1e5, 100), scaled(1<<33, 1),
		rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(-1), math.Inf(+1), math.MaxUint32 - 1, math.MaxUint32})}
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.OneOf(kinds[:rapid.IntRange(1, len(kinds)).Draw(t, "kinds")]...), 2, 100).Draw(t, "numbers")
		var c fieldColumn
		c.grow(heap, 128)
		defer c.free(heap)
		all, want := roaring.View{Len: 1, Lows: []uint16{0}}, []uint16{}
		for i, f := range numbers {
			c.setNumber(heap, uint16(i+1), f)
			all.Len, all.Lows = all.Len+1, append(all.Lows, uint16(i+1))
		}
		for i, f := range numbers {
			if got := c.notation.decode(c.At(uint16(i + 1))); got != f {
				t.Fatalf("%v became %v", f, got)
			}
			if numbers[0] <= f && f <= numbers[1] {
				want = append(want, uint16(i+1))
			}
		}
		dense := roaring.View{Len: all.Len, Bits: new(roaring.Words)}
		all.OrInto(dense.Bits)
		for _, v := range []roaring.View{all, dense} {
			if got := c.inRange(new(roaring.Sieve), v, numbers[0], numbers[1]).LowsIn(make([]uint16, 128)); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestKeysFindTheirDocumentsAcrossBlocks(t *testing.T) {
	p, random := &partition{heap: newHeap(t)}, rand.New(rand.NewPCG(1, 1))
	type key struct {
		name []byte
		f    fingerprint
		id   docID
	}
	var keys []key
	table := &p.shards[0]
	for round, size := range []int{3 * blockDocs, 1000, 2 * blockDocs, 0} {
		for len(keys) < size {
			n := len(keys)
			k := key{name: []byte{byte(round), byte(n), byte(n >> 8), byte(n >> 16)}, f: fingerprint(random.Uint32() << shardBits)}
			k.id = p.add(k.f, 1)
			table.add(p, k.f, k.name, k.id)
			keys = append(keys, k)
		}
		if round == 0 && len(table.twins) == 0 {
			t.Fatal("no fingerprints collided")
		}
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		for i, k := range keys {
			if got := table.find(p, k.f, k.name); got != k.id {
				t.Fatalf("found %d, want %d", got, k.id)
			}
			if i >= size {
				table.remove(p, k.f, k.id)
				p.remove(k.id)
			}
		}
		keys = keys[:size]
	}
	if table.free(p.heap); len(p.blocks) != 3 {
		t.Errorf("%d blocks: numbers are not reused", len(p.blocks))
	}
}
