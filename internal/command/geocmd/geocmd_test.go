package geocmd

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestFirstSortedMatchesAFullSort(t *testing.T) {
	byDistance := func(a, b match) int { return cmp.Compare(a.metres, b.metres) }
	rapid.Check(t, func(t *rapid.T) {
		var matches []match
		for i, metres := range rapid.SliceOfN(rapid.IntRange(0, 30), 1, 100).Draw(t, "distances") {
			matches = append(matches, match{score: float64(i), metres: float64(metres)})
		}
		count := rapid.IntRange(1, len(matches)).Draw(t, "count")
		want := slices.SortedStableFunc(slices.Values(matches), byDistance)[:count]
		if got := firstSorted(matches, count, byDistance); !slices.EqualFunc(got, want, func(a, b match) bool { return a.score == b.score }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestTheLastDestinationIsLockedAndStored(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Expect("GEOADD g 13.36 38.11 Palermo 15.08 37.50 Catania", ":2")
	c.Expect("GEORADIUS g 15 37 100 km STOREDIST store STORE near", ":1")
	c.Expect("GEORADIUS near 15 37 900 km; GEORADIUS store 15 37 900 km", "*1 Catania *0")
	c.Expect("GEOSEARCHSTORE g g FROMMEMBER Palermo BYBOX 1 1 km; GEORADIUS g 15 37 900 km", ":1 *1 Palermo")
}
