package vector

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/vector/vectortest"
)

// A fixture is an Index beside a plain list of its vectors, whose places are their tags.
type fixture struct {
	Index
	t      *testing.T
	heap   *mem.Heap
	random *rand.Rand
	points [][]float64
}

func newFixture(t *testing.T, c Config) *fixture {
	_, heap := memtest.New(t)
	f := &fixture{t: t, heap: heap, random: rand.New(rand.NewPCG(1, 2))}
	f.Init(c)
	t.Cleanup(func() {
		f.checkGraph()
		f.Free(heap)
	})
	return f
}

// prepare also returns the point as the element type holds it.
func (f *fixture) prepare(point []float32) (v *Vector, held []float64) {
	element := f.Element
	if f.lossy() {
		element = Float32
	}
	var blob []byte
	for _, component := range point {
		blob, _ = element.Append(blob, float64(component))
	}
	v, held = new(Vector), make([]float64, len(point))
	element.widen(held, blob)
	var err error
	if f.lossy() {
		err = v.SetFloats(f.Config, point)
	} else {
		err = v.SetBytes(f.Config, blob)
	}
	if err != nil {
		f.t.Error(err)
	}
	return v, held
}

func (f *fixture) insert(points [][]float32) {
	var p Plan
	for _, point := range points {
		v, held := f.prepare(point)
		p.Reset(f.random.Uint64(), 60, f.Config)
		f.Insert(f.heap, v, &p, uint64(len(f.points)))
		f.points = append(f.points, held)
	}
}

func (f *fixture) checkGraph() {
	for id := ID(0); f.Links > 0 && int(id) < f.Len(); id++ {
		for level := range f.Level(id) + 1 {
			links := f.Neighbours(id, level)
			for i, to := range links {
				if to == id || int(to) >= f.Len() || f.Level(to) < level || slices.Index(links, to) != i || !slices.Contains(f.Neighbours(to, level), id) {
					f.t.Fatalf("the link from %d to %d at level %d is bad", id, to, level)
				}
			}
		}
	}
}

func (f *fixture) trueDistance(a []float64, id ID) (distance float64) {
	b := f.points[f.Tag(id)]
	switch f.Metric {
	case InnerProduct:
		return 1 - dotWide(a, b)
	case Cosine:
		return 1 - dotWide(a, b)/math.Sqrt(dotWide(a, a)*dotWide(b, b))
	}
	for i := range a {
		distance += (a[i] - b[i]) * (a[i] - b[i])
	}
	return distance
}

// recall is the share of the true answers that searches like q find.
func (f *fixture) recall(queries [][]float32, q Query) float64 {
	found, wanted := 0, 0
	s := f.Begin()
	defer s.End()
	for _, query := range queries {
		var held, truth []float64
		q.Vector, held = f.prepare(query)
		for id := range ID(f.Len()) {
			if d := f.trueDistance(held, id); (q.Accept == nil || q.Accept(id)) && (!q.Bounded || d <= q.Radius) {
				truth = append(truth, d)
			}
		}
		slices.Sort(truth)
		truth = truth[:min(len(truth), q.Count)]
		wanted += len(truth)
		for _, hit := range s.Search(&q) {
			d := f.trueDistance(held, hit.ID)
			if !f.lossy() && math.Abs(d-hit.Distance) > 1e-4*(1+math.Abs(d)) || q.Accept != nil && !q.Accept(hit.ID) {
				f.t.Fatalf("%+v is %v away, or filtered out", hit, d)
			}
			if len(truth) > 0 && d <= truth[len(truth)-1] {
				found++
			}
		}
	}
	return float64(found) / float64(wanted)
}

func (f *fixture) expectRecall(queries [][]float32, q Query, least float64) {
	f.t.Helper()
	if got := f.recall(queries, q); !(got >= least) {
		f.t.Errorf("recall is %.3f, want %.3f", got, least)
	}
}

func mapped(points [][]float32, change func(float32) float32) [][]float32 {
	for _, point := range points {
		for i := range point {
			point[i] = change(point[i])
		}
	}
	return points
}

func TestEveryElementAndMetric(t *testing.T) {
	for element := Float32; element <= Uint8; element++ {
		for metric := L2; metric <= Cosine; metric++ {
			t.Run(fmt.Sprint(element, metric), func(t *testing.T) {
				points := vectortest.NewSource(1, 40, 10).Take(820)
				if element >= Int8 {
					points = mapped(points, func(x float32) float32 { return float32(int(2*x) + 127*int(element-Int8)) })
				}
				f := newFixture(t, Config{40, element, metric, 8})
				f.insert(points[20:])
				f.expectRecall(points[:20], Query{Count: 10, Exact: true}, 1)
				f.expectRecall(points[:20], Query{Count: 10, Breadth: 40}, 0.92)
			})
		}
	}
}

func TestVectorsThatCodesCannotTellApart(t *testing.T) {
	for name, change := range map[string]func(float32) float32{
		"offset": func(x float32) float32 { return x + 5000 },
		"huge":   func(x float32) float32 { return x * 1e16 },
		"tiny":   func(x float32) float32 { return x * 1e-18 },
	} {
		t.Run(name, func(t *testing.T) {
			points := mapped(vectortest.NewSource(1, 24, 10).Take(1020), change)
			f := newFixture(t, Config{24, Float32, L2, 8})
			f.insert(points[20:])
			f.expectRecall(points[:20], Query{Count: 10, Exact: true}, 1)
			f.expectRecall(points[:20], Query{Count: 10, Breadth: 40}, 0.95)
		})
	}
}

func TestFloatsComeBackBitForBit(t *testing.T) {
	f := newFixture(t, Config{100, Float32, L2, 0})
	for i, point := range vectortest.NewSource(1, 100, 10).Take(300) {
		for range i % 100 {
			point[f.random.IntN(100)] = []float32{0, float32(math.Copysign(0, -1)), 1e-40, -1e-9, 0.1}[f.random.IntN(5)]
		}
		f.insert([][]float32{point})
		if got := f.AppendStored(nil, ID(i)); !slices.Equal(mem.Cast[uint32](got), bitsOf(point)) {
			t.Fatalf("%v came back as %v", point, mem.Cast[float32](got))
		}
	}
}

func TestFiltersAndRanges(t *testing.T) {
	points := vectortest.NewSource(1, 32, 20).Take(4020)
	f := newFixture(t, Config{32, Float32, Cosine, 12})
	f.insert(points[20:])
	queries := points[:20]
	f.expectRecall(queries, Query{Count: 10, Breadth: 30, Accept: func(id ID) bool { return id%2 == 0 }}, 0.95)
	f.expectRecall(queries, Query{Count: 10, Breadth: 10, Accept: func(id ID) bool { return id%100 == 0 }}, 1)
	f.expectRecall(queries, Query{Count: 10, Breadth: 10, Accept: func(id ID) bool { return id == 77 }}, 1)
	f.expectRecall(queries, Query{Count: 5, Breadth: 20, Accept: func(id ID) bool { return f.points[id][0] > 8 }}, 0.95)
	f.expectRecall(queries, Query{Count: math.MaxInt, Bounded: true, Radius: 0.25}, 0.95)
}

func TestCopiesOfOneVector(t *testing.T) {
	points := vectortest.NewSource(1, 32, 10).Take(1020)
	f := newFixture(t, Config{32, Float32, L2, 8})
	for _, point := range points[20:] {
		f.insert([][]float32{point, points[20]})
	}
	f.expectRecall(points[:21], Query{Count: 10, Breadth: 60}, 0.95)
	f.expectRecall(points[20:21], Query{Count: 3, Breadth: 10, Accept: func(id ID) bool { return id%2 == 0 || id > 1990 }}, 1)
}

func TestChurnKeepsRecallAndMemory(t *testing.T) {
	const n = 2000
	source := vectortest.NewSource(1, 64, 20)
	f, queries := newFixture(t, Config{64, Quantized, Cosine, 16}), source.Take(50)
	f.insert(source.Take(n))
	recall, size := f.recall(queries, Query{Count: 10, Breadth: 40}), f.Size()
	for range 5 {
		for range n / 2 {
			f.Remove(f.heap, ID(f.random.IntN(f.Len())))
		}
		if f.Size() > size*4/5 {
			t.Errorf("half of the vectors take %d bytes of %d", f.Size(), size)
		}
		f.insert(source.Take(n / 2))
	}
	f.expectRecall(queries, Query{Count: 10, Breadth: 40}, recall-0.02)
	if f.Size() > size+size/20 {
		t.Errorf("it grew from %d to %d bytes", size, f.Size())
	}
	for f.Len() > 0 {
		f.Remove(f.heap, ID(f.random.IntN(f.Len())))
	}
	if f.Size() != 0 {
		t.Errorf("%d bytes are left", f.Size())
	}
}

func TestPlansAndSearchesBesideChanges(t *testing.T) {
	points := vectortest.NewSource(1, 32, 10).Take(1620)
	f := newFixture(t, Config{32, Float32, Cosine, 8})
	var owner sync.Mutex
	var wg sync.WaitGroup
	for part := range slices.Chunk(points[20:], 400) {
		wg.Go(func() {
			var p Plan
			for i, point := range part {
				v, held := f.prepare(point)
				p.Reset(rand.Uint64(), 60, f.Config)
				s := f.Begin()
				s.Search(&Query{Vector: v, Count: 3})
				s.Plan(&p, v)
				s.End()
				owner.Lock()
				if i%4 == 3 {
					f.Remove(f.heap, ID(f.random.IntN(f.Len())))
				}
				f.Insert(f.heap, v, &p, uint64(len(f.points)))
				f.points = append(f.points, held)
				owner.Unlock()
			}
		})
	}
	wg.Wait()
	f.expectRecall(points[:20], Query{Count: 10, Breadth: 50}, 0.9)
}

func TestLoaderCutsDownAWiderGraph(t *testing.T) {
	points := vectortest.NewSource(1, 32, 10).Take(1020)
	wide, f := newFixture(t, Config{32, Float32, L2, 16}), newFixture(t, Config{32, Float32, L2, 6})
	wide.insert(points[20:])
	f.points = wide.points
	l := NewLoader(&f.Index)
	for id, point := range points[20:] {
		links := make([][]uint64, wide.Level(ID(id))+1)
		for level := range links {
			for _, to := range wide.Neighbours(ID(id), level) {
				links[level] = append(links[level], uint64(to)*7)
			}
		}
		v, _ := f.prepare(point)
		if err := l.Add(f.heap, v, uint64(id), uint64(id)*7, links); err != nil {
			t.Fatal(err)
		}
	}
	if err := l.Finish(); err != nil {
		t.Fatal(err)
	}
	f.expectRecall(points[:20], Query{Count: 10, Breadth: 60}, 0.9)
}

func TestLoaderRefusesCorruptGraphs(t *testing.T) {
	type vertex struct {
		id    uint64
		links [][]uint64
	}
	for _, c := range []struct {
		graph []vertex
		want  error
	}{
		{[]vertex{{1, [][]uint64{{2}}}, {2, [][]uint64{{1}}}}, nil},
		{[]vertex{{1, [][]uint64{{}}}, {1, [][]uint64{{}}}}, errRepeatedID},
		{[]vertex{{1, [][]uint64{{1}}}}, errBadLink},
		{[]vertex{{1, [][]uint64{{2, 2}}}, {2, [][]uint64{{1, 1}}}}, errBadLink},
		{[]vertex{{1, [][]uint64{{3}}}}, errUnknownLink},
		{[]vertex{{1, [][]uint64{{2}, {2}}}, {2, [][]uint64{{1}}}}, errUnknownLink},
		{[]vertex{{1, [][]uint64{{2}}}, {2, [][]uint64{{}}}}, errOneWayLink},
	} {
		f := newFixture(t, Config{1, Float32, L2, 4})
		v, _ := f.prepare([]float32{1})
		l := NewLoader(&f.Index)
		var err error
		for i := 0; i < len(c.graph) && err == nil; i++ {
			err = l.Add(f.heap, v, 0, c.graph[i].id, c.graph[i].links)
		}
		if err == nil {
			err = l.Finish()
		}
		if f.Free(f.heap); err != c.want {
			t.Errorf("%v: got %v, want %v", c.graph, err, c.want)
		}
	}
}

func TestEveryHalfSurvivesWidening(t *testing.T) {
	for h := range 1 << 16 {
		if f := number.FromHalf(uint16(h)); !math.IsInf(f, 0) {
			if got, ok := Float16.Append(nil, f); !ok || !bytes.Equal(got, []byte{byte(h), byte(h >> 8)}) {
				t.Fatalf("%04x is %v, and then %x", h, f, got)
			}
		}
	}
}

func bitsOf(point []float32) (bits []uint32) {
	for _, component := range point {
		bits = append(bits, math.Float32bits(component))
	}
	return bits
}

func TestAScanStopsWhenItIsToldTo(t *testing.T) {
	const dim = 1024
	const perCheck = checkBytes / dim
	f, source := newFixture(t, Config{Dim: dim}), vectortest.NewSource(1, dim, 4)
	f.insert(source.Take(4 * perCheck))
	v, _ := f.prepare(source.Next())
	s := f.Begin()
	defer s.End()
	for allowed := range 4 {
		asked := 0
		hits := s.Search(&Query{Vector: v, Count: f.Len(), MayGoOn: func() bool { asked++; return asked <= allowed }})
		if want := (allowed + 1) * perCheck; len(hits) != want {
			t.Errorf("after %d checks the scan had met %d vectors, want %d", allowed, len(hits), want)
		}
	}
}
