package topk

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestFirstIsAStableSortCutShort(t *testing.T) {
	byTens := func(a, b int) int { return a/10 - b/10 }
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.IntRange(0, 99), 1, 60).Draw(t, "items")
		count := rapid.IntRange(1, len(items)).Draw(t, "count")
		want := slices.SortedStableFunc(slices.Values(items), byTens)[:count]
		if got := First(items, count, byTens); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
