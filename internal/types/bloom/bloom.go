// Package bloom stores scalable Bloom filters. A filter is a stack of layers, each a part of a sketch.Value.
// Items go into the last, and a full one gets a larger one on top. Sizes and hashes are Redis's, bit for bit.
package bloom

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/murmur"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Type is that of Bloom filters.
var Type = value.NewType()

// A Filter is a handle on the filter of a key.
type Filter struct{ v sketch.Value }

// Of returns the filter of a key. A missing one needs a Push first.
func Of(cell *value.Cell) Filter { return Filter{sketch.Of(cell)} }

// Push adds a layer with no bits set, and returns those.
func (f *Filter) Push(l Layer) []byte {
	header, bits := sketch.Split[Layer](f.v.Add(Type, l.Size()))
	*header = l
	return bits
}

// Layers is their number.
func (f Filter) Layers() int { return f.v.Parts() }

// Layer returns a layer and its bits.
func (f Filter) Layer(i int) (*Layer, []byte) { return sketch.Split[Layer](f.v.Part(i)) }

// Last returns the layer that takes new items.
func (f Filter) Last() *Layer {
	l, _ := f.Layer(f.Layers() - 1)
	return l
}

// Totals returns the sums over all layers.
func (f Filter) Totals() (count, capacity uint64) {
	for i := range f.Layers() {
		l, _ := f.Layer(i)
		count, capacity = count+l.Count, capacity+l.Capacity
	}
	return count, capacity
}

// Chunks returns the bits of all layers.
func (f Filter) Chunks() sketch.Chunks { return sketch.Chunks{Value: f.v, HeaderBytes: layerBytes} }

// probes is an item's sequence of positions, before they are reduced to the size of a layer.
type probes struct{ first, stride uint64 }

func (l *Layer) hash(item []byte) probes {
	if l.options&wideHash == 0 {
		first := murmur.Sum32(item, 0x9747b28c)
		return probes{uint64(first), uint64(murmur.Sum32(item, first))}
	}
	first := murmur.Sum64(item, 0xc6a4a7935bd1e995)
	return probes{first, murmur.Sum64(item, first)}
}

// has tests the first n probes.
func (l *Layer) has(bits []byte, p probes, n uint16) bool {
	for x, m := p.first, l.modulus; n > 0; x, n = x+p.stride, n-1 {
		if at := m.Of(x); bits[at/8]&(1<<(at%8)) == 0 {
			return false
		}
	}
	return true
}

func (f Filter) has(p probes) bool {
	for i := f.Layers() - 1; i >= 0; i-- {
		if l, bits := f.Layer(i); l.has(bits, p, l.Probes) {
			return true
		}
	}
	return false
}

// Has reports whether an item may have been added.
func (f Filter) Has(item []byte) bool { return f.has(f.Last().hash(item)) }

// An Outcome is what became of an item.
type Outcome int

// The outcomes.
const (
	Added Outcome = iota
	Present
	Full       // and the filter does not scale
	CannotGrow // as the next layer would be beyond all limits
)

// Add may take as much memory as Layer.Growth says.
func (f *Filter) Add(item []byte) Outcome {
	l, bits := f.Layer(f.Layers() - 1)
	p := l.hash(item)
	if f.has(p) {
		return Present
	}
	if l.Room() == 0 {
		next, ok := l.next()
		switch {
		case !l.Scales():
			return Full
		case !ok:
			return CannotGrow
		}
		bits = f.Push(next)
		l = f.Last()
	}
	frozen := f.v.Frozen()
	for x, m, n := p.first, l.modulus, l.Probes; n > 0; x, n = x+p.stride, n-1 {
		at := m.Of(x)
		if frozen {
			f.v.WillChange(bits, int(at/8), 1)
		}
		bits[at/8] |= 1 << (at % 8)
	}
	l.Count++
	return Added
}

// maxPrefetchedLayers bounds the work for a filter of very many, whose older ones are small.
const maxPrefetchedLayers = 4

// prefetch asks for the probes from one index up to another.
func (l *Layer) prefetch(bits []byte, p probes, from, to uint16) {
	var lines [16]mem.Ref
	start, m, n := mem.RefOf(bits), l.modulus, min(int(min(to, l.Probes)-from), len(lines))
	for i, x := 0, p.first+uint64(from)*p.stride; i < n; i, x = i+1, x+p.stride {
		lines[i] = start + mem.Ref(m.Of(x)/8)
	}
	mem.PrefetchEach(lines[:n], 1)
}

// PrefetchAdd starts loading all that Add writes, and what it is likely to read.
func (f Filter) PrefetchAdd(item []byte) {
	last := f.Layers() - 1
	l, bits := f.Layer(last)
	p := l.hash(item)
	l.prefetch(bits, p, 0, l.Probes)
	for i := max(last+1-maxPrefetchedLayers, 0); i < last; i++ {
		l, bits := f.Layer(i)
		l.prefetch(bits, p, 0, 2) // Half of a full layer's bits are set.
	}
}

// PrefetchHas starts loading what Has reads, in two stages: the first probe of each
// layer, and once that has arrived the others, unless it already rules the item out.
func (f Filter) PrefetchHas(item []byte, stage int) {
	f.prefetchHas([]probes{f.Last().hash(item)}, stage)
}

func (f Filter) prefetchHas(items []probes, stage int) {
	for i := max(f.Layers()-maxPrefetchedLayers, 0); i < f.Layers(); i++ {
		l, bits := f.Layer(i)
		for _, p := range items {
			switch {
			case stage == 0:
				l.prefetch(bits, p, 0, 1)
			case l.has(bits, p, 1):
				l.prefetch(bits, p, 1, l.Probes)
			}
		}
	}
}

// HasEach answers Has for each item. It prefetches for a batch of them at a time, and hashes each only once.
func (f Filter) HasEach(items [][]byte, answer func(bool)) {
	const cachedBytes = 256 << 10 // In a smaller layer the second stage costs more than its misses.
	var room [32]probes
	last, bits := f.Layer(f.Layers() - 1)
	for batch := range slices.Chunk(items, len(room)) {
		hashed := room[:len(batch)]
		for i, item := range batch {
			hashed[i] = last.hash(item)
		}
		f.prefetchHas(hashed, 0)
		if len(bits) > cachedBytes {
			f.prefetchHas(hashed, 1)
		}
		for _, p := range hashed {
			answer(f.has(p))
		}
	}
}
