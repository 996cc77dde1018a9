package vectorset

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
)

// A Projection is a matrix with a row for each component of its output.
type Projection []float32

// NewProjection returns the one that Redis uses for REDUCE: the first rows of a Hadamard matrix.
func NewProjection(shape Shape) Projection {
	p := make(Projection, shape.Dim*shape.InputDim)
	size := float32(1 / math.Sqrt(float64(shape.InputDim)))
	for i := range p {
		row, column := i/shape.InputDim, i%shape.InputDim
		p[i] = size * float32(1-bits.OnesCount(uint(row&column))%2*2)
	}
	return p
}

// Projection is empty if the set has none.
func (s *Set) Projection() Projection { return mem.Slice[float32](s.matrix, s.Dim*s.InputDim) }

// Apply appends the projection of a vector.
func (p Projection) Apply(dst, input []float32) []float32 {
	for ; len(p) > 0; p = p[len(input):] {
		dst = append(dst, kernel.Dot(p[:len(input)], input))
	}
	return dst
}

// Components appends those of an element, as near as the set knows them, given its vector as it is stored.
func (s *Set) Components(dst []float32, e Element, stored []byte) []float32 {
	length, peak := e.Scales()
	for i := range s.Dim {
		switch s.Element {
		case vector.Quantized:
			dst = append(dst, float32(int8(stored[i]))*peak/127*length)
		case vector.Binary:
			dst = append(dst, float32(stored[i/8]>>(i%8)&1)*2-1)
		default:
			dst = append(dst, mem.Cast[float32](stored)[i]*length)
		}
	}
	return dst
}
