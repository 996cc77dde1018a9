package array

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

type model map[uint64]string

func contents(a Array, start, end uint64) (indexes []uint64, m model) {
	m = model{}
	a.Walk(start, end, func(index uint64, e Element) bool {
		indexes, m[index] = append(indexes, index), string(e.Text(new(Digits)))
		return true
	})
	return indexes, m
}

// checkTree holds a tree to its invariants, and its accounts to what it has allocated.
func checkTree(t *testing.T, tr *tree) {
	t.Helper()
	count, leaves, bytes := 0, 0, mem.SizeOf[tree]()+cap(tr.pages)*mem.SizeOf[page]()
	for _, p := range tr.pages {
		bytes += p.ref.Size()
		if p.count == 0 || p.first != p.nodes()[0].first {
			t.Fatalf("page %+v", p)
		}
		for _, n := range p.nodes() {
			l := n.leaf()
			count, leaves, bytes = count+l.len(), leaves+1, bytes+n.ref.Get().Size()
			l.ascend(0, l.len(), func(_ uint64, e Element) bool {
				if e.isLong() && l.hasLong {
					bytes += e.longRef().Size()
				}
				return true
			})
			if l.len() == 0 || l.len() > maxLeafCount || l.first != l.indexAt(0) || l.keyBytes != keyBytesFor(l.first, l.last(), l.len()) {
				t.Fatalf("leaf %+v", l.layout)
			}
		}
	}
	if count != tr.count || leaves != tr.leaves || bytes != tr.Size() {
		t.Fatalf("%d elements, %d leaves and %d bytes, but it says %d, %d and %d", count, leaves, bytes, tr.count, tr.leaves, tr.Size())
	}
}

func check(t *testing.T, cell *value.Cell, want model, start, end uint64) {
	t.Helper()
	a, sorted := Of(cell), slices.Sorted(maps.Keys(want))
	if a.Count() != len(want) || len(want) > 0 && a.Len() != sorted[len(sorted)-1]+1 {
		t.Fatalf("count %d and length %d, for %d elements", a.Count(), a.Len(), len(want))
	}
	if indexes, got := contents(a, 0, MaxIndex); !slices.Equal(indexes, sorted) || !maps.Equal(got, want) {
		t.Fatalf("the contents differ: %d elements, want %d", len(indexes), len(want))
	}
	low, high := min(start, end), max(start, end)
	within := slices.DeleteFunc(sorted, func(index uint64) bool { return index < low || index > high })
	if start > end {
		slices.Reverse(within)
	}
	var texts, wantTexts []string
	a.WalkTexts(Span{start, end}, func(index uint64, batch [][]byte) bool {
		if index != within[len(texts)] {
			t.Fatalf("texts at %d, want %d", index, within[len(texts)])
		}
		for _, text := range batch {
			texts = append(texts, string(text))
		}
		return true
	})
	for _, index := range within {
		wantTexts = append(wantTexts, want[index])
	}
	if indexes, _ := contents(a, start, end); !slices.Equal(indexes, within) || !slices.Equal(texts, wantTexts) || a.CountBetween(low, high) != len(within) {
		t.Fatalf("from %d to %d: %d indexes and %d texts, want %d", start, end, len(indexes), len(texts), len(within))
	}
	if tr, ok := cell.Object().(*tree); ok {
		checkTree(t, tr)
	}
}

var textKinds = []func(*rand.Rand) string{
	func(r *rand.Rand) string { return fmt.Sprintf("%016x", r.Uint64()) },
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(300)) },
	func(r *rand.Rand) string { return strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10) },
	func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64()*100, 'f', 2, 64) },
	func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64(), 'f', r.IntN(28), 64) },
	func(r *rand.Rand) string { return strings.Repeat("s", r.IntN(12)) },
	func(r *rand.Rand) string { return strings.Repeat("m", 100+r.IntN(200)) },
	func(r *rand.Rand) string { return strings.Repeat("l", 1<<r.IntN(14)) },
}

var indexKinds = []func(*rand.Rand) uint64{
	func(r *rand.Rand) uint64 { return r.Uint64N(40) },
	func(r *rand.Rand) uint64 { return r.Uint64N(700) },
	func(r *rand.Rand) uint64 { return r.Uint64N(100_000) },
	func(r *rand.Rand) uint64 { return r.Uint64N(MaxIndex) >> r.IntN(64) },
	func(r *rand.Rand) uint64 { return MaxIndex - r.Uint64N(500) },
}

// mostly returns a generator that usually draws from one kind, and now and then from any.
func mostly[T any](r *rand.Rand, kinds []func(*rand.Rand) T) func() T {
	usual, rarity := kinds[r.IntN(len(kinds))], 1<<r.IntN(12)
	return func() T {
		if r.IntN(rarity) == 0 {
			return kinds[r.IntN(len(kinds))](r)
		}
		return usual(r)
	}
}

// An editor makes the same random changes to an array and to a model.
type editor struct {
	*testing.T
	random *rand.Rand
	index  func() uint64
	text   func() string
	store  *valuetest.Store
	cell   *value.Cell
	model  model
}

func newEditor(t *testing.T, seed uint64) *editor {
	r, store := rand.New(rand.NewPCG(seed, 0)), valuetest.New(t)
	return &editor{t, r, mostly(r, indexKinds), mostly(r, textKinds), store, store.Cell("k"), model{}}
}

func (e *editor) set(index uint64) {
	_, had := e.model[index]
	e.model[index] = e.text()
	isNew := Of(e.cell).Set(index, []byte(e.model[index]))
	if got, found := Of(e.cell).Get(index); isNew == had || !found || string(got.Text(new(Digits))) != e.model[index] {
		e.Fatalf("setting %d to %q: new %v, found %v", index, e.model[index], isNew, found)
	}
}

func (e *editor) delete(low, high uint64) {
	before := len(e.model)
	if low == high {
		delete(e.model, low)
	} else {
		maps.DeleteFunc(e.model, func(index uint64, _ string) bool { return index >= low && index <= high })
	}
	deleted := Of(e.cell).Delete(low, high)
	if _, found := Of(e.cell).Get(low); found || deleted != before-len(e.model) {
		e.Fatalf("deleted %d from %d to %d, want %d", deleted, low, high, before-len(e.model))
	}
}

func (e *editor) change() {
	index, n := e.index(), e.random.Uint64N(300)
	switch choice := e.random.IntN(200); {
	case choice < 3:
		for i := range min(n, MaxIndex-index) {
			e.set(index + i)
		}
	case choice < 5:
		for i := range min(n, index) {
			e.set(index - i)
		}
	case choice < 9:
		e.delete(index-min(n, index), index)
	case choice < 10:
		e.delete(index/2, index)
	case choice < 70:
		e.delete(index, index)
	default:
		e.set(index)
	}
}

func TestAgainstAMap(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			e := newEditor(t, seed)
			for round := range 12 {
				for range 1 << e.random.IntN(10) {
					e.change()
				}
				check(t, e.cell, e.model, e.index(), e.index())
				if round%4 == 3 && len(e.model) > 0 {
					Of(e.cell).Seek(seed << round)
					e.store.Cell("copy").CopyFrom(e.cell)
					e.store.Compact()
					e.cell = e.store.Cell("k")
					check(t, e.store.Cell("copy"), e.model, 0, 0)
					if got := Of(e.store.Cell("copy")).Cursor(); got != seed<<round {
						t.Fatalf("the copy's cursor is %d", got)
					}
				}
			}
		})
	}
}

func TestManyPages(t *testing.T) {
	e := newEditor(t, 1)
	e.text = func() string { return strconv.Itoa(e.random.IntN(100)) }
	const n = 3 * maxPageNodes * maxLeafCount
	for _, i := range e.random.Perm(n) {
		e.set(uint64(i))
	}
	check(t, e.cell, e.model, n, 7)
	if dense, sparse := Of(e.cell).Census(); dense.Leaves != n/maxLeafCount || sparse.Leaves != 0 {
		t.Errorf("writes in random order left %+v and %+v", dense, sparse)
	}
	e.store.Compact()
	e.cell = e.store.Cell("k")
	e.delete(1000, n-1000)
	check(t, e.cell, e.model, 0, n)
	e.delete(3, n-3)
	check(t, e.cell, e.model, 0, n)
	if e.cell.Object() != nil {
		t.Error("five elements are not packed")
	}
}

func TestFrozenSeesEachElementOnceAsItWas(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			e := newEditor(t, seed)
			for round := range 3 {
				for i := range uint64(1000) {
					e.set(i)
					e.set(e.index())
				}
				want, got, loan := maps.Clone(e.model), model{}, e.cell.Lend(e.cell.Hash())
				f := e.cell.Object().(*tree).freeze(func(index uint64, element Element) bool {
					if _, seen := got[index]; seen {
						t.Errorf("%d is seen twice", index)
					}
					got[index] = string(element.Text(new(Digits)))
					return true
				})
				abandoned := round == 1
				for f.Step(loan.Heap()) && !abandoned {
					for range 10 {
						e.change()
					}
				}
				f.Thaw(loan.Heap())
				loan.Return()
				if !abandoned && !maps.Equal(got, want) {
					t.Fatalf("saw %d elements, want %d, or other texts", len(got), len(want))
				}
				check(t, e.cell, e.model, 0, 0)
			}
		})
	}
}

func TestAStepOfHugeElementsIsShort(t *testing.T) {
	cell := valuetest.New(t).Cell("k")
	for i := range uint64(20) {
		Of(cell).Set(i, make([]byte, maxLongBytes))
	}
	if leaves, _ := Of(cell).Directory(); leaves != 20 {
		t.Errorf("%d leaves", leaves)
	}
}

func TestBytesPerElement(t *testing.T) {
	for _, c := range []struct {
		name   string
		stride uint64
		text   func(*rand.Rand) string
		most   float64
	}{
		{"16 bytes", 1, textKinds[0], 16.5},
		{"small integers", 1, textKinds[1], 2.5},
		{"prices", 1, textKinds[3], 3.5},
		{"short texts", 1, textKinds[5], 7},
		{"every other index", 2, textKinds[1], 3.5},
		{"timestamps", 60_000, textKinds[1], 6},
		{"huge gaps", 1 << 48, textKinds[1], 10},
	} {
		const n = 20_000
		cell, r := valuetest.New(t).Cell("k"), rand.New(rand.NewPCG(1, 0))
		for i := range uint64(n) {
			Of(cell).Set(i*c.stride, []byte(c.text(r)))
		}
		if each := float64(cell.Size()) / n; each > c.most {
			t.Errorf("%s: %.2f bytes each", c.name, each)
		}
	}
}

func FuzzElement(f *testing.F) {
	for _, text := range strings.Fields(`0 -0 0.0 -0.0 00.1 .5 5. -.5 1.50 1..2 - -9223372036854775808 99999999999999999.9 999999999999999999.9
		-0.000000000000000000000001 0.0000000000000000000000001 1e3 +1.5 1.5.1`) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = text[:min(len(text), maxInlineText)]
		if got := encode(nil, text, new(coded)).Text(new(Digits)); string(got) != string(text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
