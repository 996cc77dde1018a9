package series

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

func newHeap(t testing.TB) *mem.Heap {
	_, heap := memtest.New(t)
	return heap
}

// valueKinds make the values for each coding of a column.
var valueKinds = map[string]func(r *rand.Rand, i int) float64{
	"constant":   func(*rand.Rand, int) float64 { return 0.1 },
	"counter":    func(r *rand.Rand, i int) float64 { return float64(1000*i + r.IntN(9)) },
	"decimal":    func(r *rand.Rand, _ int) float64 { return float64(r.IntN(2000)-1000) / 10 },
	"drifting":   func(r *rand.Rand, i int) float64 { return float64(i/256*300-3000+2*r.IntN(90)) / 100 },
	"price":      func(r *rand.Rand, _ int) float64 { return float64(r.Int64N(1e12)) / 1e4 },
	"precise":    func(r *rand.Rand, _ int) float64 { return float64(r.IntN(1<<26)) / 1e9 },
	"large":      func(r *rand.Rand, _ int) float64 { return float64(r.Int64N(1 << 49)) },
	"single":     func(r *rand.Rand, _ int) float64 { return float64(r.Float32()) },
	"bits":       func(r *rand.Rand, _ int) float64 { return r.NormFloat64() * 1e30 },
	"occasional": func(_ *rand.Rand, i int) float64 { return float64(i/40) * math.Pi },
	"gaps": func(r *rand.Rand, _ int) float64 {
		return []float64{math.NaN(), 1.5, 2, math.Copysign(0, -1)}[r.IntN(4)]
	},
}

func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func sameSamples(a, b []Sample) bool {
	return slices.EqualFunc(a, b, func(a, b Sample) bool { return a.Time == b.Time && same(a.Value, b.Value) })
}

func (s *Series) all(q Query) (samples []Sample) {
	q.Limit = cmp.Or(q.Limit, math.MaxInt)
	s.Query(&q, NoSample, func(time int64, values []float64) bool {
		samples = append(samples, Sample{time, values[0]})
		return true
	})
	return samples
}

// A model is a series as a sorted slice.
type model []Sample

func (m model) find(t int64) (int, bool) {
	return slices.BinarySearchFunc(m, t, func(s Sample, t int64) int { return cmp.Compare(s.Time, t) })
}

func (m model) between(from, to int64) model {
	return slices.DeleteFunc(slices.Clone(m), func(s Sample) bool { return s.Time < from || s.Time > to })
}

// aggregate takes the samples one by one, with no help from chunks.
func (m model) aggregate(a Aggregator, g Grid) (rows []Sample) {
	for i := 0; i < len(m); {
		var stats Stats
		start := g.Start(m[i].Time)
		for ; i < len(m) && g.Start(m[i].Time) == start; i++ {
			stats.Add(m[i].Value)
		}
		if stats.Has(a) {
			rows = append(rows, Sample{start, stats.Value(a)})
		}
	}
	return rows
}

// churn makes one random change to a series and its model.
func churn(r *rand.Rand, heap *mem.Heap, s *Series, m model, value float64, jitter int64) model {
	t := s.last.Time + 10 + r.Int64N(jitter)
	switch dice := r.IntN(400); {
	case dice == 0:
		from := r.Int64N(t)
		to := from + r.Int64N(1+t>>r.IntN(8))
		s.Delete(heap, from, to)
		return slices.DeleteFunc(m, func(s Sample) bool { return s.Time >= from && s.Time <= to })
	case dice == 1:
		t += r.Int64N(1 << 14)
	case dice < 20:
		t = r.Int64N(t) >> r.IntN(2)
	case dice < 30 && len(m) > 0:
		t = m[len(m)-1-r.IntN(len(m))>>r.IntN(10)].Time
	}
	s.Add(heap, Sample{t, value}, KeepLast)
	i, found := m.find(t)
	if !found {
		return slices.Insert(m, i, Sample{t, value})
	} else if !math.IsNaN(value) {
		m[i].Value = value
	}
	return m
}

func TestAgainstAModel(t *testing.T) {
	for name, valueOf := range valueKinds {
		for _, jitter := range []int64{1, 7} {
			r, heap := rand.New(rand.NewPCG(uint64(jitter), uint64(len(name)))), newHeap(t)
			s, m := &Series{Options: Options{IgnoreValue: -1}}, model(nil)
			for i := range 6000 {
				if m = churn(r, heap, s, m, valueOf(r, i), jitter); i%200 != 199 {
					continue
				}
				if !sameSamples(s.all(Query{To: MaxTime}), m) || s.Len() != len(m) || len(m) > 0 && s.Last().Time != m[len(m)-1].Time {
					t.Fatalf("%s: the samples differ after %d changes", name, i)
				}
				checkQueries(t, r, s, m)
			}
			s.Free(heap)
		}
	}
}

func checkQueries(t *testing.T, r *rand.Rand, s *Series, m model) {
	from := r.Int64N(s.last.Time/2 + 1)
	q := Query{From: from, To: from + r.Int64N(s.last.Time+1), Grid: Grid{1 + r.Int64N(1<<r.IntN(18)), r.Int64N(1000)}}
	if m = m.between(q.From, q.To); r.IntN(4) == 0 {
		q.ByValue, q.Min, q.Max = true, -5, math.Inf(1)
		m = slices.DeleteFunc(m, func(s Sample) bool { return !(s.Value >= -5) })
	}
	for a := Min; a <= CountAll; a++ {
		q.Aggregators = []Aggregator{a}
		want := m.aggregate(a, q.Grid)
		if q.Reverse = false; a != TWA && !sameSamples(s.all(q), want) {
			t.Fatalf("%+v gives other rows", q)
		}
		slices.Reverse(want)
		if q.Reverse = true; needsOf[a]&^(needsEnds|needsExtremes) == 0 && !slices.EqualFunc(s.all(q), want, func(a, b Sample) bool { return a == b }) {
			t.Fatalf("%+v gives other rows", q)
		}
	}
}

func TestRetentionFreesTheSameSamplesHoweverTheyAreChunked(t *testing.T) {
	heap := newHeap(t)
	a, b := &Series{Options: Options{Retention: 1000}}, &Series{Options: Options{Retention: 1000}}
	for i := range int64(700) {
		a.Add(heap, Sample{i, 1}, Block)
		b.Add(heap, Sample{699 - i, 1}, Block)
	}
	for i := range int64(5000) {
		a.Add(heap, Sample{700 + i, 2}, Block)
		b.Add(heap, Sample{700 + i, 2}, Block)
		if count, _ := a.Retained(); a.Len() != b.Len() || a.Len() > 1001+2*chunkSamples || count != int(min(701+i, 1001)) {
			t.Fatalf("the series hold %d and %d samples, and retain %d", a.Len(), b.Len(), count)
		}
	}
	a.Free(heap)
	b.Free(heap)
}

func TestBytesForEachSample(t *testing.T) {
	for name, most := range map[string]float64{"constant": 0.7, "occasional": 1, "counter": 1.3, "decimal": 2.1, "single": 5, "bits": 8.8} {
		r, heap, s := rand.New(rand.NewPCG(1, 2)), newHeap(t), new(Series)
		for i := range 20_000 {
			s.Add(heap, Sample{int64(1000 * i), valueKinds[name](r, i)}, Block)
		}
		if each := float64(s.Size()) / float64(s.Len()); each > most {
			t.Errorf("%s takes %.2f bytes a sample", name, each)
		}
		s.Free(heap)
	}
}

func BenchmarkAggregate(b *testing.B) {
	r, heap, s := rand.New(rand.NewPCG(1, 2)), newHeap(b), new(Series)
	for i := range 3000 {
		s.Add(heap, Sample{int64(1000 * i), valueKinds["decimal"](r, i)}, Block)
	}
	for _, a := range []Aggregator{Avg, Max, StdP, TWA} {
		b.Run(a.String(), func(b *testing.B) {
			q := Query{To: MaxTime, Limit: math.MaxInt, Aggregators: []Aggregator{a}, Grid: Grid{Bucket: 300_000}}
			for b.Loop() {
				s.Query(&q, NoSample, func(int64, []float64) bool { return true })
			}
		})
	}
	s.Free(heap)
}
