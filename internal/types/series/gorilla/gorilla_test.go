package gorilla

import (
	"math/rand/v2"
	"testing"
)

func TestSamplesComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var w Writer
	w.Reset(After(5, 7))
	var want []State
	for range 20_000 {
		w.Add(w.Time+w.Interval+uint64(int64(r.Uint64())>>r.IntN(70)), w.Value^r.Uint64()>>r.IntN(70)<<r.IntN(64))
		want = append(want, w.State)
	}
	reader := Reader{State: After(5, 7), Stream: w.Bytes()}
	for i, state := range want {
		if !reader.Next() || reader.State != state {
			t.Fatalf("sample %d is %+v, not %+v", i, reader.State, state)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("\x3f\xff\x00\x81 any bytes at all"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := Reader{State: After(0, 0), Stream: stream}
		for n := 1; r.Next(); n++ {
			if n > 4*len(stream) {
				t.Fatal("a sample took under two bits")
			}
		}
	})
}
