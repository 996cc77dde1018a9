package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

// A model is a value as a plain tree.
type model struct {
	kind  Kind
	text  string // of a scalar
	names []string
	items []*model
}

func (m *model) String() string { return string(m.append(nil)) }

func (m *model) append(dst []byte) []byte {
	if m.kind < Array {
		return append(dst, m.text...)
	}
	brackets := "[]{}"[2*(m.kind-Array):]
	dst = append(dst, brackets[0])
	for i, item := range m.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if m.kind == Object {
			dst = append(strconv.AppendQuote(dst, m.names[i]), ':')
		}
		dst = item.append(dst)
	}
	return append(dst, brackets[1])
}

type generator struct {
	*rand.Rand
	serial int
}

func (g *generator) pick(choices ...int) int { return choices[g.IntN(len(choices))] }

func (g *generator) name() string {
	g.serial++
	if g.IntN(300) == 0 {
		return strings.Repeat("n\n", g.pick(1, 40, 3000)) + strconv.Itoa(g.serial)
	}
	return "n" + strconv.Itoa(g.serial)
}

const scalarStyles = 8

func (g *generator) scalar(style int) *model {
	switch style {
	case 0:
		return &model{kind: Integer, text: strconv.Itoa(g.IntN(100))}
	case 1:
		return &model{kind: Integer, text: strconv.FormatInt(int64(g.Uint64())>>g.pick(0, 20, 40, 50), 10)}
	case 2:
		return &model{kind: Float, text: fmt.Sprintf("%d.%d1", g.IntN(2000)-1000, g.IntN(100))}
	case 3:
		return &model{kind: Float, text: string(appendShortest(nil, g.NormFloat64(), 64))}
	case 4:
		return &model{kind: Float, text: string(appendShortest(nil, float64(g.Float32()), 64))}
	case 5:
		return &model{kind: Null, text: []string{"null", "true", "false", "18446744073709551615"}[g.IntN(4)]}
	}
	if g.IntN(30) == 0 {
		return &model{kind: String, text: strconv.Quote(strings.Repeat("é\"", g.pick(30, 100, 1300, 1400, 4000)))}
	}
	return &model{kind: String, text: strconv.Quote(strings.Repeat("s", g.IntN(70)))}
}

// value has about that many scalars.
func (g *generator) value(size int) *model {
	if size <= 1 && g.IntN(8) > 0 {
		return g.scalar(g.IntN(scalarStyles))
	}
	return g.container(Kind(g.pick(int(Array), int(Object))), size)
}

func (g *generator) container(kind Kind, size int) *model {
	m, count, style := &model{kind: kind}, min(g.pick(0, 2, 5, 127, 129, size, size), size), g.IntN(2*scalarStyles)
	for range count {
		if style < scalarStyles {
			m.items = append(m.items, g.scalar(style))
		} else {
			m.items = append(m.items, g.value(size/count/2))
		}
		if kind == Object {
			m.names = append(m.names, g.name())
		}
	}
	return m
}

// edit makes one random change to a document and to its model.
func (g *generator) edit(t *testing.T, e *Editor, m *model) {
	var trail Trail
	for len(m.items) > 0 && len(trail) < 20 && g.IntN(2) == 0 {
		i := g.IntN(len(m.items))
		if m.kind == Object {
			if _, position := e.Root().Follow(trail).Member(m.names[i]); position != i {
				t.Fatalf("member %d is found at %d", i, position)
			}
		}
		trail, m = append(trail, int32(i)), m.items[i]
	}
	size, length := g.pick(1, 1, 1, 1, 3, 3, 10, 300), len(m.items)
	switch action := g.IntN(100); {
	case m.kind == String && action < 50:
		added := strings.Repeat("+", g.pick(1, 60, 3000))
		e.AppendText(trail, []byte(added))
		m.text = m.text[:len(m.text)-1] + added + `"`
	case m.kind < Array || action < 5 && len(trail) > 0:
		*m = *g.value(size)
		e.Set(trail, parse(t, m.String()))
	case m.kind == Object && (action < 50 || length == 0):
		m.names, m.items = append(m.names, g.name()), append(m.items, g.value(size))
		e.Add(trail, []byte(m.names[length]), parse(t, m.items[length].String()))
	case m.kind == Object:
		for n := min(g.pick(1, 1, 1, 9), length); n > 0; n-- {
			i, last := g.IntN(len(m.items)), len(m.items)-1
			e.RemoveMember(trail, i)
			m.names[i], m.items[i] = m.names[last], m.items[last]
			m.names, m.items = m.names[:last], m.items[:last]
		}
	case action < 60:
		added, at := g.container(Array, size), g.pick(0, length, g.IntN(length+1))
		e.Insert(trail, at, parse(t, added.String()))
		m.items = slices.Insert(m.items, at, added.items...)
	default:
		from := g.pick(0, g.IntN(length+1))
		to := min(from+g.pick(1, 1, 1, 30, 30, 100, length/3), length)
		e.Remove(trail, from, to)
		m.items = slices.Delete(m.items, from, to)
	}
}

func expectDocument(t *testing.T, cell *value.Cell, want *model) {
	t.Helper()
	text := want.String()
	if got := Root(cell).String(); got != text {
		t.Fatalf("the document is\n%.500s\nwant\n%.500s", got, text)
	}
	if fresh := parse(t, text); !Equal(Root(cell), fresh) || !Equal(fresh, Root(cell)) {
		t.Fatal("the document does not equal its text")
	}
	d, isLarge := cell.Object().(*document)
	if !isLarge {
		return
	}
	size := documentBytes + d.root.Size()
	for _, n := range d.nodes {
		size += n.size()
	}
	if size != d.Size() || Root(cell).Size() != size-documentBytes-d.root.Size()+Root(cell).PackedBytes() {
		t.Fatalf("the document counts %d bytes, and has %d, of which %d can be reached", d.Size(), size, Root(cell).Size())
	}
}

func TestEditsAgreeWithAModel(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			g, store, e := generator{Rand: rand.New(rand.NewPCG(seed, 1))}, valuetest.New(t), new(Editor)
			m, cell := g.container(Array+Kind(seed%2), g.pick(5, 150, 1000, 1000, 6000)), store.Cell("k")
			e.Open(cell)
			e.Replace(parse(t, m.String()))
			for range 4 {
				expectDocument(t, cell, m)
				before, saved, frozen := m.String(), []byte(nil), value.Frozen(nil)
				var loan *value.Loan
				if cell.Object() != nil && g.IntN(2) == 0 {
					loan = cell.Lend(cell.Hash())
					frozen, _ = freezeRDB(cell, &saved)
				}
				more := frozen != nil
				for range 100 {
					e.Open(cell)
					g.edit(t, e, m)
					more = more && frozen.Step(cell.Heap())
				}
				if frozen != nil {
					for more {
						more = frozen.Step(cell.Heap())
					}
					frozen.Thaw(cell.Heap())
					loan.Return()
					if got := restore(t, store, saved); got != before {
						t.Fatalf("the frozen document is\n%.500s\nwant\n%.500s", got, before)
					}
				}
				store.Compact()
				cell = store.Cell("k")
			}
			clone := store.Cell("clone")
			clone.CopyFrom(cell)
			cell.Delete()
			expectDocument(t, clone, m)
		})
	}
}

// TestManyPages moves the middle of an array and an object that are long enough for their directories to split.
func TestManyPages(t *testing.T) {
	for _, kind := range []Kind{Array, Object} {
		g, cell, e, m := generator{Rand: rand.New(rand.NewPCG(1, 2))}, valuetest.New(t).Cell("k"), new(Editor), &model{kind: kind}
		for range 3 * maxPageLeaves * maxLeafItems {
			m.names, m.items = append(m.names, g.name()), append(m.items, g.scalar(g.IntN(3)))
		}
		e.Open(cell)
		e.Replace(parse(t, m.String()))
		for range 2000 {
			g.edit(t, e, m)
		}
		expectDocument(t, cell, m)
	}
}

func TestAWideArrayLosesItsPrecisionEverywhere(t *testing.T) {
	cell, e := valuetest.New(t).Cell("k"), new(Editor)
	v, _ := new(Builder).Parse([]byte("["+strings.Repeat("0.1,", 5000)+"3]"), FP32)
	e.Open(cell)
	e.Replace(v)
	e.Insert(nil, 2000, parse(t, "[0.5]"))
	if text := e.Root().String(); strings.Count(text, "0.1,") != 5000 || cell.Size() > 4*5000*11/10 {
		t.Fatalf("%d bytes hold %.50s", cell.Size(), text)
	}
	e.Insert(nil, 2000, parse(t, "[0.3]"))
	if text := e.Root().String(); strings.Count(text, "0.10000000149011612,") != 5000 || e.Root().At(2000).String() != "0.3" {
		t.Fatalf("the array is %.50s", text)
	}
}
