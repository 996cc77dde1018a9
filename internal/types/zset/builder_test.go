package zset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

func (s source) model() model {
	m := model{}
	for range s.IntN(s.members) {
		m[s.member()] = s.score()
	}
	return m
}

func TestBuilderTakesAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, cell, b := drawSource(t), valuetest.New(t).Cell("key"), NewBuilder()
		defer b.Release()
		m := src.model()
		pairs := m.sorted()
		switch src.IntN(4) {
		case 0:
		case 1:
			slices.Reverse(pairs)
		default:
			src.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		}
		for _, p := range pairs {
			b.Append([]byte(p.member), p.score)
		}
		if !b.Distinct() {
			t.Fatalf("distinct members were taken for equal")
		}
		if b.Store(cell); len(pairs) > 0 {
			if b.Append([]byte(pairs[len(pairs)/2].member), 7); b.Distinct() {
				t.Fatalf("a repeated member went unnoticed")
			}
		}
		verify(t, Of(cell), m)
		verifyQueries(t, Of(cell), m, src)
	})
}

func TestBuilderSortsManyOnTheSide(t *testing.T) {
	const n = 300_000
	cell, b := valuetest.New(t).Cell("key"), NewBuilder()
	defer b.Release()
	b.Expect(1 << 40)
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
		b.Append(fmt.Append(nil, "m", i), float64(i))
	}
	b.Store(cell)
	rank := 0
	for member, score := range Of(cell).All {
		if string(member) != fmt.Sprint("m", rank) || score != float64(rank) {
			t.Fatalf("rank %d has %s, %v", rank, member, score)
		}
		rank++
	}
	if rank != n {
		t.Fatalf("%d members are left", rank)
	}
}

// plain is a model as a Plain. Like a set of integers, it yields its members from one buffer.
type plain model

func (p plain) Len() int { return len(p) }

func (p plain) Has(member []byte) bool {
	_, ok := p[string(member)]
	return ok
}

func (p plain) All(yield func([]byte) bool) {
	var buf []byte
	for member := range p {
		if buf = append(buf[:0], member...); !yield(buf) {
			return
		}
	}
}

func TestAlgebraMatchesModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, store := drawSource(t), valuetest.New(t)
		src.scoreKind = 1 + src.IntN(2)*2 // integers, whose sums do not depend on their order
		aggregate, count := Aggregate(src.IntN(4)), 1+src.IntN(6)
		var inputs []Input
		union, difference, seen := model{}, model{}, map[string]int{}
		for i := range count {
			m, in := src.model(), Input{Sorted: Of(store.Cell(fmt.Sprint(i))), Weight: float64(src.IntN(5) - 2)}
			if src.IntN(4) == 0 {
				in.Plain = plain(m)
			}
			for member, score := range m {
				if in.Plain != nil {
					score = 1
				}
				in.Sorted.Update([]byte(member), score, 0)
				if delete(difference, member); i == 0 {
					difference[member] = score
				}
				score = []float64{score, score, score, 1}[aggregate] * in.Weight
				if old, ok := union[member]; ok {
					score = []float64{old + score, min(old, score), max(old, score), old + score}[aggregate]
				}
				union[member] = score
				seen[member]++
			}
			inputs = append(inputs, in)
			if src.IntN(3) == 0 {
				src.members = max(src.members/8, 2)
			}
		}
		common := model{}
		for member, score := range union {
			if seen[member] == count {
				common[member] = score
			}
		}
		expect := func(want model, operation func(*Builder, []Input)) {
			b, cell := NewBuilder(), store.Cell("result")
			defer b.Release()
			operation(b, slices.Clone(inputs))
			b.Store(cell)
			verify(t, Of(cell), want)
		}
		expect(union, func(b *Builder, in []Input) { b.Union(in, aggregate) })
		expect(common, func(b *Builder, in []Input) { b.Intersect(in, aggregate) })
		expect(difference, (*Builder).Difference)
		expect(nil, func(b *Builder, in []Input) {
			if got := b.CountCommon(in, 100); got != min(len(common), 100) {
				t.Fatalf("counted %d of %d common members", got, len(common))
			}
		})
	})
}

func BenchmarkAlgebra(b *testing.B) {
	for name, score := range map[string]func() float64{
		"integers": func() float64 { return float64(rand.IntN(10_000)) },
		"floats":   rand.Float64,
		"tied":     func() float64 { return 1 },
	} {
		store := valuetest.New(b)
		var days [8]Input
		for i := range days {
			days[i] = Input{Sorted: Of(store.Cell(fmt.Sprint("day:", i))), Weight: 1}
		}
		for i := range 400_000 {
			days[i%8].Sorted.Update(fmt.Append(nil, "item:", rand.IntN(100_000)), score(), 0)
		}
		run := func(operation func(*Builder, []Input, Aggregate), inputs int) func(*testing.B) {
			return func(b *testing.B) {
				for b.Loop() {
					builder := NewBuilder()
					operation(builder, days[rand.IntN(len(days)-inputs):][:inputs], Sum)
					builder.Store(store.Cell("result"))
					builder.Release()
				}
			}
		}
		b.Run("union/"+name, run((*Builder).Union, 3))
		b.Run("intersect/"+name, run((*Builder).Intersect, 2))
	}
}

func TestBuilderDoesNotTakeLongMembersForTypical(t *testing.T) {
	b := &Builder{ends: []int{0}}
	b.Expect(4096)
	for i := range 4096 {
		member := fmt.Append(nil, i)
		if i < 16 {
			member = append(member, make([]byte, 256<<10)...)
		}
		b.Append(member, 0)
	}
	if cap(b.text) > 3*len(b.text) {
		t.Errorf("%d bytes are reserved for %d of members", cap(b.text), len(b.text))
	}
}
