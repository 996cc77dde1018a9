package series

import (
	"bufio"
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

func init() {
	value.Describe(Type, value.Traits{Name: Name, KeptWhenEmpty: true})
	rdb.Register(Type, Codec)
}

func sampleSeries(store *valuetest.Store, kind string, jitter int64, changes int) (*value.Cell, model) {
	r, cell := rand.New(rand.NewPCG(uint64(jitter), uint64(changes))), store.Cell("original")
	s, m := &Series{Options: Options{IgnoreValue: -1, ChunkSize: 4096, Uncompressed: changes%2 == 1}}, model(nil)
	cell.Delete()
	cell.PutObject(Type, s)
	for i := range changes {
		m = churn(r, cell.Heap(), s, m, valueKinds[kind](r, i), jitter)
	}
	return cell, m
}

func loadRecord(store *valuetest.Store, record []byte, d rdb.Dialect) (*Series, error) {
	r, err := rdb.NewReader(bufio.NewReader(bytes.NewReader(append(rdb.AppendHeader(nil, rdb.MaxVersion), record...))), 0)
	if err != nil {
		return nil, err
	}
	r.Expect(d)
	rec, err := r.Next()
	if err != nil || rec.Kind != rdb.KindKey {
		return nil, errors.Join(err, errors.New("there is no key"))
	}
	cell := store.Cell("copy")
	cell.Delete()
	if err := rec.Value.Load(cell, 0, 0); err != nil {
		return nil, err
	}
	return Of(cell), nil
}

func TestEachDialectComesBack(t *testing.T) {
	store, r := valuetest.New(t), rand.New(rand.NewPCG(1, 2))
	for kind := range valueKinds {
		for i, changes := range []int{0, 3, 65, 1000, 12_001} {
			cell, m := sampleSeries(store, kind, int64(1+(i+len(kind))%2*6), changes)
			for _, d := range []rdb.Dialect{rdb.Common, rdb.Direct} {
				record, _ := d.AppendCell(nil, cell)
				s, err := loadRecord(store, record, d)
				if err != nil || !sameSamples(s.all(Query{To: MaxTime}), m) || s.Len() != len(m) || !sameSamples([]Sample{s.last}, []Sample{Of(cell).last}) {
					t.Fatalf("%s, %d changes, dialect %d: the samples differ: %v", kind, changes, d, err)
				}
				checkQueries(t, r, s, m)
				cell = store.Cell("original")
			}
		}
	}
}

func TestAFrozenSeriesIsSentAsItWas(t *testing.T) {
	store, r := valuetest.New(t), rand.New(rand.NewPCG(1, 2))
	cell, heap := store.Cell("original"), store.Cell("original").Heap()
	s, m := &Series{Options: Options{IgnoreValue: -1, ChunkSize: 4096}}, model(nil)
	cell.PutObject(Type, s)
	for i := range 30_001 {
		m = append(m, Sample{int64(10 * i), valueKinds["decimal"](r, i)})
		s.Add(heap, m[i], Block)
	}
	pieces, _ := rdb.Direct.BeginPieces(nil, cell)
	for changed := slices.Clone(m); pieces.Step(heap); {
		for range 500 {
			changed = churn(r, heap, s, changed, 1, 1)
		}
	}
	pieces.Thaw(heap)
	if loaded, err := loadRecord(store, pieces.Buf, rdb.Direct); err != nil || !sameSamples(loaded.all(Query{To: MaxTime}), m) {
		t.Errorf("the samples differ: %v", err)
	}
}

func TestTheDirectFormIsTakenOnlyWhereItIsExpected(t *testing.T) {
	store := valuetest.New(t)
	cell, _ := sampleSeries(store, "decimal", 1, 300)
	record, _ := rdb.Direct.AppendCell(nil, cell)
	if _, err := loadRecord(store, record, rdb.Common); !errors.Is(err, rdb.ErrUnsupported) {
		t.Errorf("loading it gives %v", err)
	}
}

func FuzzDirectForm(f *testing.F) {
	store, r := valuetest.New(f), rand.New(rand.NewPCG(1, 2))
	for i, kind := range []string{"decimal", "occasional", "bits"} {
		cell, _ := sampleSeries(store, kind, int64(1+i), 140)
		record, _ := rdb.Direct.AppendCell(nil, cell)
		for range 150 {
			damaged := slices.Clone(record)
			damaged[r.IntN(min(len(record), 300))] ^= 1 << r.IntN(8)
			f.Add(damaged)
		}
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		s, err := loadRecord(valuetest.New(t), record, rdb.Direct)
		if err != nil {
			return
		}
		samples := s.all(Query{To: MaxTime})
		for i := 1; i < len(samples); i++ {
			if samples[i].Time <= samples[i-1].Time {
				t.Fatal("the samples are out of order")
			}
		}
		for a := Min; a <= CountAll; a++ {
			s.all(Query{To: MaxTime, Grid: Grid{Bucket: 1000}, Aggregators: []Aggregator{a}})
		}
	})
}
