package list

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

var (
	ends  = rapid.SampledFrom([]End{Left, Right})
	texts = rapid.OneOf(
		rapid.SampledFrom([]string{"", "a", "b", "0", "-0", "007", "1", "-128", "128", "-9223372036854775808"}),
		rapid.Map(rapid.Int64(), func(n int64) string { return strconv.FormatInt(n, 10) }),
		rapid.Map(rapid.SampledFrom([]int{24, 60, 125, 126, 127, 300}), func(n int) string { return strings.Repeat("m", n) }),
		rapid.Map(rapid.SampledFrom([]int{1, 2, 3, 4, 3000, 8190, 65535, 65536}), func(n int) string { return strings.Repeat("l", n) }),
	)
)

func walk(l List, from End, skip, n int) (items []string) {
	for r := l.Read(from, skip, n); r.Len() > 0; {
		items = append(items, string(r.Next().Append(nil)))
		for _, text := range r.ShortTexts(make([][]byte, 7)) {
			items = append(items, string(text))
		}
	}
	return items
}

// seenFrom returns the items in the order in which they are met from an end.
func seenFrom(end End, items []string) []string {
	if items = slices.Clone(items); end == Right {
		slices.Reverse(items)
	}
	return items
}

type machine struct {
	store *valuetest.Store
	model []string
	twin  []string // the model of another list
}

func (m *machine) list() List { return Of(m.store.Cell("l")) }

func (m *machine) Push(t *rapid.T) {
	end, pattern := ends.Draw(t, "end"), rapid.SliceOfN(texts, 1, 3).Draw(t, "texts")
	n := rapid.SampledFrom([]int{1, 2, 5, 40, 400}).Draw(t, "n")
	if len(strings.Join(pattern, "")) > 1000 {
		n = min(n, 3)
	}
	items := seenFrom(end.opposite(), m.model)
	for i := range n {
		items = append(items, pattern[i%len(pattern)])
		m.list().Push(end, []byte(items[len(items)-1]))
	}
	m.model = seenFrom(end.opposite(), items)
}

func (m *machine) Trim(t *rapid.T) {
	left := rapid.IntRange(0, len(m.model)).Draw(t, "left")
	right := rapid.IntRange(0, len(m.model)-left).Draw(t, "right")
	m.list().Trim(left, right)
	m.model = m.model[left : len(m.model)-right]
}

func (m *machine) Insert(t *rapid.T) {
	index, text := rapid.IntRange(0, len(m.model)).Draw(t, "index"), texts.Draw(t, "text")
	m.list().Insert(index, []byte(text))
	m.model = slices.Insert(m.model, index, text)
}

func (m *machine) Set(t *rapid.T) {
	if len(m.model) == 0 {
		t.Skip()
	}
	index, text := rapid.IntRange(0, len(m.model)-1).Draw(t, "index"), texts.Draw(t, "text")
	m.list().Set(index, []byte(text))
	m.model[index] = text
}

func (m *machine) FindAndRemove(t *rapid.T) {
	from, limit := ends.Draw(t, "from"), rapid.SampledFrom([]int{1, 2, 30, math.MaxInt}).Draw(t, "limit")
	text := rapid.SampledFrom(append(slices.Clone(m.model), "absent")).Draw(t, "text")
	var kept []string
	var want, got []int
	for i, item := range seenFrom(from, m.model) {
		if item == text && len(want) < limit {
			want = append(want, i)
		} else {
			kept = append(kept, item)
		}
	}
	m.list().Find(from, []byte(text), math.MaxInt, func(i int) bool {
		got = append(got, i)
		return len(got) < limit
	})
	if removed := m.list().Remove(from, []byte(text), limit); !slices.Equal(got, want) || removed != len(want) {
		t.Fatalf("found %v and removed %d, want %v", got, removed, want)
	}
	m.model = seenFrom(from, kept)
}

func (m *machine) Walk(t *rapid.T) {
	from, skip := ends.Draw(t, "from"), rapid.IntRange(0, len(m.model)).Draw(t, "skip")
	n := rapid.IntRange(0, len(m.model)-skip).Draw(t, "n")
	if !slices.Equal(walk(m.list(), from, skip, n), seenFrom(from, m.model)[skip:skip+n]) {
		t.Fatal("wrong items")
	}
}

func (m *machine) CloneAndCompact(*rapid.T) {
	if source := m.store.Cell("l"); source.Exists() {
		m.store.Cell("copy").CopyFrom(source)
		source.MoveFrom(m.store.Cell("copy"))
	}
	m.store.Compact()
}

func (m *machine) CopyToTwin(*rapid.T) {
	if source := m.store.Cell("l"); len(m.model) > 0 {
		m.store.Cell("twin").CopyFrom(source)
		m.twin = slices.Clone(m.model)
	}
}

func (m *machine) SwapWithTwin(t *rapid.T) {
	if len(m.model) == 0 || len(m.twin) == 0 {
		t.Skip()
	}
	m.store.Cell("aside").MoveFrom(m.store.Cell("l"))
	m.store.Cell("l").MoveFrom(m.store.Cell("twin"))
	m.store.Cell("twin").MoveFrom(m.store.Cell("aside"))
	m.model, m.twin = m.twin, m.model
}

func (m *machine) Check(t *rapid.T) {
	if twin := Of(m.store.Cell("twin")); !slices.Equal(walk(twin, Left, 0, twin.Len()), m.twin) {
		t.Fatal("a change reached a copy")
	}
	l := m.list()
	for _, end := range []End{Left, Right} {
		l.PrefetchEnd(end, new(value.Hint))
		l.PrefetchItems(end, 100)
	}
	if !slices.Equal(walk(l, Left, 0, l.Len()), m.model) || l.cell.Exists() && l.cell.IsEmptyCollection() != (len(m.model) == 0) {
		t.Fatalf("the list of %d differs from the model of %d", l.Len(), len(m.model))
	}
	if d := l.deque(); d != nil && slices.ContainsFunc(d.chunks, func(c chunk) bool { return c.count == 0 }) {
		t.Fatal("an empty chunk")
	}
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { t.Repeat(rapid.StateMachineActions(&machine{store: valuetest.New(t)})) })
}

func TestCappedFeedStaysInPlace(t *testing.T) {
	for _, end := range []End{Left, Right} {
		l := Of(valuetest.New(t).Cell("feed:12345"))
		var home *byte
		for i := range 1000 {
			l.Push(end, fmt.Appendf(nil, "item %19d", i))
			l.Drop(end.opposite(), max(l.Len()-100, 0))
			if i == 300 {
				home = &l.cell.Packed()[0]
			}
			if i > 300 && home != &l.cell.Packed()[0] {
				t.Fatalf("moved at push %d", i)
			}
		}
		if got := string(l.At(end, 99).Text); got != fmt.Sprintf("item %19d", 900) || l.cell.Size() > 2900 {
			t.Errorf("oldest %q, %d bytes", got, l.cell.Size())
		}
	}
}

func TestLongListsWasteLittle(t *testing.T) {
	for text, limit := range map[string]int{"7": 3, "1234567": 5, strings.Repeat("x", 24): 28, strings.Repeat("x", 5000): 5300} {
		const n = 10_000
		l := Of(valuetest.New(t).Cell("l"))
		for range n {
			l.Push(Right, []byte(text))
		}
		if l.cell.Size() > n*limit {
			t.Errorf("items of %d bytes take %d", len(text), l.cell.Size()/n)
		}
	}
}

// Otherwise edits that add nothing, and so pass maxmemory, would take memory.
func TestACopyHasChunksOfItsOwn(t *testing.T) {
	_, heap := memtest.New(t)
	original, it := newDeque(heap), itemOf([]byte("original"))
	defer original.Free(heap)
	for range 5000 {
		original.push(heap, Right, &it)
	}
	d := original.Clone(heap).(*deque)
	defer d.Free(heap)
	for i, c := range d.chunks {
		if c.ref == original.chunks[i].ref || c.shared {
			t.Fatalf("chunk %d is shared", i)
		}
	}
}
