package str

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

// offsets lie near the start, the largest packed string, or the boundary of a block.
var offsets = rapid.Custom(func(t *rapid.T) int {
	near := rapid.SampledFrom([]int{0, 255, mem.LendableBytes, value.MaxPackedBytes, 17 * blockBytes, 19 * blockBytes, 40 * blockBytes})
	return max(0, near.Draw(t, "near")+rapid.IntRange(-3, 3).Draw(t, "by"))
})

// A model is a string beside the plain bytes that it should equal.
type model struct {
	store    *valuetest.Store
	text     []byte
	expireAt int64
	pins     []pinned
}

// pinned is a Pin, and what it must go on showing.
type pinned struct {
	mem.Pin
	want []byte
}

func (m *model) pin(*rapid.T) {
	if s := m.open(); s.CanPin() {
		m.pins = append(m.pins, pinned{s.Pin(), slices.Clone(m.text)})
	}
}

func (m *model) releasePins(t *rapid.T) {
	for _, p := range m.pins {
		if !bytes.Equal(p.Bytes, p.want) {
			t.Error("a pinned text has changed")
		}
		p.Release()
	}
	m.pins = nil
}

func (m *model) open() String { return Of(m.store.Cell("key")) }

func (m *model) pad(n int) { m.text = append(m.text, make([]byte, max(0, n-len(m.text)))...) }

func noise(t *rapid.T, n int) []byte {
	text := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "seed")}).Read(text) // It never fails.
	return text
}

func (m *model) set(t *rapid.T) {
	m.text, m.expireAt = noise(t, offsets.Draw(t, "length")), rapid.Int64Range(0, 2).Draw(t, "expiry")
	if rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
		m.text = strconv.AppendInt(nil, rapid.Int64().Draw(t, "number"), 10)
	}
	m.open().Set(m.text, m.expireAt)
}

// receive is set, for a text that arrives in a parcel. That must stay as it is while it is open.
func (m *model) receive(t *rapid.T) {
	head, tail := rapid.IntRange(0, 1000).Draw(t, "head"), rapid.IntRange(0, 1500).Draw(t, "tail")
	request := noise(t, head+17*blockBytes+offsets.Draw(t, "length")+tail)
	parcel := m.store.Pool.NewParcel(len(request))
	defer parcel.Close()
	copy(parcel.Bytes(), request)
	text := parcel.Bytes()[head : len(request)-tail]
	m.text, m.expireAt = slices.Clone(text), 0
	m.open().SetFrom(parcel, text, 0)
	if &m.open().Bytes(nil)[0] != &text[0] {
		t.Fatal("the text was copied")
	}
	rapid.SampledFrom([]func(*rapid.T){m.check, m.countBits, m.edit, m.setBit, m.set}).Draw(t, "next")(t)
	if !bytes.Equal(parcel.Bytes(), request) {
		t.Fatal("the request has changed")
	}
}

func (m *model) edit(t *rapid.T) {
	from := rapid.OneOf(offsets, rapid.Just(len(m.text))).Draw(t, "from")
	text := noise(t, rapid.IntRange(0, 2*blockBytes).Draw(t, "length"))
	m.pad(from + len(text))
	copy(m.text[from:], text)
	copy(m.open().Edit(from, from+len(text))[from:], text)
}

func (m *model) setBit(t *rapid.T) {
	i, bit := 8*offsets.Draw(t, "byte")+rapid.IntRange(0, 7).Draw(t, "bit"), rapid.Uint64Range(0, 1).Draw(t, "to")
	before := slices.Clone(m.text)
	m.pad(i/8 + 1)
	bitvec.SetField(m.text, i, 1, bit)
	if was, changed := m.open().SetBit(i, bit == 1); was != bitvec.Bit(before, i) || changed == bytes.Equal(before, m.text) {
		t.Fatalf("SetBit returned %v, %v", was, changed)
	}
}

func (m *model) countBits(t *rapid.T) {
	bit := func() int { return min(8*len(m.text), 8*offsets.Draw(t, "byte")+rapid.IntRange(0, 7).Draw(t, "bit")) }
	for _, span := range [][2]int{{bit(), bit()}, {bit(), 8 * len(m.text)}} {
		from, to := min(span[0], span[1]), max(span[0], span[1])
		if got, want := m.open().CountBits(from, to), bitvec.CountRange(m.text, from, to); got != want {
			t.Fatalf("%d bits set in [%d,%d), want %d", got, from, to, want)
		}
	}
}

func (m *model) copyAndBack(t *rapid.T) {
	if m.store.Cell("key").Exists() {
		m.store.Cell("copy").CopyFrom(m.store.Cell("key"))
		m.store.Cell("key").MoveFrom(m.store.Cell("copy"))
	}
}

func (m *model) check(t *rapid.T) {
	s := m.open()
	if !bytes.Equal(s.Bytes(new(value.Digits)), m.text) || s.Len() != len(m.text) || s.cell.ExpireAt() != m.expireAt {
		t.Fatalf("%d bytes until %d differ from the %d until %d", s.Len(), s.cell.ExpireAt(), len(m.text), m.expireAt)
	}
}

func TestMatchesPlainBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{store: valuetest.New(t)}
		t.Repeat(map[string]func(*rapid.T){
			"set": m.set, "edit": m.edit, "set bit": m.setBit, "count": m.countBits, "copy": m.copyAndBack, "": m.check,
			"receive": m.receive, "pin": m.pin, "release": m.releasePins,
		})
		m.store.Cell("key").Delete()
		m.releasePins(t)
	})
}

func TestIntegersTakeTheFewestBytes(t *testing.T) {
	cell := valuetest.New(t).Cell("key")
	for n, size := range map[int64]int{0: 1, 127: 1, -128: 1, 128: 2, -129: 2, 1 << 31: 5, math.MaxInt64: 8, math.MinInt64: 8} {
		Of(cell).Set(strconv.AppendInt(nil, n, 10), 0)
		if got, ok := Of(cell).Int(); got != n || !ok || len(cell.Packed()) != size {
			t.Errorf("%d is kept as %d, in %d bytes", n, got, len(cell.Packed()))
		}
	}
}

func TestAppendingCopiesEachByteAFewTimes(t *testing.T) {
	const step, total = 100, 4_000_000
	s := Of(valuetest.New(t).Cell("key"))
	var start *byte
	copied := 0
	for n := 0; n < total; n += step {
		if text := s.Edit(n, n+step); &text[0] != start {
			start, copied = &text[0], copied+n
		}
	}
	if copied > 4*total {
		t.Errorf("copied %d bytes to append %d", copied, total)
	}
}
