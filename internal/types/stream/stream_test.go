package stream

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

type modelEntry struct {
	id     ID
	fields string
	chunk  int
}

// A machine runs a stream beside a plain slice.
type machine struct {
	*rand.Rand
	t       *rapid.T
	store   *valuetest.Store
	heap    *mem.Heap
	s       *Stream
	limits  Limits
	entries []modelEntry
	added   []int // per chunk
}

func newMachine(t *rapid.T) *machine {
	m := &machine{Rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), t: t, store: valuetest.New(t)}
	m.limits.Entries = rapid.SampledFrom([]int{1, 3, 100, 300}).Draw(t, "entries per chunk")
	cell := m.store.Cell("s")
	m.s, m.heap = Create(cell), cell.Heap()
	return m
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (m *machine) append() {
	id, _ := m.s.LastID.Next()
	switch m.IntN(5) {
	case 0:
		id.Seq += m.Uint64N(1 << m.IntN(40))
	case 1:
		id = ID{id.Ms + 1 + m.Uint64N(1<<pick(m.Rand, 3, 3, 9, 20, 34)), 0}
	case 2:
		id = ID{id.Ms + 1, m.Uint64N(1 << m.IntN(62))}
	}
	var fields [][]byte
	for _, name := range pick(m.Rand, []string{"a", "b"}, []string{"a", "b"}, []string{"a", "7"}, []string{""}, []string{strings.Repeat("n", 70)}) {
		value := pick(m.Rand, "", "007", "-0", strings.Repeat("v", m.IntN(140)), strconv.Itoa(m.IntN(9000)),
			strconv.FormatInt(int64(m.Uint64())>>m.IntN(64), 10), strconv.Itoa(math.MinInt64))
		if m.limits.Entries == 1 && m.IntN(20) == 0 { // Elsewhere it would end a chunk early.
			value = strings.Repeat("w", m.IntN(1<<m.IntN(17)))
		}
		fields = append(fields, []byte(name), []byte(value))
	}
	m.s.Append(m.heap, id, fields, m.limits)
	chunk := len(m.added)
	if n := len(m.entries); n > 0 && m.added[m.entries[n-1].chunk] < m.limits.Entries {
		chunk = m.entries[n-1].chunk
	} else {
		m.added = append(m.added, 0)
	}
	m.added[chunk]++
	m.entries = append(m.entries, modelEntry{id, fmt.Sprintf("%q", fields), chunk})
}

// someID is an entry's ID or one next to it.
func (m *machine) someID() ID {
	if len(m.entries) == 0 {
		return ID{1, 1}
	}
	id := pick(m.Rand, m.entries...).id
	next, _ := id.Next()
	prev, _ := id.Prev()
	return pick(m.Rand, id, id, id, next, prev, m.s.TopID(), m.s.FirstID())
}

// shrinks checks that a removal takes the expected entries, and that Size falls if it takes any.
func (m *machine) shrinks(want []modelEntry, remove func() int) {
	size, expected := m.s.Size(), len(m.entries)-len(want)
	if n := remove(); n != expected || (m.s.Size() < size) != (n > 0) {
		m.t.Fatalf("removed %d entries, want %d; size went from %d to %d", n, expected, size, m.s.Size())
	}
	m.entries = want
}

func (m *machine) delete() {
	id := m.someID()
	m.shrinks(slices.DeleteFunc(slices.Clone(m.entries), func(e modelEntry) bool { return e.id == id }), func() int {
		if m.s.Delete(m.heap, id) {
			return 1
		}
		return 0
	})
}

func (m *machine) trim() {
	trim := Trim{ByLength: true, MaxLen: max(0, len(m.entries)-m.IntN(pick(m.Rand, 3, 200))), Approximate: m.IntN(2) == 0}
	n := len(m.entries) - trim.MaxLen
	for trim.Approximate && n > 0 && n < len(m.entries) && m.entries[n].chunk == m.entries[n-1].chunk {
		n--
	}
	if m.IntN(5) == 0 {
		trim = Trim{MinID: m.someID()}
		n, _ = slices.BinarySearchFunc(m.entries, trim.MinID, func(e modelEntry, id ID) int { return e.id.Compare(id) })
	}
	if !trim.Approximate {
		trim.References = pick(m.Rand, KeepReferences, DeleteReferences, OnlyAcknowledged)
	}
	m.shrinks(m.entries[n:], func() int {
		removed, _ := m.s.Trim(m.heap, &trim)
		return removed
	})
}

func (m *machine) checkRange(low, high ID) {
	var want, up, down []modelEntry
	for _, e := range m.entries {
		if !e.id.Less(low) && !high.Less(e.id) {
			want = append(want, modelEntry{id: e.id, fields: e.fields})
		}
	}
	var fields Fields
	into := func(list *[]modelEntry) func(Entry) bool {
		return func(e Entry) bool {
			*list = append(*list, modelEntry{id: e.ID, fields: fmt.Sprintf("%q", fields.Of(e))})
			return true
		}
	}
	m.s.Ascend(low, high, into(&up))
	m.s.Descend(low, high, into(&down))
	slices.Reverse(down)
	if !slices.Equal(up, want) || !slices.Equal(down, want) {
		m.t.Fatalf("from %v to %v:\nup   %v\ndown %v\nwant %v", low, high, up, down, want)
	}
	if has := slices.ContainsFunc(m.entries, func(e modelEntry) bool { return e.id == low }); m.s.Has(low) != has {
		m.t.Fatalf("Has(%v) is not %v", low, has)
	}
}

func (m *machine) checkEnds() {
	var first, top ID
	if n := len(m.entries); n > 0 {
		first, top = m.entries[0].id, m.entries[n-1].id
	}
	if m.s.Len() != len(m.entries) || m.s.FirstID() != first || m.s.TopID() != top {
		m.t.Fatalf("%d entries from %v to %v, want %d from %v to %v", m.s.Len(), m.s.FirstID(), m.s.TopID(), len(m.entries), first, top)
	}
}

// move replaces the stream with a copy and compacts the holes that leaves.
func (m *machine) move() {
	m.store.Cell("copy").CopyFrom(m.store.Cell("s"))
	m.store.Cell("s").MoveFrom(m.store.Cell("copy"))
	m.store.Compact()
	m.s = Of(m.store.Cell("s"))
}

func TestEntriesAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t)
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			switch m.IntN(8) {
			case 0, 1, 2:
				for range m.IntN(pick(m.Rand, 3, 150)) {
					m.append()
				}
			case 3, 4:
				for range m.IntN(20) {
					m.delete()
				}
			case 5:
				m.trim()
			case 6:
				m.checkRange(m.someID(), m.someID())
			case 7:
				m.move()
			}
			m.checkEnds()
		}
		m.checkRange(ID{}, MaxID)
	})
}

type modelPending struct {
	id    ID
	owner string // empty if released
	at    int64
	count uint64
}

func listPending(each func(func(Pending) bool)) (list []modelPending) {
	for p := range each {
		list = append(list, modelPending{p.ID, "", p.DeliveredAt, p.Deliveries})
		if p.Owner != nil {
			list[len(list)-1].owner = p.Owner.Name
		}
	}
	return list
}

// checkPending takes the pending entries in the order of their assignment.
func (m *machine) checkPending(g *Group, model []modelPending) {
	byID := slices.SortedFunc(slices.Values(model), func(a, b modelPending) int { return a.id.Compare(b.id) })
	for _, owner := range append(g.Consumers(), nil) {
		want := slices.DeleteFunc(slices.Clone(byID), func(p modelPending) bool { return owner != nil && p.owner != owner.Name })
		if got := listPending(func(yield func(Pending) bool) { g.Ascend(owner, ID{}, yield) }); !slices.Equal(got, want) {
			m.t.Fatalf("pending for %v:\ngot  %v\nwant %v", owner, got, want)
		}
	}
	byAge := slices.SortedStableFunc(slices.Values(model), func(a, b modelPending) int { return int(a.at - b.at) })
	if got := listPending(func(yield func(Pending) bool) { g.Oldest(m.heap, yield) }); !slices.Equal(got, byAge) {
		m.t.Fatalf("oldest first:\ngot  %v\nwant %v", got, byAge)
	}
	released := g.Released()
	if !slices.EqualFunc(released, byAge[:g.ReleasedCount()], func(id ID, p modelPending) bool { return p.id == id && p.owner == "" }) {
		m.t.Fatalf("released %v of %v", released, byAge)
	}
}

func TestPendingAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t)
		g := m.s.AddGroup(m.heap, "g", ID{}, 0)
		var model []modelPending
		for range rapid.IntRange(1, 1500).Draw(t, "steps") {
			id, name := ID{m.Uint64N(20), m.Uint64N(20)}, pick(m.Rand, "", "a", "b", "c")
			sameID, owner := func(p modelPending) bool { return p.id == id }, g.Consumer([]byte(name))
			switch action := m.IntN(200); {
			case action == 0 && owner != nil:
				g.RemoveConsumer(m.heap, owner)
				model = slices.DeleteFunc(model, func(p modelPending) bool { return p.owner == name })
			case action == 1:
				m.move()
				g = m.s.Group([]byte("g"))
			case action == 2:
				m.checkPending(g, model)
			case action < 60:
				if g.Acknowledge(m.heap, id) != slices.ContainsFunc(model, sameID) {
					t.Fatalf("Acknowledge(%v) disagrees with %v", id, model)
				}
				model = slices.DeleteFunc(model, sameID)
			default:
				p := Pending{ID: id, Owner: owner, Deliveries: m.Uint64()}
				if name != "" {
					if p.DeliveredAt = 1 + m.Int64N(9); owner == nil {
						p.Owner = g.AddConsumer(m.heap, name, 0)
					}
				}
				g.Assign(m.heap, p)
				model = append(slices.DeleteFunc(model, sameID), modelPending{id, name, p.DeliveredAt, p.Deliveries})
			}
		}
		m.checkPending(g, model)
	})
}

func TestTallTree(t *testing.T) {
	const n = 20000
	_, heap := memtest.New(t)
	r := rand.New(rand.NewPCG(1, 2))
	ascending, descending := slices.Sorted(slices.Values(r.Perm(n))), slices.Sorted(slices.Values(r.Perm(n)))
	slices.Reverse(descending)
	orders := [][]int{ascending, descending, r.Perm(n)}
	for i := range len(orders) * len(orders) {
		var tr tree[int]
		present := make([]bool, n)
		flip := func(k int) {
			if present[k] = !present[k]; present[k] {
				tr.insert(heap, ID{Seq: uint64(k)}, k)
			} else if v, found := tr.remove(heap, ID{Seq: uint64(k)}); !found || v != k {
				t.Fatalf("remove(%d) = %d, %v", k, v, found)
			}
		}
		for step, k := range slices.Concat(orders[i/3], orders[i%3][:n-50], orders[i%3][:n/2]) {
			if flip(k); step%97 != 0 {
				continue
			}
			probe := r.IntN(n)
			floor := probe
			for floor >= 0 && !present[floor] {
				floor--
			}
			if it := tr.floor(ID{Seq: uint64(probe)}); (it == nil) != (floor < 0) || it != nil && it.value != floor {
				t.Fatalf("floor(%d) = %v, want %d", probe, it, floor)
			}
			ahead := slices.Index(present[probe:], true)
			if it := tr.ceiling(ID{Seq: uint64(probe)}); (it == nil) != (ahead < 0) || it != nil && it.value != probe+ahead {
				t.Fatalf("ceiling(%d) = %v, want %d", probe, it, probe+ahead)
			}
		}
		tr.free(heap)
	}
}

func TestCompactReachesEveryChunk(t *testing.T) {
	store := valuetest.New(t)
	kept, dropped := Create(store.Cell("kept")), Create(store.Cell("dropped"))
	heap := store.Cell("kept").Heap()
	for i := range uint64(20000) {
		kept.Append(heap, ID{i + 1, 0}, reading(1), Limits{Entries: 1})
		dropped.Append(heap, ID{i + 1, 0}, reading(1), Limits{Entries: 1})
	}
	store.Cell("dropped").Delete()
	pages := func() int {
		seen := map[mem.Ref]bool{}
		for e := range kept.All {
			seen[e.values/mem.PageBytes] = true
		}
		return len(seen)
	}
	before := pages()
	if store.Compact(); pages() > before*6/10 {
		t.Errorf("compaction went from %d pages to %d", before, pages())
	}
}

func reading(i uint64) [][]byte {
	return [][]byte{[]byte("sensor"), strconv.AppendUint(nil, i*7919%1000, 10), []byte("celsius"), strconv.AppendUint(nil, i%45, 10)}
}

func TestSmallEntriesTakeFewBytes(t *testing.T) {
	const n = 50000
	pool, heap := memtest.New(t)
	s := new(Stream)
	heap.Charge(mem.SizeOf[Stream]())
	defer s.Free(heap)
	for i := range uint64(n) {
		s.Append(heap, ID{10*i + 1, 0}, reading(i), DefaultLimits)
	}
	if heap.Settle(); pool.Used() > 7*n || int64(s.Size()) < pool.Used()*9/10 {
		t.Errorf("%d entries take %d bytes, and report %d", n, pool.Used(), s.Size())
	}
	if mem.SizeOf[header]() != headerBytes {
		t.Errorf("a header has %d bytes", mem.SizeOf[header]())
	}
}

func TestReceipts(t *testing.T) {
	store := valuetest.New(t)
	s, heap := Create(store.Cell("original")), store.Cell("original").Heap()
	*s.EditIdempotence(heap) = Idempotence{DurationSeconds: 1, MaxSize: 3}
	for i, iid := range []string{"a", "b", "c", "b", "d"} {
		s.Remember(heap, []byte("p"), Receipt{iid, ID{Ms: 1000 * uint64(i)}})
	}
	store.Cell("s").CopyFrom(store.Cell("original"))
	s = Of(store.Cell("s"))
	for _, step := range []struct {
		now  int64
		want string
	}{{2000, "bcd"}, {3000, "bd"}, {4000, "d"}, {5000, ""}} {
		s.ExpireReceipts(heap, step.now)
		got := slices.DeleteFunc([]byte("abcd"), func(iid byte) bool {
			_, found := s.Recall([]byte("p"), []byte{iid})
			return !found
		})
		if _, receipts := s.Tracked(step.now); string(got) != step.want || receipts != len(got) {
			t.Errorf("at %d: %d receipts, for %q; want %q", step.now, receipts, got, step.want)
		}
	}
}
