package hash

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

type entry struct {
	text     string
	expireAt int64
}

func entryOf(c Content) entry { return entry{string(c.Value().Append(nil)), c.ExpireAt()} }

// A machine changes a hash and a model of it alike.
type machine struct {
	store  *valuetest.Store
	cell   *value.Cell
	fields map[string]entry
	order  []string
	names  *rapid.Generator[string]
	texts  *rapid.Generator[string]
}

var expiries = rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(1, 50), rapid.Just[int64](1<<48-1))

func repeated(lengths ...int) *rapid.Generator[string] {
	return rapid.Map(rapid.SampledFrom(lengths), func(n int) string { return strings.Repeat("x", n) })
}

func newMachine(t *rapid.T) *machine {
	m := &machine{store: valuetest.New(t), fields: map[string]entry{}}
	m.cell = m.store.Cell("h")
	m.names = rapid.Map(rapid.IntRange(0, 700), func(i int) string { return fmt.Sprint("f", i) })
	m.texts = rapid.OneOf(rapid.StringMatching(`[-0a1]{0,4}`), repeated(64), rapid.Map(rapid.Int64(), func(n int64) string { return fmt.Sprint(n) }))
	if rapid.Bool().Draw(t, "long") {
		m.names = rapid.OneOf(m.names, m.names, repeated(0, 1, 31, 32, 65, 127, 128, 189, 190, 255), rapid.StringMatching(`(u:|\xff)?0{15,16}[0-9a-fA]{2}`))
		m.texts = rapid.OneOf(m.texts, m.texts, rapid.StringMatching(`(u:)?0f8fad5b-d9cb-469f-a165-[0-9a-f]{12}|[0-9A-F]{31,65}`), repeated(121, 122, 123, 124, 125, 126, 127, 3000, 65535, 65536))
	}
	b := NewBuilder(m.cell)
	defer b.Finish()
	for i := range rapid.SampledFrom([]int{0, 3, 254, 256, 511, 700}).Draw(t, "fields") {
		name, e := fmt.Sprint("f", i), entry{strconv.Itoa(i), int64(i % 3 * (i%47 + 1))}
		if m.note(name, e); !b.Add([]byte(name), []byte(e.text), e.expireAt) {
			t.Fatalf("%s counts as a repeat", name)
		}
	}
	return m
}

func (m *machine) note(name string, e entry) {
	if _, known := m.fields[name]; !known {
		m.order = append(m.order, name)
	}
	m.fields[name] = e
}

func (m *machine) forget(name string) {
	delete(m.fields, name)
	m.order = slices.DeleteFunc(m.order, func(other string) bool { return other == name })
}

func (m *machine) pick(t *rapid.T) string {
	if len(m.order) > 0 && rapid.Bool().Draw(t, "existing") {
		return rapid.SampledFrom(m.order).Draw(t, "name")
	}
	return m.names.Draw(t, "name")
}

func expect(t interface{ Fatalf(string, ...any) }, what string, got, want any) {
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (m *machine) Set(t *rapid.T) {
	name, e := m.pick(t), entry{m.texts.Draw(t, "text"), expiries.Draw(t, "at")}
	_, known := m.fields[name]
	expect(t, "added", Of(m.cell).Set([]byte(name), []byte(e.text), e.expireAt), !known)
	m.note(name, e)
}

func (m *machine) SetInt(t *rapid.T) {
	name, n := m.pick(t), rapid.Int64().Draw(t, "n")
	var f Field
	Of(m.cell).Open(&f, []byte(name))
	f.SetInt(n, f.ExpireAt())
	m.note(name, entry{fmt.Sprint(n), m.fields[name].expireAt})
}

func (m *machine) Retime(t *rapid.T) {
	name, at := m.pick(t), expiries.Draw(t, "at")
	var f Field
	if Of(m.cell).Open(&f, []byte(name)); f.Exists() {
		f.SetExpireAt(at)
		m.note(name, entry{m.fields[name].text, at})
	}
}

func (m *machine) Delete(t *rapid.T) {
	name := m.pick(t)
	_, known := m.fields[name]
	expect(t, "deleted", Of(m.cell).Delete([]byte(name)), known)
	m.forget(name)
}

func (m *machine) visible(now int64) map[string]entry {
	fields := maps.Clone(m.fields)
	maps.DeleteFunc(fields, func(_ string, e entry) bool { return e.expireAt != 0 && e.expireAt < now })
	return fields
}

func (m *machine) RemoveDue(t *rapid.T) {
	now, limit := rapid.Int64Range(0, 60).Draw(t, "now"), rapid.IntRange(1, 500).Draw(t, "limit")
	visible := m.visible(now)
	want := min(limit, len(m.fields)-len(visible))
	expect(t, "removed", At(m.cell, now).RemoveDue(limit, func(name []byte) {
		_, alive := visible[string(name)]
		expect(t, "removes a live field", alive, false)
		m.forget(string(name))
	}), want)
}

func (m *machine) ReadAt(t *rapid.T) {
	now := rapid.Int64Range(0, 60).Draw(t, "now")
	h, want, got := At(m.cell, now), m.visible(now), map[string]entry{}
	collect := func(name []byte, c Content) { got[string(name)] = entryOf(c) }
	for cursor := h.Scan(0, 10, collect); cursor != 0; {
		cursor = h.Scan(cursor, 10, collect)
	}
	expect(t, "scan", got, want)
	expect(t, "visible", h.VisibleLen(), len(want))
	name := m.pick(t)
	_, alive := want[name]
	expect(t, "found", h.Get([]byte(name)) != nil, alive)

	clear(got)
	n := rapid.IntRange(0, len(want)).Draw(t, "picks")
	h.Sampler(n).PickDistinct(n, collect)
	expect(t, "picks", len(got), n)
	for name, e := range got {
		expect(t, name, e, want[name])
	}
}

func (m *machine) Relocate(*rapid.T) {
	if !m.cell.Exists() {
		return
	}
	clone := m.store.Cell("clone")
	clone.CopyFrom(m.cell)
	m.cell.Delete()
	m.cell.MoveFrom(clone)
	m.store.Compact()
	m.cell = m.store.Cell("h")
}

func (m *machine) Check(t *rapid.T) {
	expect(t, "empty", m.cell.IsEmptyCollection() || !m.cell.Exists(), len(m.fields) == 0)
	h, deadline, order := Of(m.cell), int64(Never), make([]string, 0, len(m.order))
	for name, c := range h.All {
		if order = append(order, string(name)); entryOf(c) != m.fields[string(name)] {
			expect(t, string(name), entryOf(c), m.fields[string(name)])
		}
		if c.ExpireAt() != 0 {
			deadline = min(deadline, c.ExpireAt())
		}
	}
	expect(t, "lengths", []int{h.Len(), len(order)}, []int{len(m.fields), len(m.fields)})
	expect(t, "deadline", h.Deadline(), deadline)
	expect(t, "counted as expiring", m.store.ExpiringHashes() == 1, deadline != Never)
	if h.large() == nil && !slices.Equal(order, m.order) {
		expect(t, "order", order, m.order)
	}
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { t.Repeat(rapid.StateMachineActions(newMachine(t))) })
}

func TestFreezeSeesTheFieldsOfOneMoment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t)
		if Of(m.cell).large() == nil {
			enlarge(m.cell, 0)
		}
		want, got := maps.Clone(m.fields), map[string]entry{}
		frozen := Freeze(m.cell, func(name []byte, c Content) {
			_, seen := got[string(name)]
			expect(t, "visited twice", seen, false)
			got[string(name)] = entryOf(c)
		})
		defer frozen.Thaw(m.cell.Heap())
		changes := []func(*rapid.T){m.Set, m.SetInt, m.Retime, m.Delete, m.RemoveDue}
		for more := true; more; more = frozen.Step(m.cell.Heap()) {
			for range 5 {
				changes[rapid.IntRange(0, len(changes)-1).Draw(t, "change")](t)
			}
		}
		expect(t, "frozen", got, want)
	})
}

func TestCompactionKeepsTheQueue(t *testing.T) {
	store := valuetest.New(t)
	h := Of(store.Cell("h"))
	const fields, kept = 20000, 10
	for i := range fields {
		h.Set(fmt.Append(nil, i), []byte("v"), int64(fields-i))
	}
	for i := range fields {
		if i%kept != 0 {
			h.Delete(fmt.Append(nil, i))
		}
	}
	store.Compact()
	next := fields
	At(store.Cell("h"), math.MaxInt64).RemoveDue(fields, func(name []byte) {
		next -= kept
		expect(t, "next due", string(name), fmt.Sprint(next))
	})
	expect(t, "last due", next, 0)
}

func TestBuilderFindsRepeats(t *testing.T) {
	for _, n := range []int{1, 300, maxPackedFields, 2000} {
		b := NewBuilder(valuetest.New(t).Cell("h"))
		for i := range n {
			b.Add(fmt.Append(nil, "name", i), nil, 0)
		}
		expect(t, "added twice", b.Add([]byte("name0"), nil, 0), false)
		b.Finish()
	}
}

// Each of many names is used until it is stored as a number, short or long. Its earlier uses must stay readable.
func TestCommonNamesShrink(t *testing.T) {
	store := valuetest.New(t)
	for i := range 300 {
		name := fmt.Append(nil, "a common name ", i)
		early, late := store.Cell("early"), store.Cell("late")
		Of(early).Set(name, []byte("1"), 0)
		for uses := 0; !late.Exists() || len(late.Packed()) > 4; uses++ {
			expect(t, "never joins the vocabulary", uses > 100000, false)
			late.Delete()
			Of(late).Set(name, []byte("2"), 0)
		}
		expect(t, "early", entryOf(Of(early).Get(name)), entry{text: "1"})
		expect(t, "late", entryOf(Of(late).Get(name)), entry{text: "2"})
		early.Delete()
		late.Delete()
	}
}
