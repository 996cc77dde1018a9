package bloom

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// The options of a filter, as Redis stores them. Only old filters lack the first two.
const (
	exactSize  = 1 // or else each layer is rounded up to a power of two
	wideHash   = 4 // or else the hash has 32 bits
	nonScaling = 8
)

// Redis's roundings of ln 2 and its square, on which the size of a layer depends.
const ln2, ln2Squared = 0.693147180559945, 0.480453013918201

// A Layer is the header of one array of bits.
type Layer struct {
	modulus         sketch.Modulus
	Capacity, Count uint64
	ErrorRate       float64
	bitsPerItem     float64
	Bytes           int
	Probes          uint16
	log2Bits        uint8 // or zero if the size is exact
	// Every layer has those of the filter.
	options   uint8
	expansion uint32
}

var layerBytes = mem.SizeOf[Layer]()

// Params are what a user chooses for a new filter.
type Params struct {
	Capacity, Expansion int64
	ErrorRate           float64
	NonScaling          bool
}

// FirstLayer reports false if the parameters are beyond what numbers can hold.
func (p Params) FirstLayer() (l Layer, ok bool) {
	l = Layer{Capacity: uint64(p.Capacity), ErrorRate: p.ErrorRate, options: exactSize | wideHash, expansion: uint32(p.Expansion)}
	if p.NonScaling || p.Expansion == 0 {
		l.options |= nonScaling
	} else {
		l.ErrorRate /= 2 // Each further layer halves it again, so that the sum stays within the rate.
	}
	return l, l.measure()
}

// next returns the layer that follows a full one, if there can be any.
func (l *Layer) next() (Layer, bool) {
	capacity, ok := sketch.TableBytes(l.Capacity, uint64(l.expansion))
	next := Layer{Capacity: uint64(capacity), ErrorRate: l.ErrorRate / 2, options: l.options, expansion: l.expansion}
	ok = ok && l.Scales() && next.measure()
	return next, ok
}

// measure works out the rest from the capacity and the error rate.
func (l *Layer) measure() bool {
	l.bitsPerItem = -logarithm(l.ErrorRate) / ln2Squared
	bits := max(float64(float64(l.Capacity)*l.bitsPerItem), 1)
	if !(bits < 4*sketch.MaxBytes) {
		return false
	}
	if l.options&exactSize == 0 {
		l.log2Bits = uint8(math.Ilogb(bits) + 1)
		rounded := math.Ldexp(1, int(l.log2Bits))
		l.Capacity += uint64(math.Floor(rounded-bits) / l.bitsPerItem)
		bits = rounded
	}
	l.Bytes = (int(bits) + 63) / 64 * 8
	return l.accept(uint64(l.Bytes)*8, uint64(math.Ceil(ln2*l.bitsPerItem)), uint64(l.log2Bits))
}

// logarithm is math.Log, which some processors get wrong for the very smallest numbers.
func logarithm(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// accept completes a layer from figures that may be hostile, and reports whether all is consistent.
func (l *Layer) accept(bits, probes, log2Bits uint64) bool {
	const maxProbes = 1100 // more than the smallest error rate needs
	if !(l.ErrorRate > 0 && l.ErrorRate < 1) || l.Bytes <= 0 || l.Bytes > sketch.MaxBytes || bits != uint64(l.Bytes)*8 ||
		probes == 0 || probes > maxProbes || float64(probes) != math.Ceil(ln2*l.bitsPerItem) || log2Bits > 62 || bits < 1<<log2Bits {
		return false
	}
	if log2Bits > 0 {
		bits = 1 << log2Bits
	}
	l.modulus, l.Probes, l.log2Bits = sketch.NewModulus(bits), uint16(probes), uint8(log2Bits)
	return true
}

// Scales reports whether the filter adds a layer when it is full.
func (l *Layer) Scales() bool { return l.options&nonScaling == 0 }

// Expansion is how many times larger each layer is than the last.
func (l *Layer) Expansion() int { return int(l.expansion) }

// HashBits is the width of the hash.
func (l *Layer) HashBits() int {
	if l.options&wideHash == 0 {
		return 32
	}
	return 64
}

// Room is how many more items the layer takes.
func (l *Layer) Room() uint64 { return l.Capacity - min(l.Count, l.Capacity) }

// Size is the memory that the layer takes.
func (l *Layer) Size() int { return layerBytes + l.Bytes }

// Growth is the memory that that many new items would add to a filter that ends with this layer.
func (l *Layer) Growth(items int) (size int) {
	for last, room := *l, l.Room(); room < uint64(items); room += last.Capacity {
		next, ok := last.next()
		if !ok {
			break
		}
		last, size = next, size+next.Size()
	}
	return size
}
