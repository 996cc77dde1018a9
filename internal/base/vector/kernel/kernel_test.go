package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

// To run these for another processor: GOARCH=arm64 go test -exec qemu-aarch64

func eachSet(t *testing.T, test func(*testing.T, set, *rand.Rand)) {
	for _, s := range supported() {
		t.Run(s.name, func(t *testing.T) { test(t, s, rand.New(rand.NewPCG(1, 2))) })
	}
}

func filled[T any](n int, next func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func TestRowKernelsEqualTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, s set, random *rand.Rand) {
		_, heap := memtest.New(t)
		for _, size := range []int{64, 128, 192, 768, 65536} {
			for _, next := range []func() byte{func() byte { return byte(random.Uint32()) }, func() byte { return 0x80 }, func() byte { return 0x7f }} {
				rows := filled(1+random.IntN(6), func() mem.Ref { return heap.Alloc(size) })
				for _, row := range rows {
					copy(row.Bytes(size), filled(size, next))
				}
				codes, got, want := filled(size, next), make([]int32, 2*len(rows)), make([]int32, 2*len(rows))
				for _, run := range []struct {
					set
					out []int32
				}{{s, got}, {portable, want}} {
					run.dots(mem.As[byte](0), codes, rows, run.out)
					run.hammings(mem.As[byte](0), codes, rows, run.out[len(rows):])
				}
				if !slices.Equal(got, want) {
					t.Errorf("%d bytes: got %v, want %v", size, got, want)
				}
				for _, row := range rows {
					heap.Free(row)
				}
			}
		}
	})
}

func TestFloatKernelsEqualTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, s set, random *rand.Rand) {
		next := func() float32 { return float32(random.NormFloat64()) }
		for n := lanes; n <= 1024; n += lanes {
			a, b := filled(n, next), filled(n, next)
			if got, want := s.dot(a, b), dotPortable(a, b); got != want {
				t.Errorf("dot of %d: got %v, want %v", n, got, want)
			}
			if got, want := s.squaredDistance(a, b), squaredDistancePortable(a, b); got != want {
				t.Errorf("distance of %d: got %v, want %v", n, got, want)
			}
			codes := filled(n, func() byte { return byte(random.Uint32()) })
			low, high := filled(n, func() uint16 { return uint16(random.Uint32()) }), filled(n, func() int8 { return int8(random.Uint32()) })
			s.restore(a, codes, 0.37, low, high)
			restorePortable(b, codes, 0.37, low, high)
			if !slices.EqualFunc(a, b, func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) }) {
				t.Errorf("restoring %d floats differs", n)
			}
		}
	})
}

func TestFloatsOfAnyLength(t *testing.T) {
	for n := range 70 {
		a, b := filled(n, func() float32 { return 2 }), filled(n, func() float32 { return -3 })
		if dot, distance := Dot(a, b), SquaredDistance(a, b); dot != float32(-6*n) || distance != float32(25*n) {
			t.Errorf("%d floats: dot %v, distance %v", n, dot, distance)
		}
	}
}

func TestBetweenEqualsItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, s set, random *rand.Rand) {
		next := func() uint32 { return random.Uint32() >> 29 << 29 }
		for range 100 {
			keys, low, span := filled(192, next), next(), next()
			var got, want [3]uint64
			s.between(keys, low, span, got[:])
			for i, key := range keys {
				if key-low <= span {
					want[i/64] |= 1 << (i % 64)
				}
			}
			if got != want {
				t.Fatalf("got %x, want %x", got, want)
			}
		}
	})
}
