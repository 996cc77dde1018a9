package bitvec

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomVector is dense, or all zeros or all ones but for a few bytes.
func randomVector(r *rand.Rand, n int) []byte {
	b := bytes.Repeat([]byte{byte(-r.IntN(2))}, n)
	for range min(n, []int{0, 2, 3 * n}[r.IntN(3)]) {
		b[r.IntN(n)] = byte(r.Uint32())
	}
	return b
}

func TestScansMatchBitByBit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		b := randomVector(r, r.IntN(900))
		to := r.IntN(8*len(b) + 1)
		from := r.IntN(to + 1)
		count, first := 0, map[bool]int{false: -1, true: -1}
		for i := from; i < to; i++ {
			if Bit(b, i) {
				count++
			}
			if first[Bit(b, i)] < 0 {
				first[Bit(b, i)] = i
			}
		}
		if got := CountRange(b, from, to); got != count || Count(b) != countPortable(b) {
			t.Fatalf("%x [%d,%d): counted %d, want %d", b, from, to, got, count)
		}
		for set, want := range first {
			if got := Index(b, from, to, set); got != want {
				t.Fatalf("%x [%d,%d): first %v at %d, want %d", b, from, to, set, got, want)
			}
		}
	}
}

func TestFields(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		before := randomVector(r, 12)
		width, v := 1+r.IntN(64), r.Uint64()
		from := r.IntN(97 - width)
		b := slices.Clone(before)
		SetField(b, from, width, v)
		for i := range 96 {
			want := Bit(before, i)
			if i >= from && i < from+width {
				want = v>>(from+width-1-i)&1 == 1
			}
			if Bit(b, i) != want {
				t.Fatalf("%d bits at %d: bit %d is wrong", width, from, i)
			}
		}
		if got := Field(b, from, width); got != v<<(64-width)>>(64-width) {
			t.Fatalf("%d bits at %d: stored %x, read %x", width, from, v, got)
		}
	}
}

func modelBit(op Op, srcs [][]byte, i int) bool {
	first, n := Bit(srcs[0], i), 0
	for _, src := range srcs {
		if Bit(src, i) {
			n++
		}
	}
	return [...]bool{
		And: n == len(srcs), Or: n > 0, Xor: n%2 == 1, Not: !first,
		Diff: first && n == 1, Diff1: !first && n > 0, AndOr: first && n > 1, One: n == 1,
	}[op]
}

func TestCombineMatchesBitByBit(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		op := Op(r.IntN(8))
		srcs := make([][]byte, 1+r.IntN(5))
		if op == Not {
			srcs = srcs[:1]
		}
		shortest, longest := 1000, 0
		for i := range srcs {
			srcs[i] = randomVector(r, max(0, r.IntN(800)-100))
			shortest, longest = min(shortest, len(srcs[i])), max(longest, len(srcs[i]))
		}
		want := make([]byte, longest)
		for i := range 8 * longest {
			if modelBit(op, srcs, i) {
				SetField(want, i, 1, 1)
			}
		}
		portable := make([]byte, shortest)
		combinePortable(op, portable, srcs, 0)
		got, aliased := randomVector(r, longest), r.IntN(len(srcs))
		srcs[aliased] = got[:copy(got, srcs[aliased])]
		if Combine(op, got, srcs); !bytes.Equal(got, want) || !bytes.HasPrefix(want, portable) {
			t.Fatalf("operator %d:\n     got %x\nportable %x\n    want %x", op, got, portable, want)
		}
	}
}

func BenchmarkAnd(b *testing.B) {
	r := rand.New(rand.NewPCG(4, 4))
	var vectors [8][]byte
	for i := range vectors {
		vectors[i] = randomVector(r, 1<<20)
	}
	b.SetBytes(1 << 20)
	for b.Loop() {
		Combine(And, vectors[7], [][]byte{vectors[r.IntN(7)], vectors[r.IntN(7)], vectors[r.IntN(7)]})
	}
}

func BenchmarkCount(b *testing.B) {
	vector := make([]byte, 1<<16)
	b.SetBytes(1 << 16)
	for b.Loop() {
		Count(vector)
	}
}
