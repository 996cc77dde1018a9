package set

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

type model map[string]bool

// populations make members that lead to each form.
var populations = []func(*rand.Rand) string{
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(40) - 5) },
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(5000)) },
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(3)<<16 + r.IntN(2000)*33) },
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(700)<<20 + r.IntN(8)) },
	func(r *rand.Rand) string { return strconv.Itoa(idLimit - 20 + r.IntN(40)) },
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(900) * 0x1234_5678_9abc_def1) },
	func(r *rand.Rand) string { return fmt.Sprintf("user:0f8fad5b-d9cb-469f-a165-%012x", r.IntN(3000)) },
	func(r *rand.Rand) string { return "0" + strconv.Itoa(r.IntN(1000)) },
	func(r *rand.Rand) string { return strings.Repeat("x", r.IntN(4)*r.IntN(100)) },
}

func drawMembers(t *rapid.T) []string {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	population := populations[rapid.IntRange(0, len(populations)-1).Draw(t, "population")]
	members := make([]string, rapid.SampledFrom([]int{1, 3, 30, 200, 800, 4000}).Draw(t, "n"))
	for i := range members {
		members[i] = population(r)
	}
	return members
}

func collect(into *[]string) func(value.Element) {
	return func(e value.Element) { *into = append(*into, string(e.Append(nil))) }
}

func membersOf(s Set) (members []string) {
	for e := range s.All {
		collect(&members)(e)
	}
	return members
}

func (m model) check(t *rapid.T, got []string) {
	seen := make(model, len(got))
	for _, member := range got {
		seen[member] = true
	}
	if len(got) != len(m) || !maps.Equal(seen, m) {
		t.Fatalf("got %d members, %d distinct, which are not the model's %d", len(got), len(seen), len(m))
	}
}

func (m model) add(t *rapid.T, s Set) {
	for _, member := range drawMembers(t) {
		if s.Has([]byte(member)) != m[member] || s.Add([]byte(member)) == m[member] {
			t.Fatalf("wrong answer on adding %q", member)
		}
		m[member] = true
	}
}

func (m model) remove(t *rapid.T, s Set) {
	for _, member := range drawMembers(t) {
		if s.Remove([]byte(member)) != m[member] {
			t.Fatalf("wrong answer on removing %q", member)
		}
		delete(m, member)
	}
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, m := valuetest.New(t), model{}
		open := func() Set { return Of(store.Cell("s")) }
		t.Repeat(map[string]func(*rapid.T){
			"add":    func(t *rapid.T) { m.add(t, open()) },
			"remove": func(t *rapid.T) { m.remove(t, open()) },
			"pop": func(t *rapid.T) {
				for range rapid.IntRange(0, len(m)).Draw(t, "n") {
					member := open().Random().Append(nil)
					if !m[string(member)] || !open().Remove(member) {
						t.Fatalf("drew %q, which is no member", member)
					}
					delete(m, string(member))
				}
			},
			"sample": func(t *rapid.T) {
				var got []string
				n := rapid.IntRange(0, len(m)).Draw(t, "n")
				open().Sample(n, collect(&got))
				slices.Sort(got)
				if len(got) != n || len(slices.DeleteFunc(slices.Compact(got), func(s string) bool { return !m[s] })) != n {
					t.Fatalf("not a sample of %d", n)
				}
			},
			"clone": func(t *rapid.T) {
				if source := store.Cell("s"); source.Exists() {
					store.Cell("copy").CopyFrom(source)
					m.check(t, membersOf(Of(store.Cell("copy"))))
				}
			},
			"compact": func(*rapid.T) { store.Compact() },
			"": func(t *rapid.T) {
				if c := store.Cell("s"); open().Len() != len(m) || c.Exists() && c.IsEmptyCollection() != (len(m) == 0) {
					t.Fatalf("length %d, want %d", open().Len(), len(m))
				}
			},
		})
		m.check(t, membersOf(open()))
	})
}

func TestScanMissesNothingWhileTheSetGrows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, m, seen := valuetest.New(t), model{}, model{}
		s := Of(store.Cell("s"))
		m.add(t, s)
		m.add(t, s)
		original := maps.Clone(m)
		for cursor, step := uint64(0), 0; step == 0 || cursor != 0; step++ {
			var got []string
			cursor = s.Scan(cursor, 50, collect(&got))
			if s.object() != nil && len(got) > 80 {
				t.Fatalf("asked for 50, got %d", len(got))
			}
			for _, member := range got {
				seen[member] = true
			}
			if step < 3 {
				m.add(t, s)
			}
		}
		for member := range original {
			if !seen[member] {
				t.Fatalf("missed %q", member)
			}
		}
	})
}

func combine(op Op, models []model) model {
	result := maps.Clone(models[0])
	for _, m := range models[1:] {
		if op == Union {
			maps.Copy(result, m)
		} else {
			maps.DeleteFunc(result, func(member string, _ bool) bool { return m[member] == (op == Difference) })
		}
	}
	return result
}

func TestAlgebra(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store := valuetest.New(t)
		var pool [4]model
		for i := range pool {
			pool[i] = model{}
			for range rapid.IntRange(0, 3).Draw(t, "additions") {
				pool[i].add(t, Of(store.Cell(strconv.Itoa(i))))
			}
		}
		for _, op := range []Op{Intersection, Difference, Union, Intersection, Difference} {
			var sets []Set
			var models []model
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 30).Draw(t, "operands") {
				sets, models = append(sets, Of(store.Cell(strconv.Itoa(i)))), append(models, pool[i])
			}
			want := combine(op, models)
			var got []string
			op.Each(sets, nil, collect(&got))
			want.check(t, got)
			if op.Count(sets, nil, math.MaxInt) != len(want) || op.Count(sets, nil, 9) != min(len(want), 9) {
				t.Fatal("wrong count")
			}
			dst := store.Cell("dst")
			dst.Delete()
			if n, _ := op.Store(dst, sets, nil, func(int) error { return nil }); n != len(want) {
				t.Fatalf("stored %d, want %d", n, len(want))
			}
			want.add(t, Of(dst))
			want.check(t, membersOf(Of(dst)))
		}
	})
}

// randomSet returns a set of up to n ids from one block, and for a large n, none or up to twice as many from the next.
func randomSet(cell *value.Cell, r *rand.Rand, n int) (Set, model) {
	m := model{}
	for i := range n + n/100*r.IntN(3)*100 {
		member := strconv.Itoa(min(i/n, 1)<<roaring.LowBits + r.IntN(1<<roaring.LowBits))
		m[member] = true
		Of(cell).Add([]byte(member))
	}
	return Of(cell), m
}

func TestAlgebraOfBlocksOfEveryDensity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, r := valuetest.New(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var sets []Set
		var models []model
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{600, 1500, 1900, 2500}), 2, 3).Draw(t, "sizes")
		for i, n := range append(sizes, slices.Repeat([]int{2}, 30*rapid.IntRange(0, 1).Draw(t, "tail"))...) {
			s, m := randomSet(store.Cell(strconv.Itoa(i)), r, n)
			sets, models = append(sets, s), append(models, m)
		}
		for _, op := range []Op{Difference, Union, Intersection} {
			var got []string
			op.Each(sets, nil, collect(&got))
			combine(op, models).check(t, got)
		}
	})
}

func TestSmallIntegersAreSorted(t *testing.T) {
	s := Of(valuetest.New(t).Cell("s"))
	for member := range strings.FieldsSeq("5 -70000 3 9223372036854775807 -1") {
		s.Add([]byte(member))
	}
	s.Add([]byte("007"))
	if got := strings.Join(membersOf(s), " "); got != "-70000 -1 3 5 9223372036854775807 007" {
		t.Fatal(got)
	}
}

func TestFormFollowsDensityInAnyOrder(t *testing.T) {
	const n = 50_000
	for _, c := range []struct {
		span  int64
		dense bool
	}{{1 << 20, true}, {1 << 28, true}, {1 << 40, false}, {math.MaxInt64, false}} {
		s, r := Of(valuetest.New(t).Cell("s")), rand.New(rand.NewPCG(1, 2))
		s.Add([]byte("not a number"))
		for range n {
			s.Add(strconv.AppendInt(nil, r.Int64N(c.span), 10))
		}
		if o := s.object(); c.dense && o.table.Len() != 1 || !c.dense && len(o.ids.blocks) > 0 {
			t.Errorf("ids below %d: %d in the table, %d blocks", c.span, o.table.Len(), len(o.ids.blocks))
		}
	}
}

func BenchmarkFacets(b *testing.B) {
	for name, format := range map[string]string{"dense": "%d", "text": "0%d", "wide": "%d0123456789012"} {
		b.Run(name, func(b *testing.B) {
			store := valuetest.New(b)
			var facets [][]Set
			for _, values := range []int{60, 20, 2} {
				var sets []Set
				for i := range values {
					sets = append(sets, Of(store.Cell(fmt.Sprint(values, ":", i))))
				}
				for id := range 900_000 {
					sets[rand.IntN(values)].Add(fmt.Appendf(nil, format, id))
				}
				facets = append(facets, sets)
			}
			for b.Loop() {
				Intersection.Count([]Set{facets[0][rand.IntN(60)], facets[1][rand.IntN(20)], facets[2][rand.IntN(2)]}, nil, math.MaxInt)
			}
		})
	}
}
