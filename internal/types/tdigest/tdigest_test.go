package tdigest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
)

var distributions = map[string]func(*rand.Rand) float64{
	"uniform":   (*rand.Rand).Float64,
	"normal":    (*rand.Rand).NormFloat64,
	"latencies": func(r *rand.Rand) float64 { return math.Exp(3 * r.NormFloat64()) },
	"few":       func(r *rand.Rand) float64 { return float64(r.IntN(5)) },
	"extreme":   func(r *rand.Rand) float64 { return (2*r.Float64() - 1) * math.MaxFloat64 },
}

func TestSortKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range distributions {
		for _, n := range []int{0, 1, 17, 600, 20_000} {
			want, keys := make([]float64, n), make([]uint64, n)
			for i := range want {
				want[i] = draw(random)
				keys[i] = sortKey(want[i])
			}
			slices.Sort(want)
			sortKeys(keys, make([]uint64, n))
			if !slices.EqualFunc(keys, want, func(key uint64, x float64) bool { return valueOf(key) == x }) {
				t.Errorf("%d %s values are out of order", n, name)
			}
		}
	}
}

func TestEstimatesAreCloseInRank(t *testing.T) {
	pool, err := mem.NewPool()
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	heap, random := pool.NewHeap(), rand.New(rand.NewPCG(3, 4))
	for name, draw := range distributions {
		var all []float64
		d := New(heap, 100)
		for range 4 {
			part := New(heap, 200)
			for range 10_000 {
				all = append(all, draw(random))
				part.Add(heap, all[len(all)-1])
			}
			d.Absorb(heap, part, part.View(heap))
		}
		slices.Sort(all)
		e := Estimator{d.View(heap), d.Min, d.Max}
		for _, q := range []float64{0, 0.001, 0.01, 0.3, 0.5, 0.9, 0.999, 1} {
			slack := 0.001 + 0.25*q*(1-q)
			at := func(q float64) float64 { return all[int(min(max(q, 0), 1)*float64(len(all)-1))] }
			if x := e.Quantile(q); name != "few" && !(x >= at(q-slack) && x <= at(q+slack)) || !(x >= d.Min && x <= d.Max) {
				t.Errorf("%s: quantile %g is %g, not about %g", name, q, x, at(q))
			}
			if share := e.CDF(at(q)); name != "few" && !(math.Abs(share-q) <= slack) {
				t.Errorf("%s: %g lie below quantile %g", name, share, q)
			}
		}
	}
}
