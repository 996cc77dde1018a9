package gorilla

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSamplesComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var w Writer
	for range 2000 {
		w.Reset(After(5, 7))
		want := make([]sample, r.IntN(100))
		time, interval, value := int64(5), int64(0), uint64(7)
		unsteady, unchanged, leading, trailing := r.IntN(3), r.IntN(3), r.IntN(40)>>r.IntN(6), r.IntN(64)>>r.IntN(6)
		for i := range want {
			if r.IntN(4) < unsteady {
				interval += int64(r.Uint64()) >> r.IntN(70)
			}
			if time += interval; r.IntN(4) >= unchanged {
				value ^= r.Uint64() >> leading >> r.IntN(4) >> trailing << trailing
			}
			want[i] = sample{time, math.Float64frombits(value)}
		}
		for run := range slices.Chunk(want, 1+r.IntN(100)) {
			Write(&w, run)
		}
		reader, got := Reader{State: After(5, 7), Stream: w.Bytes()}, make([]sample, len(want))
		for run := range slices.Chunk(got, 1+r.IntN(100)) {
			if !Read(&reader, run) {
				t.Fatal("the stream ends early")
			}
		}
		same := func(a, b sample) bool {
			return a.Time == b.Time && math.Float64bits(a.Value) == math.Float64bits(b.Value)
		}
		if !slices.EqualFunc(got, want, same) || reader.State != w.State || reader.at != w.Bits {
			t.Fatalf("read %v, not %v, and ended with %+v, not %+v", got, want, reader.State, w.State)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("\x3f\xff\x00\x81 any bytes at all"))
	f.Add([]byte("\x3f"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := Reader{State: After(0, 0), Stream: stream}
		for n := 1; Read(&r, make([]sample, 1)); n++ {
			if n > 4*len(stream) {
				t.Fatal("a sample took under two bits")
			}
		}
	})
}
