package nearest

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// Documents are rewritten, often with the same vector, and their old serials are removed in any order.
func TestFieldAgreesWithAModel(t *testing.T) {
	for _, multi := range []bool{false, true} {
		pool, _ := memtest.New(t)
		f := New(schema.VectorOptions{Algorithm: schema.HNSW, Element: schema.Float64, Dim: 1, M: 4, EFConstruction: 20, Multi: multi}, pool)
		random := rand.New(rand.NewPCG(1, 2))
		points, current, stale := map[uint64][]float64{}, map[uint64]uint64{}, []uint64{}
		parse := func(x float64) []byte {
			blob, err := f.Parse(nil, nil, []float64{x})
			if err != nil {
				t.Fatal(err)
			}
			return blob
		}
		for serial := uint64(1); serial < 3000; serial++ {
			key := random.Uint64N(200)
			old, existed := current[key]
			if points[serial] = points[old]; !existed || random.IntN(3) == 0 {
				points[serial] = []float64{random.Float64(), random.Float64(), random.Float64()}[:1+random.IntN(3)]
			}
			if !multi {
				points[serial] = points[serial][:1]
			}
			for _, x := range points[serial] {
				f.Add(serial, key, parse(x))
			}
			if current[key] = serial; random.IntN(8) == 0 {
				delete(current, key)
				stale = append(stale, serial)
			}
			if existed {
				stale = append(stale, old)
			}
			for len(stale) > random.IntN(200) {
				i := random.IntN(len(stale))
				f.Remove(stale[i])
				stale = slices.Delete(stale, i, i+1)
			}

			serials := slices.Collect(maps.Values(current))
			q := Question{Blob: parse(0), Count: 7, Effort: Effort{Exact: true}, Reserve: func(int) error { return nil }}
			if q.Wanted = func(serial uint64) bool { return slices.Contains(serials, serial) }; serial%2 == 0 {
				serials = serials[:len(serials)/3]
				q.Matches, q.Matched = slices.Chunk(serials, 7), len(serials)
			}
			want := []Hit{}
			for _, serial := range serials {
				want = append(want, Hit{serial, slices.Min(points[serial]) * slices.Min(points[serial])})
			}
			slices.SortFunc(want, func(a, b Hit) int { return cmp.Compare(a.Distance, b.Distance) })
			if got, err := f.Search(&q); err != nil || !slices.Equal(got, want[:min(len(want), q.Count)]) {
				t.Fatalf("after %d: got %v, %v; want %v", serial, got, err, want)
			}
		}
		for _, serial := range append(stale, slices.Collect(maps.Values(current))...) {
			f.Remove(serial)
		}
		if f.index.Len()+len(f.older)+len(f.newer) != 0 {
			t.Errorf("%d vectors and %d shares are left", f.index.Len(), len(f.older))
		}
		f.Free()
	}
}
