package vector

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
)

// A Config is what is fixed for the life of an Index.
type Config struct {
	Dim     int
	Element Element
	Metric  Metric
	// Links is HNSW's M: how many neighbours a new vector picks. Zero makes a flat index, which is only scanned.
	Links int
}

// An Element is the type in which components are kept.
type Element uint8

// The types.
const (
	Float32 Element = iota
	Float64
	Float16
	BFloat16
	Int8
	Uint8
	// Quantized keeps only the codes, and Binary only the signs. Both go with Cosine.
	Quantized
	Binary
)

// A Metric is a way to measure distance.
type Metric uint8

// The metrics.
const (
	L2           Metric = iota // the square of the Euclidean distance
	InnerProduct               // one minus the dot product
	Cosine                     // one minus the cosine, which for a zero vector is zero
)

// Bytes is the length of a vector in its element type.
func (c Config) Bytes() int {
	switch c.Element {
	case Float64:
		return 8 * c.Dim
	case Float32:
		return 4 * c.Dim
	case Float16, BFloat16:
		return 2 * c.Dim
	case Binary:
		return (c.Dim + 63) / 64 * 8
	}
	return c.Dim
}

func (c Config) rowBytes() int {
	n := c.Dim
	if c.Element == Binary {
		n = c.Bytes()
	}
	return (n + kernel.BlockBytes - 1) &^ (kernel.BlockBytes - 1)
}

// lossy reports whether the codes are all that there is of a vector.
func (c Config) lossy() bool { return c.Element >= Quantized }

// weight is what the dot product of two vectors counts for beside their biases.
func (c Config) weight() float32 {
	if c.Metric == Cosine {
		return 1
	}
	return 2
}

// forLinking is the space in which neighbours are chosen. By inner product the longest vectors
// would be everyone's neighbours, and there is no room for all those links.
func (c Config) forLinking() Config {
	if c.Metric == InnerProduct {
		c.Metric = L2
	}
	return c
}

// widen decodes the little-endian components in blob.
func (e Element) widen(dst []float64, blob []byte) {
	for i := range dst {
		switch e {
		case Float64:
			dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(blob[8*i:]))
		case Float32:
			dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(blob[4*i:])))
		case Float16:
			dst[i] = number.FromHalf(binary.LittleEndian.Uint16(blob[2*i:]))
		case BFloat16:
			dst[i] = number.FromBFloat(binary.LittleEndian.Uint16(blob[2*i:]))
		case Int8:
			dst[i] = float64(int8(blob[i]))
		default:
			dst[i] = float64(blob[i])
		}
	}
}

// Append appends a component in the element type, and reports false if that cannot hold it.
func (e Element) Append(dst []byte, f float64) (_ []byte, ok bool) {
	switch e {
	case Float64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), true
	case Float32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), math.Abs(f) <= math.MaxFloat32
	case Float16:
		h, finite := number.ToHalf(f)
		return binary.LittleEndian.AppendUint16(dst, h), finite
	case BFloat16:
		return binary.LittleEndian.AppendUint16(dst, number.ToBFloat(float32(f))), math.Abs(f) <= math.MaxFloat32
	case Int8:
		return append(dst, byte(int8(f))), f == float64(int8(f))
	}
	return append(dst, byte(f)), f == float64(byte(f))
}
