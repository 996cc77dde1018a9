package topk

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestFirstIsAStableSortCutShort(t *testing.T) {
	byTens := func(a, b int) int { return a/10 - b/10 }
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.IntRange(0, 99), rapid.SampledFrom([]int{1, 4 * maxInserted}).Draw(t, "least"), 5*maxInserted).Draw(t, "items")
		count := rapid.IntRange(1, len(items)).Draw(t, "count")
		want := slices.SortedStableFunc(slices.Values(items), byTens)[:count]
		if got := First(items, count, byTens); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
