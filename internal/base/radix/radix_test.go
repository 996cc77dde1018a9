package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var spare []Item
	for range 300 {
		items, mask := make([]Item, random.IntN(500)), random.Uint64()&random.Uint64()&random.Uint64()
		for i := range items {
			items[i] = Item{random.Uint64() & mask, uint64(i)}
		}
		want := slices.Clone(items)
		slices.SortStableFunc(want, func(a, b Item) int { return cmp.Compare(a.Key, b.Key) })
		spare = Sort(items, spare, func() {})
		if !slices.Equal(items, want) {
			t.Fatalf("%d keys under the mask %x are out of order", len(items), mask)
		}
	}
}
